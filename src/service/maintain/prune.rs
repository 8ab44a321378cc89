//! Removing checkpoints, sessions, paths and rescued files. Nothing here happens unasked.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::{Result, bail};
use serde::Serialize;
use time::OffsetDateTime;

use crate::engine::Workspace;
use crate::engine::{Access, Transaction, details_digest};
use crate::git::ObjectBuffer;
use crate::git::Repo;
use crate::model::note::Omission;
use crate::model::text::listing;
use crate::model::{Checkpoint, Name, Note, RepoPath, refuse};
use crate::platform::disk;
use crate::service::inspect::status;
use crate::timeline::undo;

use crate::model::History;
use crate::store;
use crate::store::rewrite::rewrite;
use crate::store::rewrite::{Bases, FORGOTTEN, Rewrite};
use crate::store::{Address, Session};
use crate::sync::{self, fetch};
use crate::worktree::checkout::rescue;
use crate::worktree::{Details, Files};

pub struct Rule {
    pub keep: Option<u64>,
    pub before: Option<OffsetDateTime>,
    pub drop_bases: bool,
}

#[derive(Serialize)]
pub struct Removal {
    pub session: String,
    pub removed: Vec<String>,
    pub kept: usize,
    pub bases_dropped: usize,
    /// Remotes whose copy of the session, here too, still has what was removed.
    pub still_at: Vec<String>,
    /// Nested repositories, whose own checkpoints of the session stay.
    pub nested: Vec<RepoPath>,
}

impl Removal {
    fn new(repo: &Repo, address: &Address, removed: Vec<String>, kept: usize) -> Result<Self> {
        let copies = repo
            .refs_below(store::TRACKING)?
            .into_keys()
            .filter_map(|name| Address::of_ref(&name));
        let still_at = copies
            .filter(|copy| copy.name == address.name && copy != address)
            .filter_map(|copy| copy.remote)
            .collect();
        let note = address
            .tip(repo)
            .ok()
            .flatten()
            .filter(|_| address.remote.is_none())
            .and_then(|tip| store::Notes::of(repo, &tip).ok());
        let nested = note
            .into_iter()
            .flat_map(|note| note.nested)
            .map(|link| link.path)
            .collect();
        Ok(Self {
            session: address.to_string(),
            removed,
            kept,
            bases_dropped: 0,
            still_at,
            nested,
        })
    }
}

fn begin(workspace: &Workspace, _dry_run: bool) -> Result<Transaction> {
    crate::engine::begin(workspace)
}

fn history_of(repo: &Repo, log: &Session) -> Result<Vec<Checkpoint>> {
    log.tip
        .as_ref()
        .map_or(Ok(Vec::new()), |tip| repo.oldest_first(tip))
}

fn local_sessions(workspace: &Workspace, all: bool) -> Result<Vec<Name>> {
    let tips = if all {
        store::tips(&workspace.repo, store::SESSIONS)?
    } else {
        vec![workspace.local_tip()?]
    };
    Ok(tips.into_iter().map(|tip| tip.session).collect())
}

/// A checkpoint goes only if every part of the rule lets it.
pub fn prune(workspace: &Workspace, rule: &Rule, dry_run: bool) -> Result<Vec<Removal>> {
    if rule.keep.is_none() && rule.before.is_none() && !rule.drop_bases {
        return Ok(Vec::new());
    }
    let (repo, edit, mut removals) = (&workspace.repo, begin(workspace, dry_run)?, Vec::new());
    for name in local_sessions(workspace, workspace.requested.is_none())? {
        let mut log = edit.open_session(&name)?;
        let all = history_of(repo, &log)?;
        let set_aside = log
            .tip
            .as_ref()
            .map(|tip| undo::awaiting_redo(crate::git::Objects::repo(repo), tip))
            .transpose()?
            .unwrap_or_default();
        let goes = |(at, checkpoint): &(usize, &Checkpoint)| {
            let later = (all.len() - 1 - at) as u64;
            let by_rule = rule.keep.is_none_or(|keep| later >= keep)
                && rule.before.is_none_or(|before| checkpoint.time < before);
            by_rule
                && (rule.keep.is_some() || rule.before.is_some())
                && later > 0
                && checkpoint.label.is_none()
                && !set_aside.contains(&checkpoint.uid)
        };
        let (going, staying): (Vec<_>, Vec<_>) = all.iter().enumerate().partition(goes);
        let mut bases = BTreeSet::new();
        for checkpoint in all.iter().filter(|_| rule.drop_bases) {
            bases.extend(
                repo.commit_parents(checkpoint.commit)?
                    .into_iter()
                    .filter(|parent| Some(*parent) != checkpoint.previous),
            );
        }
        if going.is_empty() && bases.is_empty() {
            continue;
        }
        let survivors: Vec<&Checkpoint> = staying
            .into_iter()
            .map(|(_, checkpoint)| checkpoint)
            .collect();
        if !dry_run {
            rewrite(
                edit.objects(),
                &mut log,
                Rewrite {
                    all: &all,
                    survivors: &survivors,
                    bases: if rule.drop_bases {
                        Bases::Detach
                    } else {
                        Bases::Keep
                    },
                    amend: None,
                },
            )?;
        }
        let removed = going
            .iter()
            .map(|(_, checkpoint)| checkpoint.id())
            .collect();
        removals.push(Removal {
            bases_dropped: bases.len(),
            ..Removal::new(repo, &log.address, removed, survivors.len())?
        });
    }
    Ok(removals)
}

/// Deletes the rescued files, or those rescued before a time. Returns their paths and their size.
pub fn prune_rescued(
    workspace: &Workspace,
    before: Option<OffsetDateTime>,
    dry_run: bool,
) -> Result<(Vec<RepoPath>, u64)> {
    let (_edit, root, mut files) = (
        begin(workspace, dry_run)?,
        rescue::root(&workspace.repo),
        Vec::new(),
    );
    for entry in root.read_dir().into_iter().flatten().flatten() {
        if before.is_none_or(|before| {
            entry
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| time < before)
        }) {
            let inside = rescue::files_in(&entry.path())?;
            files.push((status::size_of_files(&inside), inside));
            if !dry_run {
                disk::remove_ours(&entry.path())?;
            }
        }
    }
    let bytes = files.iter().map(|(bytes, _)| bytes).sum();
    Ok((
        files
            .into_iter()
            .flat_map(|(_, inside)| inside)
            .map(|(path, _)| path)
            .collect(),
        bytes,
    ))
}

/// Deletes a session if `what` names one, and else the one checkpoint that it names.
pub fn delete(workspace: &Workspace, what: &str, dry_run: bool) -> Result<Removal> {
    let (repo, mut edit) = (&workspace.repo, begin(workspace, dry_run)?);
    // A session that is too damaged to read can still be deleted, and so can notes that have lost theirs.
    if let Ok(name) = Name::session(what) {
        let address = Address::local(&name);
        let is_foreign = matches!(address.tip(repo), Ok(None))
            && repo.read_ref(&address.session_ref())?.is_some();
        let exists = |name: String| {
            repo.ref_value(&name)
                .is_ok_and(|value| value != crate::git::refs::RefValue::Absent)
        };
        if !is_foreign && (exists(address.session_ref()) || exists(address.notes_ref())) {
            let removal = Removal::new(repo, &address, ids_in(repo, &address), 0)?;
            return if dry_run {
                Ok(removal)
            } else {
                edit.delete_session(&name).map(|()| removal)
            };
        }
    }
    let target = workspace.resolve(Some(what))?;
    let address = Address::of(&target);
    if let Some(remote) = &target.remote {
        if what != address.to_string() {
            bail!(
                refuse(format!("{} is a copy of what {remote} has", target.id())).hint(format!(
                    "'git checkpoint delete {} --remote {remote}' deletes the session there",
                    target.session
                ))
            );
        }
        let removal = Removal::new(repo, &address, ids_in(repo, &address), 0)?;
        return if dry_run {
            Ok(removal)
        } else {
            address.drop_copy(repo).map(|()| removal)
        };
    }
    let mut log = edit.open_session(&target.session)?;
    let all = history_of(repo, &log)?;
    let survivors: Vec<&Checkpoint> = all.iter().filter(|other| other.uid != target.uid).collect();
    if !dry_run {
        rewrite(
            edit.objects(),
            &mut log,
            Rewrite {
                all: &all,
                survivors: &survivors,
                bases: Bases::Keep,
                amend: None,
            },
        )?;
    }
    Removal::new(repo, &address, vec![target.id()], survivors.len())
}

fn ids_in(repo: &Repo, address: &Address) -> Vec<String> {
    let tip = address.tip(repo).ok().flatten();
    let mut ids: Vec<String> = tip
        .iter()
        .flat_map(|tip| repo.walk(tip).flatten())
        .map(|found| found.id())
        .collect();
    ids.reverse();
    ids
}

/// Removes a session's two refs at a remote. The local session stays.
pub fn delete_at_remote(
    workspace: &Workspace,
    session: &str,
    remote: &str,
    dry_run: bool,
) -> Result<Removal> {
    let repo = &workspace.repo;
    let remote = sync::remote::choose(repo, Some(remote))?;
    let name = Name::session(
        session
            .strip_prefix(&format!("{remote}/"))
            .unwrap_or(session),
    )?;
    let (here, there) = (Address::local(&name), Address::at(&remote, &name));
    fetch::fetch_refs(repo, &remote, std::slice::from_ref(&name))?;
    if matches!(there.tip(repo), Ok(None)) {
        bail!(
            refuse(format!(
                "{} at {remote} belongs to another tool",
                here.session_ref()
            ))
            .hint("remove it with that tool")
        );
    }
    let removal = Removal {
        still_at: Vec::new(),
        ..Removal::new(repo, &there, ids_in(repo, &there), 0)?
    };
    if !dry_run {
        sync::delete::at_remote(repo, &remote, &name)?;
    }
    Ok(removal)
}

#[derive(Default, Serialize)]
pub struct Forgotten {
    pub dry_run: bool,
    pub paths: BTreeSet<RepoPath>,
    pub sessions: Vec<Removal>,
    /// Paths that git tracks, which the next checkpoint captures again.
    pub tracked: Vec<RepoPath>,
    /// Other sessions that still have some of the paths.
    pub also_in: Vec<Name>,
}

/// Rewrites the current session, or `all`, without the paths. Each checkpoint then names them as omitted.
pub fn forget(
    workspace: &Workspace,
    given: &[OsString],
    all: bool,
    dry_run: bool,
) -> Result<Forgotten> {
    let (repo, mut edit) = (&workspace.repo, begin(workspace, dry_run)?);
    let (paths, mut report) = (
        repo.pathspec(given)?,
        Forgotten {
            dry_run,
            ..Forgotten::default()
        },
    );
    let chosen = local_sessions(workspace, all)?;
    for name in local_sessions(workspace, true)? {
        let mut log = edit.open_session(&name)?;
        let (history, mut matched, mut before) =
            (history_of(repo, &log)?, BTreeSet::new(), repo.empty_tree());
        for checkpoint in &history {
            let changes = repo.diff_trees(
                std::mem::replace(&mut before, checkpoint.tree),
                checkpoint.tree,
            )?;
            matched.extend(
                changes
                    .into_iter()
                    .map(|change| change.path)
                    .filter(|path| paths.matches(path)),
            );
        }
        if matched.is_empty() || !chosen.contains(&name) {
            report.also_in.extend((!matched.is_empty()).then_some(name));
            continue;
        }
        if !dry_run {
            // First, so that no later checkpoint takes the files in again.
            edit.state_mut().held.extend(
                matched
                    .iter()
                    .filter(|path| repo.on_disk(path).is_ok_and(|path| path.exists()))
                    .cloned(),
            );
            edit.save_state()?;
            let mut amend = |checkpoint: &mut Checkpoint, note: Option<&mut Note>| {
                take_out(edit.objects(), checkpoint, note, &matched, &edit)
            };
            rewrite(
                edit.objects(),
                &mut log,
                Rewrite {
                    all: &history,
                    survivors: &Vec::from_iter(&history),
                    bases: Bases::Keep,
                    amend: Some(&mut amend),
                },
            )?;
        }
        report
            .sessions
            .push(Removal::new(repo, &log.address, Vec::new(), history.len())?);
        report.paths.extend(matched);
    }
    if report.paths.is_empty() {
        let hint = match report.also_in.is_empty() {
            true => "for a file in a nested repository, run this there; text that a conversation quotes goes only with 'git checkpoint delete'".to_owned(),
            false => format!("add --all; it is in {}", listing(&report.also_in, 10)),
        };
        bail!(
            refuse(format!(
                "no checkpoint of {} has the file '{}'",
                listing(&chosen, 3),
                paths.as_text().join(" ")
            ))
            .hint(hint)
        );
    }
    let head = repo.tree_or_empty(repo.head()?.commit);
    report.tracked = report
        .paths
        .iter()
        .filter(|path| repo.entry_at(head, path).is_ok_and(|entry| entry.is_some()))
        .cloned()
        .collect();
    Ok(report)
}

fn take_out(
    repo: &ObjectBuffer,
    checkpoint: &mut Checkpoint,
    note: Option<&mut Note>,
    paths: &BTreeSet<RepoPath>,
    edit: &Transaction,
) -> Result<()> {
    let mut edits = Vec::new();
    for path in paths {
        edits.extend(
            repo.entry_at(checkpoint.tree, path)?
                .filter(|entry| !entry.is_tree())
                .map(|_| (path.clone(), None)),
        );
    }
    checkpoint.tree = repo.edit_tree(checkpoint.tree, &edits)?;
    let Some(note) = note else { return Ok(()) };
    let mut details = Details::load(repo, &note.exact)?;
    details.retain(|path| !paths.contains(path));
    note.exact = details.add_to(repo)?;
    note.nested.retain(|link| !paths.contains(&link.path));
    note.omitted.extend(
        edits
            .into_iter()
            .map(|(path, _)| Omission::new(path, FORGOTTEN.to_owned())),
    );
    note.held
        .extend(paths.intersection(&edit.state().held).cloned());
    checkpoint.details = details_digest(&details, &note.nested);
    Ok(())
}
