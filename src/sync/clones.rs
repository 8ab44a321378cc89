//! The global setting that makes plain `git clone` bring sessions.
//!
//! `checkpoint.clones` lists patterns of URLs. A hook in git's template directory runs once in each new repository,
//! and sets up the remotes that match.
//!
//! The first release used `includeIf.hasconfig` instead. That adds a remote `origin` to clones that have none, and
//! stops every git command if another conditional include has a remote's URL. Such includes are replaced.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::glob::wildmatch::Mode;

use crate::git::transport::template;
use crate::git::{ConfigEntry, ConfigFile, Repo};
use crate::model::{Error, ErrorKind};
use crate::platform;
use crate::platform::disk::{self, Durability};
use crate::settings;

const PATTERNS_KEY: &str = settings::CLONES.help.key;

/// The template directory that is made for a user who has none.
const TEMPLATE_NAME: &str = "checkpoint-template";

/// Git runs it when a clone has been checked out, and ignores its exit code. Git-lfs and hook managers want
/// `post-checkout` for themselves.
const HOOK_PATH: &str = "hooks/post-index-change";
const HOOK: &str = "#!/bin/sh
# From 'git checkpoint enable --clones'. It runs once in each new repository.
rm -f \"$0\"
if command -v git-checkpoint >/dev/null; then git-checkpoint enable --new-clone >/dev/null; fi
";
const HOOK_MARK: &str = "git-checkpoint enable --new-clone";
const EXECUTABLE: u16 = 0o755;

/// The file that the includes of the first release name.
const INCLUDED_FILE_NAME: &str = "checkpoint-clones.config";

/// What `enable` has set up.
pub struct Enabled {
    /// The keys of the global configuration that changed.
    pub changed_keys: Vec<String>,
    /// The hook in the template directory.
    pub hook: PathBuf,
    /// Whether includes of the first release were replaced. The clones that relied on them no longer bring sessions.
    pub replaced_includes: bool,
}

/// Makes clones of the URLs that match `pattern` bring sessions.
pub fn enable(pattern: &str) -> Result<Enabled> {
    if pattern.is_empty() || pattern.contains(char::is_control) || pattern.starts_with('-') {
        let message = "the URL pattern is empty, starts with '-' or has a control character";
        bail!(
            Error::new(ErrorKind::Usage, message)
                .hint("write it like 'https://example.com/team/**'")
        );
    }
    let mut changed_keys = Vec::new();
    let hook = install_hook(&mut changed_keys)?;
    let included = included_patterns()?;
    let mut is_new = ConfigFile::Global.add(PATTERNS_KEY, pattern)?;
    for other in &included {
        is_new |= ConfigFile::Global.add(PATTERNS_KEY, other)?;
    }
    if is_new {
        changed_keys.push(PATTERNS_KEY.to_owned());
    }
    changed_keys.extend(remove_includes(None)?);
    Ok(Enabled {
        changed_keys,
        hook,
        replaced_includes: !included.is_empty(),
    })
}

/// Reverses `enable` for one pattern, or for all, and returns the keys that changed.
pub fn disable(pattern: Option<&str>) -> Result<Vec<String>> {
    let mut changed_keys = remove_includes(pattern)?;
    let mut remaining = 0;
    for entry in global_entries(PATTERNS_KEY)? {
        if pattern.is_none_or(|pattern| pattern == entry.value) {
            ConfigFile::Global.remove(PATTERNS_KEY, &entry.value)?;
            changed_keys.push(PATTERNS_KEY.to_owned());
        } else {
            remaining += 1;
        }
    }
    changed_keys.dedup();
    if remaining == 0 {
        remove_hook(&mut changed_keys)?;
    }
    Ok(changed_keys)
}

/// The remotes of `repo` that have a URL which one of `patterns` matches, as `includeIf.hasconfig` would match it.
pub fn matching_remotes(repo: &Repo, patterns: &[String]) -> Vec<String> {
    let matches = |url: &String| {
        patterns.iter().any(|pattern| {
            let mode = Mode::NO_MATCH_SLASH_LITERAL;
            gix::glob::wildmatch(pattern.as_str().into(), url.as_str().into(), mode)
        })
    };
    let mut remotes = repo.remotes();
    remotes.retain(|remote| {
        let urls = repo.config().list(&format!("remote.{remote}.url"));
        urls.iter().any(matches)
    });
    remotes
}

/// Whether a new repository would run the hook.
pub fn hook_is_active() -> Result<bool> {
    let Some(directory) = template::configured()? else {
        return Ok(false);
    };
    Ok(is_our_hook(&directory.join(HOOK_PATH)) && template::shared_hooks()?.is_none())
}

fn install_hook(changed_keys: &mut Vec<String>) -> Result<PathBuf> {
    if template::shared_hooks()?.is_some() {
        bail!(no_hook("core.hooksPath is set for all repositories"));
    }
    let directory = match template::configured()? {
        Some(directory) if directory.is_absolute() => directory,
        Some(_) => bail!(no_hook("git's template directory is not an absolute path")),
        None => {
            let directory = our_template()?;
            template::copy_default(&directory)?;
            ConfigFile::Global.add(template::KEY, &directory.to_string_lossy())?;
            changed_keys.push(template::KEY.to_owned());
            directory
        }
    };
    let hook = directory.join(HOOK_PATH);
    if platform::try_lstat(&hook)?.is_some() && !is_our_hook(&hook) {
        bail!(no_hook(&format!("'{}' exists", hook.display())));
    }
    disk::make_directories(hook.parent().unwrap_or(&directory))?;
    disk::replace(&hook, EXECUTABLE, HOOK.as_bytes(), Durability::Flushed)?;
    Ok(hook)
}

fn no_hook(reason: &str) -> Error {
    let message = format!("cannot give new clones a hook that brings checkpoints: {reason}");
    Error::new(ErrorKind::Unsupported, message).hint(
        "use 'git checkpoint clone URL', or 'git checkpoint enable --remote origin' in each clone",
    )
}

fn remove_hook(changed_keys: &mut Vec<String>) -> Result<()> {
    let Some(directory) = template::configured()? else {
        return Ok(());
    };
    let hook = directory.join(HOOK_PATH);
    if is_our_hook(&hook) {
        disk::remove(&hook)?;
    }
    // The directory stays, since other tools may have put their own files in it.
    let is_ours = directory.ends_with(TEMPLATE_NAME);
    if is_ours && ConfigFile::Global.remove(template::KEY, &directory.to_string_lossy())? {
        changed_keys.push(template::KEY.to_owned());
    }
    Ok(())
}

fn is_our_hook(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|script| script.contains(HOOK_MARK))
}

fn our_template() -> Result<PathBuf> {
    let Some(config_home) = platform::config_home() else {
        let message = "cannot find the home directory";
        bail!(Error::new(ErrorKind::NotFound, message));
    };
    Ok(config_home.join("git").join(TEMPLATE_NAME))
}

fn global_entries(key: &str) -> Result<Vec<ConfigEntry>> {
    ConfigFile::Global.matching(&format!("^{}$", key.replace('.', r"\.")))
}

/// The patterns of the includes that the first release has installed.
pub fn included_patterns() -> Result<Vec<String>> {
    let includes = includes()?;
    let patterns = includes.iter().filter_map(pattern_of);
    Ok(patterns.map(str::to_owned).collect())
}

fn includes() -> Result<Vec<ConfigEntry>> {
    let mut includes = ConfigFile::Global.matching(r"^includeif\.hasconfig:remote\..*\.path$")?;
    includes.retain(|include| include.value.ends_with(INCLUDED_FILE_NAME));
    Ok(includes)
}

/// Removes the include of one pattern, or of all, and returns their keys.
pub fn remove_includes(pattern: Option<&str>) -> Result<Vec<String>> {
    let mut includes = includes()?;
    let include_count = includes.len();
    if pattern.is_some() {
        includes.retain(|include| pattern_of(include) == pattern);
    }
    // All patterns share the file, so it goes only with the last of them.
    let removes_all = includes.len() == include_count;

    let mut removed_keys = Vec::new();
    for include in includes {
        ConfigFile::Global.remove(&include.key, &include.value)?;
        if removes_all {
            disk::remove(Path::new(&include.value))?;
        }
        removed_keys.push(include.key);
    }
    Ok(removed_keys)
}

/// The key is as git lists it, with the name of the section in lower case.
fn pattern_of(include: &ConfigEntry) -> Option<&str> {
    let rest = include
        .key
        .strip_prefix("includeif.hasconfig:remote.*.url:")?;
    rest.strip_suffix(".path")
}
