//! `search`.

use std::num::NonZeroUsize;

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::cli::render;
use crate::model::note::MAIN;
use crate::model::text::shell_word;
use crate::model::{Error, ErrorKind};
use crate::service::Repository;
use crate::service::inspect::search::{
    self, FoundTurn, Hit, SearchRequest, Source, TurnSearchRequest,
};

/// Search conversations, summaries, tasks or code
///
/// With two or more words, finds the turns that have all of them, in every session, and prints the best first. Case and
/// accents are ignored. It keeps an index, so only the first such search is slow.
///
/// With one argument, looks for that exact text, ignoring case, in prompts, answers, tool calls, summaries and tasks.
/// Each match is printed once, at the checkpoint where it first appeared.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint search retry logic --since 2w
  git checkpoint search --words timeout --tool-results
  git checkpoint search 'rate limit'
  git checkpoint search --code retry_count --session fix-login")]
pub struct Search {
    /// The words that a turn must have, or one text to look for
    #[arg(required = true, value_name = "WORD")]
    text: Vec<String>,
    /// Treat a single argument as words, not as exact text
    #[arg(short = 'w', long, conflicts_with = "code")]
    words: bool,
    /// Find the checkpoints that added or removed this text in a file (case-sensitive)
    #[arg(long)]
    code: bool,
    /// Make the search case-sensitive
    #[arg(short = 's', long)]
    case_sensitive: bool,
    /// Look in the results of tools too
    #[arg(long, conflicts_with = "code")]
    tool_results: bool,
    /// Only what was saved since this date or age, such as 2026-01-31 or 2w
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Print at most this many results [default: 20 turns, or every hit of a text]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<NonZeroUsize>,
}

impl Search {
    pub fn run(self, cx: &Context) -> Result<()> {
        if self.code && self.text.len() > 1 {
            let error = Error::new(
                ErrorKind::Usage,
                "--code looks for one text, and not for words",
            );
            bail!(error.hint("put quotes around the text"));
        }
        if self.words || self.text.len() > 1 {
            self.find_turns(cx)
        } else {
            self.find_text(cx)
        }
    }

    fn find_turns(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let words = match &self.text[..] {
            [only] => only.split_whitespace().map(str::to_owned).collect(),
            several => several.to_vec(),
        };
        let request = TurnSearchRequest {
            last_word_is_prefix: false,
            words,
            case_sensitive: self.case_sensitive,
            tool_results: self.tool_results,
            since: self.since,
            limit: self.limit.map(usize::from),
            session: named_session(cx),
        };
        let report = search::search_turns(&repository, request)?;
        let mut out = cx.paged_output(&repository);
        if cx.global.json {
            out.json(&report.turns)?;
            return out.finish();
        }
        for turn in &report.turns {
            print_turn(&mut out, turn)?;
        }
        out.finish()?;
        if report.has_more {
            cx.terminal.hint("more turns match; --limit shows more");
        }
        if report.turns.is_empty() {
            cx.terminal.say("Nothing matches.");
            if !self.tool_results {
                cx.terminal
                    .hint("--tool-results looks in the results of tools too");
            }
        }
        Ok(())
    }

    fn find_text(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let text = self.text.concat();
        let request = SearchRequest {
            text: text.clone(),
            code: self.code,
            case_sensitive: self.case_sensitive,
            tool_results: self.tool_results,
            since: self.since,
            limit: self.limit.map(usize::from),
            session: named_session(cx),
        };
        let mut out = cx.paged_output(&repository);
        if cx.global.json {
            print_json(&mut out, &repository, request)?;
            return out.finish();
        }
        search::search(&repository, request, &mut |hit| print_hit(&mut out, &hit))?;
        if !cx.has_printed() {
            cx.terminal.say("Nothing matches.");
            if !self.code {
                suggest_words(cx, &text);
            }
        }
        out.finish()
    }
}

/// A session that only the environment names does not narrow the search.
fn named_session(cx: &Context) -> Option<String> {
    cx.global.session.first().cloned()
}

fn suggest_words(cx: &Context, text: &str) {
    let mut words: Vec<_> = text.split_whitespace().map(shell_word).collect();
    if words.len() < 2 {
        return;
    }
    if text.split_whitespace().any(|word| word.starts_with('-')) {
        words.insert(0, "--".into());
    }
    cx.terminal.hint(&format!(
        "to find turns that have these words anywhere: git checkpoint search {}",
        words.join(" ")
    ));
}

fn print_turn(out: &mut Out, turn: &FoundTurn) -> Result<()> {
    let date = turn.created_at.split('T').next().unwrap_or_default();
    let mut place = format!(" turn {}", turn.turn);
    if turn.conversation != MAIN {
        place.push_str(&format!(" of {}", turn.conversation));
    }
    out.line(spans![
        paint(Tone::Faint, date),
        "  ",
        paint(Tone::Id, &turn.checkpoint),
        place,
        "  ",
        &turn.prompt
    ])?;
    for excerpt in &turn.excerpts {
        let mut line = spans!["    ", paint(Tone::Accent, label(excerpt.source)), ": "];
        for piece in excerpt.pieces() {
            let tone = if piece.is_match {
                Tone::Strong
            } else {
                Tone::Plain
            };
            line.push(paint(tone, piece.marked()));
        }
        out.line(line)?;
    }
    Ok(())
}

fn label(source: Source) -> String {
    source.to_string().replace('_', " ")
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
    let source = label(hit.source);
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
