//! The description of a pull request. It has no diff, since the pull request shows that.

use std::cmp::Reverse;

use super::description::{
    Contribution, DescribedFile, DescribedTurn, Description, FileContribution,
};
use crate::model::text::{ELLIPSIS, clip, count, listing, one_line};
use crate::service::inspect::export::markdown::{code_span, escape, folded, quoted, write_task};

/// GitHub takes a description of up to 65,536 characters.
const MAX_PAGE_SIZE: usize = 60_000;
const MAX_RANGES: usize = 6;
const MAX_FILES_OF_TURN: usize = 10;
const MAX_FILES: usize = 20;
const MAX_TASKS: usize = 5;
const MAX_TURNS_IN_BRIEF: usize = 100;
const MAX_BRIEF_PROMPT_LENGTH: usize = 160;

const PROMPT_LIMIT: Limit = Limit {
    lines: 40,
    bytes: 4 << 10,
};
const ANSWER_LIMIT: Limit = Limit {
    lines: 20,
    bytes: 2 << 10,
};

struct Limit {
    lines: usize,
    bytes: usize,
}

pub fn render(description: &Description) -> String {
    let full = page(description, write_turns);
    if full.len() <= MAX_PAGE_SIZE {
        return full;
    }
    page(description, write_turns_in_brief)
}

fn page(description: &Description, write_turns: fn(&mut String, &Description)) -> String {
    let title = escape(&description.title());
    let facts = description.facts().join(" · ");
    let mut page = format!("# {title}\n\n{facts}\n\n");
    let tasks = &description.tasks;
    for task in &tasks[tasks.len().saturating_sub(MAX_TASKS)..] {
        write_task(&mut page, task);
    }
    if tasks.len() > MAX_TASKS {
        let earlier = count(tasks.len() - MAX_TASKS, "earlier task");
        page.push_str(&format!("Left out: {earlier}.\n\n"));
    }
    if description.turns.is_empty() {
        page.push_str("No saved turn accounts for these changes.\n\n");
    } else {
        page.push_str("## Prompts\n\n");
        write_turns(&mut page, description);
    }
    write_section(&mut page, "By hand", &description.by_hand, description);
    write_section(
        &mut page,
        "Unknown origin",
        &description.unknown,
        description,
    );

    let others = description.other_files();
    if !others.is_empty() {
        page.push_str("## Other files\n\n");
        let items = others.into_iter().map(other_file).collect();
        write_files(&mut page, items, MAX_FILES);
    }
    format!("{}\n", page.trim_end())
}

fn write_turns(page: &mut String, description: &Description) {
    for (index, turn) in description.turns.iter().enumerate() {
        let facts = escape(&turn.facts().join(" · "));
        page.push_str(&format!("**{}.** {facts}\n\n", index + 1));
        page.push_str(&quoted(&start_of(&turn.prompt, &PROMPT_LIMIT)));
        page.push('\n');
        let items = file_items(&turn.contribution, description);
        write_files(page, items, MAX_FILES_OF_TURN);
        if let Some(answer) = &turn.answer {
            let quote = quoted(&start_of(answer, &ANSWER_LIMIT));
            page.push_str(&folded("Answer", &quote));
        }
    }
}

/// One line for each of the turns that wrote most.
fn write_turns_in_brief(page: &mut String, description: &Description) {
    let turns = &description.turns;
    let mut shown: Vec<usize> = (0..turns.len()).collect();
    shown.sort_by_key(|&index| Reverse(turns[index].contribution.lines));
    shown.truncate(MAX_TURNS_IN_BRIEF);
    shown.sort_unstable();
    for &index in &shown {
        page.push_str(&brief_turn(&turns[index]));
    }
    if shown.len() < turns.len() {
        let rest = count(turns.len() - shown.len(), "smaller turn");
        page.push_str(&format!("- and {rest}\n"));
    }
    page.push('\n');
}

fn brief_turn(turn: &DescribedTurn) -> String {
    let id = escape(&turn.checkpoint);
    let lines = count(turn.contribution.lines, "line");
    let files = count(turn.contribution.files.len(), "file");
    let prompt = escape(&one_line(&turn.prompt, MAX_BRIEF_PROMPT_LENGTH));
    format!("- {id}, {lines} in {files}: {prompt}\n")
}

fn write_section(
    page: &mut String,
    heading: &str,
    contribution: &Contribution,
    description: &Description,
) {
    if !contribution.files.is_empty() {
        page.push_str(&format!("## {heading}\n\n"));
        write_files(page, file_items(contribution, description), MAX_FILES);
    }
}

fn write_files(page: &mut String, items: Vec<String>, limit: usize) {
    for item in items.iter().take(limit) {
        page.push_str(&format!("- {item}\n"));
    }
    if items.len() > limit {
        let rest = count(items.len() - limit, "more file");
        page.push_str(&format!("- and {rest}\n"));
    }
    page.push('\n');
}

fn file_items(contribution: &Contribution, description: &Description) -> Vec<String> {
    let mut items = Vec::new();
    for share in &contribution.files {
        let name = file_name(&description.files[share.file_index]);
        items.push(format!("{name}: {}", what_changed(share)));
    }
    items
}

fn file_name(file: &DescribedFile) -> String {
    let path = code_span(&file.path);
    match file.status() {
        Some(status) => format!("{path} ({})", escape(&status)),
        None => path,
    }
}

fn what_changed(share: &FileContribution) -> String {
    let added = match share.ranges.as_slice() {
        [] => return "removed lines".to_owned(),
        [only] if only.first == only.last => format!("line {only}"),
        ranges => format!("lines {}", listing(ranges, MAX_RANGES)),
    };
    if share.removes_lines {
        return format!("{added}; removed lines");
    }
    added
}

fn other_file(file: &DescribedFile) -> String {
    let name = file_name(file);
    if file.insertions + file.deletions == 0 {
        return name;
    }
    format!("{name}: +{} \u{2212}{}", file.insertions, file.deletions)
}

/// An ellipsis marks a cut. `quoted` closes a code block that the cut leaves open.
fn start_of(text: &str, limit: &Limit) -> String {
    let mut lines = text.trim().lines();
    let mut start = Vec::from_iter(lines.by_ref().take(limit.lines)).join("\n");
    if lines.next().is_some() {
        start.push('\n');
        start.push(ELLIPSIS);
    }
    clip(&start, limit.bytes).into_owned()
}
