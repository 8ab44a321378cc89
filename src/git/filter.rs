//! Content filters such as git-lfs. Git runs them, so that a file is stored exactly as `git add` would store it.

use std::fs::File;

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
        let sections = config.plumbing().sections_by_name("filter").into_iter().flatten();
        sections.filter_map(|section| Some(section.header().subsection_name()?.to_string())).collect()
    }

    /// Git falls back to the unfiltered bytes when a filter fails, which would store what it was meant to encrypt.
    fn with_required_filters(&self, direction: &str) -> Git {
        let runs = |name: &String| {
            [direction, "process"]
                .iter()
                .any(|key| self.config_text(&format!("filter.{name}.{key}")).is_some_and(|command| !command.is_empty()))
        };
        let required =
            self.filter_drivers().into_iter().filter(runs).map(|name| format!("filter.{name}.required=true"));
        self.plumbing()
            .args(["-c", "core.safecrlf=false"])
            .args(required.flat_map(|setting| ["-c".to_owned(), setting]))
    }

    /// Stores each path through its filter.
    pub fn clean(&self, paths: &[&RepoPath]) -> Result<Vec<ObjectId>> {
        let git = self.with_required_filters("clean").args(["hash-object", "--stdin-paths"]);
        let git = match self.sink() {
            Sink::Discard => git,
            Sink::Scratch(directory) => git.args(["-w"]).env("GIT_OBJECT_DIRECTORY", directory),
            Sink::Repository => git.args(["-w"]),
        };
        let list: String = paths.iter().map(|path| path.quoted(true) + "\n").collect();
        let printed = String::from_utf8_lossy(&git.feed(list.as_bytes())?).into_owned();
        let ids: Vec<ObjectId> = printed.lines().filter_map(parse_object_id).collect();
        (ids.len() == paths.len()).then_some(ids).context("git hashed fewer files than it was given")
    }

    /// Writes what a checkout of `id` at `path` would. `attributes` is a tree to take them from, not the disk.
    pub fn smudge(&self, path: &RepoPath, id: ObjectId, attributes: Option<ObjectId>, out: File) -> Result<()> {
        let mut git = self.with_required_filters("smudge").args(["cat-file", "--filters", "--path"]);
        git = git.args([platform::to_path(path.as_bytes())]).args([id.to_string()]);
        if let Some(tree) = attributes {
            git = git.env("GIT_ATTR_SOURCE", tree.to_string());
        }
        if let Sink::Scratch(directory) = self.sink() {
            git = git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", directory);
        }
        git.0.stdout(out);
        git.run().map(drop)
    }
}
