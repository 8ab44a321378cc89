//! The `Checkpoint-<Key>: <value>` lines that end a checkpoint's commit message.

use std::fmt::{Display, Write};

const PREFIX: &str = "Checkpoint-";

/// Numbers are below this, so that counting on from a hostile number cannot overflow.
const NUMBER_LIMIT: u64 = 1 << 53;

/// One trailer. Its key has no prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trailer<Text = String> {
    pub key: Text,
    pub value: Text,
}

/// A trailer is missing or has a bad value.
pub(super) struct Invalid;

/// Builds a commit message.
pub(super) struct TrailerWriter {
    message: String,
}

impl TrailerWriter {
    pub fn new(subject: &str) -> Self {
        Self {
            message: format!("{subject}\n\n"),
        }
    }

    pub fn add(&mut self, key: &str, value: impl Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.message, "{PREFIX}{key}: {value}");
    }

    pub fn add_optional(&mut self, key: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.add(key, value);
        }
    }

    pub fn into_message(self) -> String {
        self.message
    }
}

/// Hands out each trailer once, so that those left at the end are the ones that this release does not know.
pub(super) struct TrailerReader<'a> {
    unread: Vec<Trailer<&'a str>>,
}

impl<'a> TrailerReader<'a> {
    /// `paragraph` is the last one of a commit message.
    pub fn new(paragraph: &'a str) -> Self {
        let mut unread = Vec::new();
        for line in paragraph.lines() {
            if let Some(line) = line.strip_prefix(PREFIX)
                && let Some((key, value)) = line.split_once(": ")
            {
                unread.push(Trailer { key, value });
            }
        }
        Self { unread }
    }

    pub fn take(&mut self, key: &str) -> Option<&'a str> {
        self.take_if_understood(key, Some)
    }

    /// Takes a trailer only if `parse` accepts its value. Any other value stays among the unknown trailers.
    pub fn take_if_understood<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        let index = self.unread.iter().position(|trailer| trailer.key == key)?;
        let value = parse(self.unread[index].value)?;
        self.unread.remove(index);
        Some(value)
    }

    pub fn required<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T, Invalid> {
        self.take(key).and_then(parse).ok_or(Invalid)
    }

    /// A trailer that may be absent, but must be valid if it is present.
    pub fn optional<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Option<T>, Invalid> {
        let Some(text) = self.take(key) else {
            return Ok(None);
        };
        let value = parse(text).ok_or(Invalid)?;
        Ok(Some(value))
    }

    /// `None` if the trailer is absent or is not a number.
    pub fn number(&mut self, key: &str) -> Option<u64> {
        let number = self.take(key)?.parse().ok()?;
        (number < NUMBER_LIMIT).then_some(number)
    }

    pub fn into_unknown(self) -> Vec<Trailer> {
        let owned = self.unread.into_iter().map(|trailer| Trailer {
            key: trailer.key.to_owned(),
            value: trailer.value.to_owned(),
        });
        owned.collect()
    }
}
