//! What an action would do, or has done, in words.

use ratatui::style::Style;
use ratatui::text::Line;

use super::text::{self, ACCENT, ADDED, FAINT, PLAIN, REMOVED, STRONG};
use crate::model::note::Omission;
use crate::model::text::count;
use crate::service::inspect::browse::comparison::{Hunk, LineKind};
use crate::service::restore::{FileAction, GitItem, GitLeft, RestoreReport, YourEdits};

#[derive(Clone, Default)]
pub struct Plan {
    pub headline: String,
    pub lines: Vec<Line<'static>>,
    /// If it is false, there is nothing to confirm.
    pub has_effect: bool,
    /// Something was moved aside or left undone, so the result must be read and not only glanced at.
    pub needs_attention: bool,
    /// It differs from the plan that the user has just confirmed.
    pub has_changed: bool,
}

impl Plan {
    pub fn of(headline: String, report: &RestoreReport) -> Self {
        let mut plan = Self {
            headline,
            ..Self::default()
        };
        if let Some(whose) = report.your_edits {
            plan.add(describe_edits(whose), STRONG);
        }
        // The files come last, since there may be screens of them.
        let (in_index, refs): (Vec<_>, Vec<_>) = report
            .git
            .iter()
            .partition(|change| change.item == GitItem::Index);
        for change in refs {
            let verb = if change.to.is_some() {
                "put back"
            } else {
                "removed"
            };
            plan.add_item(verb, ACCENT, &format!("{} {}", change.item, change.name));
        }
        if !in_index.is_empty() {
            plan.add_item(
                "put back",
                ACCENT,
                &format!("the index, at {}", count(in_index.len(), "path")),
            );
        }
        if report.conversation_restored {
            plan.add_item("restored", ACCENT, "the conversation and the task");
        }
        if let Some(head) = &report.switched_to {
            plan.add_item("switched", ACCENT, &format!("to {head}"));
        }
        for change in &report.changes {
            let style = match change.action {
                FileAction::Added => ADDED,
                FileAction::Removed => REMOVED,
                FileAction::Modified => ACCENT,
            };
            plan.add_item(&change.action.to_string(), style, &change.path.to_string());
        }
        plan.has_effect = !report.changes.is_empty()
            || !report.git.is_empty()
            || report.conversation_restored
            || report.switched_to.is_some();

        plan.add_omissions(
            "Moved aside, since no checkpoint holds them:",
            &report.rescued,
        );
        plan.add_omissions("Left as they are:", &report.left);
        plan.add_omissions("Could not be changed:", &report.failed);
        plan.add_git("Left as they are in git:", &report.git_left);
        plan.add_git("Could not be changed in git:", &report.git_failed);
        let gone = report.gone.iter().map(ToString::to_string);
        plan.add_section("Gone, with no copy:", gone.collect());
        if let Some(directory) = &report.rescued_to {
            plan.add(format!("What was moved aside is in {directory}"), PLAIN);
        }
        plan
    }

    pub fn add(&mut self, text: impl AsRef<str>, style: Style) {
        self.lines.push(text::line(text, style));
    }

    fn add_item(&mut self, verb: &str, style: Style, what: &str) {
        let spans = [
            text::span(format!("{verb:9}"), style),
            text::span(what, PLAIN),
        ];
        self.lines.push(Line::from_iter(spans));
    }

    pub fn add_section(&mut self, heading: &str, items: Vec<String>) {
        if items.is_empty() {
            return;
        }
        self.needs_attention = true;
        self.add(heading, STRONG);
        for item in items {
            self.add(format!("  {item}"), PLAIN);
        }
    }

    fn add_omissions(&mut self, heading: &str, omissions: &[Omission]) {
        let items = omissions
            .iter()
            .map(|each| format!("{} ({})", each.path, each.reason));
        self.add_section(heading, items.collect());
    }

    fn add_git(&mut self, heading: &str, left: &[GitLeft]) {
        let items = left
            .iter()
            .map(|each| format!("{} {} ({})", each.item, each.name, each.reason));
        self.add_section(heading, items.collect());
    }

    pub fn add_hunks(&mut self, hunks: &[Hunk]) {
        for hunk in hunks {
            self.add("", PLAIN);
            for line in &hunk.lines {
                match line.kind {
                    LineKind::Context => self.add(format!("  {}", line.text), FAINT),
                    LineKind::Added => self.add(format!("+ {}", line.text), ADDED),
                    LineKind::Removed => self.add(format!("- {}", line.text), REMOVED),
                }
            }
        }
    }
}

fn describe_edits(whose: YourEdits) -> &'static str {
    match whose {
        YourEdits::Only => "This takes back your own edits, not the agent's.",
        YourEdits::Too => "This takes back your own edits as well as the agent's.",
        YourEdits::GitOnly => "This takes back what git brought in, not the agent's edits.",
        YourEdits::GitToo => "This takes back what git brought in, as well as the agent's edits.",
    }
}
