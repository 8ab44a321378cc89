//! The options and results of `blame`, `search` and `export`.

use std::path::PathBuf;

use anyhow::bail;

use super::checkpoint::Checkpoint;
use crate::service::Repository;
use crate::service::inspect::blame::{self, BlameRequest, Origin};
use crate::service::inspect::export::{ExportReport, ExportRequest, Format, export};
use crate::service::inspect::search::{self, SearchRequest, Source};
use crate::service::system::native_path;

/// What [`Checkpoints::blame`](crate::Checkpoints::blame) is to look at.
#[must_use]
pub struct Blame(pub(super) BlameRequest);

impl Blame {
    /// Every line of the file as it is on disk.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(BlameRequest {
            path: path.into(),
            ..BlameRequest::default()
        })
    }

    /// The file as this checkpoint or commit has it.
    pub fn at(mut self, id: impl Into<String>) -> Self {
        self.0.at = Some(id.into());
        self
    }

    /// A line that has only been reformatted stays with whoever wrote it.
    pub fn ignore_white_space(mut self) -> Self {
        self.0.ignore_white_space = true;
        self
    }

    /// Only the lines from `first` to `last`, both included and counted from 1.
    pub fn lines(mut self, first: usize, last: usize) -> Self {
        self.0.range = Some(format!("{first},{last}"));
        self
    }
}

/// A line, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlamedLine {
    /// Counted from 1.
    pub number: usize,
    /// The line, without its ending.
    pub text: String,
    /// When it was written.
    pub origin: LineOrigin,
    /// The id of the checkpoint that first saved it.
    pub checkpoint: Option<String>,
    /// The prompt of that checkpoint, or else its summary.
    pub prompt: Option<String>,
    /// The commit that added it.
    pub commit: Option<String>,
    /// False if it was found by the run of lines around it, or has been reformatted.
    pub exact: bool,
}

/// When a line was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineOrigin {
    /// In the work that a checkpoint saved.
    Checkpoint,
    /// Outside the session's work, between two of its turns.
    BetweenTurns,
    /// Before the session began.
    BeforeSession,
    /// Since the newest checkpoint.
    Unsaved,
    /// By the user, while an agent's turn was open.
    User,
    /// In a commit that a pull, a switch or the like brought in.
    Git,
}

impl BlamedLine {
    pub(super) fn of(line: blame::Line) -> Self {
        let origin = match line.origin {
            Origin::Checkpoint => LineOrigin::Checkpoint,
            Origin::BetweenTurns => LineOrigin::BetweenTurns,
            Origin::BeforeSession => LineOrigin::BeforeSession,
            Origin::User => LineOrigin::User,
            Origin::Git => LineOrigin::Git,
            Origin::Unsaved => LineOrigin::Unsaved,
        };
        Self {
            number: line.line,
            text: line.text,
            origin,
            checkpoint: line.checkpoint,
            prompt: line.prompt,
            commit: line.commit,
            exact: line.exact,
        }
    }
}

/// What [`Checkpoints::search`](crate::Checkpoints::search) is to look for.
#[must_use]
pub struct Search(SearchRequest);

impl Search {
    /// Literal text in conversations, summaries, tasks and notes, in any case.
    pub fn new(text: impl Into<String>) -> Self {
        Self(SearchRequest {
            text: text.into(),
            ..SearchRequest::default()
        })
    }

    /// Finds the checkpoints that added the text to a file or removed it. This is always case-sensitive.
    pub fn code(mut self) -> Self {
        self.0.code = true;
        self
    }

    /// Tells upper case from lower.
    pub fn case_sensitive(mut self) -> Self {
        self.0.case_sensitive = true;
        self
    }

    /// Looks in the results of tools too.
    pub fn tool_results(mut self) -> Self {
        self.0.tool_results = true;
        self
    }

    /// Only the hits in checkpoints made since a date or an age, such as `2026-01-31` or `2w`.
    pub fn since(mut self, time: impl Into<String>) -> Self {
        self.0.since = Some(time.into());
        self
    }

    /// Stops after this many hits.
    pub fn limit(mut self, hits: usize) -> Self {
        self.0.limit = Some(hits);
        self
    }

    pub(super) fn request(mut self, session: Option<String>) -> SearchRequest {
        self.0.session = session;
        self.0
    }
}

/// One match of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// The checkpoint where the text first appeared, or that added it to a file or removed it.
    pub checkpoint: Checkpoint,
    /// What the text is in.
    pub source: HitSource,
    /// The file, in a search of code.
    pub path: Option<PathBuf>,
    /// The match, with the text around it.
    pub context: String,
}

/// What a match is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HitSource {
    /// What the user said.
    Prompt,
    /// What the assistant said.
    Answer,
    /// The arguments of a tool call.
    ToolCall,
    /// The checkpoint's summary or message.
    Summary,
    /// The task.
    Task,
    /// The note that says how to continue.
    Note,
    /// A file that has more matches than it had.
    Added,
    /// A file that has fewer matches than it had.
    Removed,
    /// The result of a tool call.
    ToolResult,
}

impl HitSource {
    pub(super) fn of(source: Source) -> Self {
        match source {
            Source::Prompt => Self::Prompt,
            Source::Answer => Self::Answer,
            Source::ToolCall => Self::ToolCall,
            Source::ToolResult => Self::ToolResult,
            Source::Summary => Self::Summary,
            Source::Task => Self::Task,
            Source::Note => Self::Note,
            Source::Added => Self::Added,
            Source::Removed => Self::Removed,
        }
    }
}

impl Hit {
    pub(super) fn of(hit: search::Hit) -> Self {
        Self {
            checkpoint: Checkpoint::of(&hit.checkpoint),
            source: HitSource::of(hit.source),
            path: hit.path.as_ref().map(native_path),
            context: hit.context,
        }
    }
}

/// The form of [`Checkpoints::export`](crate::Checkpoints::export).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// Markdown. Of commits, given as `A..B`, it is a description for a pull request.
    Markdown,
    /// One HTML page that needs no other file.
    Html,
    /// The authorship notes of git-ai, for `A..B` or one commit. They are not attached to the commits.
    GitAi,
    /// An Agent Trace record for each commit of `A..B`, or for one commit, as JSON Lines.
    AgentTrace,
}

impl ExportFormat {
    pub(super) fn export(self, repository: &Repository, id: &str) -> anyhow::Result<String> {
        let format = match self {
            Self::Markdown => Format::Markdown,
            Self::Html => Format::Html,
            Self::GitAi => Format::GitAi,
            Self::AgentTrace => Format::AgentTrace,
        };
        let request = ExportRequest {
            id: Some(id.to_owned()),
            format: Some(format),
            output: None,
        };
        match export(repository, request)? {
            ExportReport::Document(document) => Ok(document.text),
            ExportReport::Written(_) | ExportReport::Notes(_) => {
                bail!("the export was written, although only its text was asked for")
            }
        }
    }
}
