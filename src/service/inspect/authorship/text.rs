//! A version of a file as lines, and how much each line says.

use std::ops::Range;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::git::Objects;
use crate::git::diff::is_binary;
use crate::model::error::kind_of;
use crate::model::{ErrorKind, RepoPath};
use crate::service::inspect::blame::file;

/// A line of less weight is too common to look for, even in its own file.
const LOOKED_FOR_IN_FILE: usize = 2;
const LOOKED_FOR_ANYWHERE: usize = 20;

/// Every line ends with a line feed alone, so that line endings make no difference.
#[derive(Default)]
pub struct Text {
    content: Vec<u8>,
    /// Where each line ends, after its line feed.
    ends: Vec<usize>,
}

impl Text {
    pub fn new(mut content: Vec<u8>) -> Self {
        if content.contains(&b'\r') {
            content = content.replace("\r\n", "\n");
        }
        if !content.is_empty() && !content.ends_with(b"\n") {
            content.push(b'\n');
        }
        let ends = memchr::memchr_iter(b'\n', &content).map(|at| at + 1);
        let ends = ends.collect();
        Self { content, ends }
    }

    /// A file that is absent, binary or too large has no lines.
    pub fn of_blob(objects: &dyn Objects, blob: Option<ObjectId>) -> Result<Self> {
        match blob.map(|blob| file::read(objects, blob)) {
            Some(Ok(content)) if !is_binary(&content) => Ok(Self::new(content)),
            Some(Err(error)) if kind_of(&error) != ErrorKind::TooLarge => Err(error),
            _ => Ok(Self::default()),
        }
    }

    /// The same lines, with no white space in them.
    pub fn without_white_space(&self) -> Self {
        let mut content = self.content.clone();
        content.retain(|byte| *byte == b'\n' || !byte.is_ascii_whitespace());
        Self::new(content)
    }

    pub fn content(&self) -> &[u8] {
        &self.content
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn line(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.content[start..self.ends[index] - 1]
    }

    pub fn is_blank(&self, index: usize) -> bool {
        self.line(index).trim_ascii().is_empty()
    }

    /// The letters and digits in a line. The more it has, the less likely it is to be written twice by chance.
    pub fn weight(&self, index: usize) -> usize {
        let counts = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
        self.line(index).iter().filter(counts).count()
    }

    pub fn weight_of(&self, lines: Range<usize>) -> usize {
        lines.map(|index| self.weight(index)).sum()
    }

    /// Whether it is too small to be `whole` under another name, and so at most a part that was split off.
    pub fn is_much_smaller_than(&self, whole: &Self) -> bool {
        self.weight_of(0..self.len()) * 2 < whole.weight_of(0..whole.len())
    }

    /// A hash of a line without its white space.
    pub fn fingerprint(&self, index: usize) -> u64 {
        let mut line = self.line(index).to_vec();
        line.retain(|byte| !byte.is_ascii_whitespace());
        xxh3_64(&line)
    }

    /// The keys under which the index lists a line that was written to `path`.
    pub fn keys(&self, index: usize, path: &RepoPath) -> Vec<i64> {
        let weight = self.weight(index);
        let fingerprint = self.fingerprint(index);
        let mut keys = Vec::new();
        if weight >= LOOKED_FOR_IN_FILE {
            keys.push(xxh3_64_with_seed(path.as_bytes(), fingerprint).cast_signed());
        }
        if weight >= LOOKED_FOR_ANYWHERE {
            keys.push(fingerprint.cast_signed());
        }
        keys
    }
}
