//! Pathspecs, as git reads them.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Result, bail};
use gix::pathspec::Search;

use super::Repo;
use crate::model::{RepoPath, bad_usage};
use crate::platform;

pub struct Pathspec {
    /// `None` matches everything.
    search: Option<RefCell<Search>>,
    pub given: Vec<OsString>,
}

impl Pathspec {
    pub fn everything() -> Self {
        Self {
            search: None,
            given: Vec::new(),
        }
    }

    pub fn is_everything(&self) -> bool {
        self.search.is_none()
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.search.as_ref().is_none_or(|search| {
            let mut search = search.borrow_mut();
            let found = search.pattern_matching_relative_path(
                path.as_bstr(),
                Some(false),
                &mut |_, _, _, _| false,
            );
            found.is_some_and(|found| !found.is_excluded())
        })
    }

    pub fn as_text(&self) -> Vec<String> {
        self.given
            .iter()
            .map(|spec| spec.to_string_lossy().into_owned())
            .collect()
    }
}

impl Repo {
    pub fn pathspec(&self, given: &[OsString]) -> Result<Pathspec> {
        if given.is_empty() {
            return Ok(Pathspec::everything());
        }
        let invalid = |spec: &OsStr, why: String| {
            bad_usage(format!("invalid pathspec '{}': {why}", spec.display()))
                .hint("give a path inside the repository; 'git help glossary' explains pathspecs")
        };
        let defaults = self.gix.pathspec_defaults()?;
        let (prefix, root) = (
            platform::to_path(self.prefix.as_bytes()),
            self.workdir.as_ref().unwrap_or(&self.git_dir),
        );
        let mut patterns = Vec::new();
        for spec in given {
            let pattern = gix::pathspec::parse(&platform::to_bytes(spec), defaults);
            let pattern = pattern.map_err(|error| invalid(spec, error.to_string()))?;
            if !pattern.attributes.is_empty() {
                bail!(invalid(spec, "the 'attr' magic is not supported".into()));
            }
            Search::from_specs([pattern.clone()], Some(&prefix), root)
                .map_err(|error| invalid(spec, error.to_string()))?;
            patterns.push(pattern);
        }
        let search = Search::from_specs(patterns, Some(&prefix), root)?;
        Ok(Pathspec {
            search: Some(RefCell::new(search)),
            given: given.to_vec(),
        })
    }

    /// A path that the user typed, from the root of the working tree. `None` if it is outside.
    pub fn locate(&self, typed: &Path) -> Option<RepoPath> {
        let root = self.workdir.as_ref().unwrap_or(&self.git_dir);
        let mut full = root.join(platform::to_path(self.prefix.as_bytes()));
        for part in typed.components() {
            match part {
                std::path::Component::ParentDir => drop(full.pop()),
                std::path::Component::CurDir => {}
                part => full.push(part),
            }
        }
        let real = || {
            Some(
                platform::real_path(full.parent()?)
                    .ok()?
                    .join(full.file_name()?),
            )
        };
        let full = if full.starts_with(root) {
            full.clone()
        } else {
            real()?
        };
        full.strip_prefix(root)
            .ok()
            .map(|inside| RepoPath::new(platform::to_bytes(inside)))
    }

    pub fn locate_inside(&self, typed: &Path) -> Result<RepoPath> {
        self.locate(typed).ok_or_else(|| {
            bad_usage(format!("'{}' is outside the repository", typed.display()))
                .hint("give a path inside it")
                .into()
        })
    }
}
