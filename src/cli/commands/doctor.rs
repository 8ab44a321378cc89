//! `doctor`.

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::model::text::count;
use crate::service::maintain::doctor::{self, DoctorReport, DoctorRequest};

/// Check checkpoints and hooks for problems
///
/// Checks the refs, notes, conversations and files of every session, any unfinished restore, the agents' hooks, and
/// refspecs that could overwrite or publish sessions. It exits with 1 if a problem remains.
///
/// --repair moves unreadable data aside and keeps the rest. It also reconnects a session's commits and notes after 'git
/// filter-branch' or 'git filter-repo' has rewritten them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint doctor
  git checkpoint doctor --repair")]
pub struct Doctor {
    /// Fix what can be fixed without losing anything
    #[arg(long)]
    repair: bool,
}

impl Doctor {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = DoctorRequest {
            repair: self.repair,
        };
        let report = doctor::doctor(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)?;
        if report.faults() > 0 {
            bail!(Exit(1));
        }
        Ok(())
    }
}

fn describe(out: &mut Out, report: &DoctorReport) -> Result<()> {
    for finding in &report.findings {
        let label = if finding.repaired {
            paint(Tone::Added, "repaired:")
        } else if finding.fault {
            paint(Tone::Removed, "fault:")
        } else {
            paint(Tone::Id, "note:")
        };
        out.line(spans![label, " ", &finding.problem])?;
        if !finding.repaired {
            out.line(format!("  {}", finding.hint))?;
        }
    }
    let verdict = match report.faults() {
        0 => "no faults".to_owned(),
        faults => count(faults, "fault"),
    };
    let checkpoints = count(report.checkpoints, "checkpoint");
    let sessions = count(report.sessions, "session");
    out.line(format!("Checked {checkpoints} in {sessions}: {verdict}"))
}
