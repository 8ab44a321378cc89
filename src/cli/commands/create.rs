//! `create`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, spans};
use crate::cli::{input, render};
use crate::model::Usage;
use crate::model::text::count;
use crate::service::save::create::{self, ConversationSource, CreateReport, CreateRequest};
use crate::service::share::background;

const MAX_SYSTEM_PROMPT_SIZE: u64 = 64 << 20;
const MAX_USAGE_KEY_LENGTH: usize = 64;

/// Save the working tree, and a conversation with it
///
/// Saves tracked files, and untracked files that are not ignored, as they are on disk. It does not change the working
/// tree, the index or any branch. If nothing has changed since the session's newest checkpoint, no new one is made.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint create -m \"before refactor\"
  git checkpoint create --conversation chat.json --label tests-pass
  git checkpoint create --append new-messages.json
  git checkpoint create --include data/large.csv")]
pub struct Create {
    /// The summary; by default the last prompt, or else a description of the change
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// A name for the checkpoint; prune keeps labelled checkpoints
    #[arg(long)]
    label: Option<String>,
    /// A JSON list of messages, JSON Lines, or an agent's transcript; '-' is standard input
    #[arg(long, value_name = "FILE")]
    conversation: Option<PathBuf>,
    /// Only the new messages, to add to the stored list; '-' is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "conversation")]
    append: Option<PathBuf>,
    /// The name of the model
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
    usage: Vec<TokenCount>,
    /// What to do next, for the briefing; an empty one clears it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Save this path even if it is ignored, was once ignored, or is too large; may be repeated
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// Make a checkpoint even if nothing has changed
    #[arg(long)]
    allow_empty: bool,
}

/// One `--usage`.
#[derive(Clone)]
struct TokenCount {
    key: String,
    tokens: u64,
}

fn parse_usage(text: &str) -> Result<TokenCount, &'static str> {
    let is_key_character = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if let Some((key, tokens)) = text.split_once('=')
        && (1..=MAX_USAGE_KEY_LENGTH).contains(&key.len())
        && key.chars().all(is_key_character)
        && let Ok(tokens) = tokens.parse()
    {
        let key = key.to_owned();
        return Ok(TokenCount { key, tokens });
    }
    Err("write a name and a whole number, as in input=1200")
}

impl Create {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let system_prompt = match &self.system_prompt {
            Some(path) => Some(input::bytes(path, "system prompt", MAX_SYSTEM_PROMPT_SIZE)?),
            None => None,
        };
        let usage = self
            .usage
            .into_iter()
            .map(|count| (count.key, count.tokens));
        let request = CreateRequest {
            message: self.message,
            label: self.label,
            append: self.append.is_some(),
            conversation: self.conversation.or(self.append).map(conversation_source),
            model: self.model,
            system_prompt,
            tools: self.tools,
            usage: Usage::of(usage),
            note: self.note,
            include: self.include,
            allow_empty: self.allow_empty,
        };
        let report = create::create(&repository, request)?;
        background::push_current_later(&repository);
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn conversation_source(path: PathBuf) -> ConversationSource {
    if path == Path::new("-") {
        return ConversationSource::StandardInput;
    }
    ConversationSource::File(path)
}

fn describe(out: &mut Out, report: &CreateReport) -> Result<()> {
    let CreateReport::Saved(saved) = report else {
        return out.line("Checkpoints are switched off by checkpoint.enabled; nothing was saved");
    };
    let checkpoint = &saved.shown.checkpoint;
    if saved.created {
        let mut line = render::created(checkpoint);
        let size = render::changes(&checkpoint.changes);
        if !size.is_empty() {
            line.push(spans![" (", size, ")"]);
        }
        out.line(line)?;
        if saved.redacted > 0 {
            out.line(format!("Redacted {}", count(saved.redacted, "value")))?;
        }
    } else {
        out.line(spans!["Nothing has changed since ", render::id(checkpoint)])?;
    }
    render::reasons(out, "Omitted:", &saved.shown.omitted)
}
