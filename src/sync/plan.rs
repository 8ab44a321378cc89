//! Working out which refs a push must move. Nothing is sent here.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;

use super::check::{IfRewritten, PushState, check_push};
use crate::git::refs::{self, RefUpdate, RefValue};
use crate::git::transport::{self, RefPush};
use crate::git::{self, Objects, Repo};
use crate::model::Checkpoint;
use crate::store::Address;

pub struct PushPlan {
    pub remote: String,
    pub sessions: Vec<PlannedSession>,
    /// Commits that both sides have. What they reach does not leave, so it needs no inspection.
    pub shared_commits: Vec<ObjectId>,
    /// What our tracking refs become once the remote has accepted the push.
    pub tracking_updates: Vec<RefUpdate>,
}

pub struct PlannedSession {
    /// Its newest checkpoint.
    pub tip: Checkpoint,
    pub state: PushState,
    /// `None` if the remote's notes ref stays as it is.
    pub notes_push: Option<RefPush>,
    /// `None` if the remote's session ref stays as it is.
    pub session_push: Option<RefPush>,
}

impl PushPlan {
    /// The refs to move. A session's notes go first, so that a server which takes refs one at a time never has
    /// checkpoints without their notes.
    pub fn ref_pushes(&self) -> Vec<RefPush> {
        let mut pushes = Vec::new();
        for session in &self.sessions {
            pushes.extend(session.notes_push.clone());
            pushes.extend(session.session_push.clone());
        }
        pushes
    }
}

/// Plans the push of the local sessions with these newest checkpoints. It fails if any of them must not be pushed.
pub fn plan_push(
    repo: &Repo,
    remote: &str,
    tips: Vec<Checkpoint>,
    if_rewritten: IfRewritten,
) -> Result<PushPlan> {
    let remote_refs = transport::remote_refs(repo, remote)?;
    let plan = PushPlan {
        remote: remote.to_owned(),
        sessions: Vec::new(),
        shared_commits: shared_commits(repo, remote, &remote_refs)?,
        tracking_updates: Vec::new(),
    };
    let mut planner = Planner {
        repo,
        remote_refs,
        if_rewritten,
        plan,
    };
    for tip in tips {
        planner.add_session(tip)?;
    }
    Ok(planner.plan)
}

/// The commits of the remote's refs that we have too. Where a branch has moved on, our copy of it stands in.
fn shared_commits(
    repo: &Repo,
    remote: &str,
    remote_refs: &BTreeMap<String, ObjectId>,
) -> Result<Vec<ObjectId>> {
    let prefix = format!("refs/remotes/{remote}/");
    let tracking_branches = refs::below(repo, &prefix)?;
    let is_present = git::presence_test(repo);
    let mut commits = Vec::new();
    for (ref_name, commit) in remote_refs {
        if is_present(*commit) {
            commits.push(*commit);
        } else if let Some(branch) = ref_name.strip_prefix("refs/heads/")
            && let Some(RefValue::At(older)) = tracking_branches.get(&format!("{prefix}{branch}"))
        {
            commits.push(*older);
        }
    }
    Ok(commits)
}

struct Planner<'a> {
    repo: &'a Repo,
    remote_refs: BTreeMap<String, ObjectId>,
    if_rewritten: IfRewritten,
    plan: PushPlan,
}

/// One of the two refs of a local session.
struct LocalRef {
    /// It is the same here and at the remote.
    name: String,
    /// The name of our copy of the remote's ref.
    tracking_name: String,
    commit: ObjectId,
}

impl Planner<'_> {
    fn add_session(&mut self, tip: Checkpoint) -> Result<()> {
        let remote = &self.plan.remote;
        let local = Address::local(&tip.session);
        let copy = Address::at(remote, &tip.session);
        let their_commit = self.remote_refs.get(&local.session_ref()).copied();
        let state = check_push(self.repo, remote, &tip, their_commit, self.if_rewritten)?;

        let mut session = PlannedSession {
            tip,
            state,
            notes_push: None,
            session_push: None,
        };
        if let Some(notes_commit) = refs::read(self.repo, &local.notes_ref())?
            && state != PushState::Behind
        {
            let notes_ref = LocalRef {
                name: local.notes_ref(),
                tracking_name: copy.notes_ref(),
                commit: notes_commit,
            };
            let session_ref = LocalRef {
                name: local.session_ref(),
                tracking_name: copy.session_ref(),
                commit: session.tip.commit,
            };
            session.notes_push = self.add_ref(notes_ref, state);
            session.session_push = self.add_ref(session_ref, state);
        }
        self.plan.sessions.push(session);
        Ok(())
    }

    /// Plans the update of the ref's tracking copy, and returns its push if the remote needs one.
    fn add_ref(&mut self, local: LocalRef, state: PushState) -> Option<RefPush> {
        let their_commit = self.remote_refs.get(&local.name).copied();
        let is_same = their_commit == Some(local.commit);
        // A session that is up to date only supplies a ref that the remote lacks. It never replaces one.
        if state == PushState::UpToDate && their_commit.is_some() && !is_same {
            return None;
        }
        self.plan.tracking_updates.push(RefUpdate {
            name: local.tracking_name,
            new: local.commit,
        });
        if is_same {
            return None;
        }
        // `check_push` may have fetched it since the shared commits were listed.
        if let Some(commit) = their_commit
            && self.repo.contains(commit)
        {
            self.plan.shared_commits.push(commit);
        }
        Some(RefPush {
            name: local.name,
            new: Some(local.commit),
            lease: their_commit,
        })
    }
}
