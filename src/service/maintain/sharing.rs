//! What `doctor` says about encryption and background pushes.

use anyhow::Result;

use super::finding::{Area, Finding};
use crate::git::Repo;
use crate::model::error::hints;
use crate::service::share::background;
use crate::settings;
use crate::sync::encrypted::keys::{Keys, Recipients};
use crate::sync::remote;

pub(super) fn findings(repo: &Repo) -> Vec<Finding> {
    let mut findings = Vec::new();
    for error in [check_keys(repo), check_remote(repo)]
        .into_iter()
        .filter_map(Result::err)
    {
        let problem = format!("sessions cannot be pushed: {error:#}");
        findings.push(Finding::fault(
            Area::Sharing,
            problem,
            hints(&error).join("; "),
        ));
    }
    let Ok(Some(sync)) = background::status(repo, None) else {
        return findings;
    };
    for unpushed in sync.unpushed {
        if let Some(error) = unpushed.error {
            let problem = format!(
                "{} has not reached {}: {error}",
                unpushed.session, sync.remote
            );
            findings.push(Finding::fault(
                Area::Sharing,
                problem,
                unpushed.hints.join("; "),
            ));
        }
    }
    findings
}

fn check_keys(repo: &Repo) -> Result<()> {
    if settings::ENCRYPT.get(repo)? {
        Recipients::load(repo, &Keys::load(repo)?)?;
    }
    Ok(())
}

/// `git remote rename` does not change our setting.
fn check_remote(repo: &Repo) -> Result<()> {
    if let Some(name) = settings::SYNC.get(repo)? {
        remote::choose_for_push(repo, Some(&name))?;
    }
    Ok(())
}
