//! `import`.

use anyhow::{Result, bail};

use super::enable::agent_name_parser;
use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::model::text::{count, printable};
use crate::service::import::{ImportReport, ImportRequest, ImportedSession, import};

/// Only so many of the newest sessions get a line, unless it is a dry run.
const MAX_LISTED: usize = 20;

/// Import your agents' past sessions in this repository
///
/// Looks in each agent's own directory for sessions that were started in any worktree of this repository. Their
/// conversations are redacted and stored with their original dates. The agents' files are not changed. Running it again
/// adds only what is new, and skips sessions that hooks have recorded or that you have deleted.
///
/// An imported session has no files. You can search it, read it, share it, and continue it with 'git checkpoint
/// resume'.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint import --dry-run
  git checkpoint import --agent claude-code")]
pub struct Import {
    /// Only this agent's sessions; may be repeated
    #[arg(long = "agent", value_name = "AGENT", value_parser = agent_name_parser())]
    agents: Vec<String>,
    /// Also import the sessions that you have deleted
    #[arg(long)]
    deleted: bool,
    /// Show what would be imported, and store nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Import {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository_for_many()?;
        let request = ImportRequest {
            agents: self.agents,
            deleted: self.deleted,
            dry_run: self.dry_run,
        };
        let report = import(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)?;
        if let Some(refusal) = report.refusal() {
            bail!(refusal);
        }
        Ok(())
    }
}

fn describe(out: &mut Out, report: &ImportReport) -> Result<()> {
    let total = report.imported.len();
    let mut unlisted = 0;
    if total == 0 {
        out.line("Nothing to import")?;
    } else if report.dry_run {
        out.line(format!("Would import {}:", count(total, "session")))?;
    } else {
        out.line(format!("Imported {}:", count(total, "session")))?;
        unlisted = total.saturating_sub(MAX_LISTED);
    }
    if unlisted > 0 {
        out.line(format!(
            "  ({unlisted} earlier, which 'git checkpoint sessions' lists)"
        ))?;
    }
    for session in &report.imported[unlisted..] {
        describe_session(out, session)?;
    }
    if report.already_stored > 0 {
        out.line(format!(
            "Stored already: {}",
            count(report.already_stored, "session")
        ))?;
    }
    if report.deleted > 0 {
        let sessions = count(report.deleted, "deleted session");
        out.line(format!("Left out {sessions}, which --deleted would import"))?;
    }
    for failed in &report.failed {
        let line = format!("Failed: {}: {}", failed.transcript, failed.reason);
        out.line(printable(&line).into_owned())?;
    }
    Ok(())
}

fn describe_session(out: &mut Out, session: &ImportedSession) -> Result<()> {
    let date = session.created_at.split('T').next().unwrap_or_default();
    let growth = if session.new { "" } else { " (continued)" };
    out.line(format!(
        "  {date}  {}{growth}  {}",
        session.session, session.summary
    ))
}
