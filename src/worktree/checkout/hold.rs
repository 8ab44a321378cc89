//! Finding the ignored paths that a restore may expose by changing an ignore file. See "Held paths" in `scan`.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::context::PlanContext;
use super::matching;
use super::plan::{Plan, Version};
use crate::git::tree::{self, Entry, EntryKind};
use crate::model::RepoPath;
use crate::platform::FileKind;
use crate::worktree::rules::IGNORE_FILE;
use crate::worktree::scan::Scanner;

pub fn paths_to_hold(
    context: &PlanContext,
    scanner: &Scanner,
    plan: &Plan,
) -> Result<Vec<RepoPath>> {
    let with_new_rules: Vec<RepoPath> = plan
        .steps
        .keys()
        .filter(|path| path.name() == IGNORE_FILE)
        .map(RepoPath::parent)
        .collect();
    if with_new_rules.is_empty() {
        return Ok(Vec::new());
    }
    let mut pending = scanner.ignored_paths();
    pending.retain(|path| {
        with_new_rules
            .iter()
            .any(|directory| path.is_within(directory))
    });

    let above_written: HashSet<&[u8]> = plan.written().flat_map(RepoPath::ancestors).collect();
    let mut to_hold = Vec::new();
    while let Some(path) = pending.pop() {
        if plan.rescues.contains_key(&path) || plan.vacated.contains(&path) {
            continue;
        }
        let in_target = tree::entry_at(context.objects, context.target.tree, &path)?;
        let has_targets_files = above_written.contains(path.as_bytes())
            || (in_target.is_some_and(|entry| entry.is_tree()) && is_directory(context, &path));
        if has_targets_files {
            // Holding the whole directory would hide those files, so hold each of the others.
            let names = context
                .root
                .open_below(path.as_bytes())
                .and_then(|opened| opened.names())
                .with_context(|| format!("cannot read '{path}'"))?;
            pending.extend(names.iter().map(|name| path.join(name)));
        } else if !is_saved_in_target(context, &path, in_target)? {
            to_hold.push(path);
        }
    }
    Ok(to_hold)
}

/// To capture such a file again gives nothing away, and it was being captured when the target was made.
fn is_saved_in_target(
    context: &PlanContext,
    path: &RepoPath,
    in_target: Option<Entry>,
) -> Result<bool> {
    let Some(entry) = in_target else {
        return Ok(false);
    };
    match entry.kind {
        EntryKind::Tree => Ok(false),
        EntryKind::Commit => {
            let dot_git = path.join(b".git");
            Ok(context.root.lstat(dot_git.as_bytes()).is_ok())
        }
        _ => {
            let detail = context.wanted_detail(path, entry.kind);
            matching::has_content(context, path, Version { entry, detail })
        }
    }
}

fn is_directory(context: &PlanContext, path: &RepoPath) -> bool {
    let on_disk = context.root.lstat(path.as_bytes());
    on_disk.is_ok_and(|stat| stat.kind == FileKind::Directory)
}
