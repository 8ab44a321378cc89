//! What the conversations of a push carry besides talk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;
use schemars::JsonSchema;
use serde::Serialize;

use crate::conversation::survey::{self, FileText, HomePaths};
use crate::conversation::{is_secret_file, within};
use crate::git::{Objects, Repo, rev_list};
use crate::model::RepoPath;
use crate::platform;
use crate::secrets::Redactor;
use crate::store::Notes;
use crate::sync::plan::PushPlan;
use crate::worktree::{self, Tracked};

/// What is in the records that the remote lacks, of all sessions, subagents and segments. Copies count once.
#[derive(Serialize, JsonSchema)]
pub struct Carried {
    /// They are not checked for credentials.
    pub images: usize,
    pub email_addresses: usize,
    /// How many paths in home directories there are.
    pub home_paths: usize,
    /// The home directories that they are in.
    pub home_directories: Vec<String>,
    /// Outputs of `env` or the like.
    pub environment_dumps: usize,
    /// The files whose text an agent read or wrote, and that are ignored, or are untracked and `.env` or the like.
    pub ignored_files: Vec<CarriedFile>,
}

#[derive(Serialize, JsonSchema)]
pub struct CarriedFile {
    /// From the root of the working tree. If it is outside that, as the agent gave it.
    pub path: String,
    /// Its values are masked wherever the conversation shows that they come from it.
    pub masked: bool,
}

/// What would go to any of the URLs that `plans` are for.
pub(super) fn carried(repo: &Repo, plans: &[PushPlan]) -> Result<Carried> {
    let home = platform::home();
    let homes = HomePaths::new(home.as_deref().and_then(Path::to_str))?;
    let survey = survey::survey(repo, &outgoing_blobs(repo, plans)?, &homes)?;

    // The records may have been stored with redaction off.
    let redactor = Redactor::always(repo)?;
    let redact = |text: &String| redactor.text(text).into_inner();
    let mut ignored_files = Vec::new();
    for (path, text) in private_files(repo, &roots(repo, plans)?, survey.files)? {
        ignored_files.push(CarriedFile {
            path: redact(&path),
            masked: text == FileText::Masked,
        });
    }
    Ok(Carried {
        images: survey.images.len(),
        email_addresses: survey.email_addresses.len(),
        home_paths: survey.home_paths.len(),
        home_directories: survey.home_directories.iter().map(redact).collect(),
        environment_dumps: survey.environment_dumps.len(),
        ignored_files,
    })
}

/// The blobs of the notes refs that the remote lacks.
fn outgoing_blobs(repo: &Repo, plans: &[PushPlan]) -> Result<Vec<ObjectId>> {
    let mut blobs = BTreeSet::new();
    for plan in plans {
        let pushes = plan.sessions.iter().flat_map(|session| &session.notes_push);
        let tips: Vec<ObjectId> = pushes.filter_map(|push| push.new).collect();
        for object in rev_list::objects_beyond(repo, &tips, &plan.shared_commits)? {
            if repo.header(object.id)?.kind == Kind::Blob {
                blobs.insert(object.id);
            }
        }
    }
    Ok(blobs.into_iter().collect())
}

/// The working trees that the sessions were recorded in. One may be inside another, so the deepest comes first.
fn roots(repo: &Repo, plans: &[PushPlan]) -> Result<Vec<PathBuf>> {
    let mut roots = BTreeSet::from([repo.root().to_owned()]);
    for session in plans.iter().flat_map(|plan| &plan.sessions) {
        if session.notes_push.is_some() {
            let note = Notes::at_commit(repo, session.notes_commit)?.read(&session.tip)?;
            let conversations = note.conversations.into_values();
            roots.extend(
                conversations
                    .filter_map(|conversation| conversation.root)
                    .map(PathBuf::from),
            );
        }
    }
    Ok(roots.into_iter().rev().collect())
}

/// Those of `files` that a checkpoint would not, or should not, have.
fn private_files(
    repo: &Repo,
    roots: &[PathBuf],
    files: BTreeMap<String, FileText>,
) -> Result<BTreeMap<String, FileText>> {
    let mut private = BTreeMap::new();
    let mut inside: BTreeMap<RepoPath, FileText> = BTreeMap::new();
    for (path, text) in files {
        if let Some(path) = roots.iter().find_map(|root| within(root, &path)) {
            let known = inside.entry(path).or_insert(text);
            *known = text.max(*known);
        } else if is_secret_file(&path) {
            let known = private.entry(path.replace("/./", "/")).or_insert(text);
            *known = text.max(*known);
        }
    }
    // A search is given a directory, and its output names the files.
    inside.retain(|path, _| !path.is_root() && !repo.on_disk(path).is_ok_and(|file| file.is_dir()));

    let mut ignored = BTreeSet::new();
    if repo.has_workdir() {
        ignored.extend(worktree::ignored_among(repo, inside.keys())?);
    }
    let tracked = Tracked::new(repo);
    for (path, text) in &inside {
        let name = path.as_bstr().to_string();
        if ignored.contains(path) || is_secret_file(&name) && tracked.entry(path)?.is_none() {
            private.insert(name, *text);
        }
    }
    Ok(private)
}
