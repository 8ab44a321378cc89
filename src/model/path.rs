//! Paths inside the working tree.

use std::borrow::Borrow;
use std::fmt;
use std::path::PathBuf;

use gix::bstr::{BStr, BString, ByteSlice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::is_unsafe;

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

    /// The directories above this path, outermost first, and then the root.
    pub fn ancestors_and_root(&self) -> impl Iterator<Item = &[u8]> {
        self.ancestors().chain([&b""[..]])
    }

    /// The directories above this path, then the path itself.
    pub fn lineage(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.ancestors().chain([self.as_bytes()])
    }

    /// Whether this is `other` or lies below it.
    pub fn is_within(&self, other: &Self) -> bool {
        if other.is_root() {
            return true;
        }
        let rest = self.0.strip_prefix(other.as_bytes());
        matches!(rest, Some([] | [b'/', ..]))
    }

    /// This path as someone in `directory` would type it.
    pub fn relative_to(&self, directory: &Self) -> Self {
        let target: Vec<&[u8]> = self.0.split_str("/").collect();
        let mut origin: Vec<&[u8]> = directory.0.split_str("/").collect();
        origin.retain(|component| !component.is_empty());
        let shared = std::iter::zip(&target, &origin)
            .take_while(|(left, right)| left == right)
            .count();
        let mut components = vec![b"..".as_slice(); origin.len() - shared];
        components.extend(&target[shared..]);
        if components.is_empty() {
            return Self::new(".");
        }
        Self(components.join(&b'/'))
    }

    /// As git shows a path; `quote_non_ascii` is `core.quotePath`.
    pub fn quoted(&self, quote_non_ascii: bool) -> String {
        let harmless = |c: char| !is_unsafe(c) && !matches!(c, '"' | '\\' | '\t' | '\n');
        match self.0.to_str() {
            Ok(text) if !quote_non_ascii && text.chars().all(harmless) => text.to_owned(),
            _ => gix::quote::ansi_c::quote(self.as_bstr()).to_string(),
        }
    }
}

impl Borrow<[u8]> for RepoPath {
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
        let cases = [
            ("a/b/c", "a", "b/c"),
            ("x", "a/b", "../../x"),
            ("a", "", "a"),
            ("a", "a", "."),
        ];
        for (path, directory, expected) in cases {
            let relative = RepoPath::new(path).relative_to(&RepoPath::new(directory));
            assert_eq!(relative.to_string(), expected);
        }
    }
}
