//! `forget`: rewriting sessions without some paths. Each checkpoint then names them as omitted.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::removal::Removal;
use super::search_index;
use super::take_out::{Matches, take_out};
use crate::engine::{self, lfs};
use crate::git::pathspec::Pathspec;
use crate::model::text::listing;
use crate::model::{Error, ErrorKind, Name, RepoPath};
use crate::service::Repository;
use crate::store::{self, Address};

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

pub fn forget(repository: &Repository, request: ForgetRequest) -> Result<ForgetReport> {
    let report = forget_paths(repository, &request);
    if request.dry_run {
        return report;
    }
    search_index::clean_after(repository.repo(), report)
}

fn forget_paths(repository: &Repository, request: &ForgetRequest) -> Result<ForgetReport> {
    // No pathspec would match every file.
    if request.paths.is_empty() {
        bail!(
            Error::new(ErrorKind::Usage, "no path to forget was given").hint("name at least one")
        );
    }
    let workspace = &repository.workspace;
    let repo = workspace.repo();
    let pathspec = Pathspec::parse(repo, &request.paths)?;
    let mut transaction = if request.dry_run {
        None
    } else {
        Some(engine::begin(workspace)?)
    };
    let tips = store::tips(repo, store::SESSIONS)?;
    let names: Vec<Name> = tips.into_iter().map(|tip| tip.session).collect();
    let chosen = if request.all {
        names.clone()
    } else {
        vec![workspace.local_tip()?.session]
    };

    // A fork shares a nested session with its source, so all are searched before any is changed.
    let mut report = ForgetReport {
        dry_run: request.dry_run,
        ..ForgetReport::default()
    };
    let mut found = Vec::new();
    for name in names {
        let matches = Matches::find(repo, &name, &RepoPath::default(), &pathspec)?;
        if matches.is_empty() {
            continue;
        }
        if chosen.contains(&name) {
            found.push(matches);
        } else {
            report.also_in.push(name);
        }
    }
    if found.is_empty() {
        bail!(no_match(&pathspec, &chosen, &report.also_in));
    }

    let mut tracked = BTreeSet::new();
    for matches in found {
        if let Some(transaction) = &mut transaction {
            take_out(transaction, &matches)?;
        }
        let address = Address::local(&matches.session);
        let removal = Removal::new(repo, &address, &[], matches.checkpoints)?;
        report.sessions.push(removal);
        report.paths.extend(matches.all_paths());
        tracked.extend(matches.tracked);
    }
    if !request.dry_run {
        lfs::release(repo);
    }
    report.tracked = tracked.into_iter().collect();
    Ok(report)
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
    error.hint("for text in a conversation, use 'git checkpoint forget --text'")
}
