//! What `doctor` says about encryption and background pushes.

use anyhow::Result;

use super::finding::{Area, Finding};
use crate::git::Repo;
use crate::model::error::hints;
use crate::service::share::background;
use crate::service::share::fetch::describe_lost_key;
use crate::settings;
use crate::sync::encrypted::keys::{Keys, Recipients};
use crate::sync::fetch::decrypt_downloaded;
use crate::sync::{queue, remote};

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
    queue::unless_transferring(repo, || findings.extend(for_lost_keys(repo)));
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

fn for_lost_keys(repo: &Repo) -> Vec<Finding> {
    let mut findings = Vec::new();
    for remote in repo.remotes() {
        if let Ok(unread) = decrypt_downloaded(repo, &remote)
            && !unread.for_lost_key.is_empty()
        {
            let hint = "or name the old key's file with checkpoint.identity";
            findings.push(Finding::fault(
                Area::Sharing,
                describe_lost_key(&remote, &unread),
                hint,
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
