//! Choosing the branch for `resume --branch`. No branch that exists is ever moved.

use anyhow::{Result, bail};

use crate::engine::restore::Switch;
use crate::git::refs::{self, RefValue};
use crate::git::{Repo, head};
use crate::model::{Checkpoint, Error, ErrorKind, Head};
use crate::service::restore::shared::new_branch;

/// What happens to HEAD.
#[derive(Clone)]
pub(super) enum BranchChoice {
    Stay,
    /// A branch is made at the checkpoint's base.
    Create(Switch),
    /// HEAD goes to a branch that exists.
    Existing(Head),
}

/// An empty `name` asks for `checkpoint/SESSION-NUMBER`.
pub(super) fn choose(repo: &Repo, target: &Checkpoint, name: Option<&str>) -> Result<BranchChoice> {
    let Some(name) = name else {
        return Ok(BranchChoice::Stay);
    };
    if name.is_empty() {
        return choose_unnamed(repo, target);
    }
    if let Some(branch) = existing(repo, name)?
        && (target.head.branch.as_deref() == Some(name) || branch.commit == target.head.commit)
    {
        if let Some(obstacle) = head::obstacle_to_moving(repo, name) {
            let hint = "resume there, or choose another name with --branch=NAME";
            bail!(Error::new(ErrorKind::AlreadyExists, obstacle).hint(hint));
        }
        return go_to(repo, branch);
    }
    create(repo, target, name)
}

fn choose_unnamed(repo: &Repo, target: &Checkpoint) -> Result<BranchChoice> {
    let own_name = format!("checkpoint/{}-{}", target.session, target.number);
    // An earlier resume may have made it.
    if let Some(branch) = existing(repo, &own_name)?
        && branch.commit == target.head.commit
        && head::obstacle_to_moving(repo, &own_name).is_none()
    {
        return go_to(repo, branch);
    }
    create(repo, target, &own_name)
}

/// A fetched checkpoint may have any text as its branch, so the name is looked up in a list and not opened.
fn existing(repo: &Repo, name: &str) -> Result<Option<Head>> {
    let branches = refs::below(repo, head::BRANCHES)?;
    let Some(RefValue::At(tip)) = branches.get(&head::branch_ref(name)) else {
        return Ok(None);
    };
    Ok(Some(Head {
        commit: Some(*tip),
        branch: Some(name.to_owned()),
    }))
}

fn go_to(repo: &Repo, branch: Head) -> Result<BranchChoice> {
    if head::read(repo)? == branch {
        return Ok(BranchChoice::Stay);
    }
    Ok(BranchChoice::Existing(branch))
}

fn create(repo: &Repo, target: &Checkpoint, name: &str) -> Result<BranchChoice> {
    let switch = new_branch(repo, target, Some(name))?;
    Ok(switch.map_or(BranchChoice::Stay, BranchChoice::Create))
}
