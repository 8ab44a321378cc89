//! What the environment variables say.

/// A directory that an environment variable names.
pub fn directory_in(variable: &str) -> Option<std::path::PathBuf> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(Into::into)
}

pub fn home() -> Option<std::path::PathBuf> {
    directory_in("HOME").or_else(std::env::home_dir)
}

pub fn config_home() -> Option<std::path::PathBuf> {
    directory_in("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")))
}
