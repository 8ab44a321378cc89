//! Finding the system's configuration file of the `git` on `PATH`, without starting it.
//!
//! gix reads `/etc/gitconfig`, but a git from Homebrew, conda or source has its own.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::platform;

const USUAL_FILE: &str = "/etc/gitconfig";

#[derive(PartialEq)]
pub enum SystemFile {
    /// gix finds the same one as git, or neither reads any.
    Usual,
    At(PathBuf),
    /// Only git can tell.
    Unknown,
}

pub fn locate() -> SystemFile {
    // On Windows, gix asks git.
    if cfg!(windows) || is_switched_off() || env::var_os("GIT_CONFIG_SYSTEM").is_some() {
        return SystemFile::Usual;
    }
    let Some(git) = git_on_path() else {
        return SystemFile::Usual;
    };
    if is_wrapper(&git) {
        return SystemFile::Unknown;
    }
    let Some(root) = git.parent().and_then(installation_root) else {
        return SystemFile::Usual;
    };
    // Apple's git reads this file as well.
    if root.join("share/git-core/gitconfig").is_file() {
        return SystemFile::Unknown;
    }
    let own_file = root.join("etc/gitconfig");
    if own_file.is_file() {
        return SystemFile::At(own_file);
    }
    // It depends on how that git was built whether it reads the usual file.
    if Path::new(USUAL_FILE).exists() {
        return SystemFile::Unknown;
    }
    SystemFile::Usual
}

fn is_switched_off() -> bool {
    let value = env::var_os("GIT_CONFIG_NOSYSTEM").unwrap_or_default();
    gix::config::Boolean::try_from(value).is_ok_and(bool::from)
}

fn git_on_path() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut programs = env::split_paths(&path).map(|directory| directory.join("git"));
    platform::real_path(&programs.find(|program| program.is_file())?).ok()
}

/// Whether `git` is a script or a shim, which starts a git from elsewhere and may change its environment.
fn is_wrapper(git: &Path) -> bool {
    let mut start = [0; 2];
    let read = File::open(git).and_then(|mut file| file.read_exact(&mut start));
    if read.is_ok() && &start == b"#!" {
        return true;
    }
    let Some(directory) = git.parent() else {
        return true;
    };
    let places_of_helpers = ["../libexec/git-core", "../lib/git-core"];
    let has_helpers = |place: &&str| directory.join(place).is_dir();
    !directory.ends_with("git-core") && !places_of_helpers.iter().any(has_helpers)
}

/// The directory that holds the `etc` of the git in `directory`, unless that git is the system's own.
fn installation_root(directory: &Path) -> Option<&Path> {
    let prefix = if directory.ends_with("git-core") {
        directory.parent()?.parent()?
    } else {
        directory.parent()?
    };
    if prefix == Path::new("/usr") {
        return None;
    }
    if prefix.parent()?.ends_with("Cellar/git") {
        return prefix.ancestors().nth(3);
    }
    Some(prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_installation_of_git_has_its_own_etc() {
        for (directory, root) in [
            ("/usr/bin", None),
            ("/usr/lib/git-core", None),
            ("/usr/local/libexec/git-core", Some("/usr/local")),
            ("/opt/conda/envs/x/bin", Some("/opt/conda/envs/x")),
            ("/opt/homebrew/Cellar/git/2.50/bin", Some("/opt/homebrew")),
        ] {
            assert_eq!(installation_root(Path::new(directory)), root.map(Path::new));
        }
    }
}
