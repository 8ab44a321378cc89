//! What one step of a session did to one file.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Result, bail};
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::brought::{Offered, OtherWork};
use super::gap::{Gap, follows_gap};
use super::line_map::{self, Link, WhiteSpace};
use super::text::Text;
use crate::git::diff::{self, Change};
use crate::git::tree::{self, Entry};
use crate::git::{ObjectBuffer, Objects, Repo, commit};
use crate::model::{Checkpoint, Error, ErrorKind, Kind, RepoPath};
use crate::store::Address;
use crate::store::compare::OwnChanges;

/// A block of less weight that has left one file and turned up in another counts as written anew.
const MOVED_WEIGHT: usize = 60;
/// A file of less weight may equal another by chance.
const DISTINCTIVE_WEIGHT: usize = 60;
/// A step that changes more files is not searched for moves and renames among them.
const MAX_COMPARED_FILES: usize = 200;

/// Names one checkpoint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub(super) session_ref: Rc<str>,
    pub(super) commit: ObjectId,
}

impl Step {
    fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            session_ref: Address::of(checkpoint).session_ref().into(),
            commit: checkpoint.commit,
        }
    }

    pub fn checkpoint(&self, repo: &Repo) -> Result<Checkpoint> {
        if let Some(address) = Address::of_ref(&self.session_ref)
            && let Some(checkpoint) = address.load(repo, self.commit)?
        {
            return Ok(checkpoint);
        }
        let message = format!("{} is not a checkpoint", self.commit);
        bail!(Error::new(ErrorKind::Damaged, message))
    }
}

/// Whose the new lines of an edit are.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Author {
    /// The step's: an agent's, or that of whoever asked for the checkpoint.
    Step,
    /// A person's, or they were only brought back.
    Other,
    /// It cannot be told: checkpoints before the step have been dropped, or git brought in lines from somewhere.
    Unknown,
}

/// Where some lines of the new version come from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum From {
    /// The old lines from this index on.
    Kept(usize),
    /// They are all made of this old line.
    Reformatted(usize),
    Written,
    OtherFile,
    /// Another branch or a stash had them before the step.
    Git,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub from: From,
    pub lines: usize,
}

pub struct Edit {
    pub step: Step,
    pub path: RepoPath,
    pub old_path: RepoPath,
    pub before: Option<ObjectId>,
    pub after: Option<ObjectId>,
    /// The commit that HEAD was at when the step began.
    pub base: Option<ObjectId>,
    /// When the step ended, in microseconds since 1970.
    pub time: i64,
    /// No other file is likely to have the same content by chance.
    pub is_distinctive: bool,
    pub details: Details,
}

/// What the index stores of an edit and never searches by.
#[derive(Serialize, Deserialize)]
pub struct Details {
    pub author: Author,
    /// When the step began, in microseconds since 1970.
    pub since: i64,
    /// They cover the new version, in order.
    runs: Vec<Run>,
    /// The same where white space is ignored, if that makes a difference.
    bare_runs: Option<Vec<Run>>,
}

impl Details {
    pub fn runs(&self, white_space: WhiteSpace) -> &[Run] {
        match &self.bare_runs {
            Some(runs) if white_space == WhiteSpace::Ignored => runs,
            _ => &self.runs,
        }
    }
}

/// An edit that is not yet in the index.
pub struct NewEdit {
    pub edit: Edit,
    /// The keys of the lines that the step wrote.
    pub keys: Vec<i64>,
}

pub fn microseconds(checkpoint: &Checkpoint) -> i64 {
    (checkpoint.time.unix_timestamp_nanos() / 1000) as i64
}

/// Hands `add` the edits of the step from `previous` to `checkpoint`, without what a move of HEAD brought in meanwhile.
pub fn edits_of_step(
    repo: &Rc<Repo>,
    other_work: &mut OtherWork,
    previous: Option<&Checkpoint>,
    checkpoint: &Checkpoint,
    add: &mut dyn FnMut(NewEdit) -> Result<()>,
) -> Result<()> {
    let base = previous.unwrap_or(checkpoint).head.commit;
    let base_tree = base.map(|base| commit::tree(repo, base).ok());
    // Without the commit that a session began on, every file would look new.
    let lacks_start = previous.is_none() && base_tree == Some(None);
    if lacks_start || previous.is_some_and(|previous| previous.tree == checkpoint.tree) {
        return Ok(());
    }
    let objects = ObjectBuffer::scratch(repo.clone());
    let own = OwnChanges::new(&objects);
    let sides = own.without_git(previous, checkpoint)?;
    let changes = diff::trees(&objects, sides.old.tree, sides.new.tree)?;
    let mut author = author_of(previous, checkpoint);
    let mut offered = Offered::default();
    if let Some(previous) = previous
        && author == Author::Step
        && !changes.is_empty()
    {
        offered = other_work.offered_to(previous, checkpoint);
    }
    if offered.is_asked_for {
        author = Author::Unknown;
    }
    let facts = StepFacts {
        step: Step::of(checkpoint),
        author,
        base,
        base_tree: base_tree.flatten(),
        since: previous.map_or(0, microseconds),
        time: microseconds(checkpoint),
        edited_by_user: own.edited_by_user(checkpoint),
        offered,
    };
    facts.add_edits(&objects, &changes, add)
}

/// Hands `add` what was committed during `gap`, which ends at the oldest checkpoint that a session still has.
pub fn edits_before_first(
    repo: &Rc<Repo>,
    gap: &Gap,
    first: &Checkpoint,
    add: &mut dyn FnMut(NewEdit) -> Result<()>,
) -> Result<()> {
    let Some(head) = first.head.commit else {
        return Ok(());
    };
    let base = gap.commit_before(repo, head)?;
    if base.is_some_and(|base| base == head || !repo.contains(base)) {
        return Ok(());
    }
    let objects = ObjectBuffer::scratch(repo.clone());
    let before = commit::tree_or_empty(repo, base);
    let changes = diff::trees(&objects, before, commit::tree(repo, head)?)?;
    let facts = StepFacts {
        step: Step::of(first),
        author: Author::Unknown,
        base,
        base_tree: None,
        since: gap.since.saturating_mul(1_000_000),
        // The checkpoint's own edits follow these.
        time: microseconds(first) - 1,
        edited_by_user: Vec::new(),
        offered: Offered::default(),
    };
    facts.add_edits(&objects, &changes, add)
}

/// What the edits of one step have in common.
struct StepFacts {
    step: Step,
    author: Author,
    base: Option<ObjectId>,
    base_tree: Option<ObjectId>,
    since: i64,
    time: i64,
    edited_by_user: Vec<RepoPath>,
    offered: Offered,
}

impl StepFacts {
    fn add_edits(
        &self,
        objects: &ObjectBuffer,
        changes: &[Change],
        add: &mut dyn FnMut(NewEdit) -> Result<()>,
    ) -> Result<()> {
        let removed = Removed::by(objects, changes)?;
        for change in changes {
            add(self.edit(objects, &removed, change)?)?;
        }
        Ok(())
    }

    fn edit(&self, objects: &ObjectBuffer, removed: &Removed, change: &Change) -> Result<NewEdit> {
        let path = &change.path;
        let after = blob_of(change.new);
        let new = Text::of_blob(objects, after)?;
        let renamed = change.old.is_none().then(|| removed.renamed_to(&new));
        let origin = renamed.flatten().unwrap_or(change);
        let before = blob_of(origin.old);
        let author = self.author_of_file(objects, change)?;
        let old = Text::of_blob(objects, before)?;
        let mut sources = removed.sources(origin, &old, &new, WhiteSpace::Counts);
        let mut bare_sources = removed.sources(origin, &old, &new, WhiteSpace::Ignored);

        // A person who splits a file may have written its short pieces anew.
        if author == Author::Other && origin.path != *path && new.is_much_smaller_than(&old) {
            for run in line_map::runs(&line_map::links(&old, &new, WhiteSpace::Ignored)) {
                if new.weight_of(run.clone()) < MOVED_WEIGHT {
                    sources[run.clone()].fill(From::OtherFile);
                    bare_sources[run].fill(From::OtherFile);
                }
            }
        }

        let written: Vec<usize> = (0..new.len())
            .filter(|line| sources[*line] == From::Written)
            .collect();
        let brought = self
            .offered
            .lines_among(objects, path, &old, &new, &written);
        let mut keys = Vec::new();
        for line in written {
            if brought.contains(&line) {
                sources[line] = From::Git;
                if bare_sources[line] == From::Written {
                    bare_sources[line] = From::Git;
                }
            } else if author != Author::Other {
                keys.extend(new.keys(line, path));
            }
        }
        let mut weights = (0..new.len()).scan(0, |sum, line| {
            *sum += new.weight(line);
            Some(*sum)
        });
        let edit = Edit {
            step: self.step.clone(),
            path: path.clone(),
            old_path: origin.path.clone(),
            before,
            after,
            base: self.base,
            time: self.time,
            is_distinctive: weights.any(|sum| sum >= DISTINCTIVE_WEIGHT),
            details: Details {
                author,
                since: self.since,
                runs: runs_of(&sources),
                bare_runs: (bare_sources != sources).then(|| runs_of(&bare_sources)),
            },
        };
        Ok(NewEdit { edit, keys })
    }

    fn author_of_file(&self, objects: &ObjectBuffer, change: &Change) -> Result<Author> {
        if self.edited_by_user.contains(&change.path) {
            return Ok(Author::Other);
        }
        // A file that is again as it was committed has been put back, not written.
        let after = blob_of(change.new);
        if let Some(tree) = self.base_tree
            && after.is_some()
            && blob_of(tree::entry_at(objects, tree, &change.path)?) == after
        {
            return Ok(Author::Other);
        }
        Ok(self.author)
    }
}

pub fn blob_of(entry: Option<Entry>) -> Option<ObjectId> {
    entry.filter(Entry::has_blob).map(|entry| entry.id)
}

fn author_of(previous: Option<&Checkpoint>, checkpoint: &Checkpoint) -> Author {
    if follows_gap(previous, checkpoint) {
        return Author::Unknown;
    }
    let kind = &checkpoint.kind;
    let only_records = [Kind::PROMPT, Kind::SAFETY, Kind::FORK].contains(kind)
        || (previous.is_none() && *kind != Kind::MANUAL);
    if only_records || kind.restores_files() || checkpoint.is_users_step() {
        return Author::Other;
    }
    Author::Step
}

fn runs_of(sources: &[From]) -> Vec<Run> {
    let goes_on = |a: &From, b: &From| match (*a, *b) {
        (From::Kept(line), From::Kept(next)) => line + 1 == next,
        _ => a == b,
    };
    let run = |same: &[From]| Run {
        from: same[0],
        lines: same.len(),
    };
    sources.chunk_by(goes_on).map(run).collect()
}

/// The lines that a step has taken out of each file, so that what it has only moved is not counted as written.
struct Removed<'a>(Vec<RemovedFrom<'a>>);

struct RemovedFrom<'a> {
    change: &'a Change,
    fingerprints: HashSet<u64>,
}

impl<'a> Removed<'a> {
    fn by(objects: &ObjectBuffer, changes: &'a [Change]) -> Result<Self> {
        let mut files = Vec::new();
        if !(2..=MAX_COMPARED_FILES).contains(&changes.len()) {
            return Ok(Self(files));
        }
        for change in changes.iter().filter(|change| change.old.is_some()) {
            let old = Text::of_blob(objects, blob_of(change.old))?;
            let new = Text::of_blob(objects, blob_of(change.new))?;
            let difference = diff::lines(old.content(), new.content());
            let lines = (0..old.len()).filter(|line| difference.is_removed(*line as u32));
            let fingerprints = lines.map(|line| old.fingerprint(line)).collect();
            files.push(RemovedFrom {
                change,
                fingerprints,
            });
        }
        Ok(Self(files))
    }

    /// The deleted file that had most of `new`, if one had more than half.
    fn renamed_to(&self, new: &Text) -> Option<&'a Change> {
        let shared_weight = |file: &&RemovedFrom| -> usize {
            let lines =
                (0..new.len()).filter(|line| file.fingerprints.contains(&new.fingerprint(*line)));
            lines.map(|line| new.weight(line)).sum()
        };
        let deleted = self.0.iter().filter(|file| file.change.new.is_none());
        let closest = deleted.max_by_key(shared_weight)?;
        let has_most = shared_weight(&closest) * 2 > new.weight_of(0..new.len());
        has_most.then_some(closest.change)
    }

    /// Where each line of `new` is from. `old` is the file that `origin` changed.
    fn sources(
        &self,
        origin: &Change,
        old: &Text,
        new: &Text,
        white_space: WhiteSpace,
    ) -> Vec<From> {
        let from = |link| match link {
            Link::Kept(line) => From::Kept(line),
            Link::Reformatted(line) => From::Reformatted(line),
            Link::Added => From::Written,
        };
        let links = line_map::links(old, new, white_space);
        let mut sources: Vec<From> = links.into_iter().map(from).collect();
        let others = self.0.iter().filter(|file| file.change.path != origin.path);
        let others: Vec<&RemovedFrom> = others.collect();
        if others.is_empty() {
            return sources;
        }
        let is_moved = |line: &usize| {
            let fingerprint = new.fingerprint(*line);
            let had_it = |file: &&RemovedFrom| file.fingerprints.contains(&fingerprint);
            others.iter().any(had_it)
        };
        let written = (0..new.len()).filter(|line| sources[*line] == From::Written);
        let moved: Vec<usize> = written.filter(is_moved).collect();
        for block in moved.chunk_by(|line, next| line + 1 == *next) {
            let block = block[0]..block[0] + block.len();
            if block.len() > 1 && new.weight_of(block.clone()) >= MOVED_WEIGHT {
                sources[block].fill(From::OtherFile);
            }
        }
        sources
    }
}
