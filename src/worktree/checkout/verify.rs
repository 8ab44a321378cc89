//! Making sure that what a plan writes can be read, and that what it replaces could be brought back.

use anyhow::{Context, Result};

use super::blob;
use super::plan::{Action, Plan, Step};
use crate::git::filter::FilterChoice;
use crate::git::{ObjectBuffer, Objects};
use crate::model::RepoPath;
use crate::worktree::details::Form;
use crate::worktree::digest::digest_of;
use crate::worktree::rules::Rules;
use crate::worktree::scan::Scanner;

const PROGRESS_LABEL: &str = "Checking files";

/// Reads back what the present snapshot has for each file that is to go, and rescues those that it does not match.
pub fn check_files(objects: &ObjectBuffer, scanner: &Scanner, plan: &mut Plan) -> Result<()> {
    let repo = objects.repo();
    let mut rules = scanner.rules(repo);
    // The blobs must be read back from the repository, not from memory.
    if objects.is_durable() {
        objects.flush()?;
    }
    // A partial clone fetches a missing blob when it is read.
    let must_have_blobs = !repo.is_partial();
    let total = plan.steps.len();
    for (done, (path, step)) in plan.steps.iter_mut().enumerate() {
        repo.observer.progress(PROGRESS_LABEL, done, total);
        if must_have_blobs && let Action::Write(wanted) = step.action {
            objects
                .header(wanted.entry.id)
                .with_context(|| format!("cannot restore '{path}', so nothing was changed"))?;
        }
        if let Some(reason) = read_back(objects, &mut rules, path, step)? {
            plan.rescues.insert(path.clone(), reason.to_owned());
        }
    }
    repo.observer.progress(PROGRESS_LABEL, total, total);
    Ok(())
}

/// Records the digest of the file that `step` replaces, and says why it must be rescued, if it must.
fn read_back(
    objects: &ObjectBuffer,
    rules: &mut Rules,
    path: &RepoPath,
    step: &mut Step,
) -> Result<Option<&'static str>> {
    if !step.existed || step.action.only_sets_mode() {
        return Ok(None);
    }
    let Some(saved) = step.saved_from_disk() else {
        return Ok(None);
    };
    // An unfiltered file differs only if it changed a moment ago, which says nothing that a dry run could report.
    let is_filtered = saved.detail.form == Form::Filtered;
    if !is_filtered && !objects.is_durable() {
        return Ok(None);
    }

    let on_disk = objects.repo().on_disk(path)?;
    step.digest_on_disk = digest_of(&on_disk).with_context(|| format!("cannot read '{path}'"))?;
    let Some(digest_on_disk) = step.digest_on_disk else {
        return Ok(None);
    };
    let mut filter = FilterChoice::default();
    if is_filtered {
        filter.driver = rules.filter_to_force(path)?;
    }
    Ok(match blob::digest(objects, path, saved, &filter) {
        Ok(digest) if digest == digest_on_disk => None,
        _ if is_filtered => Some("its filter does not give it back"),
        _ => Some("it changed just now"),
    })
}
