//! The lines of a step that git only brought in, as by a cherry-pick or from a stash.
//!
//! They are the step's own change, which `revert` takes out, but somebody else wrote them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;

use super::git_command::brings_lines;
use super::line_map::{self, Link, WhiteSpace};
use super::text::Text;
use crate::git::diff::{self, Change};
use crate::git::refs::{self, RefValue};
use crate::git::{Objects, Repo, commit, head, rev_list};
use crate::git_state::log;
use crate::model::commit::STATE_MESSAGE;
use crate::model::{Checkpoint, Kind, RepoPath, Uid};

/// How many of the newest commits on other branches are looked at, and how many versions of one file in them.
const MAX_COMMITS: usize = 300;
const MAX_VERSIONS: usize = 30;
/// A part of a step with less weight may equal lines of another branch by chance.
const BROUGHT_WEIGHT: usize = 20;

/// What one step may have had git bring in.
#[derive(Default)]
pub struct Offered {
    /// The versions of each file that other branches and stashes had before the step, newest first.
    versions: HashMap<RepoPath, Vec<ObjectId>>,
    /// The step's command says that git brought in lines, so those that no version has may still be another's.
    pub is_asked_for: bool,
}

impl Offered {
    /// Which of the `written` lines of `new` an earlier version had already. `old` is the file before the step.
    pub fn lines_among(
        &self,
        objects: &dyn Objects,
        path: &RepoPath,
        old: &Text,
        new: &Text,
        written: &[usize],
    ) -> HashSet<usize> {
        let mut brought = HashSet::new();
        let Some(versions) = self.versions.get(path) else {
            return brought;
        };
        let in_old: HashSet<u64> = (0..old.len()).map(|line| old.fingerprint(line)).collect();
        let is_novel = |line: &&usize| !in_old.contains(&new.fingerprint(**line));
        let novel_weight = |lines: &[usize]| -> usize {
            let novel = lines.iter().filter(is_novel);
            novel.map(|line| new.weight(*line)).sum()
        };
        for blob in versions.iter().take(MAX_VERSIONS) {
            // A partial clone may lack it.
            let Ok(version) = Text::of_blob(objects, Some(*blob)) else {
                continue;
            };
            let links = line_map::links(&version, new, WhiteSpace::Counts);
            let mut shared = written.to_vec();
            shared.retain(|line| links[*line] != Link::Added);
            let has_all = shared.len() == written.len() && novel_weight(&shared) > 0;
            if has_all || version.content() == new.content() {
                return written.iter().copied().collect();
            }
            for block in shared.chunk_by(|line, next| line + 1 == *next) {
                if novel_weight(block) >= BROUGHT_WEIGHT {
                    brought.extend(block);
                }
            }
        }
        brought
    }
}

/// The branches and stashes beside the steps of one session.
pub struct OtherWork<'a> {
    repo: &'a Repo,
    /// It is opened when the first step needs it.
    log: Option<StateLog<'a>>,
    changes: HashMap<ObjectId, Rc<Vec<Change>>>,
}

impl<'a> OtherWork<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self {
            repo,
            log: None,
            changes: HashMap::new(),
        }
    }

    /// What cannot be read offers nothing. Most steps run no git, and cost nothing here.
    pub fn offered_to(&mut self, previous: &Checkpoint, step: &Checkpoint) -> Offered {
        let mut offered = Offered::default();
        let is_tool = step.kind == Kind::TOOL;
        let may_have_run_git = step.git_changes > 0
            || step.head != previous.head
            || (is_tool && step.summary.contains("git "));
        if !may_have_run_git {
            return offered;
        }
        // A tool's summary has the start of its command.
        offered.is_asked_for = is_tool && brings_lines(&step.summary);
        let is_cut = is_tool && step.summary.ends_with('…');

        let mut commits = self.recorded_at(previous).unwrap_or_default();
        // Dates can be set at will, so they count only beside a command that may have brought lines.
        if offered.is_asked_for || is_cut {
            commits.extend(self.dated_before(previous).unwrap_or_default());
        }
        for id in commits {
            for change in self.changes_of(id).iter() {
                let Some(entry) = change.new.filter(|entry| entry.has_blob()) else {
                    continue;
                };
                let versions = offered.versions.entry(change.path.clone()).or_default();
                if !versions.contains(&entry.id) {
                    versions.push(entry.id);
                }
            }
        }
        offered
    }

    /// The commits of the branches and stashes that were saved with `checkpoint`. A fetched session has none.
    fn recorded_at(&mut self, checkpoint: &Checkpoint) -> Result<Vec<ObjectId>> {
        let repo = self.repo;
        let log = self
            .log
            .get_or_insert_with(|| StateLog::open(repo, checkpoint));
        let Some(entry) = checkpoint.git_state.and_then(|state| log.find(state)) else {
            return Ok(Vec::new());
        };
        // An entry's parents are the entry before it, and the commits that it keeps alive.
        let mut tips = commit::parents(repo, entry)?;
        if let Some(first) = tips.first()
            && commit::message(repo, *first)? == STATE_MESSAGE.as_bytes()
        {
            tips.remove(0);
        }
        self.beyond_base(tips, checkpoint, i64::MAX)
    }

    /// The commits of today's branches, those of remotes too, whose dates are before `checkpoint`.
    fn dated_before(&self, checkpoint: &Checkpoint) -> Result<Vec<ObjectId>> {
        let mut tips = Vec::new();
        for prefix in [head::BRANCHES, "refs/remotes/"] {
            for value in refs::below(self.repo, prefix)?.into_values() {
                if let RefValue::At(tip) = value {
                    tips.push(tip);
                }
            }
        }
        self.beyond_base(tips, checkpoint, checkpoint.time.unix_timestamp())
    }

    /// The newest commits from before the second `until` that `tips` reach and the checkpoint's base does not.
    fn beyond_base(
        &self,
        mut tips: Vec<ObjectId>,
        checkpoint: &Checkpoint,
        until: i64,
    ) -> Result<Vec<ObjectId>> {
        let base = checkpoint.head.commit;
        tips.retain(|tip| Some(*tip) != base);
        let mut dated = Vec::new();
        for id in rev_list::commits_beyond(self.repo, &tips, base.as_slice())? {
            let seconds = commit::seconds(self.repo, id)?;
            // A commit with no date is one of ours, which only keeps others alive.
            if seconds > 0 && seconds < until {
                dated.push((Reverse(seconds), id));
            }
        }
        dated.sort();
        dated.truncate(MAX_COMMITS);
        Ok(dated.into_iter().map(|(_, id)| id).collect())
    }

    fn changes_of(&mut self, id: ObjectId) -> Rc<Vec<Change>> {
        let repo = self.repo;
        let read = || {
            let parent = commit::parents(repo, id)?.first().copied();
            let before = commit::tree_or_empty(repo, parent);
            diff::trees(repo, before, commit::tree(repo, id)?)
        };
        let known = self.changes.entry(id);
        let changes = known.or_insert_with(|| Rc::new(read().unwrap_or_default()));
        changes.clone()
    }
}

/// A session's log of git's states, read only as far back as is needed.
struct StateLog<'a> {
    repo: &'a Repo,
    entries: Box<dyn Iterator<Item = Result<log::Entry>> + 'a>,
    /// The commit of the next of `entries`.
    next: Option<ObjectId>,
    commits: HashMap<Uid, ObjectId>,
}

impl<'a> StateLog<'a> {
    fn open(repo: &'a Repo, checkpoint: &Checkpoint) -> Self {
        let name = format!("{}{}", log::PREFIX, checkpoint.session);
        Self {
            repo,
            next: refs::read(repo, &name).unwrap_or_default(),
            entries: Box::new(log::walk(repo, &checkpoint.session)),
            commits: HashMap::new(),
        }
    }

    /// The commit of the entry for `state`.
    fn find(&mut self, state: Uid) -> Option<ObjectId> {
        while !self.commits.contains_key(&state) {
            let id = self.next.take()?;
            self.commits.insert(self.entries.next()?.ok()?.id, id);
            self.next = commit::parents(self.repo, id).ok()?.first().copied();
        }
        self.commits.get(&state).copied()
    }
}
