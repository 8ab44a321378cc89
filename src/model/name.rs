//! Session names and labels, which follow one rule.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, ErrorKind};
use super::text::one_line;

const MAX_LENGTH: usize = 64;

/// How much of a text goes into a name that resembles it. This leaves room for a prefix and a suffix.
const MAX_RESEMBLING_LENGTH: usize = 48;

/// The name of a session, or a label. It is valid in a ref, and cannot be mistaken for a checkpoint number.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Name(String);

impl Name {
    /// `role` is what the name is for, as an error should call it.
    pub fn parse(text: &str, role: &str) -> Result<Self, Error> {
        let Some(flaw) = flaw(text) else {
            return Ok(Self(text.to_owned()));
        };
        let message = format!("'{}' is not a valid {role}: {flaw}", one_line(text, 80));
        Err(Error::new(ErrorKind::Usage, message)
            .hint("use up to 64 letters, digits, '.', '_' and '-', such as 'fix-login'"))
    }

    pub fn session(text: &str) -> Result<Self, Error> {
        Self::parse(text, "session name")
    }

    /// A valid name that resembles `text`.
    pub fn resembling(text: &str) -> Self {
        let plain: String = text
            .chars()
            .take(MAX_RESEMBLING_LENGTH)
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
            .collect();
        let plain = plain.trim_matches('-');
        if flaw(plain).is_some() {
            return Self(format!("session-{plain}"));
        }
        Self(plain.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn equals_ignoring_case(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

/// Why `text` is not a valid name, if it is not.
fn flaw(text: &str) -> Option<&'static str> {
    if !text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Some("it must start with a letter or a digit");
    }
    if text.len() > MAX_LENGTH {
        return Some("it is longer than 64 characters");
    }
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if !text.bytes().all(is_allowed) {
        return Some("it has a character that is not allowed");
    }
    if text.contains("..") || text.ends_with('.') || text.ends_with(".lock") {
        return Some("git does not allow it in a ref");
    }
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
    if is_number || text == "last" || text.starts_with("cp_") {
        return Some("it would be read as a checkpoint number or id");
    }
    None
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        Self::parse(&text, "name")
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0
    }
}
