//! Digests of what a file or a symbolic link holds, for telling whether it has changed.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use xxhash_rust::xxh3::Xxh3;

use crate::model::Uid;
use crate::platform::{self, FileKind};

/// The seeds differ, so that a link never equals a file that holds its target. Journals store these digests.
const FILE_SEED: u64 = 0;
const LINK_SEED: u64 = 1;

/// Digests whatever is written to it.
pub struct Digester(Xxh3);

impl Digester {
    pub fn for_file() -> Self {
        Self(Xxh3::with_seed(FILE_SEED))
    }

    pub fn for_link() -> Self {
        Self(Xxh3::with_seed(LINK_SEED))
    }

    pub fn finish(&self) -> Uid {
        Uid(self.0.digest128())
    }
}

impl Write for Digester {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The digest of the file or link at `path`. `None` if there is neither.
pub fn digest_of(path: &Path) -> Result<Option<Uid>> {
    let Some(stat) = platform::try_lstat(path)? else {
        return Ok(None);
    };
    match stat.kind {
        FileKind::File => {
            let mut digester = Digester::for_file();
            io::copy(&mut platform::open_plain(path)?, &mut digester)?;
            Ok(Some(digester.finish()))
        }
        FileKind::Symlink => {
            let mut digester = Digester::for_link();
            digester.write_all(&platform::to_bytes(path.read_link()?))?;
            Ok(Some(digester.finish()))
        }
        FileKind::Directory | FileKind::Other => Ok(None),
    }
}

/// Whether two files can be read, and hold the same bytes.
pub fn same_content(first: &Path, second: &Path) -> bool {
    let Ok(Some(expected)) = digest_of(first) else {
        return false;
    };
    digest_of(second).is_ok_and(|digest| digest == Some(expected))
}
