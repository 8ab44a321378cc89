//! Running a git command that starts the user's filters, which may never answer.

use std::io::{self, Read, Write};
use std::process::{Child, Output};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::command::stdout_if_successful;
use super::wait::{Obstacle, Waiter};
use crate::model::Observer;
use crate::model::observer::Awaited;
use crate::platform::process;

const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// A piece of what git has printed.
enum Printed {
    Output(Vec<u8>),
    Error(Vec<u8>),
}

/// Sends all that is written to it.
struct Forwarder {
    sender: Sender<Printed>,
    label: fn(Vec<u8>) -> Printed,
}

impl Write for Forwarder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let printed = (self.label)(bytes.to_vec());
        self.sender.send(printed).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives `input` to git, and returns its output. If the observer's patience ends first, git is killed.
pub(super) fn finish(observer: &dyn Observer, mut git: Child, input: Vec<u8>) -> Result<Vec<u8>> {
    // No thread is joined, since a filter that outlives git may keep its pipe open.
    if let Some(mut stdin) = git.stdin.take() {
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let (sender, receiver) = mpsc::channel();
    forward(git.stdout.take(), sender.clone(), Printed::Output)?;
    forward(git.stderr.take(), sender, Printed::Error)?;

    let mut waiter = Waiter::new(observer, Awaited::Filter);
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    loop {
        match receiver.recv_timeout(CHECK_INTERVAL) {
            Ok(Printed::Output(bytes)) => {
                stdout.extend(bytes);
                waiter.saw_progress();
            }
            Ok(Printed::Error(bytes)) => stderr.extend(bytes),
            Err(RecvTimeoutError::Timeout) => waiter.sample(git.id()),
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if let Err(error) = waiter.check(describe) {
            process::kill_with_descendants(&mut git);
            return Err(error);
        }
    }
    stdout_if_successful(Output {
        status: git.wait()?,
        stdout,
        stderr,
    })
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    sender: Sender<Printed>,
    label: fn(Vec<u8>) -> Printed,
) -> Result<()> {
    if let Some(mut pipe) = pipe {
        let mut forwarder = Forwarder { sender, label };
        thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut forwarder))?;
    }
    Ok(())
}

fn describe() -> Obstacle {
    Obstacle {
        what: "a filter that git has started".to_owned(),
        next_step: "if it is stuck, check the commands in 'git config --get-regexp ^filter'"
            .to_owned(),
    }
}
