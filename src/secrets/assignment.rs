//! Telling `DB_PASSWORD=<a literal>` from the code and the placeholders that look like it.

use std::ops::Range;

use gix::bstr::ByteSlice;
use regex::bytes::Captures;

use super::placeholder::{has_digit, has_letters_and_digits, is_placeholder};

pub const KIND: &str = "assigned-secret";

/// The name, the operator with any type before it, and the value in double quotes, single quotes or none.
pub const PATTERN: &str = concat!(
    r#"(\w*(?i:password|passwd|secret|_token|_key|apikey|authtoken|_pass|_pwd))"#,
    r#"(\\?["']?(?:=| +:?= +|: (?:&'static )?[\w&.:<>\[\]]+ = |: *))"#,
    r#"(?:\\?"([^"\\\n]+)\\?"|'([^'\\\n]+)'|([^\s"'`\\]+))"#
);

// The groups of `PATTERN`.
const NAME: usize = 1;
const OPERATOR: usize = 2;
const DOUBLE_QUOTED: usize = 3;
const SINGLE_QUOTED: usize = 4;
const UNQUOTED: usize = 5;

/// How far after a name its operator is looked for.
const OPERATOR_DISTANCE: usize = 32;

/// Endings of names whose values may be secret.
const SECRET_ENDINGS: [&str; 7] = [
    "password",
    "passwd",
    "secret",
    "_token",
    "_key",
    "apikey",
    "authtoken",
];

/// Endings that count only in an environment variable. In code they are as likely a compiler's pass or a directory.
const ABBREVIATED_ENDINGS: [&str; 2] = ["_pass", "_pwd"];

/// Endings of names whose values are not secret.
const HARMLESS_ENDINGS: [&str; 14] = [
    "public_key",
    "pub_key",
    "publishable_key",
    "primary_key",
    "foreign_key",
    "sort_key",
    "cache_key",
    "partition_key",
    "storage_key",
    "eos_token",
    "bos_token",
    "pad_token",
    "unk_token",
    "page_token",
];

/// Words in a name that make a secret likely, so that less is asked of the value.
const SECRET_WORDS: [&str; 10] = [
    "password",
    "passwd",
    "secret",
    "api_key",
    "apikey",
    "access_",
    "auth",
    "private_key",
    "refresh_token",
    "api_token",
];

/// What is being assigned to. The earlier in this list, the more readily its value counts as a credential.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    /// `API_KEY=value`
    EnvironmentVariable,
    /// `API_KEY = value` or `API_KEY: value`
    Constant,
    /// `api_key = value`
    Variable,
}

impl Target {
    fn of(name: &[u8], operator: &[u8]) -> Self {
        if name.iter().any(u8::is_ascii_lowercase) {
            Self::Variable
        } else if operator == b"=" {
            Self::EnvironmentVariable
        } else {
            Self::Constant
        }
    }
}

/// Whether an operator follows the keyword.
pub fn promising(text: &[u8], keyword: Range<usize>) -> bool {
    let operator = text[keyword.end..]
        .iter()
        .take(OPERATOR_DISTANCE)
        .find(|byte| !b"\\\"' ".contains(byte));
    matches!(operator, Some(b'=' | b':'))
}

/// The value of a matched assignment, if it is a credential.
pub fn locate(text: &[u8], captures: &Captures) -> Option<Range<usize>> {
    let name_match = captures.get(NAME)?;
    let mut name = name_match.as_bytes();
    // After an escaped newline, the `n` is not part of the name.
    if text[..name_match.start()].ends_with(b"\\") {
        name = &name[1..];
    }
    let operator = captures.get(OPERATOR)?.as_bytes();
    let target = Target::of(name, operator);
    let value = match captures.get(DOUBLE_QUOTED).or(captures.get(SINGLE_QUOTED)) {
        Some(quoted) => quoted.range(),
        None => unquoted_literal(captures, operator, target)?,
    };
    is_secret(name, &text[value.clone()], target).then_some(value)
}

/// Without quotes, only an environment file, or YAML that sets such a variable, has literals. The rest is code.
fn unquoted_literal(captures: &Captures, operator: &[u8], target: Target) -> Option<Range<usize>> {
    if operator != b"=" && operator != b": " {
        return None;
    }
    let unquoted = captures.get(UNQUOTED)?;
    let value = unquoted.as_bytes().trim_end_with(|c| ",;)}.".contains(c));
    if is_code(value, target) {
        return None;
    }
    Some(unquoted.start()..unquoted.start() + value.len())
}

/// Whether the string `value` of the JSON field `name` is a credential.
pub fn is_secret_field(name: &[u8], value: &[u8]) -> bool {
    is_secret(name, value, Target::of(name, b":"))
}

fn is_secret(name: &[u8], value: &[u8], target: Target) -> bool {
    let name = name.to_ascii_lowercase();
    if !may_hold_secret(&name, value, target) || is_placeholder(value) {
        return false;
    }
    let says_secret = SECRET_WORDS.iter().any(|word| name.contains_str(word));
    let is_one_word = !value.iter().any(u8::is_ascii_whitespace);
    let looks_generated = is_one_word && has_letters_and_digits(value);
    match target {
        Target::EnvironmentVariable if says_secret => value.len() >= 4,
        Target::EnvironmentVariable => {
            let is_number = value.iter().all(u8::is_ascii_digit);
            value.len() >= 6 && is_one_word && !is_number
        }
        Target::Constant if says_secret => {
            // As in `ACCESS_TOKEN = "access_token"`.
            let repeats_name = name.contains_str(value.to_ascii_lowercase());
            value.len() >= 6 && is_one_word && (looks_generated || !repeats_name)
        }
        Target::Constant => looks_generated && value.len() >= 16,
        Target::Variable => says_secret && looks_generated && value.len() >= 7,
    }
}

/// `name` is in lower case.
fn may_hold_secret(name: &[u8], value: &[u8], target: Target) -> bool {
    if ends_with_any(name, &SECRET_ENDINGS) {
        return !ends_with_any(name, &HARMLESS_ENDINGS);
    }
    target == Target::EnvironmentVariable
        && ends_with_any(name, &ABBREVIATED_ENDINGS)
        && !value.starts_with(b"/")
}

fn ends_with_any(name: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with_str(ending))
}

/// Whether an unquoted value is a call, an index, a type or a variable.
fn is_code(value: &[u8], target: Target) -> bool {
    let fits_identifier = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.:&!".contains(byte);
    let length = value.iter().take_while(fits_identifier).count();
    let (identifier, rest) = value.split_at(length);
    let has_arguments = matches!(rest, [b'(' | b'[' | b'<', ..]);
    let is_member = identifier.contains_str("::") || identifier.contains(&b'.');
    if target == Target::EnvironmentVariable {
        return !has_digit(identifier) && (has_arguments || (is_member && rest.is_empty()));
    }
    has_arguments
        || is_member
        || identifier.starts_with(b"&")
        || identifier.contains(&b'_')
        || !has_digit(identifier)
}
