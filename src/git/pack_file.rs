//! A temporary pack that is put together from other packs, or from single entries.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gix::hash::Kind as HashKind;
use gix::odb::pack::data::entry::Header;
use tempfile::NamedTempFile;

/// `PACK`, and version 2. The number of objects follows.
const SIGNATURE: &[u8; 8] = b"PACK\0\0\0\x02";
pub(super) const HEADER_SIZE: u64 = 12;

pub struct PackFile {
    file: BufWriter<NamedTempFile>,
    /// Where the next entry goes.
    end: u64,
    count: u32,
    hash: HashKind,
}

impl PackFile {
    pub(super) fn new(directory: &Path, hash: HashKind) -> Result<Self> {
        let mut file = BufWriter::new(NamedTempFile::new_in(directory)?);
        file.write_all(&[0; HEADER_SIZE as usize])?;
        Ok(Self {
            file,
            end: HEADER_SIZE,
            count: 0,
            hash,
        })
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Adds all the entries of `pack`. A delta names its base by an id or by a distance, so it stays valid.
    ///
    /// The pack's checksum is dropped unchecked: git names each object by its content anyway.
    pub fn append_pack(&mut self, pack: &mut impl Read) -> Result<()> {
        let mut signature = [0; SIGNATURE.len()];
        let mut count = [0; 4];
        pack.read_exact(&mut signature)?;
        pack.read_exact(&mut count)?;
        ensure!(signature == *SIGNATURE, "the bundle has no pack");
        let total = self.count.checked_add(u32::from_be_bytes(count));
        self.count = total.context("the bundles have too many objects")?;

        let copied = io::copy(pack, &mut self.file)?;
        let length = copied.checked_sub(self.hash.len_in_bytes() as u64);
        self.end += length.context("the bundle's pack is cut short")?;
        // What comes next overwrites the checksum.
        self.file.seek(SeekFrom::Start(self.end))?;
        Ok(())
    }

    /// `size` is that of the object or delta before it was compressed.
    pub(super) fn append_entry(
        &mut self,
        header: Header,
        size: u64,
        compressed: &[u8],
    ) -> Result<()> {
        let header_size = header.write_to(size, &mut self.file)?;
        self.file.write_all(compressed)?;
        self.end += (header_size + compressed.len()) as u64;
        self.count += 1;
        Ok(())
    }

    /// Writes the header and the checksum.
    pub(super) fn finish(mut self) -> Result<NamedTempFile> {
        self.file.rewind()?;
        self.file.write_all(SIGNATURE)?;
        self.file.write_all(&self.count.to_be_bytes())?;
        let mut file = self.file.into_inner()?;

        let mut hashing = gix::hash::io::Write::new(io::sink(), self.hash);
        io::copy(&mut File::open(file.path())?.take(self.end), &mut hashing)?;
        file.seek(SeekFrom::Start(self.end))?;
        file.write_all(hashing.hash.try_finalize()?.as_bytes())?;
        Ok(file)
    }
}
