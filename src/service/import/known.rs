//! What the repository has already of the agents' sessions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agents::binding::{Binding, names_for_import};
use crate::agents::past::PastSession;
use crate::git::{Repo, refs, worktrees};
use crate::model::{Checkpoint, Name, Note};
use crate::store::imported::{self, Extents, Mark};
use crate::store::{self, Address, NOTES, Notes, SESSIONS, TRACKING};

/// What to do with one of an agent's sessions.
pub enum Standing {
    New,
    /// It has grown since it was imported as this session.
    Grown(Name),
    /// As `Grown`, but the session's newest checkpoint has been deleted, and would come back.
    Cut(Name),
    Stored,
    Deleted,
}

/// One of our sessions, here or at a remote.
struct Holder {
    tip: Checkpoint,
    turns: u64,
    extents: Extents,
}

impl Holder {
    /// Once a session has files, it is the hooks' to continue.
    fn takes_imports(&self) -> bool {
        self.tip.remote.is_none() && !self.tip.has_files()
    }
}

pub struct Known {
    holders: Vec<Holder>,
    /// The places in `holders` of those that have each of the agents' ids.
    by_native_id: HashMap<String, Vec<usize>>,
    /// The names that are in use, in lower case. Some are of sessions that cannot be read.
    names: HashSet<String>,
    /// The roots of the worktrees that local sessions were recorded in.
    recorded_roots: BTreeSet<PathBuf>,
}

impl Known {
    pub fn read(repo: &Repo) -> Result<Self> {
        let mut known = Self {
            holders: Vec::new(),
            by_native_id: HashMap::new(),
            names: HashSet::new(),
            recorded_roots: BTreeSet::new(),
        };
        for prefix in [SESSIONS, NOTES, TRACKING] {
            for ref_name in refs::names_below(repo, prefix)? {
                let name = ref_name.rsplit('/').next().unwrap_or_default();
                known.names.insert(name.to_lowercase());
            }
        }
        for tip in store::all_tips(repo)? {
            let note = Notes::of(repo, &tip).unwrap_or_default();
            known.add(tip, &note);
        }
        Ok(known)
    }

    fn add(&mut self, tip: Checkpoint, note: &Note) {
        for id in imported::native_ids(note) {
            let places = self.by_native_id.entry(id).or_default();
            places.push(self.holders.len());
        }
        let main = note.conversation();
        if tip.remote.is_none()
            && let Some(root) = main.and_then(|main| main.root.as_ref())
        {
            self.recorded_roots.insert(root.into());
        }
        self.holders.push(Holder {
            tip,
            turns: main.map_or(0, |main| main.turns()),
            extents: imported::extents(note),
        });
    }

    /// The roots of the repository's worktrees, and of those that are gone, as far as git or a session remembers them.
    pub fn roots(&self, repo: &Repo) -> Result<Vec<PathBuf>> {
        let mut roots = BTreeSet::from([repo.workdir()?.to_owned()]);
        for root in worktrees::other_roots(repo) {
            if !root.exists() || is_worktree_of(repo, &root) {
                roots.insert(root);
            }
        }
        let recorded = self.recorded_roots.iter();
        roots.extend(
            recorded
                .filter(|root| root.is_absolute() && !root.exists())
                .cloned(),
        );
        // The innermost comes first, since a worktree that is gone no longer looks like one.
        Ok(roots.into_iter().rev().collect())
    }

    pub fn standing(&self, repo: &Repo, past: &PastSession) -> Standing {
        let id = &past.native_id;
        if let Some(places) = self.by_native_id.get(id) {
            let holders: Vec<&Holder> = places.iter().map(|place| &self.holders[*place]).collect();
            if holders.iter().any(|holder| holder.tip.has_files()) {
                return Standing::Stored;
            }
            return match holders.iter().find(|holder| holder.takes_imports()) {
                Some(holder) => standing_in(holder, past),
                None => Standing::Stored,
            };
        }
        let session = match Mark::load(repo, id) {
            Some(Mark::Deleted) => return Standing::Deleted,
            Some(Mark::CopyOf(session)) => session,
            None => match Binding::in_any_worktree(repo, past.agent, id) {
                Some(binding) => return self.standing_of_bound(&binding),
                None => return Standing::New,
            },
        };
        match self.local(&session) {
            Some(holder) if holder.takes_imports() => standing_in(holder, past),
            Some(_) => Standing::Stored,
            None => Standing::Deleted,
        }
    }

    /// A hook has seen it, and yet no note has its id.
    fn standing_of_bound(&self, binding: &Binding) -> Standing {
        match self.local(&binding.session) {
            Some(holder) if holder.turns > 0 => Standing::Stored,
            // The hooks saved the files, and failed to store the conversation.
            Some(_) => Standing::New,
            // It was resumed, and left before a prompt.
            None if binding.briefing_due && binding.source.is_none() => Standing::New,
            // Earlier releases left no mark of a deletion.
            None => Standing::Deleted,
        }
    }

    fn local(&self, name: &Name) -> Option<&Holder> {
        let address = Address::local(name);
        let mut holders = self.holders.iter();
        holders.find(|holder| Address::of(&holder.tip) == address)
    }

    /// Takes a name that no session has, and that no hook has given to another conversation.
    pub fn take_name(&mut self, repo: &Repo, past: &PastSession) -> Option<Name> {
        let bound = Binding::in_any_worktree(repo, past.agent, &past.native_id);
        let bound = bound.map(|binding| binding.session);
        for name in names_for_import(past.agent, &past.native_id) {
            let is_promised =
                repo.paths().bound_session(&name).exists() && bound.as_ref() != Some(&name);
            if !is_promised && self.names.insert(name.as_str().to_lowercase()) {
                return Some(name);
            }
        }
        None
    }
}

fn standing_in(holder: &Holder, past: &PastSession) -> Standing {
    let has_grown = match holder.extents.get(&past.native_id) {
        Some(stored) => past.extent().is_beyond(*stored),
        // It is a copy that `resume` wrote.
        None => past.prompts().count() as u64 > holder.turns,
    };
    if !has_grown {
        return Standing::Stored;
    }
    let has_lost_newest = holder.tip.highest > holder.tip.number;
    if has_lost_newest {
        return Standing::Cut(holder.tip.session.clone());
    }
    Standing::Grown(holder.tip.session.clone())
}

/// Git remembers a worktree that was removed by hand, and another repository may be in its place by now.
fn is_worktree_of(repo: &Repo, root: &Path) -> bool {
    let other = Repo::open(root, repo.observer.clone());
    other.is_ok_and(|other| other.common_dir == repo.common_dir)
}
