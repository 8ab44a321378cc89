//! The diff, the conversation and the files.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::frame::{pane, place, remark, selected};
use crate::model::age::brief_age;
use crate::service::inspect::browse::comparison::{DiffLine, FileDiff, LineKind};
use crate::service::inspect::browse::points::Point;
use crate::service::inspect::diff::FileStatus;
use crate::service::inspect::syntax::Token;
use crate::tui::app::{App, Pane, TabLabel};
use crate::tui::detail::{Basis, Detail, DiffRow, HunkId, Load, Part, Tab};
use crate::tui::text::{self, ACCENT, ADDED, FAINT, ID, PLAIN, REMOVED, SELECTED, STRONG, span};

const TABS: [(Tab, &str); 3] = [
    (Tab::Diff, " d Diff "),
    (Tab::Conversation, " c Conversation "),
    (Tab::Files, " f Files "),
];
/// The bar of the selected hunk, a line's number, and its sign.
const GUTTER_WIDTH: u16 = 7;
const MAX_SUMMARY_LINES: usize = 2;
const MAX_NOTICE_LINES: usize = 5;

pub fn draw(frame: &mut Frame, app: &mut App, area: Rect) {
    let tabs = tabs(app, area);
    let length = app.detail.length();
    let index = app.detail.cursor().index;
    let mut block = pane(app, Pane::Detail, tabs);
    if app.focus == Pane::Detail {
        block = block.title_bottom(place(index, length, ""));
    }
    let inside = block.inner(area);
    frame.render_widget(block, area);
    let Some(point) = app.timeline.point() else {
        return;
    };

    let heading = heading(&app.detail, point, usize::from(inside.width));
    let heading_height = Constraint::Length(heading.len() as u16);
    let [top, body] = Layout::vertical([heading_height, Constraint::Fill(1)]).areas(inside);
    frame.render_widget(Paragraph::new(heading), top);

    let has_focus = app.focus == Pane::Detail;
    let detail = &mut app.detail;
    match detail.tab {
        Tab::Conversation if is_ready(frame, body, &detail.messages) => {
            conversation(frame, detail, body)
        }
        Tab::Conversation => {}
        _ if !is_ready(frame, body, &detail.files) => {}
        _ if detail.files().is_empty() => {
            remark(frame, body, "No file differs. 'c' shows the conversation.")
        }
        Tab::Diff => diff(frame, detail, body, has_focus),
        Tab::Files => files(frame, detail, body, has_focus),
    }
}

fn tabs(app: &mut App, area: Rect) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    let mut x = area.x + 1;
    for (tab, label) in TABS {
        let width = label.len() as u16;
        app.tab_labels.push(TabLabel {
            tab,
            area: Rect::new(x, area.y, width, 1),
        });
        x += width;
        let style = if tab == app.detail.tab {
            SELECTED.patch(STRONG)
        } else {
            PLAIN
        };
        spans.push(span(label, style));
    }
    spans
}

fn heading(detail: &Detail, point: &Point, width: usize) -> Vec<Line<'static>> {
    let checkpoint = &point.checkpoint;
    let mut facts = vec![checkpoint.kind_and_turn()];
    facts.extend(
        checkpoint
            .head
            .branch
            .iter()
            .map(|branch| format!("on {branch}")),
    );
    facts.extend(point.marks.iter().cloned());
    let left = vec![
        span(checkpoint.id(), ID),
        span(format!("  {}", facts.join(", ")), FAINT),
    ];
    let mut lines = vec![text::spread(
        left,
        vec![span(brief_age(checkpoint.time), FAINT)],
        width,
    )];

    if detail.tab != Tab::Conversation {
        let summary = text::wrapped(&checkpoint.summary, "", width, STRONG);
        lines.extend(summary.into_iter().take(MAX_SUMMARY_LINES));
        let comparison = match &detail.basis {
            Basis::OwnChange => None,
            Basis::Marked(marked) => Some(format!("From {} to here", marked.checkpoint.id())),
            Basis::WorkingTree => Some("From here to the present files".to_owned()),
        };
        lines.extend(comparison.map(|text| text::line(text, STRONG.patch(ACCENT))));
        let notices = detail
            .notices
            .iter()
            .flat_map(|notice| text::wrapped(notice, "", width, FAINT));
        lines.extend(notices.take(MAX_NOTICE_LINES));
    }
    lines.push(Line::default());
    lines
}

/// If it is not, this says why.
fn is_ready<T>(frame: &mut Frame, area: Rect, load: &Load<T>) -> bool {
    match load {
        Load::Ready(_) => return true,
        Load::Pending => remark(frame, area, "Reading…"),
        Load::Failed(failure) => remark(frame, area, &failure.message),
    }
    false
}

fn conversation(frame: &mut Frame, detail: &mut Detail, area: Rect) {
    let width = usize::from(area.width);
    let length = detail.conversation(width).len();
    let shown = detail.cursor().show_in(area, length);
    frame.render_widget(
        Paragraph::new(detail.conversation(width)[shown].to_vec()),
        area,
    );
}

fn files(frame: &mut Frame, detail: &mut Detail, area: Rect, has_focus: bool) {
    let length = detail.length();
    let shown = detail.cursor().show_in(area, length);
    let index = detail.cursor().index;
    let mut rows = Vec::new();
    for each in shown {
        let row = file_row(&detail.files()[each], usize::from(area.width));
        if each == index && has_focus {
            rows.push(selected(row, has_focus));
        } else {
            rows.push(row);
        }
    }
    frame.render_widget(Paragraph::new(rows), area);
}

fn file_row(file: &FileDiff, width: usize) -> Line<'static> {
    let status = match file.status {
        FileStatus::Added => span("A ", ADDED),
        FileStatus::Deleted => span("D ", REMOVED),
        FileStatus::Modified => span("M ", ACCENT),
        FileStatus::TypeChanged => span("T ", ACCENT),
    };
    let counts = text::counts(file.count(LineKind::Added), file.count(LineKind::Removed));
    text::spread(
        vec![status, span(file.path.to_string(), STRONG)],
        counts,
        width,
    )
}

fn diff(frame: &mut Frame, detail: &mut Detail, area: Rect, has_focus: bool) {
    let length = detail.length();
    let shown = detail.cursor().show_in(area, length);
    let index = detail.cursor().index;
    let selected_hunk = if has_focus { detail.hunk_id() } else { None };
    for (each, row_area) in shown.zip(area.rows()) {
        let DiffRow { file, part } = detail.rows[each];
        let diff = &detail.files()[file];
        let is_cursor = each == index && has_focus;
        let [gutter, rest] =
            Layout::horizontal([Constraint::Length(GUTTER_WIDTH), Constraint::Fill(1)])
                .areas(row_area);
        match part {
            Part::Name if is_cursor => {
                frame.render_widget(
                    selected(file_row(diff, usize::from(area.width)), has_focus),
                    row_area,
                );
            }
            Part::Name => frame.render_widget(file_row(diff, usize::from(area.width)), row_area),
            Part::Remark => {
                frame.render_widget(text::line(diff.remark.unwrap_or_default(), FAINT), rest)
            }
            Part::Gap => {}
            Part::Line { hunk, line } => {
                let id = HunkId { file, hunk };
                let content = &diff.hunks[hunk].lines[line];
                frame.render_widget(gutter_of(content, selected_hunk == Some(id)), gutter);
                let tokens = detail.colours.get(&id).and_then(|lines| lines.get(line));
                frame.render_widget(
                    Paragraph::new(code(content, tokens)).scroll((0, detail.shift)),
                    rest,
                );
            }
        }
        if is_cursor {
            frame.buffer_mut().set_style(gutter, SELECTED);
        }
    }
}

fn gutter_of(line: &DiffLine, is_in_selected_hunk: bool) -> Line<'static> {
    let bar = if is_in_selected_hunk { "▌" } else { " " };
    let number = line.number;
    let numbered = match line.kind {
        LineKind::Context => span(format!("{number:>4}  "), FAINT),
        LineKind::Added => span(format!("{number:>4}+ "), ADDED.patch(STRONG)),
        LineKind::Removed => span(format!("{number:>4}- "), REMOVED.patch(STRONG)),
    };
    Line::from(vec![span(bar, ACCENT), numbered])
}

/// A removed line is all red. In an added one, whatever has no colour of its own is green.
fn code(line: &DiffLine, tokens: Option<&Vec<Token>>) -> Line<'static> {
    let plain = match line.kind {
        LineKind::Context => PLAIN,
        LineKind::Added => ADDED,
        LineKind::Removed => return text::line(&line.text, REMOVED),
    };
    let Some(tokens) = tokens else {
        return text::line(&line.text, plain);
    };
    let styled = |token: &Token| span(&token.text, plain.patch(text::syntax_style(token.class)));
    tokens.iter().map(styled).collect()
}
