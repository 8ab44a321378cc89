//! A cursor in a list that is longer than its window.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub index: usize,
    /// The first item that is shown.
    top: usize,
    /// Where the list was last drawn.
    area: Rect,
}

impl Cursor {
    pub fn move_by(&mut self, distance: isize, length: usize) {
        self.move_to(self.index.saturating_add_signed(distance), length);
    }

    pub fn move_to(&mut self, index: usize, length: usize) {
        self.index = index.min(length.saturating_sub(1));
    }

    /// As `move_to`, and that item becomes the first that is shown.
    pub fn jump_to(&mut self, index: usize, length: usize) {
        self.move_to(index, length);
        self.top = self.index;
    }

    /// Moves the window, and the cursor along with it.
    pub fn scroll_by(&mut self, distance: isize, length: usize) {
        let last_top = length.saturating_sub(self.height());
        let top = self.top.saturating_add_signed(distance).min(last_top);
        if top == self.top {
            self.move_by(distance, length);
        } else {
            self.top = top;
            self.index = self.index.clamp(top, top + self.height() - 1);
        }
    }

    pub fn height(&self) -> usize {
        usize::from(self.area.height).max(1)
    }

    /// The items to draw in `area`. They include the cursor's.
    pub fn show_in(&mut self, area: Rect, length: usize) -> Range<usize> {
        self.area = area;
        self.move_to(self.index, length);
        let lowest = (self.index + 1).saturating_sub(self.height());
        let highest = self.index.min(length.saturating_sub(self.height()));
        self.top = self.top.min(highest).max(lowest);
        self.shown(length)
    }

    pub fn shown(&self, length: usize) -> Range<usize> {
        self.top.min(length)..length.min(self.top + self.height())
    }

    /// The list is not on the screen, so no click is in it.
    pub fn hide(&mut self) {
        self.area.width = 0;
    }

    /// The item that was drawn at `position`, which may be past the end of the list.
    pub fn item_at(&self, position: Position) -> Option<usize> {
        if !self.area.contains(position) {
            return None;
        }
        Some(self.top + usize::from(position.y - self.area.y))
    }
}
