//! Turning files into blobs.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::listing::{Lister, Pending, unreadable};
use super::record::{EntryState, UNKNOWN};
use crate::git::LARGE_BLOB;
use crate::git::Objects;
use crate::git::diff::is_binary;
use crate::git::tree::{Entry, EntryKind};
use crate::model::{RepoPath, text};
use crate::platform::{self, FileKind, parallel};
use crate::worktree::details::{Detail, Form};
use crate::worktree::rules::Conversion;

/// How much is read into memory before it is handed on.
const BATCH_BYTES: u64 = 8 << 20;
const BATCH_FILES: usize = 2048;
const STAGE: &str = "Saving files";

impl<'a> Lister<'a> {
    /// Gives each pending file its blob. With `seed`, git's index is trusted for the files that have not changed.
    pub fn store_pending(&mut self, seed: bool) -> Result<()> {
        let pending = std::mem::take(&mut self.pending);
        let (mut batch, mut batch_bytes, mut filtered) =
            (Vec::new(), 0, BTreeMap::<_, Vec<_>>::new());
        for (done, file) in pending.iter().enumerate() {
            let is_link = file.stat.kind == FileKind::Symlink;
            let conversion = if is_link {
                Conversion::None
            } else {
                self.rules.conversion(&file.path)?
            };
            if let Some((id, form)) = if seed {
                self.seeded(file, conversion)?
            } else {
                None
            } {
                self.settle(file, id, form)?;
            } else if matches!(conversion, Conversion::Filter(_)) {
                filtered
                    .entry(self.rules.filter_to_force(&file.path)?)
                    .or_default()
                    .push(file);
            } else if file.stat.size > LARGE_BLOB {
                self.store_large(file)?;
            } else {
                batch.push((file, conversion));
                batch_bytes += file.stat.size;
            }
            if batch_bytes > BATCH_BYTES
                || batch.len() >= BATCH_FILES
                || file.stat.size > LARGE_BLOB
            {
                self.store_small(&std::mem::take(&mut batch))?;
                batch_bytes = 0;
                self.repo.observer.progress(STAGE, done, pending.len());
            }
        }
        self.store_small(&batch)?;
        filtered
            .iter()
            .try_for_each(|(forced, files)| self.store_filtered(files, forced.as_deref()))?;
        self.repo
            .observer
            .progress(STAGE, pending.len(), pending.len());
        Ok(())
    }

    fn seeded(&self, file: &Pending, conversion: Conversion) -> Result<Option<(ObjectId, Form)>> {
        let Some(id) = self.tracked.unchanged_blob(&file.path, &file.stat)? else {
            return Ok(None);
        };
        // Git may have converted the file as it stored it, which a change of size gives away.
        Ok(match self.repo.header(id) {
            Ok(_) if matches!(conversion, Conversion::Filter(_)) => Some((id, Form::Filtered)),
            Ok(gix::objs::Header {
                kind: Kind::Blob,
                size,
            }) if size == file.stat.size => Some((id, Form::Raw)),
            _ => None,
        })
    }

    fn store_small(&mut self, batch: &[(&Pending, Conversion)]) -> Result<()> {
        let (root, hash) = (self.repo.workdir()?, self.repo.hash());
        let threads = if batch.len() > 32 {
            parallel::workers()
        } else {
            1
        };
        let read = parallel::map(batch, threads, |(file, _)| {
            let data = read_small(&root.join(platform::to_path(file.path.as_bytes())), file)?;
            Ok((
                gix::objs::compute_hash(hash, Kind::Blob, &data).map_err(io::Error::other)?,
                data,
            ))
        });
        for ((file, conversion), read) in batch.iter().zip(read) {
            match read {
                Err(error) => self.fail(file, &error),
                Ok((_, data)) if self.converts_endings(&file.path, *conversion, &data)? => {
                    self.settle(
                        file,
                        self.repo.stage(Kind::Blob, data.replace("\r\n", "\n"))?,
                        Form::Crlf,
                    )?;
                }
                Ok((id, data)) => {
                    self.repo.add_hashed(id, Kind::Blob, data)?;
                    self.settle(file, id, Form::Raw)?;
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
        let count = |needle: &[u8]| data.find_iter(needle).count();
        let pairs = count(b"\r\n");
        if pairs == 0
            || pairs != count(b"\n")
            || pairs != count(b"\r")
            || (automatic && is_binary(data))
        {
            return Ok(false);
        }
        let Some(tracked) = self.tracked.entry(path)?.filter(|_| automatic) else {
            return Ok(true);
        };
        Ok(!self
            .repo
            .read_at_most(tracked.id, Kind::Blob, LARGE_BLOB)
            .is_ok_and(|blob| blob.contains(&b'\r')))
    }

    fn store_large(&mut self, file: &Pending) -> Result<()> {
        let opened = platform::open_plain(&self.repo.on_disk(&file.path)?);
        match opened.and_then(|opened| Ok((platform::fstat(&opened)?.size, opened))) {
            Err(error) => self.fail(file, &error),
            Ok((size, mut opened)) => match self.repo.add_file(&mut opened, size)? {
                Some(id) => self.settle(file, id, Form::Raw)?,
                None => self.omit(
                    file,
                    EntryState::Omitted("it shrank while it was being read".into()),
                ),
            },
        }
        Ok(())
    }

    fn store_filtered(&mut self, files: &[&Pending], forced: Option<&str>) -> Result<()> {
        match (
            crate::git::filter::clean(
                self.repo,
                &files.iter().map(|file| &file.path).collect::<Vec<_>>(),
                &crate::git::filter::FilterChoice {
                    driver: forced.map(str::to_owned),
                    attributes_from: None,
                },
            ),
            files,
        ) {
            (Ok(ids), _) => files
                .iter()
                .zip(ids)
                .try_for_each(|(file, id)| self.settle(file, id, Form::Filtered))?,
            (Err(error), [file]) => {
                let reason = format!(
                    "its filter failed: {}",
                    text::one_line(&error.to_string(), 200)
                );
                self.omit(file, EntryState::Omitted(reason.into()));
            }
            (Err(_), _) => files
                .chunks(files.len().div_ceil(2))
                .try_for_each(|half| self.store_filtered(half, forced))?,
        }
        Ok(())
    }

    fn settle(&mut self, file: &Pending, id: ObjectId, form: Form) -> Result<()> {
        let kind = self.kind_of(file)?;
        let detail = Detail {
            permissions: if kind == EntryKind::Link {
                0
            } else {
                file.stat.permissions
            },
            form,
        };
        if let Some(item) = self.item_mut(&file.path) {
            item.what = EntryState::Stored(Entry { kind, id }, detail);
        }
        Ok(())
    }

    /// Where the filesystem cannot show links or the executable bit, git goes by its index.
    fn kind_of(&self, file: &Pending) -> Result<EntryKind> {
        if file.stat.kind == FileKind::Symlink {
            return Ok(EntryKind::Link);
        }
        let on_disk = if file.stat.permissions & 0o100 == 0 {
            EntryKind::Blob
        } else {
            EntryKind::BlobExecutable
        };
        let (trusts_mode, has_links) = self.request.filesystem;
        if trusts_mode && has_links {
            return Ok(on_disk);
        }
        let known = match file.known_kind.filter(|_| !self.index_changed) {
            None => self.tracked.entry(&file.path)?.map(|entry| entry.kind),
            known => known,
        };
        Ok(match known {
            Some(EntryKind::Link) if !has_links => EntryKind::Link,
            _ if trusts_mode => on_disk,
            Some(EntryKind::BlobExecutable) => EntryKind::BlobExecutable,
            _ => EntryKind::Blob,
        })
    }

    fn fail(&mut self, file: &Pending, error: &io::Error) {
        if !platform::is_missing(error) {
            return self.omit(file, unreadable(error));
        }
        if let Some(listed) = self.listed.get_mut(file.path.split().0) {
            listed.items.retain(|item| item.name != file.path.name());
            listed.summary.signature = UNKNOWN;
        }
    }

    fn omit(&mut self, file: &Pending, what: EntryState<'a>) {
        if let Some(item) = self.item_mut(&file.path) {
            (item.signature, item.what) = (UNKNOWN, what);
        }
    }
}

fn read_small(path: &Path, file: &Pending) -> io::Result<Vec<u8>> {
    if file.stat.kind == FileKind::Symlink {
        return std::fs::read_link(path).map(platform::to_bytes);
    }
    let mut data = Vec::with_capacity(file.stat.size as usize + 1);
    platform::open_plain(path)?
        .take(4 * LARGE_BLOB)
        .read_to_end(&mut data)?;
    if data.len() as u64 == 4 * LARGE_BLOB {
        return Err(io::Error::other("it grew while it was being read"));
    }
    Ok(data)
}
