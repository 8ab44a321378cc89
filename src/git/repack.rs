//! Making one sound pack of many thin ones that were put end to end.
//!
//! Git could unpack them, but a file for each object takes ten times as long. It cannot index them as they are: that
//! fails if an object is there twice, as after an undo. And each push would be a delta of the one before, so that the
//! newest objects were the slowest to read.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use gix::object::Kind;
use gix::odb::pack::cache::DecodeEntry;
use gix::odb::pack::data::decode::entry::ResolvedBase;
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::data::{Entry, File};
use gix::zlib::stream::deflate;
use gix::zlib::{Compression, Inflate};
use gix::{ObjectId, oid};

use super::objects::Objects;
use super::pack_file::{HEADER_SIZE, PackFile};
use super::repo::Repo;

/// Git's own default.
const MAX_DELTA_DEPTH: u32 = 50;
const MAX_OBJECT_SIZE: usize = 64 << 20;
const MAX_CACHE_SIZE: usize = 32 << 20;

/// An object that has been written.
#[derive(Clone, Copy)]
struct Written {
    input_offset: u64,
    output_offset: u64,
    /// How many deltas lead to it.
    depth: u32,
}

/// Copies each object of the pack at `joined` into `output` once, with no delta that is too deep or rests on an object
/// outside. Returns false if one cannot be decoded in memory, because it is too large or is damaged.
pub(super) fn repack(repo: &Repo, joined: &Path, output: &mut PackFile) -> Result<bool> {
    let input = File::at(joined, repo.hash())?.with_alloc_limit_bytes(Some(MAX_OBJECT_SIZE));
    let mut written: HashMap<ObjectId, Written> = HashMap::new();
    let mut id_at: HashMap<u64, ObjectId> = HashMap::new();
    let mut cache = Cache::default();
    let mut inflate = Inflate::default();
    let mut data = Vec::new();
    let mut offset = HEADER_SIZE;
    for _ in 0..input.num_objects() {
        let entry = input.entry(offset)?;
        let resolve = |id: &oid, out: &mut Vec<u8>| Ok(find_base(repo, &input, &written, id, out));
        let Ok(decoded) =
            input.decode_entry(entry.clone(), &mut data, &mut inflate, &resolve, &mut cache)
        else {
            return Ok(false);
        };
        let id = repo.hash_of(decoded.kind, &data)?;
        let end = entry.data_offset + decoded.compressed_size as u64;
        id_at.insert(offset, id);
        if !written.contains_key(&id) {
            let base = base_of(&entry, &id_at).and_then(|base| written.get(&base).copied());
            let mut place = Written {
                input_offset: offset,
                output_offset: output.end(),
                depth: 0,
            };
            let stored = input
                .entry_slice(entry.data_offset..end)
                .context("the pack is cut short")?;
            if !entry.header.is_delta() {
                output.append_entry(entry.header, entry.decompressed_size, stored)?;
            } else if let Some(base) = base.filter(|base| base.depth < MAX_DELTA_DEPTH) {
                place.depth = base.depth + 1;
                let base_distance = place.output_offset - base.output_offset;
                output.append_entry(
                    Header::OfsDelta { base_distance },
                    entry.decompressed_size,
                    stored,
                )?;
            } else {
                append_whole(output, decoded.kind, &data)?;
            }
            written.insert(id, place);
        }
        offset = end;
    }
    Ok(true)
}

fn base_of(entry: &Entry, id_at: &HashMap<u64, ObjectId>) -> Option<ObjectId> {
    match entry.header {
        Header::RefDelta { base_id } => Some(base_id),
        Header::OfsDelta { base_distance } => id_at
            .get(&entry.checked_base_pack_offset(base_distance)?)
            .copied(),
        _ => None,
    }
}

/// An earlier object of the pack, or else one of the repository, which is put into `out`.
fn find_base(
    repo: &Repo,
    input: &File,
    written: &HashMap<ObjectId, Written>,
    id: &oid,
    out: &mut Vec<u8>,
) -> Option<ResolvedBase> {
    if let Some(earlier) = written.get(id) {
        return input
            .entry(earlier.input_offset)
            .ok()
            .map(ResolvedBase::InPack);
    }
    let kind = repo.header(id.to_owned()).ok()?.kind;
    *out = repo
        .read_at_most(id.to_owned(), kind, MAX_OBJECT_SIZE as u64)
        .ok()?;
    Some(ResolvedBase::OutOfPack {
        kind,
        end: out.len(),
    })
}

fn append_whole(output: &mut PackFile, kind: Kind, data: &[u8]) -> Result<()> {
    let header = match kind {
        Kind::Commit => Header::Commit,
        Kind::Tree => Header::Tree,
        Kind::Blob => Header::Blob,
        Kind::Tag => Header::Tag,
    };
    let mut compressor = deflate::Write::new(Vec::new(), Compression::BEST_SPEED);
    compressor.write_all(data)?;
    compressor.flush()?;
    output.append_entry(header, data.len() as u64, &compressor.into_inner())
}

struct Cached {
    data: Vec<u8>,
    kind: Kind,
    compressed_size: usize,
}

/// The objects that were decoded lately, by their offsets. It starts afresh when it is full.
#[derive(Default)]
struct Cache {
    objects: HashMap<u64, Cached>,
    size: usize,
}

impl DecodeEntry for Cache {
    fn put(&mut self, _pack: u32, offset: u64, data: &[u8], kind: Kind, compressed_size: usize) {
        if self.size > MAX_CACHE_SIZE {
            *self = Self::default();
        }
        self.size += data.len();
        let cached = Cached {
            data: data.to_vec(),
            kind,
            compressed_size,
        };
        self.objects.insert(offset, cached);
    }

    fn get(&mut self, _pack: u32, offset: u64, out: &mut Vec<u8>) -> Option<(Kind, usize)> {
        let cached = self.objects.get(&offset)?;
        out.clone_from(&cached.data);
        Some((cached.kind, cached.compressed_size))
    }
}
