//! The handle that every public call is made on. Each method makes a request, calls `service`, and converts the report.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;

use super::apply::{Applied, Apply};
use super::bisect::{Bisect, Bisected, Verdict};
use super::checkpoint::{Checkpoint, Details, Session, Status};
use super::context::{ContextEvent, ContextSample, ContextStatus};
use super::conversation::{Compacted, Rewound, Turn};
use super::create::Create;
use super::error::{Error, Result};
use super::forget_text::{ForgetText, Masked};
use super::import::{Import, Imported};
use super::inspect::{Blame, BlamedLine, ExportFormat, Hit, Search};
use super::maintain::{Delete, Diagnosis, Doctor, Forget, Forgotten, Prune, Pruned, Removal};
use super::restore::{Restore, Restored, Resume, Resumed, Revert, Reverted, Undo};
use super::search_turns::{FoundTurn, SearchTurns};
use super::setup::{Integrations, SetupChanges};
use super::share::{Fetch, FetchedSession, Push, Pushed};
use super::why::TurnBehind;
use super::{patch, task_json};
use crate::model::Observer;
use crate::model::observer::{Limited, Patience, Silent};
use crate::service::Repository;
use crate::service::import;
use crate::service::inspect::why::{WhyRequest, why};
use crate::service::inspect::{
    blame, brief, conversation, history, list, search, sessions, show, status,
};
use crate::service::maintain::{delete, doctor, forget, forget_text, prune, rename};
use crate::service::restore::{apply, bisect, checkpoint, fork, resume, revert, undo};
use crate::service::save::create::{self, CreateReport};
use crate::service::save::{compact, context, rewind, task};
use crate::service::setup::{disable, enable};
use crate::service::share::{clone, fetch, push};

/// The checkpoints of one working tree. It holds no lock between calls, and can be shared between threads.
///
/// An `id` is any selector that the command line takes, such as `fix@3`, `3`, `last` or a label.
#[derive(Clone)]
pub struct Checkpoints {
    directory: PathBuf,
    session: Option<String>,
    observer: Arc<dyn Observer>,
    for_lock: Patience,
}

const FOR_LOCK: Patience = Patience {
    stalled: Duration::from_secs(10),
    total: Duration::from_secs(300),
};
const FOR_FILTER: Patience = Patience {
    stalled: Duration::from_secs(60),
    ..Patience::UNLIMITED
};

struct Listener<F>(F);

impl<F: Fn(&str) + Send + Sync> Observer for Listener<F> {
    fn notice(&self, text: &str) {
        self.0(text);
    }
}

impl Checkpoints {
    /// Opens the repository that holds `directory`. Paths in later calls are relative to `directory`.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        let directory = path::absolute(directory).map_err(|error| Error(error.into()))?;
        Repository::check(&directory).map_err(Error)?;
        Ok(Self {
            directory,
            session: None,
            observer: Arc::new(Silent),
            for_lock: FOR_LOCK,
        })
    }

    /// Clones a repository with its sessions into `directory`, and opens it.
    pub fn clone_repository(url: &str, directory: impl AsRef<Path>) -> Result<Self> {
        let request = clone::CloneRequest {
            url: url.to_owned(),
            directory: Some(directory.as_ref().to_owned()),
            git_options: vec!["--quiet".into()],
        };
        clone::clone(Arc::new(Silent), request).map_err(Error)?;
        Self::open(directory)
    }

    /// Uses this session, and not the one last written in the working tree.
    #[must_use]
    pub fn session(mut self, name: impl Into<String>) -> Self {
        self.session = Some(name.into());
        self
    }

    /// Passes on the warnings that the command line would print.
    #[must_use]
    pub fn on_notice(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(Listener(listener));
        self
    }

    /// Waits at most this long for each lock that another process holds, and then fails with
    /// [`ErrorKind::Busy`](crate::ErrorKind::Busy).
    ///
    /// By default a call fails once the holder has shown no progress for 10 seconds, or after 5 minutes.
    #[must_use]
    pub fn lock_timeout(mut self, timeout: Duration) -> Self {
        self.for_lock = Patience::at_most(timeout);
        self
    }

    /// The repository is opened for each call, so that a change to its configuration takes effect.
    fn repository(&self) -> anyhow::Result<Repository> {
        let observer = Limited {
            inner: self.observer.clone(),
            for_lock: self.for_lock,
            for_filter: FOR_FILTER,
            is_heard: true,
        };
        Repository::open(&self.directory, self.session.clone(), Arc::new(observer))
    }

    fn with<T>(&self, work: impl FnOnce(&Repository) -> anyhow::Result<T>) -> Result<T> {
        let repository = self.repository().map_err(Error)?;
        work(&repository).map_err(Error)
    }

    fn call<Request, Report>(
        &self,
        command: fn(&Repository, Request) -> anyhow::Result<Report>,
        request: Request,
    ) -> Result<Report> {
        self.with(|repository| command(repository, request))
    }

    /// Saves the working tree. `None` if nothing has changed, or if `checkpoint.enabled` is false.
    pub fn create(&self, options: Create) -> Result<Option<Details>> {
        match self.call(create::create, options.0)? {
            CreateReport::Saved(saved) if saved.created => Ok(Some(Details::of(saved.shown))),
            _ => Ok(None),
        }
    }

    /// The newest `limit` checkpoints: of the session, if one was chosen, and else of all.
    pub fn list(&self, limit: usize) -> Result<Vec<Checkpoint>> {
        let request = list::ListRequest {
            sessions: list::Sessions::Requested,
            limit: Some(limit),
            steps: true,
            ..Default::default()
        };
        let rows = self.call(list::list, request)?.rows;
        Ok(rows
            .iter()
            .map(|row| Checkpoint::of(&row.checkpoint))
            .collect())
    }

    /// The newest checkpoint of each session.
    pub fn sessions(&self) -> Result<Vec<Checkpoint>> {
        let newest = self.with(sessions::newest_checkpoints)?;
        Ok(newest.iter().map(Checkpoint::of).collect())
    }

    /// Each session with its totals, and how it compares with the remotes.
    pub fn session_details(&self) -> Result<Vec<Session>> {
        let report = self.with(sessions::sessions)?;
        Ok(report.sessions.into_iter().map(Session::of).collect())
    }

    /// One checkpoint in full.
    pub fn show(&self, id: &str) -> Result<Details> {
        let id = Some(id.to_owned());
        self.call(show::show, show::ShowRequest { id })
            .map(Details::of)
    }

    /// A checkpoint's conversation in the form in which it was given, in UTF-8.
    pub fn conversation(&self, id: &str) -> Result<Vec<u8>> {
        let request = conversation::ConversationRequest {
            id: Some(id.to_owned()),
            ..Default::default()
        };
        let mut bytes = Vec::new();
        self.with(|repository| {
            conversation::conversation(repository, request)?.write_to(&mut bytes)
        })?;
        Ok(bytes)
    }

    /// What is unsaved, and what a checkpoint would omit.
    pub fn status(&self) -> Result<Status> {
        self.with(status::status).map(Status::of)
    }

    /// A patch from `id` to `other`, or with no `other`, of the change that `id` made.
    pub fn diff(&self, id: &str, other: Option<&str>) -> Result<Vec<u8>> {
        self.with(|repository| patch::between(repository, id, other))
    }

    /// A patch from `id` to the working tree.
    pub fn diff_worktree(&self, id: &str) -> Result<Vec<u8>> {
        self.with(|repository| patch::to_worktree(repository, id))
    }

    /// The checkpoint and the prompt behind each line of a file.
    pub fn blame(&self, options: Blame) -> Result<Vec<BlamedLine>> {
        let report = self.call(blame::blame, options.0)?;
        Ok(report.lines.into_iter().map(BlamedLine::of).collect())
    }

    /// The turns behind `PATH:LINE`, a commit or a range `A..B`, oldest first.
    pub fn why(&self, subject: impl Into<String>) -> Result<Vec<TurnBehind>> {
        let subject = subject.into();
        let report = self.call(why, WhyRequest { subject })?;
        Ok(report.turns.into_iter().map(TurnBehind::of).collect())
    }

    /// Every match: in the session, if one was chosen, and else in all.
    pub fn search(&self, options: Search) -> Result<Vec<Hit>> {
        let request = options.request(self.session.clone());
        let mut hits = Vec::new();
        let mut keep = |hit| {
            hits.push(Hit::of(hit));
            Ok(())
        };
        self.with(|repository| search::search(repository, request, &mut keep))?;
        Ok(hits)
    }

    /// The turns that have all the words, best first: in the session, if one was chosen, and else in all.
    /// It keeps an index in the git directory.
    pub fn search_turns(&self, options: SearchTurns) -> Result<Vec<FoundTurn>> {
        let request = options.request(self.session.clone());
        let report = self.with(|repository| search::search_turns(repository, request))?;
        Ok(report.turns.into_iter().map(FoundTurn::of).collect())
    }

    /// The session up to `id` as a document, with its prompts, answers and changes. If `id` is a range of
    /// commits such as `main..HEAD`, the document is about those.
    pub fn export(&self, id: &str, format: ExportFormat) -> Result<String> {
        self.with(|repository| format.export(repository, id))
    }

    /// Brings back a checkpoint's files, conversation and task, after saving the present ones.
    pub fn restore(&self, id: &str, options: Restore) -> Result<Restored> {
        let report = self.call(checkpoint::restore, options.request(id))?;
        Restored::of_restore(report).map_err(Error)
    }

    /// Goes to the previous state of the files. It refuses to cross a change of HEAD or another session's edits.
    pub fn undo(&self) -> Result<Restored> {
        self.undo_with(Undo::new())
    }

    /// As [`undo`](Self::undo), with options.
    pub fn undo_with(&self, options: Undo) -> Result<Restored> {
        self.call(undo::undo, options.0).map(Restored::of)
    }

    /// Reverses the last undo.
    pub fn redo(&self) -> Result<Restored> {
        self.redo_with(Undo::new())
    }

    /// As [`redo`](Self::redo), with options.
    pub fn redo_with(&self, options: Undo) -> Result<Restored> {
        self.call(undo::redo, options.0).map(Restored::of)
    }

    /// Takes earlier changes out of the files, and keeps the later ones. If the two conflict, it changes nothing and
    /// fails with [`ErrorKind::Conflict`](crate::ErrorKind::Conflict).
    pub fn revert(&self, options: Revert) -> Result<Reverted> {
        Reverted::of(self.call(revert::revert, options.0)?).map_err(Error)
    }

    /// Brings the own change of turns or checkpoints into the files, the index or a commit. If it conflicts, nothing
    /// changes and it fails with [`ErrorKind::Conflict`](crate::ErrorKind::Conflict).
    pub fn apply(&self, options: Apply) -> Result<Applied> {
        Applied::of(self.call(apply::apply, options.0)?).map_err(Error)
    }

    /// Finds the first checkpoint that `test` calls bad. It is given each checkpoint and a directory with its files.
    pub fn bisect(
        &self,
        options: Bisect,
        mut test: impl FnMut(&Checkpoint, &Path) -> Verdict,
    ) -> Result<Bisected> {
        let report = self.with(|repository| {
            bisect::bisect(repository, options.0, &mut |stored, directory| {
                test(&Checkpoint::of(stored), directory).exit_code()
            })
        })?;
        Ok(Bisected::of(report))
    }

    /// Goes on with a session, which may be a fetched one, from its newest checkpoint or the one that `id` names.
    pub fn resume(&self, id: &str, options: Resume) -> Result<Resumed> {
        self.call(resume::resume, options.request(id))
            .map(Resumed::of)
    }

    /// Starts the session `name` from a checkpoint, and returns its first checkpoint. No file changes.
    pub fn fork(&self, id: &str, name: &str) -> Result<Details> {
        let request = fork::ForkRequest {
            id: id.to_owned(),
            name: name.to_owned(),
        };
        Ok(Details::of(self.call(fork::fork, request)?.shown))
    }

    /// Sends sessions to a remote. If that would publish credentials, ignored files or the project's commits, it sends
    /// nothing and fails with [`ErrorKind::WouldPublish`](crate::ErrorKind::WouldPublish).
    pub fn push(&self, options: Push) -> Result<Pushed> {
        Pushed::of(self.call(push::push, options.0)?).map_err(Error)
    }

    /// Brings a remote's sessions, as `<remote>/<session>`. No local session or file changes.
    pub fn fetch(&self, options: Fetch) -> Result<Vec<FetchedSession>> {
        let report = self.call(fetch::fetch, options.0)?;
        Ok(report.sessions.iter().map(FetchedSession::of).collect())
    }

    /// The turns of a checkpoint's conversation, oldest first, without their messages.
    pub fn history(&self, id: &str) -> Result<Vec<Turn>> {
        let request = history::HistoryRequest {
            at: Some(id.to_owned()),
            ..Default::default()
        };
        self.call(history::history, request).map(Turn::all_in)
    }

    /// One turn of a checkpoint's conversation, with its messages.
    pub fn turn(&self, id: &str, number: u64) -> Result<Turn> {
        let request = history::HistoryRequest {
            at: Some(id.to_owned()),
            turn: Some(number.to_string()),
            ..Default::default()
        };
        let mut turns = Turn::all_in(self.call(history::history, request)?);
        turns.pop().context("the turn was not read").map_err(Error)
    }

    /// Drops the turns after `turn` from the conversation, in a new checkpoint. No file changes.
    pub fn rewind(&self, turn: u64) -> Result<Rewound> {
        let turn = Some(turn.to_string());
        self.call(rewind::rewind, rewind::RewindRequest { turn })
            .map(Rewound::of)
    }

    /// Replaces the conversation's finished turns with `summary`, in a new checkpoint.
    pub fn compact(&self, summary: &str) -> Result<Compacted> {
        let summary = summary.to_owned();
        self.call(compact::compact, compact::CompactRequest { summary })
            .map(Compacted::of)
    }

    /// Replaces the task with a JSON document, as `git checkpoint task write` does.
    pub fn write_task(&self, json: &str) -> Result<Checkpoint> {
        self.with(|repository| task_json::write(repository, json))
    }

    /// Merges a JSON document into the task, as `git checkpoint task update` does.
    pub fn update_task(&self, json: &str) -> Result<Checkpoint> {
        self.with(|repository| task_json::update(repository, json))
    }

    /// A checkpoint's task, as a JSON document. If it has none, the error's kind is
    /// [`NotFound`](crate::ErrorKind::NotFound).
    pub fn read_task(&self, id: &str) -> Result<String> {
        self.with(|repository| task_json::read(repository, id))
    }

    /// Ends the task, which earlier checkpoints keep. `None` if there was none.
    pub fn clear_task(&self) -> Result<Option<Checkpoint>> {
        let report = self.with(task::clear)?;
        Ok(report.checkpoint.as_ref().map(Checkpoint::of))
    }

    /// What an agent needs to go on from the newest checkpoint, in at most 9,000 bytes.
    pub fn brief(&self) -> Result<String> {
        Ok(self
            .call(brief::brief, brief::BriefRequest::default())?
            .text)
    }

    /// Records how full the agent's context is. Past `checkpoint.pressure`, this makes a checkpoint.
    pub fn record_context(&self, sample: ContextSample) -> Result<ContextStatus> {
        self.call(context::record, sample.request())
            .map(ContextStatus::of)
    }

    /// Reports a step of a compaction.
    pub fn signal_context(&self, event: ContextEvent) -> Result<ContextStatus> {
        self.call(context::signal, event.signal())
            .map(ContextStatus::of)
    }

    /// How full the agent's context was last, and whether a briefing is due.
    pub fn context_status(&self) -> Result<ContextStatus> {
        self.with(context::status).map(ContextStatus::of)
    }

    /// Removes old checkpoints: of the session, if one was chosen, and else of all.
    pub fn prune(&self, options: Prune) -> Result<Pruned> {
        self.call(prune::prune, options.0).map(Pruned::of)
    }

    /// Stores the past sessions that agents have kept of this repository. They have conversations, and no files.
    pub fn import(&self, options: Import) -> Result<Imported> {
        self.call(import::import, options.0).map(Imported::of)
    }

    /// Removes a session or one checkpoint.
    pub fn delete(&self, options: Delete) -> Result<Removal> {
        Ok(Removal::of(self.call(delete::delete, options.0)?.removal))
    }

    /// The names of the sessions whose changes are all in HEAD's history, except those that are current or running.
    pub fn merged_sessions(&self) -> Result<Vec<String>> {
        let removals = self.with(delete::Plan::merged)?.removals;
        Ok(removals.into_iter().map(|each| each.session).collect())
    }

    /// Gives a session a title, and returns that as it is stored. The session keeps its name.
    pub fn rename(&self, session: &str, title: &str) -> Result<String> {
        let request = rename::RenameRequest {
            session: session.to_owned(),
            title: title.to_owned(),
        };
        Ok(self.call(rename::rename, request)?.title)
    }

    /// Removes files from every checkpoint of a session. The working tree does not change.
    pub fn forget(&self, options: Forget) -> Result<Forgotten> {
        self.call(forget::forget, options.0).map(Forgotten::of)
    }

    /// Masks a text, or credentials, in the conversations, summaries, notes and tasks of every session.
    pub fn forget_text(&self, options: ForgetText) -> Result<Masked> {
        Masked::of(self.call(forget_text::forget_text, options.0)?).map_err(Error)
    }

    /// Checks the stored data, the hooks and the refspecs. A fault is a finding, not an error.
    pub fn doctor(&self, options: Doctor) -> Result<Diagnosis> {
        self.call(doctor::doctor, options.0).map(Diagnosis::of)
    }

    /// Makes agents checkpoint as they work, or plain git bring checkpoints.
    pub fn enable(&self, integrations: Integrations) -> Result<SetupChanges> {
        let report = enable::enable(|| self.repository(), integrations.0).map_err(Error)?;
        if let Some(refusal) = report.refusal() {
            return Err(Error(refusal.into()));
        }
        Ok(SetupChanges::enabled(report))
    }

    /// Reverses [`enable`](Self::enable). The checkpoints stay.
    pub fn disable(&self, integrations: Integrations) -> Result<SetupChanges> {
        let report = disable::disable(|| self.repository(), integrations.disable_request());
        report.map(SetupChanges::disabled).map_err(Error)
    }
}
