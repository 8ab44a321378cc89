//! Counting the details of a scan's paths, to find the usual ones.

use crate::git::tree::EntryKind;
use crate::model::Unknown;
use crate::model::note::Exact;
use crate::worktree::details::{Detail, Form, PERMISSION_BITS};

/// How many paths have each value of the permission bits.
struct PermissionCounts([u32; PERMISSION_BITS as usize + 1]);

impl Default for PermissionCounts {
    fn default() -> Self {
        Self([0; _])
    }
}

impl PermissionCounts {
    fn add(&mut self, count: u32, permissions: u16) {
        self.0[usize::from(permissions & PERMISSION_BITS)] += count;
    }

    fn is_uniform(&self) -> bool {
        self.0.iter().filter(|count| **count > 0).count() <= 1
    }

    /// In a tie, `fallback` wins, and then the lowest value.
    fn commonest(&self, fallback: u16) -> u16 {
        let mut best = fallback;
        for permissions in 0..=PERMISSION_BITS {
            if self.0[usize::from(permissions)] > self.0[usize::from(best)] {
                best = permissions;
            }
        }
        best
    }
}

#[derive(Default)]
pub struct ModeCounts {
    files: PermissionCounts,
    executables: PermissionCounts,
    directories: PermissionCounts,
    raw_files: u32,
    crlf_files: u32,
    /// Filtered and sparse paths, which are always listed as exceptions.
    special_paths: u32,
}

impl ModeCounts {
    pub fn add(&mut self, count: u32, kind: EntryKind, detail: Detail) {
        if detail.is_sparse() {
            self.special_paths += count;
            return;
        }
        match kind {
            EntryKind::Blob => {
                self.files.add(count, detail.permissions);
                self.add_form(count, detail.form);
            }
            EntryKind::BlobExecutable => {
                self.executables.add(count, detail.permissions);
                self.add_form(count, detail.form);
            }
            EntryKind::Tree => self.directories.add(count, detail.permissions),
            EntryKind::Link | EntryKind::Commit => {}
        }
    }

    fn add_form(&mut self, count: u32, form: Form) {
        match form {
            Form::Raw => self.raw_files += count,
            Form::Crlf => self.crlf_files += count,
            Form::Filtered | Form::Sparse => self.special_paths += count,
        }
    }

    /// Whether every path has the usual detail.
    pub fn is_uniform(&self) -> bool {
        self.special_paths == 0
            && (self.raw_files == 0 || self.crlf_files == 0)
            && self.files.is_uniform()
            && self.executables.is_uniform()
            && self.directories.is_uniform()
    }

    pub fn usual(&self) -> Exact {
        let fallback = Exact::default();
        Exact {
            file_mode: self.files.commonest(fallback.file_mode),
            executable_mode: self.executables.commonest(fallback.executable_mode),
            directory_mode: self.directories.commonest(fallback.directory_mode),
            crlf: self.crlf_files > self.raw_files,
            exceptions: None,
            unknown: Unknown::default(),
        }
    }
}
