//! Finding the ignored paths that a restore may expose by changing an ignore file, and the holds that it makes
//! needless. See "Held paths" in `scan`.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::context::PlanContext;
use super::matching;
use super::plan::{Action, Plan, Version};
use crate::git::Objects;
use crate::git::tree::{self, Entry, EntryKind};
use crate::model::RepoPath;
use crate::platform::FileKind;
use crate::worktree::files::ONCE_IGNORED;
use crate::worktree::rules::IGNORE_FILE;
use crate::worktree::scan::Scanner;

/// Sets `to_hold` and `to_release`.
pub fn plan_holds(context: &PlanContext, scanner: &Scanner, plan: &mut Plan) -> Result<()> {
    let above_written: HashSet<&[u8]> = plan.written().flat_map(RepoPath::ancestors).collect();
    let mut pending = under_changed_rules(scanner, plan);
    for omission in &context.present.omitted {
        if omission.reason == ONCE_IGNORED && above_written.contains(omission.path.as_bytes()) {
            pending.push(omission.path.clone());
        }
    }

    let mut to_hold = Vec::new();
    let mut to_release = written_anew(context, scanner, plan);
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
            to_release.push(path);
        } else if is_saved_in_target(context, &path, in_target)? {
            to_release.push(path);
        } else {
            to_hold.push(path);
        }
    }
    plan.to_hold = to_hold;
    plan.to_release = to_release;
    Ok(())
}

/// The ignored paths in the directories whose ignore file changes.
fn under_changed_rules(scanner: &Scanner, plan: &Plan) -> Vec<RepoPath> {
    let with_new_rules: Vec<RepoPath> = plan
        .steps
        .keys()
        .filter(|path| path.name() == IGNORE_FILE)
        .map(RepoPath::parent)
        .collect();
    if with_new_rules.is_empty() {
        return Vec::new();
    }
    let mut ignored = scanner.ignored_paths();
    ignored.retain(|path| {
        with_new_rules
            .iter()
            .any(|directory| path.is_within(directory))
    });
    ignored
}

/// The files that are written from the target, and the directories that are made for them, if they were once ignored.
fn written_anew(context: &PlanContext, scanner: &Scanner, plan: &Plan) -> Vec<RepoPath> {
    let repo = context.objects.repo();
    let mut paths = Vec::new();
    let mut directories = HashSet::new();
    for (path, step) in &plan.steps {
        if !matches!(step.action, Action::Write(_)) {
            continue;
        }
        directories.extend(path.ancestors());
        if scanner.has_seen_ignored(repo, path) {
            paths.push(path.clone());
        }
    }
    for directory in directories.into_iter().map(RepoPath::new) {
        if scanner.has_seen_ignored(repo, &directory) && !is_directory(context, &directory) {
            paths.push(directory);
        }
    }
    paths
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
