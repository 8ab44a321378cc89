//! Choosing the files of a patch, and having git write it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::HashSet;
use gix::object::Kind;

use super::output;
use super::size::SizeCheck;
use super::style::PatchStyle;
use super::trees::{self, Trees};
use crate::git::buffer::ObjectBuffer;
use crate::git::diff::{self, Change};
use crate::git::objects::Objects;
use crate::git::pathspec::Pathspec;
use crate::model::RepoPath;
use crate::model::note::Omission;

/// A patch that git can be asked for. If both trees are stored, an empty scratch buffer serves as `objects`.
pub struct Patch<'a> {
    pub objects: &'a ObjectBuffer,
    pub old: ObjectId,
    pub new: ObjectId,
    pub style: PatchStyle,
    pub paths: &'a Pathspec,
}

#[derive(Default)]
pub struct PatchText {
    pub text: String,
    pub is_truncated: bool,
}

impl Patch<'_> {
    /// Finds the files of the patch. Git is given no tree that has not been through this, since it has no limits.
    pub fn select(&self) -> Result<Selection> {
        let mut changes = diff::trees(self.objects, self.old, self.new)?;
        let total = changes.len();
        changes.retain(|change| self.paths.matches(&change.path));
        let mut selection = Selection {
            style: self.style,
            changes: Vec::new(),
            left_out: Vec::new(),
            unreadable: BTreeSet::new(),
            sizes: SizeCheck::default(),
            whole: None,
        };
        for change in &changes {
            if let Err(error) = selection.check_size(self.objects, change) {
                selection.leave_out(change, &error);
            }
        }
        if changes.len() == total && selection.left_out.is_empty() {
            selection.whole = Some(Trees {
                old: self.old,
                new: self.new,
            });
        }
        selection.changes = changes;
        Ok(selection)
    }
}

/// The files of a patch. Its methods take the same `objects` as the patch had.
pub struct Selection {
    style: PatchStyle,
    changes: Vec<Change>,
    /// What the patch does not show, and why.
    pub left_out: Vec<Omission>,
    /// The paths of `changes` that git must not read.
    unreadable: BTreeSet<RepoPath>,
    sizes: SizeCheck,
    /// The trees that were compared, if the patch is just their difference.
    whole: Option<Trees>,
}

impl Selection {
    /// Every path that differs, in order, even if its content is left out.
    pub fn changes(&self) -> Vec<&Change> {
        let mut changes = Vec::from_iter(&self.changes);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    /// Adds `changes` from another repository. Its files are copied from `source`, so that one git can read them all.
    pub fn add_nested(
        &mut self,
        objects: &ObjectBuffer,
        source: &dyn Objects,
        changes: Vec<Change>,
    ) {
        let mut copied = HashSet::default();
        for change in changes {
            let mut outcome = self.check_size(source, &change);
            if outcome.is_ok() && self.style.reads_files() {
                outcome = copy_blobs(source, objects, &change, &mut copied);
            }
            if let Err(error) = outcome {
                self.leave_out(&change, &error);
            }
            self.changes.push(change);
            self.whole = None;
        }
    }

    fn leave_out(&mut self, change: &Change, cause: &anyhow::Error) {
        let omission = Omission::new(change.path.clone(), format!("{cause:#}"));
        self.left_out.push(omission);
        self.unreadable.insert(change.path.clone());
    }

    fn check_size(&mut self, objects: &dyn Objects, change: &Change) -> Result<()> {
        if !self.style.reads_files() {
            return Ok(());
        }
        self.sizes.check(objects, change)
    }

    /// Hands the patch to `each_line`, a line at a time with its ending.
    pub fn stream(
        &self,
        objects: &ObjectBuffer,
        each_line: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.read_lines(objects, &mut |line| {
            each_line(line)?;
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The whole lines of the patch that fit in `limit` bytes.
    pub fn text(&self, objects: &ObjectBuffer, limit: usize) -> Result<PatchText> {
        let mut patch = PatchText::default();
        self.read_lines(objects, &mut |line| {
            if patch.text.len().saturating_add(line.len()) > limit {
                patch.is_truncated = true;
                return Ok(ControlFlow::Break(()));
            }
            patch.text.push_str(&String::from_utf8_lossy(line));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(patch)
    }

    fn read_lines(
        &self,
        objects: &ObjectBuffer,
        each_line: &mut dyn FnMut(&[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        if self.style.names_what_is_left_out() {
            for omission in &self.left_out {
                let line = format!("# {}\n", describe_left_out(omission));
                if each_line(line.as_bytes())?.is_break() {
                    return Ok(());
                }
            }
        }
        if self.changes.is_empty() {
            return Ok(());
        }
        let git = self.trees(objects)?.diff_tree(objects)?;
        output::read_lines(git.args(self.style.options()), each_line)
    }

    /// Two trees whose difference is the patch.
    fn trees(&self, objects: &ObjectBuffer) -> Result<Trees> {
        if let Some(trees) = self.whole {
            return Ok(trees);
        }
        let mut changes = self.changes();
        changes.retain(|change| !self.unreadable.contains(&change.path));
        trees::of_changes(objects, &changes)
    }
}

/// Copies the files of `change`, unless they are in `copied`.
fn copy_blobs(
    source: &dyn Objects,
    target: &ObjectBuffer,
    change: &Change,
    copied: &mut HashSet,
) -> Result<()> {
    for entry in change.old.iter().chain(&change.new) {
        if entry.has_blob() && !copied.contains(&entry.id) {
            target.add_hashed(entry.id, Kind::Blob, source.read(entry.id, Kind::Blob)?)?;
            copied.insert(entry.id);
        }
    }
    Ok(())
}

/// A sentence about a file or a nested repository that is missing from a comparison.
pub fn describe_left_out(omission: &Omission) -> String {
    if omission.path.is_root() {
        return omission.reason.clone();
    }
    format!("'{}' is left out: {}", omission.path, omission.reason)
}
