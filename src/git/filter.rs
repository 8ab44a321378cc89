//! Content filters such as git-lfs. Git runs them, so that a file is stored exactly as `git add` would store it.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use tempfile::NamedTempFile;

use super::buffer::ObjectBuffer;
use super::command::Git;
use super::lfs::{Pointer, Store};
use super::objects::Objects;
use super::repo::Repo;
use super::supervise;
use crate::model::RepoPath;
use crate::model::id::parse_object_id;
use crate::platform;

/// Where git is to find the filter of a path, if not in the attribute files on disk.
#[derive(Clone, Default)]
pub struct FilterChoice {
    /// The filter to apply if the attribute files name none.
    /// Unlike `git add`, the commands used here do not read attributes from the index.
    pub driver: Option<String>,
    /// A tree to take the attribute files from.
    pub attributes_from: Option<ObjectId>,
    /// Settings, as `key=value`, that take the place of the filter's own.
    pub settings: Vec<String>,
}

#[derive(Clone, Copy)]
enum Direction {
    Clean,
    Smudge,
}

/// Stores each path through its filter, and returns the blobs in the same order.
pub fn clean(
    objects: &ObjectBuffer,
    paths: &[&RepoPath],
    choice: &FilterChoice,
) -> Result<Vec<ObjectId>> {
    let list: String = paths.iter().map(|path| path.quoted(true) + "\n").collect();
    let printed = with_filter(objects.repo(), Direction::Clean, choice, |git| {
        let hash_object = git.args(["hash-object", "--stdin-paths"]);
        let running = objects
            .written_by(hash_object)?
            .stdin(Stdio::piped())
            .spawn()?;
        supervise::finish(&*objects.repo().observer, running, list.into_bytes())
    })?;
    let printed = String::from_utf8_lossy(&printed);
    let ids: Vec<ObjectId> = printed.lines().filter_map(parse_object_id).collect();
    ensure!(
        ids.len() == paths.len(),
        "git hashed fewer files than it was given"
    );
    Ok(ids)
}

/// The blob that `clean` would store for `path`. It stores nothing.
pub fn hash(repo: &Repo, path: &RepoPath, choice: &FilterChoice) -> Result<ObjectId> {
    let printed = with_filter(repo, Direction::Clean, choice, |git| {
        let file = platform::to_path(path.as_bytes());
        git.args(["hash-object", "--"]).arg(file).run()
    })?;
    parse_object_id(printed.trim_ascii_end()).context("git printed no object id")
}

/// Writes to `out` what a checkout of the blob `id` at `path` would.
pub fn smudge(
    objects: &ObjectBuffer,
    path: &RepoPath,
    id: ObjectId,
    choice: &FilterChoice,
    mut out: File,
) -> Result<()> {
    // git-lfs may have been told to skip this file, or have pruned content that we have kept.
    let store = Store::of(objects.repo());
    if let Some(pointer) = Pointer::in_blob(objects, id)
        && store.has(&pointer)
    {
        if !pointer.has_extensions {
            return store.write_content(&pointer, &mut out);
        }
        store.put_back(&pointer)?;
    }
    with_filter(objects.repo(), Direction::Smudge, choice, |git| {
        let cat_file = git
            .args(["cat-file", "--filters", "--path"])
            .arg(platform::to_path(path.as_bytes()))
            .arg(id.to_string());
        let running = objects.readable_by(cat_file)?.stdout(out).spawn()?;
        supervise::finish(&*objects.repo().observer, running, Vec::new())
    })?;
    Ok(())
}

/// Calls `run` with a git command that is set up to filter.
fn with_filter(
    repo: &Repo,
    direction: Direction,
    choice: &FilterChoice,
    run: impl FnOnce(Git) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let mut git = repo.plumbing().setting("core.safecrlf=false");
    // Git falls back to the unfiltered bytes when a filter fails, which would store what it was meant to encrypt.
    for driver in repo.config().filter_drivers() {
        if has_command(repo, &driver, direction) {
            git = git.setting(format!("filter.{driver}.required=true"));
        }
    }
    for setting in &choice.settings {
        git = git.setting(setting);
    }
    if let Some(tree) = choice.attributes_from {
        git = git.env("GIT_ATTR_SOURCE", tree.to_string());
    }
    let Some(driver) = &choice.driver else {
        return run(git);
    };
    let mut attributes = NamedTempFile::new()?;
    writeln!(attributes, "* filter={driver}")?;
    let setting = format!("core.attributesFile={}", attributes.path().display());
    run(git.setting(setting))
}

fn has_command(repo: &Repo, driver: &str, direction: Direction) -> bool {
    let keys = match direction {
        Direction::Clean => ["clean", "process"],
        Direction::Smudge => ["smudge", "process"],
    };
    keys.iter().any(|key| {
        let command = repo.config().text(&format!("filter.{driver}.{key}"));
        command.is_some_and(|command| !command.is_empty())
    })
}
