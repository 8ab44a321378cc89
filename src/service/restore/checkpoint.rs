//! `restore`: going back to a checkpoint.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::conversation_file::{ConversationFile, Purpose};
use super::shared::{default_options, new_branch, prepare_agent, same_conversation};
use crate::agents::native::Continuation;
use crate::engine::restore::{self, RestoreOptions, RestoreReport, Restorer, Target};
use crate::engine::{self, Preview, WorkingState, capture};
use crate::git::pathspec::Pathspec;
use crate::git::{Objects, diff};
use crate::model::{Checkpoint, Error, ErrorKind, Kind, RepoPath, Scope};
use crate::service::Repository;
use crate::settings;
use crate::store::Notes;

#[derive(Clone, Default)]
pub struct RestoreRequest {
    /// By default the newest checkpoint.
    pub id: Option<String>,
    pub dry_run: bool,
    /// Leave the files that were made after the checkpoint.
    pub keep_new: bool,
    pub force: bool,
    /// Switch to this new branch at the checkpoint's base. An empty name asks for the usual one.
    pub branch: Option<String>,
    pub only: Option<Part>,
    /// Write the checkpoint's conversation to this file.
    pub conversation_out: Option<PathBuf>,
    pub paths: Vec<OsString>,
    /// If the conversation is an agent's, write it where that agent finds it.
    pub prepare_agent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Files,
    /// The conversation and the task.
    Conversation,
}

#[derive(Serialize, JsonSchema)]
pub struct RestoredCheckpoint {
    #[serde(flatten)]
    pub restored: RestoreReport,
    /// How the agent can go on from there.
    #[serde(flatten)]
    pub continuation: Option<Continuation>,
}

pub fn restore(repository: &Repository, request: RestoreRequest) -> Result<RestoredCheckpoint> {
    let workspace = &repository.workspace;
    let repo = repository.repo();
    let checkpoint = workspace.resolve(request.id.as_deref())?;
    repo.workdir()?;
    let paths = Pathspec::parse(repo, &request.paths)?;
    let job = Job {
        request: &request,
        checkpoint: &checkpoint,
        scope: scope_of(&request)?,
        paths: &paths,
    };
    let mut restored = if request.dry_run {
        job.run(Preview::new(workspace)?)?
    } else {
        job.run(engine::begin(workspace)?)?
    };

    let is_for_agent = request.prepare_agent
        && job.scope.has_conversation()
        && !request.dry_run
        && request.conversation_out.is_none();
    let mut continuation = None;
    if is_for_agent && Notes::of(repo, &checkpoint).is_ok() {
        continuation = prepare_agent(workspace, &checkpoint, None);
    }
    let conversation_out = request.conversation_out.as_ref();
    restored.conversation_out = conversation_out.map(|path| path.to_string_lossy().into_owned());
    restored.target = Some(checkpoint);
    Ok(RestoredCheckpoint {
        restored,
        continuation,
    })
}

fn scope_of(request: &RestoreRequest) -> Result<Scope> {
    let has_paths = !request.paths.is_empty();
    let scope = match request.only {
        Some(Part::Conversation) if has_paths => {
            let message = "paths cannot be combined with --only conversation";
            bail!(Error::new(ErrorKind::Usage, message));
        }
        _ if has_paths => Scope::Paths,
        Some(Part::Conversation) => Scope::Conversation,
        Some(Part::Files) => Scope::Files,
        None => Scope::All,
    };
    if request.branch.is_some() && matches!(scope, Scope::Paths | Scope::Conversation) {
        bail!(
            Error::new(ErrorKind::Usage, "--branch restores all the files")
                .hint("leave out the paths or --only conversation")
        );
    }
    Ok(scope)
}

/// A request that has been checked.
struct Job<'a> {
    request: &'a RestoreRequest,
    checkpoint: &'a Checkpoint,
    scope: Scope,
    paths: &'a Pathspec,
}

impl Job<'_> {
    fn run<A: Restorer>(&self, mut access: A) -> Result<RestoreReport> {
        let request = self.request;
        let repo = access.worktree().workspace.repo.clone();
        let mut session = access.current_session()?;
        let target = Target::load(&repo, self.checkpoint)?;
        let mut draft = target.draft(&repo, session.as_ref(), Kind::RESTORE, self.scope)?;
        draft.set_paths(self.paths);
        let conversation_restored = !same_conversation(draft.note(), &session.as_ref().note);
        let purpose = if request.dry_run {
            Purpose::DryRun
        } else {
            Purpose::Restore(draft.uid)
        };
        let file = match &request.conversation_out {
            Some(typed) => Some(ConversationFile::prepare(&repo, &target, typed, purpose)?),
            None => None,
        };

        let present = capture(&mut access, session.as_ref())?;
        let conversation_path = file.as_ref().and_then(ConversationFile::path_in_worktree);
        let selects = |path: &RepoPath| self.paths.matches(path) && conversation_path != Some(path);
        let options = RestoreOptions {
            selects: &selects,
            keep_new: request.keep_new || settings::KEEP_NEW.get(&repo)?,
            force: request.force,
            switch: new_branch(&repo, self.checkpoint, request.branch.as_deref())?,
            placement: file.as_ref().and_then(ConversationFile::placement),
            ..default_options()
        };
        let wanted = match self.scope {
            Scope::Conversation => &present,
            _ => &target.state,
        };
        let plan = restore::plan(&mut access, &present, wanted, &options)?;

        let file_outside = file.as_ref().filter(|file| file.changes_outside_worktree());
        if plan.is_empty() && !conversation_restored && file_outside.is_none() {
            self.check_paths_exist(access.objects(), &present)?;
            access.save_state()?;
            return Ok(RestoreReport {
                dry_run: request.dry_run,
                ..plan.report()
            });
        }
        let mut report = access.restore(&mut session, &present, plan, draft)?;
        report.conversation_restored = conversation_restored;
        if let Some(file) = file_outside {
            report.changes.push(file.write_outside_worktree(&repo)?);
        }
        Ok(report)
    }

    /// A mistyped path must not look like a restore that had nothing to do.
    fn check_paths_exist(&self, objects: &dyn Objects, present: &WorkingState) -> Result<()> {
        if self.paths.is_everything() {
            return Ok(());
        }
        let patterns = self.paths.as_text();
        // A tree has only the root of a nested repository, and none of the files in it.
        let is_above_pattern = |path: &RepoPath| {
            let directory = format!("{path}/");
            patterns.iter().any(|pattern| pattern.contains(&directory))
        };
        for tree in [self.checkpoint.tree, present.files.tree] {
            for file in diff::all_files(objects, tree)? {
                if self.paths.matches(&file.path) || is_above_pattern(&file.path) {
                    return Ok(());
                }
            }
        }
        let message = format!(
            "'{}' matches no file, here or in {}",
            patterns.join(" "),
            self.checkpoint.id()
        );
        bail!(
            Error::new(ErrorKind::NotFound, message)
                .hint("paths are relative to the current directory, or over MCP to the root")
        )
    }
}
