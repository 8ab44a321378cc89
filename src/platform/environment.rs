//! What the environment variables say.

use std::env;
use std::path::{Path, PathBuf};

use super::os::real_path;

/// The directory that an environment variable names. An empty value counts as none.
pub fn directory_in(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty())?;
    Some(value.into())
}

/// The home directory as agents know it. Unlike git, Node and Rust ignore `HOME` on Windows.
pub fn profile() -> Option<PathBuf> {
    env::home_dir()
}

/// The home directory as git knows it.
pub fn home() -> Option<PathBuf> {
    directory_in("HOME").or_else(env::home_dir)
}

pub fn config_home() -> Option<PathBuf> {
    if let Some(directory) = directory_in("XDG_CONFIG_HOME") {
        return Some(directory);
    }
    Some(home()?.join(".config"))
}

pub fn cache_home() -> Option<PathBuf> {
    if let Some(directory) = directory_in("XDG_CACHE_HOME") {
        return Some(directory);
    }
    Some(home()?.join(".cache"))
}

/// Whether `directory`, a path with no links in it, is the user's home directory.
pub fn is_home(directory: &Path) -> bool {
    home().is_some_and(|home| real_path(&home).is_ok_and(|home| home == directory))
}

/// Whether `PATH` finds the program.
pub fn is_installed(program: &str) -> bool {
    find_program(program).is_some()
}

pub fn find_program(program: &str) -> Option<PathBuf> {
    let extensions: &[&str] = if cfg!(windows) {
        &["exe", "cmd"]
    } else {
        &[""]
    };
    for directory in env::split_paths(&env::var_os("PATH")?) {
        for extension in extensions {
            let path = directory.join(program).with_extension(extension);
            if path.is_file() {
                return Some(path);
            }
        }
    }
    None
}
