//! A turn's prompt and answer are known by their starts. The rules would miss a credential that such a cut has halved.

use anyhow::Result;

use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::turns::{self, Message};
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::text::ELLIPSIS;
use crate::service::inspect::authorship::TurnStory;

/// A text that ends in an ellipsis.
struct Excerpt<'a> {
    turn: Option<u64>,
    text: &'a mut String,
    is_whole: bool,
}

/// Gives each prompt and answer its whole text from the conversation. If that lacks it, the last word goes.
/// `stories` are oldest first.
pub fn complete(repo: &Repo, stories: &mut [TurnStory]) {
    let mut stories = Vec::from_iter(stories);
    stories.sort_by_key(|story| story.checkpoint.session_id.0);
    for session in stories.chunk_by_mut(|a, b| a.checkpoint.session_id == b.checkpoint.session_id) {
        let newest = session.last().and_then(|story| story.note.conversation());
        let conversation = newest.cloned();
        let mut excerpts = Vec::new();
        for story in session {
            for text in story.answer.iter_mut().chain([&mut story.prompt]) {
                if text.ends_with(ELLIPSIS) {
                    excerpts.push(Excerpt {
                        turn: story.number,
                        text,
                        is_whole: false,
                    });
                }
            }
        }
        if !excerpts.is_empty()
            && let Some(conversation) = conversation
            && let Err(error) = read_whole(repo, &conversation, &mut excerpts)
        {
            repo.observer.damage(&format!("{error:#}"));
        }
        for excerpt in excerpts {
            if !excerpt.is_whole {
                *excerpt.text = without_last_word(excerpt.text);
            }
        }
    }
}

fn read_whole(repo: &Repo, conversation: &Conversation, excerpts: &mut [Excerpt]) -> Result<()> {
    let segments = segments(repo, conversation)?;
    turns::walk(repo, &agents::readers(), &segments, |position, event| {
        let Some(message) = Message::of(event).filter(|message| !message.role.is_tool()) else {
            return Ok(());
        };
        for excerpt in excerpts.iter_mut() {
            if !excerpt.is_whole
                && excerpt.turn == Some(position.turn)
                && message
                    .text
                    .starts_with(excerpt.text.trim_end_matches(ELLIPSIS))
            {
                excerpt.text.clone_from(&message.text);
                excerpt.is_whole = true;
            }
        }
        Ok(())
    })?;
    Ok(())
}

fn without_last_word(excerpt: &str) -> String {
    let text = excerpt.trim_end_matches(ELLIPSIS);
    let kept = text.trim_end_matches(|character: char| character.is_ascii_graphic());
    format!("{kept}{ELLIPSIS}")
}
