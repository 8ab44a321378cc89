//! Reading a session into a `Story`. Text is redacted first and shortened afterwards, since the rules would miss half
//! of a credential.

use std::collections::{BTreeMap, VecDeque};

use anyhow::{Result, bail};

use super::story::{Chapter, Progress, Story, Turn};
use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::readers::short_target;
use crate::conversation::turns::{self, Message};
use crate::engine::work::Work;
use crate::engine::{SUMMARY_LENGTH, Workspace};
use crate::git::patch::{PatchStyle, PatchText};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Repo};
use crate::model::conversation::Conversation;
use crate::model::note::MAIN;
use crate::model::task::Task;
use crate::model::text::{one_line, size};
use crate::model::{Changes, Checkpoint, Error, ErrorKind, Kind, Note};
use crate::secrets::Redactor;
use crate::service::inspect::{diff, history, list};
use crate::store::compare::{Comparison, NestedReader};
use crate::store::{Address, Notes};
use crate::timeline::turns::BEFORE_PROMPT;

const MAX_DIFF_SIZE: usize = 64 << 10;
const MAX_TEXT_SIZE: usize = 32 << 10;
const MAX_TOOL_TEXT_SIZE: usize = 4 << 10;
/// The whole story is held in memory, and then again as a page.
const MAX_STORY_SIZE: usize = 128 << 20;
/// What a message takes in a page, beside its text.
const MESSAGE_OVERHEAD: usize = 200;
const PROGRESS_LABEL: &str = "Reading checkpoints";

/// The session up to `tip`.
pub fn story(workspace: &Workspace, tip: &Checkpoint) -> Result<Story> {
    let repo = workspace.repo();
    let redactor = Redactor::always(repo)?;
    let notes = Notes::open(repo, &Address::of(tip))?;
    let newest = notes.read(tip)?;
    let conversation = newest.conversation();

    let mut reader = ChapterReader {
        workspace,
        redactor: &redactor,
        turns: VecDeque::new(),
        nested: NestedReader::default(),
        previous: None,
        previous_totals: Totals::default(),
    };
    let mut story_size = StorySize(0);
    if let Some(conversation) = conversation {
        reader.turns = read_turns(repo, &redactor, tip, conversation, &mut story_size)?;
    }
    let checkpoints = chapter_ends(workspace, tip)?;
    let total = checkpoints.len();
    let mut chapters = Vec::new();
    for checkpoint in checkpoints {
        repo.observer
            .progress(PROGRESS_LABEL, chapters.len(), total);
        let note = notes.read(&checkpoint)?;
        let chapter = reader.read(checkpoint, &note)?;
        story_size.add(chapter.diff.len())?;
        chapters.push(chapter);
    }
    repo.observer.progress(PROGRESS_LABEL, total, total);

    let agent = conversation.and_then(|conversation| conversation.agent.clone());
    Ok(Story {
        session: tip.session_label(),
        agent: redactor.value(&agent)?.into_inner(),
        model: redactor.value(&newest.model)?.into_inner(),
        turns: conversation.map_or(0, Conversation::turns),
        total_usage: newest.usage.session.clone(),
        task: redactor.value(&newest.task)?.into_inner(),
        chapters,
    })
}

struct StorySize(usize);

impl StorySize {
    fn add(&mut self, bytes: usize) -> Result<()> {
        self.0 += bytes;
        if self.0 > MAX_STORY_SIZE {
            let limit = size(MAX_STORY_SIZE as u64);
            let message = format!("the export would be larger than {limit}");
            let hint = "end it at an earlier checkpoint, or read single turns with 'git checkpoint history'";
            bail!(Error::new(ErrorKind::TooLarge, message).hint(hint));
        }
        Ok(())
    }
}

/// The checkpoints that `list` shows before `tip`, and `tip` itself, oldest first.
fn chapter_ends(workspace: &Workspace, tip: &Checkpoint) -> Result<Vec<Checkpoint>> {
    let mut checkpoints = list::session_rows(workspace, &tip.session_label())?;
    checkpoints.retain(|checkpoint| checkpoint.number < tip.number);
    checkpoints.reverse();
    checkpoints.push(tip.clone());
    Ok(checkpoints)
}

/// A turn, and the number of the first checkpoint that has all of it.
struct SavedTurn {
    checkpoint_number: u64,
    turn: Turn,
}

/// The turns of the main conversation, in the order of their checkpoints.
fn read_turns(
    repo: &Repo,
    redactor: &Redactor,
    tip: &Checkpoint,
    conversation: &Conversation,
    story_size: &mut StorySize,
) -> Result<VecDeque<SavedTurn>> {
    let mut messages_by_turn: BTreeMap<u64, Vec<Message>> = BTreeMap::new();
    let segments = segments(repo, conversation)?;
    turns::walk(repo, &agents::readers(), &segments, |position, event| {
        if let Some(message) = Message::of(event) {
            let message = redact_message(redactor, message);
            let name_size = message.tool.as_ref().map_or(0, String::len);
            story_size.add(message.text.len() + name_size + MESSAGE_OVERHEAD)?;
            messages_by_turn
                .entry(position.turn)
                .or_default()
                .push(message);
        }
        Ok(())
    })?;

    let mut saved_turns = Vec::new();
    for outline in history::turns_of(repo, tip, MAIN)? {
        let number = outline.turn.number;
        saved_turns.push(SavedTurn {
            checkpoint_number: outline.checkpoint_number,
            turn: Turn {
                turn: number,
                messages: messages_by_turn.remove(&number).unwrap_or_default(),
            },
        });
    }
    saved_turns.sort_by_key(|saved| saved.checkpoint_number);
    Ok(saved_turns.into())
}

fn redact_message(redactor: &Redactor, mut message: Message) -> Message {
    let limit = if message.role.is_tool() {
        MAX_TOOL_TEXT_SIZE
    } else {
        MAX_TEXT_SIZE
    };
    message.text = redactor.text(&message.text).clip(limit).into_inner();
    if let Some(target) = &mut message.target {
        *target = short_target(&redactor.text(target));
    }
    message
}

/// Reads chapters oldest first. Each holds what has happened since the one before.
struct ChapterReader<'a> {
    workspace: &'a Workspace,
    redactor: &'a Redactor,
    /// The turns that are in no chapter yet.
    turns: VecDeque<SavedTurn>,
    nested: NestedReader,
    /// The number of the checkpoint whose files the next chapter starts from.
    previous: Option<u64>,
    previous_totals: Totals,
}

impl ChapterReader<'_> {
    fn read(&mut self, mut checkpoint: Checkpoint, note: &Note) -> Result<Chapter> {
        let repo = self.workspace.repo();
        // The user's edits during a turn are a chapter of their own, and the turn's chapter has all the rest.
        let work = match self.previous {
            Some(start) if !checkpoint.is_users_step() => Work::after(repo, start, &checkpoint)?,
            _ => Work::of(repo, &checkpoint)?,
        };
        let is_within_turn = checkpoint.turn.is_some_and(|turn| turn < checkpoint.number);
        if !(is_within_turn && checkpoint.is_users_step()) {
            self.previous = Some(checkpoint.number);
        }
        let scratch = ObjectBuffer::scratch(self.workspace.repo.clone());
        let comparison = Comparison {
            reader: &self.nested,
            objects: &scratch,
            sides: &work.sides(&scratch)?,
            paths: &Pathspec::everything(),
        };
        let patch = self.patch(&comparison, &scratch)?;
        checkpoint.changes = if patch.text.is_empty() && !patch.is_truncated {
            Changes::default()
        } else {
            comparison.measure()?.size
        };
        checkpoint.summary = redact_summary(self.redactor, &checkpoint.summary, note);

        let totals = Totals::of(note);
        let previous = std::mem::replace(&mut self.previous_totals, totals);
        Ok(Chapter {
            turns: self.take_turns_up_to(&checkpoint),
            others: work.others(&scratch)?,
            diff: patch.text,
            diff_cut: patch.is_truncated,
            tokens: totals.tokens.saturating_sub(previous.tokens),
            context_percentage: context_percentage(note),
            compacted: checkpoint.kind == Kind::COMPACT || totals.is_compacted_since(previous),
            progress: note.task.as_ref().map(progress_of),
            checkpoint,
        })
    }

    /// The start of the redacted patch.
    fn patch(&self, comparison: &Comparison, scratch: &ObjectBuffer) -> Result<PatchText> {
        let selection = diff::select(comparison, scratch, PatchStyle::Readable)?;
        // A patch may be of any size, so not all of it is read. Reading stops at the end of a line, and well past
        // what is kept, so that the rules see each credential whole.
        let start = selection.text(scratch, 2 * MAX_DIFF_SIZE)?;
        let redacted = self.redactor.text(&start.text);
        Ok(PatchText {
            is_truncated: start.is_truncated || redacted.len() > MAX_DIFF_SIZE,
            text: redacted.clip(MAX_DIFF_SIZE).into_inner(),
        })
    }

    fn take_turns_up_to(&mut self, checkpoint: &Checkpoint) -> Vec<Turn> {
        let count = self
            .turns
            .partition_point(|saved| saved.checkpoint_number <= checkpoint.number);
        self.turns.drain(..count).map(|saved| saved.turn).collect()
    }
}

/// A summary that was stored with redaction off may end in half of a credential. If it was cut from a text that the
/// note has, it is made again from that text.
fn redact_summary(redactor: &Redactor, summary: &str, note: &Note) -> String {
    if let Some(kept) = summary.strip_suffix('…') {
        let excerpt = kept.strip_prefix(BEFORE_PROMPT).unwrap_or(kept);
        let label = &kept[..kept.len() - excerpt.len()];
        let last_prompt = note
            .conversation()
            .and_then(|conversation| conversation.stats.last_prompt.as_ref());
        for whole in note.message.iter().chain(&note.prompt).chain(last_prompt) {
            if !one_line(whole, whole.len()).starts_with(excerpt) {
                continue;
            }
            let redacted = redactor.text(whole);
            if *redacted != *whole {
                return one_line(&format!("{label}{redacted}"), SUMMARY_LENGTH);
            }
        }
    }
    redactor.text(summary).into_inner()
}

/// A session's running counts at one checkpoint.
#[derive(Clone, Copy, Default)]
struct Totals {
    tokens: u64,
    /// The compactions that hooks have reported.
    reported_compactions: u64,
    /// The compactions that the transcript shows.
    transcript_compactions: u64,
}

impl Totals {
    fn of(note: &Note) -> Self {
        let usage = &note.usage.session;
        let conversation = note.conversation();
        Self {
            tokens: usage.prompt_tokens().saturating_add(usage.get("output")),
            reported_compactions: note.recovery.generation,
            transcript_compactions: conversation.map_or(0, |main| main.stats.compactions),
        }
    }

    /// The transcript may show a compaction later than a hook reports it, so it counts only if no hook has.
    fn is_compacted_since(self, previous: Self) -> bool {
        if self.reported_compactions > 0 {
            return self.reported_compactions > previous.reported_compactions;
        }
        self.transcript_compactions > previous.transcript_compactions
    }
}

/// What the agent reported, or else what its transcript shows.
fn context_percentage(note: &Note) -> Option<f64> {
    let reported = note
        .context
        .as_ref()
        .and_then(|sample| sample.used_percentage);
    let percentage = reported.or_else(|| percentage_in_transcript(note))?;
    Some(percentage.clamp(0.0, 100.0))
}

fn percentage_in_transcript(note: &Note) -> Option<f64> {
    let stats = &note.conversation()?.stats;
    let used = stats.context_tokens?;
    let window = stats.context_window?.max(1);
    Some(used as f64 * 100.0 / window as f64)
}

fn progress_of(task: &Task) -> Progress {
    let completed = task.progress.iter().filter(|step| step.is_completed());
    Progress {
        completed: completed.count(),
        total: task.progress.len(),
    }
}
