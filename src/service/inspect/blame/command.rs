//! The request and the report of `blame`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::attribution::{self, Writer};
use super::range::LineRange;
use super::subject::{InSession, subject};
use crate::git::{Repo, commit, pathspec};
use crate::model::error::kind_of;
use crate::model::text::clip;
use crate::model::{Checkpoint, Error, ErrorKind, Kind, RepoPath};
use crate::service::Repository;
use crate::service::inspect::authorship::{
    self, Authorship, LineSource, Step, WhiteSpace, agent_of,
};
use crate::service::share::fetch::decrypt_fetched;
use crate::store::compare::{NestedReader, Side};
use crate::store::{Notes, turn_numbers};

/// No note that we write has a longer prompt.
const MAX_PROMPT_SIZE: usize = 4000;
/// Each line of a report repeats its prompt.
const MAX_SIZE_OF_PROMPTS: usize = 128 << 20;

#[derive(Clone, Default)]
pub struct BlameRequest {
    /// The file, from the user's directory.
    pub path: PathBuf,
    /// Blame the file as this checkpoint or commit has it, not as it is on disk.
    pub at: Option<String>,
    /// Only these lines: `N`, `N,M`, `N,+COUNT`, `N,` or `,M`, as `git blame -L` takes them.
    pub range: Option<String>,
    /// A line that has only been reformatted stays with whoever wrote it.
    pub ignore_white_space: bool,
}

/// The lines of the file, in order.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct BlameReport {
    pub lines: Vec<Line>,
}

#[derive(Serialize, JsonSchema)]
pub struct Line {
    /// The number of the line, counted from 1.
    pub line: usize,
    pub text: String,
    pub origin: Origin,
    /// The checkpoint that first saved the line.
    pub checkpoint: Option<String>,
    /// The agent's turn that wrote the line, as `history` numbers it.
    pub turn: Option<u64>,
    /// The prompt of that checkpoint, or else its summary. Null for a line that no checkpoint's work wrote.
    pub prompt: Option<String>,
    pub writer: WriterKind,
    /// The agent that wrote the line, if that is known.
    pub agent: Option<String>,
    /// The commit that added the line. Null if it is not committed.
    pub commit: Option<String>,
    /// The author of that commit.
    pub author: Option<String>,
    /// False if the line was found by the run of lines around it, or has been reformatted.
    pub exact: bool,
}

/// Who wrote a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriterKind {
    /// The work that `checkpoint` saved: an agent's turn, or what came before a `create`.
    Agent,
    /// A person, in `commit`.
    Commit,
    /// A person, and it is not committed.
    Uncommitted,
    /// It cannot be told.
    Unknown,
}

/// When a line was written, as the current session sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// In the work that a checkpoint saved.
    Checkpoint,
    /// Outside the session's work. The next prompt, tool or restore found it and saved it, or a tool only brought it.
    BetweenTurns,
    /// By the user, while an agent's turn was open.
    User,
    /// In a commit that a pull, a switch or the like brought in.
    Git,
    /// Before the session began.
    BeforeSession,
    /// Since the newest checkpoint.
    Unsaved,
}

pub fn blame(repository: &Repository, request: BlameRequest) -> Result<BlameReport> {
    decrypt_fetched(repository.repo());
    let path = pathspec::locate_inside(repository.repo(), &request.path)?;
    match blame_path(repository, &request, &path) {
        Err(error) if kind_of(&error) == ErrorKind::TooLarge => {
            Err(error.context(format!("cannot blame '{path}'")))
        }
        other => other,
    }
}

fn blame_path(
    repository: &Repository,
    request: &BlameRequest,
    path: &RepoPath,
) -> Result<BlameReport> {
    let repo = &repository.workspace.repo;
    let reader = NestedReader::default();
    let subject = subject(&repository.workspace, &reader, request.at.as_deref(), path)?;
    let content = subject.version.content.clone();
    let texts: Vec<&[u8]> = content.lines().collect();
    let range = match &request.range {
        Some(text) => LineRange::parse(text, texts.len())?,
        None => LineRange::all(texts.len()),
    };
    let wanted: Vec<usize> = (0..texts.len())
        .filter(|index| range.contains(index + 1))
        .collect();

    let mut in_session = Vec::new();
    let mut is_nested = false;
    if let Some(InSession { tip, file }) = &subject.in_session {
        in_session = attribution::writers(repo, &reader, tip, file)?;
        is_nested = !reader.locate(repo, Side::of(tip), path)?.root.is_root();
    }
    // A nested repository has its own commits and sessions, so only the current session can speak for it.
    let mut sources = Vec::new();
    if !is_nested {
        let white_space = if request.ignore_white_space {
            WhiteSpace::Ignored
        } else {
            WhiteSpace::Counts
        };
        sources = Authorship::open(repo)?.of_lines(subject.version, &wanted, white_space)?;
    }

    let mut describer = Describer::new(repo);
    let mut size_of_prompts = 0;
    let mut lines = Vec::new();
    for (place, &index) in wanted.iter().enumerate() {
        let mut line = Line::unexplained(index + 1, texts[index]);
        if let Some(writer) = in_session.get(index) {
            describer.add_session_writer(&mut line, writer);
        }
        if let Some(source) = sources.get(place) {
            describer.add_source(&mut line, source, subject.in_session.is_some())?;
        }
        size_of_prompts += line.prompt.as_ref().map_or(0, String::len);
        if size_of_prompts > MAX_SIZE_OF_PROMPTS {
            let message = "its lines and their prompts are too many to show at once";
            bail!(Error::new(ErrorKind::TooLarge, message).hint("choose some with -L"));
        }
        lines.push(line);
    }
    Ok(BlameReport { lines })
}

impl Line {
    fn unexplained(number: usize, text: &[u8]) -> Self {
        Self {
            line: number,
            text: text.to_str_lossy().into_owned(),
            origin: Origin::Unsaved,
            checkpoint: None,
            turn: None,
            prompt: None,
            writer: WriterKind::Unknown,
            agent: None,
            commit: None,
            author: None,
            exact: true,
        }
    }
}

/// What a line says of the checkpoint whose work wrote it.
#[derive(Clone)]
struct Work {
    checkpoint: String,
    turn: Option<u64>,
    prompt: String,
    agent: Option<String>,
}

/// Fills in lines. Many share a checkpoint or a commit, so each is read once.
struct Describer<'a> {
    repo: &'a Repo,
    works: HashMap<ObjectId, Work>,
    steps: HashMap<Step, Checkpoint>,
    authors: HashMap<ObjectId, Option<String>>,
}

impl<'a> Describer<'a> {
    fn new(repo: &'a Repo) -> Self {
        Self {
            repo,
            works: HashMap::new(),
            steps: HashMap::new(),
            authors: HashMap::new(),
        }
    }

    /// Adds what the current session saw.
    fn add_session_writer(&mut self, line: &mut Line, writer: &Writer) {
        line.origin = origin_of(writer);
        if let Writer::Checkpoint(checkpoint) | Writer::User(checkpoint) = writer {
            line.checkpoint = Some(checkpoint.id());
            if line.origin == Origin::Checkpoint {
                self.add_work(line, checkpoint);
            }
        }
        if matches!(
            line.origin,
            Origin::BetweenTurns | Origin::User | Origin::Unsaved
        ) {
            line.writer = WriterKind::Uncommitted;
        }
    }

    /// Adds what all sessions and the commits show, which goes before what one session saw.
    fn add_source(
        &mut self,
        line: &mut Line,
        source: &LineSource,
        has_session: bool,
    ) -> Result<()> {
        if let Some(id) = source.commit {
            line.commit = Some(id.to_string());
            let author = self
                .authors
                .entry(id)
                .or_insert_with(|| commit::author(self.repo, id).ok());
            line.author = author.clone();
        }
        let was_seen_written = line.origin == Origin::Checkpoint;
        match &source.writer {
            authorship::Writer::Step { step, is_exact } => {
                if !self.steps.contains_key(step) {
                    self.steps.insert(step.clone(), step.checkpoint(self.repo)?);
                }
                let checkpoint = self.steps[step].clone();
                line.exact =
                    *is_exact || (was_seen_written && line.checkpoint == Some(checkpoint.id()));
                self.add_work(line, &checkpoint);
                return Ok(());
            }
            authorship::Writer::Unknown => line.writer = WriterKind::Unknown,
            authorship::Writer::Person if source.commit.is_some() => {
                line.writer = WriterKind::Commit
            }
            authorship::Writer::Person => line.writer = WriterKind::Uncommitted,
        }
        if was_seen_written {
            // The step only moved the line or had git bring it, or holds the work of turns that have been dropped.
            line.checkpoint = None;
            line.turn = None;
            line.prompt = None;
            line.agent = None;
            line.origin = if line.writer == WriterKind::Uncommitted {
                Origin::BetweenTurns
            } else {
                Origin::BeforeSession
            };
        } else if !has_session && source.commit.is_some() {
            line.origin = Origin::BeforeSession;
        }
        Ok(())
    }

    fn add_work(&mut self, line: &mut Line, checkpoint: &Checkpoint) {
        let repo = self.repo;
        let work = self.works.entry(checkpoint.commit).or_insert_with(|| {
            let note = Notes::of(repo, checkpoint).unwrap_or_default();
            let prompt = note.prompt.as_ref().unwrap_or(&checkpoint.summary);
            Work {
                checkpoint: checkpoint.id(),
                turn: turn_numbers::of(repo, checkpoint),
                prompt: clip(prompt, MAX_PROMPT_SIZE).into_owned(),
                agent: agent_of(checkpoint, &note),
            }
        });
        let work = work.clone();
        line.origin = Origin::Checkpoint;
        line.writer = WriterKind::Agent;
        line.checkpoint = Some(work.checkpoint);
        line.turn = work.turn;
        line.prompt = Some(work.prompt);
        line.agent = work.agent;
    }
}

fn origin_of(writer: &Writer) -> Origin {
    match writer {
        Writer::BeforeSession => Origin::BeforeSession,
        Writer::Unsaved => Origin::Unsaved,
        Writer::User(_) => Origin::User,
        Writer::Git => Origin::Git,
        Writer::Checkpoint(checkpoint) => {
            if checkpoint.kind == Kind::PROMPT || checkpoint.kind == Kind::SAFETY {
                Origin::BetweenTurns
            } else if checkpoint.is_users_step() && checkpoint.turn.is_some() {
                Origin::User
            } else if checkpoint.is_users_step() {
                Origin::BetweenTurns
            } else {
                Origin::Checkpoint
            }
        }
    }
}
