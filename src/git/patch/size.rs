//! Which files are too large for git to compare.

use std::io::{self, Write};

use anyhow::{Result, bail};
use gix::hashtable::HashSet;

use crate::git::diff::Change;
use crate::git::objects::Objects;
use crate::model::{Error, ErrorKind, text};

/// Git holds both versions of a file in memory, with about a hundred bytes more for each line.
const MAX_FILE_SIZE: u64 = 100 << 20;
const MAX_FILE_LINES: u64 = 2_000_000;

#[derive(Default)]
pub(super) struct SizeCheck {
    /// The long files that have been found to have few enough lines.
    fitting: HashSet,
}

impl SizeCheck {
    pub fn check(&mut self, objects: &dyn Objects, change: &Change) -> Result<()> {
        for entry in change.old.iter().chain(&change.new) {
            if !entry.has_blob() || self.fitting.contains(&entry.id) {
                continue;
            }
            // If it is missing, git says so, or fetches it in a partial clone.
            let size = objects.header(entry.id).map_or(0, |header| header.size);
            if size > MAX_FILE_SIZE {
                bail!(too_large(&text::size(MAX_FILE_SIZE)));
            }
            if size > MAX_FILE_LINES {
                let mut lines = LineCounter(0);
                objects.copy_blob(entry.id, &mut lines)?;
                if lines.0 > MAX_FILE_LINES {
                    bail!(too_large(&format!("{MAX_FILE_LINES} lines")));
                }
                self.fitting.insert(entry.id);
            }
        }
        Ok(())
    }
}

fn too_large(limit: &str) -> Error {
    let message = format!("it is too large to compare, at more than {limit}");
    Error::new(ErrorKind::TooLarge, message)
}

struct LineCounter(u64);

impl Write for LineCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += memchr::memchr_iter(b'\n', bytes).count() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
