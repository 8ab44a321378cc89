//! Text that says which files it comes from, as a patch does, or the output of `grep -r`.

use std::ops::Range;

use super::lines::{self, LineReader};
use super::names;
use super::scope::{Extent, Found, Scope, Selection};

/// The lines that belong to a heading.
#[derive(Clone, Copy, PartialEq)]
enum Body {
    /// Those with line numbers.
    Numbered,
    Diff,
    /// All, up to the next heading.
    Plain,
    /// As `Plain`, but another heading is sure to end it.
    Enclosed,
}

/// What stands before and after the path in a heading.
struct Heading {
    before: &'static str,
    after: &'static str,
    body: Body,
}

const fn heading(before: &'static str, after: &'static str, body: Body) -> Heading {
    Heading {
        before,
        after,
        body,
    }
}

const HEADINGS: [Heading; 11] = [
    heading("*** Add File: ", "", Body::Diff),
    heading("*** Update File: ", "", Body::Diff),
    heading("*** Delete File: ", "", Body::Diff),
    heading("+++ b/", "", Body::Diff),
    heading("+++ ", "", Body::Diff),
    heading("==> ", " <==", Body::Plain),
    heading("--- ", " ---", Body::Plain),
    heading("=== ", " ===", Body::Plain),
    heading("Content from @", ":", Body::Enclosed),
    heading("<path>", "</path>", Body::Numbered),
    heading("File: ", "", Body::Numbered),
];

const MAX_PATH_LENGTH: usize = 1024;

struct Section {
    /// `None` if its file is not wanted.
    scope: Option<Scope>,
    body: Body,
}

/// The files' text in `text`. `outer` is what its record says of it.
pub fn find(text: &str, outer: Option<&Scope>, selection: &Selection) -> Vec<Found> {
    let mut found = Vec::new();
    if outer.is_none() && !selection.may_be_named_in(text) {
        return found;
    }
    let mut reader = LineReader::new(text);
    let mut section: Option<Section> = None;
    for span in lines::spans(text) {
        let line = text[span.clone()].trim_end();
        if let Some(next) = section_headed_by(line, selection) {
            section = Some(next);
            continue;
        }
        if let Some(matched) = matched_line(line, outer, selection) {
            let rest = span.start + matched.prefix_length..span.end;
            found.extend(reader.read(rest, &matched.scope));
            continue;
        }
        if section
            .as_ref()
            .is_some_and(|open| ends(open.body, &text[span.clone()]))
        {
            section = None;
        }
        let mut scope = section.as_ref().and_then(|open| open.scope.as_ref());
        // A line of the file may look like a heading, so a heading never narrows what the record says.
        if scope.is_none() || outer.is_some_and(|outer| outer.extent == Extent::Everything) {
            scope = outer;
        }
        match scope.and_then(|scope| reader.read(span, scope)) {
            Some(value) => found.push(value),
            None => section = bare_heading(line, selection).or(section),
        }
    }
    found
}

/// The values of a text that is all from a file whose path is not known.
pub fn in_whole_file(text: &str) -> Vec<Found> {
    let scope = Scope {
        paths: [].into(),
        extent: Extent::Everything,
    };
    find_within(text, 0..text.len(), &scope)
}

/// The lines of `text` in `range`, all of which are in `scope`.
pub fn find_within(text: &str, range: Range<usize>, scope: &Scope) -> Vec<Found> {
    let mut reader = LineReader::new(&text[..range.end]);
    let mut found = Vec::new();
    for span in lines::spans(&text[range.clone()]) {
        found.extend(reader.read(range.start + span.start..range.start + span.end, scope));
    }
    found
}

fn section_headed_by(line: &str, selection: &Selection) -> Option<Section> {
    HEADINGS.iter().find_map(|heading| {
        let path = line.strip_prefix(heading.before)?;
        let path = path.strip_suffix(heading.after)?;
        // A diff may give a time after the path.
        let path = path.split('\t').next().unwrap_or(path);
        if path.contains('=') {
            return None;
        }
        let mut scope = selection.whole_file(path);
        // Nothing marks the end of such a section, and other output may follow it.
        if heading.body == Body::Plain && names::holds_variables(path) {
            scope = scope.map(|scope| scope.with_extent(Extent::Assignments));
        }
        Some(Section {
            scope,
            body: heading.body,
        })
    })
}

/// A path on a line of its own, under which a search lists the lines that match.
fn bare_heading(line: &str, selection: &Selection) -> Option<Section> {
    let path = line.strip_suffix(':').unwrap_or(line);
    if !looks_like_path(path) {
        return None;
    }
    Some(Section {
        scope: selection.whole_file(path),
        body: Body::Numbered,
    })
}

fn ends(body: Body, line: &str) -> bool {
    let goes_on = match body {
        Body::Numbered => {
            let is_framing = line.starts_with('<') || line == "--";
            is_framing || lines::line_number_length(line).is_some()
        }
        Body::Diff => {
            line.trim_end().is_empty()
                || line.starts_with(['+', '-', ' ', '@', '\\'])
                || line.starts_with("*** Move")
        }
        Body::Plain | Body::Enclosed => true,
    };
    !goes_on
}

/// A line that a search has printed after the path of its file.
struct MatchedLine {
    scope: Scope,
    prefix_length: usize,
}

fn matched_line(line: &str, outer: Option<&Scope>, selection: &Selection) -> Option<MatchedLine> {
    let unlabelled = line.strip_prefix("Output: ").unwrap_or(line);
    let first_word = unlabelled.split([' ', '\t', '=']).next()?;
    let first_word = &first_word[..first_word.floor_char_boundary(MAX_PATH_LENGTH)];
    // A line of context has hyphens where a match has colons, and a path may have hyphens too.
    for (index, separator) in first_word.match_indices([':', '-']) {
        let path = &unlabelled[..index];
        let rest = &unlabelled[index + 1..];
        let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let numbered = after_number.strip_prefix(separator);
        let content = match numbered {
            // A compiler gives a column too, and then its own words.
            Some(content) if after_number.len() < rest.len() && !starts_with_column(content) => {
                content
            }
            _ if lines::is_assignment(rest) && !rest.starts_with([' ', '-']) => rest,
            _ if outer.is_some() && separator == ":" && rest.starts_with('#') => rest,
            _ => continue,
        };
        let has_separator = path.get(2..).is_some_and(|end| end.contains(':'));
        if !has_separator
            && looks_like_path(path)
            && let Some(scope) = selection.whole_file(path)
        {
            return Some(MatchedLine {
                scope,
                prefix_length: line.len() - content.len(),
            });
        }
    }
    None
}

fn starts_with_column(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < text.len() && (rest.is_empty() || rest.starts_with(": ") || rest == ")")
}

fn looks_like_path(word: &str) -> bool {
    word.len() <= MAX_PATH_LENGTH
        && !word.contains([' ', '\t', '=', '"', '(', '<', '`'])
        && !word.starts_with('#')
        && word.contains(['.', '/', '_'])
}
