//! The request and the report of `export`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::story::Story;
use super::{html, markdown, read};
use crate::platform::disk::{self, Durability};
use crate::service::Repository;

#[derive(Clone, Default)]
pub struct ExportRequest {
    /// The session, or the checkpoint to end at. By default it is the current session.
    pub id: Option<String>,
    /// By default HTML if the name of `output` ends in `.html` or `.htm`, and else Markdown.
    pub format: Option<Format>,
    /// The file to write. Without one, the report holds the text.
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Markdown,
    Html,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ExportReport {
    /// No file was named.
    Document(Box<Document>),
    Written(WrittenFile),
}

#[derive(Serialize, JsonSchema)]
pub struct Document {
    #[serde(flatten)]
    pub story: Story,
    /// The story as Markdown or HTML.
    #[serde(skip)]
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct WrittenFile {
    pub session: String,
    /// The path, as it was given.
    pub file: String,
    pub format: Format,
    /// The size of the file.
    pub bytes: usize,
}

pub fn export(repository: &Repository, request: ExportRequest) -> Result<ExportReport> {
    let workspace = &repository.workspace;
    let tip = workspace.resolve(request.id.as_deref())?;
    let story = read::story(workspace, &tip)?;
    let default_format = format_for(request.output.as_deref());
    let format = request.format.unwrap_or(default_format);
    let text = match format {
        Format::Markdown => markdown::render(&story),
        Format::Html => html::render(&story)?,
    };
    let Some(file) = request.output else {
        return Ok(ExportReport::Document(Box::new(Document { story, text })));
    };
    write_file(&file, text.as_bytes())?;
    Ok(ExportReport::Written(WrittenFile {
        session: story.session,
        file: file.to_string_lossy().into_owned(),
        format,
        bytes: text.len(),
    }))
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
