//! Values that stand where a credential would, and are not one.

use gix::bstr::ByteSlice;

/// Whole values, in any case.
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

/// Openings of a variable, a template, an expression or a relative path.
const REFERENCE_OPENINGS: [&str; 10] = ["$", "<", "{", "[", "(", "%", "=", "~", "./", ".."];

/// Openings of an instruction to the reader, such as `your-key-here`.
const INSTRUCTION_OPENINGS: [&str; 6] = ["your", "my_", "my-", "example", "insert", "replace"];

/// Signs, anywhere in a value, that it is a template or has been blanked out.
const MARKS: [&str; 7] = ["${", "{{", "...", "…", "xxxxxx", "redacted", "placeholder"];

/// The characters that people hide a value with.
const MASK_CHARACTERS: &[u8] = b"x*._-#";

/// How many final `x`s show that a token is an example.
const MASKED_TAIL_LENGTH: usize = 16;

pub fn is_placeholder(value: &[u8]) -> bool {
    if starts_with_any(value, &REFERENCE_OPENINGS) || is_constant_name(value) || is_path(value) {
        return true;
    }
    let lower = value.to_ascii_lowercase();
    let is_blank = lower.iter().all(|byte| MASK_CHARACTERS.contains(byte));
    let is_stand_in = STAND_INS.iter().any(|word| lower == word.as_bytes());
    let is_instruction = starts_with_any(&lower, &INSTRUCTION_OPENINGS) && !has_digit(value);
    is_blank || is_stand_in || is_instruction || MARKS.iter().any(|mark| lower.contains_str(mark))
}

/// Documentation writes tokens as `ghp_xxxxxxxx…`.
pub fn is_masked(token: &[u8]) -> bool {
    let Some(tail) = token.last_chunk::<MASKED_TAIL_LENGTH>() else {
        return false;
    };
    tail.iter().all(|byte| byte.eq_ignore_ascii_case(&b'x'))
}

pub fn has_digit(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
}

/// Generated credentials nearly always have both, and words do not.
pub fn has_letters_and_digits(value: &[u8]) -> bool {
    has_digit(value) && value.iter().any(u8::is_ascii_alphabetic)
}

fn starts_with_any(value: &[u8], openings: &[&str]) -> bool {
    openings
        .iter()
        .any(|opening| value.starts_with_str(opening))
}

/// Such as `API_KEY`.
fn is_constant_name(value: &[u8]) -> bool {
    let fits = |byte: &u8| byte.is_ascii_uppercase() || *byte == b'_';
    value.contains(&b'_') && value.iter().all(fits)
}

/// Base64 can start with a slash too, but it has no dot and is not all in lower case.
fn is_path(value: &[u8]) -> bool {
    value.starts_with(b"/") && (value.contains(&b'.') || !value.iter().any(u8::is_ascii_uppercase))
}
