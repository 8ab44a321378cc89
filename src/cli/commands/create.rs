use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, spans};
use crate::cli::{input, render};
use crate::conversation::Input;
use crate::model::Usage;
use crate::model::text::count;
use crate::service::save::create;
use crate::service::save::create::Created;

/// Save the working tree, and a conversation with it
///
/// Saves tracked files, and untracked files that are not ignored, as they are on disk. It does not touch the working
/// tree, the index or any branch. If nothing has changed since the session's newest checkpoint, it makes none.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint create -m \"before refactor\"
  git checkpoint create --conversation chat.json --label tests-pass
  git checkpoint create --include data/large.csv")]
pub struct Create {
    /// The summary; by default the last prompt, or else a description of the change
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// A name to find it by; prune keeps labelled checkpoints
    #[arg(long)]
    label: Option<String>,
    /// A JSON list of messages, JSON Lines, or an agent's transcript; '-' is standard input
    #[arg(long, value_name = "FILE")]
    conversation: Option<PathBuf>,
    /// The model in use
    #[arg(long)]
    model: Option<String>,
    /// The system prompt, of which only a hash is stored
    #[arg(long, value_name = "FILE")]
    system_prompt: Option<PathBuf>,
    /// A tool that this step used; may be repeated
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,
    /// Tokens that this step spent, as in input=1200; may be repeated
    #[arg(long, value_name = "KEY=N", value_parser = parse_usage)]
    usage: Vec<(String, u64)>,
    /// What to do next, for the briefing; an empty one clears it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Capture this path even if it is ignored, too large or held; may be repeated
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// Make a checkpoint even if nothing has changed
    #[arg(long)]
    allow_empty: bool,
}

fn parse_usage(text: &str) -> Result<(String, u64), &'static str> {
    let is_key = |key: &str| {
        (1..=64).contains(&key.len())
            && key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    let pair = text
        .split_once('=')
        .and_then(|(key, number)| Some((key.to_owned(), number.parse().ok()?)));
    pair.filter(|(key, _)| is_key(key))
        .ok_or("write a name and a whole number, as in input=1200")
}

impl Create {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let open = |path: &Path| {
            if path == Path::new("-") {
                Input::from_stream("on standard input", std::io::stdin())
            } else {
                Input::open(path)
            }
        };
        let options = create::Options {
            conversation: self.conversation.as_deref().map(open).transpose()?,
            system_prompt: self
                .system_prompt
                .map(|path| input::bytes(&path, "system prompt", 64 << 20))
                .transpose()?,
            message: self.message,
            label: self.label,
            model: self.model,
            tools: self.tools,
            usage: Usage::of(self.usage),
            note: self.note,
            include: self.include,
            allow_empty: self.allow_empty,
        };
        let out = cx.out(Some(&workspace.repo));
        match create::create(&workspace, options)? {
            Some(created) => cx.report(out, &created, describe),
            None => cx.report(
                out,
                &serde_json::json!({"created": false, "enabled": false}),
                |out, _| {
                    out.line(
                        "Checkpoints are switched off by checkpoint.enabled; nothing was saved",
                    )
                },
            ),
        }
    }
}

fn describe(out: &mut Out, report: &Created) -> Result<()> {
    let checkpoint = &report.shown.checkpoint;
    if report.created {
        let mut line = spans![
            "Created ",
            render::id(checkpoint),
            ": ",
            &checkpoint.summary
        ];
        let size = render::changes(&checkpoint.changes);
        if !size.is_empty() {
            line.push(spans![" (", size, ")"]);
        }
        out.line(line)?;
    } else {
        out.line(spans!["Nothing has changed since ", render::id(checkpoint)])?;
    }
    if report.redacted > 0 && report.created {
        out.line(format!("Redacted {}", count(report.redacted, "value")))?;
    }
    render::reasons(out, "Omitted:", &report.shown.omitted)
}
