//! The small text that stands for a file's content in git.

use std::io::{self, Read, Write};
use std::path::Path;

use gix::ObjectId;
use gix::object::Kind;
use sha2::{Digest, Sha256};

use crate::git::objects::Objects;
use crate::model::id::parse_object_id;
use crate::platform;

/// git-lfs takes nothing longer for a pointer.
const MAX_POINTER_SIZE: u64 = 1023;
const VERSION_LINE: &str = "version https://git-lfs.github.com/spec/v1";
const OID_LENGTH: usize = 64;
const COPY_BUFFER_SIZE: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    /// The content's SHA-256, as 64 lower-case hex digits. So it is safe in a path.
    pub oid: String,
    pub size: u64,
    /// Whether other programs have changed the content on its way into the store. Only git-lfs can reverse that.
    pub has_extensions: bool,
}

impl Pointer {
    /// `None` if the blob is no pointer, or cannot be read.
    pub fn in_blob(objects: &dyn Objects, blob: ObjectId) -> Option<Self> {
        let data = objects.read_at_most(blob, Kind::Blob, MAX_POINTER_SIZE);
        Self::parse(&data.ok()?)
    }

    /// `None` if `oid` is not an id of LFS content.
    pub fn of_content(oid: &str, size: u64) -> Option<Self> {
        if !is_oid(oid) {
            return None;
        }
        Some(Self {
            oid: oid.to_owned(),
            size,
            has_extensions: false,
        })
    }

    fn parse(data: &[u8]) -> Option<Self> {
        let mut lines: Vec<&str> = str::from_utf8(data).ok()?.trim().lines().collect();
        let size = lines.pop()?.strip_prefix("size ")?.parse().ok()?;
        let oid = lines.pop()?.strip_prefix("oid sha256:")?;
        let (version, extensions) = lines.split_first()?;
        let is_valid = *version == VERSION_LINE
            && is_oid(oid)
            && extensions.iter().all(|line| line.starts_with("ext-"));
        if !is_valid {
            return None;
        }
        Some(Self {
            oid: oid.to_owned(),
            size,
            has_extensions: !extensions.is_empty(),
        })
    }

    /// Whether `file` is as long as the content.
    pub fn has_size_of(&self, file: &Path) -> bool {
        file.metadata()
            .is_ok_and(|found| found.is_file() && found.len() == self.size)
    }

    /// Whether `file` holds the content. This reads all of it.
    pub fn matches(&self, file: &Path) -> bool {
        self.has_size_of(file) && self.copy(file, &mut io::sink()).unwrap_or(false)
    }

    /// Copies `file` to `out`, and returns whether it was the content.
    pub(super) fn copy(&self, file: &Path, out: &mut dyn Write) -> io::Result<bool> {
        let mut source = platform::open_plain(&platform::real_path(file)?)?;
        let mut hasher = Sha256::new();
        let mut buffer = vec![0; COPY_BUFFER_SIZE];
        loop {
            let length = source.read(&mut buffer)?;
            if length == 0 {
                break;
            }
            hasher.update(&buffer[..length]);
            out.write_all(&buffer[..length])?;
        }
        let digest = ObjectId::Sha256(hasher.finalize().into());
        Ok(parse_object_id(&self.oid) == Some(digest))
    }
}

pub(super) fn is_oid(text: &str) -> bool {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.len() == OID_LENGTH && text.bytes().all(is_digit)
}

/// Whether `file` holds a pointer in place of its content, as it does when git-lfs has skipped the download.
pub fn is_pointer_file(file: &Path) -> bool {
    let is_short = platform::lstat(file).is_ok_and(|stat| stat.size <= MAX_POINTER_SIZE);
    if !is_short {
        return false;
    }
    let Ok(opened) = platform::open_plain(file) else {
        return false;
    };
    let mut data = Vec::new();
    opened.take(MAX_POINTER_SIZE).read_to_end(&mut data).is_ok() && Pointer::parse(&data).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(extension: &str, oid: &str, size: &str) -> String {
        format!("{VERSION_LINE}\n{extension}oid sha256:{oid}\nsize {size}\n")
    }

    #[test]
    fn a_pointer_is_read_with_or_without_extensions() {
        let oid = "0a".repeat(32);
        let mut expected = Pointer {
            oid: oid.clone(),
            size: 12,
            has_extensions: false,
        };
        let plain = text("", &oid, "12");
        assert_eq!(Pointer::parse(plain.as_bytes()), Some(expected.clone()));

        expected.has_extensions = true;
        let extended = text(&format!("ext-0-zip sha256:{oid}\n"), &oid, "12");
        assert_eq!(Pointer::parse(extended.as_bytes()), Some(expected));
    }

    #[test]
    fn other_text_is_no_pointer_and_an_oid_is_never_a_path() {
        let oid = "0a".repeat(32);
        for text in [
            String::new(),
            text("", &oid, "-1"),
            text("", &oid[1..], "1"),
            text("", &format!("../{}", &oid[3..]), "1"),
            text("a remark\n", &oid, "1"),
            text("", &oid, "1").replace("v1", "v9"),
        ] {
            assert_eq!(Pointer::parse(text.as_bytes()), None, "{text}");
        }
    }
}
