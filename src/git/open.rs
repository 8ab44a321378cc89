//! Finding the repository that git would, and refusing those that git refuses or that we could damage.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use gix::config::Source;
use gix::config::file::Metadata;
use gix::sec::Trust;

use super::command::Git;
use super::config_sources;
use super::environment::{self, COMMON_DIRECTORY, Environment, OBJECT_DIRECTORY};
use crate::model::{Error, ErrorKind};
use crate::platform;

/// gix opens a repository whatever its extensions. Git refuses those that it does not know, and so do we.
/// `compatObjectFormat` is left out, since it asks for a second name for each object that is written.
const KNOWN_EXTENSIONS: [&str; 9] = [
    "noop",
    "noop-v1",
    "objectformat",
    "partialclone",
    "preciousobjects",
    "refstorage",
    "relativeworktrees",
    "submodulepathconfig",
    "worktreeconfig",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RefStorage {
    Files,
    /// A reftable, or refs outside the git directory. gix can neither read nor write them, so git does both.
    Reftable,
}

/// How a directory leads to a repository.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// As in git, following `GIT_DIR` and the like.
    Environment,
    /// Upwards, whichever repository the environment names.
    Upwards,
    /// The directory is the root of the working tree, and the environment is about some other repository.
    Root,
}

pub struct Found {
    pub gix: gix::Repository,
    pub environment: Environment,
}

pub fn find(directory: &Path, search: Search) -> Result<Found> {
    let mut gix = match find_with_gix(directory, search, options(search)) {
        Ok(gix) if !git_may_disagree(&gix, search) => gix,
        _ => find_with_git(directory, search)?,
    };
    if search == Search::Root || takes_directory_as_root(&gix, directory, search) {
        gix.set_workdir(directory.to_owned())?;
    }
    let environment = environment_of(&gix, directory, search)?;
    Ok(Found { gix, environment })
}

fn options(search: Search) -> gix::open::Options {
    let options = config_sources::add_to(gix::open::Options::default().bail_if_untrusted(true));
    if search == Search::Environment {
        return options;
    }
    // This copy also ignores GIT_WORK_TREE, GIT_SHALLOW_FILE and the like.
    options.clone_without_trust()
}

fn find_with_gix(
    directory: &Path,
    search: Search,
    options: gix::open::Options,
) -> gix::Result<gix::Repository> {
    let mut limits = gix::discover::upwards::Options {
        match_ceiling_dir_or_error: false,
        ..Default::default()
    };
    match search {
        Search::Environment => {
            gix::discover_with_environment_overrides_opts(directory, limits, options)
        }
        Search::Upwards => {
            let across = env::var_os("GIT_DISCOVERY_ACROSS_FILESYSTEM").unwrap_or_default();
            limits.cross_fs = gix::config::Boolean::try_from(across).is_ok_and(bool::from);
            gix::discover_opts(directory, limits.apply_environment(), options)
        }
        Search::Root => gix::open_opts(directory.join(".git"), options),
    }
}

/// Whether git might refuse the repository that gix has accepted, or find another.
fn git_may_disagree(gix: &gix::Repository, search: Search) -> bool {
    if search == Search::Environment && is_set(OBJECT_DIRECTORY) {
        return true;
    }
    if search != Search::Root && is_at_ceiling(gix) {
        return true;
    }
    let snapshot = gix.config_snapshot();
    if gix.workdir().is_none() && snapshot.string("safe.bareRepository").is_some() {
        return true;
    }
    // gix reads no `safe.directory` from the command line, and only a recent git knows `DIRECTORY/*`.
    let config = snapshot.plumbing();
    let outside_files = config.strings_filter("safe.directory", |origin| origin.path.is_none());
    let all = config.strings("safe.directory").unwrap_or_default();
    if outside_files.is_none() && !all.iter().any(|value| value.ends_with(b"/*")) {
        return false;
    }
    let mut directories = gix.workdir().into_iter().chain([gix.git_dir()]);
    directories.any(|path| Trust::from_path_ownership(path).ok() != Some(Trust::Full))
}

/// gix looks into a directory of GIT_CEILING_DIRECTORIES, where git stops short of it.
fn is_at_ceiling(gix: &gix::Repository) -> bool {
    let Some(ceilings) = env::var_os("GIT_CEILING_DIRECTORIES") else {
        return false;
    };
    let root = gix.workdir().unwrap_or(gix.git_dir());
    env::split_paths(&ceilings).any(|ceiling| is_same_directory(&ceiling, root))
}

/// Lets git decide which repository this is, and whether it is to be trusted.
fn find_with_git(directory: &Path, search: Search) -> Result<gix::Repository> {
    let git_dir = ask_for_git_dir(directory, search)?;
    let trusting = options(search).with_enforced_trust(Trust::Full);
    let found = if search == Search::Environment && is_set("GIT_DIR") {
        // gix misreads `GIT_DIR=.`, which git gives to the hooks that receive a push.
        gix::open_opts(&git_dir, trusting.open_path_as_is(true))
    } else {
        find_with_gix(directory, search, trusting)
    };
    let reason = match found {
        Ok(gix) if is_same_directory(gix.git_dir(), &git_dir) => return Ok(gix),
        Ok(gix) => format!("git does not accept '{}'", gix.git_dir().display()),
        Err(error) => error.to_string(),
    };
    if search == Search::Environment && is_set(COMMON_DIRECTORY) {
        bail!(environment::unsupported_common_dir());
    }
    if search == Search::Environment && is_set(OBJECT_DIRECTORY) {
        let message = format!("GIT_OBJECT_DIRECTORY is set, and {reason}");
        let usual = git_dir.join("objects");
        let hint = format!("'{}' must exist, even if it is empty", usual.display());
        bail!(Error::new(ErrorKind::Unsupported, message).hint(hint));
    }
    bail!(cannot_open(directory, &reason))
}

/// If git refuses, the error is its own account, which is the one that users know.
fn ask_for_git_dir(directory: &Path, search: Search) -> Result<PathBuf> {
    let git = match search {
        Search::Environment => Git::with_our_environment(),
        Search::Upwards | Search::Root => Git::anywhere(),
    };
    let output = git
        .current_dir(directory)
        .env("LC_ALL", "C")
        .args(["rev-parse", "--absolute-git-dir"])
        .output()
        .map_err(|error| cannot_open(directory, &error.to_string()))?;
    if output.status.success() {
        let line = output.stdout.strip_suffix(
            b"
",
        );
        return Ok(platform::to_path(line.unwrap_or(&output.stdout)));
    }
    let said = output.stderr.to_str_lossy();
    let message = said.trim().trim_start_matches("fatal: ");
    let error = Error::new(ErrorKind::NoRepository, message);
    if message.starts_with("not a git repository") {
        bail!(error.hint("run this inside a repository, or make one with 'git init'"));
    }
    bail!(error)
}

fn cannot_open(directory: &Path, reason: &str) -> Error {
    let directory = directory.display();
    let message = format!("cannot open the repository at '{directory}': {reason}");
    Error::new(ErrorKind::NoRepository, message)
        .hint("check that git is installed, and that 'git status' works there")
}

/// With only GIT_DIR set, as in the hooks of a linked worktree, git takes the current directory as the root.
fn takes_directory_as_root(gix: &gix::Repository, directory: &Path, search: Search) -> bool {
    search == Search::Environment
        && is_set("GIT_DIR")
        && !is_set("GIT_WORK_TREE")
        && gix.config_snapshot().string("core.worktree").is_none()
        && !gix.is_bare()
        && root_above(gix, directory).is_none()
}

fn environment_of(gix: &gix::Repository, directory: &Path, search: Search) -> Result<Environment> {
    let is_about_this_repository = match search {
        Search::Environment => true,
        Search::Upwards => platform::directory_in("GIT_DIR")
            .is_none_or(|named| is_same_directory(&named, gix.git_dir())),
        Search::Root => false,
    };
    if !is_about_this_repository {
        return Ok(Environment::default());
    }
    // Git moves to the root of the working tree before it uses a relative path.
    let base = match root_above(gix, directory) {
        Some(root) => root,
        None => platform::real_path(directory)?,
    };
    Ok(Environment::read(&base))
}

/// The root of the working tree, if `directory` is in it.
fn root_above(gix: &gix::Repository, directory: &Path) -> Option<PathBuf> {
    let root = platform::real_path(gix.workdir()?).ok()?;
    let directory = platform::real_path(directory).ok()?;
    directory.starts_with(&root).then_some(root)
}

fn is_same_directory(a: &Path, b: &Path) -> bool {
    a.canonicalize()
        .is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some()
}

/// Refuses a repository format that we do not know, and says how the refs are stored.
pub fn check_format(gix: &gix::Repository) -> Result<RefStorage> {
    let snapshot = gix.config_snapshot();
    let config = snapshot.plumbing();
    let version = config.integer_filter("core.repositoryFormatVersion", is_repository_file);
    match version.ok().flatten().unwrap_or(0) {
        0 => return Ok(RefStorage::Files),
        1 => {}
        version => bail!(unsupported(&format!("format version {version}"))),
    }

    let sections = config.sections_by_name("extensions").into_iter().flatten();
    for section in sections.filter(|section| is_repository_file(section.meta())) {
        for name in section.body().value_names() {
            let name = name.to_string().to_lowercase();
            if !KNOWN_EXTENSIONS.contains(&name.as_str()) {
                bail!(unsupported(&format!("the extension '{name}'")));
            }
        }
    }

    let storage = config.string_filter("extensions.refStorage", is_repository_file);
    match storage.map(|name| name.to_string()).as_deref() {
        None | Some("files") => Ok(RefStorage::Files),
        Some("reftable") => Ok(RefStorage::Reftable),
        Some(place) if place.starts_with("files://") || place.starts_with("reftable://") => {
            Ok(RefStorage::Reftable)
        }
        Some(other) => bail!(unsupported(&format!("the ref storage '{other}'"))),
    }
}

/// Git takes the format from the repository's own file alone.
fn is_repository_file(origin: &Metadata) -> bool {
    origin.source == Source::Local && origin.level == 0
}

fn unsupported(feature: &str) -> Error {
    let message =
        format!("this repository uses {feature}, which git-checkpoint cannot write safely");
    Error::new(ErrorKind::Unsupported, message).hint("upgrade git-checkpoint; nothing was changed")
}
