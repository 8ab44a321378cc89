//! Session names and labels, which follow one rule.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Refusal, bad_usage};

#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Name(String);

impl Name {
    /// `role` is what the name is for, as an error should call it.
    pub fn parse(text: &str, role: &str) -> Result<Self, Refusal> {
        match flaw(text) {
            None => Ok(Self(text.to_owned())),
            Some(flaw) => Err(bad_usage(format!(
                "'{}' is not a valid {role}: {flaw}",
                super::text::one_line(text, 80)
            ))
            .hint("use up to 64 letters, digits, '.', '_' and '-', such as 'fix-login'")),
        }
    }

    pub fn session(text: &str) -> Result<Self, Refusal> {
        Self::parse(text, "session name")
    }

    /// A valid name that resembles `text`.
    pub fn resembling(text: &str) -> Self {
        let plain: String = text
            .chars()
            .take(48)
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
            .collect();
        let plain = plain.trim_matches('-');
        Self(if flaw(plain).is_none() {
            plain.to_owned()
        } else {
            format!("session-{plain}")
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn equals_ignoring_case(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

fn flaw(text: &str) -> Option<&'static str> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    Some(if !text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        "it must start with a letter or a digit"
    } else if text.len() > 64 {
        "it is longer than 64 characters"
    } else if !text.bytes().all(allowed) {
        "it has a character that is not allowed"
    } else if text.contains("..") || text.ends_with('.') || text.ends_with(".lock") {
        "git does not allow it in a ref"
    } else if text == "last"
        || text.starts_with("cp_")
        || text.bytes().all(|byte| byte.is_ascii_digit())
    {
        "it would be read as a checkpoint number or id"
    } else {
        return None;
    })
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl TryFrom<String> for Name {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        Self::parse(&text, "name")
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0
    }
}
