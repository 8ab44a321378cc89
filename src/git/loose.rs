//! The file of a loose object.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::encode::loose_header;
use gix::zlib::{Compression, Decompress, FlushDecompress, stream::deflate};

use crate::platform::disk;

const READ_ONLY: u16 = 0o444;

/// Setting up a compressor takes longer than all else that a small object needs, so one is left uncompressed if that
/// wastes next to nothing: it fits a block of the disk, or is a tree, which is mostly hashes. Git compresses it when
/// it packs.
const PLAIN_SIZE: usize = 4000;
const PLAIN_TREE_SIZE: usize = 16_000;
/// A zlib header, and that of a final block that is not compressed.
const PLAIN_OPENING: &[u8] = &[0x78, 0x01, 0x01];

pub fn path(directory: &Path, id: ObjectId) -> PathBuf {
    let hex = id.to_string();
    directory.join(&hex[..2]).join(&hex[2..])
}

/// Makes the file, and returns it still open.
pub fn write(path: &Path, kind: Kind, data: &[u8]) -> Result<File> {
    if data.len()
        > if kind == Kind::Tree {
            PLAIN_TREE_SIZE
        } else {
            PLAIN_SIZE
        }
    {
        return write_compressed(path, kind, data.len() as u64, |out| out.write_all(data))
            .map(|(file, ())| file);
    }
    disk::create(
        path,
        READ_ONLY,
        &plain_stream(&[&loose_header(kind, data.len() as u64), data].concat()),
    )
}

fn plain_stream(object: &[u8]) -> Vec<u8> {
    let (length, checksum) = (object.len() as u16, adler2::adler32_slice(object));
    [
        PLAIN_OPENING,
        &length.to_le_bytes(),
        &(!length).to_le_bytes(),
        object,
        &checksum.to_be_bytes(),
    ]
    .concat()
}

pub fn write_compressed<T>(
    path: &Path,
    kind: Kind,
    size: u64,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Result<(File, T)> {
    disk::create_with(path, READ_ONLY, |file| {
        let compress = || {
            let mut out = deflate::Write::new(
                io::BufWriter::with_capacity(64 << 10, file),
                Compression::BEST_SPEED,
            );
            out.write_all(&loose_header(kind, size))?;
            let result = fill(&mut out)?;
            out.flush()?;
            out.into_inner().flush().map(|()| result)
        };
        compress().with_context(|| format!("cannot write '{}'", path.display()))
    })
}

/// An object that was written uncompressed, in a quarter of the system calls that gix makes. `None` for anything else,
/// damaged or not, which is left to gix.
pub fn read_plain(path: &Path) -> Option<(Kind, Vec<u8>)> {
    let mut buffer = [0; PLAIN_TREE_SIZE + 64];
    let length = File::open(path)
        .and_then(|mut file| file.read(&mut buffer))
        .ok()?;
    decode_plain(&buffer[..length])
}

fn decode_plain(stream: &[u8]) -> Option<(Kind, Vec<u8>)> {
    let object = stream
        .strip_prefix(PLAIN_OPENING)?
        .get(4..)?
        .split_last_chunk::<4>()?
        .0;
    let (kind, size, start) = gix::objs::decode::loose_header(object).ok()?;
    let data = object.get(start..)?;
    (data.len() as u64 == size && plain_stream(object) == stream).then(|| (kind, data.to_vec()))
}

/// The content of an object of any size, as it is read. If the object is damaged, it ends early.
pub fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let mut object = BufReader::new(Inflating(
        BufReader::with_capacity(64 << 10, File::open(path)?),
        Decompress::new(),
    ));
    object.skip_until(0).map(|_| object)
}

struct Inflating(BufReader<File>, Decompress);

impl Read for Inflating {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Self(file, state) = self;
        loop {
            let (read_before, written_before) = (state.total_in(), state.total_out());
            let sound = state
                .decompress(file.fill_buf()?, out, FlushDecompress::None)
                .is_ok();
            let (read, written) = (
                state.total_in() - read_before,
                state.total_out() - written_before,
            );
            file.consume(read as usize);
            if written > 0 || read == 0 || !sound {
                return Ok(written as usize);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_object_is_read_only_if_every_byte_is_right() {
        let stream = plain_stream(b"blob 5\0hello");
        assert_eq!(decode_plain(&stream), Some((Kind::Blob, b"hello".to_vec())));
        for at in 0..stream.len() {
            let mut flipped = stream.clone();
            flipped[at] ^= 4;
            assert_eq!(
                (decode_plain(&flipped), decode_plain(&stream[..at])),
                (None, None),
                "at byte {at}"
            );
        }
        assert_eq!(decode_plain(&plain_stream(b"blob 4\0hello")), None);
    }
}
