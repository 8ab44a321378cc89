//! A session as Markdown or as a page.

mod html;
mod markdown;
mod read;

pub use html::html;
pub use markdown::markdown;
pub use read::{Chapter, Story, Turn, story};

use crate::model::text::one_line;
use crate::service::inspect::history::Role;

/// A chapter's first prompt, or else its summary.
fn title(chapter: &Chapter) -> String {
    let prompt = chapter
        .turns
        .iter()
        .flat_map(|turn| &turn.messages)
        .find(|message| message.role == Role::User);
    let own = prompt.filter(|_| chapter.checkpoint.kind == crate::model::Kind::TURN);
    one_line(
        own.map_or(&chapter.checkpoint.summary, |prompt| &prompt.text),
        100,
    )
}

fn size(chapter: &Chapter) -> String {
    let changes = chapter.checkpoint.changes;
    let lines = changes
        .insertions
        .zip(changes.deletions)
        .map(|(added, removed)| format!(", +{added} \u{2212}{removed}"));
    format!(
        "{}{}",
        crate::model::text::count(changes.files, "file"),
        lines.unwrap_or_default()
    )
}
