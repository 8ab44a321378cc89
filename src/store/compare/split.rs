//! Splitting one step into git's part and its own change.

use std::collections::HashSet;

use anyhow::Result;
use gix::ObjectId;

use super::side::Side;
use crate::git::blend::has_conflict_markers;
use crate::git::carry::{Carry, Clash, Winner, file_at, text_of};
use crate::git::diff::{self, Change};
use crate::git::moves::{Candidate, Journey, Position};
use crate::git::tree::{self, Entry, TreeEdit};
use crate::git::{ObjectBuffer, Objects, Repo, commit, identity};
use crate::model::note::Omission;
use crate::model::provenance::{GitAction, GitPart, Move};
use crate::model::{Checkpoint, RepoPath, Uid};

/// The files at one end of a step, and where git stood then.
#[derive(Clone)]
pub struct End {
    pub side: Side,
    pub position: Position,
    pub worktree: Uid,
}

impl End {
    pub fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            side: Side::of(checkpoint),
            position: position_of(checkpoint),
            worktree: checkpoint.worktree,
        }
    }
}

pub fn position_of(checkpoint: &Checkpoint) -> Position {
    Position {
        commit: checkpoint.head.commit,
        branch: checkpoint.head.branch.clone(),
        merging: checkpoint.provenance.merging,
        seconds: checkpoint.time.unix_timestamp(),
    }
}

pub struct Split<'a> {
    /// It gets the carried trees.
    pub objects: &'a ObjectBuffer,
    pub before: End,
    pub after: End,
    /// The paths that `after` lacks although they were on disk.
    pub omitted: &'a [Omission],
}

impl Split<'_> {
    /// What git did in the step, by the reflog if it has the step, and else by the times of the commits.
    pub fn find_git_part(&self) -> Result<GitPart> {
        let mut part = GitPart::default();
        if self.before.side.tree == self.after.side.tree {
            return Ok(part);
        }
        let mut candidates = self.candidates();
        let found = candidates.len();
        candidates.retain(|candidate| self.can_follow(&[candidate.change]));
        if candidates.len() < found {
            part.add_action(GitAction::Estimated);
        }
        // A move that leaves the files alone does not bring them nearer to how they ended.
        let mut index = 0;
        while let Some(candidate) = candidates.get(index) {
            let mut others = candidates.clone();
            others.remove(index);
            if candidate.is_certain || self.is_nearer(&candidates, &others)? {
                index += 1;
            } else {
                candidates = others;
            }
        }
        for candidate in candidates {
            part.extend(&GitPart {
                actions: candidate.actions,
                moves: vec![candidate.change],
            });
        }
        Ok(part)
    }

    fn candidates(&self) -> Vec<Candidate> {
        let repo = self.objects.repo();
        let made_by = self.after.side.checkpoint();
        let identity =
            made_by.and_then(|checkpoint| identity::of_commit(repo, checkpoint.commit).ok());
        let journey = Journey {
            repo,
            start: self.before.position.clone(),
            end: self.after.position.clone(),
            user: identity
                .unwrap_or_else(|| identity::of_user(repo))
                .committer,
        };
        let here = repo.worktree_id();
        if self.before.worktree == here
            && self.after.worktree == here
            && let Some(logged) = journey.by_reflog()
        {
            return logged;
        }
        journey.by_times()
    }

    /// Whether the moves `a` leave a smaller own change than `b` do.
    fn is_nearer(&self, a: &[Candidate], b: &[Candidate]) -> Result<bool> {
        let own_change = |candidates: &[Candidate]| -> Result<Vec<Change>> {
            let moves = Vec::from_iter(candidates.iter().map(|candidate| candidate.change));
            diff::trees(
                self.objects,
                self.carried_tree(&moves)?,
                self.after.side.tree,
            )
        };
        let a = diff::measure(self.objects, &own_change(a)?);
        let b = diff::measure(self.objects, &own_change(b)?);
        Ok(match (a.lines(), b.lines()) {
            (Some(a_lines), Some(b_lines)) => a.files + a_lines < b.files + b_lines,
            _ => a.files < b.files,
        })
    }

    /// Whether the commits of `moves` are here. Those that no checkpoint was made on are neither kept nor pushed.
    pub fn can_follow(&self, moves: &[Move]) -> bool {
        let repo = self.objects.repo();
        let is_here = |id| {
            repo.contains(id) && commit::tree(repo, id).is_ok_and(|tree| repo.header(tree).is_ok())
        };
        moves.iter().flat_map(|next| next.commits()).all(is_here)
    }

    /// The files from before the step, as they would be if only `moves` had happened.
    pub fn carry(&self, moves: &[Move]) -> Result<Side> {
        self.side_with(self.carried_tree(moves)?)
    }

    /// As `carry`, for moves that cannot be followed. All that changed outside `own_paths` is git's part.
    pub fn carry_by_paths(&self, own_paths: &[RepoPath]) -> Result<Side> {
        let own_paths: HashSet<&RepoPath> = own_paths.iter().collect();
        let estimated = self.carried_tree(&self.find_git_part()?.moves)?;
        let is_gits = |path: &RepoPath| !own_paths.contains(path);
        let tree = take_paths(self.objects, estimated, self.after.side.tree, &is_gits)?;
        self.side_with(tree)
    }

    /// A nested repository whose gitlink git has moved starts from that commit. If it had uncommitted work already,
    /// which is not carried, all that changed in it counts as git's.
    fn side_with(&self, tree: ObjectId) -> Result<Side> {
        let objects = self.objects;
        let before = &self.before.side;
        let carried = before.with_tree(tree);
        if before.details == self.after.side.details {
            return Ok(carried);
        }
        let was_moved = |path: &RepoPath| {
            Ok(file_at(objects, tree, path)? != file_at(objects, before.tree, path)?)
        };
        let mut moved_when_clean = Vec::new();
        for link in before.links(objects.repo()).unwrap_or_default() {
            if !link.uncommitted && was_moved(&link.path)? {
                moved_when_clean.push(link.path);
            }
        }
        let carried = carried.with_links_of(objects.repo(), &self.after.side, &was_moved)?;
        Ok(carried.without_links(&|path| moved_when_clean.contains(path)))
    }

    fn carried_tree(&self, moves: &[Move]) -> Result<ObjectId> {
        let objects = self.objects;
        let start = self.before.side.tree;
        let mut carried = start;
        for next in moves {
            let carry = Carry {
                ours: carried,
                base: tree_of(objects.repo(), next.from),
                theirs: tree_of(objects.repo(), next.to),
            };
            carried = carry.run(objects, &|clash| self.settle(clash))?;
        }

        // Git does not update a submodule as it does a file, and an omitted file only seems to have gone.
        let omitted: HashSet<&[u8]> = self
            .omitted
            .iter()
            .map(|omission| omission.path.as_bytes())
            .collect();
        let mut edits = Vec::new();
        for change in diff::trees(objects, start, carried)? {
            let is_gitlink = !change.old.iter().chain(&change.new).all(Entry::has_blob);
            if is_gitlink || change.path.lineage().any(|path| omitted.contains(path)) {
                edits.push(TreeEdit {
                    entry: file_at(objects, self.after.side.tree, &change.path)?,
                    path: change.path,
                });
            }
        }
        tree::edit(objects, carried, &edits)
    }

    /// A conflict is git's, as the step left it. But uncommitted work that a move ran over was discarded by the step.
    fn settle(&self, clash: &Clash) -> Result<Option<Entry>> {
        let objects = self.objects;
        let at_end = file_at(objects, self.after.side.tree, &clash.path)?;
        let has_markers =
            |entry| text_of(objects, entry).is_some_and(|text| has_conflict_markers(&text));
        if (has_markers(at_end) || has_markers(clash.ours)) && !has_markers(clash.base) {
            return Ok(at_end);
        }
        let blended = clash.blend(objects, Winner::Ours)?;
        let committed = tree_of(objects.repo(), self.before.position.commit);
        let is_uncommitted_work = file_at(objects, committed, &clash.base_path)? == clash.base;
        if blended.overlaps && !is_uncommitted_work {
            return Ok(at_end);
        }
        Ok(blended.entry)
    }
}

/// A partial clone is not made to fetch the commit.
fn tree_of(repo: &Repo, commit: Option<ObjectId>) -> ObjectId {
    commit::tree_or_empty(repo, commit.filter(|id| repo.contains(*id)))
}

/// `tree`, with what `source` has at the paths that `selects` accepts.
pub(super) fn take_paths(
    objects: &ObjectBuffer,
    tree: ObjectId,
    source: ObjectId,
    selects: &dyn Fn(&RepoPath) -> bool,
) -> Result<ObjectId> {
    let mut edits = Vec::new();
    for change in diff::trees(objects, tree, source)? {
        if selects(&change.path) {
            edits.push(TreeEdit {
                path: change.path,
                entry: change.new,
            });
        }
    }
    tree::edit(objects, tree, &edits)
}
