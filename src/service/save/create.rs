//! Making a checkpoint.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::context;
use crate::agents;
use crate::conversation;
use crate::conversation::{IngestOptions, Input};
use crate::engine::Workspace;
use crate::engine::edit::{Draft, Edit, SUMMARY_LENGTH, WorkingState};
use crate::model::conversation::Conversation;
use crate::model::note::{MAIN, Parent};
use crate::model::text::{clip, one_line};
use crate::model::{BlobId, Checkpoint, Kind, Name, Note, RepoPath, Uid, Usage, bad_usage, refuse};
use crate::secrets::Redactor;
use crate::service::inspect::show::Shown;
use crate::service::maintain::periodic;
use crate::store;
use crate::store::Log;

pub const MAX_TEXT_SIZE: usize = 64 << 10;

#[derive(Default)]
pub struct Options {
    pub message: Option<String>,
    pub label: Option<String>,
    pub conversation: Option<Input>,
    pub model: Option<String>,
    pub system_prompt: Option<Vec<u8>>,
    pub tools: Vec<String>,
    pub usage: Usage,
    pub note: Option<String>,
    pub include: Vec<PathBuf>,
    pub allow_empty: bool,
}

#[derive(Serialize)]
pub struct Created {
    #[serde(flatten)]
    pub shown: Shown,
    /// If not, nothing had changed, and this is the newest checkpoint.
    pub created: bool,
    pub redacted: usize,
}

pub fn is_enabled(workspace: &Workspace) -> Result<bool> {
    workspace.repo.config_flag("checkpoint.enabled", true)
}

/// `None` if checkpoints are switched off.
pub fn create(workspace: &Workspace, options: Options) -> Result<Option<Created>> {
    let label = options
        .label
        .map(|label| Name::parse(&label, "label"))
        .transpose()?;
    for (flag, text) in [("message", &options.message), ("note", &options.note)] {
        if text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_SIZE) {
            bail!(
                bad_usage(format!("the {flag} is longer than 64 KiB"))
                    .hint("shorten it, and keep long text in a file")
            );
        }
    }
    if !is_enabled(workspace)? {
        return Ok(None);
    }
    let mut step = CheckpointBuilder::begin(workspace, Kind::MANUAL)?;
    step.include = options
        .include
        .iter()
        .map(|path| included(workspace, path))
        .collect::<Result<_>>()?;
    if let Some(label) = label {
        step.label(label)?;
    }
    let spend_before = step.draft.note.usage.session.clone();
    if let Some(input) = &options.conversation {
        step.ingest(MAIN, input)?;
        step.draft.summary = step
            .note()
            .conversation()
            .and_then(|conversation| conversation.stats.last_prompt.clone());
    }
    if let Some(message) = options.message.filter(|message| !message.trim().is_empty()) {
        step.describe(&message);
    }
    let (redactor, note) = (&step.redactor, &mut step.draft.note);
    if !options.usage.is_empty() {
        // The caller's own count stands in for the transcript's.
        let segment = note.usage.segment.beyond(&note.usage.step);
        (note.usage.step, note.usage.segment, note.usage.session) =
            (Usage::default(), segment, spend_before);
        note.usage.add(&options.usage);
    }
    let line = |text: &String| one_line(&redactor.text(text), 200);
    note.model = options.model.as_ref().map(line).or(note.model.take());
    note.system_prompt_hash = options
        .system_prompt
        .map(|prompt| conversation::prompt_hash(&prompt))
        .or(note.system_prompt_hash.take());
    if let Some(text) = options.note {
        note.continuation =
            Some(redactor.text(&text).into_inner()).filter(|text| !text.trim().is_empty());
    }
    let tools: Vec<String> = options.tools.iter().map(line).collect();
    step.use_tools(tools);
    step.finish(options.allow_empty).map(Some)
}

fn included(workspace: &Workspace, typed: &std::path::Path) -> Result<RepoPath> {
    let path = workspace.repo.locate_inside(typed)?;
    if workspace.repo.on_disk(&path)?.symlink_metadata().is_err() {
        bail!(
            refuse(format!(
                "cannot include '{}': there is no such path",
                typed.display()
            ))
            .hint("check its spelling")
        );
    }
    Ok(path)
}

/// A checkpoint in the making, with the worktree and the session locked.
pub struct CheckpointBuilder {
    pub log: Log,
    pub draft: Draft,
    pub redactor: Redactor,
    include: Vec<RepoPath>,
    present: Option<WorkingState>,
    pub edit: Edit,
}

impl CheckpointBuilder {
    pub fn begin(workspace: &Workspace, kind: Kind) -> Result<Self> {
        workspace.repo.workdir()?;
        let (redactor, edit) = (
            Redactor::configured(&workspace.repo)?,
            Edit::begin(workspace)?,
        );
        let log = edit.session()?;
        let mut draft = Draft::new(kind, &log);
        draft.note.context = context::latest(&edit.repo, &log.address.name).or(draft.note.context);
        Ok(Self {
            edit,
            log,
            draft,
            redactor,
            include: Vec::new(),
            present: None,
        })
    }

    pub fn note(&mut self) -> &mut Note {
        &mut self.draft.note
    }

    pub fn tip(&self) -> Option<&Checkpoint> {
        self.log.tip.as_ref()
    }

    pub fn set_kind(&mut self, kind: Kind) {
        self.draft.kind = kind;
    }

    pub fn describe(&mut self, message: &str) {
        let message = self.redactor.text(message).into_inner();
        self.draft.note.message =
            (one_line(&message, SUMMARY_LENGTH) != message.trim()).then(|| message.clone());
        self.draft.summary = Some(message);
    }

    /// Sets the summary without keeping the rest of a long text.
    pub fn summarise(&mut self, text: &str) {
        self.draft.summary = Some(
            self.redactor
                .uncounted(|| self.redactor.text(text).into_inner()),
        );
    }

    pub fn set_prompt(&mut self, prompt: &str) {
        self.draft.note.prompt = Some(clip(&self.redactor.text(prompt), 2000).into_owned());
    }

    pub fn use_tools(&mut self, tools: impl IntoIterator<Item = String>) {
        for tool in tools {
            if !self.draft.note.tools_used.contains(&tool) {
                self.draft.note.tools_used.push(tool);
            }
        }
    }

    /// Starts this session as a child of the one that has `parent`.
    pub fn inherit(&mut self, parent: &Checkpoint) -> Result<()> {
        let source = store::Notes::of(&self.edit.repo, parent)?;
        let note = self.note();
        (note.task, note.continuation, note.parent) =
            (source.task, source.continuation, Some(Parent::of(parent)));
        Ok(())
    }

    fn label(&mut self, label: Name) -> Result<()> {
        if self
            .redactor
            .uncounted(|| self.redactor.text(label.as_str()).into_inner())
            != label.as_str()
        {
            bail!(
                refuse("the label looks like a credential, and a label cannot be redacted")
                    .hint("choose another label")
            );
        }
        let same = |other: &Checkpoint| {
            other
                .label
                .as_ref()
                .is_some_and(|known| known.equals_ignoring_case(&label))
        };
        if let Some(other) = self
            .tip()
            .map(|tip| store::find(&self.edit.repo, tip, same))
            .transpose()?
            .flatten()
        {
            bail!(
                refuse(format!(
                    "{} has the label '{}' already",
                    other.id(),
                    other.label.unwrap_or(label)
                ))
                .hint("choose another label")
            );
        }
        self.draft.label = Some(label);
        Ok(())
    }

    /// Makes this checkpoint part of the agent's latest turn, if there is one. Unless `even_if_ended`, it must be open.
    pub fn join_turn(&mut self, even_if_ended: bool) -> Result<()> {
        let Some(tip) = self.tip() else { return Ok(()) };
        let repo = &self.edit.repo;
        let latest = store::walk(repo, tip)
            .take(50)
            .flatten()
            .find(|found| found.turn.is_some() || found.kind.travels());
        if let Some(latest) = latest
            .filter(|latest| latest.turn.is_some() && (even_if_ended || !latest.kind.ends_turn()))
        {
            let prompt = if latest.uid == tip.uid {
                self.log.note.prompt.clone()
            } else {
                store::Notes::of(repo, &latest)
                    .ok()
                    .and_then(|note| note.prompt)
            };
            (self.draft.turn, self.draft.note.prompt) = (latest.turn, prompt);
        }
        Ok(())
    }

    /// Stores what the conversation `name` has gained, and counts what that spent.
    pub fn ingest(&mut self, name: &str, input: &Input) -> Result<()> {
        let note = &mut self.draft.note;
        let previous = note.conversations.get(name);
        let key = *self.edit.state.digest_key.get_or_insert_with(Uid::random);
        let options = IngestOptions {
            previous,
            redactor: &self.redactor,
            readers: &agents::readers(),
            digest_key: key,
        };
        let mut new = conversation::ingest(&self.edit.repo, input, options)?;
        if name == MAIN
            && previous.is_some_and(|previous| previous.segment != new.conversation.segment)
        {
            note.usage.segment = Usage::default();
        }
        if let Some(id) = &new.conversation.native_session_id {
            // An agent's transcript keeps the turns that a rewind has dropped here, and they were counted.
            let counted = note.usage.counted.entry(counted_key(name, id)).or_default();
            new.spent = new.conversation.stats.usage.beyond(counted);
            *counted = counted.plus(&new.spent);
            new.conversation.root = Some(self.edit.repo.workdir()?.to_string_lossy().into_owned());
        }
        note.usage.add(&new.spent);
        if name == MAIN {
            note.model = new.model.or(note.model.take());
            note.system_prompt_hash = new.system_prompt_hash.or(note.system_prompt_hash.take());
        }
        note.conversations.insert(name.to_owned(), new.conversation);
        self.draft.blobs.extend(new.blobs.into_iter().map(BlobId));
        self.use_tools(new.tools);
        Ok(())
    }

    /// Says that the agent's transcript `id` starts as a copy of the stored conversation, which has been counted.
    pub fn continue_as(&mut self, id: &str, copied: &Usage) {
        self.draft
            .note
            .usage
            .counted
            .entry(counted_key(MAIN, id))
            .or_insert_with(|| copied.clone());
    }

    fn present(&mut self) -> Result<WorkingState> {
        if let Some(present) = &self.present {
            return Ok(present.clone());
        }
        let include = self.include.clone();
        self.edit
            .state
            .held
            .retain(|held| !include.iter().any(|named| held.is_within(named)));
        let present = self
            .edit
            .capture_with(&self.log, |request| request.include = include)?;
        Ok(self.present.insert(present).clone())
    }

    pub fn files_changed(&mut self) -> Result<bool> {
        let present = self.present()?;
        Ok(!self.tip().is_some_and(|tip| present.same_files(tip)))
    }

    /// The paths that differ from `earlier`, if a restore in this worktree has come after it.
    pub fn restored_since(
        &mut self,
        earlier: &Checkpoint,
    ) -> Result<Vec<crate::git::diff::Change>> {
        if i128::from(self.edit.state.restored_at) * 1000 <= earlier.time.unix_timestamp_nanos() {
            return Ok(Vec::new());
        }
        let present = self.present()?;
        self.edit.repo.diff_trees(earlier.tree, present.files.tree)
    }

    /// Whether there is anything that the newest checkpoint lacks.
    pub fn has_changes(&mut self) -> Result<bool> {
        let essence = |note: &Note| {
            let mut note = Note {
                context: None,
                ..note.carried_forward()
            };
            note.usage.counted.clear();
            note.conversations.values_mut().for_each(|one| {
                *one = Conversation {
                    source: None,
                    root: None,
                    ..one.clone()
                }
            });
            note
        };
        let news =
            essence(&self.draft.note) != essence(&self.log.note) || self.draft.label.is_some();
        Ok(self.files_changed()? || news || self.present()?.files.omitted != self.log.note.omitted)
    }

    /// Keeps what the scan has learnt, for when there may be no checkpoint.
    pub fn save_state(&mut self) -> Result<()> {
        self.edit.save_state()
    }

    /// Appends the checkpoint if it has news, or `always`.
    pub fn finish(mut self, always: bool) -> Result<Created> {
        let created = self.has_changes()? || always;
        let present = self.present()?;
        let tip = match self.log.tip.clone() {
            Some(tip) if !created => {
                self.edit.state.current = Some(tip.session.clone());
                self.edit.save_state().map(|()| tip)?
            }
            _ => self.edit.append(&mut self.log, &present, self.draft)?,
        };
        let (workspace, note) = (self.edit.workspace.clone(), self.log.note.clone());
        drop((self.log, self.edit));
        let tip = if created {
            periodic::after(&workspace, tip)
        } else {
            tip
        };
        Ok(Created {
            shown: Shown::new(&workspace.repo, tip, note)?,
            created,
            redacted: self.redactor.count(),
        })
    }
}

fn counted_key(name: &str, id: &str) -> String {
    format!("{name}:{id}")
}
