//! The range of lines that `-L` asks for.

use anyhow::{Result, bail};

use crate::model::{Error, ErrorKind};

/// Lines are counted from 1, and both ends are included. `last` may be past the end of the file.
pub struct LineRange {
    first: usize,
    last: usize,
}

impl LineRange {
    pub fn all(line_count: usize) -> Self {
        Self {
            first: 1,
            last: line_count,
        }
    }

    /// The range must start inside a file of `line_count` lines.
    pub fn parse(text: &str, line_count: usize) -> Result<Self> {
        if let Some(range) = Self::parse_ends(text, line_count)
            && (1..=line_count).contains(&range.first)
            && range.first <= range.last
        {
            return Ok(range);
        }
        let message =
            format!("'{text}' is not a range in this file, whose lines run from 1 to {line_count}");
        bail!(Error::new(ErrorKind::Usage, message).hint("write it like 10,20 or 10,+5"));
    }

    fn parse_ends(text: &str, line_count: usize) -> Option<Self> {
        let (start, end) = text.split_once(',').unwrap_or((text, ""));
        let mut range = Self::all(line_count);
        if !start.is_empty() {
            range.first = start.parse().ok()?;
        }
        if let Some(count) = end.strip_prefix('+') {
            let count: usize = count.parse().ok()?;
            range.last = range.first.saturating_add(count).saturating_sub(1);
        } else if !end.is_empty() {
            range.last = end.parse().ok()?;
        }
        Some(range)
    }

    pub fn contains(&self, line: usize) -> bool {
        (self.first..=self.last).contains(&line)
    }
}
