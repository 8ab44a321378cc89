//! The choices that an action offers, which depend on where the cursor is.

use super::actions::{Action, Choice};
use super::app::{App, Pane};
use super::detail::Basis;
use super::dialog::Menu;
use crate::service::inspect::browse::comparison::FileDiff;
use crate::service::inspect::browse::points::Point;
use crate::service::inspect::diff::FileStatus;
use crate::service::restore::hunk::{HunkGoal, HunkRequest};
use crate::service::setup::agents;

pub fn restore(app: &App, point: Point) -> Menu {
    let mut menu = Menu::new(format!("Restore, as it was at {}", point.checkpoint.id()));
    // Against the working tree, the selected point is the old side.
    let goal = match app.detail.basis {
        Basis::WorkingTree => HunkGoal::RestoreOldSide,
        Basis::OwnChange | Basis::Marked(_) => HunkGoal::Restore,
    };
    add_hunk(&mut menu, app, goal);
    if let Some(file) = selected_file(app) {
        let action = Action::Restore(point.clone(), Some(file.path.clone()));
        menu.add('f', format!("the file {}", file.path), action);
    }
    menu.add(
        'a',
        "all files, and the conversation",
        Action::Restore(point, None),
    );
    menu
}

pub fn revert(app: &App, point: Point) -> Menu {
    let id = point.checkpoint.id();
    let mut menu = Menu::new("Take out".to_owned());
    add_hunk(&mut menu, app, HunkGoal::Revert);
    if !matches!(app.detail.basis, Basis::OwnChange) {
        let label = format!("all that {id} itself changed, which is not what is shown");
        menu.add('a', label, Action::Revert(point, None));
        return menu;
    }
    if let Some(file) = selected_file(app) {
        let action = Action::Revert(point.clone(), Some(file.path.clone()));
        menu.add('f', format!("its change to {}", file.path), action);
    }
    menu.add(
        'a',
        format!("all that {id} changed"),
        Action::Revert(point, None),
    );
    menu
}

fn selected_file(app: &App) -> Option<&FileDiff> {
    if app.focus != Pane::Detail {
        return None;
    }
    app.detail.file()
}

/// The hunk of a file that was added or deleted is the whole file.
fn add_hunk(menu: &mut Menu, app: &App, goal: HunkGoal) {
    if let Some(file) = selected_file(app)
        && file.status == FileStatus::Modified
        && let Some(hunk) = app.detail.hunk()
    {
        let label = format!("this hunk, at line {}", hunk.changed.start + 1);
        menu.add('h', label, Action::Hunk(HunkRequest::new(file, hunk, goal)));
    }
}

pub fn resume(point: &Point) -> Menu {
    let mut menu = Menu::new(format!("Resume {} in", point.checkpoint.id()));
    let action = |agent: Option<&str>| {
        Action::Leave(Choice::Resume {
            checkpoint: Box::new(point.checkpoint.clone()),
            agent: agent.map(str::to_owned),
        })
    };
    menu.add('0', "the agent that had the conversation", action(None));
    for (key, name) in ('1'..='9').chain('A'..).zip(agents::names()) {
        menu.add(key, name, action(Some(name)));
    }
    menu
}
