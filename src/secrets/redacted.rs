//! The type of values that have been through redaction.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use crate::model::text;

/// A value that a [`Redactor`](super::Redactor) has seen whole. Only this module can make one, so code that asks for
/// it cannot be handed text that was cut, and its credentials made unrecognisable, before redaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redacted<T>(T);

pub type RedactedText = Redacted<String>;

/// JSON, which borrows its input if there was nothing to redact.
pub type RedactedJson<'a> = Redacted<Cow<'a, [u8]>>;

impl<T> Redacted<T> {
    pub(super) fn new(value: T) -> Self {
        Self(value)
    }

    pub fn into_inner(self) -> T {
        self.0
    }

    /// Derives another value from this one. `change` is a function pointer, so that it cannot capture outside text.
    pub fn map<U>(self, change: fn(T) -> U) -> Redacted<U> {
        Redacted(change(self.0))
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl RedactedText {
    /// The text on one line of at most `limit` characters.
    pub fn one_line(&self, limit: usize) -> Self {
        Self(text::one_line(&self.0, limit))
    }

    /// The start of the text, in at most `limit` bytes.
    pub fn clip(&self, limit: usize) -> Self {
        Self(text::clip(&self.0, limit).into_owned())
    }
}

impl fmt::Display for RedactedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl RedactedJson<'_> {
    /// Whether anything was redacted.
    pub fn was_changed(&self) -> bool {
        matches!(self.0, Cow::Owned(_))
    }
}
