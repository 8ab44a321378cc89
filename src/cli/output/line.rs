//! A line of output as spans of text, each with a tone.
//!
//! A `Line` holds no escape sequence, and is not `Display`: only `Out` turns it into bytes, so stored text cannot
//! pass for colour.

use std::fmt::Display;

use unicode_width::UnicodeWidthStr;

use crate::model::text::{ELLIPSIS, printable};

/// What a piece of text is, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Id,
    Added,
    Removed,
    Accent,
    Faint,
    Strong,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub tone: Tone,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    spans: Vec<Span>,
}

/// A `Line` made of strings and other lines: `spans!["Created ", paint(Tone::Id, id), ": ", &summary]`.
macro_rules! spans {
    ($($part:expr),+ $(,)?) => {{
        let mut line = $crate::cli::output::Line::default();
        $(line.push($part);)+
        line
    }};
}
pub(in crate::cli) use spans;

/// `text` in one tone.
pub fn paint(tone: Tone, text: impl Display) -> Line {
    let text = text.to_string();
    Line {
        spans: vec![Span { tone, text }],
    }
}

impl Line {
    /// `parts` with `separator` between them.
    pub fn join(parts: impl IntoIterator<Item = impl Into<Line>>, separator: &str) -> Self {
        let mut line = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                line.push(separator);
            }
            line.push(part);
        }
        line
    }

    /// Appends a string or another line.
    pub fn push(&mut self, part: impl Into<Line>) {
        for span in part.into().spans {
            match self.spans.last_mut() {
                Some(last) if last.tone == Tone::Plain && span.tone == Tone::Plain => {
                    last.text.push_str(&span.text);
                }
                _ => self.spans.push(span),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spans.iter().all(|span| span.text.is_empty())
    }

    pub(super) fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The number of terminal columns that the line takes when it is printed.
    pub(super) fn width(&self) -> usize {
        let widths = self.spans.iter().map(|span| printable(&span.text).width());
        widths.sum()
    }

    /// Cuts the line to at most `limit` terminal columns, of which the last says that it was cut.
    pub fn shorten(&mut self, limit: usize) {
        if self.width() <= limit {
            return;
        }
        while self.width() >= limit
            && let Some(last) = self.spans.last_mut()
        {
            if last.text.pop().is_none() {
                self.spans.pop();
            }
        }
        if let Some(last) = self.spans.last_mut() {
            last.text.push(ELLIPSIS);
        }
    }

    /// Removes the plain white space at the end.
    pub(super) fn trim_end(&mut self) {
        if let Some(last) = self.spans.last_mut()
            && last.tone == Tone::Plain
        {
            last.text.truncate(last.text.trim_end().len());
        }
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        let tone = Tone::Plain;
        Self {
            spans: vec![Span { tone, text }],
        }
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Line {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Line> for Line {
    fn from(line: &Line) -> Self {
        line.clone()
    }
}
