//! Content filters such as git-lfs. Git runs them, so that a file is stored exactly as `git add` would store it.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use gix::ObjectId;

use super::command::Git;
use super::{Repo, Sink};
use crate::model::RepoPath;
use crate::model::id::parse_object_id;
use crate::platform;

impl Repo {
    /// The names of the filters that have a command.
    pub fn filter_drivers(&self) -> Vec<String> {
        let config = self.gix.config_snapshot();
        let sections = config
            .plumbing()
            .sections_by_name("filter")
            .into_iter()
            .flatten();
        sections
            .filter_map(|section| Some(section.header().subsection_name()?.to_string()))
            .collect()
    }

    /// Git falls back to the unfiltered bytes when a filter fails, which would store what it was meant to encrypt.
    fn with_required_filters(&self, direction: &str) -> Git {
        let runs = |name: &String| {
            [direction, "process"].iter().any(|key| {
                self.config_text(&format!("filter.{name}.{key}"))
                    .is_some_and(|command| !command.is_empty())
            })
        };
        let required = self
            .filter_drivers()
            .into_iter()
            .filter(runs)
            .map(|name| format!("filter.{name}.required=true"));
        self.plumbing()
            .args(["-c", "core.safecrlf=false"])
            .args(required.flat_map(|setting| ["-c".to_owned(), setting]))
    }

    /// Runs `work` with a git that applies `forced` wherever the files on disk name no filter. Unlike `git add`,
    /// the commands used here do not read attributes from the index.
    fn with_filter<T>(
        &self,
        direction: &str,
        forced: Option<&str>,
        work: impl FnOnce(Git) -> Result<T>,
    ) -> Result<T> {
        let git = self.with_required_filters(direction);
        let Some(driver) = forced else {
            return work(git);
        };
        let mut attributes = tempfile::NamedTempFile::new()?;
        writeln!(attributes, "* filter={driver}")?;
        work(git.args([
            "-c",
            &format!("core.attributesFile={}", attributes.path().display()),
        ]))
    }

    /// Stores each path through its filter.
    pub fn clean(&self, paths: &[&RepoPath], forced: Option<&str>) -> Result<Vec<ObjectId>> {
        let list: String = paths.iter().map(|path| path.quoted(true) + "\n").collect();
        let printed = self.with_filter("clean", forced, |git| {
            let git = git.args(["hash-object", "--stdin-paths"]);
            let git = match self.sink() {
                Sink::Discard => git,
                Sink::Scratch(directory) => git.args(["-w"]).env("GIT_OBJECT_DIRECTORY", directory),
                Sink::Repository => git.args(["-w"]),
            };
            git.feed(list.as_bytes())
        })?;
        let ids: Vec<ObjectId> = String::from_utf8_lossy(&printed)
            .lines()
            .filter_map(parse_object_id)
            .collect();
        (ids.len() == paths.len())
            .then_some(ids)
            .context("git hashed fewer files than it was given")
    }

    /// Writes what a checkout of `id` at `path` would. `attributes` is a tree to take them from, not the disk.
    pub fn smudge(
        &self,
        path: &RepoPath,
        id: ObjectId,
        forced: Option<&str>,
        attributes: Option<ObjectId>,
        out: File,
    ) -> Result<()> {
        self.with_filter("smudge", forced, |mut git| {
            git = git
                .args(["cat-file", "--filters", "--path"])
                .args([platform::to_path(path.as_bytes())])
                .args([id.to_string()]);
            if let Some(tree) = attributes {
                git = git.env("GIT_ATTR_SOURCE", tree.to_string());
            }
            if let Sink::Scratch(directory) = self.sink() {
                git = git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", directory);
            }
            git.0.stdout(out);
            git.run().map(drop)
        })
    }
}
