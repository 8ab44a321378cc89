//! Pathspecs and paths, as git reads them from a command line.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Component, Path};

use anyhow::{Result, bail};
use gix::pathspec::Search;

use super::precompose::Spelling;
use super::repo::Repo;
use crate::model::{Error, ErrorKind, RepoPath};
use crate::platform;

pub struct Pathspec {
    /// `None` matches everything.
    search: Option<RefCell<Search>>,
    /// The patterns as they were typed.
    pub given: Vec<OsString>,
}

impl Pathspec {
    pub fn everything() -> Self {
        Self {
            search: None,
            given: Vec::new(),
        }
    }

    /// No pattern at all matches everything.
    pub fn parse(repo: &Repo, given: &[OsString]) -> Result<Self> {
        if given.is_empty() {
            return Ok(Self::everything());
        }
        let defaults = repo.gix.pathspec_defaults()?;
        let spelling = Spelling::of(repo);
        let prefix = platform::to_path(&spelling.apply(repo.prefix.as_bytes().to_vec()));
        let mut patterns = Vec::new();
        for spec in given {
            let pattern = gix::pathspec::parse(&spelling.apply(platform::to_bytes(spec)), defaults)
                .map_err(|error| invalid(spec, error))?;
            if !pattern.attributes.is_empty() {
                bail!(invalid(spec, "the 'attr' magic is not supported"));
            }
            // Each is tried alone, so that the error can name it.
            Search::from_specs([pattern.clone()], Some(&prefix), repo.root())
                .map_err(|error| invalid(spec, error))?;
            patterns.push(pattern);
        }
        let search = Search::from_specs(patterns, Some(&prefix), repo.root())?;
        Ok(Self {
            search: Some(RefCell::new(search)),
            given: given.to_vec(),
        })
    }

    pub fn is_everything(&self) -> bool {
        self.search.is_none()
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        let Some(search) = &self.search else {
            return true;
        };
        let is_directory = Some(false);
        search
            .borrow_mut()
            .pattern_matching_relative_path(path.as_bstr(), is_directory, &mut |_, _, _, _| false)
            .is_some_and(|found| !found.is_excluded())
    }

    /// Whether it could match `directory`, or any path in it.
    pub fn may_match_within(&self, directory: &RepoPath) -> bool {
        let Some(search) = &self.search else {
            return true;
        };
        let is_directory = Some(true);
        search
            .borrow()
            .can_match_relative_path(directory.as_bstr(), is_directory)
    }

    pub fn as_text(&self) -> Vec<String> {
        self.given
            .iter()
            .map(|spec| spec.to_string_lossy().into_owned())
            .collect()
    }
}

fn invalid(spec: &OsStr, reason: impl Display) -> Error {
    let message = format!("invalid pathspec '{}': {reason}", spec.display());
    Error::new(ErrorKind::Usage, message)
        .hint("give a path inside the repository; 'git help glossary' explains pathspecs")
}

/// A path that the user typed, from the root of the working tree. `None` if it is outside.
pub fn locate(repo: &Repo, typed: &Path) -> Option<RepoPath> {
    let root = repo.root();
    let mut full = root.join(platform::to_path(repo.prefix.as_bytes()));
    for component in typed.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                full.pop();
            }
            component => full.push(component),
        }
    }
    if !full.starts_with(root) {
        // It may lead into the working tree through a symbolic link.
        let directory = platform::real_path(full.parent()?).ok()?;
        full = directory.join(full.file_name()?);
    }
    let inside = full.strip_prefix(root).ok()?;
    let spelled = Spelling::of(repo).apply(platform::to_bytes(inside));
    Some(RepoPath::new(spelled))
}

/// As `locate`, but a path outside the working tree is an error.
pub fn locate_inside(repo: &Repo, typed: &Path) -> Result<RepoPath> {
    let Some(path) = locate(repo, typed) else {
        let message = format!("'{}' is outside the repository", typed.display());
        bail!(Error::new(ErrorKind::Usage, message).hint("give a path inside it"));
    };
    Ok(path)
}
