//! A session as something to read: each turn with its diff. All of its text is redacted, whatever the settings.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::readers::short_target;
use crate::conversation::turns;
use crate::conversation::turns::Message;
use crate::engine::Workspace;
use crate::git::patch::PatchStyle;
use crate::git::pathspec::Pathspec;
use crate::model::note::MAIN;
use crate::model::task::Task;
use crate::model::text::clip;
use crate::model::{Changes, Checkpoint, Kind, Usage, json};
use crate::secrets::Redactor;
use crate::service::inspect::{history, list};
use crate::store;
use crate::store::{Address, Notes};

const DIFF_SIZE: usize = 64 << 10;
const TEXT_SIZE: usize = 32 << 10;
const TOOL_SIZE: usize = 4 << 10;

#[derive(Serialize)]
pub struct Story {
    pub session: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub turns: u64,
    pub total_usage: Usage,
    pub task: Option<Task>,
    pub chapters: Vec<Chapter>,
}

#[derive(Serialize)]
pub struct Chapter {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    pub turns: Vec<Turn>,
    pub diff: String,
    pub diff_cut: bool,
    /// Spent since the chapter before.
    pub tokens: u64,
    pub context_percentage: Option<f64>,
    pub compacted: bool,
    /// Steps completed, and steps in all.
    pub progress: Option<(usize, usize)>,
}

#[derive(Serialize)]
pub struct Turn {
    pub turn: u64,
    pub messages: Vec<Message>,
}

pub fn story(workspace: &Workspace, tip: &Checkpoint) -> Result<Story> {
    let (repo, redactor) = (&workspace.repo, Redactor::always(&workspace.repo)?);
    let notes = Notes::open(repo, &Address::of(tip))?;
    let (newest, mut turns) = (
        notes.read(tip)?,
        turns_by_checkpoint(workspace, tip, &redactor)?,
    );
    let rows = list::session_rows(workspace, &tip.session_label())?;
    let mut rows: Vec<Checkpoint> = rows
        .into_iter()
        .filter(|row| row.number < tip.number)
        .collect();
    rows.insert(0, tip.clone());
    let (mut chapters, mut spent, mut compactions) = (Vec::<Chapter>::new(), 0, (0, 0));
    let total = rows.len();
    for (done, mut checkpoint) in rows.into_iter().rev().enumerate() {
        repo.observer.progress("Reading checkpoints", done, total);
        let note = notes.read(&checkpoint)?;
        let before = chapters.last().map_or_else(
            || crate::engine::changes::tree_before(repo, &checkpoint),
            |last| Ok(last.checkpoint.tree),
        )?;
        // More than is kept, so that the cut cannot leave half a credential for the rules to miss.
        let (diff, cut) = match before == checkpoint.tree {
            true => Default::default(),
            false => crate::git::ObjectBuffer::scratch(repo.clone()).patch_text(
                (before, checkpoint.tree),
                PatchStyle::Readable,
                &Pathspec::everything(),
                2 * DIFF_SIZE,
            )?,
        };
        let diff = redactor.text(&diff).into_inner();
        checkpoint.changes = if diff.is_empty() && !cut {
            Changes::default()
        } else {
            repo.measure(&repo.diff_trees(before, checkpoint.tree)?)
        };
        checkpoint.summary = redactor.text(&checkpoint.summary).into_inner();
        let stats = note
            .conversation()
            .map(|conversation| conversation.stats.clone())
            .unwrap_or_default();
        let from_transcript = stats
            .context_tokens
            .zip(stats.context_window)
            .map(|(used, window)| used as f64 * 100.0 / window.max(1) as f64);
        let (total_spent, seen) = (
            note.usage
                .session
                .prompt_tokens()
                .saturating_add(note.usage.session.get("output")),
            (note.recovery.generation, stats.compactions),
        );
        let later = turns.split_off(&(checkpoint.number + 1));
        chapters.push(Chapter {
            turns: std::mem::replace(&mut turns, later)
                .into_values()
                .flatten()
                .collect(),
            diff_cut: cut || diff.len() > DIFF_SIZE,
            diff: clip(&diff, DIFF_SIZE).into_owned(),
            tokens: total_spent.saturating_sub(std::mem::replace(&mut spent, total_spent)),
            context_percentage: note
                .context
                .and_then(|sample| sample.used_percentage)
                .or(from_transcript)
                .map(|percent| percent.clamp(0.0, 100.0)),
            compacted: seen.0 > compactions.0
                || (seen.0 == 0 && seen.1 > compactions.1)
                || checkpoint.kind == Kind::COMPACT,
            progress: note.task.map(|task| {
                (
                    task.progress
                        .iter()
                        .filter(|step| step.is_completed())
                        .count(),
                    task.progress.len(),
                )
            }),
            checkpoint,
        });
        compactions = seen;
    }
    repo.observer.progress("Reading checkpoints", total, total);
    let task = newest.task.as_ref().map(serde_json::to_vec).transpose()?;
    Ok(Story {
        session: tip.session_label(),
        agent: newest
            .conversation()
            .and_then(|conversation| conversation.agent.clone()),
        turns: newest
            .conversation()
            .map_or(0, |conversation| conversation.turns()),
        task: task
            .map(|task| json::parse(&redactor.json(&task)))
            .transpose()?,
        model: newest.model,
        total_usage: newest.usage.session,
        chapters,
    })
}

fn turns_by_checkpoint(
    workspace: &Workspace,
    tip: &Checkpoint,
    redactor: &Redactor,
) -> Result<BTreeMap<u64, Vec<Turn>>> {
    let repo = &workspace.repo;
    let Some(conversation) = Notes::of(repo, tip)?.conversations.remove(MAIN) else {
        return Ok(BTreeMap::new());
    };
    let mut messages: BTreeMap<u64, Vec<Message>> = BTreeMap::new();
    turns::walk(
        repo,
        &agents::readers(),
        &segments(repo, &conversation)?,
        |position, event| {
            if let Some(message) = Message::of(event) {
                let limit = if message.role.is_tool() {
                    TOOL_SIZE
                } else {
                    TEXT_SIZE
                };
                let text = clip(&redactor.text(&message.text), limit).into_owned();
                let target = message
                    .target
                    .map(|target| short_target(&redactor.text(&target)));
                messages.entry(position.turn).or_default().push(Message {
                    text,
                    target,
                    ..message
                });
            }
            Ok(())
        },
    )?;
    let mut placed: BTreeMap<u64, Vec<Turn>> = BTreeMap::new();
    for one in history::turns_of(repo, tip, MAIN)? {
        let turn = Turn {
            turn: one.turn.number,
            messages: messages.remove(&one.turn.number).unwrap_or_default(),
        };
        placed.entry(one.checkpoint_number).or_default().push(turn);
    }
    Ok(placed)
}
