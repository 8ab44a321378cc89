//! Taking out the change that some checkpoints made, and keeping all that came later.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use anyhow::{Result, bail};
use gix::ObjectId;
use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::{Draft, Edit};
use crate::engine::travel::{Destination, RestoreOptions, RestoreReport};
use crate::git::ObjectBuffer;
use crate::git::Repo;
use crate::git::pathspec::Pathspec;
use crate::model::text::listing;
use crate::model::{Checkpoint, Kind, RepoPath, Scope, bad_usage, refuse};
use crate::store;
use crate::worktree::Files;

#[derive(Default)]
pub struct Options {
    /// Checkpoints, or ranges `A..B`. With none, all that the requested session did.
    pub ids: Vec<String>,
    pub paths: Vec<OsString>,
    /// Write conflict markers, and do not refuse.
    pub merge: bool,
    pub dry_run: bool,
    pub force: bool,
}

#[derive(Serialize)]
pub struct Reverted {
    pub reverted: Vec<String>,
    pub conflicts: Vec<RepoPath>,
    /// False if conflicts stopped it.
    pub applied: bool,
    #[serde(flatten)]
    pub travelled: RestoreReport,
}

/// A change from `before` to `after`. With no `before`, it starts from the commit that `after` was made on.
struct Span {
    before: Option<Checkpoint>,
    after: Checkpoint,
}

pub fn revert(workspace: &Workspace, options: &Options) -> Result<Reverted> {
    let repo = &workspace.repo;
    repo.workdir()?;
    let (paths, steps) = (
        repo.pathspec(&options.paths)?,
        choose(workspace, &options.ids)?,
    );
    let reverted: Vec<String> = steps.iter().map(|span| span.after.id()).collect();
    // A fetched session is only the source; the revert is recorded here.
    let is_local = workspace.tip().is_ok_and(|tip| tip.is_some())
        || !options.ids.is_empty() && workspace.requested_name().is_ok();
    let mut edit = Edit::begin_unless(
        &Workspace {
            requested: workspace.requested.clone().filter(|_| is_local),
            ..workspace.clone()
        },
        options.dry_run,
    )?;
    let mut log = edit.session()?;
    let present = edit.capture(&log)?;
    let (mut destination, mut conflicts) = (Destination::staying(&present), BTreeSet::new());
    for span in join(steps).iter().rev() {
        conflicts.extend(take_out(&edit.repo, &mut destination, span, &paths)?);
    }
    let mut report = Reverted {
        reverted,
        conflicts: conflicts.into_iter().collect(),
        applied: false,
        travelled: RestoreReport::default(),
    };
    if !report.conflicts.is_empty() && !options.merge {
        return Ok(report);
    }
    let leg = edit.plan(
        &present,
        &destination,
        RestoreOptions {
            force: options.force,
            ..RestoreOptions::default()
        },
    )?;
    if options.dry_run || leg.is_empty() {
        leg.report(&RepoPath::default(), &mut report.travelled);
        report.travelled.dry_run = options.dry_run;
    } else {
        let what = if options.ids.is_empty() {
            format!(
                "all of {}",
                workspace.requested.as_deref().unwrap_or_default()
            )
        } else {
            listing(&report.reverted, 3)
        };
        let mut draft = Draft {
            summary: Some(format!("Revert {what}")),
            scope: Some(Scope::Files),
            ..Draft::new(Kind::REVERT, &log)
        };
        draft.note.paths = paths.as_text();
        report.travelled = edit.travel(&mut log, &present, leg, draft)?;
    }
    Ok(Reverted {
        applied: true,
        ..report
    })
}

/// One span for each checkpoint, oldest first.
fn choose(workspace: &Workspace, ids: &[String]) -> Result<Vec<Span>> {
    let repo = &workspace.repo;
    if ids.is_empty() {
        return match workspace.requested {
            Some(_) => whole_session(repo, &workspace.resolve(None)?),
            None => bail!(
                bad_usage("nothing to revert was named")
                    .hint("give checkpoints, a range such as 3..7, or --session NAME")
            ),
        };
    }
    let mut chosen = BTreeMap::new();
    for id in ids {
        let (start, end) = match id.split_once("..") {
            Some((start, end)) => {
                let start = workspace.resolve(Some(start))?;
                let within = Workspace {
                    requested: Some(start.session_label()),
                    ..workspace.clone()
                };
                (
                    Some(start),
                    within.resolve(Some(end).filter(|end| !end.is_empty()))?,
                )
            }
            None => workspace
                .resolve(Some(id))
                .and_then(|end| Ok((store::state_before(repo, &end)?, end)))?,
        };
        if start
            .as_ref()
            .is_some_and(|start| start.session_id != end.session_id || start.number >= end.number)
        {
            bail!(
                bad_usage(format!("the range '{id}' is empty"))
                    .hint("A..B is the checkpoints after A, up to B, of one session")
            );
        }
        for after in store::walk(repo, &end) {
            let after = after?;
            if start
                .as_ref()
                .is_some_and(|start| after.number <= start.number)
            {
                break;
            }
            chosen.insert(
                (after.time, after.uid),
                Span {
                    before: store::previous(repo, &after)?,
                    after,
                },
            );
        }
    }
    Ok(chosen.into_values().collect())
}

/// The session's own work: not what it found when it was prompted, nor what other sessions saved in between.
fn whole_session(repo: &Repo, tip: &Checkpoint) -> Result<Vec<Span>> {
    let own = store::history(repo, tip)?;
    let mut others = Vec::new();
    for other in store::tips(repo, store::SESSIONS)?
        .iter()
        .filter(|other| other.session_id != tip.session_id)
    {
        let mut recent = true;
        let overlapping = store::walk(repo, other)
            .flatten()
            .take_while(|found| std::mem::replace(&mut recent, found.time > own[0].time));
        others.extend(overlapping);
    }
    others.sort_by_key(|other| other.time);
    let is_work = |(at, after): &(usize, &Checkpoint)| {
        let is_baseline = *at == 0 && after.kind != Kind::MANUAL;
        !is_baseline && after.kind != Kind::PROMPT && after.kind != Kind::SAFETY
    };
    let span = |(at, after): (usize, &Checkpoint)| {
        let earlier = others[..others.partition_point(|other| other.time < after.time)]
            .iter()
            .rfind(|other| other.worktree == after.worktree && other.head == after.head);
        let before = at
            .checked_sub(1)
            .map(|at| &own[at])
            .into_iter()
            .chain(earlier)
            .max_by_key(|before| before.time);
        Span {
            before: before.cloned(),
            after: after.clone(),
        }
    };
    Ok(own.iter().enumerate().filter(is_work).map(span).collect())
}

/// Spans that follow on from each other are one change.
fn join(steps: Vec<Span>) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for step in steps {
        match spans.last_mut().filter(|last| {
            step.before
                .as_ref()
                .is_some_and(|before| before.same_files(&last.after))
        }) {
            Some(last) => last.after = step.after,
            None => spans.push(step),
        }
    }
    spans
}

/// Merges the reverse of `span` into `destination`, and returns the conflicts.
fn take_out(
    repo: &ObjectBuffer,
    destination: &mut Destination,
    span: &Span,
    paths: &Pathspec,
) -> Result<Vec<RepoPath>> {
    let after = Destination::of(repo, &span.after)?;
    let before = span
        .before
        .as_ref()
        .map(|before| Destination::of(repo, before))
        .transpose()?;
    for old in before.iter().flat_map(|before| &before.links) {
        if after
            .links
            .iter()
            .any(|new| new.path == old.path && new.files != old.files)
        {
            repo.observer.notice(&format!(
                "the change inside the nested repository '{}' is not reverted; revert it there",
                old.path
            ));
        }
    }
    let base = |tree: ObjectId| Files {
        tree,
        omitted: Vec::new(),
        ..after.files.clone()
    };
    let before = match (before, span.after.head.commit) {
        (Some(before), _) => before.files,
        (None, Some(commit)) if !repo.has_object(commit) => {
            bail!(
                refuse(format!(
                    "the commit that {} was made on is not here",
                    span.after.id()
                ))
                .hint("fetch the branch that has it")
            )
        }
        (None, commit) => base(repo.tree_or_empty(commit)),
    };
    let (after, ours) = (after.files, &mut destination.files);
    // A path that one side omitted only seems to have been added or removed.
    let omitted: BTreeSet<&[u8]> = before
        .omitted
        .iter()
        .chain(&after.omitted)
        .map(|one| one.path.as_bytes())
        .collect();
    let selected =
        |path: &RepoPath| paths.matches(path) && !path.lineage().any(|part| omitted.contains(part));
    let mut changes = repo.diff_trees(before.tree, after.tree)?;
    changes.retain(|change| {
        selected(&change.path)
            && change
                .old
                .iter()
                .chain(&change.new)
                .all(|entry| entry.has_blob())
    });
    let changed = changes
        .iter()
        .filter_map(|change| Some((change.path.clone(), change.old?)));
    for (path, old) in changed
        .chain(before.differing_details(repo, &after.details)?)
        .filter(|(path, _)| selected(path))
        .collect::<BTreeMap<_, _>>()
    {
        ours.details.revert(
            &path,
            (&before.details, old.kind),
            (
                &after.details,
                repo.entry_at(after.tree, &path)?.map(|entry| entry.kind),
            ),
        );
    }
    let theirs = repo.edit_tree(
        after.tree,
        &changes
            .into_iter()
            .map(|change| (change.path, change.old))
            .collect::<Vec<_>>(),
    )?;
    let sides = crate::git::merge::Sides {
        base: after.tree,
        ours: ours.tree,
        theirs,
        their_label: format!("before {}", span.after.id()),
    };
    let merged = crate::git::merge::trees(repo, &sides)?;
    ours.tree = merged.tree;
    Ok(merged.conflicts.into_iter().collect())
}
