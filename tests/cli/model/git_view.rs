//! Git's own state and the precious files, as plain git and the disk show them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::shell::{Checked, Shell};
use super::world::Place;

/// No checkpoint may hold this one, since the user's global ignore file names it.
pub const KEY_FILE: &str = "prod.key";
const PRECIOUS_FILES: [&str; 2] = [".env", KEY_FILE];

const QUESTIONS: &str = "git symbolic-ref -q HEAD || git rev-parse HEAD; echo; \
git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/tags refs/remotes; echo; \
git ls-files --stage; echo; git stash list --format='%H %gs'";

/// Expiring the reflogs hides the newest stash. An undo that rewrites the list shows it again, with this message.
const UNLISTED_STASH: &str = "The newest stash when the list expired";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Head,
    Ref(String),
    Index(String),
    Stash(String),
    Precious(&'static str),
}

#[derive(Clone, Default, PartialEq)]
pub struct GitView {
    items: BTreeMap<Item, String>,
    stash_order: Vec<Item>,
    remote_tracking: Vec<String>,
}

impl GitView {
    pub fn read(shell: &Shell, place: Place) -> Checked<Self> {
        let output = shell.look(&place.directory(), QUESTIONS)?;
        if !output.succeeded() {
            return Err(output.fault(QUESTIONS));
        }
        let mut view = Self::default();
        let mut lines = output.out.lines();
        let mut answer =
            || -> Vec<&str> { lines.by_ref().take_while(|line| !line.is_empty()).collect() };
        view.items.insert(Item::Head, answer().concat());
        for line in answer() {
            let (name, id) = line.split_once(' ').unwrap();
            if name.starts_with("refs/remotes/") {
                view.remote_tracking.push(line.to_owned());
            } else {
                view.items.insert(Item::Ref(name.to_owned()), id.to_owned());
            }
        }
        for line in answer() {
            let (stage, path) = line.split_once('\t').unwrap();
            let stages = view.items.entry(Item::Index(path.to_owned())).or_default();
            stages.push_str(stage);
        }
        for line in answer() {
            let (id, message) = line.split_once(' ').unwrap();
            if message != UNLISTED_STASH {
                let stash = Item::Stash(id.to_owned());
                view.stash_order.push(stash.clone());
                view.items.insert(stash, message.to_owned());
            }
        }
        for path in PRECIOUS_FILES {
            if let Ok(content) = fs::read_to_string(place.on_disk(shell).join(path)) {
                view.items.insert(Item::Precious(path), content);
            }
        }
        Ok(view)
    }

    pub fn differences(&self, other: &Self) -> BTreeSet<Item> {
        let all = self.items.keys().chain(other.items.keys());
        let differs = |item: &&Item| self.items.get(item) != other.items.get(item);
        all.filter(differs).cloned().collect()
    }

    pub fn has_same_remote_tracking(&self, other: &Self) -> bool {
        self.remote_tracking == other.remote_tracking
    }

    /// The ref that a commit would move.
    fn branch(&self) -> Item {
        Item::Ref(self.items[&Item::Head].clone())
    }
}

/// What a command must do to git's state. Whatever it does not name must stay as it is.
#[derive(Clone, Default)]
pub struct Expectation {
    earlier: GitView,
    /// These must become what they were `earlier`.
    returning: BTreeSet<Item>,
    /// The user has changed these too, so they may end up either way.
    disputed: BTreeSet<Item>,
    lets_others_change: bool,
}

impl Expectation {
    /// All that differs between the two goes back.
    pub fn back_to(earlier: &GitView, later: &GitView) -> Self {
        Self {
            earlier: earlier.clone(),
            returning: earlier.differences(later),
            ..Self::default()
        }
    }

    /// The same for a return to a whole checkpoint, which also takes back what the user has changed since.
    pub fn and_anything_else(mut self) -> Self {
        self.lets_others_change = true;
        self
    }

    pub fn is_empty(&self) -> bool {
        self.returning.is_empty()
    }

    /// `start` and `end` are from before and after the command. A ref that it says is another worktree's is excused.
    pub fn check(
        &self,
        start: &GitView,
        end: &GitView,
        is_excused: impl Fn(&Item) -> bool,
    ) -> Checked {
        if !start.has_same_remote_tracking(end) {
            return Err("a remote-tracking ref has changed".to_owned());
        }
        let mut suspects = self.returning.clone();
        if !self.lets_others_change {
            suspects.extend(start.differences(end));
        }
        for item in suspects.difference(&self.disputed) {
            let model = if self.returning.contains(item) {
                &self.earlier
            } else {
                start
            };
            let wanted = model.items.get(item);
            let found = end.items.get(item);
            if found != wanted && !is_excused(item) {
                return Err(format!("{item:?} is {found:?}, and should be {wanted:?}"));
            }
        }
        if stashes_in_both(&self.earlier, end) != stashes_in_both(end, &self.earlier) {
            return Err("the stashes are in another order".to_owned());
        }
        Ok(())
    }
}

/// In the order of `view`.
fn stashes_in_both<'a>(view: &'a GitView, other: &GitView) -> Vec<&'a Item> {
    let stashes = view.stash_order.iter();
    stashes
        .filter(|stash| other.items.contains_key(stash))
        .collect()
}

/// Who has changed what in the course of a turn.
pub struct Authorship {
    start: GitView,
    latest: GitView,
    agents: BTreeSet<Item>,
    users: BTreeSet<Item>,
    has_user_moved_head: bool,
    branches_visited: BTreeSet<Item>,
}

impl Authorship {
    pub fn new(start: GitView) -> Self {
        Self {
            branches_visited: BTreeSet::from([start.branch()]),
            latest: start.clone(),
            start,
            agents: BTreeSet::new(),
            users: BTreeSet::new(),
            has_user_moved_head: false,
        }
    }

    pub fn agent_made(&mut self, view: GitView) {
        self.agents.extend(self.latest.differences(&view));
        self.branches_visited.insert(view.branch());
        self.latest = view;
    }

    pub fn user_made(&mut self, view: GitView) {
        let changed = self.latest.differences(&view);
        if changed.contains(&Item::Head) || changed.contains(&view.branch()) {
            self.has_user_moved_head = true;
        }
        self.users.extend(changed);
        self.latest = view;
    }

    /// What one undo must do.
    pub fn undone(&self) -> Expectation {
        let mut expected = Expectation::back_to(&self.start, &self.latest);
        for item in &self.agents {
            let goes_with_head =
                matches!(item, Item::Head | Item::Index(_)) || self.branches_visited.contains(item);
            if self.users.contains(item) || (self.has_user_moved_head && goes_with_head) {
                expected.disputed.insert(item.clone());
            }
        }
        // A file that is not ignored goes back with the others, whoever has edited it.
        let env = Item::Precious(".env");
        if self.users.contains(&env) {
            expected.disputed.insert(env);
        }
        let disputed = &expected.disputed;
        expected
            .returning
            .retain(|item| self.agents.contains(item) && !disputed.contains(item));
        expected
    }
}
