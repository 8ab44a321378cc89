//! Stored text as it goes on the screen, and the styles of the screen.
//!
//! Only the terminal's own palette is used, and no background, so a light theme works as well as a dark one.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::Changes;
use crate::model::text::{ELLIPSIS, printable};
use crate::service::inspect::syntax::SyntaxClass;

pub const PLAIN: Style = Style::new();
pub const ID: Style = Style::new().yellow();
pub const ADDED: Style = Style::new().green();
pub const REMOVED: Style = Style::new().red();
pub const ACCENT: Style = Style::new().cyan();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const SELECTED: Style = Style::new().reversed();

const TAB: &str = "    ";

pub fn syntax_style(class: SyntaxClass) -> Style {
    match class {
        SyntaxClass::Plain => PLAIN,
        SyntaxClass::Comment => FAINT,
        SyntaxClass::String | SyntaxClass::Constant => ACCENT,
        SyntaxClass::Keyword => Style::new().magenta(),
        SyntaxClass::Name => STRONG,
    }
}

/// Every text that is not our own goes through here, so that the terminal obeys nothing in it.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    let shown = printable(text.as_ref())
        .replace('\t', TAB)
        .replace('\n', " ");
    Span::styled(shown, style)
}

pub fn line(text: impl AsRef<str>, style: Style) -> Line<'static> {
    Line::from(span(text, style))
}

/// `text` on as many lines of `width` columns as it needs, each after `indent`.
pub fn wrapped(text: &str, indent: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let text = printable(text).replace('\t', TAB);
    let options = textwrap::Options::new(width.max(indent.len() + 1))
        .initial_indent(indent)
        .subsequent_indent(indent);
    let lines = textwrap::wrap(&text, options).into_iter();
    lines.map(|each| line(each, style)).collect()
}

/// `left`, cut or padded so that `right` ends at `width`.
pub fn spread(left: Vec<Span<'static>>, right: Vec<Span<'static>>, width: usize) -> Line<'static> {
    let right_width: usize = right.iter().map(Span::width).sum();
    let gap = usize::from(right_width > 0);
    let mut room = width.saturating_sub(right_width + gap);
    let mut spans = Vec::new();
    for part in left {
        let fitted = fit(&part.content, room);
        room -= fitted.width().min(room);
        spans.push(Span::styled(fitted, part.style));
    }
    spans.push(Span::raw(" ".repeat(room + gap)));
    spans.extend(right);
    Line::from(spans)
}

fn fit(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut fitted = String::new();
    let mut used = 1;
    for character in text.chars() {
        used += character.width().unwrap_or(0);
        if used > width {
            break;
        }
        fitted.push(character);
    }
    if width > 0 {
        fitted.push(ELLIPSIS);
    }
    fitted
}

/// As in ` +10 -2`.
pub fn counts(added: u64, removed: u64) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    if added > 0 {
        spans.push(span(format!(" +{added}"), ADDED));
    }
    if removed > 0 {
        spans.push(span(format!(" -{removed}"), REMOVED));
    }
    spans
}

/// The lines that changed, or the files if no lines were counted.
pub fn size(changes: &Changes) -> Vec<Span<'static>> {
    let spans = counts(
        changes.insertions.unwrap_or(0),
        changes.deletions.unwrap_or(0),
    );
    if spans.is_empty() && changes.files > 0 {
        return vec![span(format!(" {}f", changes.files), FAINT)];
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_its_width_whatever_its_characters() {
        for text in [
            "",
            "short",
            "日本語のとても長いプロンプトです",
            "a\x1b[2J\tb\nc and much more",
        ] {
            for width in 4..30 {
                let row = spread(vec![span(text, PLAIN)], vec![span("3m", PLAIN)], width);
                assert_eq!(row.width(), width, "{text:?}");
                assert!(!row.to_string().contains(char::is_control));
            }
        }
    }
}
