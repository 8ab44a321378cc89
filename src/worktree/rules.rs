//! Ignore rules and attributes, as git applies them.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::attrs::StateRef;
use gix::attrs::search::Outcome;
use gix::index::entry::{Flags, Mode};
use gix::worktree::stack::state::{attributes, ignore};

use crate::git::ObjectBuffer;
use crate::git::Repo;
use crate::model::{BlobId, RepoPath};

/// What `git add` would do to a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conversion {
    None,
    /// CRLF becomes LF. If `automatic`, only in text whose blob in the index has no CR.
    LineEndings {
        automatic: bool,
    },
    /// By its place among the configured filters.
    Filter(usize),
}

pub struct Rules<'a> {
    repo: &'a Repo,
    /// Rule files that are read from blobs.
    blobs: gix::index::State,
    from_disk: bool,
    excludes: Option<gix::AttributeStack<'a>>,
    attributes: Option<(gix::AttributeStack<'a>, Outcome)>,
    drivers: Vec<String>,
    autocrlf: bool,
}

impl<'a> Rules<'a> {
    /// The rules on disk, with `fallbacks` for the files that are not there.
    pub fn on_disk(repo: &'a Repo, fallbacks: &[(RepoPath, BlobId)]) -> Self {
        Self {
            from_disk: true,
            ..Self::in_blobs(repo, fallbacks)
        }
    }

    fn in_blobs(repo: &'a Repo, files: &[(RepoPath, BlobId)]) -> Self {
        let mut blobs = gix::index::State::new(repo.hash());
        for (path, id) in files {
            let flags = Flags::EXTENDED | Flags::SKIP_WORKTREE;
            blobs.dangerously_push_entry(
                Default::default(),
                id.0,
                flags,
                Mode::FILE,
                path.as_bstr(),
            );
        }
        blobs.sort_entries();
        let autocrlf = repo.config_flag("core.autocrlf", false).unwrap_or(true);
        Self {
            repo,
            blobs,
            from_disk: false,
            excludes: None,
            attributes: None,
            drivers: repo.filter_drivers(),
            autocrlf,
        }
    }

    pub fn is_ignored(&mut self, path: &RepoPath, directory: bool) -> Result<bool> {
        let source = if self.from_disk {
            ignore::Source::WorktreeThenIdMappingIfNotSkipped
        } else {
            ignore::Source::IdMapping
        };
        let stack = match &mut self.excludes {
            Some(stack) => stack,
            empty => empty.insert(self.repo.gix.excludes(&self.blobs, None, source)?),
        };
        let found = stack.at_entry(
            path.as_bstr(),
            Some(if directory { Mode::DIR } else { Mode::FILE }),
        );
        Ok(found
            .with_context(|| format!("cannot read the ignore rules for '{path}'"))?
            .is_excluded())
    }

    pub fn conversion(&mut self, path: &RepoPath) -> Result<Conversion> {
        let (stack, outcome) = match &mut self.attributes {
            Some(ready) => ready,
            empty => {
                let source = if self.from_disk {
                    attributes::Source::WorktreeThenIdMapping
                } else {
                    attributes::Source::IdMapping
                };
                let stack = self.repo.gix.attributes_only(&self.blobs, source)?;
                let outcome = stack.selected_attribute_matches(["filter", "text", "eol"]);
                empty.insert((stack, outcome))
            }
        };
        let found = stack.at_entry(path.as_bstr(), Some(Mode::FILE));
        found
            .with_context(|| format!("cannot read the attributes of '{path}'"))?
            .matching_attributes(outcome);
        let mut states = outcome.iter_selected().map(|found| found.assignment.state);
        let [filter, text, eol] = [(); 3].map(|()| states.next().unwrap_or(StateRef::Unspecified));
        if let Some(driver) = filter
            .as_bstr()
            .and_then(|name| self.drivers.iter().position(|driver| driver == name))
        {
            return Ok(Conversion::Filter(driver));
        }
        Ok(match text {
            StateRef::Unset => Conversion::None,
            StateRef::Value(_) => Conversion::LineEndings { automatic: true },
            _ if text == StateRef::Set || eol.as_bstr().is_some() => {
                Conversion::LineEndings { automatic: false }
            }
            _ if self.autocrlf => Conversion::LineEndings { automatic: true },
            _ => Conversion::None,
        })
    }

    /// The filter of `path`, if git would not find it in the files on disk.
    pub fn filter_to_force(&mut self, path: &RepoPath) -> Result<Option<String>> {
        let Conversion::Filter(driver) = self.conversion(path)? else {
            return Ok(None);
        };
        let is_missing = |file: RepoPath| {
            self.blobs.entry_by_path(file.as_bstr()).is_some()
                && self.repo.on_disk(&file).is_ok_and(|file| !file.is_file())
        };
        Ok(
            (!self.from_disk || files_above([path], b".gitattributes").any(is_missing))
                .then(|| self.drivers[driver].clone()),
        )
    }

    /// The rule files of one `name` that `tree` has for `paths`.
    pub fn in_tree<'p>(
        repo: &'a ObjectBuffer,
        tree: ObjectId,
        name: &[u8],
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Result<Self> {
        let mut files = Vec::new();
        for path in files_above(paths, name) {
            let usable = repo
                .entry_at(tree, &path)?
                .filter(|entry| entry.has_blob() && repo.gix.has_object(entry.id));
            files.extend(usable.map(|entry| (path, BlobId(entry.id))));
        }
        Ok(Self::in_blobs(repo, &files))
    }

    pub fn may_filter(&self) -> bool {
        !self.drivers.is_empty()
    }
}

/// `name` in each directory above any of `paths`.
fn files_above<'p>(
    paths: impl IntoIterator<Item = &'p RepoPath>,
    name: &[u8],
) -> impl Iterator<Item = RepoPath> {
    let directories: BTreeSet<&[u8]> = paths
        .into_iter()
        .flat_map(RepoPath::ancestors_and_root)
        .collect();
    directories
        .into_iter()
        .map(|directory| RepoPath::new(directory).join(name))
}

/// A digest of the settings, outside the working tree, that decide what is ignored.
pub fn ignore_key(repo: &Repo) -> u64 {
    key(
        repo,
        ("core.excludesFile", "ignore"),
        "exclude",
        vec!["core.ignoreCase".into(), "core.sparseCheckout".into()],
    )
}

/// A digest of the settings, outside the working tree, that decide how a file is stored.
pub fn attributes_key(repo: &Repo) -> u64 {
    let mut settings = ["core.autocrlf", "core.fileMode", "core.symlinks"]
        .map(String::from)
        .to_vec();
    for driver in repo.filter_drivers() {
        settings.extend(["clean", "process"].map(|command| format!("filter.{driver}.{command}")));
    }
    key(
        repo,
        ("core.attributesFile", "attributes"),
        "attributes",
        settings,
    )
}

fn key(
    repo: &Repo,
    (setting, global_name): (&str, &str),
    local_name: &str,
    settings: Vec<String>,
) -> u64 {
    let home = crate::platform::config_home();
    let configured = repo
        .config_path(setting)
        .map(|path| repo.workdir().map_or(path.clone(), |root| root.join(&path)));
    let global = configured.or(home.map(|home| home.join("git").join(global_name)));
    let files = global
        .into_iter()
        .chain([repo.common_dir.join("info").join(local_name)]);
    // By content, since such a file may be written twice within one tick of the clock.
    let contents: Vec<_> = files.map(|file| std::fs::read(file).ok()).collect();
    let values: Vec<_> = settings
        .iter()
        .map(|setting| (setting, repo.config_text(setting)))
        .collect();
    xxhash_rust::xxh3::xxh3_64(format!("{values:?} {contents:?}").as_bytes())
}
