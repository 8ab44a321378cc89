//! The socket on which a watcher answers. The other end is `scan::watcher_query`.

use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, thread};

use anyhow::Result;

use super::watches::Watches;
use crate::git::Repo;
use crate::platform;
use crate::platform::disk::{self, Lock};
use crate::worktree::scan::watcher_query::{Answer, Question, socket};

pub struct Server {
    socket_path: PathBuf,
    /// Of the socket. Once that has been deleted, another watcher may make its own.
    signature: u64,
    /// It keeps a second watcher of this worktree from taking the socket.
    _lock: Lock,
}

impl Server {
    /// `None` if another watcher answers already, or the system refuses the socket.
    pub fn start(repo: &Repo, watches: Arc<Watches>) -> Result<Option<Self>> {
        // Only its owner can enter the directory, so the socket is private from its first moment.
        let directory = repo.paths().watcher();
        disk::make_private_directory(&directory)?;
        // In a shared repository, it may be another user's.
        if !platform::is_writable(&directory) {
            return Ok(None);
        }
        let Some(lock) = Lock::try_acquire(&directory.join("lock"))? else {
            return Ok(None);
        };
        let socket_path = directory.join(socket::FILE_NAME);
        disk::remove(&socket_path)?;
        disk::remove_ours(&watches.events.cookies)?;
        disk::make_private_directory(&watches.events.cookies)?;
        if !watches.watch_cookies() {
            return Ok(None);
        }
        let Ok(listener) = socket::with_address(&directory, UnixListener::bind) else {
            return Ok(None);
        };
        disk::set_permissions(&socket_path, disk::PRIVATE)?;
        thread::Builder::new().spawn(move || serve(&listener, &watches))?;
        Ok(Some(Self {
            signature: platform::signature_of(&socket_path),
            socket_path,
            _lock: lock,
        }))
    }

    pub fn is_reachable(&self) -> bool {
        platform::signature_of(&self.socket_path) == self.signature
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.is_reachable() {
            let _ = fs::remove_file(&self.socket_path);
        }
    }
}

fn serve(listener: &UnixListener, watches: &Watches) {
    for stream in listener.incoming().flatten() {
        // A command that gets no answer scans for itself.
        let _ = reply(watches, stream);
    }
}

fn reply(watches: &Watches, mut stream: UnixStream) -> Result<()> {
    stream.set_read_timeout(Some(socket::TIMEOUT))?;
    stream.set_write_timeout(Some(socket::TIMEOUT))?;
    let question = socket::read_question(&stream)?;
    let answer = answer(watches, &question)?;
    stream.write_all(&serde_json::to_vec(&answer)?)?;
    Ok(())
}

fn answer(watches: &Watches, question: &Question) -> Result<Answer> {
    watches.events.catch_up(socket::TIMEOUT)?;
    let is_covered = watches.covers(question.directories);
    let changes = watches.events.changes();
    let changed = match question.since {
        Some(token) if is_covered => changes.since(token),
        _ => None,
    };
    Ok(Answer {
        token: changes.now,
        changed,
    })
}
