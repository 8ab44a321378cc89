//! What a tree does not say about its files: permission bits, and how a blob differs from the bytes on disk.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result};
use gix::object::Kind;

use crate::git::ObjectBuffer;
use crate::git::Objects;
use crate::git::Repo;
use crate::git::tree::EntryKind;
use crate::model::note::Exact;
use crate::model::{BlobId, RepoPath, Uid};

const MAX_LIST_SIZE: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Raw,
    /// Every line ends in CRLF on disk, and in LF in the blob.
    Crlf,
    /// The blob is what a clean filter made of the file.
    Filtered,
    /// Outside the sparse checkout, so not on disk.
    Sparse,
}

impl Form {
    pub const ALL: [Self; 4] = [Self::Raw, Self::Crlf, Self::Filtered, Self::Sparse];

    fn name(self) -> &'static str {
        ["raw", "crlf", "filtered", "sparse"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail {
    pub permissions: u16,
    pub form: Form,
}

impl Detail {
    pub const SPARSE: Self = Self {
        permissions: 0,
        form: Form::Sparse,
    };

    pub fn raw(permissions: u16) -> Self {
        Self {
            permissions,
            form: Form::Raw,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub(super) usual: Exact,
    pub(super) exceptions: BTreeMap<RepoPath, Detail>,
}

impl Details {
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
            EntryKind::Link | EntryKind::Commit => Detail::raw(0),
        }
    }

    pub(super) fn of(&self, path: &RepoPath, kind: EntryKind) -> Detail {
        if path
            .ancestors()
            .any(|directory| self.exceptions.get(directory) == Some(&Detail::SPARSE))
        {
            return Detail::SPARSE;
        }
        self.exceptions
            .get(path)
            .copied()
            .unwrap_or(self.usual_for(kind))
    }

    /// Takes back the change that `path` had from `before` to `after`, unless its detail has changed again since.
    pub fn revert(
        &mut self,
        path: &RepoPath,
        before: (&Self, EntryKind),
        after: (&Self, Option<EntryKind>),
    ) {
        if after
            .1
            .is_none_or(|kind| self.of(path, kind) == after.0.of(path, kind))
        {
            self.exceptions
                .insert(path.clone(), before.0.of(path, before.1));
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&RepoPath) -> bool) {
        self.exceptions.retain(|path, _| keep(path));
    }

    /// The paths whose details differ from those in `other`, leaving aside a change in what is usual.
    pub fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a RepoPath> {
        let ours = self
            .exceptions
            .iter()
            .filter(|(path, detail)| other.exceptions.get(*path) != Some(detail));
        ours.map(|(path, _)| path).chain(
            other
                .exceptions
                .keys()
                .filter(|path| !self.exceptions.contains_key(*path)),
        )
    }

    fn list(&self) -> String {
        let mut list = String::new();
        for (path, detail) in &self.exceptions {
            let _ = writeln!(
                list,
                "{:03o} {} {}",
                detail.permissions,
                detail.form.name(),
                path.quoted(true)
            );
        }
        list
    }

    pub fn digest(&self) -> Uid {
        let Exact {
            file_mode,
            executable_mode,
            directory_mode,
            crlf,
            ..
        } = self.usual;
        let text = format!(
            "{file_mode:o} {executable_mode:o} {directory_mode:o} {crlf}\n{}",
            self.list()
        );
        Uid(xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
    }

    /// Stages the list of exceptions, and returns what the note keeps.
    pub fn stage(&self, repo: &ObjectBuffer) -> Result<Exact> {
        let list =
            (!self.exceptions.is_empty()).then(|| repo.stage(Kind::Blob, self.list().into_bytes()));
        Ok(Exact {
            exceptions: list.transpose()?.map(BlobId),
            ..self.usual.clone()
        })
    }

    pub fn load(repo: &Repo, exact: &Exact) -> Result<Self> {
        let mut details = Self {
            usual: Exact {
                exceptions: None,
                unknown: Default::default(),
                ..exact.clone()
            },
            exceptions: BTreeMap::new(),
        };
        let Some(BlobId(id)) = exact.exceptions else {
            return Ok(details);
        };
        let damaged = || format!("the list of file modes {id} is missing or damaged");
        let list = repo
            .read_at_most(id, Kind::Blob, MAX_LIST_SIZE)
            .with_context(damaged)?;
        let exceptions: Option<_> = String::from_utf8_lossy(&list)
            .lines()
            .map(parse_line)
            .collect();
        details.exceptions = exceptions.with_context(damaged)?;
        Ok(details)
    }
}

fn parse_line(line: &str) -> Option<(RepoPath, Detail)> {
    let (permissions, rest) = line.split_once(' ')?;
    let (form, path) = rest.split_once(' ')?;
    let form = Form::ALL.into_iter().find(|known| known.name() == form)?;
    let permissions = u16::from_str_radix(permissions, 8).ok()? & 0o777;
    Some((
        RepoPath::try_from(path.to_owned()).ok()?,
        Detail { permissions, form },
    ))
}

/// Counts details, to find the usual ones.
pub(super) struct ModeCounts {
    /// By permission bits, for files, executables and directories.
    permissions: [[u32; 512]; 3],
    forms: [u32; 4],
}

impl ModeCounts {
    pub fn new() -> Self {
        Self {
            permissions: [[0; 512]; 3],
            forms: [0; 4],
        }
    }

    pub fn add(&mut self, count: u32, kind: EntryKind, detail: Detail) {
        let class = match kind {
            _ if detail.form == Form::Sparse => return self.forms[Form::Sparse as usize] += count,
            EntryKind::Blob => 0,
            EntryKind::BlobExecutable => 1,
            EntryKind::Tree => 2,
            EntryKind::Link | EntryKind::Commit => return,
        };
        self.permissions[class][usize::from(detail.permissions & 0o777)] += count;
        self.forms[detail.form as usize] += if class < 2 { count } else { 0 };
    }

    /// Whether every path has the usual detail.
    pub fn is_uniform(&self) -> bool {
        let at_most_one = |counts: &[u32]| counts.iter().filter(|count| **count > 0).count() <= 1;
        self.permissions.iter().all(|counts| at_most_one(counts))
            && at_most_one(&self.forms)
            && self.forms[2..] == [0, 0]
    }

    pub fn usual(&self) -> Exact {
        let commonest = |class: usize, fallback: u16| {
            let counts = &self.permissions[class];
            (0..512).fold(fallback, |best, bits| {
                if counts[bits as usize] > counts[best as usize] {
                    bits
                } else {
                    best
                }
            })
        };
        let fallback = Exact::default();
        Exact {
            file_mode: commonest(0, fallback.file_mode),
            executable_mode: commonest(1, fallback.executable_mode),
            directory_mode: commonest(2, fallback.directory_mode),
            crlf: self.forms[Form::Crlf as usize] > self.forms[Form::Raw as usize],
            exceptions: None,
            unknown: Default::default(),
        }
    }
}
