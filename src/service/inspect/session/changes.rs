//! What a whole session did to each file, without what git brought in.
//!
//! Its first and last trees do not tell: work that was committed on one branch is in neither after a switch.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::git::diff::{self, Change};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects};
use crate::model::{Changes, Checkpoint, Kind, RepoPath};
use crate::store::compare::{Comparison, NestedReader, OwnChanges, Sides, may_involve_git};
use crate::timeline::bookkeeping::marks_a_moment;
use crate::timeline::lineage::detours;

/// How the user's edits between an agent's steps are treated.
#[derive(Clone, Copy, PartialEq)]
pub enum UsersEdits {
    LeaveOut,
    /// An edit to a file that the session changed becomes part of that change. Edits that a restore replaced are
    /// changes of their own, since the session has their only copy.
    Follow,
}

pub struct SessionChanges {
    /// A path has several if something else changed it in between.
    pub changes: Vec<Change>,
    /// False if a nested repository could not be compared.
    pub is_complete: bool,
}

impl SessionChanges {
    /// `checkpoints` are the whole session, oldest first.
    pub fn find(
        objects: &ObjectBuffer,
        checkpoints: &[Checkpoint],
        users_edits: UsersEdits,
    ) -> Result<Self> {
        let mut by_path: BTreeMap<RepoPath, Vec<Change>> = BTreeMap::new();
        let mut replaced = Vec::new();
        let mut is_complete = true;
        let reader = NestedReader::default();
        for stretch in stretches(checkpoints) {
            let is_users = matches!(stretch.source, Source::User | Source::UserOnDetour);
            if is_users && users_edits == UsersEdits::LeaveOut {
                continue;
            }
            let comparison = Comparison {
                reader: &reader,
                objects,
                sides: &stretch.sides(objects)?,
                paths: &Pathspec::everything(),
            };
            let difference = comparison.difference()?;
            is_complete &= difference.left_out.is_empty();
            if stretch.source == Source::UserOnDetour {
                replaced.extend(difference.changes);
                continue;
            }
            if stretch.source == Source::Replaced && users_edits == UsersEdits::Follow {
                replaced.extend(difference.changes.clone());
            }
            for change in difference.changes {
                let earlier = by_path.entry(change.path.clone()).or_default();
                match earlier.last_mut() {
                    Some(last) if last.new == change.old => last.new = change.new,
                    _ if stretch.source == Source::User => {}
                    _ => earlier.push(change),
                }
            }
        }
        let mut changes: Vec<Change> = by_path.into_values().flatten().collect();
        changes.retain(|change| change.old != change.new);
        changes.extend(replaced);
        Ok(Self {
            changes,
            is_complete,
        })
    }

    pub fn size(&self, objects: &ObjectBuffer) -> Changes {
        let paths: BTreeSet<&RepoPath> = self.changes.iter().map(|change| &change.path).collect();
        Changes {
            files: paths.len() as u64,
            ..diff::measure(objects, &self.changes)
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Session,
    User,
    /// Unsaved edits that a restore was about to replace.
    Replaced,
    /// The user's edits among steps that were all taken back. Those steps themselves count for nothing.
    UserOnDetour,
}

impl Source {
    fn of(before: Option<&Checkpoint>, step: &Checkpoint) -> Self {
        if step.kind == Kind::SAFETY {
            return Self::Replaced;
        }
        if step.kind == Kind::MANUAL || step.kind == Kind::FORK {
            return Self::Session;
        }
        // The first checkpoint of `run` or `watch` only records what was there. After a prune, another is first.
        let is_baseline = before.is_none() && step.number == 1 && !step.is_agents_step();
        let was_found = before.is_some() && marks_a_moment(step) && !step.is_agents_step();
        if is_baseline || was_found || step.kind == Kind::PROMPT || step.is_users_step() {
            return Self::User;
        }
        Self::Session
    }
}

/// Steps from one source, which can be compared at once.
struct Stretch<'a> {
    before: Option<&'a Checkpoint>,
    after: &'a Checkpoint,
    source: Source,
    /// Neither git nor anyone else had a part in it. Otherwise it is a single step.
    is_plain: bool,
    /// No later step may join it.
    is_closed: bool,
}

impl Stretch<'_> {
    fn sides(&self, objects: &ObjectBuffer) -> Result<Sides> {
        if self.is_plain {
            return Ok(Sides::between(objects.repo(), self.before, self.after));
        }
        OwnChanges::new(objects).of_step(self.before, self.after)
    }
}

fn stretches(checkpoints: &[Checkpoint]) -> Vec<Stretch<'_>> {
    let mut stretches: Vec<Stretch> = Vec::new();
    let mut previous: Option<&Checkpoint> = None;
    let cancelled = detours(checkpoints);
    for after in checkpoints.iter().filter(|each| each.has_files()) {
        let before = previous.replace(after);
        if before.is_some_and(|before| before.same_files(after)) {
            continue;
        }
        let mut source = Source::of(before, after);
        if cancelled.contains(&after.number) {
            if source == Source::Session {
                // The next stretch must not reach back across this step.
                if let Some(last) = stretches.last_mut() {
                    last.is_closed = true;
                }
                continue;
            }
            source = Source::UserOnDetour;
        }
        let is_plain = !after.provenance.is_shared
            && !before.is_some_and(|before| may_involve_git(before, after));
        match stretches.last_mut() {
            Some(last) if last.is_plain && !last.is_closed && is_plain && last.source == source => {
                last.after = after
            }
            _ => stretches.push(Stretch {
                before,
                after,
                source,
                is_plain,
                is_closed: false,
            }),
        }
    }
    stretches
}
