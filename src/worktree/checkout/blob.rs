//! The bytes that restoring a blob puts on disk.

use std::fs::File;
use std::io::{self, Seek, Write};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::plan::Version;
use crate::git::filter::{self, FilterChoice};
use crate::git::tree::{Entry, EntryKind};
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::{RepoPath, Uid};
use crate::worktree::details::Form;
use crate::worktree::digest::{Digester, digest_of};

/// Without `core.symlinks`, git writes a link as a file that holds its target.
pub fn is_real_link(repo: &Repo, entry: Entry) -> Result<bool> {
    Ok(entry.kind == EntryKind::Link && repo.config().flag("core.symlinks", true)?)
}

/// Writes the content of `version` to `out`. `filter` matters only if it is filtered.
pub fn write(
    objects: &ObjectBuffer,
    path: &RepoPath,
    version: Version,
    filter: &FilterChoice,
    out: &mut File,
) -> Result<()> {
    if version.detail.form == Form::Filtered {
        return filter::smudge(objects, path, version.entry.id, filter, out.try_clone()?);
    }
    write_unfiltered(objects, version, out)
}

fn write_unfiltered(objects: &dyn Objects, version: Version, out: &mut dyn Write) -> Result<()> {
    if version.detail.form == Form::Crlf {
        return objects.copy_blob(version.entry.id, &mut CrlfWriter(out));
    }
    objects.copy_blob(version.entry.id, out)
}

/// The digest of what restoring `version` would put on disk.
pub fn digest(
    objects: &ObjectBuffer,
    path: &RepoPath,
    version: Version,
    filter: &FilterChoice,
) -> Result<Uid> {
    let mut digester = if is_real_link(objects.repo(), version.entry)? {
        Digester::for_link()
    } else {
        Digester::for_file()
    };
    if version.detail.form == Form::Filtered {
        let mut smudged = tempfile::tempfile()?;
        write(objects, path, version, filter, &mut smudged)?;
        smudged.rewind()?;
        io::copy(&mut smudged, &mut digester)?;
    } else {
        write_unfiltered(objects, version, &mut digester)?;
    }
    Ok(digester.finish())
}

/// Whether the file at `path` holds exactly what restoring `version` would write. False if either cannot be read.
pub fn is_on_disk(objects: &ObjectBuffer, path: &RepoPath, version: Version) -> Result<bool> {
    let Ok(Some(on_disk)) = digest_of(&objects.repo().on_disk(path)?) else {
        return Ok(false);
    };
    let restored = digest(objects, path, version, &FilterChoice::default());
    Ok(restored.is_ok_and(|restored| restored == on_disk))
}

/// Turns each LF into CRLF.
struct CrlfWriter<'a>(&'a mut dyn Write);

impl Write for CrlfWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(&bytes.replace("\n", "\r\n"))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
