//! All that is on the screen.

use ratatui::layout::Rect;

use super::actions::{Choice, Forked};
use super::detail::{Detail, Tab};
use super::dialog::Dialog;
use super::list::Cursor;
use super::timeline::Timeline;
use crate::service::restore::checkpoint::RestoreRequest;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Pane {
    Sessions,
    #[default]
    Points,
    Detail,
}

pub const PANES: [Pane; 3] = [Pane::Sessions, Pane::Points, Pane::Detail];

/// Where the name of a tab was last drawn.
pub struct TabLabel {
    pub tab: Tab,
    pub area: Rect,
}

#[derive(Default)]
pub struct App {
    pub timeline: Timeline,
    pub detail: Detail,
    pub focus: Pane,
    pub is_zoomed: bool,
    pub dialog: Option<Dialog>,
    /// The first line of the dialog that is shown.
    pub dialog_scroll: u16,
    pub tab_labels: Vec<TabLabel>,
    /// It stays at the foot of the screen until the next key.
    pub message: Option<String>,
    /// The session that the user has named.
    pub requested_session: Option<String>,
    /// Set by `restore -i`, which wants only a checkpoint for this request.
    pub picking: Option<RestoreRequest>,
    /// Set while a fork is the last thing that was done here, and so is what undo takes back.
    pub last_fork: Option<Forked>,
    /// What has been done, to be printed when the screen has closed.
    pub log: Vec<String>,
    pub choice: Option<Choice>,
    pub is_leaving: bool,
}

impl App {
    pub fn open(&mut self, dialog: Dialog) {
        self.dialog = Some(dialog);
        self.dialog_scroll = 0;
    }

    pub fn is_working(&self) -> bool {
        matches!(self.dialog, Some(Dialog::Working))
    }

    pub fn cursor(&mut self, pane: Pane) -> &mut Cursor {
        match pane {
            Pane::Sessions => &mut self.timeline.session_cursor,
            Pane::Points => self.timeline.cursor(),
            Pane::Detail => self.detail.cursor(),
        }
    }

    pub fn length(&self, pane: Pane) -> usize {
        match pane {
            Pane::Sessions => self.timeline.tips().len(),
            Pane::Points => self.timeline.points().len(),
            Pane::Detail => self.detail.length(),
        }
    }
}
