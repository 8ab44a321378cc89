//! Refusing a plan that would write to an unsafe path, or to one file under two names.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};

use super::context::PlanContext;
use super::plan::{Action, Plan};
use crate::git::tree::{self, Entry, EntryKind};
use crate::git::{Objects, diff};
use crate::model::{Error, ErrorKind, RepoPath};
use crate::worktree::names::{self, NameOf, Naming};

const LEAVE_ONE_OUT: &str = "nothing was changed; leave one of them out with '-- :!PATH'";

pub fn check_names(context: &PlanContext, plan: &Plan) -> Result<()> {
    let git_dir = names::git_directory_inside(context.objects.repo())?;
    for (path, step) in &plan.steps {
        let owner = match step.action {
            Action::Remove => continue,
            Action::Write(version) if version.entry.kind == EntryKind::Link => NameOf::Link,
            _ => NameOf::FileOrDirectory,
        };
        context.naming.check(path, owner)?;
        if let Some(git_dir) = &git_dir {
            check_outside(git_dir, path)?;
        }
        check_no_file_above(plan, path)?;
    }
    for path in plan.directory_modes.keys() {
        context.naming.check(path, NameOf::FileOrDirectory)?;
    }
    if context.naming.folds_names() {
        let written = FoldedPaths::new(&context.naming, plan);
        check_against_present(context, plan, &written)?;
        check_among_written(plan, &written)?;
    }
    Ok(())
}

fn check_outside(git_dir: &RepoPath, path: &RepoPath) -> Result<()> {
    if path.is_within(git_dir) || git_dir.is_within(path) {
        let message = format!("'{path}' would overwrite the git directory");
        bail!(Error::new(ErrorKind::Conflict, message).hint("nothing was changed"));
    }
    Ok(())
}

fn check_no_file_above(plan: &Plan, path: &RepoPath) -> Result<()> {
    for ancestor in path.ancestors() {
        if let Some(step) = plan.steps.get(ancestor)
            && !step.action.is_removal()
        {
            let file = RepoPath::new(ancestor);
            let message = format!("'{path}' cannot be written, because '{file}' is to be a file");
            bail!(Error::new(ErrorKind::Conflict, message).hint(LEAVE_ONE_OUT));
        }
    }
    Ok(())
}

/// The paths that a plan writes, and the directories above them, by their folded names.
struct FoldedPaths<'a> {
    naming: &'a Naming,
    paths: HashMap<Vec<u8>, &'a [u8]>,
}

impl<'a> FoldedPaths<'a> {
    fn new(naming: &'a Naming, plan: &'a Plan) -> Self {
        let mut paths = HashMap::new();
        for path in plan.written().flat_map(RepoPath::lineage) {
            paths.insert(naming.fold(path), path);
        }
        Self { naming, paths }
    }

    /// A written path that is spelled differently from `path`, and means the same file.
    fn other_spelling(&self, path: &[u8]) -> Option<&'a [u8]> {
        let other = self.paths.get(&self.naming.fold(path)).copied();
        other.filter(|other| *other != path)
    }
}

/// Refuses if a written path would land on a present one that stays.
fn check_against_present(context: &PlanContext, plan: &Plan, written: &FoldedPaths) -> Result<()> {
    let objects = context.objects;
    // Two such paths first differ in a directory that they share, so the rest of the tree need not be read.
    let directories: BTreeSet<&[u8]> = plan
        .written()
        .flat_map(RepoPath::ancestors_and_root)
        .collect();
    for directory in directories.into_iter().map(RepoPath::new) {
        let present = tree::entry_at(objects, context.present.tree, &directory)?;
        let Some(present) = present.filter(Entry::is_tree) else {
            continue;
        };
        for (name, entry) in tree::read(objects, present.id)? {
            let path = directory.join(&name);
            if let Some(other) = written.other_spelling(path.as_bytes())
                && keeps_anything(objects, plan, &path, entry)?
            {
                bail!(name_clash(path.as_bytes(), other));
            }
        }
    }
    Ok(())
}

/// Whether the plan leaves the present file at `path` alone, or any file in the directory there.
fn keeps_anything(
    objects: &dyn Objects,
    plan: &Plan,
    path: &RepoPath,
    entry: Entry,
) -> Result<bool> {
    if !entry.is_tree() {
        return Ok(!plan.steps.contains_key(path));
    }
    let files = diff::trees(objects, objects.repo().empty_tree(), entry.id)?;
    Ok(files
        .iter()
        .any(|file| !plan.steps.contains_key(&path.join(file.path.as_bytes()))))
}

fn check_among_written(plan: &Plan, written: &FoldedPaths) -> Result<()> {
    for path in plan.written().flat_map(RepoPath::lineage) {
        if let Some(other) = written.other_spelling(path) {
            bail!(name_clash(path, other));
        }
    }
    Ok(())
}

fn name_clash(path: &[u8], other: &[u8]) -> Error {
    let path = RepoPath::new(path);
    let other = RepoPath::new(other);
    let message = format!("'{path}' and '{other}' are one name on this filesystem");
    Error::new(ErrorKind::Conflict, message).hint(LEAVE_ONE_OUT)
}
