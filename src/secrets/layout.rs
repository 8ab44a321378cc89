//! What the lines around a name say about the sort of file that it is in. Tools put a margin before each line, such
//! as its number or the sign of a diff.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::text::{
    Alphabet, after, before, ends_line, ends_with_any_case, is_blank, leading, trailing,
};

/// The widest margin, with the line's indentation.
const MAX_MARGIN: usize = 80;

/// How much text before a name shows that it is in an INI or a `.netrc` file.
const ENTRY_LENGTH: usize = 200;

/// Whether only a margin and a comment share the line with `setting`.
pub fn has_line_to_itself(text: &[u8], setting: Range<usize>) -> bool {
    let earlier = before(text, setting.start, MAX_MARGIN);
    let margin = trailing(earlier, |byte| byte != b'\n' && !byte.is_ascii_alphabetic());
    let starts_line = matches!(
        earlier[..earlier.len() - margin],
        [] | [.., b'\n'] | [.., b'\\', b'n' | b't']
    );
    starts_line && ends_line(text, setting.end)
}

/// Where the next line's text starts, if this line ends at `offset`, or with YAML's `|` or `>`, or with a bracket.
pub fn next_line(text: &[u8], offset: usize) -> Option<usize> {
    let skip = |offset: usize, fits: fn(u8) -> bool| {
        offset + leading(after(text, offset, MAX_MARGIN), fits)
    };
    let end = skip(offset, |byte| b"|>-({\r".contains(&byte));
    let line_start = match text[end..] {
        [b'\n', ..] => end + 1,
        [b'\\', b'n', ..] => end + 2,
        _ => return None,
    };
    let number_start = skip(line_start, is_blank);
    let number_end = skip(number_start, |byte| byte.is_ascii_digit());
    let margin_end = skip(number_end, |byte| {
        is_blank(byte) || !byte.is_ascii() || byte == b'|'
    });
    if margin_end > number_end {
        return Some(margin_end);
    }
    Some(skip(number_start, |byte| byte == b'-' || is_blank(byte)))
}

/// Whether a line such as `[client]` comes shortly before `offset`. Without one, `name = word` is likely code.
pub fn is_in_ini_section(text: &[u8], offset: usize) -> bool {
    before(text, offset, ENTRY_LENGTH).lines().any(|line| {
        let margin = leading(line, |byte| byte != b'[' && !byte.is_ascii_alphabetic());
        match &line[margin..] {
            [b'[', title @ .., b']'] => Alphabet::Dotted.spells(title),
            _ => false,
        }
    })
}

/// Whether `machine HOST login USER` comes just before `offset`, on one line or on several.
pub fn is_in_netrc(text: &[u8], offset: usize) -> bool {
    let entry = before(text, offset, ENTRY_LENGTH).replace("\\n", "\n");
    // Line numbers have no letter.
    let last_words: Vec<&[u8]> = entry
        .rsplit(|byte| byte.is_ascii_whitespace())
        .filter(|word| word.iter().any(u8::is_ascii_alphabetic))
        .take(4)
        .collect();
    match last_words[..] {
        [_user, b"login", b"default", ..] => true,
        [_user, login, _host, machine] => {
            login.ends_with(b"login") && machine.ends_with(b"machine")
        }
        _ => false,
    }
}

/// Whether the word before `offset` is one that comes before `PASSWORD` in SQL.
pub fn follows_sql(text: &[u8], offset: usize) -> bool {
    let earlier = before(text, offset, MAX_MARGIN).trim_ascii_end();
    let keywords = ["with", "login", "encrypted"];
    keywords
        .iter()
        .any(|word| ends_with_any_case(earlier, word))
}

/// Whether the words before `offset` set a variable with no `=`, as in a Dockerfile, fish, csh or Windows.
pub fn follows_declaration(text: &[u8], offset: usize) -> bool {
    let declarations = [
        "ENV ", "setx ", "SETX ", "setenv ", "set -x ", "set -gx ", "set -Ux ",
    ];
    declarations
        .iter()
        .any(|words| text[..offset].ends_with_str(words))
}
