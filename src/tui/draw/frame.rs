//! The border of a pane, and the rows inside it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};

use crate::tui::app::{App, Pane};
use crate::tui::text::{self, ACCENT, FAINT, PLAIN, SELECTED, STRONG};

/// The pane with the focus has a thick border, which shows without colour too.
pub fn pane(app: &App, pane: Pane, title: Vec<Span<'static>>) -> Block<'static> {
    let block = Block::bordered().title(Line::from(title).style(PLAIN.not_dim()));
    if app.focus == pane {
        return block.border_type(BorderType::Thick).border_style(ACCENT);
    }
    block.border_type(BorderType::Rounded).border_style(FAINT)
}

pub fn title(text: &str) -> Vec<Span<'static>> {
    vec![text::span(format!(" {text} "), STRONG)]
}

/// As in `3 of 12`, for the foot of a pane.
pub fn place(index: usize, length: usize, suffix: &str) -> Line<'static> {
    if length == 0 {
        return Line::default();
    }
    Line::from(format!(" {} of {length}{suffix} ", index + 1)).right_aligned()
}

/// The selected row of a list. Its own colours would become backgrounds, so it loses them.
pub fn selected(mut row: Line<'static>, has_focus: bool) -> Line<'static> {
    if !has_focus {
        return row.patch_style(STRONG.underlined());
    }
    for span in &mut row.spans {
        span.style = PLAIN;
    }
    row.style(SELECTED)
}

/// What a pane says in place of its rows.
pub fn remark(frame: &mut Frame, area: Rect, remark: &str) {
    let lines = text::wrapped(remark, " ", usize::from(area.width), FAINT);
    frame.render_widget(Paragraph::new(lines), area);
}
