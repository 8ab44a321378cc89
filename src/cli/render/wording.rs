//! The cells of a list in full words, or briefly where the terminal is narrow.

use time::OffsetDateTime;

use super::checkpoint::{changes, divergence};
use crate::cli::output::{Line, Tone, paint};
use crate::model::Changes;
use crate::model::age::{age, brief_age};
use crate::service::inspect::sessions::{RemoteCopy, SyncState};

#[derive(Clone, Copy, PartialEq)]
pub enum Wording {
    Full,
    Brief,
}

impl Wording {
    pub fn age(self, time: OffsetDateTime) -> Line {
        match self {
            Self::Full => paint(Tone::Faint, age(time)),
            Self::Brief => paint(Tone::Faint, brief_age(time)),
        }
    }

    /// Briefly, it is only the lines, if any were counted.
    pub fn changes(self, size: &Changes) -> Line {
        if self == Self::Full || size.lines().unwrap_or(0) == 0 {
            return changes(size);
        }
        let mut parts = Vec::new();
        if let Some(insertions @ 1..) = size.insertions {
            parts.push(paint(Tone::Added, format!("+{insertions}")));
        }
        if let Some(deletions @ 1..) = size.deletions {
            parts.push(paint(Tone::Removed, format!("-{deletions}")));
        }
        Line::join(parts, " ")
    }

    pub fn divergence(self, copy: &RemoteCopy) -> String {
        if self == Self::Full {
            return divergence(copy);
        }
        match copy.state {
            SyncState::UpToDate => "pushed".to_owned(),
            SyncState::Ahead => format!("{} ahead", copy.ahead),
            SyncState::Behind => format!("{} behind", copy.behind),
            SyncState::Diverged => "diverged".to_owned(),
            SyncState::Rewritten => "rewritten".to_owned(),
        }
    }
}
