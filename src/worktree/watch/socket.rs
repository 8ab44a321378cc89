//! The socket on which a watcher answers. Any doubt, on either side, means a full scan.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{RecursiveMode, Watcher as _};

use super::{Answer, Shared, Token};
use crate::git::Repo;
use crate::model::Uid;
use crate::platform::disk::{self, Lock};
use crate::worktree::scan::cache::Cache;

/// A scan does not wait longer for an answer than it would take to do without one.
const PATIENCE: Duration = Duration::from_millis(150);

/// Only its owner can enter it, so the socket is private from its first moment.
fn directory(repo: &Repo) -> PathBuf {
    repo.state_dir().join("watcher")
}

/// A socket's path is limited to about 100 bytes, so it is reached through its open directory.
fn with_address<T>(
    directory: &Path,
    work: impl FnOnce(String) -> std::io::Result<T>,
) -> std::io::Result<T> {
    let open = File::open(directory)?;
    work(format!("/proc/self/fd/{}/socket", open.as_raw_fd()))
}

pub fn ask(repo: &Repo, since: Option<Token>, cache: &Cache) -> Option<Answer> {
    let mut stream = with_address(&directory(repo), UnixStream::connect).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    stream
        .write_all((serde_json::to_string(&(since, cache.layout())).ok()? + "\n").as_bytes())
        .ok()?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).ok()?;
    serde_json::from_slice(&answer).ok()
}

pub struct Service {
    socket: PathBuf,
    _only_one: Lock,
}

impl Service {
    pub fn start(repo: &Repo, shared: Arc<Shared>) -> Result<Option<Self>> {
        let (directory, cookies) = (directory(repo), &shared.events.cookies);
        disk::make_private_directory(&directory)?;
        let Some(lock) = Lock::try_acquire(&directory.join("lock"))? else {
            return Ok(None);
        };
        let socket = directory.join("socket");
        disk::remove(&socket)?;
        disk::remove_ours(cookies)?;
        disk::make_private_directory(cookies)?;
        let watching = shared
            .watches
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .system
            .watch(cookies, RecursiveMode::NonRecursive);
        let Some(listener) = watching
            .ok()
            .and_then(|()| with_address(&directory, UnixListener::bind).ok())
        else {
            return Ok(None);
        };
        disk::set_permissions(&socket, disk::PRIVATE)?;
        let serve = move || {
            listener
                .incoming()
                .flatten()
                .for_each(|stream| drop(answer(&shared, stream)))
        };
        std::thread::Builder::new().spawn(serve)?;
        Ok(Some(Self {
            socket,
            _only_one: lock,
        }))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.socket);
    }
}

fn answer(shared: &Shared, mut stream: UnixStream) -> Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut question = String::new();
    BufReader::new((&stream).take(1024)).read_line(&mut question)?;
    let (since, layout): (Option<Token>, u64) = serde_json::from_str(&question)?;
    drain_events(shared)?;
    let complete = shared.follow_cache(Some(layout));
    let seen = shared.events.seen();
    let since = since
        .filter(|since| complete && seen.lost.is_empty() && since.instance == seen.now.instance);
    let changed_since = |since: Token| {
        seen.directories
            .iter()
            .filter(|(_, changed)| **changed > since.sequence)
            .map(|(path, _)| path.clone())
            .collect()
    };
    let answer = Answer {
        token: seen.now,
        changed: since.map(changed_since),
    };
    drop(seen);
    Ok(stream.write_all(&serde_json::to_vec(&answer)?)?)
}

/// Events arrive in order, so once that of a new file has, all earlier ones have too.
fn drain_events(shared: &Shared) -> Result<()> {
    let events = &shared.events;
    let cookie = events.cookies.join(Uid::random().to_string());
    File::create(&cookie)?;
    let waited = events
        .arrived
        .wait_timeout_while(events.seen(), PATIENCE, |seen| {
            seen.cookie.as_ref() != Some(&cookie)
        });
    let in_time = waited.is_ok_and(|(_, waited)| !waited.timed_out());
    std::fs::remove_file(&cookie)?;
    in_time
        .then_some(())
        .context("the cookie's event did not arrive")
}
