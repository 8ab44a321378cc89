//! The box in the middle of the screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::frame::{selected, title};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::dialog::{Dialog, Menu};
use crate::tui::keys::{self, Section};
use crate::tui::plan::Plan;
use crate::tui::text::{self, ACCENT, FAINT, PLAIN, STRONG, span};

const MAX_WIDTH: u16 = 100;
/// The border and the padding, on both sides.
const MARGINS: u16 = 4;
const BORDERS: u16 = 2;
/// The help has two columns if there is room for them.
const HELP_COLUMN_WIDTH: usize = 36;

struct Content {
    title: String,
    lines: Vec<Line<'static>>,
}

pub fn draw(frame: &mut Frame, app: &mut App, area: Rect) {
    let Some(dialog) = &app.dialog else {
        return;
    };
    let width = area.width.saturating_sub(2).min(MAX_WIDTH);
    let Content { title: name, lines } =
        content(dialog, usize::from(width.saturating_sub(MARGINS)));
    let needed = u16::try_from(lines.len()).unwrap_or(u16::MAX);
    let height = needed.saturating_add(BORDERS).min(area.height);
    let hidden = needed.saturating_sub(height.saturating_sub(BORDERS));
    if let Dialog::Menu(menu) = dialog {
        app.dialog_scroll = menu.selected as u16;
    }
    app.dialog_scroll = app.dialog_scroll.min(hidden);

    let mut block = Block::bordered()
        .border_type(BorderType::Double)
        .border_style(ACCENT)
        .padding(Padding::horizontal(1))
        .title(title(&name));
    if let below @ 1.. = hidden - app.dialog_scroll {
        block = block.title_bottom(Line::from(format!(" {below} more below ")).right_aligned());
    }
    let place = area.centered(Constraint::Length(width), Constraint::Length(height));
    frame.render_widget(Clear, place);
    frame.render_widget(
        Paragraph::new(lines)
            .block(block)
            .scroll((app.dialog_scroll, 0)),
        place,
    );
}

fn content(dialog: &Dialog, width: usize) -> Content {
    let titled = |title: &str, lines| Content {
        title: title.to_owned(),
        lines,
    };
    match dialog {
        Dialog::Help => titled("Keys", help(width)),
        Dialog::Menu(menu) => titled(&menu.title, menu_lines(menu, width)),
        Dialog::Name { source, text } => {
            let prompt = text::line(format!("Name of the new session: {text}_"), PLAIN);
            titled(&format!("Fork {}", source.checkpoint.id()), vec![prompt])
        }
        Dialog::Planning => titled(
            "Plan",
            vec![text::line("Working out what this would do…", FAINT)],
        ),
        Dialog::Working => titled("Working", vec![text::line("Changing the files…", FAINT)]),
        Dialog::Confirm { action, plan } => {
            let mut lines = plan_lines(plan, width);
            lines.push(Line::default());
            lines.extend(text::wrapped(way_back(action), "", width, FAINT));
            let title = if plan.has_changed {
                "The plan has changed meanwhile"
            } else {
                "Plan"
            };
            titled(title, lines)
        }
        Dialog::Report(report) => titled("Result", plan_lines(report, width)),
    }
}

fn way_back(action: &Action) -> &'static str {
    match action {
        Action::Undo => "'U' reverses it.",
        Action::TakeBackFork(_) => "'F' forks again.",
        Action::Fork(..) => "'u' takes it back.",
        Action::Leave(_) => "The present state is saved first, and the way back is printed.",
        Action::Restore(..) | Action::Revert(..) | Action::Hunk(_) | Action::Redo => {
            "The present state is saved first, and 'u' brings it back."
        }
    }
}

fn plan_lines(plan: &Plan, width: usize) -> Vec<Line<'static>> {
    let mut lines = text::wrapped(&plan.headline, "", width, STRONG);
    lines.push(Line::default());
    for line in &plan.lines {
        if line.width() <= width {
            lines.push(line.clone());
        } else {
            let style = line.spans.last().map_or(PLAIN, |span| span.style);
            lines.extend(text::wrapped(&line.to_string(), "", width, style));
        }
    }
    lines
}

fn menu_lines(menu: &Menu, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for (index, item) in menu.items.iter().enumerate() {
        let spans = vec![
            span(format!("{}  ", item.key), STRONG.patch(ACCENT)),
            span(&item.label, PLAIN),
        ];
        let row = text::spread(spans, Vec::new(), width);
        if index == menu.selected {
            lines.push(selected(row, true));
        } else {
            lines.push(row);
        }
    }
    lines
}

fn help(width: usize) -> Vec<Line<'static>> {
    let [moving, looking, acting] = keys::HELP.map(|section| help_section(&section));
    let others = [looking, vec![Line::default()], acting].concat();
    if width < 2 * HELP_COLUMN_WIDTH {
        return [moving, vec![Line::default()], others].concat();
    }
    let mut lines = Vec::new();
    for (index, right) in others.into_iter().enumerate() {
        let left = moving.get(index).cloned().unwrap_or_default();
        let mut line = text::spread(left.spans, Vec::new(), HELP_COLUMN_WIDTH);
        line.spans.extend(right.spans);
        lines.push(line);
    }
    lines
}

fn help_section(section: &Section) -> Vec<Line<'static>> {
    let widths = section.keys.iter().map(|[keys, _]| keys.chars().count());
    let key_width = widths.max().unwrap_or(0) + 2;
    let mut lines = vec![text::line(section.title, STRONG)];
    for [keys, effect] in section.keys {
        lines.push(Line::from(vec![
            span(format!("{keys:key_width$}"), ACCENT),
            span(effect, PLAIN),
        ]));
    }
    lines
}
