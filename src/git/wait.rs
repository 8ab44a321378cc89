//! Waiting for another process: saying so, and giving up when the observer's patience ends.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::model::observer::Awaited;
use crate::model::{Error, ErrorKind, Observer};
use crate::platform::disk::{Holder, Lock};
use crate::platform::process;

const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(400);
/// The holder of a lock may only be waiting in its turn, which takes fewer ticks than this between two samples.
const TICKS_OF_A_WORKING_HOLDER: u64 = 3;
const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(20);

/// What is in the way, in words for the user.
pub struct Obstacle {
    /// This completes "waiting for ".
    pub what: String,
    pub next_step: String,
}

/// One wait.
pub struct Waiter<'a> {
    observer: &'a dyn Observer,
    awaited: Awaited,
    started: Instant,
    last_progress: Instant,
    last_sample: Instant,
    cpu_ticks: Option<u64>,
    is_announced: bool,
}

impl<'a> Waiter<'a> {
    pub fn new(observer: &'a dyn Observer, awaited: Awaited) -> Self {
        let now = Instant::now();
        Self {
            observer,
            awaited,
            started: now,
            last_progress: now,
            last_sample: now,
            cpu_ticks: None,
            is_announced: false,
        }
    }

    pub fn saw_progress(&mut self) {
        self.last_progress = Instant::now();
        self.last_sample = self.last_progress;
        self.cpu_ticks = None;
    }

    /// Counts it as progress if the process, or one that it has started, is using the processor.
    pub fn sample(&mut self, process_id: u32) {
        if self.last_sample.elapsed() < SAMPLE_INTERVAL {
            return;
        }
        let enough = match self.awaited {
            Awaited::Lock => TICKS_OF_A_WORKING_HOLDER,
            Awaited::Filter => 1,
        };
        let ticks = process::cpu_ticks(process_id);
        let has_worked = self.cpu_ticks.is_some_and(|old| ticks >= old + enough);
        if has_worked && !process::is_stopped(process_id) {
            self.last_progress = Instant::now();
        }
        self.last_sample = Instant::now();
        self.cpu_ticks = Some(ticks);
    }

    /// Tells the user once that the wait is getting long, and fails with `Busy` when it is too long.
    pub fn check(&mut self, describe: impl FnOnce() -> Obstacle) -> Result<()> {
        let elapsed = self.started.elapsed();
        let stalled = self.last_progress.elapsed();
        let patience = self.observer.patience(self.awaited);
        if stalled >= patience.stalled || elapsed >= patience.total {
            let obstacle = describe();
            let message = format!("gave up waiting for {}", obstacle.what);
            self.observer.gave_up(self.awaited, &message);
            bail!(Error::new(ErrorKind::Busy, message).hint(obstacle.next_step));
        }
        // A filter that is at work is part of the command, and no obstacle to it.
        let held_up = match self.awaited {
            Awaited::Lock => elapsed,
            Awaited::Filter => stalled,
        };
        if held_up >= ANNOUNCE_AFTER && !self.is_announced {
            self.is_announced = true;
            let Obstacle { what, next_step } = describe();
            self.observer
                .notice(&format!("waiting for {what}; {next_step}"));
        }
        Ok(())
    }

    /// Sleeps before the next try. Most waits are short, so the first pauses are too.
    pub fn pause(&self) {
        thread::sleep((self.started.elapsed() / 8).clamp(MIN_PAUSE, MAX_PAUSE));
    }
}

/// Waits for the lock at `path`. `guarded` completes "the lock of ".
pub fn for_lock(observer: &dyn Observer, path: &Path, guarded: &str) -> Result<Lock> {
    let mut waiter = Waiter::new(observer, Awaited::Lock);
    let mut last_holder = None;
    loop {
        if let Some(lock) = Lock::try_acquire(path)? {
            return Ok(lock);
        }
        let holder = Lock::holder(path);
        if holder != last_holder {
            // The lock has changed hands, so the queue is moving.
            waiter.saw_progress();
            last_holder = holder;
        } else if let Some(holder) = holder {
            waiter.sample(holder.process);
        }
        waiter.check(|| describe_lock(guarded, holder))?;
        waiter.pause();
    }
}

fn describe_lock(guarded: &str, holder: Option<Holder>) -> Obstacle {
    match holder.map(|holder| holder.process) {
        Some(id) if process::is_stopped(id) => Obstacle {
            what: format!("process {id}, which is stopped and holds the lock of {guarded}"),
            next_step: format!("resume it with 'fg' or 'kill -CONT {id}', or end it"),
        },
        Some(id) if !process::has_ended(id) => Obstacle {
            what: format!("process {id}, which holds the lock of {guarded}"),
            next_step: "let it finish, or end it if it is stuck".to_owned(),
        },
        _ => Obstacle {
            what: format!("another process, which holds the lock of {guarded}"),
            next_step: "let the other git-checkpoint finish, or end it if it is stuck".to_owned(),
        },
    }
}
