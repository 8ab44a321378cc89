//! What is told of the turn that wrote a line.

use std::collections::HashMap;

use anyhow::Result;

use super::edit::Step;
use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::readers::Event;
use crate::conversation::turns::{self, Turn};
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::{Checkpoint, History, Note, RepoPath, Uid};
use crate::store::{Address, Notes, turn_numbers};

/// A turn, or a checkpoint that is part of none.
pub struct TurnStory {
    /// The turn's last.
    pub checkpoint: Checkpoint,
    /// Of that checkpoint.
    pub note: Note,
    pub number: Option<u64>,
    /// Or else the checkpoint's summary.
    pub prompt: String,
    pub answer: Option<String>,
    /// `None` if no agent is known, as for a plain `create`.
    pub agent: Option<String>,
    pub model: Option<String>,
    pub native_session_id: Option<String>,
}

/// A turn's part in a change.
pub struct Share {
    pub turn: TurnStory,
    /// Those of its steps that had a part.
    pub steps: Vec<Step>,
    pub lines: usize,
    pub files: Vec<RepoPath>,
    /// Every one of the lines was matched exactly.
    pub is_exact: bool,
}

/// The last checkpoint of the turn that `step` is in. What follows the answer, such as a subagent's work, is left out.
pub fn end_of_turn(repo: &Repo, step: &Step) -> Result<Checkpoint> {
    let checkpoint = step.checkpoint(repo)?;
    let tip = Address::of(&checkpoint).tip(repo)?;
    let Some(tip) =
        tip.filter(|tip| checkpoint.turn.is_some() && tip.session_id == checkpoint.session_id)
    else {
        return Ok(checkpoint);
    };
    let mut last = None;
    for later in repo.walk(&tip) {
        let later = later?;
        if Some(later.number) < checkpoint.turn {
            break;
        }
        if later.turn == checkpoint.turn {
            if later.stands_for_turn() {
                return Ok(later);
            }
            last.get_or_insert(later);
        }
    }
    Ok(last.unwrap_or(checkpoint))
}

/// Tells of turns. It reads a session's conversation once for all of them, if the newest is asked for first.
#[derive(Default)]
pub struct Storyteller {
    outlines: HashMap<Uid, Vec<Turn>>,
    /// By a session and the segment at which an agent took it over: the first turn in which that agent names a model.
    model_named_in: HashMap<(Uid, u64), Option<u64>>,
}

impl Storyteller {
    pub fn tell(&mut self, repo: &Repo, checkpoint: Checkpoint) -> TurnStory {
        let note = Notes::of(repo, &checkpoint).unwrap_or_else(|error| {
            repo.observer.notice(&format!("{error:#}"));
            Note::default()
        });
        let conversation = note.conversation();
        let last_prompt = conversation.and_then(|main| main.stats.last_prompt.clone());
        let prompt = note.prompt.clone().or(last_prompt);
        let number = turn_numbers::of(repo, &checkpoint).or(conversation.map(|main| main.turns()));
        TurnStory {
            answer: self.answer(repo, &checkpoint, &note),
            prompt: prompt.unwrap_or_else(|| checkpoint.summary.clone()),
            agent: agent_of(&checkpoint, &note),
            model: self.model(repo, &checkpoint, &note),
            native_session_id: conversation.and_then(|main| main.native_session_id.clone()),
            number,
            checkpoint,
            note,
        }
    }

    /// After a hand-over, a note keeps the earlier agent's model until the new transcript names one.
    fn model(&mut self, repo: &Repo, checkpoint: &Checkpoint, note: &Note) -> Option<String> {
        let model = note.model.clone()?;
        let Some(conversation) = note.conversation() else {
            return Some(model);
        };
        let segments = segments(repo, conversation).unwrap_or_default();
        let is_anothers = |segment: &Conversation| segment.agent != conversation.agent;
        let Some(last_of_another) = segments.iter().rposition(is_anothers) else {
            return Some(model);
        };
        let own = &segments[last_of_another + 1..];
        let hand_over = (checkpoint.session_id, own.first()?.segment);
        let named_in = self.model_named_in.entry(hand_over);
        let turn = (*named_in.or_insert_with(|| first_turn_with_model(repo, own)))?;
        (turn <= conversation.turns()).then_some(model)
    }

    /// That of the last turn which the checkpoint has, unless the transcript lacked the checkpoint's own turn.
    fn answer(&mut self, repo: &Repo, checkpoint: &Checkpoint, note: &Note) -> Option<String> {
        let conversation = note.conversation()?;
        if checkpoint
            .turn_number
            .is_some_and(|number| number > conversation.turns())
        {
            return None;
        }
        let is_it = |turn: &&Turn| {
            turn.number == conversation.turns()
                && Some(&turn.prompt) == conversation.stats.last_prompt.as_ref()
        };
        let outline = self.outlines.entry(checkpoint.session_id).or_default();
        if !outline.iter().any(|turn| is_it(&turn)) {
            let segments = segments(repo, conversation).ok()?;
            *outline = turns::outline(repo, &agents::readers(), &segments).ok()?;
        }
        outline.iter().find(is_it)?.answer.clone()
    }
}

fn first_turn_with_model(repo: &Repo, segments: &[Conversation]) -> Option<u64> {
    let mut first = None;
    let walked = turns::walk_all(repo, &agents::readers(), segments, |position, event| {
        if matches!(event, Event::Model(_)) {
            first.get_or_insert(position.turn);
        }
        Ok(())
    });
    walked.ok()?;
    first
}

/// A session that hooks began is named after its agent, which tells where there is no transcript.
pub fn agent_of(checkpoint: &Checkpoint, note: &Note) -> Option<String> {
    if let Some(agent) = note.conversation().and_then(|main| main.agent.clone()) {
        return Some(agent);
    }
    checkpoint.turn?;
    let prefix = checkpoint.session.as_str().split('-').next()?;
    let mut names = agents::AGENTS.iter().map(|agent| agent.name());
    let name = names.find(|name| name.split('-').next() == Some(prefix))?;
    Some(name.to_owned())
}
