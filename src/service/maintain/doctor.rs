//! `doctor`: checking all that checkpoints depend on, and mending what can be mended without losing anything.

use anyhow::{Context, Result};
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::examine::{Examination, orphaned_notes};
use super::finding::{Area, Finding};
use super::lfs_content;
use super::refspec_risks::{clone_findings, mend_clones, risks, shallow_finding};
use super::sharing;
use crate::engine::{self, Access, Transaction, Workspace, capture};
use crate::git::refs::{self, RefValue};
use crate::git::{Repo, damage};
use crate::service::Repository;
use crate::service::setup::hooks::{self, HookHealth};
use crate::store::{self, Session, repair};
use crate::sync::shallow;
use crate::worktree::Scanner;
use crate::worktree::checkout::journal;

#[derive(Clone, Copy, Default)]
pub struct DoctorRequest {
    pub repair: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct DoctorReport {
    /// How many sessions were checked.
    pub sessions: usize,
    /// How many checkpoints were checked.
    pub checkpoints: usize,
    pub findings: Vec<Finding>,
    /// The blobs of files whose loose objects are corrupt.
    #[serde(skip)]
    corrupt: Vec<ObjectId>,
}

impl DoctorReport {
    /// How many faults remain.
    pub fn faults(&self) -> usize {
        let findings = self.findings.iter();
        findings
            .filter(|finding| finding.fault && !finding.repaired)
            .count()
    }
}

pub fn doctor(repository: &Repository, request: DoctorRequest) -> Result<DoctorReport> {
    let repo = repository.repo();
    let mut report = diagnose(repo)?;
    if request.repair && !report.findings.is_empty() {
        mend(&repository.workspace, &report)?;
        // It is opened again, since its configuration may have been mended.
        report = compare(report, diagnose(&repo.reopen()?)?);
    }
    report.findings.extend(earlier_damage(repo));
    report.findings.extend(sharing::findings(repo));
    for health in hooks::health(repo) {
        report.findings.extend(findings_of(health));
    }
    Ok(report)
}

fn findings_of(hooks: HookHealth) -> Vec<Finding> {
    let agent = hooks.agent;
    let mut findings = Vec::new();
    if hooks.outdated {
        let problem = format!(
            "{agent} has no hook before each tool, so your edits during a turn count as its own"
        );
        let mut finding = Finding::fault(
            Area::Hooks,
            problem,
            format!("run '{}' again", hooks.enable_command()),
        );
        finding.fault = false;
        findings.push(finding);
    }
    if let Some(problem) = hooks.problem {
        let text = format!(
            "the turns of {agent} are not being saved: {}",
            problem.cause
        );
        let mut finding = Finding::fault(Area::Hooks, text, problem.hint);
        finding.fault = problem.is_fault;
        findings.push(finding);
    }
    findings
}

/// A hook cannot say that it has repaired a session, so this does, until the user deletes the log.
fn earlier_damage(repo: &Repo) -> Option<Finding> {
    let log = repo.paths().damage_log();
    if !log.exists() {
        return None;
    }
    let problem = "objects that could not be read have been set aside";
    let hint = format!(
        "{} lists them; delete its directory when you have seen it",
        log.display()
    );
    let mut finding = Finding::fault(Area::Objects, problem, hint);
    finding.fault = false;
    Some(finding)
}

fn diagnose(repo: &Repo) -> Result<DoctorReport> {
    let mut findings = Vec::new();
    if journal::is_open(repo) {
        let problem = "a restore was interrupted and is not finished";
        findings.push(Finding::repairable(Area::Journal, problem));
    }
    let examination = Examination::of(repo)?;
    findings.extend(examination.findings);
    findings.extend(lfs_content::findings(repo)?);
    findings.extend(risks(repo).iter().map(|risk| risk.finding()));
    findings.extend(clone_findings(repo)?);
    findings.extend(shallow_finding(repo)?);
    Ok(DoctorReport {
        sessions: examination.sessions,
        checkpoints: examination.checkpoints,
        corrupt: examination.corrupt,
        findings,
    })
}

/// The report of a repair: what it has mended, and then what remains.
fn compare(before: DoctorReport, after: DoctorReport) -> DoctorReport {
    let mut findings = Vec::new();
    for mut finding in before.findings {
        if after
            .findings
            .iter()
            .all(|remaining| remaining.problem != finding.problem)
        {
            finding.repaired = true;
            findings.push(finding);
        }
    }
    for mut finding in after.findings {
        finding.give_up_repair();
        findings.push(finding);
    }
    DoctorReport { findings, ..after }
}

fn mend(workspace: &Workspace, report: &DoctorReport) -> Result<()> {
    let repo = workspace.repo();
    // This finishes an interrupted restore.
    let mut transaction = engine::begin(workspace)?;
    for (ref_name, value) in refs::below(repo, store::TRACKING)? {
        if value == RefValue::Broken {
            refs::delete(repo, &ref_name)?;
        }
    }

    for &id in &report.corrupt {
        damage::log(repo, &format!("cannot read {id}"))?;
        damage::set_aside(repo, id)?;
    }
    if report
        .findings
        .iter()
        .any(|finding| finding.area == Area::Notes)
    {
        // With no key, the next checkpoint compares its whole conversation, and stores it afresh if that is damaged.
        transaction.state_mut().digest_key = None;
        transaction.save_state()?;
    }

    let tips = store::read_tips(repo, store::SESSIONS)?;
    let sessions = tips.into_iter().map(|tip| tip.address.name);
    for name in sessions.chain(orphaned_notes(repo)?) {
        let repaired = transaction
            .lock_session(&name)
            .and_then(|lock| repair::session(transaction.objects(), &lock));
        repaired.with_context(|| format!("cannot repair the session {name}"))?;
    }

    lfs_content::mend(repo)?;

    shallow::reconnect(repo)?;
    mend_clones(repo)?;
    for risk in risks(repo) {
        if risk.is_only_about_us {
            repo.config_file()
                .remove(&risk.setting.key, &risk.setting.value)?;
        }
    }

    let lacks_objects = report
        .findings
        .iter()
        .any(|finding| finding.area == Area::Objects);
    if lacks_objects && repo.has_workdir() {
        write_files_again(&mut transaction, workspace)?;
    }
    Ok(())
}

/// A scan that trusts no cache writes the objects of whatever is still on disk.
fn write_files_again(transaction: &mut Transaction, workspace: &Workspace) -> Result<()> {
    Scanner::discard(workspace.repo())?;
    let name = match workspace.current()? {
        Some(name) => name,
        None => workspace.fresh_name(None)?,
    };
    capture(transaction, &Session::read(workspace.repo(), &name)?)?;
    transaction.save_state()
}
