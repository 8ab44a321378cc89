//! The panes side by side, and the keys below them.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span};

use super::{detail, dialog, timeline};
use crate::tui::app::{App, PANES, Pane};
use crate::tui::detail::Tab;
use crate::tui::dialog::Dialog;
use crate::tui::text::{self, ACCENT, PLAIN, STRONG};

/// A narrower terminal shows only the side that has the focus.
const MIN_WIDTH_FOR_BOTH: u16 = 60;
const MAX_LEFT_WIDTH: u16 = 64;
const BORDERS: u16 = 2;

/// Each key with what it does.
type Hints = &'static [[&'static str; 2]];

pub fn all(frame: &mut Frame, app: &mut App, uses_colour: bool) {
    let [panes, foot] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
    for pane in PANES {
        app.cursor(pane).hide();
    }
    app.tab_labels.clear();

    let has_room = panes.width >= MIN_WIDTH_FOR_BOTH && !app.is_zoomed;
    if has_room {
        let left_width = (panes.width / 5 * 2 + 2).min(MAX_LEFT_WIDTH);
        let [left, right] =
            Layout::horizontal([Constraint::Length(left_width), Constraint::Fill(1)]).areas(panes);
        left_side(frame, app, left);
        detail::draw(frame, app, right);
    } else if app.focus == Pane::Detail {
        detail::draw(frame, app, panes);
    } else {
        left_side(frame, app, panes);
    }
    dialog::draw(frame, app, panes);
    frame.render_widget(foot_line(app, usize::from(foot.width)), foot);

    if !uses_colour {
        for cell in &mut frame.buffer_mut().content {
            cell.fg = Color::Reset;
        }
    }
}

fn left_side(frame: &mut Frame, app: &mut App, area: Rect) {
    let sessions = u16::try_from(app.timeline.tips().len().max(1)).unwrap_or(u16::MAX);
    let share = if app.focus == Pane::Sessions { 2 } else { 3 };
    let height = sessions.saturating_add(BORDERS).min(area.height / share);
    let [top, bottom] =
        Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    timeline::sessions(frame, app, top);
    timeline::points(frame, app, bottom);
}

fn foot_line(app: &App, width: usize) -> Line<'static> {
    let mut left = Vec::new();
    let mut right = Vec::new();
    if app.dialog.is_none() && !is_typing(app) {
        right = spans_of(&[["?", "keys"], ["q", "quit"]]);
    }
    if let Some(message) = &app.message
        && app.dialog.is_none()
    {
        left.push(text::span(format!(" {message}"), STRONG));
        return text::spread(left, right, width);
    }
    let mut room = width.saturating_sub(right.iter().map(Span::width).sum::<usize>() + 1);
    for hint in hints(app) {
        let spans = spans_of(&[*hint]);
        let Some(rest) = room.checked_sub(spans.iter().map(Span::width).sum()) else {
            break;
        };
        room = rest;
        left.extend(spans);
    }
    text::spread(left, right, width)
}

fn spans_of(hints: &[[&str; 2]]) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    for [key, effect] in hints {
        spans.push(text::span(format!(" {key}"), STRONG.patch(ACCENT)));
        spans.push(text::span(format!(" {effect} "), PLAIN));
    }
    spans
}

fn is_typing(app: &App) -> bool {
    app.timeline
        .search
        .as_ref()
        .is_some_and(|search| search.is_typing)
}

/// The most useful first, since a narrow screen shows only some.
fn hints(app: &App) -> Hints {
    match &app.dialog {
        Some(Dialog::Confirm { .. }) => &[["Enter", "do it"], ["Esc", "cancel"], ["↑↓", "scroll"]],
        Some(Dialog::Menu(_) | Dialog::Name { .. }) => {
            &[["Enter", "show the plan"], ["Esc", "cancel"]]
        }
        Some(Dialog::Help | Dialog::Report(_)) => &[["Esc", "close"], ["↑↓", "scroll"]],
        Some(Dialog::Planning) => &[["Esc", "cancel"]],
        Some(Dialog::Working) => &[],
        None if is_typing(app) => &[
            ["↑↓", "select"],
            ["Enter", "go there"],
            ["Tab", "read it"],
            ["Esc", "close"],
        ],
        None if app.focus == Pane::Sessions => &[
            ["↑↓", "select"],
            ["Enter", "its turns"],
            ["/", "search"],
            ["a", "resume"],
        ],
        None if app.picking.is_some() && app.focus == Pane::Points => &[
            ["Enter", "restore this"],
            ["↑↓", "select"],
            ["/", "search"],
            ["w", "against files"],
            ["Esc", "cancel"],
        ],
        None if app.focus == Pane::Points => &[
            ["r", "restore"],
            ["v", "revert"],
            ["u", "undo"],
            ["/", "search"],
            ["m", "compare"],
            ["Tab", "pane"],
            ["a", "resume"],
            ["F", "fork"],
            ["s", "steps"],
        ],
        None => match app.detail.tab {
            Tab::Diff => &[
                ["n p", "hunk"],
                ["r", "restore"],
                ["v", "revert"],
                ["u", "undo"],
                ["z", "widen"],
                ["Esc", "back"],
            ],
            Tab::Files => &[
                ["Enter", "its diff"],
                ["r", "restore"],
                ["v", "revert"],
                ["u", "undo"],
                ["Esc", "back"],
            ],
            Tab::Conversation => &[
                ["↑↓", "scroll"],
                ["z", "widen"],
                ["a", "resume"],
                ["Esc", "back"],
            ],
        },
    }
}
