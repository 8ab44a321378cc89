//! Fitting the sections of a briefing into a fixed number of bytes.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::RepoPath;
use crate::model::text::{clip, printable};

/// The most bytes for one list of paths.
const MAX_PATHS_SIZE: usize = 600;
const MAX_PATH_SIZE: usize = 200;
/// Enough for the end of a list of paths, as in ` and 12 more`.
const MORE_PATHS_SIZE: usize = 50;
/// Enough for a section's heading and a bullet.
const HEADING_SIZE: usize = 100;
const PATH_SEPARATOR: &str = ", ";

/// A part of the briefing, by its heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub enum Section {
    Task,
    #[serde(rename = "Open steps")]
    OpenSteps,
    #[serde(rename = "Blocked by")]
    BlockedBy,
    #[serde(rename = "Open questions")]
    OpenQuestions,
    Decisions,
    #[serde(rename = "Cancelled steps, not to be resumed")]
    CancelledSteps,
    #[serde(rename = "Continuation note")]
    ContinuationNote,
    #[serde(rename = "Last progress")]
    LastProgress,
    #[serde(rename = "Prompt in flight")]
    PromptInFlight,
    #[serde(rename = "Last prompt, which was answered")]
    LastPrompt,
    #[serde(rename = "Files touched")]
    FilesTouched,
    #[serde(rename = "Last tool")]
    LastTool,
    State,
    #[serde(rename = "Changed paths")]
    ChangedPaths,
}

serde_plain::derive_display_from_serialize!(Section);

impl Section {
    /// The most bytes for one of its items.
    fn item_size(self) -> usize {
        match self {
            Self::ContinuationNote => 2000,
            Self::Task | Self::PromptInFlight => 1200,
            Self::FilesTouched | Self::ChangedPaths => MAX_PATHS_SIZE + MORE_PATHS_SIZE,
            Self::OpenSteps
            | Self::BlockedBy
            | Self::OpenQuestions
            | Self::Decisions
            | Self::CancelledSteps
            | Self::LastProgress
            | Self::LastTool => 500,
            Self::LastPrompt | Self::State => 300,
        }
    }
}

#[derive(Default)]
pub(super) struct Page {
    pub text: String,
    /// The size past which no section may take the text.
    pub limit: usize,
    /// The sections that did not fit whole.
    pub cut: Vec<Section>,
}

impl Page {
    /// Adds a section that is one line, with no heading.
    pub fn add_line(&mut self, section: Section, line: &str) {
        self.text.push_str(&clip(line, section.item_size()));
        self.text.push('\n');
        if line.len() > section.item_size() {
            self.mark_cut(section);
        }
    }

    /// Adds as many of `items` as fit, under the section's heading. With no items it adds nothing.
    pub fn add_list(&mut self, section: Section, items: impl IntoIterator<Item = impl AsRef<str>>) {
        let item_size = section.item_size();
        // A section takes at most half of the room that is left, so that later ones get some. One item may take more.
        let room = self.limit.saturating_sub(self.text.len());
        let share = (room / 2).max(item_size + HEADING_SIZE);
        let end = self.limit.min(self.text.len() + share);

        let mut heading = format!("\n{section}:\n");
        for item in items {
            let whole = printable(item.as_ref().trim()).replace('\n', "\n  ");
            let entry = format!("{heading}- {}\n", clip(&whole, item_size));
            if self.text.len() + entry.len() > end {
                self.mark_cut(section);
                return;
            }
            if whole.len() > item_size {
                self.mark_cut(section);
            }
            self.text.push_str(&entry);
            heading.clear();
        }
    }

    /// As many of `paths` as fit on one line of `section`. The caller adds that line.
    pub fn fit_paths<'a>(
        &mut self,
        section: Section,
        paths: impl ExactSizeIterator<Item = &'a RepoPath>,
    ) -> String {
        let total = paths.len();
        let mut shown = Vec::new();
        let mut size = 0;
        for path in paths {
            let path = clip(&path.to_string(), MAX_PATH_SIZE).into_owned();
            size += path.len() + PATH_SEPARATOR.len();
            if size > MAX_PATHS_SIZE {
                self.mark_cut(section);
                let more = total - shown.len();
                return format!("{} and {more} more", shown.join(PATH_SEPARATOR));
            }
            shown.push(path);
        }
        shown.join(PATH_SEPARATOR)
    }

    fn mark_cut(&mut self, section: Section) {
        if !self.cut.contains(&section) {
            self.cut.push(section);
        }
    }
}
