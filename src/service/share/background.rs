//! Pushing each finished turn in the background, for `enable --sync`.
//!
//! It is an ordinary `push` with no options, so whatever would refuse that refuses this.

use std::collections::BTreeSet;
use std::env;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::push::{Encryption, PushRequest, push};
use crate::git::{REPOSITORY_VARIABLES, Repo};
use crate::model::error::{hints, kind_of};
use crate::model::text::{clip, listing, one_line};
use crate::model::{Checkpoint, ErrorKind, History, Name};
use crate::platform::disk::Lock;
use crate::platform::{self, process};
use crate::secrets::Redactor;
use crate::service::{Repository, SESSION_VARIABLE};
use crate::settings;
use crate::store::Address;
use crate::sync::divergence;
use crate::sync::queue::{Entry, Failure, Queue};

/// In seconds, the pauses between tries while the remote cannot be reached. After the last, the next turn tries again.
const RETRY_PAUSES: [u64; 8] = [2, 5, 15, 45, 120, 300, 600, 900];
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A connection that a sleeping laptop has lost may never fail by itself.
const LONGEST_PUSH: Duration = Duration::from_secs(15 * 60);
const MAX_ERROR_LENGTH: usize = 2000;
const MAX_MESSAGE_LENGTH: usize = 300;

/// With these, neither git, ssh nor Git Credential Manager asks for anything, in a terminal or in a window.
const NO_PROMPTS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
];

/// As `push_later`, for the current session. Only the program may call it, since it starts the running executable.
pub fn push_current_later(repository: &Repository) {
    let repo = repository.repo();
    if is_on(repo)
        && let Ok(Some(session)) = repository.workspace.current()
    {
        push_later(repo, &session);
    }
}

fn is_on(repo: &Repo) -> bool {
    settings::SYNC
        .get(repo)
        .is_ok_and(|remote| remote.is_some())
}

/// Has `session` pushed, if the user wants that. It does not wait.
pub(in crate::service) fn push_later(repo: &Repo, session: &Name) {
    if !is_on(repo) {
        return;
    }
    let started = Queue::of(repo)
        .request(session)
        .and_then(|()| start_worker(repo));
    if let Err(error) = started {
        let text = format!("the push in the background was not started: {error:#}");
        repo.observer.alert(&text);
    }
}

fn start_worker(repo: &Repo) -> Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["push", "--queued"]).current_dir(repo.root());
    // The rest of the environment stays, since git's credentials and proxy may be in it.
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command.env_remove(SESSION_VARIABLE).envs(NO_PROMPTS);
    if repo.git_dir != repo.root().join(".git") {
        command.env("GIT_DIR", &repo.git_dir);
        command.env("GIT_WORK_TREE", repo.root());
    }
    // The agent waits until nothing has the hook's output open.
    command.stdin(Stdio::null());
    command.stdout(Stdio::null());
    command.stderr(Stdio::null());
    platform::detach_from_terminal(&mut command);
    command.spawn()?;
    Ok(())
}

/// Works through the queue, unless another process is doing so.
pub fn work(repository: &Repository) -> Result<()> {
    let repo = repository.repo();
    let queue = Queue::of(repo);
    // A request may come just before the lock is released, and its own worker has then found the lock taken.
    while queue.has_requests() {
        let Some(_lock) = Lock::try_acquire(&repo.paths().sync_worker_lock())? else {
            break;
        };
        push_with_retries(repo, &queue)?;
    }
    Ok(())
}

fn push_with_retries(repo: &Repo, queue: &Queue) -> Result<()> {
    for pause in RETRY_PAUSES {
        push_waiting(repo, queue)?;
        if queue.sessions(Entry::Waiting).is_empty() {
            return Ok(());
        }
        let deadline = Instant::now() + Duration::from_secs(pause);
        while Instant::now() < deadline {
            if queue.has_requests() || !queue.exists() {
                return Ok(());
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
    push_waiting(repo, queue)
}

fn push_waiting(repo: &Repo, queue: &Queue) -> Result<()> {
    queue.accept_requests()?;
    for session in queue.sessions(Entry::Waiting) {
        match with_time_limit(|| push_one(repo, &session)) {
            Ok(()) => queue.record_success(&session)?,
            Err(error) => {
                let mut failure = describe(repo, &error);
                let earlier = queue.failure(&session);
                failure.is_told = earlier.is_some_and(|earlier| {
                    earlier.is_told && earlier.is_refusal == failure.is_refusal
                });
                queue.record_failure(&session, &failure)?;
            }
        }
    }
    Ok(())
}

fn push_one(repo: &Repo, session: &Name) -> Result<()> {
    // The user may have switched encryption on, or all this off, since the last try.
    let repository = Repository::without_recovery(repo.reopen()?, None);
    let repo = repository.repo();
    let Some(remote) = settings::SYNC.get(repo)? else {
        return Ok(());
    };
    if Address::local(session).tip(repo)?.is_none() {
        return Ok(());
    }
    let request = PushRequest {
        remote: Some(remote),
        sessions: vec![session.to_string()],
        is_automatic: true,
        ..PushRequest::default()
    };
    let report = push(&repository, request)?;
    if let Some(refusal) = report.refusal {
        bail!(refusal);
    }
    if let Some(news) = report.encryption.as_ref().and_then(describe_recipients) {
        Queue::of(repo).leave_news(session, &news);
    }
    Ok(())
}

/// `None` if they are as they were.
fn describe_recipients(encryption: &Encryption) -> Option<String> {
    let mut parts = Vec::new();
    if !encryption.added.is_empty() {
        parts.push(format!(
            "{} can now read all of this session",
            listing(&encryption.added, 3)
        ));
    }
    if !encryption.removed.is_empty() {
        parts.push(format!(
            "checkpoint.recipient here lacks {}, who cannot read new turns and keep what they had",
            listing(&encryption.removed, 3)
        ));
    }
    if parts.is_empty() {
        return None;
    }
    Some(format!("git checkpoint: {}.", parts.join("; ")))
}

/// Kills git if `job` takes too long, which then fails as if the connection had.
fn with_time_limit(job: impl FnOnce() -> Result<()>) -> Result<()> {
    let (running, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(LONGEST_PUSH) == Err(RecvTimeoutError::Timeout) {
            process::kill_descendants();
        }
    });
    let outcome = job();
    drop(running);
    outcome
}

/// What git or a hook has said may have a credential in it.
fn describe(repo: &Repo, error: &anyhow::Error) -> Failure {
    let redactor = Redactor::always(repo).unwrap_or_else(|_| Redactor::built_in());
    let redacted =
        |text: &str| clip(&redactor.text(text).into_inner(), MAX_ERROR_LENGTH).into_owned();
    Failure {
        error: redacted(&format!("{error:#}")),
        hints: hints(error).iter().map(|hint| redacted(hint)).collect(),
        is_refusal: !matches!(
            kind_of(error),
            ErrorKind::Remote | ErrorKind::Busy | ErrorKind::Io | ErrorKind::Other
        ),
        is_told: false,
    }
}

/// What to tell the user in the agent, once, if the session's turns are not reaching the remote, or its readers
/// have changed.
pub(in crate::service) fn take_news(repo: &Repo, session: &Name) -> Option<String> {
    let remote = settings::SYNC.get(repo).ok()??;
    let queue = Queue::of(repo);
    if let Some(news) = queue.take_news(session) {
        return Some(news);
    }
    let mut failure = queue.failure(session).filter(|failure| !failure.is_told)?;
    failure.is_told = true;
    queue.replace_failure(session, &failure).ok()?;
    Some(format!(
        "git checkpoint: turns are saved here, but have not reached {remote}: {}. 'git checkpoint status' says more.",
        one_line(&failure.error, MAX_MESSAGE_LENGTH)
    ))
}

/// What the pushes in the background have left to do.
#[derive(Serialize, JsonSchema)]
pub struct SyncStatus {
    pub remote: String,
    /// Of the current session, and those whose push has been asked for.
    pub unpushed: Vec<Unpushed>,
}

#[derive(Serialize, JsonSchema)]
pub struct Unpushed {
    pub session: Name,
    /// How many checkpoints the remote lacks. It is 0 if the session has only been rewritten.
    pub checkpoints: u64,
    /// Why the last push failed.
    pub error: Option<String>,
    pub hints: Vec<String>,
}

/// `None` unless turns are pushed in the background. `current` is the current session's newest checkpoint.
pub(in crate::service) fn status(
    repo: &Repo,
    current: Option<&Checkpoint>,
) -> Result<Option<SyncStatus>> {
    let Some(remote) = settings::SYNC.get(repo)? else {
        return Ok(None);
    };
    let queue = Queue::of(repo);
    let mut sessions = BTreeSet::from_iter(current.map(|tip| tip.session.clone()));
    for entry in [Entry::Requested, Entry::Waiting, Entry::Failed] {
        sessions.extend(queue.sessions(entry));
    }
    let mut unpushed = Vec::new();
    for session in sessions {
        // The refs decide, since the user may have pushed it meanwhile. Damage is reported elsewhere.
        let Ok(Some(checkpoints)) = count_unpushed(repo, &remote, &session) else {
            continue;
        };
        let failure = queue.failure(&session);
        unpushed.push(Unpushed {
            session,
            checkpoints,
            error: failure.as_ref().map(|failure| failure.error.clone()),
            hints: failure.map(|failure| failure.hints).unwrap_or_default(),
        });
    }
    Ok(Some(SyncStatus { remote, unpushed }))
}

/// `None` if the remote had all of the session at the last fetch or push.
fn count_unpushed(repo: &Repo, remote: &str, session: &Name) -> Result<Option<u64>> {
    let Some(ours) = Address::local(session).tip(repo)? else {
        return Ok(None);
    };
    let Some(theirs) = Address::at(remote, session).tip(repo)? else {
        return Ok(Some(repo.walk(&ours).count() as u64));
    };
    let ahead = divergence::between(repo, &ours, &theirs)?.ahead;
    if ahead == 0 && ours.epoch <= theirs.epoch {
        return Ok(None);
    }
    Ok(Some(ahead))
}
