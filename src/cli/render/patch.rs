//! Colouring a patch.

use anyhow::Result;

use crate::cli::output::{Out, Tone};

/// Prints a patch line by line, and colours each line by its place in the patch.
#[derive(Default)]
pub struct PatchPrinter {
    in_header: bool,
}

impl PatchPrinter {
    pub fn print(&mut self, out: &mut Out, line: &[u8]) -> Result<()> {
        if line.starts_with(b"diff --git ") {
            self.in_header = true;
        } else if line.starts_with(b"@@") {
            self.in_header = false;
        }
        let tone = match line.first() {
            _ if self.in_header => Tone::Strong,
            Some(b'+') => Tone::Added,
            Some(b'-') => Tone::Removed,
            Some(b'@') => Tone::Accent,
            _ => Tone::Plain,
        };
        out.patch_line(line, tone)
    }
}
