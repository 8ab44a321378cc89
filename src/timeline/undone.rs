//! Which steps of a session an undo, a restore or a revert has taken back.

use std::collections::HashSet;

use super::lineage::{Part, lineage};
use crate::model::provenance::NumberRange;
use crate::model::{Checkpoint, History};

/// It reads only as far back as it is asked about.
pub struct Undone<'a> {
    earlier: Box<dyn Iterator<Item = Checkpoint> + 'a>,
    /// The lowest number that the walk has reached.
    reached: u64,
    in_effect: HashSet<u64>,
    reverted: Vec<NumberRange>,
}

impl<'a> Undone<'a> {
    pub fn in_session(history: &'a impl History, tip: &Checkpoint) -> Self {
        Self {
            earlier: Box::new(lineage(history, tip, Part::Files)),
            reached: u64::MAX,
            in_effect: HashSet::new(),
            reverted: Vec::new(),
        }
    }

    /// Whether the step with this number has been taken back. It is false if damage hides the answer.
    pub fn contains(&mut self, number: u64) -> bool {
        while self.reached > number {
            let Some(step) = self.earlier.next() else {
                return false;
            };
            self.reached = step.number;
            let mut ranges = self.reverted.iter();
            if !ranges.any(|range| range.contains(step.number)) {
                self.in_effect.insert(step.number);
                self.reverted.extend(&step.provenance.reverts);
            }
        }
        !self.in_effect.contains(&number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::testing::Timeline;

    const TWO_TURNS: &str = "prompt:a tool:b turn:b prompt:b tool:c turn:c";

    /// Which of the two tool calls are undone.
    fn undone_calls(timeline: &Timeline) -> Vec<u64> {
        let mut undone = Undone::in_session(timeline, timeline.tip());
        let mut calls = vec![5, 2];
        calls.retain(|number| undone.contains(*number));
        calls
    }

    #[test]
    fn a_step_is_undone_until_it_is_redone() {
        let cases: [(&str, &[u64]); 5] = [
            ("", &[]),
            ("undo:b>4", &[5]),
            ("undo:b>4 prompt:b tool:d turn:d", &[5]),
            ("undo:b>4 redo:c>6", &[]),
            ("restore:a>1", &[5, 2]),
        ];
        for (rest, expected) in cases {
            let timeline = Timeline::of(&format!("{TWO_TURNS} {rest}"));
            assert_eq!(undone_calls(&timeline), expected, "{rest}");
        }
    }

    #[test]
    fn a_revert_counts_until_it_is_reverted_itself() {
        let mut timeline = Timeline::of(&format!("{TWO_TURNS} revert:d revert:c"));
        timeline.checkpoints[6].provenance.reverts = vec![NumberRange { after: 1, last: 3 }];
        assert_eq!(undone_calls(&timeline), [2]);
        timeline.checkpoints[7].provenance.reverts = vec![NumberRange { after: 6, last: 7 }];
        assert!(undone_calls(&timeline).is_empty());
    }
}
