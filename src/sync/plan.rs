//! Working out which refs a push must move. Nothing is sent here.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail};
use gix::ObjectId;

use super::check::{IfRewritten, PushState, check_push};
use super::divergence::notes_continue;
use super::encrypted::push::{EncryptedPush, Outbound, check_may_go_plain};
use super::fetch::fetch_from;
use super::{published, shallow};
use crate::git::refs::{self, RefUpdate, RefValue};
use crate::git::transport::{self, Endpoint, push::RefPush};
use crate::git::{Objects, Repo};
use crate::model::{Checkpoint, Error, ErrorKind, Name};
use crate::store::{Address, NOTES, SESSIONS, tracking_prefix};

/// Past this many, it is quicker to fetch all of a remote's sessions than to name each.
const MAX_SESSIONS_FETCHED_BY_NAME: usize = 50;

/// How sessions travel.
#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    Encrypted,
    /// As plain text, which is refused for a session that has ever travelled encrypted.
    Plain,
    /// As plain text, at the user's express wish.
    ForcedPlain,
}

/// The push to one URL.
pub struct PushPlan {
    pub endpoint: Endpoint,
    pub sessions: Vec<PlannedSession>,
    /// Commits that both sides have. What they reach does not leave, so it needs no inspection.
    pub shared_commits: Vec<ObjectId>,
    /// The branches and tags at the URL, by their full names.
    pub branches: BTreeMap<String, ObjectId>,
    /// What our tracking refs become once the remote has accepted the push.
    pub tracking_updates: Vec<RefUpdate>,
    /// If it is set, the sessions' refs are not pushed themselves, but inside ciphertext.
    pub encryption: Option<EncryptedPush>,
}

pub struct PlannedSession {
    /// Its newest checkpoint.
    pub tip: Checkpoint,
    /// What its notes ref holds.
    pub notes_commit: ObjectId,
    pub state: PushState,
    /// It is to go encrypted, and the remote has a plain session of its name.
    pub has_other_form: bool,
    /// `None` if the remote's notes ref stays as it is.
    pub notes_push: Option<RefPush>,
    /// `None` if the remote's session ref stays as it is.
    pub session_push: Option<RefPush>,
}

impl PlannedSession {
    pub fn outbound(&self) -> Outbound<'_> {
        Outbound {
            tip: &self.tip,
            notes: self.notes_commit,
            state: self.state,
        }
    }
}

impl PushPlan {
    /// The refs to move.
    pub fn ref_pushes(&self) -> Vec<RefPush> {
        let mut pushes = Vec::new();
        for session in &self.sessions {
            pushes.extend(session.notes_push.clone());
            pushes.extend(session.session_push.clone());
        }
        pushes
    }

    /// The tips of the branches and tags that we have too.
    pub fn shared_branch_tips(&self) -> Vec<ObjectId> {
        let shared: HashSet<&ObjectId> = self.shared_commits.iter().collect();
        let tips = self.branches.values().filter(|tip| shared.contains(tip));
        tips.copied().collect()
    }

    /// Whether the two URLs would be sent the same, as mirrors of each other are.
    pub fn is_same_push_as(&self, other: &Self) -> bool {
        self.shared_commits == other.shared_commits
            && self.branches == other.branches
            && self.ref_pushes() == other.ref_pushes()
    }
}

/// Plans the push of the local sessions with these newest checkpoints, to each push URL of `remote`. It fails if any
/// of them must not be pushed to any URL, or if a URL cannot be reached.
pub fn plan_push(
    repo: &Repo,
    remote: &str,
    tips: &[Checkpoint],
    if_rewritten: IfRewritten,
    wire: Wire,
) -> Result<Vec<PushPlan>> {
    // Git would not send what lies behind a shallow boundary.
    shallow::reconnect(repo)?;
    let endpoints = Endpoint::for_push(repo, remote)?;
    // Read once, so that every URL is sent the same notes.
    let notes_refs = refs::below(repo, NOTES)?;
    let mut plans = Vec::new();
    for endpoint in &endpoints {
        let mut planner = Planner {
            repo,
            remote_refs: transport::remote_refs(repo, endpoint)?,
            plain_refs: HashSet::new(),
            notes_refs: &notes_refs,
            if_rewritten,
            plan: PushPlan {
                endpoint: endpoint.clone(),
                sessions: Vec::new(),
                shared_commits: Vec::new(),
                branches: BTreeMap::new(),
                tracking_updates: Vec::new(),
                encryption: None,
            },
        };
        let mut planned = planner.add_sessions(tips, wire);
        if endpoints.len() > 1 {
            planned = planned.with_context(|| format!("cannot push to {endpoint}"));
        }
        planned?;
        plans.push(planner.plan);
    }

    // The tracking refs are copies of what a fetch would find.
    if endpoints.iter().any(Endpoint::is_fetch_url) {
        for plan in &mut plans {
            if !plan.endpoint.is_fetch_url() {
                plan.tracking_updates.clear();
            }
        }
    }
    Ok(plans)
}

/// On macOS and Windows, two refs whose names differ only by case are one file, and a fetch of both fails.
fn check_case_of_names(
    endpoint: &Endpoint,
    tips: &[Checkpoint],
    remote_refs: &BTreeMap<String, ObjectId>,
) -> Result<()> {
    let mut by_lower_case = BTreeMap::new();
    for ref_name in remote_refs.keys() {
        let name = ref_name.strip_prefix(SESSIONS);
        if let Some(name) = name.or_else(|| ref_name.strip_prefix(NOTES)) {
            by_lower_case.insert(name.to_ascii_lowercase(), name);
        }
    }
    for tip in tips {
        let ours = tip.session.as_str();
        let is_new = !remote_refs.contains_key(&Address::of(tip).session_ref());
        if let Some(&theirs) = by_lower_case.get(&ours.to_ascii_lowercase())
            && theirs != ours
            && is_new
        {
            let message = format!(
                "cannot push {ours}: {endpoint} has a session '{theirs}', which differs from it only by case"
            );
            let hint = format!("'git checkpoint fork {} NEW-NAME', and push that", tip.id());
            bail!(Error::new(ErrorKind::AlreadyExists, message).hint(hint));
        }
    }
    Ok(())
}

/// Fetches what is needed to compare the sessions with the remote's.
fn fetch_those_that_differ(
    repo: &Repo,
    endpoint: &Endpoint,
    tips: &[Checkpoint],
    remote_refs: &BTreeMap<String, ObjectId>,
) -> Result<()> {
    let remote = &endpoint.remote;
    let copies = refs::below(repo, &tracking_prefix(remote))?;
    let mut needed: Vec<Name> = Vec::new();
    for tip in tips {
        // The copy may be of another URL's session, and its notes would then mislead.
        let copy = copies.get(&Address::at(remote, &tip.session).session_ref());
        if let Some(&theirs) = remote_refs.get(&Address::of(tip).session_ref())
            && theirs != tip.commit
            && !(copy == Some(&RefValue::At(theirs)) && repo.contains(theirs))
        {
            needed.push(tip.session.clone());
        }
    }
    if needed.is_empty() {
        return Ok(());
    }
    // A fetch of all sessions also drops the copies of those that the URL lacks.
    if needed.len() > MAX_SESSIONS_FETCHED_BY_NAME && endpoint.is_fetch_url() {
        needed.clear();
    }
    fetch_from(repo, endpoint, &needed)?;
    Ok(())
}

struct Planner<'a> {
    repo: &'a Repo,
    remote_refs: BTreeMap<String, ObjectId>,
    /// For an encrypted push, the names of the remote's refs before its plain sessions were taken out of them.
    plain_refs: HashSet<String>,
    /// Those of the local sessions. They were read after the sessions' own, so they have each checkpoint's note.
    notes_refs: &'a BTreeMap<String, RefValue>,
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
    fn add_sessions(&mut self, tips: &[Checkpoint], wire: Wire) -> Result<()> {
        let repo = self.repo;
        let endpoint = &self.plan.endpoint;
        if wire == Wire::Plain {
            check_may_go_plain(repo, &endpoint.remote, tips, &self.remote_refs)?;
        }
        if wire == Wire::Encrypted {
            self.plain_refs = self.remote_refs.keys().cloned().collect();
            let encryption = EncryptedPush::prepare(repo, endpoint, tips, &mut self.remote_refs)?;
            self.plan.encryption = Some(encryption);
        }
        check_case_of_names(endpoint, tips, &self.remote_refs)?;
        if wire != Wire::Encrypted {
            fetch_those_that_differ(repo, endpoint, tips, &self.remote_refs)?;
        }
        for tip in tips {
            self.add_session(tip.clone())?;
        }

        self.plan.branches = published::branches_and_tags(&self.remote_refs);
        self.fetch_bases_of_whole_bundles()?;
        let mut leaving = Vec::new();
        for session in &self.plan.sessions {
            leaving.extend(session.session_push.as_ref().and_then(|push| push.new));
        }
        self.plan.shared_commits =
            published::shared_commits(repo, &self.plan.endpoint, &self.remote_refs, &leaving)?;
        Ok(())
    }

    /// A bundle of a whole session can build only on branches and tags. If it were not known that those lead to the
    /// session's bases, it would carry all of the project's history.
    fn fetch_bases_of_whole_bundles(&self) -> Result<()> {
        let plan = &self.plan;
        let Some(encryption) = &plan.encryption else {
            return Ok(());
        };
        let mut tips = Vec::new();
        for session in &plan.sessions {
            if encryption.sends_whole(&session.outbound()) {
                tips.push(session.tip.commit);
            }
        }
        if !tips.is_empty() {
            published::shared_commits(self.repo, &plan.endpoint, &plan.branches, &tips)?;
        }
        Ok(())
    }

    fn add_session(&mut self, tip: Checkpoint) -> Result<()> {
        let remote = &self.plan.endpoint.remote;
        let local = Address::local(&tip.session);
        let copy = Address::at(remote, &tip.session);
        let their_commit = self.remote_refs.get(&local.session_ref()).copied();
        let state = check_push(self.repo, remote, &tip, their_commit, self.if_rewritten)?;

        let notes_commit = self.notes_commit(&local)?;
        let mut session = PlannedSession {
            tip,
            notes_commit,
            state,
            has_other_form: self.plain_refs.contains(&local.session_ref()),
            notes_push: None,
            session_push: None,
        };
        if state != PushState::Behind {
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
            // A repair, or a push that was cut short, can leave notes that ours do not continue.
            if let Some(notes) = &mut session.notes_push
                && let Some(old) = notes.old
                && !notes.is_forced
            {
                notes.is_forced = !notes_continue(self.repo, notes_commit, old);
            }
        }
        self.plan.sessions.push(session);
        Ok(())
    }

    /// Without its notes, a session would have no conversation, and could not be resumed.
    fn notes_commit(&self, session: &Address) -> Result<ObjectId> {
        let ref_name = session.notes_ref();
        if let Some(RefValue::At(commit)) = self.notes_refs.get(&ref_name) {
            return Ok(*commit);
        }
        let message =
            format!("cannot push {session}: its notes ref {ref_name} is missing or damaged");
        let hint = "'git checkpoint doctor --repair' looks for it";
        bail!(Error::new(ErrorKind::Damaged, message).hint(hint))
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
        Some(RefPush {
            name: local.name,
            new: Some(local.commit),
            old: their_commit,
            is_forced: state == PushState::Rewritten,
        })
    }
}
