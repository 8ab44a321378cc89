//! `watch`: a checkpoint after each settled burst of edits, until a signal stops it.

use anyhow::{Result, bail};

use super::auto::{Edits, POLL_INTERVAL, Saver, WATCH_ADVICE};
use super::background_watcher;
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::service::{Repository, Signals};

#[derive(Default)]
pub struct WatchRequest {
    /// Make no checkpoints, and only tell other commands what has changed.
    pub no_auto: bool,
    /// As `no_auto`, for a watcher that a hook has started. It ends by itself.
    pub for_hooks: bool,
}

pub enum WatchEvent {
    /// From now on no edit is missed.
    Watching,
    Created(Box<Checkpoint>),
}

pub type OnEvent<'a> = &'a mut dyn FnMut(WatchEvent) -> Result<()>;

pub fn watch(
    repository: &Repository,
    request: WatchRequest,
    signals: &dyn Signals,
    on_event: OnEvent,
) -> Result<()> {
    signals.catch();
    if request.for_hooks {
        background_watcher::serve(repository, signals)?;
    } else if request.no_auto {
        only_answer(repository, signals, on_event)?;
    } else {
        save_edits(repository, signals, on_event)?;
    }
    // Being stopped is how this command ends, so the signal is no failure.
    signals.take();
    Ok(())
}

fn save_edits(repository: &Repository, signals: &dyn Signals, on_event: OnEvent) -> Result<()> {
    let mut saver = Saver::new(&repository.workspace);
    announce(saver.save(None)?, on_event)?;
    let mut edits = Edits::watch(repository.repo())?;
    edits.warn_if_refused();
    on_event(WatchEvent::Watching)?;
    while signals.pending().is_none() {
        if edits.take_due() || saver.is_retry_due() {
            announce(saver.try_save(None), on_event)?;
            edits.watch_new_directories();
        } else {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
    drop(edits);
    announce(saver.try_save(None), on_event)
}

fn announce(created: Option<Checkpoint>, on_event: OnEvent) -> Result<()> {
    match created {
        Some(checkpoint) => on_event(WatchEvent::Created(Box::new(checkpoint))),
        None => Ok(()),
    }
}

fn only_answer(repository: &Repository, signals: &dyn Signals, on_event: OnEvent) -> Result<()> {
    let edits = Edits::watch(repository.repo())?;
    if cfg!(target_os = "linux") && edits.is_refused() && !edits.answers_other_commands() {
        let message = "the system refuses to watch for changes";
        bail!(Error::new(ErrorKind::Io, message).hint(WATCH_ADVICE));
    }
    if !edits.answers_other_commands() {
        let error = if cfg!(target_os = "linux") {
            Error::new(
                ErrorKind::Busy,
                "another watcher is running in this worktree",
            )
        } else {
            Error::new(
                ErrorKind::Unsupported,
                "a watcher answers other commands only on Linux",
            )
        };
        bail!(error.hint("there is nothing for --no-auto to do"));
    }
    edits.warn_if_refused();
    on_event(WatchEvent::Watching)?;
    while signals.pending().is_none() {
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
