//! Deciding whether one path belongs in a checkpoint.

use anyhow::Result;

use super::context::ScanContext;
use super::header::Invalidation;
use super::item::{EntryState, Item};
use crate::git::Objects;
use crate::git::tree::MAX_DEPTH;
use crate::model::{RepoPath, text};
use crate::platform::{FileKind, Stat, disk};
use crate::worktree::files::{HELD, ONCE_IGNORED};
use crate::worktree::names::{self, NameOf};

/// A directory with this many above it is omitted, so that its tree stays within the depth that can be read back.
const MAX_ANCESTORS: usize = MAX_DEPTH - 2;

pub enum Admission<'a> {
    /// It is captured. If `forced`, only because git tracks it or the user included it.
    Admitted { forced: bool },
    /// It is ignored or omitted.
    Excluded(EntryState<'a>),
}

/// The previous scan's decision, if it still holds.
pub fn reuse<'a>(
    context: &ScanContext,
    cached: &Item<'a>,
    stat: &Stat,
    invalidation: Invalidation,
) -> Option<Admission<'a>> {
    if invalidation.ignore || (context.index_changed && cached.depends_on_index()) {
        return None;
    }
    let is_directory = stat.kind == FileKind::Directory;
    let is_unchanged = cached.signature == stat.signature();
    let forced = cached.forced;
    match cached.state {
        EntryState::Ignored { directory } if directory == is_directory => {
            Some(Admission::Excluded(cached.state.clone()))
        }
        EntryState::Omitted(_) if is_unchanged && !invalidation.attributes => {
            Some(Admission::Excluded(cached.state.clone()))
        }
        EntryState::Directory if is_directory => Some(Admission::Admitted { forced }),
        EntryState::Stored(..) if !is_directory && is_unchanged => {
            Some(Admission::Admitted { forced })
        }
        _ => None,
    }
}

pub fn decide(
    context: &mut ScanContext,
    path: &RepoPath,
    stat: &Stat,
) -> Result<Admission<'static>> {
    let owner = match stat.kind {
        FileKind::Symlink => NameOf::Link,
        _ => NameOf::FileOrDirectory,
    };
    if let Some(flaw) = names::flaw(path.name(), owner) {
        let reason = format!("git rejects the name: {flaw}");
        return Ok(Admission::Excluded(EntryState::omitted(reason)));
    }
    let Some(state) = exclusion(context, path, stat)? else {
        return Ok(Admission::Admitted { forced: false });
    };
    let can_be_stored = stat.kind != FileKind::Other && !is_too_deep(path);
    if can_be_stored && is_forced(context, path, stat)? {
        return Ok(Admission::Admitted { forced: true });
    }
    Ok(Admission::Excluded(state))
}

/// Why a path would be left out if it were not tracked.
fn exclusion(
    context: &mut ScanContext,
    path: &RepoPath,
    stat: &Stat,
) -> Result<Option<EntryState<'static>>> {
    let directory = stat.kind == FileKind::Directory;
    if is_ignored(context, path, stat)? {
        return Ok(Some(EntryState::Ignored { directory }));
    }
    if stat.kind == FileKind::Other {
        return Ok(Some(EntryState::omitted("not a regular file")));
    }
    if directory && is_too_deep(path) {
        return Ok(Some(EntryState::omitted("nested too deeply")));
    }
    if context.request.holds(path) {
        return Ok(Some(EntryState::omitted(HELD)));
    }
    if context
        .seen_ignored
        .covers(context.objects.repo(), path, stat.kind)
    {
        return Ok(Some(EntryState::omitted(ONCE_IGNORED)));
    }
    if !directory && stat.size > context.limits.file_size {
        let limit = text::size(context.limits.file_size);
        let reason = format!("larger than checkpoint.maxFileSize ({limit})");
        return Ok(Some(EntryState::omitted(reason)));
    }
    Ok(None)
}

/// The git directory and our own temporary files count as ignored too.
fn is_ignored(context: &mut ScanContext, path: &RepoPath, stat: &Stat) -> Result<bool> {
    if context.git_dir.as_ref() == Some(path) || disk::is_sibling(path.name()) {
        return Ok(true);
    }
    match stat.kind {
        FileKind::Directory => context.rules.ignores_directory(path),
        _ => context.rules.ignores_file(path),
    }
}

fn is_too_deep(path: &RepoPath) -> bool {
    path.ancestors().count() >= MAX_ANCESTORS
}

fn is_forced(context: &ScanContext, path: &RepoPath, stat: &Stat) -> Result<bool> {
    if context.request.includes(path) || context.tracked.entry(path)?.is_some() {
        return Ok(true);
    }
    Ok(stat.kind == FileKind::Directory && context.tracked.has_below(path)?)
}
