//! Finding a repository, and refusing those that we could damage.

use std::path::Path;

use anyhow::{Result, bail};
use gix::bstr::BString;

use super::command::why_git_refuses;
use crate::model::{Error, ErrorKind};
use crate::platform;

/// gix opens a repository whatever its extensions. Git refuses those that it does not know, and so do we.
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RefStorage {
    Files,
    /// gix can neither read nor write it, so every use of a ref goes through git.
    Reftable,
}

/// The repository that git would use in `directory`.
pub fn with_environment(directory: &Path) -> Result<gix::Repository> {
    let search = gix::discover::upwards::Options {
        match_ceiling_dir_or_error: false,
        ..Default::default()
    };
    let mut gix = gix::discover_with_environment_overrides_opts(directory, search, options())
        .map_err(|error| explain(directory, &error))?;

    // With only GIT_DIR set, as in the hooks of a linked worktree, git takes this directory as the root.
    let only_git_dir_is_set = std::env::var_os("GIT_DIR").is_some()
        && std::env::var_os("GIT_WORK_TREE").is_none()
        && gix.config_snapshot().string("core.worktree").is_none();
    if only_git_dir_is_set && !gix.is_bare() && !is_in_workdir(&gix, directory) {
        gix.set_workdir(directory.to_owned())?;
    }
    Ok(gix)
}

/// The repository that holds `directory`.
pub fn containing(directory: &Path) -> Result<gix::Repository> {
    let found = gix::discover_opts(directory, Default::default(), options());
    Ok(found.map_err(|error| explain(directory, &error))?)
}

/// The repository whose working tree is `root`.
pub fn rooted_at(root: &Path) -> Result<gix::Repository> {
    let opened = gix::open_opts(root.join(".git"), options());
    let mut gix = opened.map_err(|error| explain(root, &error))?;
    gix.set_workdir(root.to_owned())?;
    Ok(gix)
}

fn is_in_workdir(gix: &gix::Repository, directory: &Path) -> bool {
    let Some(Ok(root)) = gix.workdir().map(platform::real_path) else {
        return false;
    };
    platform::real_path(directory).is_ok_and(|directory| directory.starts_with(root))
}

fn options() -> gix::open::Options {
    let parameters = std::env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    gix::open::Options::default()
        .bail_if_untrusted(true)
        .cli_overrides(split_parameters(parameters.as_encoded_bytes()))
}

/// `git -c` reaches us as shell-quoted words, which gix does not read.
fn split_parameters(text: &[u8]) -> Vec<BString> {
    let mut words = Vec::new();
    let mut word = Vec::new();
    let mut in_quotes = false;
    let mut previous = b' ';
    let mut bytes = text.iter().chain(b" ").copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\'' => in_quotes = !in_quotes,
            b'\\' if !in_quotes => word.extend(bytes.next()),
            b' ' if !in_quotes => {
                // `'key'=` is a key with no value, which means true.
                if previous == b'=' {
                    word.extend(b"true");
                }
                if !word.is_empty() {
                    words.push(BString::from(std::mem::take(&mut word)));
                }
            }
            _ => word.push(byte),
        }
        previous = byte;
    }
    words
}

/// Refuses a repository format that we do not know, and says how the refs are stored.
pub fn check_format(gix: &gix::Repository) -> Result<RefStorage> {
    let config = gix.config_snapshot();
    match config.integer("core.repositoryFormatVersion").unwrap_or(0) {
        0 => return Ok(RefStorage::Files),
        1 => {}
        version => bail!(unsupported(&format!("format version {version}"))),
    }

    let sections = config.plumbing().sections_by_name("extensions");
    for section in sections.into_iter().flatten() {
        for name in section.body().value_names() {
            let name = name.to_string().to_lowercase();
            if !KNOWN_EXTENSIONS.contains(&name.as_str()) {
                bail!(unsupported(&format!("the extension '{name}'")));
            }
        }
    }

    let storage = config.string("extensions.refStorage");
    match storage.map(|name| name.to_string()).as_deref() {
        None | Some("files") => Ok(RefStorage::Files),
        Some("reftable") => Ok(RefStorage::Reftable),
        Some(other) => bail!(unsupported(&format!("the ref storage '{other}'"))),
    }
}

fn unsupported(feature: &str) -> Error {
    let message =
        format!("this repository uses {feature}, which git-checkpoint cannot write safely");
    Error::new(ErrorKind::Unsupported, message).hint("upgrade git-checkpoint; nothing was changed")
}

/// Git's own account of why it cannot work here is the one that users know.
fn explain(directory: &Path, error: &gix::Error) -> Error {
    let Some(said) = why_git_refuses(directory) else {
        let directory = directory.display();
        let message = format!("cannot open the repository at '{directory}': {error}");
        return Error::new(ErrorKind::NoRepository, message)
            .hint("check that git is installed, and that 'git status' works there");
    };
    let message = said.trim().trim_start_matches("fatal: ");
    let error = Error::new(ErrorKind::NoRepository, message);
    if message.starts_with("not a git repository") {
        return error.hint("run this inside a repository, or make one with 'git init'");
    }
    error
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
