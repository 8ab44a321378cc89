//! Having git compare the files of a selection, with the user's choice of its options.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::Result;

use super::options::{DiffFormat, DiffOption};
use super::selection::Selection;
use super::{output, trees};
use crate::git::buffer::ObjectBuffer;
use crate::git::command::Git;
use crate::git::diff::Change;
use crate::model::RepoPath;

#[derive(Clone, Default)]
pub struct CustomDiff {
    pub formats: Vec<DiffFormat>,
    pub options: Vec<DiffOption>,
}

impl CustomDiff {
    /// Whether it names every file that differs, even one that is too large to compare.
    pub fn lists_names(&self) -> bool {
        self.formats.iter().all(|format| format.lists_names())
    }

    /// Hands git's output to `each_line`, a line at a time with its ending.
    pub fn stream(
        &self,
        objects: &ObjectBuffer,
        selection: &Selection,
        each_line: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let files = Files::of(selection);
        let formats = self.formats.iter().flat_map(|format| format.arguments());
        let formats: Vec<&str> = formats.copied().collect();
        let git = self.compare(objects, &files.readable)?;
        read_lines(git.args(&formats), each_line)?;
        if self.lists_names() && !files.too_large.is_empty() {
            let git = self.compare_unread(objects, &files.too_large)?;
            read_lines(git.args(&formats), each_line)?;
        }
        Ok(())
    }

    /// The changes that the options leave.
    pub fn shown<'s>(
        &self,
        objects: &ObjectBuffer,
        selection: &'s Selection,
    ) -> Result<Vec<&'s Change>> {
        let mut changes = selection.changes();
        if self.options.iter().any(DiffOption::hides_files) {
            let paths = self.shown_paths(objects, selection)?;
            changes.retain(|change| paths.contains(&change.path));
        }
        Ok(changes)
    }

    fn shown_paths(
        &self,
        objects: &ObjectBuffer,
        selection: &Selection,
    ) -> Result<BTreeSet<RepoPath>> {
        let files = Files::of(selection);
        let mut counting = Self::default();
        for option in &self.options {
            let chooses_pairs = matches!(
                option,
                DiffOption::FindRenames(_) | DiffOption::FindCopies(_) | DiffOption::Reverse
            );
            if option.hides_files() || chooses_pairs {
                counting.options.push(option.clone());
            }
        }
        // Unlike a list of names, these counts leave out a file that differs only in ignored white space.
        let counts = counting.compare(objects, &files.readable)?;
        let mut paths = paths_in_counts(&counts.args(["--numstat", "-z"]).run()?);
        let unread = counting.compare_unread(objects, &files.too_large)?;
        let names = unread.args(["--name-only", "-z"]).run()?;
        paths.extend(fields(&names).map(RepoPath::new));
        Ok(paths)
    }

    fn compare(&self, objects: &ObjectBuffer, changes: &[&Change]) -> Result<Git> {
        let git = diff_tree(objects, changes)?;
        Ok(git.args(self.options.iter().map(DiffOption::argument)))
    }

    fn compare_unread(&self, objects: &ObjectBuffer, changes: &[&Change]) -> Result<Git> {
        let options = self.options.iter().filter(|each| each.needs_no_content());
        Ok(diff_tree(objects, changes)?.args(options.map(DiffOption::argument)))
    }
}

struct Files<'a> {
    readable: Vec<&'a Change>,
    too_large: Vec<&'a Change>,
}

impl<'a> Files<'a> {
    fn of(selection: &'a Selection) -> Self {
        let left_out: BTreeSet<&RepoPath> =
            selection.left_out.iter().map(|each| &each.path).collect();
        let mut files = Self {
            readable: Vec::new(),
            too_large: Vec::new(),
        };
        for change in selection.changes() {
            let has_content = change
                .old
                .iter()
                .chain(&change.new)
                .any(|side| side.has_blob());
            if has_content && left_out.contains(&change.path) {
                files.too_large.push(change);
            } else {
                files.readable.push(change);
            }
        }
        files
    }
}

/// Git, about to compare two trees that differ in just `changes`.
fn diff_tree(objects: &ObjectBuffer, changes: &[&Change]) -> Result<Git> {
    trees::of_changes(objects, changes)?.diff_tree(objects)
}

fn read_lines(git: Git, each_line: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    output::read_lines(git, &mut |line| {
        each_line(line)?;
        Ok(ControlFlow::Continue(()))
    })
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let all = output.split(|byte| *byte == 0);
    all.filter(|field| !field.is_empty())
}

/// Each record is two counts and a path, between tabs. For a rename the path is empty, and two more fields follow.
fn paths_in_counts(output: &[u8]) -> BTreeSet<RepoPath> {
    let mut paths = BTreeSet::new();
    let mut fields = fields(output);
    while let Some(record) = fields.next() {
        match record.splitn(3, |byte| *byte == b'\t').nth(2) {
            Some([]) | None => paths.extend(fields.by_ref().take(2).map(RepoPath::new)),
            Some(path) => paths.extend([RepoPath::new(path)]),
        }
    }
    paths
}
