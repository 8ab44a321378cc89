//! The file of a loose object.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::Header;
use gix::objs::encode::loose_header;
use gix::zlib::stream::deflate;
use gix::zlib::{Compression, Decompress, FlushDecompress};

use crate::platform::disk;

const READ_ONLY: u16 = 0o444;
const BUFFER_SIZE: usize = 64 << 10;

/// Setting up a compressor takes longer than all else that a small object needs. So an object that fits one block
/// of the disk is written uncompressed, which wastes nothing. Git compresses it when it packs.
const MAX_UNCOMPRESSED_SIZE: usize = 4000;
/// A tree is mostly hashes, which do not compress.
const MAX_UNCOMPRESSED_TREE_SIZE: usize = 16_000;
/// A zlib header, and the header of a final block that is not compressed.
const UNCOMPRESSED_OPENING: &[u8] = &[0x78, 0x01, 0x01];

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub kind: Kind,
    pub data: Vec<u8>,
}

impl Object {
    pub fn header(&self) -> Header {
        Header {
            kind: self.kind,
            size: self.data.len() as u64,
        }
    }
}

pub fn path(objects_dir: &Path, id: ObjectId) -> PathBuf {
    let hex = id.to_string();
    objects_dir.join(&hex[..2]).join(&hex[2..])
}

/// Makes the file, and returns it still open.
pub fn write(path: &Path, object: &Object) -> Result<File> {
    let header = object.header();
    let limit = match object.kind {
        Kind::Tree => MAX_UNCOMPRESSED_TREE_SIZE,
        _ => MAX_UNCOMPRESSED_SIZE,
    };
    if object.data.len() > limit {
        return write_compressed(path, header, |out| out.write_all(&object.data));
    }
    let content = [&loose_header(header.kind, header.size), &object.data[..]].concat();
    disk::create(path, READ_ONLY, &uncompressed_stream(&content))
}

/// Makes the file of an object whose content `fill` writes, and returns it still open.
pub fn write_compressed(
    path: &Path,
    header: Header,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<File> {
    let compress = |file: &mut File| {
        let buffered = BufWriter::with_capacity(BUFFER_SIZE, file);
        let mut out = deflate::Write::new(buffered, Compression::BEST_SPEED);
        out.write_all(&loose_header(header.kind, header.size))?;
        fill(&mut out)?;
        out.flush()?;
        out.into_inner().flush()
    };
    disk::create_with(path, READ_ONLY, |file| {
        compress(file).with_context(|| format!("cannot write '{}'", path.display()))
    })
}

/// A zlib stream that holds `content` as it is.
fn uncompressed_stream(content: &[u8]) -> Vec<u8> {
    let length = content.len() as u16;
    let checksum = adler2::adler32_slice(content);
    [
        UNCOMPRESSED_OPENING,
        &length.to_le_bytes(),
        &(!length).to_le_bytes(),
        content,
        &checksum.to_be_bytes(),
    ]
    .concat()
}

/// An object that was written uncompressed, read with a quarter of the system calls that gix makes.
/// `None` for any other file, damaged or not, which is left to gix.
pub fn read_uncompressed(path: &Path) -> Option<Object> {
    let mut buffer = [0; MAX_UNCOMPRESSED_TREE_SIZE + 64];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    decode_uncompressed(&buffer[..length])
}

fn decode_uncompressed(stream: &[u8]) -> Option<Object> {
    let block = stream.strip_prefix(UNCOMPRESSED_OPENING)?;
    let (_lengths, rest) = block.split_first_chunk::<4>()?;
    let (content, _checksum) = rest.split_last_chunk::<4>()?;
    let (kind, size, start) = gix::objs::decode::loose_header(content).ok()?;
    let data = content.get(start..)?;
    // Encoding it again checks the lengths and the checksum.
    if data.len() as u64 != size || uncompressed_stream(content) != stream {
        return None;
    }
    let data = data.to_vec();
    Some(Object { kind, data })
}

/// A reader of an object's content, whatever its size. If the object is damaged, it ends early.
pub fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let mut content = BufReader::new(Inflater {
        file: BufReader::with_capacity(BUFFER_SIZE, File::open(path)?),
        state: Decompress::new(),
    });
    // The header ends with a NUL.
    content.skip_until(0)?;
    Ok(content)
}

struct Inflater {
    file: BufReader<File>,
    state: Decompress,
}

impl Read for Inflater {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let read_before = self.state.total_in();
            let written_before = self.state.total_out();
            let input = self.file.fill_buf()?;
            let status = self.state.decompress(input, out, FlushDecompress::None);
            let read = self.state.total_in() - read_before;
            let written = self.state.total_out() - written_before;
            self.file.consume(read as usize);
            if written > 0 || read == 0 || status.is_err() {
                return Ok(written as usize);
            }
        }
    }
}

/// Copies `size` bytes and returns their id as a blob, or `None` if there are fewer.
pub fn copy_hashing(
    hash: gix::hash::Kind,
    from: &mut dyn Read,
    size: u64,
    out: &mut dyn Write,
) -> io::Result<Option<ObjectId>> {
    let mut hasher = gix::hash::hasher(hash);
    hasher.update(&loose_header(Kind::Blob, size));
    let mut from = from.take(size);
    let mut buffer = vec![0; 4 * BUFFER_SIZE];
    while let length @ 1.. = from.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
        out.write_all(&buffer[..length])?;
    }
    if from.limit() > 0 {
        return Ok(None);
    }
    Ok(hasher.try_finalize().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_uncompressed_object_is_read_only_if_every_byte_is_right() {
        let stream = uncompressed_stream(b"blob 5\0hello");
        let object = decode_uncompressed(&stream).unwrap();
        assert_eq!(object.kind, Kind::Blob);
        assert_eq!(object.data, b"hello");
        for index in 0..stream.len() {
            let mut flipped = stream.clone();
            flipped[index] ^= 4;
            assert_eq!(decode_uncompressed(&flipped), None, "byte {index} flipped");
            assert_eq!(
                decode_uncompressed(&stream[..index]),
                None,
                "cut at {index}"
            );
        }
        let wrong_size = uncompressed_stream(b"blob 4\0hello");
        assert_eq!(decode_uncompressed(&wrong_size), None);
    }
}
