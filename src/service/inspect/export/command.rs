//! The request and the report of `export`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::atif::{self, Trajectory};
use super::range::agent_trace::{self, TraceRecord};
use super::range::description::{self, Description};
use super::range::git_ai::{self, AuthorshipNote};
use super::range::notes_ref::{self, WrittenNotes};
use super::range::{self, commits};
use super::story::Story;
use super::{html, markdown, read};
use crate::engine::Workspace;
use crate::git::Repo;
use crate::model::error::kind_of;
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};
use crate::platform::disk::{self, Durability};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::service::inspect::authorship::CommitRange;
use crate::service::share::fetch::decrypt_fetched;

#[derive(Clone, Default)]
pub struct ExportRequest {
    /// The session, the checkpoint to end at, or commits as `A..B`. By default it is the current session.
    /// The other tools' formats take `A..B` or one commit, which is HEAD by default.
    pub id: Option<String>,
    /// By default HTML if the name of `output` ends in `.html` or `.htm`, and else Markdown.
    pub format: Option<Format>,
    /// The file to write. Without one, the report holds the text.
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Markdown,
    Html,
    GitAi,
    AgentTrace,
    Atif,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ExportReport {
    /// No file was named.
    Document(Box<Document>),
    Written(WrittenFile),
    /// `--write-notes` was given.
    Notes(WrittenNotes),
}

#[derive(Serialize, JsonSchema)]
pub struct Document {
    #[serde(flatten)]
    pub content: Content,
    /// The content in the format that was asked for.
    #[serde(skip)]
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Content {
    Session(Story),
    Range(Description),
    GitAi { notes: Vec<AuthorshipNote> },
    AgentTrace { records: Vec<TraceRecord> },
    Atif(Trajectory),
}

/// What was exported.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Session(String),
    Range(String),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Session(name) | Self::Range(name)) = self;
        f.write_str(name)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct WrittenFile {
    #[serde(flatten)]
    pub subject: Subject,
    /// The path, as it was given.
    pub file: String,
    pub format: Format,
    /// The size of the file.
    pub bytes: usize,
}

/// An export, before it goes to a file or to the caller.
struct Rendered {
    content: Content,
    text: String,
}

pub fn export(repository: &Repository, request: ExportRequest) -> Result<ExportReport> {
    decrypt_fetched(repository.repo());
    let workspace = &repository.workspace;
    let default_format = format_for(request.output.as_deref());
    let format = request.format.unwrap_or(default_format);
    let id = request.id.as_deref();
    let revisions = id.unwrap_or(commits::DEFAULT_COMMIT);
    let Rendered { content, text } = match format {
        Format::GitAi => render_notes(workspace, revisions)?,
        Format::AgentTrace => render_traces(workspace, revisions)?,
        Format::Atif => render_trajectory(workspace, id)?,
        _ if commits::is_range(revisions) => render_range(workspace, revisions, format)?,
        _ => render_session(workspace, id, format)?,
    };
    let Some(file) = request.output else {
        return Ok(ExportReport::Document(Box::new(Document { content, text })));
    };
    write_file(&file, text.as_bytes())?;
    let subject = match content {
        Content::Session(story) => Subject::Session(story.session),
        Content::Atif(trajectory) => Subject::Session(trajectory.session_id),
        _ => Subject::Range(revisions.to_owned()),
    };
    Ok(ExportReport::Written(WrittenFile {
        subject,
        file: file.to_string_lossy().into_owned(),
        format,
        bytes: text.len(),
    }))
}

/// Attaches git-ai's notes to `A..B` or to one commit, which is HEAD by default.
pub fn write_notes(repository: &Repository, revisions: Option<&str>) -> Result<ExportReport> {
    let workspace = &repository.workspace;
    let revisions = revisions.unwrap_or(commits::DEFAULT_COMMIT);
    let notes = git_ai::notes(&workspace.repo, revisions)?;
    Ok(ExportReport::Notes(notes_ref::write(workspace, &notes)?))
}

fn render_session(workspace: &Workspace, id: Option<&str>, format: Format) -> Result<Rendered> {
    let tip = match workspace.resolve(id) {
        Ok(tip) => tip,
        Err(error) => return Err(point_to_range(workspace.repo(), id, error)),
    };
    let story = read::story(workspace, &tip)?;
    let text = match format {
        Format::Html => html::render(&story)?,
        _ => markdown::render(&story),
    };
    let content = Content::Session(story);
    Ok(Rendered { content, text })
}

/// Improves the error for a name that is no checkpoint, if it is a branch or a commit.
fn point_to_range(repo: &Repo, id: Option<&str>, error: anyhow::Error) -> anyhow::Error {
    if kind_of(&error) == ErrorKind::NotFound
        && let Some(id) = id
        && CommitRange::parse(repo, id).is_ok()
    {
        let id = one_line(id, 80);
        let hint = format!("commits are given as a range, such as '{id}^..{id}' or 'main..HEAD'");
        return Error::new(ErrorKind::NotFound, error.to_string())
            .hint(hint)
            .into();
    }
    error
}

fn render_range(workspace: &Workspace, revisions: &str, format: Format) -> Result<Rendered> {
    let repo = workspace.repo();
    let redactor = Redactor::always(repo)?;
    let review = description::read(&workspace.repo, &redactor, revisions)?;
    let text = match format {
        Format::Html => range::html::render(repo, &redactor, &review)?,
        _ => range::markdown::render(&review.description),
    };
    let content = Content::Range(review.description);
    Ok(Rendered { content, text })
}

fn render_notes(workspace: &Workspace, revisions: &str) -> Result<Rendered> {
    let notes = git_ai::notes(&workspace.repo, revisions)?;
    let texts: Vec<&str> = notes.iter().map(|note| note.text.as_str()).collect();
    Ok(Rendered {
        text: texts.join("\n"),
        content: Content::GitAi { notes },
    })
}

fn render_traces(workspace: &Workspace, revisions: &str) -> Result<Rendered> {
    let records = agent_trace::records(&workspace.repo, revisions)?;
    let mut text = String::new();
    for record in &records {
        text.push_str(&serde_json::to_string(record)?);
        text.push('\n');
    }
    let content = Content::AgentTrace { records };
    Ok(Rendered { content, text })
}

fn render_trajectory(workspace: &Workspace, id: Option<&str>) -> Result<Rendered> {
    if id.is_some_and(commits::is_range) {
        let error = Error::new(
            ErrorKind::Usage,
            "a trajectory is of a session, not of commits",
        );
        return Err(error.hint("name a session or a checkpoint").into());
    }
    let trajectory = atif::trajectory(workspace.repo(), &workspace.resolve(id)?)?;
    let text = serde_json::to_string_pretty(&trajectory)? + "\n";
    let content = Content::Atif(trajectory);
    Ok(Rendered { content, text })
}

fn format_for(file: Option<&Path>) -> Format {
    match file.and_then(Path::extension) {
        Some(extension) if extension == "html" || extension == "htm" => Format::Html,
        _ => Format::Markdown,
    }
}

fn write_file(file: &Path, content: &[u8]) -> Result<()> {
    match file.symlink_metadata() {
        // A link, a pipe or a device is written through, not replaced.
        Ok(metadata) if !metadata.is_file() => disk::overwrite(file, content),
        _ => disk::replace(file, disk::ORDINARY, content, Durability::Unflushed),
    }
}
