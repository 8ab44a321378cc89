//! Colouring a patch.

use anyhow::Result;

use crate::cli::output::{Out, Tone};

/// Going away: pass `PatchPrinter::print` to service as the callback.
pub fn patch(
    out: &mut Out,
    repo: &crate::git::ObjectBuffer,
    trees: (gix::ObjectId, gix::ObjectId),
    style: crate::git::patch::PatchStyle,
    paths: &crate::git::pathspec::Pathspec,
) -> Result<()> {
    let mut printer = PatchPrinter::default();
    repo.patch(trees, style, paths, &mut |line| printer.print(out, line))
}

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
