//! Where this worktree stands.

use anyhow::Result;
use serde::Serialize;

use super::diff::{ChangedFile, changed_files};
use super::sessions::{AtRemote, Session};
use crate::engine::Workspace;
use crate::engine::{Access, Preview};
use crate::git::Repo;
use crate::git::pathspec::Pathspec;
use crate::git::refs::RefValue;
use crate::model::note::Omission;
use crate::model::task::Task;
use crate::model::{Checkpoint, Name, RepoPath, Usage};
use crate::timeline::undo;

use crate::store;
use crate::worktree::Details;
use crate::worktree::checkout::rescue;

#[derive(Serialize)]
pub struct Status {
    pub enabled: bool,
    pub session: Option<Name>,
    pub newest: Option<Checkpoint>,
    /// The checkpoint that undo and redo have led to.
    pub position: Option<String>,
    /// Against the newest checkpoint, or against HEAD if there is none.
    pub unsaved: Vec<ChangedFile>,
    pub omitted: Vec<Omission>,
    pub turns: u64,
    pub tool_calls: u64,
    pub total_usage: Usage,
    pub task: Option<Task>,
    pub remotes: Vec<AtRemote>,
    /// What only checkpoints keep in the repository, if git can tell.
    pub disk_bytes: Option<u64>,
    pub rescued_bytes: u64,
}

pub fn status(workspace: &Workspace) -> Result<Status> {
    let (repo, tip) = (&workspace.repo, workspace.tip()?);
    let (mut unsaved, mut omitted, mut task) = (Vec::new(), Vec::new(), None);
    if repo.has_workdir() {
        let mut edit = Preview::without_content(workspace)?;
        let log = edit.current_session()?;
        let present = crate::engine::capture(&mut edit, &log)?;
        let repo = edit.objects();
        let saved = tip
            .as_ref()
            .map_or_else(|| repo.tree_or_empty(present.head.commit), |tip| tip.tree);
        unsaved = changed_files(repo, (saved, present.files.tree), &Pathspec::everything())?;
        if tip
            .as_ref()
            .is_some_and(|tip| tip.details != present.details && tip.worktree == repo.worktree_id())
        {
            let details = Details::load(repo, &log.note.exact)?;
            let nested = present.links.iter().filter(|now| {
                log.note
                    .nested
                    .iter()
                    .any(|then| then.path == now.path && then.files != now.files)
            });
            let mut others: Vec<RepoPath> = nested.map(|link| link.path.clone()).collect();
            others.extend(
                present
                    .files
                    .differing_details(repo, &details)?
                    .into_iter()
                    .map(|(path, _)| path),
            );
            others.retain(|path| {
                repo.entry_at(saved, path)
                    .is_ok_and(|entry| entry.is_some())
            });
            unsaved.extend(others.into_iter().map(|path| ChangedFile {
                path,
                status: crate::git::diff::FileStatus::Modified,
            }));
            unsaved.sort_by(|a, b| a.path.cmp(&b.path));
            unsaved.dedup_by(|a, b| a.path == b.path);
        }
        (omitted, task) = (present.files.omitted, log.note.task);
    }
    let fetched = store::tips(repo, store::TRACKING)?;
    let session = tip.as_ref().map(|tip| Session::of(repo, tip, &fetched));
    let retraced = tip.as_ref().filter(|tip| tip.kind.is_undo_or_redo());
    Ok(Status {
        enabled: crate::settings::ENABLED.get(repo)?,
        session: workspace.current()?,
        position: retraced
            .map(|tip| undo::destination(crate::git::Objects::repo(repo), tip))
            .transpose()?
            .map(|found| found.id()),
        newest: tip,
        unsaved,
        omitted,
        task,
        turns: session.as_ref().map_or(0, |session| session.turns),
        tool_calls: session.as_ref().map_or(0, |session| session.tool_calls),
        total_usage: session
            .as_ref()
            .map(|session| session.total_usage.clone())
            .unwrap_or_default(),
        remotes: session.map(|session| session.remotes).unwrap_or_default(),
        disk_bytes: disk_usage(repo).ok(),
        rescued_bytes: size_of_files(&rescue::files_in(&rescue::root(repo))?),
    })
}

pub fn size_of_files(files: &[(RepoPath, std::path::PathBuf)]) -> u64 {
    files
        .iter()
        .filter_map(|(_, file)| file.symlink_metadata().ok())
        .map(|file| file.len())
        .sum()
}

fn disk_usage(repo: &Repo) -> Result<u64> {
    let (mut ours, mut others) = (Vec::new(), Vec::from_iter(repo.head()?.commit));
    for (name, value) in repo.refs_below("refs/")? {
        let is_ours = [store::SESSIONS, store::NOTES, store::TRACKING]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        if let RefValue::At(id) = value {
            if is_ours { &mut ours } else { &mut others }.push(id);
        }
    }
    crate::git::rev_list::disk_usage(repo, &ours, &others)
}
