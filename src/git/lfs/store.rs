//! The two places that have LFS content on this machine: git-lfs's directory, and ours.

use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::ObjectId;

use super::pointer::Pointer;
use crate::git::permissions::with_parent_directory;
use crate::git::repo::Repo;
use crate::git::{commit, refs};
use crate::model::{Error, ErrorKind};
use crate::platform::disk::{self, Durability};

pub struct Store<'a> {
    repo: &'a Repo,
    /// git-lfs's own directory of content.
    lfs_objects: PathBuf,
    /// The files that have been kept since the last flush.
    unflushed: Vec<PathBuf>,
}

impl<'a> Store<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        let storage = repo.config().text("lfs.storage");
        let storage = storage.filter(|path| !path.is_empty());
        let storage = repo.common_dir.join(storage.as_deref().unwrap_or("lfs"));
        Self {
            repo,
            lfs_objects: storage.join("objects"),
            unflushed: Vec::new(),
        }
    }

    /// Whether git-lfs has been used in this repository.
    pub fn exists(&self) -> bool {
        self.lfs_objects.is_dir() || self.repo.paths().lfs_kept().is_dir()
    }

    fn in_lfs(&self, oid: &str) -> PathBuf {
        self.lfs_objects.join(&oid[..2]).join(&oid[2..4]).join(oid)
    }

    fn kept(&self, oid: &str) -> PathBuf {
        self.repo.paths().lfs_kept().join(oid)
    }

    /// The files that should hold the content, ours first.
    fn copies(&self, pointer: &Pointer) -> Vec<PathBuf> {
        let mut files = vec![self.kept(&pointer.oid), self.in_lfs(&pointer.oid)];
        files.retain(|file| pointer.has_size_of(file));
        files
    }

    /// Whether the content seems to be on this machine. It is not read.
    pub fn has(&self, pointer: &Pointer) -> bool {
        !self.copies(pointer).is_empty()
    }

    /// Whether the content is out of the reach of `git lfs prune`. It is not read.
    pub fn is_kept(&self, pointer: &Pointer) -> bool {
        pointer.has_size_of(&self.kept(&pointer.oid))
    }

    /// Whether the copy that a restore tries first is what the pointer says.
    pub fn is_intact(&self, pointer: &Pointer) -> bool {
        let copies = self.copies(pointer);
        copies.first().is_some_and(|file| pointer.matches(file))
    }

    /// A file that has the content. This reads all of it.
    pub fn intact_file(&self, pointer: &Pointer) -> Option<PathBuf> {
        let mut copies = self.copies(pointer).into_iter();
        copies.find(|file| pointer.matches(file))
    }

    /// Writes the content to the empty file `out`. It fails if no copy here is intact.
    pub fn write_content(&self, pointer: &Pointer, out: &mut File) -> Result<()> {
        for file in self.copies(pointer) {
            if pointer.copy(&file, out)? {
                return Ok(());
            }
            out.set_len(0)?;
            out.rewind()?;
        }
        let message = format!("the LFS object {} is damaged", pointer.oid);
        bail!(
            Error::new(ErrorKind::Damaged, message)
                .hint("'git checkpoint doctor' shows what is affected")
        )
    }

    /// Keeps git-lfs's copy by a hard link, and returns whether there was one that could be linked.
    pub fn keep_link(&mut self, pointer: &Pointer) -> bool {
        let source = self.in_lfs(&pointer.oid);
        let kept = self.kept(&pointer.oid);
        if !pointer.has_size_of(&source) || self.link(&source, &kept).is_err() {
            return false;
        }
        self.unflushed.push(kept);
        true
    }

    /// Keeps a copy of git-lfs's file, or else of `working_file`, and returns whether either had the content.
    pub fn keep_copy(&mut self, pointer: &Pointer, working_file: Option<&Path>) -> Result<bool> {
        let in_lfs = self.in_lfs(&pointer.oid);
        let kept = self.kept(&pointer.oid);
        for source in [Some(in_lfs.as_path()), working_file].into_iter().flatten() {
            if pointer.has_size_of(source) && self.copy(pointer, source, &kept)? {
                self.unflushed.push(kept);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps any intact copy in the place of what is missing or damaged, and mends git-lfs's file from it.
    pub fn mend(&mut self, pointer: &Pointer, working_file: Option<&Path>) -> Result<()> {
        let in_lfs = self.in_lfs(&pointer.oid);
        let is_linked = pointer.matches(&in_lfs) && self.keep_link(pointer);
        if is_linked || !self.keep_copy(pointer, working_file)? {
            return Ok(());
        }
        if in_lfs.exists() && !pointer.matches(&in_lfs) {
            disk::remove(&in_lfs)?;
            self.put_back(pointer)?;
        }
        Ok(())
    }

    /// Makes what has been kept survive a power cut. git-lfs flushes nothing.
    pub fn flush(&mut self) -> Result<()> {
        disk::flush_all(&self.unflushed)?;
        disk::flush_parents(self.unflushed.drain(..))
    }

    /// Gives git-lfs the kept content, if it lacks it.
    pub fn put_back(&self, pointer: &Pointer) -> Result<()> {
        let kept = self.kept(&pointer.oid);
        let in_lfs = self.in_lfs(&pointer.oid);
        if pointer.has_size_of(&in_lfs) || !self.is_kept(pointer) {
            return Ok(());
        }
        if in_lfs.exists() || self.link(&kept, &in_lfs).is_err() {
            self.copy(pointer, &kept, &in_lfs)?;
        }
        Ok(())
    }

    /// All that is kept.
    pub fn kept_content(&self) -> Vec<Pointer> {
        let Ok(entries) = self.repo.paths().lfs_kept().read_dir() else {
            return Vec::new();
        };
        let mut content = Vec::new();
        for entry in entries.flatten() {
            if let Ok(oid) = entry.file_name().into_string()
                && let Ok(metadata) = entry.metadata()
            {
                content.extend(Pointer::of_content(&oid, metadata.len()));
            }
        }
        content
    }

    /// Leaves the content to git-lfs alone.
    pub fn release(&self, pointer: &Pointer) -> Result<()> {
        disk::remove(&self.kept(&pointer.oid))
    }

    /// Writes one of the small files that say how far the keeping has come. To lose one costs only time.
    pub fn write_marker(&self, path: &Path, text: &str) -> Result<()> {
        let write = || disk::replace(path, disk::ORDINARY, text.as_bytes(), Durability::Unflushed);
        with_parent_directory(self.repo, path, write)?;
        Ok(())
    }

    /// Makes `to` another name of `from`, in the place of whatever it was.
    fn link(&self, from: &Path, to: &Path) -> Result<()> {
        let temporary = disk::sibling(to);
        with_parent_directory(self.repo, to, || disk::hard_link(from, &temporary))?;
        let renamed = disk::rename(&temporary, to);
        // A rename does nothing if both names are of one file already.
        disk::remove(&temporary)?;
        renamed
    }

    /// Replaces `to` by a copy of `from` if that has the content, and returns whether it had.
    fn copy(&self, pointer: &Pointer, from: &Path, to: &Path) -> Result<bool> {
        let temporary = disk::sibling(to);
        let create = || disk::create(&temporary, disk::ORDINARY, b"").map(drop);
        with_parent_directory(self.repo, to, create)?;
        let replaced = replace_if_intact(pointer, from, &temporary, to);
        disk::remove(&temporary)?;
        replaced
    }
}

fn replace_if_intact(pointer: &Pointer, from: &Path, temporary: &Path, to: &Path) -> Result<bool> {
    let mut out = File::options().write(true).open(temporary)?;
    if !pointer.copy(from, &mut out)? {
        return Ok(false);
    }
    drop(out);
    disk::flush(temporary)?;
    disk::rename(temporary, to)?;
    Ok(true)
}

/// Gives git-lfs all the kept content that it lacks. Call it before git-lfs reads or uploads a checkpoint's files.
pub fn put_back(repo: &Repo) -> Result<()> {
    let store = Store::of(repo);
    for pointer in store.kept_content() {
        // If the sizes differ, it is not known which of the two files is damaged.
        if !store.in_lfs(&pointer.oid).exists() {
            store.put_back(&pointer)?;
        }
    }
    Ok(())
}

/// The files of the branch's upstream at a remote. Their content has been pushed.
pub fn upstream_tree(repo: &Repo) -> Option<ObjectId> {
    let rev_parse = ["rev-parse", "--symbolic-full-name", "@{upstream}"];
    let upstream = repo.plumbing().args(rev_parse).text().ok()?;
    if !upstream.starts_with("refs/remotes/") {
        return None;
    }
    let tip = refs::read(repo, &upstream).ok()??;
    commit::tree(repo, tip).ok()
}
