//! Holding a worktree's lock, and appending checkpoints to its sessions.

use anyhow::{Context, Result};
use gix::ObjectId;

use super::access::Access;
use super::draft::Draft;
use super::git_record::{self, Recorded};
use super::lfs;
use super::measure;
use super::summary::{self, SUMMARY_LENGTH};
use super::working_state::WorkingState;
use super::workspace::Workspace;
use super::worktree::Worktree;
use crate::git::{ObjectBuffer, commit, wait};
use crate::model::checkpoint::now;
use crate::model::error::kind_of;
use crate::model::provenance::Provenance;
use crate::model::text::one_line;
use crate::model::{
    Changes, Checkpoint, ErrorKind, FORMAT_VERSION, History, Kind, Name, Note, Uid,
};
use crate::platform::disk::Lock;
use crate::store::compare::{self, Measured, NestedReader, Side};
use crate::store::{
    self, Address, LockedSession, Session, SessionLock, State, encrypted, paths_for_note,
};
use crate::timeline::turns;

/// How many earlier checkpoints are tried in the place of one whose files are damaged.
const MAX_TREES_TRIED: usize = 10;

/// Finishes the restore that a crash has interrupted, if there is one.
///
/// That captures the working tree, and so begins a transaction in each nested repository, where a restore may have
/// been interrupted too. So a transaction is given this function, and passes it on.
pub(super) type Recover = fn(&mut Transaction) -> Result<()>;

/// The one process that may change a worktree. The objects that it has not flushed go when it is dropped.
/// `engine::begin` makes one.
pub struct Transaction {
    worktree: Worktree,
    recover: Recover,
    lock: Lock,
}

impl Transaction {
    pub(super) fn begin(workspace: &Workspace, recover: Recover) -> Result<Self> {
        let repo = workspace.repo();
        let guarded = format!("'{}'", repo.root().display());
        let lock = wait::for_lock(&*repo.observer, &repo.paths().worktree_lock(), &guarded)?;
        let objects = ObjectBuffer::durable(workspace.repo.clone())?;
        let mut transaction = Self {
            worktree: Worktree::new(workspace, objects)?,
            recover,
            lock,
        };
        recover(&mut transaction)?;
        Ok(transaction)
    }

    pub fn state(&self) -> &State {
        &self.worktree.state
    }

    /// A change reaches the disk with the next checkpoint, or with `save_state`.
    pub fn state_mut(&mut self) -> &mut State {
        &mut self.worktree.state
    }

    /// Locks a session without reading it, since it may be damaged.
    pub fn lock_session(&self, name: &Name) -> Result<SessionLock> {
        SessionLock::acquire(self.repo(), name)
    }

    pub fn delete_session(&mut self, name: &Name) -> Result<()> {
        self.lock_session(name)?.delete_session(self.repo())?;
        store::context::forget(self.repo(), name)?;
        self.state_mut().current.take_if(|current| current == name);
        self.save_state()
    }

    /// Saves `present` before `action` replaces it, unless it is the newest checkpoint already.
    pub fn save_before(
        &mut self,
        session: &mut LockedSession,
        present: &WorkingState,
        action: &str,
    ) -> Result<Option<Checkpoint>> {
        if let Some(tip) = &session.tip
            && present.same_files(tip)
            && present.head == tip.head
        {
            return Ok(None);
        }
        let draft = Draft::safety(session, action);
        Ok(Some(self.append(session, present, &draft)?))
    }

    /// Makes `draft`, with the files of `state`, the newest checkpoint of `session`, which becomes the current one.
    pub fn append(
        &mut self,
        session: &mut LockedSession,
        state: &WorkingState,
        draft: &Draft,
    ) -> Result<Checkpoint> {
        // After a crash, the holds must not be older than the newest checkpoint.
        self.worktree.save_seen_ignored();
        let mut note = self.note_for(state, draft)?;
        let mut blobs: Vec<ObjectId> = draft.blobs.iter().map(|blob| blob.0).collect();
        if let Some(exceptions) = note.exact.exceptions
            && session.note.exact.exceptions != Some(exceptions)
        {
            blobs.push(exceptions.0);
        }

        let mut git = Recorded::default();
        if state.is_present {
            let started = self.filesystem_time().unwrap_or(0);
            git = git_record::record(&mut self.worktree, session, draft, &state.head, started);
        }

        // If plain git has moved the session meanwhile, the checkpoint goes after what is there now.
        loop {
            let mut measured = self.measure_step(session, state)?;
            let tip = session.tip_with_files();
            let turn_changes = self.measure_turn(tip, draft, state, measured.size);
            let provenance =
                measure::leave_out_git(self.objects(), tip, state, &draft.kind, &mut measured);
            note.files_changed = paths_for_note(&measured.changes);
            let mut checkpoint =
                self.next_checkpoint(session, state, draft, &measured, provenance)?;
            checkpoint.turn_changes = turn_changes;
            checkpoint.git_state = git.id;
            checkpoint.git_changes = git.changes;
            if draft.is_private || self.starts_from_private_work(session)? {
                encrypted::mark(self.repo(), &[checkpoint.session_id])?;
            }
            if session.append(self.objects(), checkpoint, &note, &blobs)? {
                break;
            }
        }

        // To quit an idle agent is no work, and another agent may be the one at work here.
        if draft.kind != Kind::SESSION_END || self.state().current.is_none() {
            self.state_mut().current = Some(session.name().clone());
        }
        // The checkpoint exists, so to report a failure now would be wrong.
        if let Err(error) = self.save_state() {
            let notice = format!("the checkpoint was made, but {error:#}");
            self.repo().observer.notice(&notice);
        }
        let new = session
            .tip
            .clone()
            .context("the session has no checkpoint")?;
        lfs::protect(self.repo(), &new);
        Ok(new)
    }

    /// The change from the session's newest checkpoint. If a tree of that is damaged, it is counted from an earlier one.
    pub(super) fn measure_step(&self, session: &Session, state: &WorkingState) -> Result<Measured> {
        let repo = self.repo();
        let tip = session.tip_with_files();
        let base = || Side::committed(commit::tree_or_empty(repo, state.head.commit));
        let before = match tip {
            Some(tip) => Side::saved(tip.tree, tip.details, &session.note.nested),
            None => base(),
        };
        let error = match self.measure(&before, state) {
            Err(error) if kind_of(&error) == ErrorKind::Damaged => error,
            result => return result,
        };
        repo.observer.damage(&format!(
            "{error:#}; the changes are counted from an earlier state, and 'git checkpoint doctor' shows what is affected"
        ));
        let earlier = tip.into_iter().flat_map(|tip| repo.walk(tip)).flatten();
        let sides = earlier
            .take_while(Checkpoint::has_files)
            .take(MAX_TREES_TRIED)
            .map(|earlier| Side::of(&earlier));
        for side in sides.chain([base()]) {
            if let Ok(measured) = self.measure(&side, state) {
                return Ok(measured);
            }
        }
        // If this fails, the damaged tree is one of the present files, which the stat cache has vouched for.
        self.measure(&Side::committed(repo.empty_tree()), state)
    }

    fn note_for(&self, state: &WorkingState, draft: &Draft) -> Result<Note> {
        Ok(Note {
            version: FORMAT_VERSION,
            id: draft.uid,
            exact: state.files.details.add_to(self.objects())?,
            omitted: state.files.omitted.clone(),
            nested: state.links.clone(),
            held: self.state().held.iter().cloned().collect(),
            ..draft.note.clone()
        })
    }

    fn next_checkpoint(
        &self,
        session: &Session,
        state: &WorkingState,
        draft: &Draft,
        measured: &Measured,
        mut provenance: Provenance,
    ) -> Result<Checkpoint> {
        let tip = session.tip.as_ref();
        let number = tip.map_or(0, |tip| tip.highest) + 1;
        let mut summary = one_line(draft.summary.as_deref().unwrap_or_default(), SUMMARY_LENGTH);
        if summary.is_empty() {
            summary = summary::describe(&measured.changes, &provenance, state, session);
        }
        provenance.is_shared =
            !draft.note.edited_by_user().is_empty() || !draft.note.overlaps().is_empty();
        provenance.reverts = draft.reverts.clone();
        let turn = if draft.kind == Kind::PROMPT {
            Some(number)
        } else {
            draft.turn
        };
        let from = if draft.kind.restores_files() {
            tip.map(|tip| tip.uid)
        } else {
            None
        };
        Ok(Checkpoint {
            // The session gives it its id, once it has encoded it.
            commit: self.repo().hash().null(),
            tree: state.files.tree,
            remote: None,
            summary,
            session: session.name().clone(),
            session_id: tip.map_or_else(Uid::random, |tip| tip.session_id),
            number,
            highest: number,
            uid: draft.uid,
            kind: draft.kind.clone(),
            time: now(),
            label: draft.label.clone(),
            head: state.head.clone(),
            worktree: state.worktree,
            previous: tip.map(|tip| tip.commit),
            epoch: tip.map_or(0, |tip| tip.epoch),
            details: state.details,
            turn,
            selected_as_turn: false,
            turn_number: turn
                .map(|turn| turns::number_of_next(self.repo(), tip, turn, &draft.note)),
            changes: measured.size,
            provenance,
            turn_changes: None,
            from,
            to: draft.to,
            scope: draft.scope,
            by: draft.by,
            git_state: None,
            git_changes: 0,
            unknown: Vec::new(),
        })
    }

    /// Whether `session` is new, and takes over the files of one that has travelled encrypted.
    fn starts_from_private_work(&self, session: &Session) -> Result<bool> {
        if session.tip.is_some() {
            return Ok(false);
        }
        let Some(current) = &self.state().current else {
            return Ok(false);
        };
        let previous = Address::local(current).tip(self.repo()).unwrap_or_default();
        encrypted::is_inherited_from(self.repo(), previous.as_ref())
    }

    /// The change since the draft's turn began, if it is in one whose start can be read. `since_tip` is its change
    /// since `tip`.
    fn measure_turn(
        &self,
        tip: Option<&Checkpoint>,
        draft: &Draft,
        state: &WorkingState,
        since_tip: Changes,
    ) -> Option<Changes> {
        let (tip, turn) = tip.zip(draft.turn)?;
        let start = self
            .repo()
            .find(tip, |earlier| earlier.number <= turn)
            .ok()??;
        if !start.has_files() {
            return None;
        }
        if start.same_files(tip) {
            return Some(since_tip);
        }
        Some(self.measure(&Side::of(&start), state).ok()?.size)
    }

    /// The change from `before` to `state`, in nested repositories too.
    fn measure(&self, before: &Side, state: &WorkingState) -> Result<Measured> {
        let after = Side::saved(state.files.tree, state.details, &state.links);
        compare::measure(&NestedReader::default(), self.objects(), before, &after)
    }
}

impl Access for Transaction {
    type Session = LockedSession;

    fn worktree(&self) -> &Worktree {
        &self.worktree
    }

    fn worktree_mut(&mut self) -> &mut Worktree {
        &mut self.worktree
    }

    fn open_session(&self, name: &Name) -> Result<LockedSession> {
        let session = LockedSession::open(self.objects(), self.lock_session(name)?)?;
        if let Some(tip) = &session.tip {
            lfs::protect(self.repo(), tip);
        }
        Ok(session)
    }

    fn open_other(&self, workspace: &Workspace) -> Result<Self> {
        Self::begin(workspace, self.recover)
    }

    fn filesystem_time(&self) -> Option<i64> {
        self.lock.filesystem_time()
    }

    fn record(&mut self, session: &mut LockedSession, state: &WorkingState) -> Result<()> {
        let is_saved = session
            .tip
            .as_ref()
            .is_some_and(|tip| state.same_files(tip));
        if !is_saved {
            let draft = Draft::new(Kind::AUTO, session);
            self.append(session, state, &draft)?;
        }
        self.save_state()
    }

    fn save_state(&mut self) -> Result<()> {
        self.worktree.save()
    }
}
