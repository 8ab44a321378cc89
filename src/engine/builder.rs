//! A checkpoint in the making, with the worktree and the session locked.

use std::path::Path;

use anyhow::Result;

use super::access::Access;
use super::capture::{CaptureOptions, capture_with};
use super::deferred_files::DeferredFiles;
use super::draft::Draft;
use super::label::check_label;
use super::masking::{is_tracked, mask_text};
use super::recovery::begin;
use super::spot_check;
use super::summary::SUMMARY_LENGTH;
use super::transaction::Transaction;
use super::working_state::WorkingState;
use super::workspace::Workspace;
use crate::conversation::edit::{self, CompactOptions, Folded};
use crate::conversation::readers::Readers;
use crate::conversation::{self, IngestOptions, Ingested, Input, TextKind};
use crate::git::diff::{self, Change};
use crate::git::{ObjectBuffer, Repo};
use crate::model::context::{Recovery, Sample};
use crate::model::conversation::Conversation;
use crate::model::error::kind_of;
use crate::model::note::{MAIN, Parent};
use crate::model::task::Task;
use crate::model::{Author, BlobId, Checkpoint, ErrorKind, Kind, Name, Note, RepoPath, Uid, Usage};
use crate::secrets::{Redacted, Redactor};
use crate::store::{self, LockedSession, Notes};
use crate::timeline::turns;
use crate::worktree::{Detection, Tracked};

/// How many bytes of a turn's prompt each of its notes repeats.
const PROMPT_EXCERPT: usize = 2000;
/// The longest name of a model or a tool, in characters.
const MAX_NAME_LENGTH: usize = 200;

/// When a builder makes its checkpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Always,
    IfChanged,
}

/// Which turn a checkpoint may join.
#[derive(Clone, Copy, PartialEq)]
pub enum JoinTurn {
    /// The latest, unless it has ended.
    Open,
    /// The latest, even if it has ended: a subagent may work on after the answer.
    Latest,
}

pub struct Finished {
    /// The new checkpoint, or the newest if none was made.
    pub checkpoint: Checkpoint,
    pub note: Note,
    pub created: bool,
    /// How many values were redacted.
    pub redacted: usize,
}

/// Every method that takes text redacts it whole, and shortens it only afterwards.
pub struct CheckpointBuilder {
    session: LockedSession,
    draft: Draft,
    redactor: Redactor,
    /// How many values from `.env` or the like have been masked in conversations.
    masked: usize,
    include: Vec<RepoPath>,
    detection: Detection,
    /// The files are read once, when they are first needed.
    present: Option<WorkingState>,
    transaction: Transaction,
}

impl CheckpointBuilder {
    pub fn begin(workspace: &Workspace, kind: Kind) -> Result<Self> {
        let repo = workspace.repo();
        repo.workdir()?;
        let mut transaction = begin(workspace)?;
        let session = transaction.current_session()?;
        // This comes after the locks, which may have been held by a command that has just forgotten a text.
        let redactor = Redactor::configured(repo)?;
        if let Some(damage) = spot_check::find_damage(repo, &session) {
            repo.observer
                .damage(&format!("{damage}; every file is read again"));
            transaction.worktree_mut().discard_cache()?;
        }
        let mut draft = Draft::new(kind, &session);
        if let Some(sample) = store::context::latest(repo, session.name()) {
            draft.note.context = Some(sample);
        }
        Ok(Self {
            session,
            draft,
            redactor,
            masked: 0,
            include: Vec::new(),
            detection: Detection::Watcher,
            present: None,
            transaction,
        })
    }

    pub fn repo(&self) -> &Repo {
        self.transaction.repo()
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The session's newest checkpoint so far.
    pub fn tip(&self) -> Option<&Checkpoint> {
        self.session.tip.as_ref()
    }

    pub fn session_name(&self) -> &Name {
        self.session.name()
    }

    /// The note as it stands.
    pub fn note(&self) -> &Note {
        &self.draft.note
    }

    pub fn set_kind(&mut self, kind: Kind) {
        self.draft.kind = kind;
    }

    pub fn set_author(&mut self, author: Author) {
        self.draft.by = Some(author);
    }

    pub fn author(&self) -> Option<Author> {
        self.draft.by
    }

    /// Sets a field that describes only this checkpoint. Call it after `set_id`.
    pub fn set_own(&mut self, name: &str, value: serde_json::Value) {
        self.draft.note.unknown.set_own(self.draft.uid, name, value);
    }

    pub fn set_id(&mut self, id: Uid) {
        self.draft.uid = id;
    }

    /// Saves the files of an earlier moment. If they are not known, the newest checkpoint's stand in for them.
    pub fn use_deferred_files(
        &mut self,
        files: Option<&DeferredFiles>,
        directory: &Path,
    ) -> Result<()> {
        self.present = files.and_then(|files| files.load(&self.transaction, directory).ok());
        if self.present.is_none()
            && let Some(tip) = self.session.tip_with_files()
        {
            let note = Some(&self.session.note);
            self.present = Some(WorkingState::of_checkpoint(self.repo(), tip, note)?);
        }
        Ok(())
    }

    /// Sets the summary. If that cannot hold the whole message, the note keeps it.
    pub fn set_message(&mut self, message: &str) {
        let message = self.redactor.text(message);
        if *message.one_line(SUMMARY_LENGTH) != message.trim() {
            self.draft.note.message = Some(message.to_string());
        }
        self.draft.set_summary(message);
    }

    /// Sets the summary from text that is stored elsewhere, so what is redacted here is not counted again.
    pub fn set_summary(&mut self, text: &str) {
        let summary = self.redactor.uncounted(|| self.redactor.text(text));
        self.draft.set_summary(summary);
    }

    pub fn set_prompt(&mut self, prompt: &str) {
        let excerpt = self.redactor.text(prompt).clip(PROMPT_EXCERPT);
        self.draft.note.prompt = Some(excerpt.into_inner());
    }

    pub fn set_model(&mut self, model: &str) {
        let model = self.redactor.text(model).one_line(MAX_NAME_LENGTH);
        self.draft.note.model = Some(model.into_inner());
    }

    /// Only its hash is stored.
    pub fn set_system_prompt(&mut self, prompt: &[u8]) {
        self.draft.note.system_prompt_hash = Some(conversation::prompt_hash(prompt));
    }

    /// Sets what to do next, for the briefing. Blank text clears it.
    pub fn set_continuation(&mut self, text: &str) {
        self.draft.note.continuation = None;
        if !text.trim().is_empty() {
            self.draft.note.continuation = Some(self.redactor.text(text).into_inner());
        }
    }

    pub fn add_tool(&mut self, name: &str) {
        let name = self.redactor.text(name).one_line(MAX_NAME_LENGTH);
        add_once(&mut self.draft.note.tools_used, name.into_inner());
    }

    pub fn set_task(&mut self, task: Option<Redacted<Task>>) {
        self.draft.note.task = task.map(Redacted::into_inner);
    }

    /// Sets the context sample, and keeps it for the next checkpoint in case this one is not made.
    pub fn set_context(&mut self, sample: Option<Redacted<Sample>>) -> Result<()> {
        match &sample {
            Some(sample) => store::context::save(self.repo(), self.session_name(), sample)?,
            None => store::context::forget(self.repo(), self.session_name())?,
        }
        self.draft.note.context = sample.map(Redacted::into_inner);
        Ok(())
    }

    /// Where the session stands around a compaction.
    pub fn recovery_mut(&mut self) -> &mut Recovery {
        &mut self.draft.note.recovery
    }

    /// Makes `spent` what this step has spent, in the place of what its transcript says.
    pub fn replace_step_usage(&mut self, spent: &Usage) {
        let usage = &mut self.draft.note.usage;
        usage.segment = usage.segment.beyond(&usage.step);
        usage.session = self.session.note.usage.session.clone();
        usage.step = Usage::default();
        usage.add(spent);
    }

    /// Captures these paths whatever the ignore rules and the limits say, and stops holding them.
    pub fn include(&mut self, paths: Vec<RepoPath>) {
        let held = &mut self.transaction.state_mut().held;
        held.retain(|held| !paths.iter().any(|path| held.is_within(path)));
        self.include = paths;
    }

    /// Looks at every file, even if a watcher is running. Call it before anything that reads the files.
    pub fn scan_in_full(&mut self) {
        self.detection = Detection::Sweep;
    }

    pub fn set_label(&mut self, label: Name) -> Result<()> {
        check_label(self.repo(), self.tip(), &self.redactor, &label)?;
        self.draft.label = Some(label);
        Ok(())
    }

    /// Starts this session as a child of the one that has `parent`.
    pub fn inherit(&mut self, parent: &Checkpoint) -> Result<()> {
        self.draft.note.parent = Some(Parent::of(parent));
        self.take_task(parent)?;
        self.draft.keep_blobs_of(self.transaction.repo(), parent)
    }

    /// Goes on with the task of another session's checkpoint.
    pub fn take_task(&mut self, other: &Checkpoint) -> Result<()> {
        let source = Notes::of(self.repo(), other)?;
        self.draft.note.task = source.task;
        self.draft.note.continuation = source.continuation;
        Ok(())
    }

    /// Makes this checkpoint part of the agent's latest turn, if there is one.
    pub fn join_turn(&mut self, which: JoinTurn) {
        let Some(tip) = self.tip() else {
            return;
        };
        let Some(latest) = turns::latest_in_turn(self.repo(), tip) else {
            return;
        };
        if which == JoinTurn::Open && latest.kind.ends_turn() {
            return;
        }
        self.draft.note.prompt = if latest.uid == tip.uid {
            self.session.note.prompt.clone()
        } else {
            Notes::of(self.repo(), &latest).unwrap_or_default().prompt
        };
        self.draft.turn = latest.turn;
    }

    /// `text` without the values that it has from `.env` or the like. Store the conversation first.
    pub fn mask(&self, kind: TextKind, text: &str) -> String {
        mask_text(&self.transaction, &self.redactor, self.note(), kind, text)
    }

    /// Stores what the conversation `name` has gained, and counts what that spent.
    pub fn ingest(&mut self, name: &str, input: &Input, readers: &Readers) -> Result<()> {
        self.store(name, input, readers, conversation::ingest)
    }

    /// Adds the messages of `input` to the end of the main conversation.
    pub fn append_messages(&mut self, input: &Input, readers: &Readers) -> Result<()> {
        self.store(MAIN, input, readers, conversation::append)
    }

    /// Says that the main conversation goes on from the stored ones of these names, oldest first.
    pub fn continue_from(&mut self, names: &[String]) -> Result<()> {
        let objects = self.transaction.objects();
        let blobs = conversation::continue_from(objects, &mut self.draft.note, names)?;
        self.draft.blobs.extend(blobs.into_iter().map(BlobId));
        Ok(())
    }

    fn store(
        &mut self,
        name: &str,
        input: &Input,
        readers: &Readers,
        read: fn(&ObjectBuffer, &Input, IngestOptions) -> Result<Ingested>,
    ) -> Result<()> {
        let state = self.transaction.state_mut();
        let digest_key = *state.digest_key.get_or_insert_with(Uid::random);
        let note = &mut self.draft.note;
        let previous = note.conversations.get(name);
        let tracked = Tracked::new(self.transaction.objects());
        let options = IngestOptions {
            previous,
            redactor: &self.redactor,
            readers,
            digest_key,
            is_tracked: &|path| is_tracked(&tracked, path),
        };
        let mut new = read(self.transaction.objects(), input, options)?;
        self.masked += new.masked;

        if name == MAIN {
            if previous.is_some_and(|previous| previous.segment != new.conversation.segment) {
                note.usage.segment = Usage::default();
            }
            note.model = new.model.or(note.model.take());
            note.system_prompt_hash = new.system_prompt_hash.or(note.system_prompt_hash.take());
        }
        if let Some(id) = &new.conversation.native_session_id {
            // An agent's transcript keeps the turns that a rewind has dropped here, and they have been counted.
            let counted = note.usage.counted.entry(counted_key(name, id)).or_default();
            new.spent = new.conversation.stats.usage.beyond(counted);
            *counted = counted.plus(&new.spent);
            let root = self.transaction.repo().workdir()?;
            new.conversation.root = Some(root.to_string_lossy().into_owned());
        }
        note.usage.add(&new.spent);
        note.conversations.insert(name.to_owned(), new.conversation);
        for tool in new.tools {
            add_once(&mut note.tools_used, tool);
        }
        self.draft.blobs.extend(new.blobs.into_iter().map(BlobId));
        Ok(())
    }

    /// Says that the agent's transcript `id` starts as a copy of the stored conversation, which has been counted.
    pub fn continue_as(&mut self, id: &str, copied: &Usage) {
        let counted = self.draft.note.usage.counted.entry(counted_key(MAIN, id));
        counted.or_insert_with(|| copied.clone());
    }

    /// Makes the main conversation `rewound`, which is the start of the segment `whole`.
    pub fn rewind_conversation(
        &mut self,
        whole: &Conversation,
        mut rewound: Conversation,
    ) -> Result<()> {
        let objects = self.transaction.objects();
        let blobs = edit::keep_results(objects, whole, &mut rewound, &self.redactor)?;
        self.draft.blobs.extend(blobs.into_iter().map(BlobId));
        let note = &mut self.draft.note;
        if note
            .conversation()
            .is_none_or(|old| old.segment != rewound.segment)
        {
            note.usage.segment = rewound.stats.usage.clone();
        }
        note.conversations.insert(MAIN.to_owned(), rewound);
        Ok(())
    }

    /// Folds the finished turns of the main conversation, which is `old`, into `summary`.
    pub fn compact_conversation(
        &mut self,
        old: &Conversation,
        summary: &str,
        readers: &Readers,
    ) -> Result<Folded> {
        let note = &mut self.draft.note;
        let options = CompactOptions {
            summary: self.redactor.text(summary),
            task: note.task.as_ref(),
            redactor: &self.redactor,
            readers,
        };
        let compaction = edit::compact(self.transaction.objects(), old, options)?;
        note.conversations
            .insert(MAIN.to_owned(), compaction.conversation);
        note.usage.segment = Usage::default();
        note.recovery.generation += 1;
        self.draft
            .blobs
            .extend(compaction.blobs.into_iter().map(BlobId));
        Ok(compaction.folded)
    }

    fn present(&mut self) -> Result<WorkingState> {
        if let Some(present) = &self.present {
            return Ok(present.clone());
        }
        let options = CaptureOptions {
            include: self.include.clone(),
            only: None,
            detection: self.detection,
        };
        let present = capture_with(&mut self.transaction, &self.session, options)?;
        self.present = Some(present.clone());
        Ok(present)
    }

    /// Whether the files differ from those of the newest checkpoint.
    pub fn files_changed(&mut self) -> Result<bool> {
        let present = self.present()?;
        Ok(!self.tip().is_some_and(|tip| present.same_files(tip)))
    }

    /// Whether anything that an undo can take back differs from the newest checkpoint.
    pub fn has_step(&mut self) -> Result<bool> {
        if self.files_changed()? {
            return Ok(true);
        }
        let present = self.present()?;
        if !present.is_present {
            return Ok(false);
        }
        let Some(git_state) = self.transaction.git_state(&present.head) else {
            return Ok(false);
        };
        Ok(self
            .tip()
            .is_some_and(|tip| tip.git_state != Some(git_state.id)))
    }

    /// The paths that differ from the newest checkpoint, in nested repositories too.
    pub fn changed_paths(&mut self) -> Result<Vec<RepoPath>> {
        let present = self.present()?;
        let changes = self
            .transaction
            .measure_step(&self.session, &present)?
            .changes;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    /// The paths that differ from `earlier`, if a restore in this worktree has come after it.
    pub fn restored_since(&mut self, earlier: &Checkpoint) -> Result<Vec<Change>> {
        let restored_at = i128::from(self.transaction.state().restored_at) * 1000;
        if restored_at <= earlier.time.unix_timestamp_nanos() {
            return Ok(Vec::new());
        }
        let present = self.present()?;
        // Damage to an earlier checkpoint must not stop this one.
        let changes = diff::trees(self.transaction.objects(), earlier.tree, present.files.tree);
        Ok(changes.unwrap_or_default())
    }

    /// Whether there is anything that the newest checkpoint lacks.
    pub fn has_changes(&mut self) -> Result<bool> {
        Ok(self.files_changed()?
            || self.draft.label.is_some()
            || lasting_state(&self.draft.note) != lasting_state(&self.session.note)
            || self.present()?.files.omitted != self.session.note.omitted)
    }

    /// Keeps what the scan has learnt, for when there may be no checkpoint.
    pub fn save_state(&mut self) -> Result<()> {
        self.transaction.save_state()
    }

    /// Ends without a checkpoint. The session becomes the current one if there is none.
    pub fn abandon(mut self) -> Result<()> {
        let name = self.session.name().clone();
        self.transaction.state_mut().current.get_or_insert(name);
        self.transaction.save_state()
    }

    /// If the stat cache has led to a damaged tree, the files are read again, which writes it afresh.
    fn append(&mut self, present: &WorkingState) -> Result<Checkpoint> {
        match self
            .transaction
            .append(&mut self.session, present, &self.draft)
        {
            Err(error) if kind_of(&error) == ErrorKind::Damaged => {}
            result => return result,
        }
        self.transaction.worktree_mut().discard_cache()?;
        self.present = None;
        let present = self.present()?;
        self.transaction
            .append(&mut self.session, &present, &self.draft)
    }

    /// Appends the checkpoint if `when` calls for one, and releases the locks.
    pub fn finish(mut self, when: When) -> Result<Finished> {
        let created = when == When::Always || self.has_changes()?;
        let present = self.present()?;
        let checkpoint = match self.session.tip.clone() {
            Some(tip) if !created => {
                self.transaction.state_mut().current = Some(tip.session.clone());
                self.transaction.save_state()?;
                tip
            }
            _ => self.append(&present)?,
        };
        Ok(Finished {
            checkpoint,
            note: self.session.note.clone(),
            created,
            redacted: self.redactor.count() + self.masked,
        })
    }
}

/// The parts of a note whose change is worth a checkpoint of its own.
fn lasting_state(note: &Note) -> Note {
    let mut state = note.carried_forward();
    state.context = None;
    state.usage.counted.clear();
    for conversation in state.conversations.values_mut() {
        conversation.source = None;
        conversation.root = None;
    }
    state
}

fn add_once(names: &mut Vec<String>, name: String) {
    if !names.contains(&name) {
        names.push(name);
    }
}

fn counted_key(conversation: &str, native_session_id: &str) -> String {
    format!("{conversation}:{native_session_id}")
}
