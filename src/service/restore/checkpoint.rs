//! Going back to a checkpoint.

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::conversation::output;
use crate::engine::Workspace;
use crate::engine::edit::{Draft, Edit, WorkingState};
use crate::engine::travel::{Destination, Move, RestoreOptions, RestoreReport, Switch};
use crate::git::Repo;
use crate::git::pathspec::Pathspec;
use crate::model::{Checkpoint, Head, Kind, Note, RepoPath, Scope, bad_usage, refuse};
use crate::platform;
use crate::platform::disk;
use crate::store::Log;
use crate::worktree::checkout::rescue;

#[derive(Default)]
pub struct Options {
    pub dry_run: bool,
    pub keep_new: bool,
    pub force: bool,
    /// An empty name asks for the usual one.
    pub branch: Option<String>,
    pub only: Option<Scope>,
    pub conversation_out: Option<PathBuf>,
    pub paths: Vec<OsString>,
}

pub fn restore(
    workspace: &Workspace,
    target: &Checkpoint,
    options: &Options,
) -> Result<RestoreReport> {
    let repo = &workspace.repo;
    repo.workdir()?;
    let paths = repo.pathspec(&options.paths)?;
    let scope = match (options.only, paths.is_everything()) {
        (Some(Scope::Conversation), false) => bail!(bad_usage(
            "paths cannot be combined with --only conversation"
        )),
        (_, false) => Scope::Paths,
        (only, true) => only.unwrap_or_default(),
    };
    if options.branch.is_some() && matches!(scope, Scope::Paths | Scope::Conversation) {
        bail!(
            bad_usage("--branch restores all the files")
                .hint("leave out the paths or --only conversation")
        );
    }
    let mut edit = Edit::begin_unless(workspace, options.dry_run)?;
    let mut log = edit.session()?;
    let mut destination = Destination::of(repo, target)?;
    let mut draft = draft_for(
        repo,
        &log,
        target,
        destination.note.as_ref(),
        Kind::RESTORE,
        scope,
    )?;
    draft.note.paths = paths.as_text();
    let conversation_restored = differs_in_conversation(&draft.note, &log.note);
    let out = options
        .conversation_out
        .as_deref()
        .map(|typed| ConversationOut::new(&edit, target, &destination, typed))
        .transpose()?;
    let present = edit.capture(&log)?;
    if scope == Scope::Conversation {
        destination = Destination::staying(&present);
    }
    let placement = out.as_ref().and_then(ConversationOut::placement);
    let route = RestoreOptions {
        selects: &|path| {
            paths.matches(path)
                && out
                    .as_ref()
                    .is_none_or(|out| out.inside.as_ref() != Some(path))
        },
        keep_new: options.keep_new || repo.config_flag("checkpoint.keepNew", false)?,
        force: options.force,
        switch: options
            .branch
            .as_deref()
            .map(|name| new_branch(repo, target, name))
            .transpose()?,
        placement,
        ..RestoreOptions::default()
    };
    let leg = edit.plan(&present, &destination, route)?;
    let outside = out.as_ref().filter(|out| out.inside.is_none() && !out.same);
    let uid = draft.uid;
    let mut report = if leg.is_empty() && !conversation_restored && outside.is_none() {
        check_paths_exist(repo, &paths, &present, target)?;
        let mut report = RestoreReport {
            dry_run: options.dry_run,
            ..RestoreReport::default()
        };
        leg.report(&RepoPath::default(), &mut report);
        edit.save_state().map(|()| report)?
    } else {
        edit.travel(&mut log, &present, leg, draft)?
    };
    if let Some(out) = outside {
        let path = RepoPath::new(platform::to_bytes(&out.path));
        report.changes.push(Move {
            path,
            action: if out.path.exists() {
                "modified"
            } else {
                "added"
            },
        });
        if !options.dry_run {
            rescue::replace_outside(repo, uid, &out.path, Some(&out.spool))?;
        }
    }
    let conversation_out = options
        .conversation_out
        .as_ref()
        .map(|path| path.to_string_lossy().into_owned());
    Ok(RestoreReport {
        target: Some(target.clone()),
        conversation_restored,
        conversation_out,
        ..report
    })
}

/// The record of a move to `target`, whose conversation and task it takes if `scope` says so.
pub fn draft_for(
    repo: &Repo,
    log: &Log,
    target: &Checkpoint,
    note: Option<&Note>,
    kind: Kind,
    scope: Scope,
) -> Result<Draft> {
    let scope = if note.is_none() && scope == Scope::All {
        Scope::Files
    } else {
        scope
    };
    let verb = match scope {
        Scope::Paths => "Restore some paths from",
        Scope::Conversation => "Restore the conversation of",
        _ => "Restore",
    };
    let summary = Some(format!("{verb} {}", target.id()));
    let mut draft = Draft {
        summary,
        to: Some(target.uid),
        scope: Some(scope),
        ..Draft::new(kind, log)
    };
    if scope.has_conversation() {
        draft.note.rewind_to(note.with_context(|| {
            format!(
                "the note of {} is missing, and its conversation with it",
                target.id()
            )
        })?);
        if target.remote.is_some() || target.session != log.address.name {
            draft.attach_conversations(repo)?;
        }
    }
    Ok(draft)
}

pub fn differs_in_conversation(a: &Note, b: &Note) -> bool {
    let same = |(a, b): (
        (&String, &crate::model::conversation::Conversation),
        (&String, _),
    )| { a.0 == b.0 && a.1.same_content(b.1) };
    let same_conversations = a.conversations.len() == b.conversations.len()
        && a.conversations.iter().zip(&b.conversations).all(same);
    !same_conversations || a.task != b.task || a.continuation != b.continuation
}

pub fn new_branch(repo: &Repo, target: &Checkpoint, name: &str) -> Result<Switch> {
    let name = if name.is_empty() {
        format!("checkpoint/{}-{}", target.session, target.number)
    } else {
        name.to_owned()
    };
    crate::git::head::check_new_branch(repo, &name)?;
    match target.head.commit {
        Some(base) if !repo.has_object(base) => bail!(
            refuse(format!(
                "the base of {}, commit {base}, is not here",
                target.id()
            ))
            .hint("fetch the branch that has it, or leave out --branch")
        ),
        commit => Ok(Switch::to(&Head {
            commit,
            branch: Some(name),
        })),
    }
}

/// A mistyped path must not look like a restore that had nothing to do.
fn check_paths_exist(
    repo: &Repo,
    paths: &Pathspec,
    present: &WorkingState,
    target: &Checkpoint,
) -> Result<()> {
    if paths.is_everything() {
        return Ok(());
    }
    for tree in [target.tree, present.files.tree] {
        let inside_nested = |path: &RepoPath| {
            paths
                .as_text()
                .iter()
                .any(|spec| spec.contains(&format!("{path}/")))
        };
        if repo
            .diff_trees(repo.empty_tree(), tree)?
            .iter()
            .any(|file| paths.matches(&file.path) || inside_nested(&file.path))
        {
            return Ok(());
        }
    }
    bail!(
        refuse(format!(
            "'{}' matches no file, here or in {}",
            paths.as_text().join(" "),
            target.id()
        ))
        .hint("paths are relative to the current directory")
    )
}

/// The file for `--conversation-out`, written aside until the restore moves it into place.
struct ConversationOut {
    path: PathBuf,
    inside: Option<RepoPath>,
    spool: PathBuf,
    /// The file holds this conversation already.
    same: bool,
    _dry_run_spool: Option<tempfile::TempPath>,
}

impl ConversationOut {
    fn new(
        edit: &Edit,
        target: &Checkpoint,
        destination: &Destination,
        typed: &Path,
    ) -> Result<Self> {
        let repo = &edit.repo;
        let Some(conversation) = destination.note.as_ref().and_then(Note::conversation) else {
            bail!(
                refuse(format!("{} has no conversation", target.id()))
                    .hint("leave out --conversation-out; nothing was changed")
            );
        };
        if typed == Path::new("-") {
            bail!(
                bad_usage("--conversation-out needs a file")
                    .hint("'git checkpoint show --conversation' prints it")
            );
        }
        let here = repo.on_disk(&repo.prefix)?.join(typed);
        // Through a link, as the program that reads it will go.
        let real = platform::real_path(&here).or_else(|_| {
            platform::real_path(here.parent().unwrap_or(&here))
                .map(|parent| parent.join(here.file_name().unwrap_or_default()))
        });
        let path = real.ok().filter(|path| path.is_file() || !path.exists()).ok_or_else(|| {
            refuse(format!("cannot write the conversation to '{}'", typed.display()))
                .hint("name a file in a directory that exists; 'git checkpoint show --conversation' prints it")
        })?;
        let fill = |file: &mut std::fs::File| {
            let mut out = BufWriter::new(file);
            output::write(
                &**repo,
                conversation,
                conversation.layout.encoding,
                &mut out,
            )
            .and_then(|()| Ok(out.flush()?))
        };
        let (spool, temporary) = if edit.is_dry_run() {
            let mut file = tempfile::NamedTempFile::new()?;
            fill(file.as_file_mut())
                .map(|()| (file.path().to_owned(), Some(file.into_temp_path())))?
        } else {
            (edit.spool(fill)?, None)
        };
        disk::set_permissions(
            &spool,
            platform::lstat(&path).map_or(disk::PRIVATE, |stat| stat.permissions),
        )?;
        let same = crate::worktree::same_content(&path, &spool);
        if same && temporary.is_none() {
            disk::remove(&spool)?;
        }
        let inside = repo
            .locate(&path)
            .filter(|_| !path.starts_with(&repo.common_dir));
        Ok(Self {
            inside,
            path,
            spool,
            same,
            _dry_run_spool: temporary,
        })
    }

    fn placement(&self) -> Option<(RepoPath, PathBuf)> {
        self.inside
            .clone()
            .filter(|_| !self.same)
            .map(|path| (path, self.spool.clone()))
    }
}
