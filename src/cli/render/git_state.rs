//! What a restore has done to HEAD, the index, branches, tags and the stash.

use anyhow::Result;

use super::lists::{action, section};
use crate::cli::output::{Line, Out, Tone, paint, spans};
use crate::model::text::listing;
use crate::service::restore::{FileAction, GitChange, GitItem, GitLeft};

const SHORT_ID_LENGTH: usize = 7;
const MAX_INDEX_PATHS: usize = 10;

pub fn git_changes(out: &mut Out, changes: &[GitChange]) -> Result<()> {
    let mut lines = Vec::new();
    let mut in_index = Vec::new();
    for change in changes {
        if change.item == GitItem::Index {
            in_index.push(&change.name);
        } else {
            lines.push(describe(change));
        }
    }
    section(out, "", lines)?;
    if in_index.is_empty() {
        return Ok(());
    }
    let paths = listing(in_index, MAX_INDEX_PATHS);
    out.line(spans![
        "  ",
        paint(Tone::Accent, "restored"),
        " the index: ",
        paths
    ])
}

fn describe(change: &GitChange) -> Line {
    let subject = subject(change.item, &change.name);
    match (change.from.as_deref(), change.to.as_deref()) {
        (Some(from), Some(to)) if change.item == GitItem::Head => {
            spans![
                paint(Tone::Accent, "switched"),
                format!(" HEAD from {from} to {to}")
            ]
        }
        (Some(from), Some(to)) => {
            let rest = format!(" {subject} from {} to {}", short(from), short(to));
            spans![paint(Tone::Accent, "moved   "), rest]
        }
        (None, to) => {
            let rest = format!(" {subject} at {}", short(to.unwrap_or_default()));
            spans![action(FileAction::Added), rest]
        }
        (Some(from), None) => {
            let rest = format!(" {subject}, which was at {}", short(from));
            spans![action(FileAction::Removed), rest]
        }
    }
}

pub fn git_left(out: &mut Out, heading: impl Into<Line>, left: &[GitLeft]) -> Result<()> {
    let mut lines = Vec::new();
    for each in left {
        let reason = paint(Tone::Faint, format!("({})", each.reason));
        lines.push(spans![subject(each.item, &each.name), " ", reason]);
    }
    section(out, heading, lines)
}

fn subject(item: GitItem, name: &str) -> String {
    match item {
        GitItem::Head => name.to_owned(),
        GitItem::Stash => format!("stash '{name}'"),
        GitItem::Branch | GitItem::Tag | GitItem::Index => format!("{item} {name}"),
    }
}

fn short(id: &str) -> &str {
    id.get(..SHORT_ID_LENGTH).unwrap_or(id)
}
