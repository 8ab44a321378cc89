//! Paths inside the working tree.

use std::fmt;
use std::path::PathBuf;

use gix::bstr::{BStr, BString, ByteSlice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Bytes relative to the root, with `/` between components. The root itself is empty.
///
/// In JSON it is a plain string, unless it is not UTF-8 or starts with `"`: then it is quoted as git quotes paths.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_bstr(&self) -> &BStr {
        self.0.as_bstr()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it starts with `/`. No path inside the working tree does.
    pub fn is_absolute(&self) -> bool {
        self.0.starts_with(b"/")
    }

    /// The path for the operating system. Where paths are not bytes, invalid UTF-8 becomes U+FFFD.
    pub fn to_path_buf(&self) -> PathBuf {
        self.0.to_path_lossy().into_owned()
    }

    pub fn join(&self, name: &[u8]) -> Self {
        if self.is_root() {
            Self::new(name)
        } else {
            Self([&self.0, b"/".as_slice(), name].concat())
        }
    }

    /// The directory that holds this path, and its name there.
    pub fn split(&self) -> (&[u8], &[u8]) {
        self.0.rsplit_once_str("/").unwrap_or((&[], &self.0))
    }

    pub fn name(&self) -> &[u8] {
        self.split().1
    }

    pub fn parent(&self) -> Self {
        Self::new(self.split().0)
    }

    /// The directories above this path, outermost first, without the root.
    pub fn ancestors(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        memchr::memchr_iter(b'/', &self.0).map(|slash| &self.0[..slash])
    }

    /// The directories above this path, with the root last.
    pub fn ancestors_and_root(&self) -> impl Iterator<Item = &[u8]> {
        self.ancestors().chain([&b""[..]])
    }

    /// The directories above this path, then the path itself.
    pub fn lineage(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.ancestors().chain([self.as_bytes()])
    }

    /// Whether this is `other` or lies below it.
    pub fn is_within(&self, other: &Self) -> bool {
        other.is_root()
            || self
                .0
                .strip_prefix(other.as_bytes())
                .is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    /// This path as someone in `directory` would type it.
    pub fn relative_to(&self, directory: &Self) -> Self {
        let mut ours = self.0.split_str("/").peekable();
        let mut theirs = directory
            .0
            .split_str("/")
            .filter(|part| !part.is_empty())
            .peekable();
        while theirs.peek().is_some() && theirs.peek() == ours.peek() {
            ours.next();
            theirs.next();
        }
        let parts: Vec<&[u8]> = theirs.map(|_| b"..".as_slice()).chain(ours).collect();
        if parts.is_empty() {
            Self::new(".")
        } else {
            Self(parts.join(&b'/'))
        }
    }

    /// As git shows a path; `quote_non_ascii` is `core.quotePath`.
    pub fn quoted(&self, quote_non_ascii: bool) -> String {
        let harmless =
            |c: char| !super::text::is_unsafe(c) && !matches!(c, '"' | '\\' | '\t' | '\n');
        match self.0.to_str() {
            Ok(text) if !quote_non_ascii && text.chars().all(harmless) => text.to_owned(),
            _ => gix::quote::ansi_c::quote(self.as_bstr()).to_string(),
        }
    }
}

impl std::borrow::Borrow<[u8]> for RepoPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.quoted(false))
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        match path.0.to_str() {
            Ok(text) if !text.starts_with('"') => text.to_owned(),
            _ => path.quoted(true),
        }
    }
}

impl TryFrom<String> for RepoPath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if !text.starts_with('"') {
            return Ok(Self::new(text));
        }
        let (bytes, _) = gix::quote::ansi_c::undo(text.as_bytes().as_bstr())
            .map_err(|_| "a badly quoted path")?;
        Ok(Self::new(BString::from(bytes.as_ref())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_json() {
        for bytes in [
            b"plain/\xe6\x97\xa5".as_slice(),
            b"bad\xff\n",
            b"\"quoted\"",
            b"back\\slash",
        ] {
            let json = serde_json::to_string(&RepoPath::new(bytes)).unwrap();
            assert_eq!(
                serde_json::from_str::<RepoPath>(&json).unwrap().as_bytes(),
                bytes
            );
        }
    }

    #[test]
    fn relative_paths_climb_out_of_the_directory() {
        let from = |path: &str, directory: &str| {
            RepoPath::new(path)
                .relative_to(&RepoPath::new(directory))
                .to_string()
        };
        assert_eq!(
            [
                from("a/b/c", "a"),
                from("x", "a/b"),
                from("a", ""),
                from("a", "a")
            ],
            ["b/c", "../../x", "a", "."]
        );
    }
}
