//! `show`: one checkpoint in full.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::mention_left_out;
use crate::agents;
use crate::conversation::chunks;
use crate::conversation::turns::{self, Turn};
use crate::engine::work::{Others, Work};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::checkpoint::Changes;
use crate::model::context::Sample;
use crate::model::conversation::Conversation;
use crate::model::note::{Link, Omission};
use crate::model::task::Task;
use crate::model::{Checkpoint, Note, RepoPath, Usage};
use crate::service::Repository;
use crate::store::compare::{Comparison, NestedReader, measure};
use crate::store::{Notes, PATHS_IN_NOTE};

#[derive(Clone, Default)]
pub struct ShowRequest {
    /// The checkpoint; by default the newest.
    pub id: Option<String>,
}

/// A checkpoint with what its note says.
#[derive(Serialize, JsonSchema)]
pub struct ShowReport {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    /// The whole message, if the summary could not hold it.
    pub message: Option<String>,
    /// The start of the prompt of the agent's turn.
    pub prompt: Option<String>,
    /// For the end of an agent's turn, those of the whole turn.
    pub files_changed: Vec<RepoPath>,
    /// The paths that git changed meanwhile, by a pull, a switch or the like.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files_from_git: Vec<RepoPath>,
    /// The paths that the user edited during the agent's work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edited_by_user: Vec<RepoPath>,
    /// It changed the index, refs, stash or precious files. For an agent's turn, any of its steps did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_git_state: bool,
    #[serde(flatten)]
    pub others: Others,
    /// For the end of an agent's turn, its figures as `list` and `history` give them. The other fields are the step's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole_turn: Option<WholeTurn>,
    pub tools_used: Vec<String>,
    pub model: Option<String>,
    pub system_prompt_hash: Option<String>,
    /// The tokens that this step spent.
    pub usage: Usage,
    /// The tokens spent since the conversation was last compacted.
    pub segment_usage: Usage,
    /// The tokens that the session has spent.
    pub total_usage: Usage,
    /// The paths that it does not hold.
    pub omitted: Vec<Omission>,
    /// The files that a restore moved out of the way.
    pub rescued: Vec<Omission>,
    pub nested: Vec<NestedRepository>,
    /// The continuation note.
    pub note: Option<String>,
    pub task: Option<Task>,
    /// How full the agent's context was.
    pub context: Option<Sample>,
    /// How many times the context has been compacted.
    pub generation: u64,
    /// The checkpoint that the session was forked from.
    pub parent: Option<String>,
    /// The conversations, by name.
    pub conversations: BTreeMap<String, ConversationOutline>,
}

/// What all the steps of a turn add up to.
#[derive(Serialize, JsonSchema)]
pub struct WholeTurn {
    pub changes: Changes,
    pub tools_used: Vec<String>,
    pub usage: Usage,
}

/// A submodule, or another repository inside the working tree.
#[derive(Serialize, JsonSchema)]
pub struct NestedRepository {
    pub path: RepoPath,
    /// It had uncommitted work, which was checkpointed in that repository.
    pub uncommitted: bool,
}

/// A conversation without its text.
#[derive(Serialize, JsonSchema)]
pub struct ConversationOutline {
    /// The format of its records.
    pub format: String,
    pub agent: Option<String>,
    /// The agent's own id for the session.
    pub native_session_id: Option<String>,
    /// The number of the newest segment.
    pub segment: u64,
    /// How many records that segment has.
    pub records: u64,
    pub turns: u64,
    pub tool_calls: u64,
}

pub fn show(repository: &Repository, request: ShowRequest) -> Result<ShowReport> {
    let repo = &repository.workspace.repo;
    let checkpoint = repository.workspace.resolve(request.id.as_deref())?;
    let note = Notes::of(repo, &checkpoint)?;
    let mut turn = None;
    if checkpoint.stands_for_turn() {
        // What the note says is worth showing even if the turn's other steps cannot be read.
        turn = whole_turn(repo, &checkpoint, &note).ok();
    }
    Ok(ShowReport {
        whole_turn: turn,
        ..report(repo, checkpoint, note)?
    })
}

fn whole_turn(repo: &Rc<Repo>, checkpoint: &Checkpoint, note: &Note) -> Result<WholeTurn> {
    let objects = ObjectBuffer::scratch(repo.clone());
    let sides = Work::of(repo, checkpoint)?.sides(&objects)?;
    let mut whole = WholeTurn {
        changes: measure(&NestedReader::default(), &objects, &sides.old, &sides.new)?.size,
        tools_used: note.tools_used.clone(),
        usage: note.usage.step.clone(),
    };
    if let Some(conversation) = note.conversation() {
        let segments = chunks::segments(repo, conversation)?;
        let turns = turns::outline(repo, &agents::readers(), &segments)?;
        let is_this = |turn: &Turn| Some(turn.number) == checkpoint.turn_number;
        if let Some(turn) = turns.into_iter().find(is_this) {
            whole.tools_used = turn.tools_used;
            whole.usage = turn.usage;
        }
    }
    Ok(whole)
}

fn report(repo: &Rc<Repo>, mut checkpoint: Checkpoint, note: Note) -> Result<ShowReport> {
    // If the checkpoints before it cannot be read, its own note may still say enough.
    let Ok(work) = Work::of(repo, &checkpoint) else {
        return ShowReport::new(repo, checkpoint, note);
    };
    let objects = ObjectBuffer::scratch(repo.clone());
    let others = work.others(&objects)?;
    // A note's list is not enough with nested repositories: the first release left them out, and one may be gone now.
    if work.is_as_recorded() && others.git.is_empty() && note.nested.is_empty() {
        return Ok(ShowReport {
            changes_git_state: work.changes_git_state(),
            ..ShowReport::new(repo, checkpoint, note)?
        });
    }

    let step = Work::of_step(repo, &checkpoint)?;
    if !step.is_as_recorded() {
        let sides = step.sides(&objects)?;
        checkpoint.changes =
            measure(&NestedReader::default(), &objects, &sides.old, &sides.new)?.size;
    }
    let files_changed = all_files_changed(&objects, &work, &checkpoint, &note)?;
    let paths = work.others_paths(&objects)?;
    Ok(ShowReport {
        files_from_git: paths.by_git.into_iter().collect(),
        edited_by_user: paths.by_user.into_iter().collect(),
        changes_git_state: work.changes_git_state(),
        others,
        ..ShowReport::with_files(checkpoint, note, files_changed)
    })
}

impl ShowReport {
    /// `note` is the note of `checkpoint`.
    pub(in crate::service) fn new(
        repo: &Rc<Repo>,
        checkpoint: Checkpoint,
        note: Note,
    ) -> Result<Self> {
        // A note lists only the first paths, and only those of its own step. The trees have the rest.
        let is_listed = note.files_changed.len() < PATHS_IN_NOTE && !checkpoint.stands_for_turn();
        let files_changed = if is_listed {
            note.files_changed.clone()
        } else {
            let objects = ObjectBuffer::scratch(repo.clone());
            all_files_changed(&objects, &Work::of(repo, &checkpoint)?, &checkpoint, &note)?
        };
        Ok(Self::with_files(checkpoint, note, files_changed))
    }

    fn with_files(checkpoint: Checkpoint, note: Note, files_changed: Vec<RepoPath>) -> Self {
        let mut conversations = BTreeMap::new();
        for (name, conversation) in note.conversations {
            conversations.insert(name, ConversationOutline::of(conversation));
        }
        let recorded = checkpoint.provenance.git.as_ref();
        Self {
            others: Others {
                git: recorded
                    .map(|git| git.part.actions.clone())
                    .unwrap_or_default(),
                overlaps: Vec::new(),
            },
            whole_turn: None,
            files_from_git: Vec::new(),
            edited_by_user: Vec::new(),
            changes_git_state: checkpoint.git_changes > 0,
            checkpoint,
            message: note.message,
            prompt: note.prompt,
            files_changed,
            tools_used: note.tools_used,
            model: note.model,
            system_prompt_hash: note.system_prompt_hash,
            usage: note.usage.step,
            segment_usage: note.usage.segment,
            total_usage: note.usage.session,
            omitted: note.omitted,
            rescued: note.rescued,
            nested: note.nested.into_iter().map(NestedRepository::of).collect(),
            note: note.continuation,
            task: note.task,
            context: note.context,
            generation: note.recovery.generation,
            parent: note.parent.map(|parent| parent.label()),
            conversations,
        }
    }
}

fn all_files_changed(
    objects: &ObjectBuffer,
    work: &Work,
    checkpoint: &Checkpoint,
    note: &Note,
) -> Result<Vec<RepoPath>> {
    let comparison = Comparison {
        reader: &NestedReader::default(),
        objects,
        sides: &work.sides(objects)?,
        paths: &Pathspec::everything(),
    };
    let difference = comparison.difference()?;
    mention_left_out(objects.repo(), checkpoint, &difference.left_out);
    let mut paths: Vec<RepoPath> = difference
        .changes
        .into_iter()
        .map(|change| change.path)
        .collect();
    // The note still knows some of what changed in a nested repository that cannot be read now.
    if !difference.left_out.is_empty() {
        paths.extend_from_slice(&note.files_changed);
        paths.sort();
        paths.dedup();
    }
    Ok(paths)
}

impl NestedRepository {
    fn of(link: Link) -> Self {
        Self {
            path: link.path,
            uncommitted: link.uncommitted,
        }
    }
}

impl ConversationOutline {
    fn of(conversation: Conversation) -> Self {
        Self {
            turns: conversation.turns(),
            tool_calls: conversation.tool_calls(),
            format: conversation.format,
            agent: conversation.agent,
            native_session_id: conversation.native_session_id,
            segment: conversation.segment,
            records: conversation.records,
        }
    }
}
