use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::platform::disk;
use crate::service::inspect::export::{self, story};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Markdown,
    Html,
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
        let workspace = cx.workspace()?;
        let (story, mut out) = (
            story(&workspace, &workspace.resolve(self.id.as_deref())?)?,
            cx.out(Some(&workspace.repo)),
        );
        let file = self.output.filter(|file| file.as_os_str() != "-");
        let looks_like_page = file
            .as_ref()
            .and_then(|file| file.extension())
            .is_some_and(|ending| ending == "html" || ending == "htm");
        let is_page = self
            .format
            .map_or(looks_like_page, |format| format == Format::Html);
        let text = if is_page {
            export::html(&story)?
        } else {
            export::markdown(&story)
        };
        let Some(file) = file else {
            return cx.report(out, &story, |out, _| {
                Ok(out.exact().write_all(text.as_bytes())?)
            });
        };
        match file.symlink_metadata() {
            // A link, a pipe or a device is written through, not replaced.
            Ok(found) if !found.is_file() => disk::overwrite(&file, text.as_bytes())?,
            _ => disk::replace_via(
                &disk::sibling(&file),
                &file,
                disk::ORDINARY,
                text.as_bytes(),
                disk::Durability::Unflushed,
            )?,
        }
        if cx.global.json {
            let format = if is_page { "html" } else { "markdown" };
            out.json(&serde_json::json!({"session": story.session, "file": file.to_string_lossy(), "format": format, "bytes": text.len()}))?;
        } else {
            out.line(format!("Wrote {} to {}", story.session, file.display()))?;
        }
        out.finish()
    }
}
