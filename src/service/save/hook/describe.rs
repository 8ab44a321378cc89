//! What kind of checkpoint each moment calls for, with what summary, and in which turn.

use anyhow::Result;

use crate::agents::event::{Moment, ToolCall};
use crate::conversation::TextKind;
use crate::engine::{CheckpointBuilder, JoinTurn};
use crate::model::Kind;
use crate::service::save::compaction::{self, Signal};
use crate::timeline::turns::BEFORE_PROMPT;

const SUBAGENT_SUMMARY: &str = "A subagent's work";

/// Gives the checkpoint its kind, summary and turn. Returns whether the moment calls for a checkpoint.
pub fn describe(builder: &mut CheckpointBuilder, moment: &Moment) -> Result<bool> {
    match moment {
        Moment::Prompt(prompt) => {
            builder.set_kind(Kind::PROMPT);
            // Gemini CLI adds the text of each file that the prompt names with `@`.
            let prompt = builder.mask(TextKind::Prompt, prompt);
            builder.set_prompt(&prompt);
            builder.set_summary(&format!("{BEFORE_PROMPT}{prompt}"));
            Ok(true)
        }
        Moment::Tool(call) if builder.has_step()? => {
            describe_tool_call(builder, call)?;
            Ok(true)
        }
        Moment::TurnEnded => describe_turn_end(builder),
        // A subagent that outlives the answer ends the turn again.
        Moment::SubagentEnded if builder.tip().is_some_and(|tip| tip.kind.ends_turn()) => {
            describe_turn_end(builder)
        }
        Moment::SubagentEnded => {
            builder.set_kind(Kind::TOOL);
            builder.set_summary(SUBAGENT_SUMMARY);
            builder.join_turn(JoinTurn::Latest);
            builder.has_changes()
        }
        Moment::Forked => {
            builder.set_kind(Kind::FORK);
            builder.set_summary("Start of a forked session");
            Ok(builder.tip().is_none())
        }
        Moment::BeforeCompaction { manual } => {
            describe_signal(builder, Signal::PreCompact { manual: *manual })
        }
        Moment::AfterCompaction => describe_signal(builder, Signal::PostCompact),
        Moment::Ended => describe_signal(builder, Signal::SessionEnd),
        Moment::BeforeTool(_)
        | Moment::Tool(_)
        | Moment::Request
        | Moment::Started
        | Moment::Resumed
        | Moment::Irrelevant => {
            builder.join_turn(JoinTurn::Open);
            Ok(false)
        }
    }
}

/// The builder is given the name and the target whole, since it redacts them before it shortens them.
fn describe_tool_call(builder: &mut CheckpointBuilder, call: &ToolCall) -> Result<()> {
    let root = format!("{}/", builder.repo().workdir()?.display());
    let summary = match &call.target {
        Some(target) => {
            let target = builder.mask(TextKind::Command, target);
            format!("{}: {}", call.name, target.replace(&root, ""))
        }
        None => call.name.clone(),
    };
    builder.set_kind(Kind::TOOL);
    builder.add_tool(&call.name);
    builder.set_summary(&summary);
    builder.join_turn(JoinTurn::Latest);
    Ok(())
}

fn describe_turn_end(builder: &mut CheckpointBuilder) -> Result<bool> {
    builder.set_kind(Kind::TURN);
    builder.join_turn(JoinTurn::Latest);
    let note = builder.note();
    let last_prompt = note
        .conversation()
        .and_then(|main| main.stats.last_prompt.as_deref());
    let prompt = note.prompt.as_deref().or(last_prompt);
    let summary = prompt.unwrap_or(SUBAGENT_SUMMARY).to_owned();
    builder.set_summary(&summary);
    let has_no_end_yet = builder.tip().is_some_and(|tip| tip.kind != Kind::TURN);
    Ok(has_no_end_yet || builder.has_changes()?)
}

fn describe_signal(builder: &mut CheckpointBuilder, signal: Signal) -> Result<bool> {
    builder.join_turn(JoinTurn::Open);
    compaction::signal(builder, signal)
}
