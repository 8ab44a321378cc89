//! Turning the differences between the present files and the target into a plan, without looking at the disk.

use std::collections::HashSet;

use anyhow::Result;

use super::context::PlanContext;
use super::plan::{Action, Plan, Step, Version};
use crate::git::Objects;
use crate::git::diff::{self, Change};
use crate::git::lfs::{Pointer, Store};
use crate::git::tree::{self, Entry, EntryKind};
use crate::model::RepoPath;
use crate::platform;
use crate::worktree::details::{Detail, Form, OWNER_ACCESS};
use crate::worktree::files::ONCE_IGNORED;
use crate::worktree::rules::{IGNORE_FILE, Rules};
use crate::worktree::tracked::Tracked;

/// What to do about one path that differs.
enum Decision {
    Nothing,
    Act(Action),
    SetDirectoryMode(u16),
    /// Do nothing, and tell the user why.
    Leave(&'static str),
}

pub fn plan_differences(context: &PlanContext) -> Result<Plan> {
    let options = &context.options;
    let mut changes = differences(context)?;
    let ignore_rules_differ = changes
        .iter()
        .any(|change| change.path.name() == IGNORE_FILE);
    changes.retain(|change| (options.selects)(&change.path));

    let omitted = context.target.omitted.iter();
    let omitted_by_target: HashSet<&[u8]> =
        omitted.map(|omission| omission.path.as_bytes()).collect();
    let mut plan = Plan::default();
    for change in changes {
        let saved = change
            .old
            .map(|entry| context.present_version(&change.path, entry));
        match decide(context, &change, saved, &omitted_by_target) {
            Decision::Nothing => {}
            Decision::Act(action) => {
                plan.steps.insert(change.path, Step::new(action, saved));
            }
            Decision::SetDirectoryMode(permissions) => {
                plan.directory_modes.insert(change.path, permissions);
            }
            Decision::Leave(reason) => plan.leave(change.path, reason),
        }
    }
    if ignore_rules_differ && !options.remove_ignored {
        spare_ignored(context, &mut plan)?;
    }
    for path in &options.to_rewrite {
        rewrite(context, &mut plan, path)?;
    }
    for (path, source) in &options.placements {
        let step = Step::new(Action::Place(source.clone()), context.saved_file(path)?);
        plan.steps.insert(path.clone(), step);
    }
    Ok(plan)
}

fn rewrite(context: &PlanContext, plan: &mut Plan, path: &RepoPath) -> Result<()> {
    let Some(saved) = context.saved_file(path)? else {
        return Ok(());
    };
    let in_target = tree::entry_at(context.objects, context.target.tree, path)?;
    if in_target == Some(saved.entry) && saved.detail.form == Form::Filtered {
        let wanted = Version {
            entry: saved.entry,
            detail: context.wanted_detail(path, saved.entry.kind),
        };
        let step = Step::new(Action::Write(wanted), Some(saved));
        plan.steps.insert(path.clone(), step);
    }
    Ok(())
}

/// The paths whose entry differs, and then those that differ only in their detail.
fn differences(context: &PlanContext) -> Result<Vec<Change>> {
    let PlanContext {
        present, target, ..
    } = context;
    let mut changes = diff::trees(context.objects, present.tree, target.tree)?;
    let mut detail_changes = Vec::new();
    for (path, entry) in target.differing_details(context.objects, &present.details)? {
        let is_listed = changes
            .binary_search_by(|change| change.path.cmp(&path))
            .is_ok();
        if !is_listed {
            detail_changes.push(Change {
                path,
                old: Some(entry),
                new: Some(entry),
            });
        }
    }
    changes.extend(detail_changes);
    Ok(changes)
}

fn decide(
    context: &PlanContext,
    change: &Change,
    saved: Option<Version>,
    omitted_by_target: &HashSet<&[u8]>,
) -> Decision {
    let path = &change.path;
    let is_sparse_now = saved.is_some_and(|saved| saved.detail.is_sparse());
    if is_sparse_now && change.old == change.new {
        return Decision::Nothing;
    }
    if let Some(reason) = (context.options.protects)(path, change.new) {
        return Decision::Leave(reason);
    }
    let is_nested_now = change
        .old
        .is_some_and(|entry| entry.kind == EntryKind::Commit);
    match change.new {
        Some(entry) if entry.kind != EntryKind::Commit => {
            decide_update(context, path, entry, saved)
        }
        Some(_) if is_nested_now => Decision::Leave("a nested repository whose HEAD has moved"),
        Some(_) => Decision::Leave("a nested repository that is not here"),
        None if is_nested_now => {
            Decision::Leave("a nested repository that the checkpoint does not have")
        }
        None if context.options.keep_new => Decision::Nothing,
        None if path.lineage().any(|part| omitted_by_target.contains(part)) => {
            Decision::Leave("the checkpoint omitted it")
        }
        None if saved.is_none() || is_sparse_now => Decision::Nothing,
        None => Decision::Act(Action::Remove),
    }
}

/// For a path at which the target has the file, link or directory `entry`.
fn decide_update(
    context: &PlanContext,
    path: &RepoPath,
    entry: Entry,
    saved: Option<Version>,
) -> Decision {
    let mut wanted = Version {
        entry,
        detail: context.wanted_detail(path, entry.kind),
    };
    let is_sparse_now = saved.is_some_and(|saved| saved.detail.is_sparse());
    if let Some(saved) = saved
        && !is_sparse_now
        && has_same_content(saved.entry, entry)
    {
        return decide_detail(context, path, saved, wanted);
    }
    if entry.is_tree() {
        return Decision::Nothing;
    }
    if wanted.detail.is_sparse() {
        if is_sparse_now {
            return Decision::Nothing;
        }
        // It was not on disk then, so the checkpoint has only git's blob. Write that as `git checkout` would.
        wanted.detail = Detail {
            form: Form::Filtered,
            ..context.present.details.usual_for(entry.kind)
        };
    }
    Decision::Act(Action::Write(wanted))
}

fn has_same_content(old: Entry, new: Entry) -> bool {
    let was_link = old.kind == EntryKind::Link;
    let is_link = new.kind == EntryKind::Link;
    old.id == new.id && was_link == is_link
}

/// For a path that is on disk with the right content, and may have the wrong mode or form.
fn decide_detail(
    context: &PlanContext,
    path: &RepoPath,
    saved: Version,
    wanted: Version,
) -> Decision {
    if wanted.detail.is_sparse() || wanted.detail == saved.detail {
        return Decision::Nothing;
    }
    // What was usual in another worktree says only what its umask and line-ending settings were.
    let kind = wanted.entry.kind;
    let is_foreign = context.options.foreign;
    let target_details = &context.target.details;
    if is_foreign
        && saved.entry.kind == kind
        && target_details.of(path, kind) == target_details.usual_for(kind)
    {
        return Decision::Nothing;
    }
    let permissions = wanted.detail.permissions;
    if wanted.entry.is_tree() {
        return Decision::SetDirectoryMode(permissions | OWNER_ACCESS);
    }
    // Another worktree's filter may not be set up here, so the same blob is as close as the file can get.
    let has_right_bytes = saved.detail.form == wanted.detail.form
        || (is_foreign
            && wanted.detail.form == Form::Filtered
            && !has_lfs_content(context, wanted));
    if !has_right_bytes {
        return Decision::Act(Action::Write(wanted));
    }
    if platform::HAS_PERMISSIONS && saved.detail.permissions != permissions {
        return Decision::Act(Action::SetMode(permissions));
    }
    Decision::Nothing
}

/// Whether `version` is an LFS pointer whose content is on this machine.
fn has_lfs_content(context: &PlanContext, version: Version) -> bool {
    let pointer = Pointer::in_blob(context.objects, version.entry.id);
    pointer.is_some_and(|pointer| Store::of(context.objects.repo()).has(&pointer))
}

/// Keeps the untracked files that the target would have ignored, since they may well have been there at the time.
fn spare_ignored(context: &PlanContext, plan: &mut Plan) -> Result<()> {
    let mut candidates = plan.removed();
    // A held file stays in any case, and is named like the others.
    for omission in &context.present.omitted {
        if omission.reason == ONCE_IGNORED
            && (context.options.selects)(&omission.path)
            && !plan.steps.contains_key(&omission.path)
        {
            candidates.push(omission.path.clone());
        }
    }
    let mut rules = Rules::in_tree(
        context.objects,
        context.target.tree,
        IGNORE_FILE,
        &candidates,
    )?;
    let tracked = Tracked::new(context.objects);
    for path in candidates {
        if tracked.is_ignored(&mut rules, &path)? {
            plan.steps.remove(&path);
            plan.leave(path, "it was ignored at the checkpoint");
        }
    }
    Ok(())
}
