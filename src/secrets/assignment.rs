//! Telling `DB_PASSWORD=<a literal>` from the code and the placeholders that look like it.

use std::ops::Range;

use gix::bstr::ByteSlice;
use regex::bytes::Captures;

/// The name, the operator with any type before it, and the value in double quotes, single quotes or none.
pub const PATTERN: &str = concat!(
    r#"(\w*(?i:password|passwd|secret|_token|_key|apikey|authtoken|_pass|_pwd))"#,
    r#"(\\?["']?(?:=| +:?= +|: (?:&'static )?[\w&.:<>\[\]]+ = |: *))"#,
    r#"(?:\\?"([^"\\\n]+)\\?"|'([^'\\\n]+)'|([^\s"'`\\]+))"#
);

/// Words in a name that say that its value is secret, whatever the value looks like.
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

/// Endings of names whose values are not secret.
const HARMLESS_NAMES: [&str; 14] = [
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

/// Values that stand for a secret.
const STAND_INS: [&str; 20] = [
    "true",
    "false",
    "null",
    "none",
    "nil",
    "undefined",
    "string",
    "password",
    "passwd",
    "pass",
    "pwd",
    "secret",
    "token",
    "changeme",
    "test",
    "dummy",
    "value",
    "required",
    "optional",
    "bar",
];

pub fn promising(text: &[u8], keyword: Range<usize>) -> bool {
    let operator = text[keyword.end..]
        .iter()
        .take(32)
        .find(|byte| !b"\\\"' ".contains(byte));
    matches!(operator, Some(b'=' | b':'))
}

pub fn locate(text: &[u8], found: &Captures) -> Option<Range<usize>> {
    let (name, operator) = (found.get(1)?, found.get(2)?.as_bytes());
    // After an escaped newline, the `n` is not part of the name.
    let name = &name.as_bytes()[usize::from(text[..name.start()].ends_with(b"\\"))..];
    let (value, quoted) = found
        .get(3)
        .or(found.get(4))
        .map(|value| (value, true))
        .or(found.get(5).map(|value| (value, false)))?;
    let mut bytes = value.as_bytes();
    if !quoted {
        bytes = bytes.trim_end_with(|c| ",;)}.".contains(c));
    }
    let in_environment = operator == b"=" && !name.iter().any(u8::is_ascii_lowercase);
    // Without quotes, only an environment file, or YAML that sets such a variable, has literals; the rest is code.
    let literal =
        quoted || ((operator == b"=" || operator == b": ") && !is_code(bytes, in_environment));
    (literal && is_secret(name, bytes, in_environment))
        .then(|| value.start()..value.start() + bytes.len())
}

/// Whether the literal `value` of something called `name` is a credential.
pub fn is_secret(name: &[u8], value: &[u8], in_environment: bool) -> bool {
    let lower = name.to_ascii_lowercase();
    let endings = [
        "password",
        "passwd",
        "secret",
        "_token",
        "_key",
        "apikey",
        "authtoken",
    ];
    // In code these two are as likely a compiler's pass or a directory.
    let abbreviated = in_environment
        && (lower.ends_with(b"_pass") || lower.ends_with(b"_pwd"))
        && !value.starts_with(b"/");
    if !(abbreviated || endings.iter().any(|ending| lower.ends_with_str(ending)))
        || HARMLESS_NAMES
            .iter()
            .any(|harmless| lower.ends_with_str(harmless))
        || is_placeholder(value)
    {
        return false;
    }
    let says_secret = SECRET_WORDS.iter().any(|word| lower.contains_str(word));
    let capitals = !name.iter().any(u8::is_ascii_lowercase);
    let one_word = !value.iter().any(u8::is_ascii_whitespace);
    let mixed = one_word
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic);
    match (in_environment, capitals, says_secret) {
        (true, _, true) => value.len() >= 4,
        (true, _, false) => value.len() >= 6 && one_word && !value.iter().all(u8::is_ascii_digit),
        (false, true, true) => {
            value.len() >= 6
                && one_word
                && (mixed || !lower.contains_str(value.to_ascii_lowercase()))
        }
        (false, true, false) => mixed && value.len() >= 16,
        (false, false, true) => mixed && value.len() >= 7,
        (false, false, false) => false,
    }
}

pub fn is_url_password(value: &[u8]) -> bool {
    let escaped =
        matches!(value, [b'%', a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit());
    escaped || !is_placeholder(value)
}

pub fn is_placeholder(value: &[u8]) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_constant = value.contains(&b'_')
        && value
            .iter()
            .all(|byte| byte.is_ascii_uppercase() || *byte == b'_');
    matches!(
        value,
        [] | [b'$' | b'<' | b'{' | b'[' | b'(' | b'%' | b'=' | b'~', ..] | [b'.', b'/' | b'.', ..]
    ) || is_constant
        || is_path(value)
        || lower.iter().all(|byte| b"x*._-#".contains(byte))
        || STAND_INS.iter().any(|word| lower == word.as_bytes())
        || ["your", "my_", "my-", "example", "insert", "replace"]
            .iter()
            .any(|start| lower.starts_with_str(start) && !value.iter().any(u8::is_ascii_digit))
        || ["${", "{{", "...", "…", "xxxxxx", "redacted", "placeholder"]
            .iter()
            .any(|part| lower.contains_str(part))
}

/// Base64 can start with a slash too, but is not all in lower case.
fn is_path(value: &[u8]) -> bool {
    value.starts_with(b"/") && (value.contains(&b'.') || !value.iter().any(u8::is_ascii_uppercase))
}

/// A call, an index, a type or a variable.
fn is_code(value: &[u8], in_environment: bool) -> bool {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.:&!".contains(byte);
    let (name, rest) = value.split_at(value.iter().take_while(|byte| in_name(byte)).count());
    let has_digit = name.iter().any(u8::is_ascii_digit);
    let is_member = name.contains_str("::") || (name.contains(&b'.') && !has_digit);
    if in_environment {
        return !has_digit
            && (matches!(rest, [b'(' | b'[' | b'<', ..]) || (is_member && rest.is_empty()));
    }
    let digits = name.iter().filter(|byte| byte.is_ascii_digit()).count();
    is_member
        || matches!(rest, [b'(' | b'[' | b'<', ..])
        || name.starts_with(b"&")
        || name.contains(&b'.')
        || digits == 0
        || name.contains(&b'_')
}
