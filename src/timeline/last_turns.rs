//! The agent's turns whose changes the files still have, for taking them out one at a time.

use std::iter::Peekable;

use super::lineage::{Part, lineage};
use crate::model::provenance::NumberRange;
use crate::model::{Checkpoint, History, Kind};

/// How `run` begins the summary of a command's last checkpoint.
pub const AFTER_COMMAND: &str = "After: ";

/// The agent's steps in each turn up to `tip`. The turns are newest first, and the steps of each oldest first.
///
/// It passes over what has been undone or reverted. The command under `run` counts as a turn.
pub fn last_turns<'a, H: History>(
    history: &'a H,
    tip: &Checkpoint,
) -> impl Iterator<Item = Vec<Checkpoint>> + use<'a, H> {
    LastTurns {
        earlier: lineage(history, tip, Part::Files).peekable(),
        reverted: Vec::new(),
    }
}

/// Whether the step changed files, or git's state.
pub fn changes_something(step: &Checkpoint) -> bool {
    step.changes.files > 0 || step.git_changes > 0
}

struct LastTurns<I: Iterator<Item = Checkpoint>> {
    earlier: Peekable<I>,
    /// What the reverts so far have taken out. One that was undone is not in the lineage.
    reverted: Vec<NumberRange>,
}

impl<I: Iterator<Item = Checkpoint>> LastTurns<I> {
    fn is_in_the_files(&mut self, step: &Checkpoint) -> bool {
        self.reverted.extend(&step.provenance.reverts);
        let is_reverted = self
            .reverted
            .iter()
            .any(|range| range.contains(step.number));
        step.kind != Kind::REVERT && !step.is_users_step() && !is_reverted
    }
}

impl<I: Iterator<Item = Checkpoint>> Iterator for LastTurns<I> {
    type Item = Vec<Checkpoint>;

    fn next(&mut self) -> Option<Vec<Checkpoint>> {
        loop {
            let last = self.earlier.next()?;
            if !self.is_in_the_files(&last) || !last.is_agents_step() {
                continue;
            }
            let turn = last.turn;
            let is_in_turn = |step: &Checkpoint| match turn {
                Some(start) => step.number > start,
                None => {
                    step.turn.is_none()
                        && step.is_agents_step()
                        && !step.summary.starts_with(AFTER_COMMAND)
                }
            };
            let mut steps = vec![last];
            while let Some(step) = self.earlier.next_if(is_in_turn) {
                if self.is_in_the_files(&step) {
                    steps.push(step);
                }
            }
            steps.reverse();
            return Some(steps);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Author;
    use crate::timeline::testing::Timeline;

    fn numbers(timeline: &Timeline) -> Vec<Vec<u64>> {
        let turns = last_turns(timeline, timeline.tip());
        turns
            .map(|steps| steps.iter().map(|step| step.number).collect())
            .collect()
    }

    #[test]
    fn what_was_undone_reverted_or_the_users_is_passed_over() {
        let two_turns = "prompt:a tool:b turn:b prompt:b tool:c tool:d turn:d";
        let mut timeline = Timeline::of(two_turns);
        timeline.checkpoints[4].by = Some(Author::User);
        assert_eq!(numbers(&timeline), [[6, 7], [2, 3]]);

        let undone = Timeline::of(&format!("{two_turns} undo:b>4"));
        assert_eq!(numbers(&undone), [[2, 3]]);

        for (rest, turns) in [("revert:b", 1), ("revert:b undo:d>7", 2)] {
            let mut timeline = Timeline::of(&format!("{two_turns} {rest}"));
            timeline.checkpoints[7].provenance.reverts = vec![NumberRange { after: 4, last: 7 }];
            assert_eq!(numbers(&timeline).len(), turns, "{rest}");
        }
    }
}
