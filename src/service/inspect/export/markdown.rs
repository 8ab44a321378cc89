//! Markdown for a pull request. Stored text is escaped or fenced, so that it cannot add markup, links or mentions.

use super::story::{Chapter, Story, Turn};
use crate::conversation::turns::{Message, Role};
use crate::model::task::{StepStatus, Task};
use crate::model::text::{count, one_line, printable};

const MAX_FACTS_LENGTH: usize = 500;
const MAX_TASK_LINE_LENGTH: usize = 1000;

pub fn render(story: &Story) -> String {
    let mut page = format!("# Session {}\n\n", escape(&story.session));
    page.push_str(&format!("{}\n\n", facts(story)));
    if let Some(task) = &story.task {
        write_task(&mut page, task);
    }
    for chapter in &story.chapters {
        write_chapter(&mut page, chapter);
    }
    page
}

fn facts(story: &Story) -> String {
    let mut facts = Vec::new();
    facts.extend(story.agent.clone());
    facts.extend(story.model.clone());
    facts.push(count(story.turns, "turn"));
    if !story.total_usage.is_empty() {
        facts.push(format!("tokens: {}", story.total_usage));
    }
    escape(&one_line(&facts.join(" · "), MAX_FACTS_LENGTH))
}

pub(super) fn write_task(page: &mut String, task: &Task) {
    let goal = task_line(&task.task);
    let status = task_line(&task.status.to_string());
    page.push_str(&format!("## Task\n\n{goal} ({status})\n\n"));
    for step in &task.progress {
        let mark = if step.is_completed() { 'x' } else { ' ' };
        page.push_str(&format!("- [{mark}] {}", task_line(&step.step)));
        // The box already shows these two.
        if !matches!(step.status, StepStatus::Completed | StepStatus::Pending) {
            page.push_str(&format!(" ({})", task_line(&step.status.to_string())));
        }
        page.push('\n');
    }
    write_items(page, "Decided", &task.decisions);
    write_items(page, "Blocked by", &task.blocked);
    write_items(page, "Open question", &task.unresolved);
    page.push('\n');
}

fn write_items(page: &mut String, label: &str, items: &[String]) {
    for item in items {
        page.push_str(&format!("- {label}: {}\n", task_line(item)));
    }
}

fn task_line(text: &str) -> String {
    escape(&one_line(text, MAX_TASK_LINE_LENGTH))
}

fn write_chapter(page: &mut String, chapter: &Chapter) {
    let title = escape(&chapter.title());
    let id = escape(&chapter.checkpoint.id());
    let kind = escape(&chapter.checkpoint.kind_and_turn());
    page.push_str(&format!("## {title}\n\n{id} · {kind}\n\n"));
    for turn in &chapter.turns {
        write_turn(page, turn);
    }
    for remark in chapter.remarks() {
        page.push_str(&format!("{}\n\n", escape(&remark)));
    }
    if chapter.has_diff() {
        let mut body = fenced("diff", &chapter.diff);
        if chapter.diff_cut {
            body.push_str("\nThe diff is cut short here.\n");
        }
        page.push_str(&folded(&chapter.size(), &body));
    }
}

fn write_turn(page: &mut String, turn: &Turn) {
    // Tool calls and results that follow each other form one group. Any other message is a group of its own.
    let groups = turn
        .messages
        .chunk_by(|earlier, later| earlier.role.is_tool() && later.role.is_tool());
    for group in groups {
        let first = &group[0];
        let text = match first.role {
            Role::User => format!("**Prompt {}**\n\n{}\n", turn.turn, quoted(&first.text)),
            Role::Assistant => format!("**Assistant**\n\n{}\n", quoted(&first.text)),
            Role::Compaction => "*The context was compacted here.*\n\n".to_owned(),
            Role::ToolCall | Role::ToolResult => tool_calls(group),
        };
        page.push_str(&text);
    }
}

fn tool_calls(messages: &[Message]) -> String {
    let mut calls = Vec::new();
    for message in messages {
        if let Some(tool) = &message.tool {
            let target = message.target.as_deref().unwrap_or_default();
            calls.push(format!("{tool} {target}"));
        }
    }
    let body = fenced("text", &calls.join("\n"));
    folded(&count(calls.len(), "tool call"), &body)
}

/// Prose is escaped. A code block is fenced afresh, so that it stays as it was and cannot end the quotation.
pub(super) fn quoted(text: &str) -> String {
    let mut quote = String::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some(fence) = Fence::opened_by(line) else {
            // Two spaces at the end keep the line break.
            quote.push_str(&format!("> {}  \n", escape(line.trim())));
            continue;
        };
        let code = lines.by_ref().take_while(|line| !fence.is_closed_by(line));
        let code: Vec<&str> = code.collect();
        for line in fenced(fence.language, &code.join("\n")).lines() {
            quote.push_str(&format!("> {line}\n"));
        }
    }
    quote
}

/// The start of a code block in stored text.
struct Fence<'a> {
    marks: &'a str,
    language: &'a str,
}

impl<'a> Fence<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        let line = line.trim();
        let rest = line.trim_start_matches(['`', '~']);
        let marks = &line[..line.len() - rest.len()];
        if marks.len() < 3 || rest.contains('`') {
            return None;
        }
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "+#-_".contains(c);
        let language = rest.trim().split(|c| !is_in_name(c)).next()?;
        // GitHub draws these in place of showing their text.
        let is_drawn = [
            "mermaid",
            "math",
            "geojson",
            "topojson",
            "stl",
            "suggestion",
        ]
        .contains(&language.to_lowercase().as_str());
        let language = if is_drawn { "text" } else { language };
        Some(Self { marks, language })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let line = line.trim();
        line.starts_with(self.marks) && line.trim_start_matches(['`', '~']).is_empty()
    }
}

pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            // A backslash does not stop a mention, and a space of no width does.
            '@' if !escaped.ends_with(|last: char| last.is_ascii_alphanumeric()) => {
                escaped.push_str("@&#8203;");
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '#' | '|' | '~' | '>' | '$' => {
                escaped.push('\\');
                escaped.push(character);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A code block. Its fence is longer than any run of backticks in `text`, so that the text cannot close it.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    let code = printable(text.trim_end_matches('\n'));
    format!("{fence}{language}\n{code}\n{fence}\n")
}

/// Code within a line. `text` has no line break.
pub(super) fn code_span(text: &str) -> String {
    let marks = "`".repeat(longest_backtick_run(text) + 1);
    // A reader takes one space off each end.
    let padding = if text.contains('`') { " " } else { "" };
    format!("{marks}{padding}{}{padding}{marks}", printable(text))
}

fn longest_backtick_run(text: &str) -> usize {
    let runs = text.split(|character| character != '`');
    runs.map(str::len).max().unwrap_or(0)
}

pub(super) fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n</details>\n\n")
}
