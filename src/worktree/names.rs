//! Names that git rejects, and names that a filesystem would mistake for others.

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use gix::validate::path::component::{Mode, Options};
use unicode_normalization::UnicodeNormalization;

use crate::git::Repo;
use crate::model::{Error, ErrorKind, RepoPath};
use crate::{platform, settings};

/// What a name belongs to. Git has further rules for the names of links.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameOf {
    Link,
    FileOrDirectory,
}

const ANY_SYSTEM: Options = Options {
    protect_windows: false,
    protect_hfs: true,
    protect_ntfs: true,
};

const WINDOWS: Options = Options {
    protect_windows: true,
    ..ANY_SYSTEM
};

/// Why git would not have `name` in a tree on any system.
pub fn flaw(name: &[u8], owner: NameOf) -> Option<String> {
    validate(name, owner, ANY_SYSTEM)
}

fn validate(name: &[u8], owner: NameOf, options: Options) -> Option<String> {
    let mode = match owner {
        NameOf::Link => Some(Mode::Symlink),
        NameOf::FileOrDirectory => None,
    };
    // Windows takes a backslash for a slash, so git looks for `.git` on both sides of one.
    let parts = name
        .split_str("\\")
        .filter(|part| part.len() < name.len() && !matches!(*part, b"" | b"." | b".."));
    for part in parts.chain([name]) {
        if let Err(error) = gix::validate::path::component(part.as_bstr(), mode, options) {
            return Some(error.to_string().to_lowercase());
        }
    }
    None
}

/// How this working tree's filesystem treats names, by what git found out when it made the repository.
pub struct Naming {
    folds_case: bool,
    normalises: bool,
    windows: bool,
}

impl Naming {
    pub fn of(repo: &Repo) -> Result<Self> {
        let config = repo.config();
        Ok(Self {
            folds_case: config.flag("core.ignoreCase", false)?,
            normalises: config.flag("core.precomposeUnicode", false)? || cfg!(target_os = "macos"),
            windows: settings::WINDOWS_NAMES.get(repo)? || cfg!(windows),
        })
    }

    /// Refuses a path that is not safe to write here.
    pub fn check(&self, path: &RepoPath, owner: NameOf) -> Result<()> {
        let (directory, name) = path.split();
        if path.as_bytes().contains(&b'/') {
            for parent in directory.split_str("/") {
                self.check_part(path, parent, NameOf::FileOrDirectory)?;
            }
        }
        self.check_part(path, name, owner)
    }

    fn check_part(&self, path: &RepoPath, part: &[u8], owner: NameOf) -> Result<()> {
        if let Some(flaw) = flaw(part, owner) {
            let message = format!("the checkpoint has the unsafe path '{path}': {flaw}");
            bail!(Error::new(ErrorKind::Damaged, message).hint(
                "nothing was changed; git-checkpoint never stores such a path, so do not trust its source"
            ));
        }
        if self.windows
            && let Some(flaw) = validate(part, owner, WINDOWS)
        {
            let message = format!("Windows cannot hold the path '{path}': {flaw}");
            bail!(
                Error::new(ErrorKind::Unsupported, message)
                    .hint("nothing was changed; leave it out with '-- :!PATH'")
            );
        }
        Ok(())
    }

    /// Whether two different names can mean one file.
    pub fn folds_names(&self) -> bool {
        self.folds_case || self.normalises
    }

    /// The result is the same for any two names that mean one file.
    pub fn fold(&self, name: &[u8]) -> Vec<u8> {
        let Ok(text) = name.to_str() else {
            return name.to_ascii_lowercase();
        };
        let mut folded = text.to_owned();
        if self.normalises {
            folded = folded.nfd().collect();
        }
        if self.folds_case {
            folded = folded.to_lowercase();
        }
        folded.into_bytes()
    }
}

/// The path of the git directory, if it is inside the working tree. It need not be named `.git`.
pub fn git_directory_inside(repo: &Repo) -> Result<Option<RepoPath>> {
    let inside = repo.common_dir.strip_prefix(repo.workdir()?).ok();
    Ok(inside.map(|path| RepoPath::new(platform::to_bytes(path))))
}
