//! Finding paths in a session and taking them out of it, in nested repositories too.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::removal::checkpoints_of;
use super::{dropping, links, size};
use crate::engine::{Access, Transaction, WorkingState, Workspace, details_digest, lfs};
use crate::git::pathspec::Pathspec;
use crate::git::tree::{self, TreeEdit};
use crate::git::{Repo, commit, diff, head};
use crate::git_state::log;
use crate::model::note::Omission;
use crate::model::{Checkpoint, History, Name, Note, RepoPath, Uid};
use crate::store::rewrite::{FORGOTTEN, rewrite_all};
use crate::store::{Address, Notes};
use crate::timeline::retention::Trigger;
use crate::worktree::Details;

/// The paths that are to go from one session.
pub struct Matches {
    pub session: Name,
    /// How many checkpoints it has.
    pub checkpoints: usize,
    /// Those of `all_paths` that git tracks.
    pub tracked: Vec<RepoPath>,
    paths: BTreeSet<RepoPath>,
    nested: Vec<NestedMatches>,
}

struct NestedMatches {
    path: RepoPath,
    matches: Matches,
}

impl Matches {
    /// `root` is where `repo` is in the outermost repository, whose paths `pathspec` matches.
    pub fn find(repo: &Repo, session: &Name, root: &RepoPath, pathspec: &Pathspec) -> Result<Self> {
        let checkpoints = match Address::local(session).tip(repo)? {
            Some(tip) => repo.oldest_first(&tip)?,
            None => Vec::new(),
        };
        let mut paths = BTreeSet::new();
        let mut previous_tree = repo.empty_tree();
        for checkpoint in &checkpoints {
            for change in diff::trees(repo, previous_tree, checkpoint.tree)? {
                if pathspec.matches(&root.join(change.path.as_bytes())) {
                    paths.insert(change.path);
                }
            }
            previous_tree = checkpoint.tree;
        }
        for entry in log::walk(repo, session).flatten() {
            let mut kept = entry.paths_with_content(repo)?;
            kept.retain(|path| pathspec.matches(&root.join(path.as_bytes())));
            paths.extend(kept);
        }
        let mut tracked = tracked_among(repo, &paths)?;

        let mut nested = Vec::new();
        for linked in links::sessions(&links::of(repo, &checkpoints)) {
            let path = linked.path;
            let inner_root = root.join(path.as_bytes());
            // If a whole repository is forgotten, its checkpoints are released instead.
            if paths.contains(&path) {
                continue;
            }
            let Some(inner) = links::open(repo, &path) else {
                let notice = format!(
                    "the repository '{inner_root}' is not there, so its checkpoints stay as they are"
                );
                repo.observer.notice(&notice);
                continue;
            };
            let matches = Self::find(&inner, &linked.name, &inner_root, pathspec)
                .with_context(|| format!("in '{path}'"))?;
            if !matches.is_empty() {
                tracked.extend(
                    matches
                        .tracked
                        .iter()
                        .map(|inside| path.join(inside.as_bytes())),
                );
                nested.push(NestedMatches { path, matches });
            }
        }
        Ok(Self {
            session: session.clone(),
            checkpoints: checkpoints.len(),
            tracked,
            paths,
            nested,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.nested.is_empty()
    }

    /// The paths from the root of this repository, with those in nested ones.
    pub fn all_paths(&self) -> BTreeSet<RepoPath> {
        let mut all = self.paths.clone();
        for inner in &self.nested {
            for path in inner.matches.all_paths() {
                all.insert(inner.path.join(path.as_bytes()));
            }
        }
        all
    }
}

fn tracked_among(repo: &Repo, paths: &BTreeSet<RepoPath>) -> Result<Vec<RepoPath>> {
    let head_tree = commit::tree_or_empty(repo, head::read(repo)?.commit);
    let is_in_head =
        |path: &&RepoPath| matches!(tree::entry_at(repo, head_tree, path), Ok(Some(_)));
    Ok(paths.iter().filter(is_in_head).cloned().collect())
}

/// What a link must say of a nested checkpoint that has been rewritten.
struct Relinked {
    files: Uid,
    /// From the root of the nested repository.
    forgotten: Vec<RepoPath>,
}

/// Rewrites the nested sessions first, so that a crash in between leaves the files gone where they were stored.
pub fn take_out(transaction: &mut Transaction, matches: &Matches) -> Result<()> {
    // They are held first, so that no later checkpoint takes them in again.
    for path in &matches.paths {
        let on_disk = transaction.repo().on_disk(path);
        if on_disk.is_ok_and(|on_disk| on_disk.exists()) {
            transaction.state_mut().held.insert(path.clone());
        }
    }
    transaction.save_state()?;

    let repo = transaction.repo();
    let mut session = transaction.open_session(&matches.session)?;
    let mut relinked = HashMap::new();
    for inner in &matches.nested {
        let rewritten = take_out_of_nested(transaction, inner);
        relinked.extend(rewritten.with_context(|| format!("in '{}'", inner.path))?);
    }

    let all = checkpoints_of(repo, &session)?;
    let mut unlinked = links::of(repo, &all);
    unlinked.retain(|link| matches.paths.contains(&link.path));
    let mut amend = |checkpoint: &mut Checkpoint, note: Option<&mut Note>| {
        take_out_of_checkpoint(transaction, checkpoint, note, &matches.paths, &relinked)
    };
    rewrite_all(transaction.objects(), &mut session, &all, Some(&mut amend))?;
    take_out_of_git_states(transaction, matches)?;
    size::measure_again_later(repo);
    dropping::release_nested(transaction, &unlinked, Trigger::Command);
    Ok(())
}

/// The paths may have been staged, or be precious.
fn take_out_of_git_states(transaction: &Transaction, matches: &Matches) -> Result<()> {
    let mut entries: Vec<_> = log::walk(transaction.repo(), &matches.session)
        .flatten()
        .collect();
    let mut has_changed = false;
    for entry in &mut entries {
        let before = entry.state.clone();
        entry.take_out(transaction.objects(), &|path| matches.paths.contains(path))?;
        has_changed |= entry.state != before;
    }
    if !has_changed {
        return Ok(());
    }
    log::replace(transaction.objects(), &matches.session, entries)
}

/// Returns each checkpoint of the nested session by its id, as it is afterwards.
fn take_out_of_nested(
    outer: &Transaction,
    inner: &NestedMatches,
) -> Result<HashMap<Uid, Relinked>> {
    let name = &inner.matches.session;
    let workspace = Workspace::new(
        outer.repo().open_nested(&inner.path)?,
        Some(name.to_string()),
    );
    let mut transaction = outer.open_other(&workspace)?;
    take_out(&mut transaction, &inner.matches)?;

    let repo = workspace.repo();
    lfs::release(repo);
    let session = transaction.open_session(name)?;
    let notes = Notes::open(repo, &session.address)?;
    let mut relinked = HashMap::new();
    for checkpoint in checkpoints_of(repo, &session)? {
        let mut omitted = notes.try_read(&checkpoint)?.unwrap_or_default().omitted;
        omitted.retain(|omission| omission.reason == FORGOTTEN);
        let new = Relinked {
            files: WorkingState::of_checkpoint(repo, &checkpoint, None)?.digest(),
            forgotten: omitted.into_iter().map(|omission| omission.path).collect(),
        };
        relinked.insert(checkpoint.uid, new);
    }
    Ok(relinked)
}

fn take_out_of_checkpoint(
    transaction: &Transaction,
    checkpoint: &mut Checkpoint,
    note: Option<&mut Note>,
    paths: &BTreeSet<RepoPath>,
    relinked: &HashMap<Uid, Relinked>,
) -> Result<()> {
    let objects = transaction.objects();
    let mut removals = Vec::new();
    for path in paths {
        let entry = tree::entry_at(objects, checkpoint.tree, path)?;
        if entry.is_some_and(|entry| !entry.is_tree()) {
            removals.push(TreeEdit {
                path: path.clone(),
                entry: None,
            });
        }
    }
    checkpoint.tree = tree::edit(objects, checkpoint.tree, &removals)?;
    let Some(note) = note else {
        return Ok(());
    };

    let mut details = Details::load(transaction.repo(), &note.exact)?;
    details.retain(|path| !paths.contains(path));
    note.exact.exceptions = details.add_to(objects)?.exceptions;
    note.nested.retain(|link| !paths.contains(&link.path));
    for removal in removals {
        note.omitted.push(Omission::new(removal.path, FORGOTTEN));
    }
    relink(note, relinked);
    note.held
        .extend(paths.intersection(&transaction.state().held).cloned());
    checkpoint.details = details_digest(&details, &note.nested);
    Ok(())
}

fn relink(note: &mut Note, relinked: &HashMap<Uid, Relinked>) {
    for link in &mut note.nested {
        let Some(new) = relinked.get(&link.id) else {
            continue;
        };
        link.files = new.files;
        for path in &new.forgotten {
            let omission = Omission::new(link.path.join(path.as_bytes()), FORGOTTEN);
            if !note.omitted.contains(&omission) {
                note.omitted.push(omission);
            }
        }
    }
}
