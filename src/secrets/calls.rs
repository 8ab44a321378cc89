//! Credentials that code passes by position, as in `ApiClient("…")` or `login("user", "…")`.

use std::ops::Range;

use super::literal::Literal;
use super::placeholder::is_placeholder;
use super::randomness::{has_both_cases, is_short_token, looks_generated};
use super::text::{after, is_quote, leading};

/// The ends of the names of functions that take a credential, with the parenthesis.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "client(", "api(", "login(", "auth(", "auth=(", "authenticate(", "credential(", "credentials(", "bot(", "openai(",
    "anthropic(", "stripe(",
];

/// A string that only a function's name speaks for must be this long.
const MIN_LENGTH: usize = 20;

/// How many arguments are read.
const MAX_ARGUMENTS: usize = 3;

/// How far apart two arguments may be.
const MAX_GAP: usize = 40;

/// The last of the strings that start the arguments, if it is generated. Those before it say whose it is.
pub fn last_string(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let mut last = None;
    let mut follows_user = false;
    let mut offset = keyword.end;
    for _ in 0..MAX_ARGUMENTS {
        offset += leading(after(text, offset, MAX_GAP), |byte| {
            byte == b',' || byte.is_ascii_whitespace()
        });
        let argument = Literal::at(text, offset);
        if !argument.is_quoted() {
            break;
        }
        offset = argument.sample.end;
        offset += leading(after(text, offset, MAX_GAP), |byte| {
            byte == b'\\' || is_quote(byte)
        });
        follows_user = last.is_some();
        last = Some(argument);
    }
    let argument = last?;
    let value = &text[argument.sample.clone()];
    // An id in this place is most often a UUID.
    let is_token =
        looks_generated(value, MIN_LENGTH) && (has_both_cases(value) || !value.contains(&b'-'));
    let is_password = follows_user && is_short_token(value);
    ((is_token || is_password) && !is_placeholder(value)).then(|| argument.range(text))
}
