//! The right side: the diff, conversation or files of the selected point.

use std::collections::HashMap;

use ratatui::text::Line;

use super::list::Cursor;
use super::text::{self, ACCENT, FAINT, PLAIN, STRONG};
use crate::model::text::{clip, count, one_line};
use crate::service::Failure;
use crate::service::inspect::browse::comparison::{FileDiff, Hunk};
use crate::service::inspect::browse::points::Point;
use crate::service::inspect::history::{Message, Role};
use crate::service::inspect::syntax::Token;

const RESULT_LINES: usize = 4;
const MAX_MESSAGE_SIZE: usize = 100_000;
const MAX_TOOL_LINE_LENGTH: usize = 300;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Diff,
    Conversation,
    Files,
}

/// What the selected point is compared with.
#[derive(Clone, Default)]
pub enum Basis {
    /// The state before it.
    #[default]
    OwnChange,
    Marked(Box<Point>),
    WorkingTree,
}

#[derive(Default)]
pub enum Load<T> {
    #[default]
    Pending,
    Ready(T),
    Failed(Failure),
}

impl<T> From<anyhow::Result<T>> for Load<T> {
    fn from(result: anyhow::Result<T>) -> Self {
        match result {
            Ok(value) => Self::Ready(value),
            Err(error) => Self::Failed(Failure::from(&error)),
        }
    }
}

/// One row of the diff. Its numbers are indexes into the files, that file's hunks, and that hunk's lines.
#[derive(Clone, Copy)]
pub struct DiffRow {
    pub file: usize,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Name,
    Remark,
    Line {
        hunk: usize,
        line: usize,
    },
    /// The empty row after a hunk.
    Gap,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct HunkId {
    pub file: usize,
    pub hunk: usize,
}

#[derive(Default)]
pub struct Detail {
    pub tab: Tab,
    pub basis: Basis,
    pub files: Load<Vec<FileDiff>>,
    pub rows: Vec<DiffRow>,
    /// The tokens of each line of a hunk. They come after the diff itself, since they take longer.
    pub colours: HashMap<HunkId, Vec<Vec<Token>>>,
    /// What the diff leaves out, and who else had a hand in it.
    pub notices: Vec<String>,
    /// How many columns of the diff are scrolled out of sight.
    pub shift: u16,
    pub messages: Load<Vec<Message>>,
    /// The conversation, wrapped to `wrapped_to` columns.
    lines: Vec<Line<'static>>,
    wrapped_to: usize,
    diff_cursor: Cursor,
    file_cursor: Cursor,
    conversation_cursor: Cursor,
}

impl Detail {
    /// Forgets what was shown, because another point has been selected.
    pub fn clear(&mut self) {
        *self = Self {
            tab: self.tab,
            basis: self.basis.clone(),
            ..Self::default()
        };
    }

    pub fn set_files(&mut self, files: Load<Vec<FileDiff>>, notices: Vec<String>) {
        self.files = files;
        self.notices = notices;
        self.colours.clear();
        self.rows = rows_of(self.files());
    }

    pub fn set_messages(&mut self, messages: Load<Vec<Message>>) {
        self.messages = messages;
        self.wrapped_to = 0;
    }

    pub fn files(&self) -> &[FileDiff] {
        match &self.files {
            Load::Ready(files) => files,
            Load::Pending | Load::Failed(_) => &[],
        }
    }

    pub fn conversation(&mut self, width: usize) -> &[Line<'static>] {
        if self.wrapped_to != width {
            self.wrapped_to = width;
            self.lines.clear();
            if let Load::Ready(messages) = &self.messages {
                self.lines
                    .extend(messages.iter().flat_map(|message| lines_of(message, width)));
            }
        }
        &self.lines
    }

    pub fn cursor(&mut self) -> &mut Cursor {
        match self.tab {
            Tab::Diff => &mut self.diff_cursor,
            Tab::Conversation => &mut self.conversation_cursor,
            Tab::Files => &mut self.file_cursor,
        }
    }

    pub fn length(&self) -> usize {
        match self.tab {
            Tab::Diff => self.rows.len(),
            Tab::Conversation => self.lines.len(),
            Tab::Files => self.files().len(),
        }
    }

    /// The file that the cursor is in.
    pub fn file(&self) -> Option<&FileDiff> {
        let index = match self.tab {
            Tab::Diff => self.rows.get(self.diff_cursor.index)?.file,
            Tab::Files => self.file_cursor.index,
            Tab::Conversation => return None,
        };
        self.files().get(index)
    }

    /// The hunk that the cursor is in, or that follows it in the same file.
    pub fn hunk_id(&self) -> Option<HunkId> {
        let mut rows = self.rows.get(self.diff_cursor.index..)?.iter();
        let file = rows.clone().next()?.file;
        let row = rows.find(|row| row.file != file || matches!(row.part, Part::Line { .. }))?;
        match row.part {
            Part::Line { hunk, .. } if self.tab == Tab::Diff => Some(HunkId { file, hunk }),
            _ => None,
        }
    }

    pub fn hunk(&self) -> Option<&Hunk> {
        let id = self.hunk_id()?;
        self.files().get(id.file)?.hunks.get(id.hunk)
    }

    /// Goes to the start of the next hunk, or of the one before if `direction` is negative.
    pub fn go_to_hunk(&mut self, direction: isize) {
        self.tab = Tab::Diff;
        // The first hunk of a file starts at the file's name.
        let starts_hunk = |index: &usize| match self.rows[*index].part {
            Part::Name => true,
            Part::Line { hunk, line } => hunk > 0 && line == 0,
            Part::Remark | Part::Gap => false,
        };
        let here = self.diff_cursor.index.min(self.rows.len());
        let found = if direction > 0 {
            (here + 1..self.rows.len()).find(starts_hunk)
        } else {
            (0..here).rev().find(starts_hunk)
        };
        if let Some(index) = found {
            self.diff_cursor.jump_to(index, self.rows.len());
        }
    }

    /// Shows the diff of the file that is selected in the list of files.
    pub fn open_file(&mut self) {
        let file = self.file_cursor.index;
        if let Some(index) = self.rows.iter().position(|row| row.file == file) {
            self.tab = Tab::Diff;
            self.diff_cursor.jump_to(index, self.rows.len());
        }
    }
}

fn rows_of(files: &[FileDiff]) -> Vec<DiffRow> {
    let mut rows = Vec::new();
    for (file, diff) in files.iter().enumerate() {
        let mut add = |part| rows.push(DiffRow { file, part });
        add(Part::Name);
        if diff.remark.is_some() {
            add(Part::Remark);
            add(Part::Gap);
        }
        for (hunk, content) in diff.hunks.iter().enumerate() {
            for line in 0..content.lines.len() {
                add(Part::Line { hunk, line });
            }
            add(Part::Gap);
        }
    }
    rows.pop();
    rows
}

fn lines_of(message: &Message, width: usize) -> Vec<Line<'static>> {
    let said = |speaker: &str| {
        let mut lines = vec![text::line(speaker, STRONG.patch(ACCENT))];
        lines.extend(text::wrapped(
            &clip(message.text.trim_end(), MAX_MESSAGE_SIZE),
            "",
            width,
            PLAIN,
        ));
        lines.push(Line::default());
        lines
    };
    match message.role {
        Role::User => said("You"),
        Role::Assistant => said("Agent"),
        Role::Compaction => vec![text::line("(The conversation was compacted here)", FAINT)],
        Role::ToolCall => {
            let tool = message.tool.as_deref().unwrap_or("tool");
            let target = one_line(
                message.target.as_deref().unwrap_or_default(),
                MAX_TOOL_LINE_LENGTH,
            );
            text::wrapped(&format!("{tool} {target}"), "", width, STRONG)
        }
        Role::ToolResult => {
            let mut all = message.text.lines();
            let mut lines = Vec::new();
            for line in all.by_ref().take(RESULT_LINES) {
                lines.push(text::line(
                    format!("  {}", clip(line, MAX_TOOL_LINE_LENGTH)),
                    FAINT,
                ));
            }
            if let more @ 1.. = all.count() {
                lines.push(text::line(
                    format!("  ({})", count(more, "more line")),
                    FAINT,
                ));
            }
            lines.push(Line::default());
            lines
        }
    }
}
