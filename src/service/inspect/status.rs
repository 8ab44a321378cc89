//! `status`: the current session, what is unsaved, and what checkpoints cost.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::{ChangedFile, FileStatus, changed_files};
use super::sessions::{RemoteCopy, note_or_empty, remote_copies};
use crate::engine::since::Since;
use crate::engine::{Access, Preview, WorkingState, Workspace, capture_quickly, nested};
use crate::git::pathspec::Pathspec;
use crate::git::{Repo, commit, tree};
use crate::model::error::kind_of;
use crate::model::note::Omission;
use crate::model::provenance::GitAction;
use crate::model::task::Task;
use crate::model::{Checkpoint, ErrorKind, Name, Note, RepoPath, Usage};
use crate::service::Repository;
use crate::service::maintain::{periodic, size};
use crate::service::setup::hooks::{self, HookHealth};
use crate::service::share::background::{self, SyncStatus};
use crate::service::share::fetch::decrypt_fetched;
use crate::timeline::undo;
use crate::worktree::Details;
use crate::worktree::checkout::rescue;
use crate::{settings, store};

/// Past this many bytes of rescued files, the user should hear how to free space.
const LARGE: u64 = 1 << 30;

/// Where this worktree stands.
#[derive(Serialize, JsonSchema)]
pub struct StatusReport {
    /// The value of `checkpoint.enabled`.
    pub enabled: bool,
    /// The current session, which may have no checkpoint yet.
    pub session: Option<Name>,
    pub newest: Option<Checkpoint>,
    /// Why the newest checkpoint or its files cannot be read. It is then not known what is unsaved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<String>,
    /// The checkpoint that undo and redo have led to.
    pub position: Option<String>,
    /// The files that differ from the newest checkpoint, or from HEAD if there is none.
    pub unsaved: Vec<ChangedFile>,
    #[serde(flatten)]
    pub from_git: FromGit,
    /// The paths that a checkpoint would not hold.
    pub omitted: Vec<Omission>,
    pub turns: u64,
    pub tool_calls: u64,
    /// The tokens that the session has spent.
    pub total_usage: Usage,
    pub task: Option<Task>,
    pub remotes: Vec<RemoteCopy>,
    /// Whether `push` encrypts.
    pub encrypted: bool,
    /// It is absent unless turns are pushed in the background.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<SyncStatus>,
    /// The size of what only checkpoints keep in the repository, if git can tell.
    pub disk_bytes: Option<u64>,
    /// That size is an earlier measurement plus what has been written since, because the history is long.
    pub disk_is_estimate: bool,
    /// The size of the files that restores have moved aside.
    pub rescued_bytes: u64,
    /// The agents whose hooks are installed here, or have run here.
    pub hooks: Vec<HookHealth>,
    /// Bad settings for pruning, and a size past `checkpoint.warnSize`.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub has_worktree: bool,
}

/// What git has brought into the files since the newest checkpoint.
#[derive(Default, Serialize, JsonSchema)]
pub struct FromGit {
    /// How git has changed the files since the newest checkpoint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitAction>,
    /// The unsaved paths that only git has changed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files_from_git: BTreeSet<RepoPath>,
}

impl StatusReport {
    pub fn rescued_files_are_large(&self) -> bool {
        self.rescued_bytes > LARGE
    }
}

/// The part of the report that needs a working tree.
#[derive(Default)]
struct WorktreeStatus {
    unsaved: Vec<ChangedFile>,
    from_git: FromGit,
    omitted: Vec<Omission>,
    task: Option<Task>,
}

pub fn status(repository: &Repository) -> Result<StatusReport> {
    let workspace = &repository.workspace;
    let repo = repository.repo();
    decrypt_fetched(repo);
    let mut damage = None;
    let tip = unless_damaged(workspace.tip(), &mut damage)?;
    let worktree = unless_damaged(worktree_status(workspace, tip.as_ref()), &mut damage)?;
    let fetched = store::tips(repo, store::TRACKING)?;

    let mut note = Note::default();
    let mut remotes = Vec::new();
    let mut position = None;
    if let Some(tip) = &tip {
        note = note_or_empty(repo, tip);
        remotes = remote_copies(repo, tip, &fetched);
        if tip.kind.is_undo_or_redo() {
            position = undo::destination(repo, tip)
                .ok()
                .map(|reached| reached.id());
        }
    }
    let conversation = note.conversation().cloned().unwrap_or_default();
    let disk = size::disk_usage(repo).ok();
    let disk_bytes = disk.as_ref().map(|disk| disk.bytes);
    let sync = background::status(repo, tip.as_ref())?;
    Ok(StatusReport {
        enabled: settings::ENABLED.get(repo)?,
        session: workspace.current()?,
        newest: tip,
        damage,
        position,
        unsaved: worktree.unsaved,
        from_git: worktree.from_git,
        omitted: worktree.omitted,
        turns: conversation.turns(),
        tool_calls: conversation.tool_calls(),
        total_usage: note.usage.session,
        task: worktree.task,
        remotes,
        encrypted: settings::ENCRYPT.get(repo)?,
        sync,
        disk_bytes,
        disk_is_estimate: disk.is_some_and(|disk| disk.is_estimate),
        rescued_bytes: rescued_bytes(repo)?,
        hooks: hooks::health(repo),
        warnings: warnings(repo, disk_bytes),
        has_worktree: repo.has_workdir(),
    })
}

/// Damage is noted in `damage`, so that the rest of the report can still be made.
fn unless_damaged<T: Default>(result: Result<T>, damage: &mut Option<String>) -> Result<T> {
    match result {
        Err(error) if kind_of(&error) == ErrorKind::Damaged => {
            damage.get_or_insert(format!("{error:#}"));
            Ok(T::default())
        }
        result => result,
    }
}

fn worktree_status(workspace: &Workspace, tip: Option<&Checkpoint>) -> Result<WorktreeStatus> {
    let repo = workspace.repo();
    if !repo.has_workdir() {
        return Ok(WorktreeStatus::default());
    }
    let mut preview = Preview::without_content(workspace)?;
    let session = preview.current_session()?;
    let present = capture_quickly(&mut preview, &session)?;
    let tip = tip.filter(|tip| tip.has_files());
    let saved_tree = match tip {
        Some(tip) => tip.tree,
        None => commit::tree_or_empty(repo, present.head.commit),
    };
    let everything = Pathspec::everything();
    let mut unsaved = changed_files(
        preview.objects(),
        saved_tree,
        present.files.tree,
        &everything,
    )?;

    // Another worktree's usual modes may differ from ours, and that is no edit.
    if let Some(tip) = tip
        && tip.details != present.details
        && tip.worktree == repo.worktree_id()
    {
        unsaved.extend(changed_details(&preview, &present, tip, &session.note)?);
        // The sort is stable, so a path that is in both lists keeps the status that the trees gave it.
        unsaved.sort_by(|a, b| a.path.cmp(&b.path));
        unsaved.dedup_by(|a, b| a.path == b.path);
    }
    let mut from_git = FromGit::default();
    if let Some(tip) = tip
        && !unsaved.is_empty()
    {
        // The files are unsaved all the same if git's part cannot be worked out.
        from_git = brought_in_by_git(&preview, &present, tip).unwrap_or_default();
    }
    Ok(WorktreeStatus {
        unsaved,
        from_git,
        omitted: present.files.omitted,
        task: session.note.task,
    })
}

fn brought_in_by_git(
    preview: &Preview,
    present: &WorkingState,
    tip: &Checkpoint,
) -> Result<FromGit> {
    let objects = preview.objects();
    let Some(part) = Since::new(objects, tip, present)?.unsaved_git_part()? else {
        return Ok(FromGit::default());
    };
    let everything = Pathspec::everything();
    let mut files_from_git = BTreeSet::new();
    for file in changed_files(objects, tip.tree, part.tree, &everything)? {
        files_from_git.insert(file.path);
    }
    for edited in changed_files(objects, part.tree, present.files.tree, &everything)? {
        files_from_git.remove(&edited.path);
    }
    Ok(FromGit {
        git: part.actions,
        files_from_git,
    })
}

/// The paths of `tip` that have changed in what a tree does not hold: modes, line endings and nested repositories.
fn changed_details(
    preview: &Preview,
    present: &WorkingState,
    tip: &Checkpoint,
    note: &Note,
) -> Result<Vec<ChangedFile>> {
    let repo = preview.repo();
    let saved_details = Details::load(repo, &note.exact)?;
    let mut paths = Vec::new();
    for path in nested::changed(&note.nested, &present.links) {
        paths.push(path.clone());
    }
    for (path, _) in present
        .files
        .differing_details(preview.objects(), &saved_details)?
    {
        paths.push(path);
    }

    let mut changed = Vec::new();
    for path in paths {
        if let Ok(Some(_)) = tree::entry_at(repo, tip.tree, &path) {
            changed.push(ChangedFile {
                path,
                status: FileStatus::Modified,
            });
        }
    }
    Ok(changed)
}

fn rescued_bytes(repo: &Repo) -> Result<u64> {
    let mut bytes = 0;
    for (_, file) in rescue::files_in(&repo.paths().rescued())? {
        if let Ok(metadata) = file.symlink_metadata() {
            bytes += metadata.len();
        }
    }
    Ok(bytes)
}

/// What the user should know about the settings for pruning and disk.
fn warnings(repo: &Repo, disk_bytes: Option<u64>) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Err(error) = periodic::configured_limits(repo) {
        warnings.push(format!("{error:#}"));
    }
    match settings::WARN_SIZE.get(repo) {
        Ok(0) => {}
        Ok(limit) => {
            if let Some(bytes) = disk_bytes
                && bytes >= limit
            {
                warnings.push(size::warning(bytes, limit));
            }
        }
        Err(error) => warnings.push(format!("{error:#}")),
    }
    warnings
}
