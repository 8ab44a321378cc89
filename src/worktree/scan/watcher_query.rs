//! Asking a running watcher which directories have changed. Any failure, on either side, means a full scan.

use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::{RepoPath, Uid};

/// A moment in the life of one watcher.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    /// It changes when a watcher starts, and when it loses events.
    pub instance: Uid,
    pub sequence: u64,
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Question {
    /// The token of the answer that the last scan got.
    pub since: Option<Token>,
    /// The asker's `Cache::directories_digest`. The watcher can only vouch for the same directories.
    pub directories: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub token: Token,
    /// `None` if the watcher cannot vouch for the time since the token that it was given.
    pub changed: Option<Vec<RepoPath>>,
}

/// `question` is called only if a watcher is listening.
#[cfg(target_os = "linux")]
pub fn ask(repo: &Repo, question: impl FnOnce() -> Question) -> Option<Answer> {
    socket::ask(&repo.paths().watcher(), question).ok()
}

/// Only on Linux does a watcher listen.
#[cfg(not(target_os = "linux"))]
pub fn ask(_repo: &Repo, _question: impl FnOnce() -> Question) -> Option<Answer> {
    None
}

/// What both ends of the socket agree on. A question is a JSON array on one line, and an answer is a JSON object.
#[cfg(target_os = "linux")]
pub mod socket {
    use std::fs::File;
    use std::io::{self, BufRead, BufReader, Read, Write};
    use std::os::fd::AsRawFd;
    use std::os::unix::net::UnixStream;
    use std::path::Path;
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use anyhow::{Result, ensure};

    use super::{Answer, Question};

    pub const FILE_NAME: &str = "socket";

    /// A scan does not wait longer for an answer than it would take to do without one.
    pub const TIMEOUT: Duration = Duration::from_millis(150);

    const MAX_QUESTION_BYTES: u64 = 1024;

    /// A socket's path is limited to about 100 bytes, so it is reached through its open directory.
    pub fn with_address<T>(
        directory: &Path,
        work: impl FnOnce(String) -> io::Result<T>,
    ) -> io::Result<T> {
        let open = File::open(directory)?;
        work(format!("/proc/self/fd/{}/{FILE_NAME}", open.as_raw_fd()))
    }

    pub(super) fn ask(directory: &Path, question: impl FnOnce() -> Question) -> Result<Answer> {
        let mut stream = connect(directory)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        let Question { since, directories } = question();
        let line = serde_json::to_string(&(since, directories))? + "\n";
        stream.write_all(line.as_bytes())?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        Ok(serde_json::from_slice(&answer)?)
    }

    /// Connecting waits for ever once a stopped watcher's queue is full, so it is left to a thread.
    fn connect(directory: &Path) -> Result<UnixStream> {
        ensure!(directory.join(FILE_NAME).exists(), "no watcher is running");
        let directory = directory.to_owned();
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let _ = sender.send(with_address(&directory, UnixStream::connect));
        })?;
        Ok(receiver.recv_timeout(TIMEOUT)??)
    }

    pub fn read_question(stream: &UnixStream) -> Result<Question> {
        let mut line = String::new();
        BufReader::new(stream.take(MAX_QUESTION_BYTES)).read_line(&mut line)?;
        let (since, directories) = serde_json::from_str(&line)?;
        Ok(Question { since, directories })
    }
}
