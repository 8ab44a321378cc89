//! `export`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::model::id::short;
use crate::model::text::count;
use crate::model::{Error, ErrorKind};
use crate::service::inspect::export::{
    self, ExportReport, ExportRequest, NoteOutcome, WrittenNotes,
};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
    Html,
    GitAi,
    AgentTrace,
    Atif,
}

impl From<Format> for export::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Markdown => Self::Markdown,
            Format::Html => Self::Html,
            Format::GitAi => Self::GitAi,
            Format::AgentTrace => Self::AgentTrace,
            Format::Atif => Self::Atif,
        }
    }
}

/// Write a session or commits as Markdown, as a web page, or for another tool
///
/// For a session, writes each turn's conversation with its diff, and the task. The web page is a single file that works
/// offline, and adds a timeline and a chart of tokens and context use.
///
/// For commits, given as A..B, writes a description for a pull request: the task, the prompts whose work is in B, what
/// they changed, and what was done by hand. The web page adds the diff, and links each added line to its prompt.
///
/// The formats git-ai and agent-trace say who wrote the lines of each commit, and contain no prompts. They take A..B or
/// one commit, by default HEAD. The format atif is a session's conversation in the Agent Trajectory Interchange Format.
///
/// Credentials are redacted from every format, diffs included.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint export main..HEAD > pull-request.md
  git checkpoint export main..HEAD -o review.html
  git checkpoint export origin/fix-login -o session.html
  git checkpoint export HEAD --format agent-trace
  git checkpoint export main..HEAD --format git-ai --write-notes")]
pub struct Export {
    /// The session, the checkpoint to end at, or commits as A..B; by default the current session
    #[arg(add = completion::checkpoints())]
    id: Option<String>,
    /// By default html if the file's name ends in .html, and else markdown
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Attach git-ai's notes to the commits, in refs/notes/ai; another tool's note is never replaced
    #[arg(long, conflicts_with = "output")]
    write_notes: bool,
}

impl Export {
    pub fn run(self, cx: &Context) -> Result<()> {
        if self.write_notes && !matches!(self.format, None | Some(Format::GitAi)) {
            bail!(
                Error::new(
                    ErrorKind::Usage,
                    "only the format git-ai is written to notes"
                )
                .hint("leave out --format or --write-notes")
            );
        }
        let repository = cx.repository()?;
        let report = if self.write_notes {
            export::write_notes(&repository, self.id.as_deref())?
        } else {
            export::export(&repository, self.request())?
        };
        cx.report(cx.output(&repository), &report, describe)
    }

    fn request(self) -> ExportRequest {
        ExportRequest {
            id: self.id,
            format: self.format.map(export::Format::from),
            // `-` means standard output.
            output: self.output.filter(|file| file.as_os_str() != "-"),
        }
    }
}

fn describe(out: &mut Out, report: &ExportReport) -> Result<()> {
    match report {
        ExportReport::Document(document) => Ok(out.exact().write_all(document.text.as_bytes())?),
        ExportReport::Written(written) => {
            out.line(format!("Wrote {} to {}", written.subject, written.file))
        }
        ExportReport::Notes(notes) => describe_notes(out, notes),
    }
}

fn describe_notes(out: &mut Out, notes: &WrittenNotes) -> Result<()> {
    let mut written = 0;
    for commit in &notes.commits {
        let remark = match commit.outcome {
            NoteOutcome::Written => {
                written += 1;
                continue;
            }
            NoteOutcome::Unchanged => "its note is up to date",
            NoteOutcome::NoAgentLines => "no agent's line is known in it",
            NoteOutcome::KeptForeign => "kept its note, which something else wrote or changed",
            NoteOutcome::KeptFuller => {
                "kept its note, which explains more lines than the sessions here do"
            }
        };
        out.line(format!("{}: {remark}", short(commit.commit.0)))?;
    }
    out.line(format!(
        "Wrote {} to {}",
        count(written, "note"),
        notes.notes_ref
    ))
}
