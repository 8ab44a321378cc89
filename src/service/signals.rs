//! How a long command learns that it has been asked to stop.

/// A front end's handling of the signals that ask a program to stop.
pub trait Signals {
    /// From now on such a signal is only noted, and does not end the program.
    fn catch(&self);

    /// The signal that has been noted, if any.
    fn pending(&self) -> Option<i32>;

    /// As `pending`, and the signal then counts as dealt with.
    fn take(&self) -> Option<i32>;
}
