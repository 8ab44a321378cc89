//! Reading refs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use crate::git::open::RefStorage;
use crate::git::repo::Repo;
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind};
use crate::platform;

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

/// What a ref holds, even if it is broken.
pub fn value(repo: &Repo, name: &str) -> Result<RefValue> {
    if repo.ref_storage == RefStorage::Reftable {
        let mut matching = list_through_git(repo, name)?;
        return Ok(matching.remove(name).unwrap_or(RefValue::Absent));
    }
    // `git pack-refs` writes the packed copy before it removes the loose one, so the loose one is read first.
    let loose = read_loose(&repo.common_dir.join(name))?;
    if loose != RefValue::Absent {
        return Ok(loose);
    }
    let Some(packed) = repo.gix.refs.open_packed_buffer()? else {
        return Ok(RefValue::Absent);
    };
    let target = packed.try_find(name)?.map(|found| found.target());
    Ok(RefValue::of(target))
}

/// The object that a ref names. A broken ref is an error.
pub fn read(repo: &Repo, name: &str) -> Result<Option<ObjectId>> {
    match value(repo, name)? {
        RefValue::Absent => Ok(None),
        RefValue::At(id) => Ok(Some(id)),
        RefValue::Broken => bail!(broken(name)),
    }
}

/// The refs below `prefix`, which ends in a slash, by their full names.
pub fn below(repo: &Repo, prefix: &str) -> Result<BTreeMap<String, RefValue>> {
    if repo.ref_storage == RefStorage::Reftable {
        return list_through_git(repo, prefix);
    }
    let mut refs = BTreeMap::new();
    let mut loose = Vec::new();
    list_loose(&repo.common_dir.join(prefix), prefix, &mut loose)?;
    for name in loose {
        let value = read_loose(&repo.common_dir.join(&name))?;
        if value != RefValue::Absent {
            refs.insert(name, value);
        }
    }
    if let Some(packed) = repo.gix.refs.open_packed_buffer()? {
        for packed_ref in packed.iter_prefixed(prefix.into())? {
            let packed_ref = packed_ref?;
            let name = packed_ref.name.as_bstr().to_string();
            refs.entry(name)
                .or_insert(RefValue::At(packed_ref.target()));
        }
    }
    Ok(refs)
}

/// The names of `below`, sorted, and those of symbolic refs. It is much quicker, since it opens no ref's file.
pub fn names_below(repo: &Repo, prefix: &str) -> Result<Vec<String>> {
    if repo.ref_storage == RefStorage::Reftable {
        return Ok(list_through_git(repo, prefix)?.into_keys().collect());
    }
    let mut names = Vec::new();
    list_loose(&repo.common_dir.join(prefix), prefix, &mut names)?;
    if let Some(packed) = repo.gix.refs.open_packed_buffer()? {
        for packed_ref in packed.iter_prefixed(prefix.into())? {
            names.push(packed_ref?.name.as_bstr().to_string());
        }
    }
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

/// The refs below `prefix` that have a file of their own. `None` if there are more than `limit`, or it is a reftable.
pub fn loose_below(
    repo: &Repo,
    prefix: &str,
    limit: usize,
) -> Result<Option<BTreeMap<String, RefValue>>> {
    let mut names = Vec::new();
    if repo.ref_storage == RefStorage::Reftable {
        return Ok(None);
    }
    list_loose(&repo.common_dir.join(prefix), prefix, &mut names)?;
    if names.len() > limit {
        return Ok(None);
    }
    let mut refs = BTreeMap::new();
    for name in names {
        let value = read_loose(&repo.common_dir.join(&name))?;
        refs.insert(name, value);
    }
    Ok(Some(refs))
}

/// The error for a ref that is `RefValue::Broken`.
pub fn broken(name: &str) -> anyhow::Error {
    let message = format!("the ref {name} is empty or damaged");
    Error::new(ErrorKind::Damaged, message)
        .hint("run 'git checkpoint doctor --repair'")
        .into()
}

fn list_through_git(repo: &Repo, pattern: &str) -> Result<BTreeMap<String, RefValue>> {
    let format = "--format=%(objectname) %(refname)";
    let git = repo.plumbing().args(["for-each-ref", format, pattern]);
    let mut refs = BTreeMap::new();
    for line in git.text()?.lines() {
        if let Some((id, name)) = line.split_once(' ') {
            refs.insert(name.to_owned(), RefValue::of(parse_object_id(id)));
        }
    }
    Ok(refs)
}

/// The file of a loose ref. A symbolic ref counts as absent.
pub(super) fn read_loose(path: &Path) -> Result<RefValue> {
    match std::fs::read(path) {
        Ok(content) if content.starts_with(b"ref:") => Ok(RefValue::Absent),
        Ok(content) => Ok(parse_object_id(content.trim()).map_or(RefValue::Broken, RefValue::At)),
        Err(error) if platform::is_missing(&error) || path.is_dir() => Ok(RefValue::Absent),
        Err(error) => Err(error).with_context(|| format!("cannot read '{}'", path.display())),
    }
}

fn list_loose(directory: &Path, prefix: &str, names: &mut Vec<String>) -> Result<()> {
    let entries = match directory.read_dir() {
        Err(error) if platform::is_missing(&error) => return Ok(()),
        entries => entries.with_context(|| format!("cannot read '{}'", directory.display()))?,
    };
    for entry in entries.flatten() {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            list_loose(&entry.path(), &format!("{name}/"), names)?;
        } else if !name.ends_with(".lock") {
            names.push(name);
        }
    }
    Ok(())
}
