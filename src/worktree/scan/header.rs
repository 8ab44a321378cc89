//! What the stat cache's records depend on besides the files, and what a change in that invalidates.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::limits::Limits;
use super::request::ScanRequest;
use super::watcher_query::Token;
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::BlobId;
use crate::platform;
use crate::worktree::rules::RuleFile;
use crate::worktree::tracked::Tracked;

/// The conditions under which the records were made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// A digest of everything outside the working tree that decides which paths are captured.
    pub ignore_key: u64,
    /// A digest of everything outside the working tree that decides how a file is stored.
    pub attributes_key: u64,
    pub index_signature: u64,
    /// Rule files that git reads from the index when they are not on disk.
    pub rule_files: Vec<RuleFile>,
    /// A tree of the paths outside the sparse checkout.
    pub sparse: Option<BlobId>,
    /// The watcher's token from just before the scan, if one answered.
    pub token: Option<Token>,
    /// The filesystem has been found to let a directory gain a name and keep its times.
    #[serde(default)]
    pub has_still_directories: bool,
    /// The version of `SeenIgnored` that has every ignored and held name of the records. The first release has none.
    #[serde(default)]
    pub seen_ignored: Option<String>,
    /// A digest of the paths that are ignored or held.
    #[serde(default)]
    pub private_digest: Option<u64>,
}

/// Which cached decisions can no longer be trusted.
#[derive(Clone, Copy, Default)]
pub struct Invalidation {
    /// Whether each path is captured.
    pub ignore: bool,
    /// How each file is converted.
    pub attributes: bool,
}

impl Header {
    /// The conditions now. The index is read only if it or the ignore settings have changed.
    pub fn refreshed(
        &self,
        objects: &ObjectBuffer,
        request: &ScanRequest,
        limits: &Limits,
        tracked: &Tracked,
    ) -> Result<Self> {
        let repo = objects.repo();
        let mut header = Self {
            ignore_key: ignore_key(repo, request, limits),
            attributes_key: attributes_key(repo),
            index_signature: tracked.signature(),
            ..self.clone()
        };
        if header.index_signature != self.index_signature || header.ignore_key != self.ignore_key {
            header.rule_files = tracked.rule_files()?;
            header.sparse = None;
            if repo.config().flag("core.sparseCheckout", false)? {
                header.sparse = Some(BlobId(tracked.build_sparse_tree(objects)?));
            }
        }
        Ok(header)
    }

    pub fn invalidation_since(&self, old: &Self) -> Invalidation {
        let rule_files_changed = self.rule_files != old.rule_files;
        Invalidation {
            ignore: rule_files_changed
                || self.ignore_key != old.ignore_key
                || self.sparse != old.sparse,
            attributes: rule_files_changed || self.attributes_key != old.attributes_key,
        }
    }
}

fn ignore_key(repo: &Repo, request: &ScanRequest, limits: &Limits) -> u64 {
    let keys = [
        "core.ignoreCase",
        "core.precomposeUnicode",
        "core.sparseCheckout",
    ]
    .map(String::from);
    let mut files = vec![repo.common_dir.join("info/exclude")];
    files.extend(global_rule_file(repo, "core.excludesFile", "ignore"));
    let settings = digest_of_settings(repo, &keys, &files);
    let text = format!(
        "{settings} {limits:?} {:?} {:?}",
        request.held, request.include
    );
    xxh3_64(text.as_bytes())
}

fn attributes_key(repo: &Repo) -> u64 {
    let mut keys = Vec::from(["core.autocrlf", "core.fileMode", "core.symlinks"].map(String::from));
    for driver in repo.config().filter_drivers() {
        keys.push(format!("filter.{driver}.clean"));
        keys.push(format!("filter.{driver}.process"));
    }
    let settings = digest_of_settings(repo, &keys, &outer_attribute_files(repo));
    match repo.attribute_tree() {
        Some(tree) => settings ^ xxh3_64(tree.as_bytes()),
        None => settings,
    }
}

/// The attribute files outside the working tree.
pub fn outer_attribute_files(repo: &Repo) -> Vec<PathBuf> {
    let mut files = vec![repo.common_dir.join("info/attributes")];
    files.extend(global_rule_file(repo, "core.attributesFile", "attributes"));
    files
}

/// The file that `key` names, or else `default_name` in the user's git configuration directory.
fn global_rule_file(repo: &Repo, key: &str, default_name: &str) -> Option<PathBuf> {
    let Some(configured) = repo.config().path(key) else {
        return Some(platform::config_home()?.join("git").join(default_name));
    };
    match repo.workdir() {
        Ok(root) => Some(root.join(configured)),
        Err(_) => Some(configured),
    }
}

/// A digest of the values of `keys`, and of the rule `files`.
fn digest_of_settings(repo: &Repo, keys: &[String], files: &[PathBuf]) -> u64 {
    let config = repo.config();
    let values: Vec<_> = keys.iter().map(|key| (key, config.text(key))).collect();
    // The files count by content, since one may be written twice within a tick of the clock.
    let contents: Vec<_> = files.iter().map(|file| std::fs::read(file).ok()).collect();
    xxh3_64(format!("{values:?} {contents:?}").as_bytes())
}
