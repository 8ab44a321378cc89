//! `forget`: rewriting sessions without some paths. Each checkpoint then names them as omitted.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::removal::{Removal, checkpoints_of};
use crate::engine::{self, Access, Preview, Transaction, Workspace, details_digest};
use crate::git::pathspec::Pathspec;
use crate::git::tree::{self, TreeEdit};
use crate::git::{Repo, commit, diff, head};
use crate::model::note::Omission;
use crate::model::text::listing;
use crate::model::{Checkpoint, Error, ErrorKind, Name, Note, RepoPath};
use crate::service::Repository;
use crate::store::rewrite::{Bases, FORGOTTEN, Rewrite, rewrite};
use crate::store::{self, LockedSession};
use crate::worktree::Details;

#[derive(Clone, Default)]
pub struct ForgetRequest {
    /// Pathspecs. There must be at least one.
    pub paths: Vec<OsString>,
    /// In every session, and not only the current one.
    pub all: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct ForgetReport {
    pub dry_run: bool,
    pub paths: BTreeSet<RepoPath>,
    pub sessions: Vec<Removal>,
    /// Paths that git tracks, which the next checkpoint captures again.
    pub tracked: Vec<RepoPath>,
    /// Other sessions that still have some of the paths.
    pub also_in: Vec<Name>,
}

/// One session's checkpoints, oldest first, and the paths that are to go from them.
struct Matches {
    checkpoints: Vec<Checkpoint>,
    paths: BTreeSet<RepoPath>,
}

pub fn forget(repository: &Repository, request: ForgetRequest) -> Result<ForgetReport> {
    // No pathspec would match every file.
    if request.paths.is_empty() {
        bail!(
            Error::new(ErrorKind::Usage, "no path to forget was given").hint("name at least one")
        );
    }
    let workspace = &repository.workspace;
    if request.dry_run {
        let preview = Preview::without_content(workspace)?;
        forget_with(preview, workspace, &request, |_, _, _| Ok(()))
    } else {
        forget_with(engine::begin(workspace)?, workspace, &request, take_out)
    }
}

/// Finds the paths in each session, and calls `remove` for the sessions that were asked for.
fn forget_with<A: Access>(
    mut access: A,
    workspace: &Workspace,
    request: &ForgetRequest,
    remove: fn(&mut A, &mut A::Session, &Matches) -> Result<()>,
) -> Result<ForgetReport> {
    let repo = workspace.repo();
    let pathspec = Pathspec::parse(repo, &request.paths)?;
    let tips = store::tips(repo, store::SESSIONS)?;
    let names: Vec<Name> = tips.into_iter().map(|tip| tip.session).collect();
    let chosen = if request.all {
        names.clone()
    } else {
        vec![workspace.local_tip()?.session]
    };

    let mut report = ForgetReport {
        dry_run: request.dry_run,
        ..ForgetReport::default()
    };
    for name in names {
        let mut session = access.open_session(&name)?;
        let matches = find_matches(repo, checkpoints_of(repo, session.as_ref())?, &pathspec)?;
        if matches.paths.is_empty() {
            continue;
        }
        if !chosen.contains(&name) {
            report.also_in.push(name);
            continue;
        }
        remove(&mut access, &mut session, &matches)?;
        let kept = matches.checkpoints.len();
        report.sessions.push(Removal::new(
            repo,
            &session.as_ref().address,
            Vec::new(),
            kept,
        )?);
        report.paths.extend(matches.paths);
    }
    if report.paths.is_empty() {
        bail!(no_match(&pathspec, &chosen, &report.also_in));
    }
    report.tracked = tracked_among(repo, &report.paths)?;
    Ok(report)
}

fn find_matches(repo: &Repo, checkpoints: Vec<Checkpoint>, pathspec: &Pathspec) -> Result<Matches> {
    let mut paths = BTreeSet::new();
    let mut previous_tree = repo.empty_tree();
    for checkpoint in &checkpoints {
        for change in diff::trees(repo, previous_tree, checkpoint.tree)? {
            if pathspec.matches(&change.path) {
                paths.insert(change.path);
            }
        }
        previous_tree = checkpoint.tree;
    }
    Ok(Matches { checkpoints, paths })
}

fn no_match(pathspec: &Pathspec, chosen: &[Name], also_in: &[Name]) -> Error {
    let message = format!(
        "no checkpoint of {} has the file '{}'",
        listing(chosen, 3),
        pathspec.as_text().join(" ")
    );
    let error = Error::new(ErrorKind::NotFound, message);
    if !also_in.is_empty() {
        return error.hint(format!("add --all; it is in {}", listing(also_in, 10)));
    }
    error.hint(
        "for a file in a nested repository, run this there; text that a conversation quotes goes only with 'git checkpoint delete'",
    )
}

fn tracked_among(repo: &Repo, paths: &BTreeSet<RepoPath>) -> Result<Vec<RepoPath>> {
    let head_tree = commit::tree_or_empty(repo, head::read(repo)?.commit);
    let is_in_head =
        |path: &&RepoPath| matches!(tree::entry_at(repo, head_tree, path), Ok(Some(_)));
    Ok(paths.iter().filter(is_in_head).cloned().collect())
}

fn take_out(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    matches: &Matches,
) -> Result<()> {
    // They are held first, so that no later checkpoint takes them in again.
    for path in &matches.paths {
        if transaction
            .repo()
            .on_disk(path)
            .is_ok_and(|on_disk| on_disk.exists())
        {
            transaction.state_mut().held.insert(path.clone());
        }
    }
    transaction.save_state()?;

    let mut amend = |checkpoint: &mut Checkpoint, note: Option<&mut Note>| {
        take_out_of_checkpoint(transaction, checkpoint, note, &matches.paths)
    };
    let changes = Rewrite {
        all: &matches.checkpoints,
        survivors: &Vec::from_iter(&matches.checkpoints),
        bases: Bases::Keep,
        amend: Some(&mut amend),
    };
    rewrite(transaction.objects(), session, changes)
}

fn take_out_of_checkpoint(
    transaction: &Transaction,
    checkpoint: &mut Checkpoint,
    note: Option<&mut Note>,
    paths: &BTreeSet<RepoPath>,
) -> Result<()> {
    let objects = transaction.objects();
    let mut removals = Vec::new();
    for path in paths {
        let entry = tree::entry_at(objects, checkpoint.tree, path)?;
        if entry.is_some_and(|entry| !entry.is_tree()) {
            removals.push(TreeEdit {
                path: path.clone(),
                entry: None,
            });
        }
    }
    checkpoint.tree = tree::edit(objects, checkpoint.tree, &removals)?;
    let Some(note) = note else {
        return Ok(());
    };

    let mut details = Details::load(transaction.repo(), &note.exact)?;
    details.retain(|path| !paths.contains(path));
    note.exact.exceptions = details.add_to(objects)?.exceptions;
    note.nested.retain(|link| !paths.contains(&link.path));
    for removal in removals {
        note.omitted.push(Omission::new(removal.path, FORGOTTEN));
    }
    note.held
        .extend(paths.intersection(&transaction.state().held).cloned());
    checkpoint.details = details_digest(&details, &note.nested);
    Ok(())
}
