//! Holding off a signal to stop, such as Ctrl-C, while files are being changed.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::flag;

use crate::service::system::STOP_SIGNALS;

/// No signal has this number.
const NO_SIGNAL: usize = 0;

#[derive(Default)]
pub struct StopSignals {
    /// Installed when first needed; a command that changes no file never needs them.
    handlers: OnceLock<Handlers>,
    /// The command deals with signals itself, for the rest of its run.
    is_catching: AtomicBool,
}

#[derive(Default)]
struct Handlers {
    /// While this is set, a signal does what it would without a handler.
    are_fatal: Arc<AtomicBool>,
    last_received: Arc<AtomicUsize>,
}

impl Handlers {
    fn install() -> Self {
        let handlers = Self::default();
        for &signal in STOP_SIGNALS {
            // If this fails the signal stays fatal, and the next command finishes the interrupted restore.
            let _ = flag::register_conditional_default(signal, handlers.are_fatal.clone());
            let _ = flag::register_usize(signal, handlers.last_received.clone(), signal as usize);
        }
        handlers
    }
}

impl StopSignals {
    /// Until `allow`, a signal is only noted.
    pub fn defer(&self) {
        self.set_fatal(false);
    }

    pub fn allow(&self) {
        if !self.is_catching.load(Ordering::SeqCst) {
            self.set_fatal(true);
        }
    }

    /// As `defer`, but `allow` does not end it.
    pub fn catch(&self) {
        self.is_catching.store(true, Ordering::SeqCst);
        self.defer();
    }

    fn set_fatal(&self, fatal: bool) {
        let handlers = self.handlers.get_or_init(Handlers::install);
        handlers.are_fatal.store(fatal, Ordering::SeqCst);
    }

    /// The last signal that was noted.
    pub fn pending(&self) -> Option<i32> {
        let handlers = self.handlers.get()?;
        as_signal(handlers.last_received.load(Ordering::SeqCst))
    }

    /// As `pending`, but the signal then counts as dealt with.
    pub fn take(&self) -> Option<i32> {
        let handlers = self.handlers.get()?;
        as_signal(handlers.last_received.swap(NO_SIGNAL, Ordering::SeqCst))
    }
}

fn as_signal(number: usize) -> Option<i32> {
    if number == NO_SIGNAL {
        return None;
    }
    Some(number as i32)
}
