//! The list of sessions, and the list of turns.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::frame::{pane, place, remark, selected, title};
use crate::model::Checkpoint;
use crate::model::age::brief_age;
use crate::service::inspect::browse::points::{Point, Rows};
use crate::tui::app::{App, Pane};
use crate::tui::detail::Basis;
use crate::tui::text::{self, ACCENT, ADDED, FAINT, ID, PLAIN, STRONG, span};

/// From this width on, a row has room for more than its title.
const WIDE: usize = 50;
const NO_CHECKPOINTS: &str = "No checkpoints yet. 'git checkpoint enable --global' saves every turn of your agents, and they appear here as they happen.";

pub fn sessions(frame: &mut Frame, app: &mut App, area: Rect) {
    let length = app.timeline.tips().len();
    let index = app.timeline.session_cursor.index;
    let block = pane(app, Pane::Sessions, title("Sessions")).title_bottom(place(index, length, ""));
    let inside = block.inner(area);
    frame.render_widget(block, area);

    let mut rows = Vec::new();
    for shown in app.timeline.session_cursor.show_in(inside, length) {
        let row = session_row(app, &app.timeline.tips()[shown], usize::from(inside.width));
        if shown == index {
            rows.push(selected(row, app.focus == Pane::Sessions));
        } else {
            rows.push(row);
        }
    }
    frame.render_widget(Paragraph::new(rows), inside);
}

fn session_row(app: &App, tip: &Checkpoint, width: usize) -> Line<'static> {
    let label = tip.session_label();
    let star = if app.timeline.is_current(tip) {
        "* "
    } else {
        "  "
    };
    let mut left = vec![span(star, ADDED)];
    let mut right = Vec::new();
    let summary = app.timeline.summaries.get(&label);
    match summary {
        Some(summary) => {
            if let Some(remote) = &tip.remote {
                left.push(span(format!("{remote}: "), ID));
            }
            // A fork has its parent's title.
            if summary.parent.is_some() {
                left.push(span(format!("{}: ", tip.session), ID));
            }
            left.push(span(&summary.title, PLAIN));
            if width >= WIDE {
                right.push(span(summary.agent.as_deref().unwrap_or_default(), FAINT));
                right.extend(text::size(&summary.changes));
            }
        }
        None => left.push(span(&label, ID)),
    }
    if summary.is_some_and(|summary| summary.running) {
        right.push(span(" live", ADDED));
    } else {
        right.push(span(format!(" {:>3}", brief_age(tip.time)), FAINT));
    }
    text::spread(left, right, width)
}

pub fn points(frame: &mut Frame, app: &mut App, area: Rect) {
    let length = app.timeline.points().len();
    let index = app.timeline.cursor().index;
    let has_more = app.timeline.search.is_none()
        && app
            .timeline
            .loaded
            .as_ref()
            .is_some_and(|loaded| loaded.limit == length);
    let foot = place(index, length, if has_more { "+" } else { "" });
    let block = pane(app, Pane::Points, title(&points_title(app))).title_bottom(foot);
    let inside = block.inner(area);
    frame.render_widget(block, area);

    let mut rows = Vec::new();
    for shown in app.timeline.cursor().show_in(inside, length) {
        let row = point_row(
            app,
            &app.timeline.points()[shown],
            usize::from(inside.width),
        );
        if shown == index {
            rows.push(selected(row, app.focus == Pane::Points));
        } else {
            rows.push(row);
        }
    }
    if rows.is_empty() {
        remark(frame, inside, why_empty(app));
    }
    frame.render_widget(Paragraph::new(rows), inside);
}

fn points_title(app: &App) -> String {
    if let Some(search) = &app.timeline.search {
        let caret = if search.is_typing { "_" } else { "" };
        return format!("Search: {}{caret}", search.text);
    }
    let rows = match app.timeline.rows {
        Rows::Turns => "Turns",
        Rows::Steps => "Steps",
    };
    match app.timeline.session() {
        Some(tip) => format!("{rows} of {}", tip.session_label()),
        None => rows.to_owned(),
    }
}

fn why_empty(app: &App) -> &'static str {
    let timeline = &app.timeline;
    match &timeline.search {
        Some(search) if search.text.trim().is_empty() => {
            "Type words from a prompt, an answer or a tool's call."
        }
        Some(search) if search.is_answered => "Nothing matches.",
        Some(_) => "Searching. The first search builds an index, which can take a while.",
        None if timeline.sessions.is_some() && timeline.tips().is_empty() => NO_CHECKPOINTS,
        None => "",
    }
}

fn point_row(app: &App, point: &Point, width: usize) -> Line<'static> {
    let checkpoint = &point.checkpoint;
    let is_marked = matches!(&app.detail.basis, Basis::Marked(marked) if marked.is_same_row(point));
    let sign = if is_marked {
        span("m", STRONG.patch(ACCENT))
    } else if point.is_position {
        span("*", ADDED)
    } else {
        span(" ", PLAIN)
    };
    // As in selectors, `t7` is a turn and `@7` a checkpoint.
    let name = match checkpoint.turn_number {
        Some(number) if point.stands_for_turn() => format!("t{number}"),
        _ => format!("@{}", checkpoint.number),
    };
    let mut left = vec![sign, span(format!("{name:>3} "), ID)];
    let style = if point.is_undone { FAINT } else { PLAIN };
    left.push(span(&checkpoint.summary, style));

    let mut right = Vec::new();
    if let Some(first) = point.marks.first() {
        let marks = if width >= WIDE {
            point.marks.join(" ")
        } else {
            first.clone()
        };
        right.push(span(marks, ACCENT));
    }
    if width >= WIDE || point.marks.is_empty() {
        right.extend(text::size(&checkpoint.changes));
    }
    // What a search has found is from many sessions, and its age tells them apart.
    if width >= WIDE || app.timeline.search.is_some() {
        right.push(span(format!(" {:>3}", brief_age(checkpoint.time)), FAINT));
    }
    text::spread(left, right, width)
}
