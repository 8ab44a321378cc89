//! Turning the files that have changed into blobs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::context::ScanContext;
use super::index_blobs::{IndexBlobs, Indexed};
use super::item::EntryState;
use super::listing::{Listing, PendingFile};
use crate::git::diff::is_binary;
use crate::git::filter::{self, FilterChoice};
use crate::git::lfs;
use crate::git::tree::{Entry, EntryKind};
use crate::git::{LARGE_BLOB, Objects};
use crate::model::error::kind_of;
use crate::model::{ErrorKind, RepoPath};
use crate::platform::{self, FileKind, parallel};
use crate::secrets::Redactor;
use crate::worktree::details::{Detail, Form};
use crate::worktree::rules::Conversion;

const PROGRESS_LABEL: &str = "Saving files";

/// How much is read into memory before it is handed on.
const BATCH_BYTES: u64 = 8 << 20;
const BATCH_FILES: usize = 2048;

/// Up to this many files are read on one thread.
const FEW_FILES: usize = 32;

/// A file that was small when it was listed, and has grown to this size, is left for the next scan.
const MAX_GROWN_SIZE: u64 = 4 * LARGE_BLOB;

const MAX_FILTER_ERROR_CHARS: usize = 200;
const OWNER_EXECUTE: u16 = 0o100;

/// Where a file's blob may come from.
#[derive(Clone, Copy, PartialEq)]
pub enum BlobSource {
    /// Every file is read.
    Disk,
    /// Git's index is asked first. See `index_blobs`.
    IndexThenDisk,
}

/// Gives each pending file of `listing` its blob, or the reason why it has none.
pub fn store_pending<'a>(
    context: &mut ScanContext<'a>,
    listing: &mut Listing<'a>,
    source: BlobSource,
) -> Result<()> {
    let pending = mem::take(&mut listing.pending);
    let index = match source {
        BlobSource::Disk => None,
        BlobSource::IndexThenDisk => Some(IndexBlobs::new(context.objects.repo(), &pending)),
    };
    let mut writer = BlobWriter {
        context,
        listing,
        index,
    };
    writer.store_all(&pending)
}

struct SmallFile<'f> {
    file: &'f PendingFile,
    conversion: Conversion,
    indexed: Indexed,
}

/// Small files that wait to be read together.
#[derive(Default)]
struct Batch<'f> {
    files: Vec<SmallFile<'f>>,
    bytes: u64,
}

impl Batch<'_> {
    fn is_full(&self) -> bool {
        self.bytes > BATCH_BYTES || self.files.len() >= BATCH_FILES
    }
}

struct BlobWriter<'s, 'a> {
    context: &'s mut ScanContext<'a>,
    listing: &'s mut Listing<'a>,
    index: Option<IndexBlobs>,
}

impl BlobWriter<'_, '_> {
    fn store_all(&mut self, pending: &[PendingFile]) -> Result<()> {
        let observer = &self.context.objects.repo().observer;
        let mut batch = Batch::default();
        // By the filter that git must be told to use, so that one git process serves many files.
        let mut filtered: BTreeMap<Option<String>, Vec<&PendingFile>> = BTreeMap::new();
        for (done, file) in pending.iter().enumerate() {
            let conversion = match file.stat.kind {
                FileKind::Symlink => Conversion::None,
                _ => self.context.rules.conversion(&file.path)?,
            };
            let is_large = file.stat.size > LARGE_BLOB;
            let indexed = self.look_up(file, conversion)?;
            if let Indexed::Trusted(id, form) = indexed {
                self.record_blob(file, id, form)?;
            } else if let Some(id) = self.tracked_lfs_pointer(file)? {
                self.record_blob(file, id, Form::Filtered)?;
            } else if conversion.is_filter() {
                let driver = self.context.rules.filter_to_force(&file.path)?;
                filtered.entry(driver).or_default().push(file);
            } else if is_large {
                self.store_large(file)?;
            } else {
                batch.files.push(SmallFile {
                    file,
                    conversion,
                    indexed,
                });
                batch.bytes += file.stat.size;
            }
            if batch.is_full() || is_large {
                self.store_small(&mem::take(&mut batch).files)?;
                observer.progress(PROGRESS_LABEL, done, pending.len());
            }
        }
        self.store_small(&batch.files)?;
        for (driver, files) in filtered {
            let choice = FilterChoice {
                driver,
                ..FilterChoice::default()
            };
            self.store_filtered(&files, &choice)?;
        }
        observer.progress(PROGRESS_LABEL, pending.len(), pending.len());
        Ok(())
    }

    fn look_up(&mut self, file: &PendingFile, conversion: Conversion) -> Result<Indexed> {
        match &mut self.index {
            Some(index) => index.look_up(self.context, file, conversion),
            None => Ok(Indexed::Nothing),
        }
    }

    /// Where git-lfs may not be run, a file that it has already stored need not be stored again whole.
    fn tracked_lfs_pointer(&mut self, file: &PendingFile) -> Result<Option<ObjectId>> {
        let objects = self.context.objects;
        let repo = objects.repo();
        if !repo.has_disabled_filter("lfs")
            || file.stat.kind != FileKind::File
            || !self.context.rules.may_be_recoded(&file.path)?
        {
            return Ok(None);
        }
        let tracked = &self.context.tracked;
        let Some(entry) = tracked.entry(&file.path)? else {
            return Ok(None);
        };
        let Some(pointer) = lfs::Pointer::in_blob(objects, entry.id) else {
            return Ok(None);
        };
        let on_disk = repo.on_disk(&file.path)?;
        if pointer.has_extensions
            || !pointer.has_size_of(&on_disk)
            || !lfs::Store::of(repo).has(&pointer)
        {
            return Ok(None);
        }
        let is_unchanged = tracked.unchanged_blob(&file.path, &file.stat)?.is_some();
        if is_unchanged || pointer.matches(&on_disk) {
            return Ok(Some(entry.id));
        }
        Ok(None)
    }

    fn store_small(&mut self, batch: &[SmallFile]) -> Result<()> {
        let objects = self.context.objects;
        let root = objects.repo().workdir()?;
        let hash = objects.repo().hash();
        let threads = if batch.len() > FEW_FILES {
            parallel::workers()
        } else {
            1
        };
        let blobs = parallel::map(batch, threads, |small| Blob::read(root, small.file, hash));
        for (small, blob) in batch.iter().zip(blobs) {
            let SmallFile {
                file,
                conversion,
                indexed,
            } = *small;
            match blob {
                Err(error) => self.record_read_error(file, &error),
                Ok(blob) if indexed == Indexed::Doubtful(blob.id) => {
                    self.record_blob(file, blob.id, Form::Raw)?;
                }
                Ok(blob) if self.converts_endings(&file.path, conversion, &blob.data)? => {
                    let id = objects.add(Kind::Blob, blob.data.replace("\r\n", "\n"))?;
                    self.record_blob(file, id, Form::Crlf)?;
                }
                Ok(blob) => {
                    objects.add_hashed(blob.id, Kind::Blob, blob.data)?;
                    self.record_blob(file, blob.id, Form::Raw)?;
                }
            }
        }
        Ok(())
    }

    /// Whether git would store the file with LF, and putting CRLF back would give the same bytes.
    fn converts_endings(
        &self,
        path: &RepoPath,
        conversion: Conversion,
        data: &[u8],
    ) -> Result<bool> {
        let Conversion::LineEndings { automatic } = conversion else {
            return Ok(false);
        };
        if !has_only_crlf_endings(data) {
            return Ok(false);
        }
        if !automatic {
            return Ok(true);
        }
        if is_binary(data) {
            return Ok(false);
        }
        let Some(tracked) = self.context.tracked.entry(path)? else {
            return Ok(true);
        };
        let blob = self
            .context
            .objects
            .read_at_most(tracked.id, Kind::Blob, LARGE_BLOB);
        let is_tracked_with_cr = blob.is_ok_and(|blob| blob.contains(&b'\r'));
        Ok(!is_tracked_with_cr)
    }

    fn store_large(&mut self, file: &PendingFile) -> Result<()> {
        let objects = self.context.objects;
        let (mut opened, size) = match open_with_size(&objects.repo().on_disk(&file.path)?) {
            Ok(opened) => opened,
            Err(error) => {
                self.record_read_error(file, &error);
                return Ok(());
            }
        };
        let Some(id) = objects.add_file(&mut opened, size)? else {
            let state = EntryState::omitted("it shrank while it was being read");
            self.listing.mark_failed(&file.path, state);
            return Ok(());
        };
        self.record_blob(file, id, Form::Raw)
    }

    fn store_filtered(&mut self, files: &[&PendingFile], choice: &FilterChoice) -> Result<()> {
        let paths: Vec<&RepoPath> = files.iter().map(|file| &file.path).collect();
        match filter::clean(self.context.objects, &paths, choice) {
            Ok(ids) => {
                for (file, id) in files.iter().zip(ids) {
                    self.record_blob(file, id, Form::Filtered)?;
                }
            }
            Err(error) if files.len() == 1 => self.record_filter_failure(files[0], &error)?,
            // A filter that hangs would hang again for each half.
            Err(error) if kind_of(&error) == ErrorKind::Busy => {
                for file in files {
                    self.record_filter_failure(file, &error)?;
                }
            }
            // Git stops at the first failure, so halve the list until the files at fault stand alone.
            Err(_) => {
                for half in files.chunks(files.len().div_ceil(2)) {
                    self.store_filtered(half, choice)?;
                }
            }
        }
        Ok(())
    }

    fn record_blob(&mut self, file: &PendingFile, id: ObjectId, mut form: Form) -> Result<()> {
        // git-lfs passes a pointer through as it is, and a restore must not turn it into the content.
        let objects = self.context.objects;
        if form == Form::Filtered
            && lfs::is_pointer_file(&objects.repo().on_disk(&file.path)?)
            && objects
                .header(id)
                .is_ok_and(|blob| blob.size == file.stat.size)
        {
            form = Form::Raw;
        }
        let kind = self.kind_of(file)?;
        let permissions = match kind {
            EntryKind::Link => 0,
            _ => file.stat.permissions,
        };
        if let Some(item) = self.listing.item_mut(&file.path) {
            item.state = EntryState::Stored(Entry { kind, id }, Detail { permissions, form });
        }
        Ok(())
    }

    /// `git add` would not have run the filter on an unchanged file, so git's blob is better than none.
    fn record_filter_failure(&mut self, file: &PendingFile, error: &anyhow::Error) -> Result<()> {
        let conversion = self.context.rules.conversion(&file.path)?;
        if let Indexed::Doubtful(id) = self.look_up(file, conversion)? {
            return self.record_blob(file, id, Form::Filtered);
        }
        self.listing.mark_failed(&file.path, filter_failure(error));
        Ok(())
    }

    fn record_read_error(&mut self, file: &PendingFile, error: &io::Error) {
        if platform::is_missing(error) {
            self.listing.remove_vanished(&file.path);
        } else {
            self.listing
                .mark_failed(&file.path, EntryState::unreadable(error));
        }
    }

    /// Where the filesystem cannot show links or the executable bit, git goes by its index.
    fn kind_of(&self, file: &PendingFile) -> Result<EntryKind> {
        if file.stat.kind == FileKind::Symlink {
            return Ok(EntryKind::Link);
        }
        if !self.context.has_symlinks && self.known_kind(file)? == Some(EntryKind::Link) {
            return Ok(EntryKind::Link);
        }
        let is_executable = if self.context.trusts_executable_bit {
            file.stat.permissions & OWNER_EXECUTE != 0
        } else {
            self.known_kind(file)? == Some(EntryKind::BlobExecutable)
        };
        if is_executable {
            return Ok(EntryKind::BlobExecutable);
        }
        Ok(EntryKind::Blob)
    }

    /// The kind in git's index. The cache saves reading that, if it has not changed.
    fn known_kind(&self, file: &PendingFile) -> Result<Option<EntryKind>> {
        if file.cached_kind.is_some() && !self.context.index_changed {
            return Ok(file.cached_kind);
        }
        let tracked = self.context.tracked.entry(&file.path)?;
        Ok(tracked.map(|entry| entry.kind))
    }
}

/// The reason is stored in the note, and a filter's message may quote a credential.
fn filter_failure(error: &anyhow::Error) -> EntryState<'static> {
    let message = Redactor::built_in().text(&error.to_string());
    let message = message.one_line(MAX_FILTER_ERROR_CHARS);
    EntryState::omitted(format!("its filter failed: {message}"))
}

/// Whether there is a CRLF, and no CR or LF stands alone.
fn has_only_crlf_endings(data: &[u8]) -> bool {
    let count = |needle: &[u8]| data.find_iter(needle).count();
    let pairs = count(b"\r\n");
    pairs > 0 && pairs == count(b"\n") && pairs == count(b"\r")
}

fn open_with_size(path: &Path) -> io::Result<(File, u64)> {
    let file = platform::open_plain(path)?;
    let size = platform::fstat(&file)?.size;
    Ok((file, size))
}

/// The bytes of a small file or the target of a link, as they are on disk.
struct Blob {
    id: ObjectId,
    data: Vec<u8>,
}

impl Blob {
    fn read(root: &Path, file: &PendingFile, hash: gix::hash::Kind) -> io::Result<Self> {
        let path = root.join(platform::to_path(file.path.as_bytes()));
        let data = match file.stat.kind {
            FileKind::Symlink => platform::to_bytes(path.read_link()?),
            _ => read_small_file(&path, file.stat.size)?,
        };
        let id = gix::objs::compute_hash(hash, Kind::Blob, &data).map_err(io::Error::other)?;
        Ok(Self { id, data })
    }
}

fn read_small_file(path: &Path, expected_size: u64) -> io::Result<Vec<u8>> {
    // The spare byte lets the read that finds the end do so without growing the vector.
    let mut data = Vec::with_capacity(expected_size as usize + 1);
    platform::open_plain(path)?
        .take(MAX_GROWN_SIZE)
        .read_to_end(&mut data)?;
    if data.len() as u64 == MAX_GROWN_SIZE {
        return Err(io::Error::other("it grew while it was being read"));
    }
    Ok(data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_in_a_filters_error_is_redacted_even_where_the_text_is_cut() {
        let token = ["ghp", "_", "Zq7Lm2Xc9Vb4Nk8Rt1Wy6Hd3Fs5Gj0PaEuIo"].concat();
        for padding in [0, MAX_FILTER_ERROR_CHARS - 20] {
            let error = anyhow::anyhow!("{} {token}", "x".repeat(padding));
            let EntryState::Omitted(reason) = filter_failure(&error) else {
                panic!("the file was not omitted");
            };
            assert!(reason.starts_with("its filter failed: "));
            assert!(!reason.contains(&token[..12]), "{reason}");
        }
    }
}
