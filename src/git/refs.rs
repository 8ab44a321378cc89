//! Reading refs, and moving them durably by compare-and-swap.
//!
//! gix does not flush a ref, and in a reftable repository it writes files that git ignores. So loose refs are
//! written here, and a reftable is left to `git`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::Repo;
use crate::model::error::io_kind;
use crate::model::id::parse_object_id;
use crate::model::refuse;
use crate::platform::{self, disk};

/// How long another program may hold the lock of one of our refs, as `git pack-refs` briefly does.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefValue {
    Absent,
    At(ObjectId),
    /// Empty or unreadable, as a power cut can leave a ref that git wrote.
    Broken,
}

impl RefValue {
    pub fn of(id: Option<ObjectId>) -> Self {
        id.map_or(Self::Absent, Self::At)
    }
}

impl Repo {
    pub fn ref_value(&self, name: &str) -> Result<RefValue> {
        if self.reftable {
            return Ok(self
                .refs_through_git(name)?
                .remove(name)
                .unwrap_or(RefValue::Absent));
        }
        // Loose before packed: `git pack-refs` writes the packed copy before it removes the loose one.
        if let Some(value) = read_loose(&self.common_dir.join(name))? {
            return Ok(value);
        }
        let Some(packed) = self.gix.refs.open_packed_buffer()? else {
            return Ok(RefValue::Absent);
        };
        Ok(RefValue::of(
            packed.try_find(name)?.map(|found| found.target()),
        ))
    }

    pub fn read_ref(&self, name: &str) -> Result<Option<ObjectId>> {
        match self.ref_value(name)? {
            RefValue::Absent => Ok(None),
            RefValue::At(id) => Ok(Some(id)),
            RefValue::Broken => bail!(broken(name)),
        }
    }

    /// The refs below `prefix`, which ends in a slash, by their full names.
    pub fn refs_below(&self, prefix: &str) -> Result<BTreeMap<String, RefValue>> {
        if self.reftable {
            return self.refs_through_git(prefix);
        }
        let mut refs = BTreeMap::new();
        collect_loose(&self.common_dir.join(prefix), prefix, &mut refs)?;
        if let Some(packed) = self.gix.refs.open_packed_buffer()? {
            for found in packed.iter_prefixed(prefix.into())? {
                let found = found?;
                refs.entry(found.name.as_bstr().to_string())
                    .or_insert(RefValue::At(found.target()));
            }
        }
        Ok(refs)
    }

    fn refs_through_git(&self, pattern: &str) -> Result<BTreeMap<String, RefValue>> {
        let text = self
            .plumbing()
            .args(["for-each-ref", "--format=%(objectname) %(refname)", pattern])
            .text()?;
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs
            .map(|(id, name)| (name.to_owned(), RefValue::of(parse_object_id(id))))
            .collect())
    }

    /// Moves a ref from its expected value, durably. False if someone else has moved it.
    ///
    /// `claim` is a path that only this process uses while it holds the session's lock. The ref's lock file is a
    /// hard link to it, which is how one that we left behind is told from another program's.
    pub fn swap_ref(
        &self,
        name: &str,
        expected: RefValue,
        new: ObjectId,
        claim: &Path,
    ) -> Result<bool> {
        if self.reftable {
            return self.swap_through_git(name, expected, Some(new));
        }
        let path = self.common_dir.join(name);
        let lock = self.common_dir.join(format!("{name}.lock"));
        if read_loose(claim)? != Some(RefValue::At(new)) {
            self.sharing().write_claim(claim, new)?;
            disk::flush(claim)?;
        }
        let mut made = self.take_lock(claim, &lock, new)?;
        let swapped = self
            .ref_value(name)
            .and_then(|found| match found == expected {
                true => disk::rename(&lock, &path).map(|()| true),
                false => Ok(false),
            });
        if !matches!(swapped, Ok(true)) {
            disk::remove(&lock)?;
            return swapped;
        }
        made.push(path);
        disk::flush_parents(made)?;
        let _ = disk::remove(claim);
        Ok(true)
    }

    /// Removes the lock of `name` if a process of ours left it behind.
    pub fn clear_stale_lock(&self, name: &str, claim: &Path) -> Result<()> {
        let lock = self.common_dir.join(format!("{name}.lock"));
        if claim.symlink_metadata().is_ok() {
            if platform::same_file(claim, &lock) || self.holds_what_we_wrote(claim, &lock) {
                disk::remove(&lock)?;
            }
            disk::remove(claim)?;
        } else if self.is_abandoned(&lock) {
            disk::remove(&lock)?;
        }
        Ok(())
    }

    /// Where there are no hard links, the lock is a copy of the claim.
    fn holds_what_we_wrote(&self, claim: &Path, lock: &Path) -> bool {
        matches!((read_loose(claim), read_loose(lock)), (Ok(Some(RefValue::At(a))), Ok(Some(RefValue::At(b)))) if a == b)
    }

    /// With the state directory deleted, our lock is known by its age, and by the commit of ours that it names.
    fn is_abandoned(&self, lock: &Path) -> bool {
        let Ok(Some(RefValue::At(id))) = read_loose(lock) else {
            return false;
        };
        let age = lock
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        let ours = |commit: Vec<u8>| commit.contains_str("\ncommitter git-checkpoint <");
        age.is_some_and(|age| age > LOCK_PATIENCE)
            && self.read(id, gix::object::Kind::Commit).is_ok_and(ours)
    }

    fn take_lock(&self, claim: &Path, lock: &Path, new: ObjectId) -> Result<Vec<PathBuf>> {
        let link = || match disk::hard_link(claim, lock) {
            Err(error)
                if matches!(
                    io_kind(&error),
                    Some(ErrorKind::Unsupported | ErrorKind::PermissionDenied)
                ) =>
            {
                disk::create(lock, disk::ORDINARY, format!("{new}\n").as_bytes())
                    .and_then(|_| disk::flush(lock))
            }
            other => other,
        };
        let started = Instant::now();
        loop {
            match self.sharing().in_directory_of(lock, link) {
                Err(error) if io_kind(&error) == Some(ErrorKind::AlreadyExists) => {}
                other => return other,
            }
            if started.elapsed() > LOCK_PATIENCE {
                if !self.is_abandoned(lock) {
                    bail!(
                        refuse(format!("another program holds '{}'", lock.display())).hint(
                            "wait for it to finish; if no git process is running, remove that file"
                        )
                    );
                }
                disk::remove(lock)?;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Sets or deletes a ref through git, which also handles its packed copy and its reflog.
    pub fn swap_through_git(
        &self,
        name: &str,
        expected: RefValue,
        new: Option<ObjectId>,
    ) -> Result<bool> {
        let old = match expected {
            RefValue::At(id) => id,
            RefValue::Absent => self.hash().null(),
            RefValue::Broken => {
                disk::remove(&self.common_dir.join(name))?;
                return self.swap_through_git(name, self.ref_value(name)?, new);
            }
        };
        let order = format!(
            "update {name} {} {old}\n",
            new.unwrap_or(self.hash().null())
        );
        // A reftable has one lock for all refs, and older versions of git do not wait for it.
        let started = Instant::now();
        loop {
            match self.update_refs(&order) {
                Ok(()) => return Ok(true),
                Err(_) if self.ref_value(name)? != expected => return Ok(false),
                Err(_) if self.reftable && started.elapsed() < LOCK_PATIENCE * 5 => {}
                Err(error) => return Err(error.context(format!("cannot update {name}"))),
            }
        }
    }

    fn update_refs(&self, orders: &str) -> Result<()> {
        let timeouts = [
            "core.filesRefLockTimeout",
            "core.packedRefsTimeout",
            "reftable.lockTimeout",
        ];
        let settings = timeouts.map(|key| format!("{key}={}", LOCK_PATIENCE.as_millis()));
        let git = self
            .plumbing()
            .args(settings.iter().flat_map(|setting| ["-c", setting]));
        git.args(["-c", "core.logAllRefUpdates=false", "update-ref", "--stdin"])
            .feed(orders.as_bytes())
            .map(drop)
    }

    /// As `force_ref` for each of `refs`, which are below `prefix`, in one run of git unless that fails.
    pub fn force_refs(&self, prefix: &str, refs: &[(String, ObjectId)]) -> Result<()> {
        let found = self.refs_below(prefix)?;
        let moving = Vec::from_iter(
            refs.iter()
                .filter(|(name, id)| found.get(name) != Some(&RefValue::At(*id))),
        );
        let orders: String = moving
            .iter()
            .map(|(name, id)| format!("update {name} {id}\n"))
            .collect();
        if moving.is_empty() || self.update_refs(&orders).is_ok() {
            return Ok(());
        }
        moving
            .into_iter()
            .try_for_each(|(name, id)| self.force_ref(name, Some(*id)))
    }

    /// Sets or deletes a ref that only records what a remote has.
    pub fn force_ref(&self, name: &str, new: Option<ObjectId>) -> Result<()> {
        loop {
            let found = self.ref_value(name)?;
            if found == RefValue::of(new) || self.swap_through_git(name, found, new)? {
                return Ok(());
            }
        }
    }

    /// We write no reflog, but plain git may have, and it would keep dropped checkpoints alive.
    pub fn drop_reflog(&self, name: &str) -> Result<()> {
        if self.reftable {
            self.plumbing()
                .args(["reflog", "expire", "--expire=all", name])
                .finish(&[])?;
            return Ok(());
        }
        disk::remove(&self.common_dir.join("logs").join(name))
    }
}

pub fn broken(name: &str) -> anyhow::Error {
    refuse(format!("the ref {name} is empty or damaged"))
        .hint("run 'git checkpoint doctor --repair'")
        .into()
}

fn read_loose(path: &Path) -> Result<Option<RefValue>> {
    match std::fs::read(path) {
        Ok(content) if content.starts_with(b"ref:") => Ok(None),
        Ok(content) => Ok(Some(
            parse_object_id(content.trim()).map_or(RefValue::Broken, RefValue::At),
        )),
        Err(error) if platform::is_missing(&error) || path.is_dir() => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read '{}'", path.display())),
    }
}

fn collect_loose(
    directory: &Path,
    prefix: &str,
    refs: &mut BTreeMap<String, RefValue>,
) -> Result<()> {
    let entries = match directory.read_dir() {
        Err(error) if platform::is_missing(&error) => return Ok(()),
        entries => entries.with_context(|| format!("cannot read '{}'", directory.display()))?,
    };
    for entry in entries.flatten() {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            collect_loose(&entry.path(), &format!("{name}/"), refs)?;
        } else if !name.ends_with(".lock") {
            refs.extend(read_loose(&entry.path())?.map(|value| (name, value)));
        }
    }
    Ok(())
}
