//! Passwords that a command is given with no flag: on its standard input, or as its last argument.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::commands::{after_user, password};
use super::literal::Literal;
use super::randomness::looks_generated;
use super::text::{after, before, is_blank, is_quote, leading, starts_word};

/// Each is part of a command that reads a credential from its standard input.
pub const INPUT_KEYWORDS: &[&str] = &["--password-stdin", "--with-token", "sudo -S", "chpasswd"];

/// How much of a command is read.
const MAX_COMMAND_LENGTH: usize = 512;

const MIN_TOKEN_LENGTH: usize = 12;

/// The value in `echo value | command` or `command <<< value`.
pub fn standard_input(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let command = &text[keyword.clone()];
    // `sudo -s` starts a shell.
    if !INPUT_KEYWORDS
        .iter()
        .any(|known| known.as_bytes() == command)
    {
        return None;
    }
    let start = echoed(text, keyword.start).or_else(|| here_string(text, keyword.end))?;
    let value = Literal::at(text, start).range(text);
    if command == b"chpasswd" {
        return after_user(text, value);
    }
    password(text, value)
}

/// Where the last argument starts of an `echo` or `printf` that is piped to the command at `offset`.
fn echoed(text: &[u8], offset: usize) -> Option<usize> {
    let earlier = before(text, offset, MAX_COMMAND_LENGTH);
    let pipe = earlier.rfind_byteset("|;\n")?;
    if earlier[pipe] != b'|' {
        return None;
    }
    let source = &earlier[..pipe];
    let program = source.rfind("echo ").max(source.rfind("printf "))?;
    let first = offset - earlier.len();
    let arguments = arguments(&text[..first + pipe], first + program);
    let last = arguments[1..].last()?;
    let reaches_pipe = text[last.end..first + pipe].trim_ascii().is_empty();
    (reaches_pipe && is_literal(&text[last.clone()])).then_some(last.start)
}

fn here_string(text: &[u8], offset: usize) -> Option<usize> {
    let line = after(text, offset, MAX_COMMAND_LENGTH).lines().next()?;
    let end = line.find("<<<")? + "<<<".len();
    Some(offset + end + leading(&line[end..], is_blank))
}

/// `htpasswd -b FILE USER password`, or `htpasswd -nb USER password`.
pub fn htpasswd(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let arguments = arguments(text, keyword.start);
    let has_option = |letter: u8| {
        let mut words = arguments.iter().map(|range| &text[range.clone()]);
        words.any(|word| word.starts_with(b"-") && word.contains(&letter))
    };
    if !starts_word(text, keyword.start) || !has_option(b'b') {
        return None;
    }
    // The only numbers before the password are the values of options, as in `-C 10`.
    let mut operands = arguments[1..].iter().filter(|range| {
        let word = &text[range.start..range.end];
        let is_cost = word.len() <= 2 && word.iter().all(u8::is_ascii_digit);
        !word.starts_with(b"-") && !is_cost
    });
    let argument = operands.nth(if has_option(b'n') { 1 } else { 2 })?;
    password(text, Literal::at(text, argument.start).range(text))
}

/// `vault login token`. Its other arguments are options and `name=value`.
pub fn vault_token(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let arguments = arguments(text, keyword.start);
    let mut values = arguments
        .iter()
        .map(|range| Literal::at(text, range.start).range(text));
    let token = values.find(|range| {
        let value = &text[range.clone()];
        !value.contains(&b'=') && looks_generated(value, MIN_TOKEN_LENGTH)
    })?;
    password(text, token)
}

/// The password in `jdbc:oracle:thin:user/password@host`.
pub fn oracle_password(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let rest = after(text, keyword.end, MAX_COMMAND_LENGTH);
    let address = &rest[..leading(rest, |byte| byte > b' ' && !is_quote(byte))];
    let login = &address[..address.find_byte(b'@')?];
    let start = login.find_byte(b'/')? + 1;
    password(text, keyword.end + start..keyword.end + login.len())
}

/// Whether the shell passes the word on as it is written.
fn is_literal(word: &[u8]) -> bool {
    word.starts_with(b"'") || !word.contains(&b'$')
}

/// The words of the command at `offset`, with their quotes. The first is the program.
fn arguments(text: &[u8], offset: usize) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut start = offset;
    let mut quote = None;
    let mut end = offset;
    for &byte in after(text, offset, MAX_COMMAND_LENGTH) {
        if byte == b'\n' || (quote.is_none() && b"|;&<>`)".contains(&byte)) {
            break;
        }
        if quote == Some(byte) {
            quote = None;
        } else if quote.is_none() && is_quote(byte) {
            quote = Some(byte);
        } else if quote.is_none() && is_blank(byte) {
            words.push(start..end);
            start = end + 1;
        }
        end += 1;
    }
    words.push(start..end);
    words.retain(|word| !word.is_empty());
    words
}
