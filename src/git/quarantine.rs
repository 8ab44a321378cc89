//! Objects on their way to or from a remote. They enter the repository only if they are kept.
//!
//! Unlike an `ObjectBuffer`, it needs no lock, so a push or a fetch never holds up a hook.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use tempfile::{NamedTempFile, TempDir};

use super::command::{Git, stdout_if_successful};
use super::durable::Batch;
use super::loose::{self, Object};
use super::objects::Objects;
use super::pack_file::PackFile;
use super::permissions;
use super::repack::repack;
use super::repo::Repo;
use crate::model::id::parse_object_id;
use crate::platform::disk;

/// `git gc` removes an old directory that is named so, in case a killed process has left it.
const DIRECTORY_PREFIX: &str = "tmp_objdir-checkpoint-";

const UNPACK: [&str; 2] = ["unpack-objects", "-q"];
/// Fewer objects than this become loose ones, as in a fetch.
const MIN_OBJECTS_IN_PACK: u32 = 100;
/// Git takes a pack for complete once it has an index, so that is moved last.
const PACK_FILES: [&str; 3] = ["pack", "rev", "idx"];

/// What has not been kept is removed when this is dropped.
pub struct Quarantine<'a> {
    repo: &'a Repo,
    directory: TempDir,
}

impl<'a> Quarantine<'a> {
    pub fn new(repo: &'a Repo) -> Result<Self> {
        let directory = TempDir::with_prefix_in(DIRECTORY_PREFIX, &repo.objects_dir)
            .context("cannot make a temporary directory among git's objects")?;
        Ok(Self { repo, directory })
    }

    /// Git, writing here and reading the repository's objects too.
    fn git(&self) -> Git {
        let repo = self.repo;
        let git = repo
            .environment
            .add_alternate(repo.plumbing(), &repo.objects_dir);
        // What is kept is flushed then, all at once.
        git.env("GIT_OBJECT_DIRECTORY", self.directory.path())
            .setting("core.fsync=none")
    }

    pub fn add(&self, kind: Kind, data: Vec<u8>) -> Result<ObjectId> {
        let id = self.repo.hash_of(kind, &data)?;
        let path = loose::path(self.directory.path(), id);
        if !path.exists() {
            disk::make_directories(path.parent().unwrap_or(&path))?;
            loose::write(&path, &Object { kind, data })?;
        }
        Ok(id)
    }

    /// Adds a file of any size as a blob.
    pub fn add_file(&self, path: &Path) -> Result<ObjectId> {
        let hash_object = self.git().args(["hash-object", "-w", "--no-filters", "--"]);
        parse_object_id(hash_object.arg(path).text()?).context("git gave no object id")
    }

    /// Writes a thin pack of what `tips` reach and `prerequisites` do not.
    pub fn write_pack(
        &self,
        tips: &[ObjectId],
        prerequisites: &[ObjectId],
        out: &mut impl Write,
    ) -> Result<()> {
        let included = tips.iter().map(|id| format!("{id}\n"));
        let excluded = prerequisites.iter().map(|id| format!("^{id}\n"));
        let revisions: String = included.chain(excluded).collect();
        let options = ["--revs", "--thin", "--delta-base-offset", "--stdout", "-q"];
        let git = self.git().arg("pack-objects").args(options);
        let mut child = git.stdin(Stdio::piped()).spawn()?;
        // Git reads all of its input before it writes, so neither side waits for the other.
        let mut input = child.stdin.take().context("git takes no input")?;
        let fed = input.write_all(revisions.as_bytes());
        drop(input);
        let mut pack = child.stdout.take().context("git gave no output")?;
        let copied = io::copy(&mut pack, out);
        drop(pack);
        let output = child.wait_with_output()?;
        copied?;
        stdout_if_successful(output)?;
        Ok(fed?)
    }

    pub fn new_pack(&self) -> Result<PackFile> {
        PackFile::new(self.directory.path(), self.repo.hash())
    }

    /// Takes in the objects of `joined`, which may be many thin packs, as one pack if there are many.
    pub fn add_pack(&self, joined: PackFile) -> Result<()> {
        if joined.count() < MIN_OBJECTS_IN_PACK {
            return self.unpack(joined);
        }
        let joined = joined.finish()?;
        let mut repacked = self.new_pack()?;
        if !repack(self.repo, joined.path(), &mut repacked)? {
            return self.feed(UNPACK, joined.path());
        }
        disk::make_directories(&self.directory.path().join("pack"))?;
        self.feed(["index-pack", "--stdin"], repacked.finish()?.path())
    }

    /// As `add_pack`, as loose objects, of which only some need be kept.
    pub fn unpack(&self, joined: PackFile) -> Result<()> {
        self.feed(UNPACK, joined.finish()?.path())
    }

    fn feed(&self, command: [&str; 2], pack: &Path) -> Result<()> {
        let config = self.repo.config();
        let checks_transfers = config.flag("transfer.fsckObjects", false)?;
        let mut git = self.git().args(command);
        if config.flag("fetch.fsckObjects", checks_transfers)? {
            git = git.arg("--strict");
        }
        git.stdin(File::open(pack)?).run()?;
        Ok(())
    }

    /// The objects that `tips` reach and no ref does. It fails if one of them is missing.
    pub fn new_objects(&self, tips: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let mut git = self
            .git()
            .args(["rev-list", "--objects", "--no-object-names", "--stdin"]);
        if self.repo.is_partial() {
            git = git.arg("--missing=allow-promisor");
        }
        let revisions: String = tips.iter().map(|id| format!("{id}\n")).collect();
        let listed = git.args(["--not", "--all"]).feed(revisions.as_bytes())?;
        Ok(listed.lines().filter_map(parse_object_id).collect())
    }

    /// An object from here or from the repository, unless it is larger than `limit`.
    pub fn read_at_most(&self, id: ObjectId, kind: Kind, limit: u64) -> Result<Vec<u8>> {
        let cat_file = ["cat-file", &kind.to_string(), &id.to_string()];
        let mut child = self.git().args(cat_file).spawn()?;
        let content = child.stdout.take().context("git gave no output")?;
        let mut data = Vec::new();
        content.take(limit).read_to_end(&mut data)?;
        child.wait()?;
        let is_as_expected = self.repo.hash_of(kind, &data)? == id;
        ensure!(is_as_expected, "object {id} is too large, or is no {kind}");
        Ok(data)
    }

    /// A temporary file with the content of a blob of any size.
    pub fn blob_as_file(&self, id: ObjectId) -> Result<NamedTempFile> {
        let file = NamedTempFile::new_in(self.directory.path())?;
        let cat_file = self.git().args(["cat-file", "blob", &id.to_string()]);
        let out: File = file.reopen()?;
        cat_file.stdout(out).run()?;
        Ok(file)
    }

    /// Moves the pack, if there is one, into the repository, and those of `objects` that are loose here. Afterwards a
    /// ref may point at them.
    pub fn keep(&self, objects: &[ObjectId]) -> Result<()> {
        self.keep_pack()?;
        let mut batch = Batch::default();
        batch.has_company = true;
        for &id in objects {
            let path = loose::path(self.directory.path(), id);
            if path.exists() {
                batch.add_file(id, path);
            }
        }
        batch.commit(self.repo)
    }

    fn keep_pack(&self) -> Result<()> {
        let Ok(entries) = self.directory.path().join("pack").read_dir() else {
            return Ok(());
        };
        let files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        disk::flush_all(&files)?;
        let destination = self.repo.objects_dir.join("pack");
        for extension in PACK_FILES {
            for file in &files {
                if file.extension().is_some_and(|found| found == extension)
                    && let Some(name) = file.file_name()
                {
                    permissions::move_into_place(self.repo, file, &destination.join(name))?;
                }
            }
        }
        disk::flush(&destination)
    }
}
