//! Checking and mending the LFS content that the local sessions name.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::finding::{Area, Finding};
use crate::engine::lfs::{self, LfsFile};
use crate::git::lfs::{Store, upstream_tree};
use crate::git::{Repo, commit};
use crate::model::text::listing;
use crate::model::{History, Uid};
use crate::store::{self, Notes};

/// How many paths a finding names.
const LISTED_PATHS: usize = 5;

/// A version of an LFS file, with a checkpoint that brought it in.
struct Version {
    checkpoint: String,
    file: LfsFile,
    /// A remote has this checkpoint, or the project has committed this content. So it need not be on this machine.
    is_elsewhere: bool,
}

enum Condition {
    Good,
    /// It is not here, but git-lfs may be able to download it.
    Absent,
    /// `git lfs prune` would delete the only copy.
    Exposed,
    Missing,
    Damaged,
}

pub(super) fn findings(repo: &Repo) -> Result<Vec<Finding>> {
    let store = Store::of(repo);
    let mut findings = Vec::new();
    let mut absent = Vec::new();
    let mut exposed = Vec::new();
    for version in versions(repo)? {
        let place = format!("{}, '{}'", version.checkpoint, version.file.path);
        let fault = |state: &str| {
            let oid = &version.file.pointer.oid;
            let problem = format!("{place}: its LFS content {oid} is {state}");
            Finding::repairable(Area::Objects, problem)
        };
        match condition(&store, &version) {
            Condition::Good => {}
            Condition::Absent => absent.push(format!("'{}'", version.file.path)),
            Condition::Exposed => exposed.push(format!("'{}'", version.file.path)),
            Condition::Missing => findings.push(fault("missing")),
            Condition::Damaged => findings.push(fault("damaged")),
        }
    }
    if !absent.is_empty() {
        let paths = listing(absent, LISTED_PATHS);
        let problem = format!("some LFS content of {paths} is not on this machine");
        let hint = "a restore downloads it, and so does 'git lfs fetch --all'";
        findings.push(remark(problem, hint));
    }
    if !exposed.is_empty() {
        let paths = listing(exposed, LISTED_PATHS);
        let problem = format!("'git lfs prune' would delete saved content of {paths}");
        findings.push(remark(problem, "run 'git checkpoint doctor --repair'"));
    }
    Ok(findings)
}

fn remark(problem: String, hint: &str) -> Finding {
    let mut finding = Finding::fault(Area::Objects, problem, hint);
    finding.fault = false;
    finding
}

/// Keeps what is exposed, and replaces what is missing or damaged if git-lfs or the working tree has it.
pub(super) fn mend(repo: &Repo) -> Result<()> {
    let mut store = Store::of(repo);
    for version in versions(repo)? {
        if !matches!(condition(&store, &version), Condition::Good) {
            let working_file = repo.on_disk(&version.file.path).ok();
            store.mend(&version.file.pointer, working_file.as_deref())?;
        }
    }
    store.flush()
}

/// Only content that is nowhere else is read, since the rest may be huge, and `git lfs fsck` checks that.
fn condition(store: &Store, version: &Version) -> Condition {
    let pointer = &version.file.pointer;
    if version.is_elsewhere {
        return if store.has(pointer) {
            Condition::Good
        } else {
            Condition::Absent
        };
    }
    if !store.has(pointer) {
        Condition::Missing
    } else if !store.is_intact(pointer) {
        Condition::Damaged
    } else if !store.is_kept(pointer) {
        Condition::Exposed
    } else {
        Condition::Good
    }
}

/// Each content once. What cannot be read is passed over, since the other checks report it.
fn versions(repo: &Repo) -> Result<Vec<Version>> {
    let drivers = repo.config().filter_drivers();
    if !drivers.iter().any(|name| name == "lfs") && !Store::of(repo).exists() {
        return Ok(Vec::new());
    }
    let pushed = pushed_checkpoints(repo)?;
    let upstream = upstream_tree(repo);
    let mut versions = BTreeMap::new();
    for tip in store::read_tips(repo, store::SESSIONS)? {
        let Ok(newest) = tip.checkpoint else {
            continue;
        };
        let Ok(notes) = Notes::open(repo, &tip.address) else {
            continue;
        };
        for checkpoint in repo.walk(&newest).flatten() {
            let base = commit::tree_or_empty(repo, checkpoint.head.commit);
            for file in lfs::new_files(repo, &notes, &checkpoint).unwrap_or_default() {
                let is_elsewhere = pushed.contains(&checkpoint.uid)
                    || file.is_in(repo, base)
                    || upstream.is_some_and(|tree| file.is_in(repo, tree));
                let version = versions.entry(file.blob).or_insert(Version {
                    checkpoint: checkpoint.id(),
                    file,
                    is_elsewhere,
                });
                version.is_elsewhere |= is_elsewhere;
            }
        }
    }
    Ok(versions.into_values().collect())
}

fn pushed_checkpoints(repo: &Repo) -> Result<HashSet<Uid>> {
    let mut pushed = HashSet::new();
    for tip in store::read_tips(repo, store::TRACKING)? {
        if let Ok(newest) = tip.checkpoint {
            let checkpoints = repo.walk(&newest).flatten();
            pushed.extend(checkpoints.map(|checkpoint| checkpoint.uid));
        }
    }
    Ok(pushed)
}
