//! Keeping the user's edits and the work of the agent's tools in checkpoints of their own.

use anyhow::Result;

use crate::agents::event::Moment;
use crate::engine::{CheckpointBuilder, JoinTurn};
use crate::model::text::listing;
use crate::model::{Author, Checkpoint, Kind, Name};
use crate::service::save::author::Activity;
use crate::store::{Address, State, running_tools};

const MAX_LISTED: usize = 3;

/// Describes the unsaved changes as a step of their own, if they do not belong in the checkpoint of `moment`.
/// Returns whether it has.
pub fn describe_step_before(
    builder: &mut CheckpointBuilder,
    moment: &Moment,
    activity: &Activity,
) -> Result<bool> {
    let set_apart: &[Author] = match moment {
        Moment::BeforeTool(_) => &[Author::Agent, Author::User],
        // What an interrupted tool has changed is part of the turn before.
        Moment::Prompt(_) => &[Author::Agent],
        Moment::Tool(_) | Moment::TurnEnded | Moment::SubagentEnded => &[Author::User],
        _ => return Ok(false),
    };
    if !builder.has_step()? {
        return Ok(false);
    }
    let attribution = activity.attribute(builder)?;
    if !set_apart.contains(&attribution.author) {
        return Ok(false);
    }
    attribution.record(builder);
    match attribution.author {
        Author::Agent => describe_unfinished_tools(builder, activity),
        Author::User => describe_edits(builder),
    }
    Ok(true)
}

/// Says whose the checkpoint of `moment` itself is.
pub fn set_author(
    builder: &mut CheckpointBuilder,
    moment: &Moment,
    activity: &Activity,
) -> Result<()> {
    if builder.has_step()? {
        activity.attribute(builder)?.record(builder);
    } else if matches!(moment, Moment::Prompt(_)) {
        builder.set_author(Author::User);
    } else if matches!(moment, Moment::TurnEnded | Moment::SubagentEnded) {
        // All that it adds is the answer.
        builder.set_author(Author::Agent);
    }
    Ok(())
}

fn describe_unfinished_tools(builder: &mut CheckpointBuilder, activity: &Activity) {
    let mut names: Vec<&str> = activity.tools.iter().map(|tool| &*tool.name).collect();
    names.sort_unstable();
    names.dedup();
    for name in &names {
        builder.add_tool(name);
    }
    builder.set_kind(Kind::TOOL);
    builder.set_summary(&format!("While {} ran", listing(names, MAX_LISTED)));
    builder.join_turn(JoinTurn::Latest);
}

fn describe_edits(builder: &mut CheckpointBuilder) {
    let others = other_writers(builder);
    let summary = if others.is_empty() {
        "Your edits".to_owned()
    } else {
        format!("Edits by you or by {}", listing(others, MAX_LISTED))
    };
    builder.set_kind(Kind::EDIT);
    builder.set_summary(&summary);
    builder.join_turn(JoinTurn::Open);
}

/// The other sessions whose agents are known to have been at work here since this one's newest checkpoint.
fn other_writers(builder: &CheckpointBuilder) -> Vec<Name> {
    let at_work = running_tools::others_at_work(builder.repo(), builder.session_name());
    let mut names: Vec<Name> = at_work.into_iter().map(|other| other.session).collect();
    if let Some(latest) = latest_in_worktree(builder)
        && latest.session != *builder.session_name()
        && latest.is_agents_step()
        && !names.contains(&latest.session)
    {
        names.push(latest.session);
    }
    names
}

fn latest_in_worktree(builder: &CheckpointBuilder) -> Option<Checkpoint> {
    let current = State::load(builder.repo()).ok()?.current?;
    Address::local(&current).tip(builder.repo()).ok()?
}
