//! Arriving at the same configuration as git.
//!
//! gix reads the files, which is quicker than starting git. Where it is known to read them differently, git lists
//! the configuration and that replaces gix's.

use std::env;
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::config::file::{Metadata, SectionRef};
use gix::config::{File, KeyRef, Source};

use super::system_config::{self, SystemFile};
use crate::platform;

/// One `-c key=value` of git's command line.
#[derive(Debug, PartialEq)]
struct Parameter {
    key: BString,
    value: BString,
}

impl Parameter {
    /// gix splits a setting at its first `=`, and trims the value.
    fn suits_gix(&self) -> bool {
        !self.key.contains(&b'=') && self.value.trim().len() == self.value.len()
    }
}

/// Adds the sources that gix would miss.
pub fn add_to(options: gix::open::Options) -> gix::open::Options {
    let usable = parameters().into_iter().filter(Parameter::suits_gix);
    let options = options
        .cli_overrides(usable.map(|Parameter { key, value }| gix::bstr::join("=", [key, value])));
    match system_config::locate() {
        SystemFile::At(path) => options.system_config_path(path),
        SystemFile::Usual | SystemFile::Unknown => options,
    }
}

fn parameters() -> Vec<Parameter> {
    let text = env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    split_parameters(text.as_encoded_bytes())
}

/// `git -c` reaches us as shell-quoted words: `'key'='value'`, `'key'=`, or from an old git `'key=value'`.
fn split_parameters(text: &[u8]) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    let mut key = None;
    let mut word = Vec::new();
    let mut in_quotes = false;
    let mut previous = b' ';
    let mut bytes = text.iter().chain(b" ").copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\'' => in_quotes = !in_quotes,
            b'\\' if !in_quotes => word.extend(bytes.next()),
            b'=' if !in_quotes && key.is_none() => key = Some(std::mem::take(&mut word)),
            b' ' if !in_quotes => {
                // A key with no value means true.
                if previous == b'=' {
                    word.extend(b"true");
                }
                parameters.extend(parameter(key.take(), &std::mem::take(&mut word)));
            }
            _ => word.push(byte),
        }
        previous = byte;
    }
    parameters
}

fn parameter(key: Option<Vec<u8>>, word: &[u8]) -> Option<Parameter> {
    let (key, value) = match &key {
        Some(key) => (key.as_slice(), word),
        None if word.is_empty() => return None,
        None => word.split_once_str("=").unwrap_or((word, b"true")),
    };
    Some(Parameter {
        key: key.into(),
        value: value.into(),
    })
}

/// What the conditions of `includeIf` are tested against.
pub struct Conditions<'a> {
    pub git_dir: &'a Path,
    pub common_dir: &'a Path,
    pub gix_reads_head: bool,
}

/// Whether only git can say what the configuration is.
pub fn needs_git(config: &File, conditions: &Conditions) -> bool {
    if has_empty_config_home()
        || system_config::locate() == SystemFile::Unknown
        || has_relative_file()
        || !parameters().iter().all(Parameter::suits_gix)
    {
        return true;
    }
    let mut includes = config.sections().filter(|section| {
        let name = section.header().name();
        name.eq_ignore_ascii_case(b"include") || name.eq_ignore_ascii_case(b"includeIf")
    });
    includes.any(|include| !gix_follows(&include, config, conditions))
}

/// Git takes an empty value as none, and gix as the current directory.
fn has_empty_config_home() -> bool {
    env::var_os("XDG_CONFIG_HOME").is_some_and(|value| value.is_empty())
}

/// Git looks for these from the root of the working tree.
fn has_relative_file() -> bool {
    let variables = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];
    let mut paths = variables.into_iter().filter_map(platform::directory_in);
    paths.any(|path| !path.has_root())
}

fn gix_follows(include: &SectionRef<'_>, config: &File, conditions: &Conditions) -> bool {
    // gix follows only what is in a file, knows one spelling of each name, and takes several paths in the wrong order.
    let name = include.header().name();
    if include.meta().path.is_none()
        || (name != "include" && name != "includeIf")
        || include.body().num_values() > 1
    {
        return false;
    }
    let Some(condition) = include.header().subsection_name() else {
        return true;
    };
    match condition.split_once_str(":") {
        Some((b"gitdir" | b"gitdir/i", pattern)) => gix_matches_git_dir(pattern, conditions),
        Some((b"onbranch", _)) => conditions.gix_reads_head,
        Some((b"hasconfig", _)) => {
            let mut remotes = config.sections_by_name("remote").into_iter().flatten();
            is_in_top_file(include) && remotes.all(|remote| is_in_top_file(&remote))
        }
        _ => false,
    }
}

/// Whether the section is in a file that no other includes.
fn is_in_top_file(section: &SectionRef<'_>) -> bool {
    section.meta().path.is_some() && section.meta().level == 0
}

fn gix_matches_git_dir(pattern: &[u8], conditions: &Conditions) -> bool {
    // Git resolves links in `./` and `~/`, and also tries the path by which the shell came here.
    let goes_through_link = |variable| {
        platform::directory_in(variable)
            .is_some_and(|path| platform::real_path(&path).is_ok_and(|real| real != path))
    };
    if pattern.starts_with(b"./") || goes_through_link("HOME") || goes_through_link("PWD") {
        return false;
    }
    if conditions.git_dir == conditions.common_dir {
        return true;
    }
    // In a linked worktree git matches `.git/worktrees/NAME`, and gix matches `.git`. A directory above has both.
    conditions.common_dir.ends_with(".git")
        && pattern.ends_with(b"/")
        && pattern.find_byteset(b"*?[").is_none()
        && !pattern.contains_str(".git")
        && !pattern.contains_str("worktrees")
}

/// Replaces the configuration with what `git config --list -z` has printed.
pub fn replace(gix: &mut gix::Repository, listing: &[u8]) -> Result<()> {
    let mut file = File::new(Metadata::from(Source::Api));
    if has_empty_config_home()
        && let Some(home) = platform::config_home()
    {
        let default = |name| platform::to_bytes(home.join("git").join(name));
        let mut core = file.new_section("core", None)?;
        core.push("excludesFile", default("ignore").as_bstr())?;
        core.push("attributesFile", default("attributes").as_bstr())?;
    }
    for entry in listing.split_str("\0") {
        match entry.split_once_str("\n") {
            Some((key, value)) => push(&mut file, key.as_bstr(), Some(value.as_bstr())),
            None => push(&mut file, entry.as_bstr(), None),
        }
    }

    let mut config = gix.config_snapshot_mut();
    // These sections hold variables such as GIT_AUTHOR_NAME, which git does not list.
    for section in config.sections() {
        if section.meta().source == Source::EnvOverride {
            file.push_section(section.to_owned())?;
        }
    }
    *config = file;
    config.commit()?;
    Ok(())
}

/// Spells the user's ignore and attributes files so that gix finds those that git does from `root`.
pub fn anchor_rule_files(gix: &mut gix::Repository, root: &Path) -> Result<()> {
    for key in ["core.excludesFile", "core.attributesFile"] {
        let configured = gix.config_snapshot().string(key);
        if let Some(value) = configured.and_then(|value| anchored(&value, root)) {
            let mut config = gix.config_snapshot_mut();
            push(&mut config, key.into(), Some(value.as_bstr()));
            config.commit()?;
        }
    }
    Ok(())
}

/// `None` if gix takes the value as git does.
fn anchored(value: &[u8], root: &Path) -> Option<Vec<u8>> {
    // To git this means no file, and to gix the default one.
    if value.is_empty() {
        return Some(b"/dev/null".into());
    }
    let name = value.strip_prefix(b":(optional)").unwrap_or(value);
    let path = platform::to_path(name);
    if path.has_root() || name.starts_with(b"~") || name.starts_with(b"%(prefix)/") {
        return None;
    }
    // gix would look in the directory that we were started in.
    let marker = &value[..value.len() - name.len()];
    Some([marker, &platform::to_bytes(root.join(path))].concat())
}

/// A key that gix cannot hold is one that neither it nor we look up.
fn push(file: &mut File, key: &BStr, value: Option<&BStr>) {
    let Some(key) = KeyRef::parse_unvalidated(key) else {
        return;
    };
    let subsection = key.subsection_name.map(BStr::to_owned);
    if let Ok(mut section) = file.new_section(key.section_name, subsection) {
        let _ = section.push(key.value_name, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_unquoted() {
        let text = br"'a.b'='x y' 'c.d'= 'e.f'='it'\''s' 'g.h'='' 'old.style=1' 'i.j=k.l'='m'";
        let found: Vec<String> = split_parameters(text)
            .iter()
            .map(|parameter| format!("{}|{}", parameter.key, parameter.value))
            .collect();
        let expected = [
            "a.b|x y",
            "c.d|true",
            "e.f|it's",
            "g.h|",
            "old.style|1",
            "i.j=k.l|m",
        ];
        assert_eq!(found, expected);
    }
}
