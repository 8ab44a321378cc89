//! How the library tells its caller what is going on, since it never prints.

use std::sync::Arc;
use std::time::Duration;

pub trait Observer: Send + Sync {
    /// Something that the user should hear of, although the command goes on.
    fn notice(&self, _text: &str) {}

    /// As `notice`, for what is said only once. Returns false if no person will see it, so that it is said again.
    fn alert(&self, text: &str) -> bool {
        self.notice(text);
        true
    }

    /// Stored data could not be read, and the command goes on without it.
    fn damage(&self, text: &str) {
        self.notice(text);
    }

    /// Plain text from git, a hook or a server, to be shown as it is. It need not be a whole line.
    fn relay(&self, _text: &str) {}

    /// A long stage has reached `done` of `total`; it is over when the two are equal.
    fn progress(&self, _stage: &'static str, _done: usize, _total: usize) {}

    /// While this is true, the working tree is between two states, and an interrupt should wait.
    fn uninterruptible(&self, _active: bool) {}

    /// How long to wait for another process. It is asked again and again during a wait.
    fn patience(&self, _awaited: Awaited) -> Patience {
        Patience::UNLIMITED
    }

    /// A wait has outlasted `patience`. The command may still go on, without the paths that it waited for.
    fn gave_up(&self, _awaited: Awaited, _text: &str) {}
}

/// What a command can be kept waiting by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    Lock,
    Filter,
}

#[derive(Clone, Copy)]
pub struct Patience {
    /// How long the other process may show no progress.
    pub stalled: Duration,
    /// How long the wait may last even if there is progress.
    pub total: Duration,
}

impl Patience {
    pub const UNLIMITED: Self = Self::at_most(Duration::MAX);

    pub const fn at_most(limit: Duration) -> Self {
        Self {
            stalled: limit,
            total: limit,
        }
    }
}

/// An observer that ignores everything.
pub struct Silent;

impl Observer for Silent {
    fn alert(&self, _text: &str) -> bool {
        false
    }
}

/// Puts a limit on waiting, for a caller that has no person to interrupt it.
pub struct Limited {
    pub inner: Arc<dyn Observer>,
    pub for_lock: Patience,
    pub for_filter: Patience,
    /// Whether anyone reads what `inner` is told.
    pub is_heard: bool,
}

impl Observer for Limited {
    fn notice(&self, text: &str) {
        self.inner.notice(text);
    }

    fn alert(&self, text: &str) -> bool {
        self.is_heard && self.inner.alert(text)
    }

    fn damage(&self, text: &str) {
        self.inner.damage(text);
    }

    fn relay(&self, text: &str) {
        self.inner.relay(text);
    }

    fn progress(&self, stage: &'static str, done: usize, total: usize) {
        self.inner.progress(stage, done, total);
    }

    fn uninterruptible(&self, active: bool) {
        self.inner.uninterruptible(active);
    }

    fn patience(&self, awaited: Awaited) -> Patience {
        match awaited {
            Awaited::Lock => self.for_lock,
            Awaited::Filter => self.for_filter,
        }
    }
}
