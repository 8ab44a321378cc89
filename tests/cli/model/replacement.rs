//! What a command that replaces files may do besides.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::catalog::{Catalog, Entry};
use super::git_view::GitView;
use super::shell::{Checked, Shell};
use super::world::Place;
use crate::support::*;

/// All that such a command could change in one worktree.
pub struct Surroundings {
    pub files: Files,
    pub git: GitView,
    git_files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Surroundings {
    pub fn read(shell: &Shell, place: Place) -> Checked<Self> {
        Ok(Self {
            files: place.files(shell),
            git: GitView::read(shell, place)?,
            git_files: place.git_state(shell),
        })
    }

    /// The command with these `arguments` has led from here to `end`, and has printed `report`.
    pub fn check_change(&self, end: &Self, arguments: &str, report: &Value) -> Checked {
        if !self.git.has_same_remote_tracking(&end.git) {
            return Err("the last command changed a remote-tracking ref".to_owned());
        }
        let is_refusal = !report["error"].is_null();
        if is_refusal && (self.files != end.files || self.git != end.git) {
            return Err(format!(
                "the last command changed something, and refused: {report}"
            ));
        }
        let has_switched =
            !report["switched_to"].is_null() || !report["restored"]["switched_to"].is_null();
        let may_change_git = ["undo", "redo", "--git"]
            .iter()
            .any(|word| arguments.contains(word));
        let lists_changes = report["git"]
            .as_array()
            .is_some_and(|list| !list.is_empty());
        let has_said_so = has_switched || (may_change_git && lists_changes);
        if self.git_files != end.git_files && !has_said_so {
            return Err("the last command changed git's own state, and did not say so".to_owned());
        }
        Ok(())
    }
}

/// The checkpoint that should have the files from before the command that gave `report`.
pub fn named_holder<'a>(report: &Value, before: &Catalog, after: &'a Catalog) -> Option<&'a Entry> {
    if let Some(id) = report["saved"]["id"]
        .as_str()
        .or(report["return_to"].as_str())
    {
        return after.by_id(id);
    }
    let previous_tip = before.tip(report["checkpoint"]["session"].as_str()?)?;
    after.by_uid(&previous_tip.uid)
}
