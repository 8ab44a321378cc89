//! Refusing to take a commit off a branch once it has been pushed from here. One that was pulled may go.

use anyhow::{Result, bail};
use gix::ObjectId;

use super::state::State;
use super::step::Step;
use super::work::Work;
use crate::git::refs::{self, RefValue};
use crate::git::{Repo, head, reflog, rev_list};
use crate::model::id::short;
use crate::model::{Error, ErrorKind};

/// `steps` is all that has happened since `target`, which was in the second `since`.
pub fn check_not_pushed(
    repo: &Repo,
    work: &Work,
    target: &State,
    steps: &Step,
    since: i64,
) -> Result<()> {
    for each in &work.refs {
        let Some(branch) = each.name.strip_prefix(head::BRANCHES) else {
            continue;
        };
        let Some(from) = each.from else {
            continue;
        };
        let staying = match each.to {
            Some(to) => vec![to.0],
            None => commits_of(repo, target)?,
        };
        let going = rev_list::commits_beyond(repo, &[from.0], &staying)?;
        let written = steps.written.iter().map(|commit| commit.0);
        let mut ours: Vec<ObjectId> = written.filter(|commit| going.contains(commit)).collect();
        ours.extend(pushed_tips(repo, branch, since).filter(|commit| going.contains(commit)));

        let unpushed = rev_list::commits_beyond(repo, &ours, &remote_tips(repo)?)?;
        if let Some(pushed) = ours.iter().find(|commit| !unpushed.contains(*commit)) {
            let message = format!(
                "this would take {}, which has been pushed, off the branch '{branch}'",
                short(*pushed)
            );
            bail!(
                Error::new(ErrorKind::Conflict, message)
                    .hint("nothing was changed; add --force to do so here, which leaves the remote as it is")
                    .hint("or keep the commit, and take its changes out of the files with 'git checkpoint revert'")
            );
        }
    }
    Ok(())
}

fn commits_of(repo: &Repo, state: &State) -> Result<Vec<ObjectId>> {
    let mut commits = Vec::from_iter(state.commit.map(|commit| commit.0));
    for (name, target) in state.all_refs(repo)? {
        if name.starts_with(head::BRANCHES) {
            commits.push(target.id.0);
        }
    }
    Ok(commits)
}

/// What has been pushed to the branches of this name after the second `since`.
fn pushed_tips(repo: &Repo, branch: &str, since: i64) -> impl Iterator<Item = ObjectId> {
    let mut moves = Vec::new();
    for remote in repo.remotes() {
        moves.extend(reflog::since(
            repo,
            &format!("refs/remotes/{remote}/{branch}"),
            since + 1,
        ));
    }
    moves.retain(|entry| entry.message == "update by push");
    moves.into_iter().map(|entry| entry.new)
}

fn remote_tips(repo: &Repo) -> Result<Vec<ObjectId>> {
    let mut tips = Vec::new();
    for value in refs::below(repo, "refs/remotes/")?.into_values() {
        if let RefValue::At(commit) = value {
            tips.push(commit);
        }
    }
    Ok(tips)
}
