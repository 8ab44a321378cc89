//! What a tree does not say about its files: permission bits, and how a blob differs from the bytes on disk.
//!
//! A checkpoint's note holds the usual details. The paths that differ from those are listed in a blob.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, bail};
use gix::object::Kind;

use crate::git::tree::{EntryKind, PathBudget};
use crate::git::{ObjectBuffer, Objects};
use crate::model::note::Exact;
use crate::model::{BlobId, Error, ErrorKind, RepoPath, Uid, Unknown};

const MAX_LIST_SIZE: u64 = 256 << 20;

pub const PERMISSION_BITS: u16 = 0o777;

/// A directory always gets these bits, so that its owner can list it and write to it.
pub const OWNER_ACCESS: u16 = 0o700;

/// How a blob relates to the bytes on disk. The stat cache stores these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Raw = 0,
    /// Every line ends in CRLF on disk, and in LF in the blob.
    Crlf = 1,
    /// The blob is what a clean filter made of the file.
    Filtered = 2,
    /// Outside the sparse checkout, so not on disk.
    Sparse = 3,
}

impl Form {
    /// In the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Raw, Self::Crlf, Self::Filtered, Self::Sparse];

    /// The word for it in the list of exceptions.
    fn name(self) -> &'static str {
        match self {
            Self::Raw => "raw",
            Self::Crlf => "crlf",
            Self::Filtered => "filtered",
            Self::Sparse => "sparse",
        }
    }
}

/// The details of one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail {
    pub permissions: u16,
    pub form: Form,
}

impl Detail {
    /// For what has no permissions of its own, such as a link or a gitlink.
    pub const NONE: Self = Self::raw(0);

    pub const SPARSE: Self = Self {
        permissions: 0,
        form: Form::Sparse,
    };

    pub const fn raw(permissions: u16) -> Self {
        Self {
            permissions,
            form: Form::Raw,
        }
    }

    pub fn is_sparse(self) -> bool {
        self.form == Form::Sparse
    }

    /// Whether the blob has the text that was on disk.
    pub fn is_unfiltered(self) -> bool {
        matches!(self.form, Form::Raw | Form::Crlf)
    }
}

/// The details of every path of a tree.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub(super) usual: Exact,
    pub(super) exceptions: BTreeMap<RepoPath, Detail>,
}

/// One path on both sides of a step.
pub struct DetailChange<'a> {
    pub before: &'a Details,
    pub kind_before: EntryKind,
    pub after: &'a Details,
    /// `None` if the step removed the path.
    pub kind_after: Option<EntryKind>,
}

impl Details {
    pub fn load(objects: &dyn Objects, exact: &Exact) -> Result<Self> {
        let mut details = Self {
            usual: Exact {
                exceptions: None,
                unknown: Unknown::default(),
                ..exact.clone()
            },
            exceptions: BTreeMap::new(),
        };
        let Some(BlobId(id)) = exact.exceptions else {
            return Ok(details);
        };
        let damaged = || format!("the list of file modes {id} is missing or damaged");
        let mut budget = PathBudget::new(objects.repo());
        if let Ok(header) = objects.header(id) {
            budget.spend(0, usize::try_from(header.size).unwrap_or(usize::MAX))?;
        }
        let list = objects
            .read_at_most(id, Kind::Blob, MAX_LIST_SIZE)
            .with_context(damaged)?;
        budget.spend(memchr::memchr_iter(b'\n', &list).count(), 0)?;
        let Some(exceptions) = parse_list(&String::from_utf8_lossy(&list)) else {
            bail!(Error::new(ErrorKind::Damaged, damaged()));
        };
        details.exceptions = exceptions;
        Ok(details)
    }

    /// Adds the list of exceptions to `objects`, and returns what the note keeps.
    pub fn add_to(&self, objects: &ObjectBuffer) -> Result<Exact> {
        let mut exact = self.usual.clone();
        if !self.exceptions.is_empty() {
            let id = objects.add(Kind::Blob, self.list().into_bytes())?;
            exact.exceptions = Some(BlobId(id));
        }
        Ok(exact)
    }

    pub fn digest(&self) -> Uid {
        let Exact {
            file_mode,
            executable_mode,
            directory_mode,
            crlf,
            ..
        } = self.usual;
        let list = self.list();
        let text = format!("{file_mode:o} {executable_mode:o} {directory_mode:o} {crlf}\n{list}");
        Uid(xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
    }

    pub(super) fn usual_for(&self, kind: EntryKind) -> Detail {
        let form = if self.usual.crlf {
            Form::Crlf
        } else {
            Form::Raw
        };
        match kind {
            EntryKind::Blob => Detail {
                permissions: self.usual.file_mode,
                form,
            },
            EntryKind::BlobExecutable => Detail {
                permissions: self.usual.executable_mode,
                form,
            },
            EntryKind::Tree => Detail::raw(self.usual.directory_mode),
            EntryKind::Link | EntryKind::Commit => Detail::NONE,
        }
    }

    pub fn of(&self, path: &RepoPath, kind: EntryKind) -> Detail {
        // A directory outside the sparse checkout is listed once, for everything in it.
        let is_sparse = |directory| self.exceptions.get(directory) == Some(&Detail::SPARSE);
        if path.ancestors().any(is_sparse) {
            return Detail::SPARSE;
        }
        match self.exceptions.get(path) {
            Some(detail) => *detail,
            None => self.usual_for(kind),
        }
    }

    /// Takes back a step's change to the detail of `path`, unless it has changed again since.
    pub fn revert(&mut self, path: &RepoPath, change: &DetailChange) {
        if let Some(kind) = change.kind_after
            && self.of(path, kind) != change.after.of(path, kind)
        {
            return;
        }
        let before = change.before.of(path, change.kind_before);
        self.exceptions.insert(path.clone(), before);
    }

    /// The paths whose blobs a clean filter has made.
    pub fn filtered_paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.exceptions
            .iter()
            .filter(|(_, detail)| detail.form == Form::Filtered)
            .map(|(path, _)| path)
    }

    pub fn retain(&mut self, keep: impl Fn(&RepoPath) -> bool) {
        self.exceptions.retain(|path, _| keep(path));
    }

    /// The paths whose exceptions differ from those in `other`. A change in what is usual does not count.
    pub fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a RepoPath> {
        let changed = self
            .exceptions
            .iter()
            .filter(|(path, detail)| other.exceptions.get(*path) != Some(detail))
            .map(|(path, _)| path);
        let only_in_other = other
            .exceptions
            .keys()
            .filter(|path| !self.exceptions.contains_key(*path));
        changed.chain(only_in_other)
    }

    /// A line for each exception, such as `600 raw .env`.
    fn list(&self) -> String {
        let mut list = String::new();
        for (path, detail) in &self.exceptions {
            let permissions = detail.permissions;
            let form = detail.form.name();
            // Writing to a string cannot fail.
            let _ = writeln!(list, "{permissions:03o} {form} {}", path.quoted(true));
        }
        list
    }
}

fn parse_list(list: &str) -> Option<BTreeMap<RepoPath, Detail>> {
    list.lines().map(parse_line).collect()
}

fn parse_line(line: &str) -> Option<(RepoPath, Detail)> {
    let (permissions, rest) = line.split_once(' ')?;
    let (form, path) = rest.split_once(' ')?;
    let detail = Detail {
        permissions: u16::from_str_radix(permissions, 8).ok()? & PERMISSION_BITS,
        form: Form::ALL.into_iter().find(|known| known.name() == form)?,
    };
    let path = RepoPath::try_from(path.to_owned()).ok()?;
    Some((path, detail))
}
