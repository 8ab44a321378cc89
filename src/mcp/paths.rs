//! The paths that a tool is given. Like those that it returns, they are from the root of the working tree.

use std::ffi::OsString;

use crate::model::RepoPath;

const MAGIC_PREFIXES: [&str; 4] = [":(", ":/", ":!", ":^"];

pub fn pathspecs(paths: Vec<String>) -> Vec<OsString> {
    paths.into_iter().map(pathspec).collect()
}

/// A path from a result selects that file alone, however it is quoted and whatever is in its name.
/// Text with `*`, `?` or git's magic is a pattern.
fn pathspec(text: String) -> OsString {
    let has_magic = MAGIC_PREFIXES.iter().any(|prefix| text.starts_with(prefix));
    if has_magic || text.contains(['*', '?']) {
        return text.into();
    }
    let mut pathspec = OsString::new();
    if text.starts_with([':', '"']) || text.contains(['[', '\\']) {
        pathspec.push(":(literal)");
    }
    match RepoPath::try_from(text.clone()) {
        Ok(path) => pathspec.push(path.to_path_buf()),
        Err(_) => pathspec.push(text),
    }
    pathspec
}
