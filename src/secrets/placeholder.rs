//! Values that stand where a credential would, and are not one.

use gix::bstr::ByteSlice;

use super::randomness::{
    has_both_cases, has_digit, has_lower_case, longest_unbroken, looks_random,
};
use super::text::{Alphabet, after, is_one_of, words};

/// Whole values, in any case: keywords, types, and the defaults that everybody knows.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "true", "false", "null", "none", "nil", "undefined", "string", "boolean", "number", "integer", "unknown", "object",
    "password", "passwd", "pass", "pwd", "secret", "token", "value", "bar", "foobar", "required", "optional", "enabled",
    "disabled", "default", "missing", "hidden", "empty", "unset", "prompt", "include", "inherit", "incorrect", "encrypted",
    "postgres", "root", "admin", "guest", "abc123", "xyz123",
];

/// Words with which a writer says that a value is made up.
#[rustfmt::skip]
const MADE_UP_WORDS: &[&str] = &[
    "your", "yours", "here", "example", "sample", "insert", "replace", "paste", "change", "changeme", "changeit", "todo",
    "test", "testing", "fake", "mock", "mocked", "dummy", "invalid", "wrong", "xxx", "xxxx", "xxxxx",
];

/// Signs, anywhere in a value and in any case, that it is a template or has been blanked out.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    "${", "#{", "{{", "...", "…", "•••", "***", "xxxxxx", "redacted", "placeholder", "example",
];

/// The characters that people hide a value with.
const MASK_CHARACTERS: &[u8] = b"x*._-#0";

/// Openings of ids, digests, references and keys that are meant to be public.
#[rustfmt::skip]
const PUBLIC_OPENINGS: &[&str] = &[
    "toolu_", "srvtoolu_", "call_", "msg_", "req_", "resp_", "chatcmpl-", "sha1-", "sha256-", "sha256:", "sha384-",
    "sha512-", "arn:", "urn:", "env:", "file:", "$2a$", "$2b$", "$2y$", "$argon2", "$6$", "$5$", "$apr1$", "pk_live_",
    "pk_test_", "pk-lf-", "sb_publishable_", "phc_", "ssh-rsa", "ssh-ed25519", "age1", "ENC[",
];

/// Only the start of a long value is judged.
const SAMPLE_LENGTH: usize = 256;

/// A random value with a stretch this long is not made up, whatever short word it holds by chance.
const LONG_STRETCH: usize = 16;

/// A random password may have fewer characters between `<` and `>` by chance.
const MIN_GAP: usize = 3;

pub fn is_placeholder(value: &[u8]) -> bool {
    let sample = after(value, 0, SAMPLE_LENGTH);
    let is_blank = sample
        .iter()
        .all(|byte| MASK_CHARACTERS.contains(&byte.to_ascii_lowercase()));
    is_blank
        || is_one_of(sample, STAND_INS)
        || is_reference(sample)
        || is_constant_name(sample)
        || describes_password(sample)
        || has_gap(sample)
        || is_location(sample)
        || is_public(sample)
        || is_made_up(sample)
}

/// Whether a token is written as documentation writes it, such as `ghp_xxxxxxxx` or `ghp_your_token_here`.
pub fn is_made_up(token: &[u8]) -> bool {
    let lower = token.to_ascii_lowercase();
    if MARKS.iter().any(|mark| lower.contains_str(mark)) {
        return true;
    }
    if looks_random(token) && longest_unbroken(token) >= LONG_STRETCH {
        return false;
    }
    // People do choose passwords such as `Test@2024`.
    let is_phrase = token.iter().any(|byte| b"-_".contains(byte)) || !has_digit(token);
    is_phrase && words(token).any(|word| is_one_of(word, MADE_UP_WORDS))
}

/// A variable, a template or an expression. A random password may start with the same characters.
fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', b'(', ..] => true,
        [b'$', name @ ..] => !looks_random(name) || !has_both_cases(name),
        [b'<', .., b'>'] | [b'{', .., b'}'] | [b'[', .., b']'] | [b'(', .., b')'] => true,
        [b'%', .., b'%'] | [b'@', .., b'@'] | [b'_', b'_', .., b'_', b'_'] => true,
        [b'<' | b'{' | b'[' | b'(' | b'%' | b'=' | b'~' | b'^', ..] => !looks_random(value),
        [b'-', b'-', ..] => !looks_random(value),
        _ => false,
    }
}

/// Such as `API_KEY` or `S3_KEY_2`.
fn is_constant_name(value: &[u8]) -> bool {
    value.contains(&b'_')
        && Alphabet::Word.spells(value)
        && !has_lower_case(value)
        && !(looks_random(value) && longest_unbroken(value) >= LONG_STRETCH)
}

/// Whether it has a part for the reader to fill in, as `sk-<key>` has.
fn has_gap(value: &[u8]) -> bool {
    value.split_str("<").skip(1).any(|rest| {
        let length = Alphabet::UrlSafe.leading(rest);
        length >= MIN_GAP && rest.get(length) == Some(&b'>')
    })
}

/// Such as `db-password` or `proxy_pass`.
fn describes_password(value: &[u8]) -> bool {
    let Some(separator) = value.rfind_byteset("-_") else {
        return false;
    };
    !has_digit(value) && is_one_of(&value[separator + 1..], &["password", "passwd", "pass"])
}

/// A path or a URL.
fn is_location(value: &[u8]) -> bool {
    match value {
        [b'.' | b'~', b'/', ..] | [b'.', b'.', ..] | [_, b':', b'\\' | b'/', ..] => true,
        // Base64 can start with a slash too, but it has no dot and is not made of words.
        [b'/', ..] => value.contains(&b'.') || !looks_random(value),
        _ => value.contains_str("://"),
    }
}

fn is_public(value: &[u8]) -> bool {
    // A cryptocurrency's "token" is the address of a contract.
    let is_address = value.len() == 42 && value.starts_with(b"0x");
    let opens = |opening: &&str| value.starts_with(opening.as_bytes());
    is_address || PUBLIC_OPENINGS.iter().any(opens)
}
