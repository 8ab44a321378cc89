//! `search`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::cli::render;
use crate::service::Repository;
use crate::service::inspect::search::{self, Hit, SearchRequest};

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
    /// Find the checkpoints that added or removed this text in a file (case-sensitive)
    #[arg(long)]
    code: bool,
    /// Match upper and lower case exactly
    #[arg(short = 's', long)]
    case_sensitive: bool,
}

impl Search {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = SearchRequest {
            text: self.text,
            code: self.code,
            case_sensitive: self.case_sensitive,
            // A session that only the environment names does not narrow the search.
            session: cx.global.session.first().cloned(),
        };
        let mut out = cx.paged_output(&repository);
        if cx.global.json {
            print_json(&mut out, &repository, request)?;
        } else {
            search::search(&repository, request, &mut |hit| print_hit(&mut out, &hit))?;
            if !cx.has_printed() {
                cx.terminal.say("Nothing matches.");
            }
        }
        out.finish()
    }
}

/// Prints one array, a hit at a time.
fn print_json(out: &mut Out, repository: &Repository, request: SearchRequest) -> Result<()> {
    let mut is_open = false;
    let outcome = search::search(repository, request, &mut |hit| {
        let json = serde_json::to_string(&hit)?;
        out.json_part(if is_open { ",\n" } else { "[\n" })?;
        is_open = true;
        out.json_part(&json)
    });
    if is_open {
        // The array is closed after a failure too, so that the output is still one valid document.
        let closed = out.json_part("\n]\n");
        return outcome.and(closed);
    }
    outcome?;
    out.json_part("[]\n")
}

fn print_hit(out: &mut Out, hit: &Hit) -> Result<()> {
    let source = hit.source.to_string().replace('_', " ");
    let path = match &hit.path {
        Some(path) => format!(" {}", out.path(path)),
        None => String::new(),
    };
    out.line(spans![
        render::id(&hit.checkpoint),
        render::turn_suffix(&hit.checkpoint),
        "  ",
        paint(Tone::Accent, source),
        format!("{path}: {}", hit.context)
    ])
}
