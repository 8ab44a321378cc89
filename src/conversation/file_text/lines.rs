//! Telling a file's values from their names, from line numbers, and from what an agent says around them.

use std::ops::Range;

use super::names;
use super::scope::{Extent, Found, Scope};

/// What agents put on the same line as the start of a command's output.
const OUTPUT_LABELS: [&str; 2] = ["Output: ", "<bash-stdout>"];
const OUTPUT_END: &str = "</bash-stdout>";
const DECLARATIONS: [&str; 4] = ["export ", "declare -x ", "set ", "readonly "];
const MAX_LINE_NUMBER_DIGITS: usize = 6;
const MAX_NAME_LENGTH: usize = 120;

/// How the lines start that agents and diffs put around the text of a file.
const FRAMING: [&str; 34] = [
    "@@",
    "--- ",
    "+++ ",
    "*** ",
    "\\ No newline",
    "Index: ",
    "(End of file",
    "(Showing ",
    "(Bash completed",
    "(no output)",
    "(empty)",
    "[Showing ",
    "Called the ",
    "Result of calling ",
    "Chunk ID: ",
    "Wall time",
    "Process exited ",
    "Process running ",
    "Process Group PGID: ",
    "Original token count: ",
    "Total output lines: ",
    "Script completed",
    "Exit code",
    "Exit Code: ",
    "Error: ",
    "File: ",
    "Note: ",
    "Found ",
    "No matches found",
    "No files found",
    "File created successfully",
    "The file ",
    "Successfully ",
    "Success. ",
];

const ERROR_ENDINGS: [&str; 3] = [
    ": No such file or directory",
    ": Permission denied",
    ": Is a directory",
];

/// The length of the line number that `line` starts with, as `cat -n`, `grep -n` and the agents' tools write it.
pub fn line_number_length(line: &str) -> Option<usize> {
    let indented = line.trim_start_matches(' ');
    let number = without_any(indented, &["Line ", "L"]);
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    if !(1..=MAX_LINE_NUMBER_DIGITS).contains(&(number.len() - after.len())) {
        return None;
    }
    let mut rest = without_any(after, &["\t", "→", ": ", ":", "|", " |", " │"]);
    if rest.len() == after.len() {
        // A bare value can start in this way too, so these count only before a name.
        rest = after.strip_prefix(['-', ' '])?;
        assignment(rest, Extent::Assignments)?;
    }
    Some(line.len() - rest.len())
}

/// Whether `line` is `NAME=value`, perhaps exported or commented out.
pub fn is_assignment(line: &str) -> bool {
    assignment(line, Extent::Assignments).is_some()
}

/// Reads the lines of one text in order, since a quoted value can span several.
pub struct LineReader<'a> {
    text: &'a str,
    /// The quote that will end the value that an earlier line has begun.
    open_quote: Option<char>,
}

impl<'a> LineReader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            open_quote: None,
        }
    }

    /// The part of the file in `span`, which is a line or the end of one.
    pub fn read(&mut self, span: Range<usize>, scope: &Scope) -> Option<Found> {
        let mut line = &self.text[span.clone()];
        if let Some(end) = line.find(OUTPUT_END) {
            line = &line[..end];
        }
        let unlabelled = without_any(line, &OUTPUT_LABELS);
        let number_length = line_number_length(unlabelled);
        let untrimmed = &unlabelled[number_length.unwrap_or(0)..];
        let body = untrimmed.trim_end();
        let end = span.start + line.len() - untrimmed.len() + body.len();

        let mut name = None;
        let value = if let Some(quote) = self.open_quote {
            if closes(body, quote) {
                self.open_quote = None;
            }
            without_margin(body)
        } else if number_length.is_none() && is_known_framing(body) {
            return None;
        } else if let Some(assignment) = assignment(body, scope.extent) {
            self.open_quote = opened_quote(assignment.value, &self.text[end..]);
            name = Some(assignment.name.to_owned());
            assignment.value
        } else if scope.extent == Extent::Assignments
            || number_length.is_none() && looks_like_framing(body.trim_start(), scope)
        {
            return None;
        } else {
            unnamed_value(body)?
        };
        if value.is_empty() {
            return None;
        }
        Some(Found {
            range: end - value.len()..end,
            name,
            paths: scope.paths.clone(),
        })
    }
}

/// The span of each line of `text`, without its newline.
pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.split('\n').map(move |line| {
        let span = start..start + line.len();
        start = span.end + 1;
        span
    })
}

struct Assignment<'a> {
    name: &'a str,
    /// The rest of the line.
    value: &'a str,
}

fn assignment(line: &str, extent: Extent) -> Option<Assignment<'_>> {
    let uncommented =
        line.trim_start_matches([' ', '\t', '+', '-', '<', '>', '#', ';', '\u{feff}']);
    let statement = without_any(uncommented, &DECLARATIONS).trim_start();
    let name = name_at_start(statement)?;
    let after_name = &statement[name.len()..];
    let is_upper_case = !name.contains(char::is_lowercase);
    // Among other output, `name = value` and `Name: value` are more likely to be code and prose.
    let is_certain = extent == Extent::Everything;

    let value = if let Some(value) = after_name.strip_prefix('=') {
        // The padding of base64 would make a secret look like a name.
        let may_be_padding = value.is_empty() && !is_upper_case || value.starts_with('=');
        if may_be_padding && value.bytes().all(|byte| byte == b'=') {
            return None;
        }
        value
    } else if is_certain || is_upper_case && after_name.trim_start().starts_with('=') {
        value_after_separator(name, after_name)?
    } else {
        return None;
    };
    let value = value.trim_start();
    let is_empty = matches!(value, "\"\"" | "''" | "{" | "[");
    Some(Assignment {
        name: name.trim_matches('"'),
        value: if is_empty { "" } else { value },
    })
}

/// The forms of INI, TOML, YAML and JSON.
fn value_after_separator<'a>(name: &str, after_name: &'a str) -> Option<&'a str> {
    if let Some(value) = after_name.trim_start().strip_prefix('=') {
        return Some(value);
    }
    let value = after_name.strip_prefix(':')?;
    let is_key = name.starts_with('"') || value.is_empty() || value.starts_with(' ');
    is_key.then_some(value)
}

fn name_at_start(statement: &str) -> Option<&str> {
    let is_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
    let length = if let Some(quoted) = statement.strip_prefix('"') {
        quoted.find('"')? + 2
    } else if statement.starts_with("//") || statement.starts_with('@') {
        // The names in an `.npmrc` have a registry or a scope in them.
        statement.find(|c| !is_name(c) && !"/:@".contains(c))?
    } else if statement.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        statement.find(|c| !is_name(c))?
    } else {
        return None;
    };
    (length <= MAX_NAME_LENGTH).then(|| &statement[..length])
}

/// A comment, a line of a key, or a value that a command has cut from its name.
fn unnamed_value(line: &str) -> Option<&str> {
    let value = without_margin(line).trim_start_matches('#').trim_start();
    let is_section = value.len() > 2
        && value.starts_with('[')
        && value.ends_with(']')
        && !value.contains([':', ',', '"']);
    let is_bare_name = value.contains('_')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    if is_section || is_bare_name || !value.contains(char::is_alphanumeric) {
        return None;
    }
    Some(value)
}

/// Without its indentation, and the sign that a diff gives it.
fn without_margin(line: &str) -> &str {
    line.strip_prefix(['+', '-']).unwrap_or(line).trim_start()
}

fn looks_like_framing(line: &str, scope: &Scope) -> bool {
    if without_margin(line).starts_with('#') {
        return false;
    }
    let is_tag = line.starts_with('<') && line.ends_with('>');
    let is_sentence = line.starts_with(char::is_uppercase)
        && line.ends_with(['.', ':'])
        && line.split(' ').nth(2).is_some();
    is_tag || is_sentence || names_a_file(line, scope)
}

fn is_known_framing(line: &str) -> bool {
    FRAMING.iter().any(|start| line.starts_with(start))
        || ERROR_ENDINGS.iter().any(|end| line.ends_with(end))
}

/// As a list of the files that match does, or of those that a patch has changed.
fn names_a_file(line: &str, scope: &Scope) -> bool {
    let path = without_any(line, &["A ", "M ", "D "]).trim_end_matches(':');
    if path.contains([' ', ':']) {
        return false;
    }
    // The paths of secret files are not stored between checkpoints, so they must not decide anything.
    let mut other_files = scope
        .paths
        .iter()
        .filter(|file| !names::is_secret_file(file));
    names::is_secret_file(path)
        || other_files.any(|file| names::file_name(file) == names::file_name(path))
}

/// The quote that `value` starts with, if it ends only in the `later` lines.
fn opened_quote(value: &str, later: &str) -> Option<char> {
    let quote = value.chars().next().filter(|c| "\"'`".contains(*c))?;
    (!closes(&value[1..], quote) && later.contains(quote)).then_some(quote)
}

fn closes(text: &str, quote: char) -> bool {
    let mut quotes = text.match_indices(quote);
    quotes.any(|(index, _)| !text[..index].ends_with('\\'))
}

fn without_any<'a>(text: &'a str, prefixes: &[&str]) -> &'a str {
    let mut stripped = prefixes.iter().filter_map(|start| text.strip_prefix(start));
    stripped.next().unwrap_or(text)
}
