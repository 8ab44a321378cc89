//! What the environment variables say.

use std::env;
use std::path::PathBuf;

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

/// Whether `PATH` finds the program.
pub fn is_installed(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|directory| is_program(directory.join(program)))
}

fn is_program(path: PathBuf) -> bool {
    if cfg!(windows) {
        return path.with_extension("exe").is_file() || path.with_extension("cmd").is_file();
    }
    path.is_file()
}
