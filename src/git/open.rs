//! Finding a repository, and refusing those that we could damage.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use gix::bstr::{BString, ByteSlice};

use super::Repo;
use crate::model::{Observer, RepoPath, refuse};
use crate::platform;

/// gix opens a repository whatever its extensions; git refuses those that it does not know, and so do we.
const KNOWN_EXTENSIONS: [&str; 8] = [
    "noop",
    "noop-v1",
    "objectformat",
    "partialclone",
    "preciousobjects",
    "refstorage",
    "relativeworktrees",
    "worktreeconfig",
];

impl Repo {
    /// The repository that git would use in `directory`, `GIT_DIR` and its kin included.
    pub fn discover(directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        let search = gix::discover::upwards::Options {
            match_ceiling_dir_or_error: false,
            ..Default::default()
        };
        let found = gix::discover_with_environment_overrides_opts(directory, search, options());
        let mut gix = found.map_err(|error| explain(directory, &error))?;
        // With only GIT_DIR set, as in the hooks of a linked worktree, git takes this directory as the root.
        let set = |name| std::env::var_os(name).is_some();
        let configured = gix.config_snapshot().string("core.worktree").is_some();
        if set("GIT_DIR")
            && !set("GIT_WORK_TREE")
            && !configured
            && !gix.is_bare()
            && !is_inside(&gix, directory)
        {
            gix.set_workdir(directory.to_owned())?;
        }
        Self::new(gix, directory, observer)
    }

    /// The repository that holds `directory`, whatever the environment names.
    pub fn open(directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        let found = gix::discover_opts(directory, Default::default(), options());
        Self::new(
            found.map_err(|error| explain(directory, &error))?,
            directory,
            observer,
        )
    }

    /// The repository whose working tree is `path` in ours.
    pub fn open_nested(&self, path: &RepoPath) -> Result<Self> {
        let root = self.on_disk(path)?;
        let mut gix =
            gix::open_opts(root.join(".git"), options()).map_err(|error| explain(&root, &error))?;
        gix.set_workdir(root.clone())?;
        Self::new(gix, &root, self.observer.clone())
    }

    fn new(
        mut gix: gix::Repository,
        directory: &Path,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let reftable = check_format(&gix)?;
        // A replacement would make a checkpoint read as something other than what was saved.
        gix.objects.ignore_replacements = true;
        let real = |path: &Path| platform::real_path(&gix.current_dir().join(path));
        let workdir: Option<PathBuf> = gix.workdir().map(real).transpose()?;
        let directory = real(directory)?;
        let inside = workdir
            .as_ref()
            .and_then(|root| directory.strip_prefix(root).ok());
        Ok(Self {
            git_dir: real(gix.git_dir())?,
            common_dir: real(gix.common_dir())?,
            prefix: RepoPath::new(inside.map(platform::to_bytes).unwrap_or_default()),
            workdir,
            gix,
            observer,
            reftable,
            staged: Default::default(),
            passing_view: Default::default(),
            walked: Default::default(),
            worktree_id: Default::default(),
        })
    }
}

fn is_inside(gix: &gix::Repository, directory: &Path) -> bool {
    let real = |path: &Path| platform::real_path(path).ok();
    gix.workdir()
        .and_then(real)
        .zip(real(directory))
        .is_some_and(|(root, directory)| directory.starts_with(root))
}

fn options() -> gix::open::Options {
    let parameters = std::env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    gix::open::Options::default()
        .bail_if_untrusted(true)
        .cli_overrides(split_parameters(parameters.as_encoded_bytes()))
}

/// `git -c` reaches us as shell-quoted words, which gix does not read.
fn split_parameters(text: &[u8]) -> Vec<BString> {
    let (mut words, mut word, mut quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = text.iter().chain(b" ").copied();
    let mut previous = b' ';
    while let Some(byte) = bytes.next() {
        match byte {
            b'\'' => quoted = !quoted,
            b'\\' if !quoted => word.extend(bytes.next()),
            b' ' if !quoted => {
                // `'key'=` is a key with no value, which means true.
                if previous == b'=' {
                    word.extend(b"true");
                }
                words.extend(
                    Some(BString::from(std::mem::take(&mut word))).filter(|word| !word.is_empty()),
                );
            }
            _ => word.push(byte),
        }
        previous = byte;
    }
    words
}

/// Returns whether refs are in a reftable.
fn check_format(gix: &gix::Repository) -> Result<bool> {
    let config = gix.config_snapshot();
    let unsupported = |what: String| {
        refuse(format!(
            "this repository uses {what}, which git-checkpoint cannot write safely"
        ))
        .hint("upgrade git-checkpoint; nothing was changed")
    };
    match config.integer("core.repositoryFormatVersion").unwrap_or(0) {
        0 => return Ok(false),
        1 => {}
        version => bail!(unsupported(format!("format version {version}"))),
    }
    for section in config
        .plumbing()
        .sections_by_name("extensions")
        .into_iter()
        .flatten()
    {
        for name in section
            .body()
            .value_names()
            .map(|name| name.to_string().to_lowercase())
        {
            if !KNOWN_EXTENSIONS.contains(&name.as_str()) {
                bail!(unsupported(format!("the extension '{name}'")));
            }
        }
    }
    match config
        .string("extensions.refStorage")
        .as_ref()
        .map(|storage| storage.as_bytes())
    {
        None | Some(b"files") => Ok(false),
        Some(b"reftable") => Ok(true),
        Some(other) => bail!(unsupported(format!(
            "the ref storage '{}'",
            other.as_bstr()
        ))),
    }
}

/// Git's own account of why it cannot work here is the one that users know.
fn explain(directory: &Path, error: &gix::Error) -> anyhow::Error {
    let complaint = super::command::complaint_about(directory);
    match complaint
        .as_deref()
        .map(|text| text.trim().trim_start_matches("fatal: "))
    {
        Some(text) if text.starts_with("not a git repository") => refuse(text)
            .hint("run this inside a repository, or make one with 'git init'")
            .into(),
        Some(text) => refuse(text).into(),
        None => refuse(format!(
            "cannot open the repository at '{}': {error}",
            directory.display()
        ))
        .hint("check that git is installed, and that 'git status' works there")
        .into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn parameters_are_unquoted() {
        let words =
            super::split_parameters(br"'a.b'='x y' 'c.d'= 'e.f'='it'\''s' 'g.h'='' 'old.style=1'");
        assert_eq!(
            words,
            ["a.b=x y", "c.d=true", "e.f=it's", "g.h=", "old.style=1"]
        );
    }
}
