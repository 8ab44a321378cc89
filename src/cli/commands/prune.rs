//! `prune`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::cli::render;
use crate::model::text::{count, listing, one_line, size};
use crate::service::maintain::explanations::Explanation;
use crate::service::maintain::prune::{self, PruneReport, PruneRequest};

/// How much of a prompt is shown.
const PROMPT_LENGTH: usize = 50;
const MAX_LISTED_FILES: usize = 3;

/// Drop old checkpoints
///
/// Prunes every session, or the one given with --session. With both --keep and --older-than, a checkpoint is dropped
/// only if it meets both conditions. The remaining checkpoints keep their numbers, conversations and tasks. Checkpoints
/// in nested repositories are dropped once no outer checkpoint needs them.
///
/// It always keeps labelled checkpoints, each session's newest, and unsaved edits that redo would bring back. If it
/// keeps part of a turn, it keeps all of it. If it keeps a restore or an undo, it keeps the state before it.
///
/// It lists each dropped turn that wrote lines in HEAD, since blame and why can no longer explain them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint prune --older-than 30d --dry-run
  git checkpoint prune --older-than 30d --keep-explanations
  git checkpoint prune --keep 100 --session fix-login
  git checkpoint prune --rescued")]
#[command(group(clap::ArgGroup::new("what").required(true).multiple(true)))]
pub struct Prune {
    /// Keep each session's newest N checkpoints
    #[arg(long, value_name = "N", group = "what")]
    keep: Option<u64>,
    /// Drop those older than this, such as 12h, 30d or '2 weeks ago'; the unit is required
    #[arg(long, value_name = "AGE", group = "what")]
    older_than: Option<String>,
    /// Keep the turns that wrote lines in HEAD, or on a branch that their session worked on
    #[arg(long)]
    keep_explanations: bool,
    /// Detach checkpoints from the commits they were made on, so that those are neither kept nor pushed
    #[arg(long, group = "what")]
    drop_bases: bool,
    /// Delete the files that restores have moved aside; with --older-than, only the old ones, and no checkpoints
    #[arg(long, group = "what")]
    rescued: bool,
    /// Make you the author of checkpoints that have none, for a server that checks addresses
    #[arg(long, group = "what")]
    set_author: bool,
    /// Show what would be dropped, and drop nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Prune {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = PruneRequest {
            keep: self.keep,
            older_than: self.older_than,
            keep_explanations: self.keep_explanations,
            drop_bases: self.drop_bases,
            rescued: self.rescued,
            set_author: self.set_author,
            dry_run: self.dry_run,
        };
        let report = prune::prune(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &PruneReport) -> Result<()> {
    if report.sessions.is_empty() && report.rescued.is_empty() && report.authors_set.is_empty() {
        return out.line("Nothing to prune");
    }
    for session in &report.authors_set {
        let verb = if report.dry_run { "Would set" } else { "Set" };
        out.line(format!("{verb} the author in {session}"))?;
    }
    for removal in &report.sessions {
        render::removal(out, removal, report.dry_run)?;
    }
    describe_explanations(out, report)?;
    let verb = if report.dry_run {
        "Would delete"
    } else {
        "Deleted"
    };
    let files = count(report.rescued.len(), "rescued file");
    let heading = format!("{verb} {files} ({}):", size(report.rescued_bytes));
    let paths: Vec<String> = report.rescued.iter().map(ToString::to_string).collect();
    render::section(out, heading, paths)?;
    if !report.sessions.is_empty() && !report.dry_run {
        out.line(render::FREE_SPACE)?;
    }
    Ok(())
}

fn describe_explanations(out: &mut Out, report: &PruneReport) -> Result<()> {
    let dropped = &report.explanations_dropped;
    let turns = count(dropped.len(), "turn");
    let verb = if report.dry_run {
        "would drop"
    } else {
        "dropped"
    };
    let heading = format!("That {verb} the explanation of committed lines, in {turns}:");
    let lines: Vec<String> = dropped
        .iter()
        .map(|turn| explanation_line(out, turn))
        .collect();
    render::section(out, heading, lines)?;
    if report.dry_run && !dropped.is_empty() {
        out.line("To keep those for blame and why, add --keep-explanations")?;
    }
    Ok(())
}

fn explanation_line(out: &Out, turn: &Explanation) -> String {
    let paths = turn.files.iter().map(|path| out.path(path));
    let mut line = format!(
        "{} \"{}\": {} in {} ({})",
        turn.checkpoint,
        one_line(&turn.prompt, PROMPT_LENGTH),
        count(turn.lines, "line"),
        turn.branch.as_deref().unwrap_or("HEAD"),
        listing(paths, MAX_LISTED_FILES),
    );
    if !turn.still_at.is_empty() {
        line.push_str(&format!("; still at {}", turn.still_at.join(", ")));
    }
    line
}
