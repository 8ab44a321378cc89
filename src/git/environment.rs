//! The variables that say where a repository keeps its objects and refs. They hold for that one repository, and for
//! none that is nested in it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gix::bstr::{BString, ByteSlice};
use gix::quote::ansi_c;
use tempfile::TempDir;

use super::command::Git;
use crate::model::{Error, ErrorKind};
use crate::platform::{self, disk};

pub const OBJECT_DIRECTORY: &str = "GIT_OBJECT_DIRECTORY";
pub const COMMON_DIRECTORY: &str = "GIT_COMMON_DIR";
const ALTERNATES: &str = "GIT_ALTERNATE_OBJECT_DIRECTORIES";
const QUARANTINE: &str = "GIT_QUARANTINE_PATH";
const REF_STORAGE: &str = "GIT_REFERENCE_BACKEND";

/// Only git needs to understand these.
const PASSED_ON: [&str; 4] = [
    QUARANTINE,
    REF_STORAGE,
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
];

const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

#[derive(Clone, Default)]
pub struct Environment {
    objects_dir: Option<PathBuf>,
    alternates: Vec<PathBuf>,
    common_dir: Option<PathBuf>,
    passed_on: Vec<(&'static str, OsString)>,
}

impl Environment {
    /// That of this process. Relative paths start at `base`.
    pub fn read(base: &Path) -> Self {
        let directory_in = |variable| platform::directory_in(variable).map(|path| base.join(path));
        let list = env::var_os(ALTERNATES).unwrap_or_default();
        let alternates = split_list(list.as_encoded_bytes());
        let alternates = alternates.iter().map(|path| platform::to_path(path));
        let mut passed_on = Vec::new();
        for variable in PASSED_ON {
            if let Some(value) = env::var_os(variable) {
                passed_on.push((variable, value));
            }
        }
        Self {
            objects_dir: directory_in(OBJECT_DIRECTORY),
            alternates: alternates.map(|path| base.join(path)).collect(),
            common_dir: directory_in(COMMON_DIRECTORY),
            passed_on,
        }
    }

    /// Where new objects go, if not in the git directory.
    pub fn objects_dir(&self) -> Option<&Path> {
        self.objects_dir.as_deref()
    }

    /// Whether the refs may be somewhere that only git knows.
    pub fn moves_refs(&self) -> bool {
        self.has(REF_STORAGE)
    }

    /// In a `pre-receive` hook, new objects go to a directory that git may throw away.
    pub fn is_quarantined(&self) -> bool {
        self.has(QUARANTINE)
    }

    fn has(&self, variable: &str) -> bool {
        self.passed_on.iter().any(|(name, _)| *name == variable)
    }

    /// gix knows a common directory only from the file `commondir`.
    pub fn check_common_dir(&self, found: &Path) -> Result<()> {
        let Some(named) = &self.common_dir else {
            return Ok(());
        };
        if platform::real_path(named).is_ok_and(|named| named == found) {
            return Ok(());
        }
        bail!(unsupported_common_dir())
    }

    /// Makes gix read the objects that git would. The result must live for as long as `gix` is used.
    pub fn attach_objects(
        &self,
        gix: &mut gix::Repository,
        objects_dir: &Path,
    ) -> Result<Option<TempDir>> {
        if self.alternates.is_empty() {
            if self.objects_dir.is_some() {
                *gix.objects = gix::odb::at(objects_dir, gix.object_hash())?;
            }
            return Ok(None);
        }
        // gix takes alternates only from a file, and the repository's own is not ours to change.
        let view = tempfile::tempdir().context("cannot make a temporary directory")?;
        let mut lines = vec![quoted(objects_dir)];
        let existing = self.alternates.iter().filter(|path| path.is_dir());
        lines.extend(existing.map(|path| quoted(path)));
        disk::make_directories(&view.path().join("info"))?;
        let file = view.path().join("info/alternates");
        disk::overwrite(&file, &gix::bstr::join("\n", lines))?;
        *gix.objects = gix::odb::at(view.path(), gix.object_hash())?;
        Ok(Some(view))
    }

    pub fn pass_to(&self, mut git: Git) -> Git {
        for (variable, value) in &self.passed_on {
            git = git.env(variable, value);
        }
        if let Some(directory) = &self.objects_dir {
            git = git.env(OBJECT_DIRECTORY, directory);
        }
        if self.alternates.is_empty() {
            return git;
        }
        git.env(ALTERNATES, join_list(&self.alternates))
    }

    /// Makes `git` read the objects in `directory` too.
    pub fn add_alternate(&self, git: Git, directory: &Path) -> Git {
        let mut alternates = self.alternates.clone();
        alternates.push(directory.to_owned());
        git.env(ALTERNATES, join_list(&alternates))
    }
}

pub fn unsupported_common_dir() -> Error {
    let message = "GIT_COMMON_DIR is set, and git-checkpoint cannot follow it to another directory";
    Error::new(ErrorKind::Unsupported, message)
        .hint("unset it, and make the worktree with 'git worktree add'; nothing was changed")
}

fn quoted(path: &Path) -> BString {
    ansi_c::quote(platform::to_bytes(path).as_bstr()).into_owned()
}

fn join_list(paths: &[PathBuf]) -> OsString {
    let mut entries = Vec::new();
    for path in paths {
        // Quoting leaves only ASCII.
        let entry = quoted(path).to_string();
        if entry.starts_with('"') {
            entries.push(entry);
        } else {
            entries.push(format!("\"{entry}\""));
        }
    }
    entries.join(LIST_SEPARATOR).into()
}

/// An entry that holds the separator is in double quotes.
fn split_list(mut rest: &[u8]) -> Vec<BString> {
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let mut length = rest.find(LIST_SEPARATOR).unwrap_or(rest.len());
        let mut entry = BString::from(&rest[..length]);
        if rest.starts_with(b"\"")
            && let Ok((unquoted, consumed)) = ansi_c::undo(rest.as_bstr())
        {
            entry = unquoted.into_owned();
            length = consumed;
        }
        if !entry.is_empty() {
            entries.push(entry);
        }
        rest = rest.get(length + 1..).unwrap_or_default();
    }
    entries
}
