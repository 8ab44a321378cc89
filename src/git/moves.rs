//! How HEAD got from one commit to another: by commits that were written on the way, or by moves to those of others.

use gix::ObjectId;
use gix::objs::CommitRef;
use time::OffsetDateTime;

use super::objects::Objects;
use super::repo::Repo;
use super::{commit, head, reflog};
use crate::model::id::parse_object_id;
use crate::model::identity::{Identity, Person};
use crate::model::provenance::{GitAction, MAX_MOVES, Move};

/// How many commits an estimate reads.
const MAX_COMMITS: usize = 1000;

/// Where git stood at one end of a step.
#[derive(Clone)]
pub struct Position {
    pub commit: Option<ObjectId>,
    pub branch: Option<String>,
    /// See `merging`.
    pub merging: Option<Move>,
    /// Since 1970.
    pub seconds: i64,
}

impl Position {
    pub fn is_same_place(&self, other: &Self) -> bool {
        self.commit == other.commit && self.branch == other.branch && self.merging == other.merging
    }
}

/// A move that may have changed the files.
#[derive(Clone)]
pub struct Candidate {
    pub actions: Vec<GitAction>,
    pub change: Move,
    /// A pull or a switch always changes the files. A reset may leave them, and only they can tell whether it did.
    pub is_certain: bool,
}

impl Candidate {
    fn possible(action: GitAction, from: Option<ObjectId>, to: Option<ObjectId>) -> Self {
        Self {
            actions: vec![action],
            change: Move { from, to },
            is_certain: false,
        }
    }
}

/// What a merge or rebase that has stopped has brought into the files. `earlier` is the last answer, if any.
pub fn merging(repo: &Repo, head: Option<ObjectId>, earlier: Option<Move>) -> Option<Move> {
    let commit_in = |file: &str| {
        let text = std::fs::read_to_string(repo.git_dir.join(file)).ok()?;
        parse_object_id(text.lines().next()?).filter(|id| repo.contains(*id))
    };
    if let Some(theirs) = commit_in("MERGE_HEAD") {
        let known = earlier.filter(|earlier| earlier.to == Some(theirs));
        return Some(known.unwrap_or_else(|| merged_in(repo, head, theirs)));
    }
    let picked = commit_in("rebase-merge/stopped-sha")?;
    Some(Move {
        from: commit::parents(repo, picked).ok()?.first().copied(),
        to: Some(picked),
    })
}

/// Whether HEAD may have gone away and come back since `time`. A reftable has no file that would tell.
pub fn was_logged_since(repo: &Repo, time: OffsetDateTime) -> bool {
    let modified = head::reflog_file(repo)
        .metadata()
        .and_then(|file| file.modified());
    modified.is_ok_and(|modified| modified > time)
}

/// The change that a merge of `theirs` brings to `ours`.
fn merged_in(repo: &Repo, ours: Option<ObjectId>, theirs: ObjectId) -> Move {
    let base = ours.and_then(|ours| commit::merge_base(repo, ours, theirs));
    Move {
        from: base,
        to: Some(theirs),
    }
}

/// One step, for finding its moves.
pub struct Journey<'a> {
    pub repo: &'a Repo,
    pub start: Position,
    pub end: Position,
    /// Who made the checkpoint at the end.
    pub user: Person,
}

/// What a commit object says of how it was made.
struct Facts {
    parents: Vec<ObjectId>,
    authored: i64,
    committed: i64,
    identity: Identity,
}

impl Journey<'_> {
    /// The moves by this worktree's reflog, oldest first. `None` if that does not lead from the start to the end.
    pub fn by_reflog(&self) -> Option<Vec<Candidate>> {
        let mut entries = self.entries()?;
        let mut found = self.possible_round_trips(&mut entries);
        // An entry that leaves HEAD where it was, such as that of `git stash`, says nothing.
        let mut entries = entries
            .iter()
            .skip_while(|entry| Some(entry.new) == self.start.commit)
            .peekable();
        let concludes = |entry: &&reflog::Entry| {
            entry.message.starts_with("commit") || entry.message.contains("(continue): ")
        };
        // What the commit that concludes a merge brings was in the files at the start.
        let conclusion = entries.next_if(|entry| self.start.merging.is_some() && concludes(entry));
        let from = conclusion.map(|entry| entry.new).or(self.start.commit);
        found.extend(self.moves_from(from, entries));
        (found.len() + 2 <= MAX_MOVES)
            .then(|| self.with_unfinished_merges(found, conclusion.is_some()))
    }

    /// The entries from the second of the start up to the one that reached the end, oldest first.
    fn entries(&self) -> Option<Vec<reflog::Entry>> {
        let mut entries = reflog::since(self.repo, "HEAD", self.start.seconds);
        // To rename a branch logs a move to no commit, and one back.
        entries.retain(|entry| !entry.new.is_null() && entry.seconds <= self.end.seconds);
        entries.reverse();
        let reaches_end = |entry: &reflog::Entry| Some(entry.new) == self.end.commit;
        match entries.iter().rposition(reaches_end) {
            Some(last) => entries.truncate(last + 1),
            None if self.start.commit == self.end.commit => entries.clear(),
            None => return None,
        }
        Some(entries)
    }

    /// Takes away the entries that may be from before the step, since a reflog has only seconds. If they leave the
    /// start's commit and come back to it, they may as well be in the step, and their moves are returned.
    fn possible_round_trips(&self, entries: &mut Vec<reflog::Entry>) -> Vec<Candidate> {
        let reaches_start = |entry: &reflog::Entry| {
            entry.seconds == self.start.seconds && Some(entry.new) == self.start.commit
        };
        let Some(last) = entries.iter().rposition(reaches_start) else {
            return Vec::new();
        };
        let doubtful: Vec<reflog::Entry> = entries.drain(..=last).collect();
        let is_at_start = |entry: &reflog::Entry| {
            let parent = self
                .facts(entry.new)
                .and_then(|facts| facts.parents.first().copied());
            reaches_start(entry) || (entry.wrote_commit() && parent == self.start.commit)
        };
        let trips = doubtful.iter().skip_while(|entry| !is_at_start(entry));
        let mut found = self.moves_from(self.start.commit, trips);
        for candidate in &mut found {
            candidate.is_certain = false;
        }
        found
    }

    fn moves_from<'e>(
        &self,
        mut at: Option<ObjectId>,
        entries: impl Iterator<Item = &'e reflog::Entry>,
    ) -> Vec<Candidate> {
        let mut found = Vec::new();
        for entry in entries {
            if at != Some(entry.new)
                && let Some(candidate) = self.move_of(at, entry)
            {
                add(&mut found, candidate);
            }
            at = Some(entry.new);
        }
        found.retain(|candidate| candidate.change.from != candidate.change.to);
        found
    }

    /// `None` if the entry only records a commit of the files.
    fn move_of(&self, from: Option<ObjectId>, entry: &reflog::Entry) -> Option<Candidate> {
        let to = Some(entry.new);
        let action = match entry.message.split([' ', ':']).next() {
            Some("pull") => GitAction::Pull,
            Some("checkout") => GitAction::Switch,
            Some("rebase") => GitAction::Rebase,
            Some("merge") => GitAction::Merge,
            Some("reset") => return Some(Candidate::possible(GitAction::Reset, from, to)),
            _ => return self.move_of_other_command(from, entry),
        };
        // A rebase or a true merge writes commits, but they add to the files only what the other side brought.
        Some(Candidate {
            is_certain: true,
            ..Candidate::possible(action, from, to)
        })
    }

    fn move_of_other_command(
        &self,
        from: Option<ObjectId>,
        entry: &reflog::Entry,
    ) -> Option<Candidate> {
        if entry.message.starts_with("commit (amend)") {
            return None;
        }
        let facts = self.facts(entry.new)?;
        let parent = facts.parents.first().copied();
        if !entry.wrote_commit() {
            let is_new_commit = parent == from && self.is_written_here(&facts);
            return (!is_new_commit)
                .then(|| Candidate::possible(GitAction::Move, from, Some(entry.new)));
        }
        if let Some(theirs) = facts.parents.get(1) {
            let change = merged_in(self.repo, parent, *theirs);
            return Some(Candidate::possible(
                GitAction::Merge,
                change.from,
                change.to,
            ));
        }
        // The reflog has missed a move, as it does the one to an orphan branch.
        (parent != from).then(|| Candidate::possible(GitAction::Move, from, parent))
    }

    /// The moves by the times of the commits, oldest first. What the user wrote during the step is no move.
    pub fn by_times(&self) -> Vec<Candidate> {
        let estimated = |from, to| Candidate::possible(GitAction::Estimated, from, to);
        let old = self.start.commit.and_then(|commit| self.facts(commit));
        let being_merged = self.start.merging.and_then(|merging| merging.to);
        let mut found = Vec::new();
        let mut at = self.end.commit;
        for _ in 0..MAX_COMMITS {
            if at == self.start.commit || found.len() + 3 >= MAX_MOVES {
                break;
            }
            let Some(facts) = at.and_then(|commit| self.facts(commit)) else {
                break;
            };
            if old.as_ref().is_some_and(|old| self.amends(&facts, old)) {
                at = self.start.commit;
                break;
            }
            if !self.is_written_here(&facts) {
                break;
            }
            let parent = facts.parents.first().copied();
            if facts.parents.len() > 1 && facts.parents.get(1).copied() != being_merged {
                found.push(estimated(parent, at));
            }
            at = parent;
        }
        if at != self.start.commit {
            found.push(estimated(self.start.commit, at));
        }
        found.reverse();
        self.with_unfinished_merges(found, self.start.commit != self.end.commit)
    }

    /// Adds the abort of the merge that was under way at the start, and the merge that is under way at the end.
    fn with_unfinished_merges(
        &self,
        mut found: Vec<Candidate>,
        is_concluded: bool,
    ) -> Vec<Candidate> {
        if self.start.merging == self.end.merging {
            return found;
        }
        let has_rebase = self.repo.git_dir.join("rebase-merge").exists()
            || found
                .iter()
                .any(|each| each.actions.contains(&GitAction::Rebase));
        let unfinished = |at: &Position, change: Move| {
            // A rebase that has stopped is on no branch.
            let action = if has_rebase && at.branch.is_none() {
                GitAction::Rebase
            } else {
                GitAction::Merge
            };
            Candidate::possible(action, change.from, change.to)
        };
        if let Some(aborted) = self.start.merging
            && !is_concluded
        {
            found.insert(0, unfinished(&self.start, aborted.reversed()));
        }
        if let Some(begun) = self.end.merging {
            found.push(unfinished(&self.end, begun));
        }
        found
    }

    fn is_written_here(&self, facts: &Facts) -> bool {
        facts.authored >= self.start.seconds && self.is_committed_here(facts)
    }

    fn amends(&self, new: &Facts, old: &Facts) -> bool {
        new.parents == old.parents && new.authored == old.authored && self.is_committed_here(new)
    }

    fn is_committed_here(&self, facts: &Facts) -> bool {
        let is_users =
            !self.user.has_address() || facts.identity.committer.same_address(&self.user);
        is_users && facts.committed >= self.start.seconds
    }

    fn facts(&self, id: ObjectId) -> Option<Facts> {
        if !self.repo.contains(id) {
            return None;
        }
        let data = commit::read(self.repo, id).ok()?;
        let parsed = CommitRef::from_bytes(&data, self.repo.hash()).ok()?;
        Some(Facts {
            parents: parsed.parents().collect(),
            authored: parsed.author().ok()?.seconds(),
            committed: parsed.committer().ok()?.seconds(),
            identity: Identity::of_commit(&data, self.repo.hash()),
        })
    }
}

/// Joins certain moves that follow on from each other, such as the many of a rebase.
fn add(found: &mut Vec<Candidate>, next: Candidate) {
    if let Some(last) = found.last_mut()
        && last.is_certain
        && next.is_certain
        && last.change.to == next.change.from
    {
        last.change.to = next.change.to;
        last.actions.extend(next.actions);
    } else {
        found.push(next);
    }
}
