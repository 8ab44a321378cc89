//! What each key and click does.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::actions::{Action, Choice};
use super::app::{App, PANES, Pane};
use super::detail::{Basis, Tab};
use super::dialog::Dialog;
use super::keys::{self, Command};
use super::loading::Loader;
use super::menus;
use super::timeline::Search;
use crate::model::text::one_line;
use crate::service::inspect::browse::points::{Point, Rows};

const WHEEL_LINES: isize = 3;
const DIALOG_PAGE: isize = 10;
const MAX_TYPED_LENGTH: usize = 200;

pub fn handle(app: &mut App, loader: &mut Loader, event: Event) {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => on_key(app, loader, key),
        Event::Mouse(mouse) => on_mouse(app, mouse),
        Event::Paste(pasted) => {
            if let Some(text) = text_being_typed(app) {
                *text = one_line(&format!("{text}{pasted}"), MAX_TYPED_LENGTH);
            }
        }
        _ => {}
    }
}

fn on_key(app: &mut App, loader: &mut Loader, key: KeyEvent) {
    app.message = None;
    if keys::is_interrupt(key) {
        app.is_leaving = true;
        return;
    }
    if let Some(text) = text_being_typed(app) {
        if let Some(character) = keys::typed(key) {
            if text.len() < MAX_TYPED_LENGTH {
                text.push(character);
            }
            return;
        }
        if key.code == KeyCode::Backspace {
            text.pop();
            return;
        }
    }
    if let Some(dialog) = app.dialog.take() {
        in_dialog(app, loader, dialog, key);
    } else if let Some(command) = keys::command(key) {
        run(app, loader, command);
    }
}

fn text_being_typed(app: &mut App) -> Option<&mut String> {
    match &mut app.dialog {
        Some(Dialog::Name { text, .. }) => Some(text),
        Some(_) => None,
        None => {
            let search = app.timeline.search.as_mut();
            search
                .filter(|search| search.is_typing)
                .map(|search| &mut search.text)
        }
    }
}

/// The dialog closes unless it is put back.
fn in_dialog(app: &mut App, loader: &Loader, dialog: Dialog, key: KeyEvent) {
    let command = keys::command(key);
    let typed = keys::typed(key);
    let cancels = matches!(command, Some(Command::Back | Command::Quit));
    let confirms = command == Some(Command::Open);
    match dialog {
        Dialog::Working => app.dialog = Some(dialog),
        Dialog::Planning if cancels => loader.cancel_plan(),
        _ if cancels => {}
        Dialog::Help if confirms || command == Some(Command::Help) => {}
        Dialog::Report(_) if confirms => {}
        Dialog::Confirm { .. } if typed == Some('n') => {}
        Dialog::Confirm { action, plan } if confirms || typed == Some('y') => match *action {
            Action::Leave(choice) => {
                app.choice = Some(choice);
                app.is_leaving = true;
            }
            action => {
                app.open(Dialog::Working);
                loader.carry_out(action, plan);
            }
        },
        Dialog::Name { source, text } if confirms => plan(app, loader, Action::Fork(*source, text)),
        Dialog::Menu(mut menu) => {
            let mut chosen = menu.items.iter().position(|item| Some(item.key) == typed);
            if confirms {
                chosen = Some(menu.selected);
            }
            if let Some(index) = chosen {
                plan(app, loader, menu.items.swap_remove(index).action);
                return;
            }
            if let Some(Command::Move(distance)) = command {
                menu.selected = menu
                    .selected
                    .saturating_add_signed(distance)
                    .min(menu.items.len() - 1);
            }
            app.dialog = Some(Dialog::Menu(menu));
        }
        dialog => {
            app.dialog = Some(dialog);
            match command {
                Some(Command::Move(distance)) => scroll_dialog(app, distance),
                Some(Command::Page(direction)) => scroll_dialog(app, direction * DIALOG_PAGE),
                _ => {}
            }
        }
    }
}

fn scroll_dialog(app: &mut App, distance: isize) {
    let scroll = usize::from(app.dialog_scroll).saturating_add_signed(distance);
    app.dialog_scroll = u16::try_from(scroll).unwrap_or(u16::MAX);
}

fn plan(app: &mut App, loader: &Loader, action: Action) {
    app.timeline.is_pinned = true;
    app.open(Dialog::Planning);
    loader.plan(action);
}

fn run(app: &mut App, loader: &mut Loader, command: Command) {
    match command {
        Command::Move(distance) => move_in(app, app.focus, distance),
        Command::Page(direction) => {
            let height = app.cursor(app.focus).height() as isize;
            scroll_in(app, app.focus, direction * height);
        }
        Command::Scroll(direction) => scroll_in(app, Pane::Detail, direction * WHEEL_LINES),
        Command::Shift(columns) => {
            app.detail.shift = app.detail.shift.saturating_add_signed(columns)
        }
        Command::Hunk(direction) => {
            focus(app, Pane::Detail);
            app.detail.go_to_hunk(direction);
        }
        Command::Focus(direction) => {
            let index = PANES
                .iter()
                .position(|pane| *pane == app.focus)
                .unwrap_or(0);
            let next = (index as isize + direction).rem_euclid(PANES.len() as isize);
            focus(app, PANES[next as usize]);
        }
        Command::Open => open(app, loader),
        Command::Back => back(app, loader),
        Command::Show(tab) => app.detail.tab = tab,
        Command::Zoom if app.is_zoomed => focus(app, Pane::Points),
        Command::Zoom => {
            focus(app, Pane::Detail);
            app.is_zoomed = true;
        }
        Command::Steps => {
            app.timeline.rows = match app.timeline.rows {
                Rows::Turns => Rows::Steps,
                Rows::Steps => Rows::Turns,
            };
        }
        Command::Search => {
            focus(app, Pane::Points);
            app.timeline
                .search
                .get_or_insert_with(Search::default)
                .is_typing = true;
        }
        Command::Undo => {
            let action = app
                .last_fork
                .clone()
                .map_or(Action::Undo, Action::TakeBackFork);
            plan(app, loader, action);
        }
        Command::Redo => plan(app, loader, Action::Redo),
        Command::Help => app.open(Dialog::Help),
        Command::Quit => app.is_leaving = true,
        Command::Mark
        | Command::WithFiles
        | Command::Restore
        | Command::Revert
        | Command::Fork
        | Command::Resume => match app.timeline.point().cloned() {
            Some(point) => run_on(app, loader, command, point),
            None => app.message = Some("No turn is selected".to_owned()),
        },
    }
}

/// The commands that need a selected point.
fn run_on(app: &mut App, loader: &mut Loader, command: Command, point: Point) {
    match command {
        Command::Mark => {
            let is_marked =
                matches!(&app.detail.basis, Basis::Marked(marked) if marked.is_same_row(&point));
            let basis = if is_marked {
                Basis::OwnChange
            } else {
                app.message = Some("Marked. Now select the point to compare it with.".to_owned());
                Basis::Marked(Box::new(point))
            };
            compare_with(app, loader, basis);
        }
        Command::WithFiles if matches!(app.detail.basis, Basis::WorkingTree) => {
            compare_with(app, loader, Basis::OwnChange);
        }
        Command::WithFiles => compare_with(app, loader, Basis::WorkingTree),
        Command::Restore if app.picking.is_some() => pick(app, loader, &point),
        Command::Restore | Command::Revert => {
            let mut menu = if command == Command::Restore {
                menus::restore(app, point)
            } else {
                menus::revert(app, point)
            };
            // A lone choice is what is meant only if the screen shows the point's own change.
            let is_obvious =
                command == Command::Restore || matches!(app.detail.basis, Basis::OwnChange);
            if menu.items.len() == 1 && is_obvious {
                plan(app, loader, menu.items.remove(0).action);
            } else {
                app.open(Dialog::Menu(menu));
            }
        }
        Command::Fork => app.open(Dialog::Name {
            source: Box::new(point),
            text: String::new(),
        }),
        _ => app.open(Dialog::Menu(menus::resume(&point))),
    }
}

fn pick(app: &mut App, loader: &Loader, point: &Point) {
    if let Some(mut request) = app.picking.clone() {
        request.id = Some(point.checkpoint.id());
        plan(app, loader, Action::Leave(Choice::Restore(request)));
    }
}

fn compare_with(app: &mut App, loader: &mut Loader, basis: Basis) {
    app.detail.basis = basis;
    if app.detail.tab == Tab::Conversation {
        app.detail.tab = Tab::Diff;
    }
    loader.reload_detail();
}

fn focus(app: &mut App, pane: Pane) {
    app.focus = pane;
    app.timeline.is_pinned = pane == Pane::Detail;
    app.is_zoomed &= pane == Pane::Detail;
    if pane == Pane::Sessions {
        app.timeline.search = None;
    }
    if let Some(search) = &mut app.timeline.search {
        search.is_typing = false;
    }
}

fn open(app: &mut App, loader: &mut Loader) {
    match app.focus {
        Pane::Sessions => focus(app, Pane::Points),
        Pane::Points => match app.timeline.point().cloned() {
            Some(point) if app.picking.is_some() => pick(app, loader, &point),
            Some(_) if app.timeline.search.is_some() => {
                app.timeline.go_to_found();
                loader.reload_points();
            }
            Some(_) => focus(app, Pane::Detail),
            None => {}
        },
        Pane::Detail if app.detail.tab == Tab::Files => app.detail.open_file(),
        Pane::Detail => {}
    }
}

fn back(app: &mut App, loader: &mut Loader) {
    if app.focus == Pane::Detail {
        focus(app, Pane::Points);
    } else if app.timeline.search.is_some() {
        app.timeline.search = None;
    } else if !matches!(app.detail.basis, Basis::OwnChange) {
        compare_with(app, loader, Basis::OwnChange);
    } else if app.picking.is_some() {
        app.is_leaving = true;
    }
}

fn move_in(app: &mut App, pane: Pane, distance: isize) {
    app.timeline.is_pinned = pane == Pane::Detail;
    // A conversation shows no cursor.
    if pane == Pane::Detail && app.detail.tab == Tab::Conversation {
        scroll_in(app, pane, distance);
        return;
    }
    let length = app.length(pane);
    app.cursor(pane).move_by(distance, length);
}

fn scroll_in(app: &mut App, pane: Pane, distance: isize) {
    let length = app.length(pane);
    app.cursor(pane).scroll_by(distance, length);
}

fn on_mouse(app: &mut App, mouse: MouseEvent) {
    let position = Position::new(mouse.column, mouse.row);
    let direction = match mouse.kind {
        MouseEventKind::ScrollDown => 1,
        MouseEventKind::ScrollUp => -1,
        MouseEventKind::Down(MouseButton::Left) if app.dialog.is_none() => {
            return click(app, position);
        }
        _ => return,
    };
    if app.dialog.is_some() {
        scroll_dialog(app, direction * WHEEL_LINES);
        return;
    }
    match PANES
        .into_iter()
        .find(|pane| app.cursor(*pane).item_at(position).is_some())
    {
        Some(Pane::Detail) => scroll_in(app, Pane::Detail, direction * WHEEL_LINES),
        Some(pane) => move_in(app, pane, direction),
        None => {}
    }
}

fn click(app: &mut App, position: Position) {
    if let Some(label) = app
        .tab_labels
        .iter()
        .find(|label| label.area.contains(position))
    {
        app.detail.tab = label.tab;
        return;
    }
    for pane in PANES {
        if let Some(index) = app.cursor(pane).item_at(position) {
            focus(app, pane);
            let length = app.length(pane);
            if index < length {
                app.cursor(pane).move_to(index, length);
            }
            return;
        }
    }
}
