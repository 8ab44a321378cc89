//! The request and the report of `blame`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::attribution::{self, Writer};
use super::range::LineRange;
use super::source;
use crate::git::{Repo, pathspec};
use crate::model::error::kind_of;
use crate::model::text::clip;
use crate::model::{Checkpoint, Error, ErrorKind, Kind, RepoPath, Uid};
use crate::service::Repository;
use crate::store::compare::NestedReader;
use crate::store::{Notes, turn_numbers};

/// No note that we write has a longer prompt.
const MAX_PROMPT_SIZE: usize = 4000;
/// Each line of a report repeats its prompt.
const MAX_SIZE_OF_PROMPTS: usize = 128 << 20;

#[derive(Clone, Default)]
pub struct BlameRequest {
    /// The file, from the user's directory.
    pub path: PathBuf,
    /// Blame the file as this checkpoint has it, not as it is on disk.
    pub at: Option<String>,
    /// Only these lines: `N`, `N,M`, `N,+COUNT`, `N,` or `,M`, as `git blame -L` takes them.
    pub range: Option<String>,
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
    /// The prompt of that checkpoint, or else its summary.
    pub prompt: Option<String>,
}

/// When a line was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// In the work that a checkpoint saved.
    Checkpoint,
    /// Outside the session's work. The next prompt, tool or restore found it and saved it.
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
    let tip = repository.workspace.resolve(request.at.as_deref())?;
    let file = if request.at.is_none() && tip.remote.is_none() && repo.has_workdir() {
        source::on_disk(&repository.workspace, &reader, &tip, path)?
    } else {
        source::at_checkpoint(repo, &reader, &tip, path)?
    };
    let writers = attribution::writers(repo, &reader, &tip, &file)?;
    let range = match &request.range {
        Some(text) => LineRange::parse(text, writers.len())?,
        None => LineRange::all(writers.len()),
    };

    let mut prompts = HashMap::new();
    let mut turns = HashMap::new();
    let mut size_of_prompts = 0;
    let mut lines = Vec::new();
    for (index, (text, writer)) in file.content.lines().zip(&writers).enumerate() {
        let number = index + 1;
        if !range.contains(number) {
            continue;
        }
        let mut line = Line {
            line: number,
            text: text.to_str_lossy().into_owned(),
            origin: origin_of(writer),
            checkpoint: None,
            turn: None,
            prompt: None,
        };
        if let Writer::Checkpoint(checkpoint) | Writer::User(checkpoint) = writer {
            line.checkpoint = Some(checkpoint.id());
            if line.origin == Origin::Checkpoint {
                line.prompt = Some(prompt_of(repo, checkpoint, &mut prompts));
                line.turn = *turns
                    .entry(checkpoint.uid)
                    .or_insert_with(|| turn_numbers::of(repo, checkpoint));
            }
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

/// Many lines share a checkpoint, so each note is read once and its prompt kept in `cache`.
fn prompt_of(repo: &Repo, checkpoint: &Checkpoint, cache: &mut HashMap<Uid, String>) -> String {
    let prompt = cache.entry(checkpoint.uid).or_insert_with(|| {
        let note = Notes::of(repo, checkpoint).unwrap_or_default();
        let prompt = note.prompt.as_ref().unwrap_or(&checkpoint.summary);
        clip(prompt, MAX_PROMPT_SIZE).into_owned()
    });
    prompt.clone()
}
