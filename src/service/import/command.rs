//! The request, from its plan to its report.

use anyhow::Result;

use super::plan::{Deleted, failure, plan};
use super::report::ImportReport;
use super::write::write;
use crate::agents::AGENTS;
use crate::engine::SUMMARY_LENGTH;
use crate::git::Repo;
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::service::setup::agents::resolve_all;

#[derive(Clone, Default)]
pub struct ImportRequest {
    /// By default, all.
    pub agents: Vec<String>,
    /// Also import the sessions that have been deleted.
    pub deleted: bool,
    pub dry_run: bool,
}

pub fn import(repository: &Repository, request: ImportRequest) -> Result<ImportReport> {
    let repo = repository.repo();
    let mut agents = AGENTS.to_vec();
    if !request.agents.is_empty() {
        let named = resolve_all(&request.agents)?;
        agents.retain(|agent| named.iter().any(|named| named.name() == agent.name()));
    }
    let deleted = if request.deleted {
        Deleted::Import
    } else {
        Deleted::Leave
    };
    let plan = plan(repo, &agents, deleted)?;
    for notice in &plan.notices {
        repo.observer.notice(notice);
    }
    let mut report = plan.report;
    report.dry_run = request.dry_run;
    if request.dry_run {
        let redactor = Redactor::configured(repo)?;
        for planned in &plan.checkpoints {
            let summary = redactor
                .text(&planned.first_prompt)
                .one_line(SUMMARY_LENGTH);
            report.imported.push(planned.report(summary.into_inner()));
        }
        return Ok(report);
    }

    for written in write(&repository.workspace, &plan.checkpoints)? {
        let planned = written.planned;
        match written.checkpoint {
            Some(checkpoint) => report.imported.push(planned.report(checkpoint.summary)),
            None if written.errors.is_empty() => report.already_stored += 1,
            None => {}
        }
        for error in &written.errors {
            report.failed.push(failure(&planned.past, error));
        }
    }
    Ok(report)
}

/// How many sessions an import would add. It reads only the two ends of their transcripts.
pub fn count_new(repo: &Repo) -> Result<usize> {
    let plan = plan(repo, AGENTS, Deleted::Leave)?;
    let planned = plan.checkpoints.iter();
    Ok(planned.filter(|planned| planned.is_new).count())
}
