//! `export`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::service::inspect::export::{self, ExportReport, ExportRequest};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
    Html,
}

impl From<Format> for export::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Markdown => Self::Markdown,
            Format::Html => Self::Html,
        }
    }
}

/// Write a session as Markdown or as a web page
///
/// Gives each turn's conversation with its diff, and the task. The page is one file that needs no network, with a
/// timeline and a chart of tokens and context use. Credentials are redacted from all of it, diffs included.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint export > pull-request.md
  git checkpoint export origin/fix-login -o session.html")]
pub struct Export {
    /// The session, or the checkpoint to end at; by default the current session
    #[arg(add = completion::checkpoints())]
    id: Option<String>,
    /// By default html if the file's name ends in .html, and else markdown
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = ExportRequest {
            id: self.id,
            format: self.format.map(export::Format::from),
            // `-` means standard output.
            output: self.output.filter(|file| file.as_os_str() != "-"),
        };
        let report = export::export(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &ExportReport) -> Result<()> {
    match report {
        ExportReport::Document(document) => Ok(out.exact().write_all(document.text.as_bytes())?),
        ExportReport::Written(written) => {
            out.line(format!("Wrote {} to {}", written.session, written.file))
        }
    }
}
