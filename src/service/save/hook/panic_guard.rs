//! Turning a panic into an error, with nothing printed.

use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};

type PanicHook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;

/// While it exists, the message of a panic is kept instead of printed.
pub struct PanicGuard {
    last_message: Arc<Mutex<String>>,
    previous_hook: Option<PanicHook>,
}

impl PanicGuard {
    pub fn install() -> Self {
        let previous_hook = Some(panic::take_hook());
        let last_message = Arc::new(Mutex::new(String::new()));
        let message = Arc::clone(&last_message);
        panic::set_hook(Box::new(move |info| {
            *message.lock().unwrap_or_else(PoisonError::into_inner) = info.to_string();
        }));
        Self {
            last_message,
            previous_hook,
        }
    }

    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Ok(result) = panic::catch_unwind(AssertUnwindSafe(work)) {
            return result;
        }
        let message = self.last_message.lock();
        bail!("{}", message.unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for PanicGuard {
    fn drop(&mut self) {
        if let Some(hook) = self.previous_hook.take() {
            panic::set_hook(hook);
        }
    }
}
