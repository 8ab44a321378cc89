//! Every `checkpoint.*` key of git's configuration, with its type, its default and its help.

use std::path::PathBuf;

use anyhow::Result;
use regex::bytes::Regex;
use time::OffsetDateTime;

use crate::git::{Config, Repo, date};
use crate::model::{Error, ErrorKind};

/// A key, and how its value is read.
pub struct Setting<T> {
    pub help: Help,
    read: fn(&Config, &str) -> Result<T>,
}

/// What the manual says about a key.
#[derive(Clone, Copy)]
pub struct Help {
    pub key: &'static str,
    /// It ends with the default in brackets, if there is one.
    pub text: &'static str,
}

impl<T> Setting<T> {
    /// The configured value, or the default. A bad value is an error that names the key.
    pub fn get(&self, repo: &Repo) -> Result<T> {
        (self.read)(&repo.config(), self.help.key)
    }
}

const fn setting<T>(
    key: &'static str,
    text: &'static str,
    read: fn(&Config, &str) -> Result<T>,
) -> Setting<T> {
    Setting {
        help: Help { key, text },
        read,
    }
}

pub const ENABLED: Setting<bool> = setting(
    "checkpoint.enabled",
    "false makes create, hooks, run and watch save nothing",
    |config, key| config.flag(key, true),
);

pub const WATCH: Setting<bool> = setting(
    "checkpoint.watch",
    "hooks start a watcher at over 20,000 files (true)",
    |config, key| config.flag(key, true),
);

pub const MAX_FILE_SIZE: Setting<u64> = setting(
    "checkpoint.maxFileSize",
    "larger untracked files are omitted (10m)",
    |config, key| Ok(config.number(key)?.unwrap_or(10 << 20)),
);

pub const MAX_NEW_SIZE: Setting<u64> = setting(
    "checkpoint.maxNewSize",
    "new untracked content in one checkpoint (500m)",
    |config, key| Ok(config.number(key)?.unwrap_or(500 << 20)),
);

pub const MAX_NEW_FILES: Setting<u64> = setting(
    "checkpoint.maxNewFiles",
    "new untracked files in one checkpoint (50000)",
    |config, key| Ok(config.number(key)?.unwrap_or(50_000)),
);

/// The agents' settings files are precious by default too.
pub const DEFAULT_PRECIOUS: [&str; 7] = [
    ".env*",
    "*.local",
    "*.local.*",
    "*.pem",
    "*.key",
    "*.tfvars",
    "*.tfstate",
];

/// Its value is `None` if it is not set.
pub const PRECIOUS: Setting<Option<Vec<String>>> = setting(
    "checkpoint.precious",
    "a pattern of ignored files that undo brings back (.env* and others)",
    |config, key| {
        let patterns = config.list(key);
        Ok(if patterns.is_empty() {
            None
        } else {
            Some(patterns)
        })
    },
);

pub const KEEP_NEW: Setting<bool> = setting(
    "checkpoint.keepNew",
    "restore leaves files made since the target (false)",
    |config, key| config.flag(key, false),
);

pub const WINDOWS_NAMES: Setting<bool> = setting(
    "checkpoint.windowsNames",
    "refuse to write names that Windows cannot hold",
    |config, key| config.flag(key, false),
);

pub const REMOTE: Setting<Option<String>> = setting(
    "checkpoint.remote",
    "where push and fetch go",
    |config, key| Ok(config.text(key)),
);

/// Its value is `None` if it is not set, or is empty.
pub const SYNC: Setting<Option<String>> = setting(
    "checkpoint.sync",
    "the remote that each finished turn is pushed to (unset)",
    |config, key| Ok(config.text(key).filter(|remote| !remote.is_empty())),
);

/// Whoever names a recipient does not expect plain text.
pub const ENCRYPT: Setting<bool> = setting(
    "checkpoint.encrypt",
    "push only ciphertext (true if there is a recipient)",
    |config, key| config.flag(key, !config.list(RECIPIENT.help.key).is_empty()),
);

pub const RECIPIENT: Setting<Vec<String>> = setting(
    "checkpoint.recipient",
    "the age1... key of one more reader of what you push",
    |config, key| Ok(config.list(key)),
);

pub const IDENTITY: Setting<Vec<PathBuf>> = setting(
    "checkpoint.identity",
    "one more file of your own age keys",
    |config, key| Ok(config.paths(key)),
);

pub const CLONES: Setting<Vec<String>> = setting(
    "checkpoint.clones",
    "a URL pattern that 'enable --clones' has set",
    |config, key| Ok(config.list(key)),
);

pub const REDACT: Setting<bool> = setting(
    "checkpoint.redact",
    "redact credentials from stored text (true)",
    |config, key| config.flag(key, true),
);

pub const SECRET_PATTERNS: Setting<Vec<Regex>> = setting(
    "checkpoint.secretPattern",
    "a regular expression for one more credential",
    read_patterns,
);

pub const SECRET_ALLOW: Setting<Vec<Regex>> = setting(
    "checkpoint.secretAllow",
    "a regular expression for values that are harmless",
    read_patterns,
);

pub const PRESSURE: Setting<f64> = setting(
    "checkpoint.pressure",
    "context use that makes a checkpoint, in percent (80)",
    |config, key| Ok(read_percentage(config, key)?.unwrap_or(80.0)),
);

pub const KEEP: Setting<Option<u64>> = setting(
    "checkpoint.keep",
    "prune to this many checkpoints a session (unset)",
    |config, key| config.number(key),
);

/// Its value is the time that lies that far back from now.
pub const MAX_AGE: Setting<Option<OffsetDateTime>> = setting(
    "checkpoint.maxAge",
    "prune checkpoints older than this, as 30d (unset)",
    read_age,
);

pub const KEEP_EXPLANATIONS: Setting<bool> = setting(
    "checkpoint.keepExplanations",
    "those two spare turns that wrote lines in HEAD (true)",
    |config, key| config.flag(key, true),
);

pub const WARN_SIZE: Setting<u64> = setting(
    "checkpoint.warnSize",
    "warn once when checkpoints take this much; 0 never (1g)",
    |config, key| Ok(config.number(key)?.unwrap_or(1 << 30)),
);

/// Every key, in the order of the manual.
pub const ALL: [Help; 22] = [
    ENABLED.help,
    WATCH.help,
    MAX_FILE_SIZE.help,
    MAX_NEW_SIZE.help,
    MAX_NEW_FILES.help,
    PRECIOUS.help,
    KEEP_NEW.help,
    WINDOWS_NAMES.help,
    REMOTE.help,
    SYNC.help,
    ENCRYPT.help,
    RECIPIENT.help,
    IDENTITY.help,
    CLONES.help,
    REDACT.help,
    SECRET_PATTERNS.help,
    SECRET_ALLOW.help,
    PRESSURE.help,
    KEEP.help,
    MAX_AGE.help,
    KEEP_EXPLANATIONS.help,
    WARN_SIZE.help,
];

fn read_patterns(config: &Config, key: &str) -> Result<Vec<Regex>> {
    let mut patterns = Vec::new();
    for pattern in config.list(key) {
        let compiled = Regex::new(&pattern).map_err(|error| {
            let message = format!("a value of {key} is not a regular expression: {error}");
            Error::new(ErrorKind::Config, message).hint(format!(
                "'git config --show-origin --get-all {key}' shows where it is set"
            ))
        })?;
        patterns.push(compiled);
    }
    Ok(patterns)
}

fn read_percentage(config: &Config, key: &str) -> Result<Option<f64>> {
    let Some(text) = config.text(key) else {
        return Ok(None);
    };
    match text.trim_end_matches('%').parse() {
        Ok(percentage @ 0.0..=100.0) => Ok(Some(percentage)),
        _ => Err(config.bad_value(key, "a percentage from 0 to 100").into()),
    }
}

fn read_age(config: &Config, key: &str) -> Result<Option<OffsetDateTime>> {
    let Some(text) = config.text(key) else {
        return Ok(None);
    };
    match date::parse_past(&text) {
        Ok(time) if date::is_age_or_whole_date(&text) => Ok(Some(time)),
        _ => Err(config
            .bad_value(key, "an age with its unit, such as 30d")
            .into()),
    }
}
