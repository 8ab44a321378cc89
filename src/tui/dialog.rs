//! The boxes that open over the panes.

use super::actions::Action;
use super::plan::Plan;
use crate::service::inspect::browse::points::Point;

pub enum Dialog {
    Help,
    Menu(Menu),
    /// Asks for the name of a fork.
    Name {
        source: Box<Point>,
        text: String,
    },
    /// A plan is being worked out, and can be cancelled.
    Planning,
    Confirm {
        action: Box<Action>,
        plan: Plan,
    },
    /// An action is changing files, and must be left to finish.
    Working,
    /// A result or an error, to be read.
    Report(Plan),
}

pub struct Menu {
    pub title: String,
    pub items: Vec<MenuItem>,
    pub selected: usize,
}

pub struct MenuItem {
    pub key: char,
    pub label: String,
    pub action: Action,
}

impl Menu {
    pub fn new(title: String) -> Self {
        Self {
            title,
            items: Vec::new(),
            selected: 0,
        }
    }

    pub fn add(&mut self, key: char, label: impl Into<String>, action: Action) {
        let label = label.into();
        self.items.push(MenuItem { key, label, action });
    }
}
