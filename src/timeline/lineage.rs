//! The way by which a state came to be, leaving out what was undone.

use std::collections::{HashMap, HashSet};

use crate::model::{Checkpoint, History, Scope, Uid};

/// The part of a checkpoint whose past is followed.
#[derive(Clone, Copy)]
pub enum Part {
    Files,
    Conversation,
}

impl Part {
    /// Whether a restore of this scope brings the whole part back.
    fn is_restored_by(self, scope: Scope) -> bool {
        match self {
            Self::Files => matches!(scope, Scope::All | Scope::Files),
            Self::Conversation => scope.has_conversation(),
        }
    }
}

/// The checkpoints that led to `from`, newest first. Where a restore, undo or redo has brought `part` back from an
/// earlier checkpoint, the walk goes on from that one. It ends at what cannot be read.
pub fn lineage<'a, H: History>(
    history: &'a H,
    from: &Checkpoint,
    part: Part,
) -> impl Iterator<Item = Checkpoint> + use<'a, H> {
    let first = source_of(history, from.clone(), part);
    std::iter::successors(Some(first), move |later| {
        let previous = history.previous(later).ok()??;
        Some(source_of(history, previous, part))
    })
}

/// The checkpoint that `part` was restored from, through any number of restores; else `checkpoint` itself.
fn source_of(history: &impl History, mut checkpoint: Checkpoint, part: Part) -> Checkpoint {
    while checkpoint
        .scope
        .is_some_and(|scope| part.is_restored_by(scope))
    {
        match restored_from(history, &checkpoint) {
            Ok(Some(source)) => checkpoint = source,
            Ok(None) | Err(_) => break,
        }
    }
    checkpoint
}

/// The checkpoint that a restore, undo or redo went to. `None` if it is of another session, or has been dropped.
pub fn restored_from(
    history: &impl History,
    restore: &Checkpoint,
) -> anyhow::Result<Option<Checkpoint>> {
    let Some(target) = restore.to else {
        return Ok(None);
    };
    history.find(restore, |earlier| {
        earlier.uid == target && earlier.number < restore.number
    })
}

/// The numbers of those of `oldest_first` in which git moved HEAD and a restore put all back, that restore included.
///
/// A move of HEAD is git's change and a restore is the session's, so if both were counted, they would not cancel out.
pub fn detours(oldest_first: &[Checkpoint]) -> HashSet<u64> {
    let places: HashMap<Uid, usize> = oldest_first
        .iter()
        .enumerate()
        .map(|(place, each)| (each.uid, place))
        .collect();
    let mut numbers = HashSet::new();
    let mut end = oldest_first.len();
    while let Some(last) = oldest_first[..end].last() {
        end -= 1;
        let Some(&start) = last
            .to
            .and_then(|target| places.get(&target))
            .filter(|start| **start < end)
        else {
            continue;
        };
        let target = &oldest_first[start];
        let between = &oldest_first[start + 1..=end];
        let is_back = last.same_files(target) && last.head == target.head;
        if is_back && between.iter().any(|step| step.head != target.head) {
            numbers.extend(between.iter().map(|step| step.number));
            end = start + 1;
        }
    }
    numbers
}
