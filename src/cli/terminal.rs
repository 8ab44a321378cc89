//! Standard error and signals: notices, progress, and holding off an interrupt while files are in motion.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::model::Observer;
use crate::model::text::printable;
use crate::platform::STOP_SIGNALS;

const PROGRESS_AFTER: Duration = Duration::from_secs(1);

pub struct Terminal {
    started: Instant,
    bar: Mutex<Option<ProgressBar>>,
    signals: OnceLock<Signals>,
    /// The command deals with signals itself, for all of its run.
    catching: AtomicBool,
}

struct Signals {
    /// While this is set, a signal does what it would without us.
    fatal: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

impl Default for Terminal {
    fn default() -> Self {
        Self {
            started: Instant::now(),
            bar: Mutex::default(),
            signals: OnceLock::new(),
            catching: AtomicBool::new(false),
        }
    }
}

impl Terminal {
    pub fn say(&self, text: &str) {
        self.clear_progress();
        let _ = writeln!(std::io::stderr(), "{}", printable(text));
    }

    pub fn hint(&self, text: &str) {
        if !std::env::var("GIT_ADVICE")
            .is_ok_and(|advice| matches!(advice.as_str(), "0" | "false" | "no" | "off"))
        {
            self.say(&format!("hint: {text}"));
        }
    }

    fn clear_progress(&self) {
        if let Some(bar) = self
            .bar
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        {
            bar.finish_and_clear();
        }
    }

    fn signals(&self) -> &Signals {
        self.signals.get_or_init(|| {
            let signals = Signals {
                fatal: Arc::default(),
                received: Arc::default(),
            };
            for signal in STOP_SIGNALS {
                let _ =
                    signal_hook::flag::register_conditional_default(*signal, signals.fatal.clone());
                let _ = signal_hook::flag::register_usize(
                    *signal,
                    signals.received.clone(),
                    *signal as usize,
                );
            }
            signals
        })
    }

    /// From now on, a signal to stop is only noted.
    pub fn catch_signals(&self) {
        self.catching.store(true, Ordering::SeqCst);
        self.signals().fatal.store(false, Ordering::SeqCst);
    }

    pub fn deferred_signal(&self) -> Option<i32> {
        self.signals
            .get()
            .map(|signals| signals.received.load(Ordering::SeqCst) as i32)
            .filter(|signal| *signal != 0)
    }

    /// As `deferred_signal`, but the signal then counts as dealt with.
    pub fn take_signal(&self) -> Option<i32> {
        self.signals
            .get()
            .map(|signals| signals.received.swap(0, Ordering::SeqCst) as i32)
            .filter(|signal| *signal != 0)
    }
}

impl Observer for Terminal {
    fn notice(&self, text: &str) {
        self.say(&format!("warning: {text}"));
    }

    fn progress(&self, stage: &'static str, done: usize, total: usize) {
        if done >= total {
            return self.clear_progress();
        }
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        if bar.is_none()
            && self.started.elapsed() > PROGRESS_AFTER
            && std::io::stderr().is_terminal()
        {
            let style = ProgressStyle::with_template("{msg}: {percent}% ({pos}/{len})")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            *bar = Some(
                ProgressBar::new(total as u64)
                    .with_style(style)
                    .with_message(stage),
            );
        }
        bar.iter().for_each(|bar| bar.set_position(done as u64));
    }

    fn uninterruptible(&self, active: bool) {
        self.signals().fatal.store(
            !active && !self.catching.load(Ordering::SeqCst),
            Ordering::SeqCst,
        );
    }
}
