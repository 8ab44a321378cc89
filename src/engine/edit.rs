//! Holding a worktree: capturing its files, and appending them to a session.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::git::ObjectBuffer;
use anyhow::{Context, Result};
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::git::Repo;
use crate::git::diff::Change;
use crate::model::checkpoint::now;
use crate::model::note::{Link, Omission};
use crate::model::text::{count, listing, one_line};
use crate::model::{
    BlobId, Checkpoint, FORMAT_VERSION, Head, Kind, Name, Note, RepoPath, Scope, Uid,
};
use crate::platform::disk::Lock;
use crate::store;
use crate::store::rewrite::PATHS_IN_NOTE;
use crate::store::{Log, State};
use crate::worktree::checkout::journal;
use crate::worktree::{Files, Request, Scanner};

pub const SUMMARY_LENGTH: usize = 100;

/// The working tree at one moment.
#[derive(Clone)]
pub struct WorkingState {
    pub files: Files,
    pub links: Vec<Link>,
    pub head: Head,
    pub details: Uid,
    pub worktree: Uid,
}

impl WorkingState {
    pub fn same_files(&self, checkpoint: &Checkpoint) -> bool {
        (self.files.tree, self.details) == (checkpoint.tree, checkpoint.details)
    }

    fn digest(&self) -> Uid {
        digest_of([self.files.tree.to_string(), self.details.to_string()])
    }
}

fn digest_of(parts: impl IntoIterator<Item = String>) -> Uid {
    Uid(xxhash_rust::xxh3::xxh3_128(
        Vec::from_iter(parts).join("\n").as_bytes(),
    ))
}

/// What a checkpoint's `Details` trailer holds.
pub fn details_digest(files: &Files, links: &[Link]) -> Uid {
    let linked = links
        .iter()
        .map(|link| format!("{} {}", link.files, link.path));
    digest_of(
        [files.details.digest().to_string()]
            .into_iter()
            .chain(linked),
    )
}

/// A checkpoint without its files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    pub uid: Uid,
    pub kind: Kind,
    /// `None` for a description of the change.
    pub summary: Option<String>,
    pub label: Option<Name>,
    pub turn: Option<u64>,
    pub to: Option<Uid>,
    pub scope: Option<Scope>,
    pub note: Note,
    /// What the note needs that the session's notes may not hold yet.
    pub blobs: Vec<BlobId>,
}

impl Draft {
    pub fn new(kind: Kind, log: &Log) -> Self {
        let (summary, label, turn, to, scope, blobs) = Default::default();
        Self {
            uid: Uid::random(),
            kind,
            summary,
            label,
            turn,
            to,
            scope,
            note: log.note.carried_forward(),
            blobs,
        }
    }

    /// Keeps alive the conversations that the note has taken from another session.
    pub fn attach_conversations(&mut self, repo: &Repo) -> Result<()> {
        let mut blobs = Default::default();
        store::blobs_of(repo, &self.note, &mut blobs)?;
        self.blobs.extend(blobs.into_iter().map(BlobId));
        Ok(())
    }
}

pub struct Edit {
    pub workspace: Workspace,
    pub repo: Rc<ObjectBuffer>,
    pub state: State,
    scanner: Option<Scanner>,
    /// `None` when only looking.
    lock: Option<Lock>,
    reads_content: bool,
}

impl Edit {
    pub fn begin(workspace: &Workspace) -> Result<Self> {
        let lock = Lock::acquire(&workspace.repo.state_dir().join("lock"))?;
        let mut edit = Self::new(
            workspace,
            ObjectBuffer::durable(workspace.repo.clone())?,
            Some(lock),
            true,
        )?;
        if journal::is_open(&edit.repo) {
            edit.finish_interrupted()?;
        }
        Ok(edit)
    }

    /// Changes nothing, and leaves no object.
    pub fn look(workspace: &Workspace) -> Result<Self> {
        Self::new(
            workspace,
            ObjectBuffer::hashes_only(workspace.repo.clone()),
            None,
            false,
        )
    }

    /// As `look`, but git can read the files that it finds.
    pub fn look_closely(workspace: &Workspace) -> Result<Self> {
        Self::new(
            workspace,
            ObjectBuffer::scratch(workspace.repo.clone()),
            None,
            true,
        )
    }

    pub fn begin_unless(workspace: &Workspace, dry_run: bool) -> Result<Self> {
        if dry_run {
            Self::look_closely(workspace)
        } else {
            Self::begin(workspace)
        }
    }

    fn new(
        workspace: &Workspace,
        objects: ObjectBuffer,
        lock: Option<Lock>,
        reads_content: bool,
    ) -> Result<Self> {
        let repo = Rc::new(objects);
        Ok(Self {
            workspace: workspace.clone(),
            state: State::load(&repo)?,
            repo,
            scanner: None,
            lock,
            reads_content,
        })
    }

    pub fn is_dry_run(&self) -> bool {
        self.lock.is_none()
    }

    /// The current session, or a new one.
    pub fn session(&self) -> Result<Log> {
        let name = self
            .workspace
            .requested_name()?
            .or(self.state.current.clone());
        self.open(&name.map_or_else(|| self.workspace.fresh_name(None), Ok)?)
    }

    pub fn open(&self, name: &Name) -> Result<Log> {
        if self.is_dry_run() {
            Log::peek(&self.repo, name)
        } else {
            Log::lock(&self.repo, name)
        }
    }

    pub fn scanner(&mut self) -> &mut Scanner {
        self.scanner
            .get_or_insert_with(|| Scanner::load(&self.repo))
    }

    /// The repository at `path` in this one, held in the same way.
    pub fn nested(&self, path: &RepoPath, session: &Name) -> Result<Self> {
        let workspace = Workspace {
            repo: Rc::new(self.repo.open_nested(path)?),
            requested: Some(session.to_string()),
        };
        if !self.reads_content {
            return Self::look(&workspace);
        }
        Self::begin_unless(&workspace, self.is_dry_run())
    }

    pub fn capture(&mut self, log: &Log) -> Result<WorkingState> {
        self.capture_with(log, |_| {})
    }

    pub fn capture_with(
        &mut self,
        log: &Log,
        adjust: impl FnOnce(&mut Request),
    ) -> Result<WorkingState> {
        let (repo, head) = (self.repo.clone(), self.repo.head()?);
        let started = self
            .lock
            .as_ref()
            .and_then(Lock::filesystem_time)
            .unwrap_or(0);
        let mut request = Request::new(
            started,
            log.tip.as_ref().map(|tip| tip.tree),
            self.state.held.clone(),
        );
        adjust(&mut request);
        let snapshot = self.scanner().scan(&repo, request)?;
        self.state.held = BTreeSet::from_iter(snapshot.held);
        let (mut files, mut links) = (snapshot.files, Vec::new());
        for path in snapshot.nested {
            match self
                .nested(&path, &log.address.name)
                .and_then(|mut nested| nested.link(&path))
            {
                Ok((link, omitted)) => {
                    files
                        .omitted
                        .extend(omitted.into_iter().map(|one| Omission {
                            path: path.join(one.path.as_bytes()),
                            ..one
                        }));
                    links.push(link);
                }
                Err(error) => {
                    let reason = format!(
                        "a nested repository that could not be saved: {}",
                        one_line(&format!("{error:#}"), 200)
                    );
                    files.omitted.push(Omission::new(path, reason));
                }
            }
        }
        Ok(WorkingState {
            details: details_digest(&files, &links),
            files,
            links,
            head,
            worktree: repo.worktree_id(),
        })
    }

    /// Checkpoints this repository for the one that holds it at `path`.
    fn link(&mut self, path: &RepoPath) -> Result<(Link, Vec<Omission>)> {
        let mut log = self.session()?;
        let present = self.capture(&log)?;
        if !self.is_dry_run() && !log.tip.as_ref().is_some_and(|tip| present.same_files(tip)) {
            let draft = Draft::new(Kind::AUTO, &log);
            self.append(&mut log, &present, draft)?;
        }
        self.save_state()?;
        let link = Link {
            path: path.clone(),
            session: log.address.name.clone(),
            id: log.tip.map(|tip| tip.uid).unwrap_or_default(),
            files: present.digest(),
            uncommitted: present.files.tree != self.repo.tree_or_empty(present.head.commit)
                || present.links.iter().any(|link| link.uncommitted),
            unknown: Default::default(),
        };
        Ok((link, present.files.omitted))
    }

    /// Saves the stat cache and the state.
    pub fn save_state(&mut self) -> Result<()> {
        if self.is_dry_run() {
            return Ok(());
        }
        self.repo.flush()?;
        self.scanner.iter_mut().for_each(Scanner::save);
        self.state.save(&self.repo)
    }

    /// Saves the present state unless it is the newest checkpoint already.
    pub fn save_present(
        &mut self,
        log: &mut Log,
        present: &WorkingState,
        before: &str,
    ) -> Result<Option<Checkpoint>> {
        if log
            .tip
            .as_ref()
            .is_some_and(|tip| present.same_files(tip) && tip.head == present.head)
        {
            return Ok(None);
        }
        let draft = Draft {
            summary: Some(format!("Before {before}")),
            ..Draft::new(Kind::SAFETY, log)
        };
        self.append(log, present, draft).map(Some)
    }

    pub fn append(
        &mut self,
        log: &mut Log,
        present: &WorkingState,
        draft: Draft,
    ) -> Result<Checkpoint> {
        let repo = self.repo.clone();
        let mut note = Note {
            version: FORMAT_VERSION,
            id: draft.uid,
            ..draft.note.clone()
        };
        note.exact = present.files.details.stage(&repo)?;
        (note.omitted, note.nested) = (present.files.omitted.clone(), present.links.clone());
        note.held = self.state.held.iter().cloned().collect();
        let exceptions = note
            .exact
            .exceptions
            .filter(|blob| log.note.exact.exceptions != Some(*blob));
        let blobs: Vec<ObjectId> = draft
            .blobs
            .iter()
            .chain(&exceptions)
            .map(|blob| blob.0)
            .collect();
        loop {
            let tip = log.tip.as_ref();
            let changes = repo.diff_trees(
                tip.map_or_else(|| repo.tree_or_empty(present.head.commit), |tip| tip.tree),
                present.files.tree,
            )?;
            note.files_changed = changes
                .iter()
                .take(PATHS_IN_NOTE)
                .map(|change| change.path.clone())
                .collect();
            let checkpoint = self.next_checkpoint(log, present, &draft, &changes)?;
            if log.append(&repo, checkpoint, &note, &blobs)? {
                break;
            }
        }
        self.state.current = Some(log.address.name.clone());
        // The checkpoint exists, so to report a failure now would be wrong.
        if let Err(error) = self.save_state() {
            repo.observer
                .notice(&format!("the checkpoint was made, but {error:#}"));
        }
        log.tip.clone().context("the session has no checkpoint")
    }

    fn next_checkpoint(
        &self,
        log: &Log,
        present: &WorkingState,
        draft: &Draft,
        changes: &[Change],
    ) -> Result<Checkpoint> {
        let (repo, tip) = (&self.repo, log.tip.as_ref());
        let number = tip.map_or(0, |tip| tip.highest) + 1;
        let turn = if draft.kind == Kind::PROMPT {
            Some(number)
        } else {
            draft.turn
        };
        let turn_start = match (tip, draft.turn) {
            (Some(tip), Some(turn)) => store::find(repo, tip, |earlier| earlier.number <= turn)?,
            _ => None,
        };
        let measured = repo.measure(changes);
        let since_start = |start: Checkpoint| match tip.is_some_and(|tip| tip.tree == start.tree) {
            true => Ok(measured),
            false => repo
                .diff_trees(start.tree, present.files.tree)
                .map(|changes| repo.measure(&changes)),
        };
        let summary = draft
            .summary
            .as_deref()
            .map(|summary| one_line(summary, SUMMARY_LENGTH))
            .filter(|line| !line.is_empty());
        Ok(Checkpoint {
            commit: repo.hash().null(),
            tree: present.files.tree,
            remote: None,
            summary: summary.unwrap_or_else(|| {
                describe(changes, present, tip.map(|tip| (&log.note, tip.details)))
            }),
            session: log.address.name.clone(),
            session_id: tip.map_or_else(Uid::random, |tip| tip.session_id),
            number,
            highest: number,
            uid: draft.uid,
            kind: draft.kind.clone(),
            time: now(),
            label: draft.label.clone(),
            head: present.head.clone(),
            worktree: present.worktree,
            previous: tip.map(|tip| tip.commit),
            epoch: tip.map_or(0, |tip| tip.epoch),
            details: present.details,
            turn,
            changes: measured,
            turn_changes: turn_start.map(since_start).transpose()?,
            from: tip.filter(|_| draft.kind.travels()).map(|tip| tip.uid),
            to: draft.to,
            scope: draft.scope,
            unknown: Vec::new(),
        })
    }
}

/// `previous` is the note and the details of the checkpoint before, if there is one.
fn describe(changes: &[Change], present: &WorkingState, previous: Option<(&Note, Uid)>) -> String {
    let left_out: BTreeSet<&[u8]> = present
        .files
        .omitted
        .iter()
        .map(|one| one.path.as_bytes())
        .collect();
    let is_omitted = |change: &&Change| change.path.lineage().any(|part| left_out.contains(part));
    let (omitted, changed): (Vec<&Change>, Vec<&Change>) = changes
        .iter()
        .partition(|change| change.new.is_none() && is_omitted(change));
    let nested = present.links.iter().filter(|now| {
        previous.is_some_and(|(note, _)| {
            note.nested
                .iter()
                .any(|then| then.path == now.path && then.files != now.files)
        })
    });
    let nested: Vec<RepoPath> = nested.map(|link| link.path.clone()).collect();
    let paths = |changes: Vec<&Change>| changes.iter().map(|change| change.path.clone()).collect();
    let (verb, paths) = match (changed.is_empty(), previous) {
        (true, _) if !omitted.is_empty() => ("Omit", paths(omitted)),
        (true, _) if !nested.is_empty() => ("Change files in", nested),
        (true, None) => return "Start of the session".to_owned(),
        (true, Some((_, details))) if details != present.details => {
            return "Change modes or line endings".to_owned();
        }
        (true, _) => return "No change to files".to_owned(),
        _ if changed.iter().all(|change| change.old.is_none()) => ("Add", paths(changed)),
        _ if changed.iter().all(|change| change.new.is_none()) => ("Remove", paths(changed)),
        _ => ("Change", paths(changed)),
    };
    let named = format!("{verb} {}", listing(&paths, 3));
    if named.chars().count() <= 72 {
        named
    } else {
        format!("{verb} {}", count(paths.len(), "path"))
    }
}
