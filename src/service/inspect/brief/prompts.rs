//! The user's prompts, for an agent that cannot be given the conversation.

use std::collections::VecDeque;

use anyhow::Result;

use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::turns;
use crate::git::Repo;
use crate::model::Checkpoint;
use crate::model::text::{count, printable};
use crate::store::Notes;

/// With the briefing, they must fit into one argument of a command on every system.
const MAX_SIZE: usize = 20_000;

/// The first prompt, and as many of the latest as fit. It is empty if there is no conversation.
pub fn earlier_prompts(repo: &Repo, checkpoint: &Checkpoint) -> Result<String> {
    let note = Notes::of(repo, checkpoint)?;
    let Some(conversation) = note.conversation() else {
        return Ok(String::new());
    };
    let mut items = VecDeque::new();
    for turn in turns::outline(repo, &agents::readers(), &segments(repo, conversation)?)? {
        let prompt = printable(turn.prompt.trim()).replace('\n', "\n   ");
        items.push_back(format!("{}. {prompt}\n", turn.number));
    }
    let mut size: usize = items.iter().map(String::len).sum();
    let mut dropped = 0;
    while size > MAX_SIZE
        && let Some(item) = items.remove(1)
    {
        size -= item.len();
        dropped += 1;
    }
    if dropped > 0 {
        items.insert(1, format!("({} left out)\n", count(dropped, "prompt")));
    }
    Ok(format!(
        "\nWhat the user has asked so far:\n{}",
        String::from_iter(items)
    ))
}
