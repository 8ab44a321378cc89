//! Filters whose command names a file of the working tree, such as a script or a key, that a restore brings back too.
//!
//! The blobs were made with the target's version of that file, which is not in place while they are prepared.

use std::collections::HashMap;
use std::path::PathBuf;

use gix::bstr::ByteSlice;

use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform;

/// Where the new file for each path has been prepared.
pub type Prepared<'a> = HashMap<&'a RepoPath, PathBuf>;

/// The `key=value` settings that make the filter `driver` use the `prepared` files. Empty if it names none of them.
pub fn settings_for(repo: &Repo, driver: &str, prepared: &Prepared) -> Vec<String> {
    let mut settings = Vec::new();
    for key in ["smudge", "process"] {
        let key = format!("filter.{driver}.{key}");
        let Some(command) = repo.config().text(&key) else {
            continue;
        };
        let mut words = Vec::new();
        for word in command.split(' ') {
            words.push(match prepared.get(&path_named_by(repo, word)) {
                // Git runs a filter with `sh`, on every system.
                Some(file) => gix::quote::single(platform::to_bytes(file).as_bstr()).to_string(),
                None => word.to_owned(),
            });
        }
        let redirected = words.join(" ");
        if redirected != command {
            settings.push(format!("{key}={redirected}"));
        }
    }
    settings
}

/// A filter runs at the root of the working tree.
fn path_named_by(repo: &Repo, word: &str) -> RepoPath {
    let root = format!("{}/", repo.root().display());
    let word = unquoted(word);
    let relative = word.strip_prefix(&root).unwrap_or(word);
    RepoPath::new(relative.trim_start_matches("./"))
}

fn unquoted(word: &str) -> &str {
    for quote in ['\'', '"'] {
        if let Some(rest) = word.strip_prefix(quote)
            && let Some(inside) = rest.strip_suffix(quote)
        {
            return inside;
        }
    }
    word
}
