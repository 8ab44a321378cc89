//! `doctor`.

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::model::text::count;
use crate::service::maintain::doctor::{self, DoctorReport, DoctorRequest};

/// Check that every checkpoint is whole
///
/// Checks the refs, notes, conversation chunks and files of every session, the restore journal, the agents' hooks,
/// and refspecs that could overwrite or leak sessions. It exits with 1 if a fault remains.
///
/// --repair sets aside what cannot be read and keeps the rest. It also joins a session's commits and notes again
/// after 'git filter-branch' or 'git filter-repo' has rewritten them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint doctor
  git checkpoint doctor --repair")]
pub struct Doctor {
    /// Mend what can be mended without losing anything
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
