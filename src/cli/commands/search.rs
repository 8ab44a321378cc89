use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Tone, paint, spans};
use crate::cli::render;
use crate::service::inspect::search;
use crate::service::inspect::search::Options;

/// Search conversations, summaries, tasks or code
///
/// Looks through prompts, answers, tool calls, summaries and task state in every session, and prints each hit once,
/// at the checkpoint where it first appeared. The text is matched as it is written, in any case.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint search 'rate limit'
  git checkpoint search --code retry_count --session fix-login")]
pub struct Search {
    /// What to look for
    text: String,
    /// Find the checkpoints that added or removed this text in a file, in this case
    #[arg(long)]
    code: bool,
    /// Match upper and lower case exactly
    #[arg(short = 's', long)]
    case_sensitive: bool,
}

impl Search {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let options = Options {
            text: &self.text,
            code: self.code,
            case_sensitive: self.case_sensitive,
            session: cx.global.session.first().map(String::as_str),
        };
        let (mut out, mut hits) = (cx.paged(&workspace.repo), 0);
        search::search(&workspace, &options, &mut |hit| {
            hits += 1;
            if cx.global.json {
                return out.json_part(&format!(
                    "{}\n{}",
                    if hits == 1 { "[" } else { "," },
                    serde_json::to_string(&hit)?
                ));
            }
            let path = hit
                .path
                .map(|path| format!(" {}", out.path(path)))
                .unwrap_or_default();
            out.line(spans![
                render::id(hit.checkpoint),
                "  ",
                paint(Tone::Accent, hit.source.replace('_', " ")),
                format!("{path}: {}", hit.context)
            ])
        })?;
        match (cx.global.json, hits) {
            (true, _) => out.json_part(if hits == 0 { "[]\n" } else { "\n]\n" })?,
            (false, 0) => cx.terminal.say("Nothing matches."),
            _ => {}
        }
        out.finish()
    }
}
