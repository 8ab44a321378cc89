//! The observer of a command: it shows notices and progress on standard error, and holds off signals.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::signals::StopSignals;
use crate::model::Observer;
use crate::model::observer::{Awaited, Patience};
use crate::model::text::printable;
use crate::service::Signals;

/// A command that is quicker than this shows no progress.
const PROGRESS_AFTER: Duration = Duration::from_secs(1);

/// A signal that is caught does not end the program, so it must end a wait for a process that is stuck.
const AFTER_SIGNAL: Patience = Patience {
    stalled: Duration::from_secs(3),
    ..Patience::UNLIMITED
};

pub struct Terminal {
    started: Instant,
    bar: Mutex<Option<ProgressBar>>,
    signals: StopSignals,
}

impl Default for Terminal {
    fn default() -> Self {
        Self {
            started: Instant::now(),
            bar: Mutex::default(),
            signals: StopSignals::default(),
        }
    }
}

impl Terminal {
    pub fn say(&self, text: &str) {
        self.clear_progress();
        let _ = writeln!(io::stderr(), "{}", printable(text));
    }

    /// Says what to do next, unless `GIT_ADVICE` turns that off.
    pub fn hint(&self, text: &str) {
        let advice = env::var("GIT_ADVICE").unwrap_or_default();
        if !matches!(advice.as_str(), "0" | "false" | "no" | "off") {
            self.say(&format!("hint: {text}"));
        }
    }

    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clear_progress(&self) {
        if let Some(bar) = self.bar().take() {
            bar.finish_and_clear();
        }
    }
}

impl Observer for Terminal {
    fn notice(&self, text: &str) {
        self.say(&format!("warning: {text}"));
    }

    fn relay(&self, text: &str) {
        self.clear_progress();
        let _ = write!(io::stderr(), "{text}");
    }

    fn progress(&self, stage: &'static str, done: usize, total: usize) {
        if done >= total {
            self.clear_progress();
            return;
        }
        let mut bar = self.bar();
        if bar.is_none() && self.started.elapsed() > PROGRESS_AFTER && io::stderr().is_terminal() {
            *bar = Some(progress_bar(stage, total));
        }
        if let Some(bar) = bar.as_ref() {
            bar.set_position(done as u64);
        }
    }

    fn patience(&self, _awaited: Awaited) -> Patience {
        match self.signals.pending() {
            Some(_) => AFTER_SIGNAL,
            None => Patience::UNLIMITED,
        }
    }

    fn uninterruptible(&self, active: bool) {
        if active {
            self.signals.defer();
        } else {
            self.signals.allow();
        }
    }
}

fn progress_bar(stage: &'static str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}: {percent}% ({pos}/{len})")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total as u64)
        .with_style(style)
        .with_message(stage)
}

impl Signals for Terminal {
    fn catch(&self) {
        self.signals.catch();
    }

    fn pending(&self) -> Option<i32> {
        self.signals.pending()
    }

    fn take(&self) -> Option<i32> {
        self.signals.take()
    }
}
