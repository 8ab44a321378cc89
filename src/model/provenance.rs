//! What a checkpoint records of where its step's changes came from.

use std::fmt::{self, Write};

use gix::ObjectId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::id::parse_object_id;
use super::trailers::{TrailerReader, TrailerWriter};

/// The most moves, and the most reverted ranges, that fit among a checkpoint's trailers.
pub const MAX_MOVES: usize = 16;
pub const MAX_RANGES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// It is recorded for a step in which HEAD moved, or a merge began or ended.
    pub git: Option<RecordedPart>,
    /// What an unfinished merge or rebase had brought into the files, and not yet into HEAD.
    pub merging: Option<Move>,
    /// The note names paths that the user edited in this step, or agents that worked during it.
    pub is_shared: bool,
    /// The checkpoints of this session that a revert took out, at every path.
    pub reverts: Vec<NumberRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedPart {
    /// The number of the checkpoint that the step started from. If that one is dropped, the record is out of date.
    pub since: u64,
    pub part: GitPart,
}

/// The part of a step's difference that git brought in from commits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitPart {
    /// Without repeats, in the order in which they first happened.
    pub actions: Vec<GitAction>,
    /// Oldest first.
    pub moves: Vec<Move>,
}

/// Git changed the files by the difference between two commits. `None` is an unborn branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: Option<ObjectId>,
    pub to: Option<ObjectId>,
}

/// How git came to change the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GitAction {
    Pull,
    Switch,
    Rebase,
    Merge,
    Reset,
    /// Some other command moved HEAD.
    Move,
    /// HEAD moved and no reflog says how, so git's part is judged by the times of the commits.
    Estimated,
}

serde_plain::derive_display_from_serialize!(GitAction);
serde_plain::derive_fromstr_from_deserialize!(GitAction);

/// The checkpoints with numbers above `after`, up to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NumberRange {
    pub after: u64,
    pub last: u64,
}

impl NumberRange {
    pub fn contains(self, number: u64) -> bool {
        self.after < number && number <= self.last
    }

    fn parse(text: &str) -> Option<Self> {
        let (after, last) = text.split_once("..")?;
        Some(Self {
            after: after.parse().ok()?,
            last: last.parse().ok()?,
        })
    }
}

impl GitPart {
    pub fn add_action(&mut self, action: GitAction) {
        if !self.actions.contains(&action) {
            self.actions.push(action);
        }
    }

    /// A move that goes on from the last one is joined to it, so the commit between them is not needed.
    pub fn add_move(&mut self, mut next: Move) {
        if let Some(last) = self.moves.pop_if(|last| last.to == next.from) {
            next.from = last.from;
        }
        if next.from != next.to {
            self.moves.push(next);
        }
    }

    /// Adds what git did in a later step.
    pub fn extend(&mut self, later: &Self) {
        for action in &later.actions {
            self.add_action(*action);
        }
        for next in &later.moves {
            self.add_move(*next);
        }
    }
}

/// As in `git pull, git switch`.
pub fn describe_actions(actions: &[GitAction]) -> String {
    let describe = |action: &GitAction| match action {
        GitAction::Move => "HEAD moved".to_owned(),
        GitAction::Estimated => "HEAD moved (git's part is estimated)".to_owned(),
        command => format!("git {command}"),
    };
    Vec::from_iter(actions.iter().map(describe)).join(", ")
}

impl Move {
    pub fn reversed(self) -> Self {
        Self {
            from: self.to,
            to: self.from,
        }
    }

    pub fn commits(self) -> impl Iterator<Item = ObjectId> {
        self.from.into_iter().chain(self.to)
    }

    fn parse(text: &str) -> Option<Self> {
        let commit = |hex: &str| match hex {
            "" => Some(None),
            hex => parse_object_id(hex).map(Some),
        };
        let (from, to) = text.split_once("..")?;
        Some(Self {
            from: commit(from)?,
            to: commit(to)?,
        })
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = |commit: Option<ObjectId>| commit.map(|id| id.to_string()).unwrap_or_default();
        write!(f, "{}..{}", hex(self.from), hex(self.to))
    }
}

impl RecordedPart {
    /// Reads what `Display` writes: the number, then each action, then each move.
    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let since = words.next()?.parse().ok()?;
        let mut part = GitPart::default();
        for word in words {
            match Move::parse(word) {
                Some(next) => part.moves.push(next),
                None => part.add_action(word.parse().ok()?),
            }
        }
        (part.moves.len() <= MAX_MOVES).then_some(Self { since, part })
    }
}

impl fmt::Display for RecordedPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.since)?;
        for action in &self.part.actions {
            write!(f, " {action}")?;
        }
        for next in &self.part.moves {
            write!(f, " {next}")?;
        }
        Ok(())
    }
}

impl Provenance {
    pub(super) fn read(trailers: &mut TrailerReader<'_>) -> Self {
        let parse_ranges = |text: &str| text.split(' ').map(NumberRange::parse).collect();
        Self {
            git: trailers.take_if_understood("Moves", RecordedPart::parse),
            merging: trailers.take_if_understood("Merging", Move::parse),
            is_shared: trailers.take("Shared").is_some(),
            reverts: trailers
                .take_if_understood("Reverts", parse_ranges)
                .unwrap_or_default(),
        }
    }

    pub(super) fn write(&self, trailers: &mut TrailerWriter) {
        trailers.add_optional("Moves", self.git.as_ref());
        trailers.add_optional("Merging", self.merging);
        trailers.add_optional("Shared", self.is_shared.then_some("yes"));
        let mut ranges = String::new();
        for range in &self.reverts {
            // Writing to a string cannot fail.
            let _ = write!(ranges, " {}..{}", range.after, range.last);
        }
        trailers.add_optional("Reverts", ranges.strip_prefix(' '));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(from: u8, to: u8) -> Move {
        let commit = |byte| (byte > 0).then(|| ObjectId::from([byte; 20]));
        Move {
            from: commit(from),
            to: commit(to),
        }
    }

    #[test]
    fn moves_that_follow_on_are_joined_and_a_round_trip_is_none() {
        let mut part = GitPart::default();
        for next in [between(1, 2), between(2, 3), between(4, 5), between(5, 4)] {
            part.add_move(next);
        }
        assert_eq!(part.moves, [between(1, 3)]);
    }

    #[test]
    fn a_record_reads_back() {
        let part = GitPart {
            actions: vec![GitAction::Pull, GitAction::Estimated],
            moves: vec![between(0, 1), between(2, 0)],
        };
        let provenance = Provenance {
            git: Some(RecordedPart { since: 7, part }),
            merging: Some(between(3, 4)),
            is_shared: true,
            reverts: vec![NumberRange { after: 2, last: 5 }; 2],
        };
        let mut writer = TrailerWriter::new("Subject");
        provenance.write(&mut writer);
        let message = writer.into_message();
        let read = Provenance::read(&mut TrailerReader::new(&message));
        assert_eq!(read, provenance);
    }
}
