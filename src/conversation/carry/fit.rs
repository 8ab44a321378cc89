//! Making a conversation fit a context.

use super::entry::{Entry, Kind};
use crate::model::text::{clip, count};

/// The labels and line breaks that an entry is written with, in bytes.
const OVERHEAD: usize = 32;

/// Drops entries until the rest has at most `budget` bytes, and says what is missing.
///
/// The kinds go in their order, and the oldest of a kind first. The first prompt, which sets the task, and the last
/// one are never dropped, and are shortened if nothing else is left.
pub fn fit(entries: &mut Vec<Entry>, budget: usize) -> Vec<String> {
    let size_of = |entry: &Entry| entry.text.len() + OVERHEAD;
    let mut size: usize = entries.iter().map(size_of).sum();
    let is_prompt = |entry: &Entry| entry.kind == Kind::Prompt;
    let spared = [
        entries.iter().position(is_prompt),
        entries.iter().rposition(is_prompt),
    ];
    let mut is_dropped = vec![false; entries.len()];
    let mut left_out = Vec::new();
    for kind in [
        Kind::ToolResult,
        Kind::ToolCall,
        Kind::Answer,
        Kind::Summary,
        Kind::Prompt,
    ] {
        let mut dropped = 0;
        for (index, entry) in entries.iter().enumerate() {
            if size > budget && entry.kind == kind && !spared.contains(&Some(index)) {
                size -= size_of(entry);
                is_dropped[index] = true;
                dropped += 1;
            }
        }
        if dropped > 0 {
            left_out.push(count(dropped, name_of(kind)));
        }
    }
    let mut decisions = is_dropped.into_iter();
    entries.retain(|_| decisions.next() == Some(false));

    if size > budget {
        for entry in entries
            .iter_mut()
            .filter(|entry| entry.text.len() > budget / 2)
        {
            entry.text = clip(&entry.text, budget / 2).into_owned();
            entry.is_cut = true;
        }
    }
    let cut = entries.iter().filter(|entry| entry.is_cut).count();
    if cut > 0 {
        left_out.push(format!("the end of {}", count(cut, "long text")));
    }
    left_out
}

fn name_of(kind: Kind) -> &'static str {
    match kind {
        Kind::ToolResult => "old tool result",
        Kind::ToolCall => "old tool call",
        Kind::Answer => "old answer",
        Kind::Summary => "summary message",
        Kind::Prompt => "old prompt",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tool_output_goes_first_and_the_users_words_last() {
        let turn = [Kind::Prompt, Kind::ToolCall, Kind::ToolResult, Kind::Answer];
        let entry = |kind: &Kind| Entry {
            kind: *kind,
            text: "x".repeat(100 - OVERHEAD),
            is_cut: false,
        };
        let left_out =
            |budget| fit(&mut turn.repeat(3).iter().map(entry).collect(), budget).join(", ");
        assert_eq!(left_out(1200), "");
        assert_eq!(left_out(1000), "2 old tool results");
        assert_eq!(
            left_out(500),
            "3 old tool results, 3 old tool calls, 1 old answer"
        );
        assert!(left_out(200).ends_with("3 old answers, 1 old prompt"));
        assert!(left_out(100).ends_with("1 old prompt, the end of 2 long texts"));
    }
}
