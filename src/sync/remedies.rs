//! The commands that answer a refused push. Each can be pasted as it is.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;

use super::check::PushState;
use super::forgotten;
use super::merged;
use super::outgoing::Outgoing;
use super::plan::PushPlan;
use crate::git::{Objects, Repo, head, rev_list};
use crate::model::shell::Shell;
use crate::model::text::shell_word;
use crate::model::{Name, RepoPath};

pub struct Remedies<'a> {
    pub repo: &'a Repo,
    pub remote: &'a str,
    /// The options that the user gave, with those that choose the sessions.
    pub options: Vec<String>,
    pub plans: &'a [PushPlan],
    pub outgoing: &'a Outgoing,
}

impl Remedies<'_> {
    /// The same push, with `added` options.
    pub fn push_with(&self, added: &[&str]) -> String {
        let mut command = format!("git checkpoint push {}", shell_word(self.remote));
        let mut options: Vec<&str> = self.options.iter().map(String::as_str).collect();
        options.retain(|option| !added.contains(option));
        options.extend(added);
        for option in options {
            command.push(' ');
            command.push_str(option);
        }
        command
    }

    /// Pushes the current branch and then the sessions. `None` unless git would take the one, and that is enough for
    /// the other.
    pub fn push_branch_first(&self) -> Option<String> {
        let head = head::read(self.repo).ok()?;
        let branch = head.branch?;
        let tip = head.commit?;
        for plan in self.plans {
            if !self.is_branch_enough(plan, &branch, tip).ok()? {
                return None;
            }
        }
        let first = format!(
            "git push {} {}",
            shell_word(self.remote),
            shell_word(&branch)
        );
        Some(Shell::of_user().and_then(&first, &self.push_with(&[])))
    }

    fn is_branch_enough(&self, plan: &PushPlan, branch: &str, tip: ObjectId) -> Result<bool> {
        let repo = self.repo;
        if let Some(&theirs) = plan.branches.get(&head::branch_ref(branch)) {
            let is_fast_forward = repo.contains(theirs)
                && rev_list::commits_beyond(repo, &[theirs], &[tip])?.is_empty();
            if !is_fast_forward {
                return Ok(false);
            }
        }
        let mut left = self.outgoing.project_commit_ids();
        let mut published = plan.shared_commits.clone();
        published.push(tip);
        let not_on_branch = rev_list::commits_beyond(repo, &left, &published)?;
        left.retain(|id| not_on_branch.contains(id));

        let mut branch_tips = plan.shared_branch_tips();
        branch_tips.push(tip);
        let merged = merged::among(repo, plan, &left, &branch_tips);
        Ok(left.iter().all(|id| merged.contains(id)))
    }

    /// Detaches the sessions from the project's commits, and pushes them.
    pub fn push_without_commits(&self) -> String {
        let mut sessions = self.outgoing.sessions.iter();
        let is_new = sessions.all(|session| session.state == PushState::New);
        let mut command = if is_new {
            self.push_with(&[])
        } else {
            self.push_with(&["--rewrite"])
        };
        for session in self.sessions_that_leave().iter().rev() {
            let detach = format!("git checkpoint prune --drop-bases --session {session}");
            command = Shell::of_user().and_then(&detach, &command);
        }
        command
    }

    /// The hint that takes `files` out of what would leave.
    pub fn forget(&self, files: &BTreeSet<RepoPath>) -> String {
        let command = forgotten::command(files);
        match self.sessions_that_leave().as_slice() {
            [only] => format!("take the files out of the session: {command} --session {only}"),
            _ => format!("take the files out of every session: {command} --all"),
        }
    }

    fn sessions_that_leave(&self) -> Vec<&Name> {
        let sessions = self.outgoing.sessions.iter();
        let leaving = sessions.filter(|session| !session.checkpoints.is_empty());
        leaving.map(|session| &session.session).collect()
    }
}
