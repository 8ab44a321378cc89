use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::{Tone, paint, spans};
use crate::git::Repo;
use crate::model::text::count;
use crate::service::maintain::doctor;
use crate::service::maintain::doctor::Finding;
use crate::service::setup::hooks;

/// Check that every checkpoint is whole
///
/// Checks the refs, notes, conversation chunks and files of every session, the restore journal, the agents' hooks,
/// and refspecs that could overwrite or leak sessions. It exits with 1 if a fault remains.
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
        let workspace = cx.workspace()?;
        let mut report = doctor::doctor(&workspace, self.repair)?;
        report.findings.extend(hook_findings(&workspace.repo));
        let faults = report
            .findings
            .iter()
            .filter(|finding| finding.fault && !finding.repaired)
            .count();
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            for Finding {
                problem,
                hint,
                fault,
                repaired,
                ..
            } in &report.findings
            {
                match (repaired, fault) {
                    (true, _) => out.line(spans![paint(Tone::Added, "repaired:"), " ", problem])?,
                    (_, true) => out.line(spans![
                        paint(Tone::Removed, "fault:"),
                        format!(" {problem}\n  {hint}")
                    ])?,
                    _ => out.line(spans![
                        paint(Tone::Id, "note:"),
                        format!(" {problem}\n  {hint}")
                    ])?,
                }
            }
            let verdict = if faults == 0 {
                "no faults".to_owned()
            } else {
                count(faults, "fault")
            };
            out.line(format!(
                "Checked {} in {}: {verdict}",
                count(report.checkpoints, "checkpoint"),
                count(report.sessions, "session")
            ))
        })?;
        if faults == 0 {
            Ok(())
        } else {
            Err(Exit(1).into())
        }
    }
}

fn hook_findings(repo: &Repo) -> impl Iterator<Item = Finding> {
    hooks::problems(repo).into_iter().map(|problem| Finding {
        fault: problem.fault,
        ..Finding::fault("hooks", problem.problem, problem.hint)
    })
}
