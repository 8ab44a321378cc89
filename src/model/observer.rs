//! How the library tells its caller what is going on, since it never prints.

pub trait Observer: Send + Sync {
    /// Something that the user should hear of, although the command goes on.
    fn notice(&self, _text: &str) {}

    /// A long stage has reached `done` of `total`; it is over when the two are equal.
    fn progress(&self, _stage: &'static str, _done: usize, _total: usize) {}

    /// While this is true, the working tree is between two states, and an interrupt should wait.
    fn uninterruptible(&self, _active: bool) {}
}

/// An observer that ignores everything.
pub struct Silent;

impl Observer for Silent {}
