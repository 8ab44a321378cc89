//! A conversation's turns: reading them, rewinding to one, and folding them into a summary.

use anyhow::{Result, bail};
use serde::Serialize;

use super::show::{conversation_of, named_in};
use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::edit;
use crate::conversation::edit::{CompactOptions, Compaction, Folded};
use crate::conversation::turns;
pub use crate::conversation::turns::Role;
use crate::conversation::turns::{Message, Turn};
use crate::engine::Workspace;
use crate::engine::{CheckpointBuilder, When};
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::note::MAIN;
use crate::model::text::{count, one_line};
use crate::model::{BlobId, Checkpoint, Kind, Scope, Usage, refuse};
use crate::service::save::finish::finish;
use crate::store;
use crate::store::{Address, Notes};

#[derive(Serialize)]
pub struct HistoryTurn {
    #[serde(flatten)]
    pub turn: Turn,
    /// The first checkpoint that has all of the turn.
    pub checkpoint: Option<String>,
    #[serde(skip)]
    pub checkpoint_number: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Vec<Message>>,
}

pub fn turns_of(repo: &Repo, at: &Checkpoint, name: &str) -> Result<Vec<HistoryTurn>> {
    let turns = turns::outline(
        repo,
        &agents::readers(),
        &segments(repo, &conversation_of(repo, at, name)?)?,
    )?;
    let place = |turn| HistoryTurn {
        turn,
        checkpoint: Some(at.id()),
        checkpoint_number: at.number,
        messages: None,
    };
    let mut placed: Vec<HistoryTurn> = turns.into_iter().map(place).collect();
    let notes = Notes::open(repo, &Address::of(at))?;
    // Going back, a turn stays with the last checkpoint that had it, even if a rewound one had a turn of that number.
    let (mut later, mut open) = (at.clone(), placed.len());
    for earlier in
        crate::timeline::lineage::lineage(repo, at, crate::timeline::lineage::Part::Conversation)
    {
        let Ok(note) = notes
            .read(&earlier)
            .inspect_err(|error| repo.observer.notice(&format!("{error:#}")))
        else {
            continue;
        };
        let finished = note
            .conversations
            .get(name)
            .map_or(0, |one| one.turns().saturating_sub(one.stats.open.into()));
        while let Some(turn) = placed[..open]
            .last_mut()
            .filter(|turn| turn.turn.number > finished)
        {
            (turn.checkpoint, turn.checkpoint_number, open) =
                (Some(later.id()), later.number, open - 1);
        }
        later = earlier;
        if open == 0 {
            break;
        }
    }
    for turn in &mut placed[..open] {
        (turn.checkpoint, turn.checkpoint_number) = (Some(later.id()), later.number);
    }
    Ok(placed)
}

/// The place in `turns` of the one that the user typed.
pub(in crate::service) fn pick<'a>(
    mut turns: impl DoubleEndedIterator<Item = &'a Turn> + Clone,
    typed: &str,
) -> Result<usize> {
    let last = turns.clone().next_back().map_or(0, |turn| turn.number);
    let wanted = if typed == "last" {
        Some(last)
    } else {
        typed.parse().ok()
    };
    turns
        .position(|turn| Some(turn.number) == wanted)
        .ok_or_else(|| {
            let range = if last == 0 {
                "the conversation has no turns".to_owned()
            } else {
                format!("turns run from 1 to {last}")
            };
            refuse(format!("there is no turn {}: {range}", one_line(typed, 40)))
                .hint("'git checkpoint history' lists them")
                .into()
        })
}

pub fn turn(repo: &Repo, at: &Checkpoint, name: &str, typed: &str) -> Result<HistoryTurn> {
    let mut all = turns_of(repo, at, name)?;
    let mut placed = all.swap_remove(pick(all.iter().map(|placed| &placed.turn), typed)?);
    let mut messages = Vec::new();
    turns::walk(
        repo,
        &agents::readers(),
        &segments(repo, &conversation_of(repo, at, name)?)?,
        |position, event| {
            let _: () = messages.extend(
                Message::of(event)
                    .map(Message::with_short_target)
                    .filter(|_| position.turn == placed.turn.number),
            );
            Ok(())
        },
    )?;
    placed.messages = Some(messages);
    Ok(placed)
}
