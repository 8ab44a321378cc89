//! What a briefing says, and in which order.

use std::collections::BTreeSet;

use serde_json::Value;

use super::drift::Drift;
use super::page::{Page, Section};
use crate::model::task::{Step, StepStatus, Task};
use crate::model::text::{clip, count, one_line};
use crate::model::{Checkpoint, Note, RepoPath};

/// Below the 10,000 bytes or characters that agents take from a hook.
const MAX_SIZE: usize = 9000;
/// Kept free for the line that says what was cut.
const FOOTER_SIZE: usize = 560;
const MAX_ID_SIZE: usize = 90;
const MAX_STATUS_LENGTH: usize = 20;
const MAX_BRANCH_SIZE: usize = 100;
const SHORT_COMMIT_LENGTH: usize = 7;
/// How many of the completed steps are recalled.
const RECENT_STEPS: usize = 3;
/// Keys of the task's state that would repeat, or contradict, what the drift says.
const KEYS_ABOUT_HEAD: [&str; 2] = ["active_branch", "last_commit"];

const ABOUT_MASKS: &str = "\nWhere you see [REDACTED:kind] in the conversation or the task, a value was masked when it \
    was stored. A mask is not the real value: never write one into a file or a command. Use the variable, read the \
    value again from where it is kept, or ask the user.\n";

/// What a briefing says that is not in the checkpoint's note.
pub(super) struct Facts<'a> {
    /// The paths in which the checkpoint differs from its base.
    pub touched: &'a BTreeSet<RepoPath>,
    pub drift: Option<&'a Drift>,
    pub may_have_masks: bool,
}

/// The briefing for `checkpoint`, whose note is `note`.
pub(super) fn write(checkpoint: &Checkpoint, note: &Note, facts: Facts) -> Page {
    let id = checkpoint.id();
    let mut page = Page {
        text: format!(
            "Briefing from checkpoint {id} ({}).\n",
            checkpoint.created_at()
        ),
        ..Page::default()
    };
    // The drift comes last and must not be crowded out, so its room is set aside first.
    let mut ending = describe_drift(&mut page, checkpoint, facts.drift);
    if facts.may_have_masks {
        ending.insert_str(0, ABOUT_MASKS);
    }
    page.limit = MAX_SIZE - FOOTER_SIZE - ending.len();

    let no_task = Task::default();
    let task = note.task.as_ref().unwrap_or(&no_task);
    add_task_line(&mut page, note.task.as_ref());
    add_plan(&mut page, task);
    page.add_list(Section::ContinuationNote, &note.continuation);
    let recent = steps(task, StepStatus::Completed).rev().take(RECENT_STEPS);
    page.add_list(Section::LastProgress, recent.map(with_result));
    add_prompt(&mut page, note);
    if !facts.touched.is_empty() {
        let paths = page.fit_paths(Section::FilesTouched, facts.touched.iter());
        page.add_list(Section::FilesTouched, [paths]);
    }
    page.add_list(Section::LastTool, last_tool(note));
    page.add_list(Section::State, state_lines(task));

    page.text.push_str(&ending);
    if !page.cut.is_empty() {
        page.text.push_str(&footer(&id, &page.cut));
    }
    page.text = clip(&page.text, MAX_SIZE).into_owned();
    page
}

fn add_task_line(page: &mut Page, task: Option<&Task>) {
    let Some(task) = task else {
        page.text.push_str("\nNo task has been written.\n");
        return;
    };
    let status = one_line(&task.status.to_string(), MAX_STATUS_LENGTH);
    let title = one_line(&task.task, MAX_SIZE);
    page.add_line(Section::Task, &format!("\nTask ({status}): {title}"));
}

/// What is still to do, and what constrains it.
fn add_plan(page: &mut Page, task: &Task) {
    let open = steps(task, StepStatus::InProgress)
        .chain(steps(task, StepStatus::Pending))
        .map(|step| format!("[{}] {}", step.status, with_result(step)));
    page.add_list(Section::OpenSteps, open);
    page.add_list(Section::BlockedBy, &task.blocked);
    page.add_list(Section::OpenQuestions, &task.unresolved);
    page.add_list(Section::Decisions, &task.decisions);
    let cancelled = steps(task, StepStatus::Cancelled);
    page.add_list(Section::CancelledSteps, cancelled.map(with_result));
}

fn steps(task: &Task, status: StepStatus) -> impl DoubleEndedIterator<Item = &Step> {
    task.progress
        .iter()
        .filter(move |step| step.status == status)
}

fn with_result(step: &Step) -> String {
    match &step.result {
        Some(result) => format!("{}: {result}", step.step),
        None => step.step.clone(),
    }
}

fn add_prompt(page: &mut Page, note: &Note) {
    let stats = note.conversation().map(|conversation| &conversation.stats);
    let is_unanswered = stats.is_some_and(|stats| stats.open);
    let in_transcript = stats.and_then(|stats| stats.last_prompt.as_ref());
    // A hook hears of a prompt before the agent writes it to the transcript.
    if let Some(from_hook) = &note.prompt
        && (is_unanswered || in_transcript != Some(from_hook))
    {
        page.add_list(Section::PromptInFlight, [from_hook]);
    } else if is_unanswered {
        page.add_list(Section::PromptInFlight, in_transcript);
    } else {
        page.add_list(Section::LastPrompt, in_transcript);
    }
}

fn last_tool(note: &Note) -> Option<String> {
    if let Some(conversation) = note.conversation()
        && let Some(tool) = &conversation.stats.last_tool
    {
        let mut call = match &tool.target {
            Some(target) => format!("{} on {target}", tool.name),
            None => tool.name.clone(),
        };
        // The working tree may be somewhere else now, so paths are made relative to it.
        if let Some(root) = &conversation.root {
            call = call.replace(&format!("{root}/"), "");
        }
        return Some(call);
    }
    note.tools_used.last().cloned()
}

fn state_lines(task: &Task) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, value) in &task.state {
        if KEYS_ABOUT_HEAD.contains(&key.as_str()) {
            continue;
        }
        match value {
            Value::String(text) => lines.push(format!("{key}: {text}")),
            json => lines.push(format!("{key}: {json}")),
        }
    }
    lines
}

fn describe_drift(page: &mut Page, checkpoint: &Checkpoint, drift: Option<&Drift>) -> String {
    if !checkpoint.has_files() {
        return "\nThe conversation was imported without its files, which may have changed since.\n".to_owned();
    }
    let Some(drift) = drift else {
        return "\nThere is no working tree here to compare with.\n".to_owned();
    };
    if drift.matches {
        return "\nThe repository matches the checkpoint.\n".to_owned();
    }
    let mut text = "\nSince the checkpoint, the repository has changed:\n".to_owned();
    if let Some([then, now]) = &drift.branch {
        let then = branch_name(then.as_deref());
        let now = branch_name(now.as_deref());
        text.push_str(&format!("- The branch changed from {then} to {now}.\n"));
    }
    if let Some([then, now]) = &drift.head {
        let then = short_commit(then.as_deref());
        let now = short_commit(now.as_deref());
        text.push_str(&format!("- HEAD moved from {then} to {now}.\n"));
    }
    text.push_str(&path_line(page, "Newly dirty", &drift.newly_dirty));
    text.push_str(&path_line(page, "No longer dirty", &drift.no_longer_dirty));
    text.push_str(&path_line(page, "Changed again", &drift.changed_again));
    text
}

fn branch_name(branch: Option<&str>) -> String {
    match branch {
        Some(name) => clip(&one_line(name, MAX_SIZE), MAX_BRANCH_SIZE).into_owned(),
        None => "a detached HEAD".to_owned(),
    }
}

fn short_commit(hex: Option<&str>) -> &str {
    match hex {
        Some(hex) => &hex[..SHORT_COMMIT_LENGTH],
        None => "no commit",
    }
}

/// Empty if there are no paths.
fn path_line(page: &mut Page, title: &str, paths: &[RepoPath]) -> String {
    if paths.is_empty() {
        return String::new();
    }
    let listed = page.fit_paths(Section::ChangedPaths, paths.iter());
    format!("- {title} ({}): {listed}\n", count(paths.len(), "path"))
}

fn footer(id: &str, cut: &[Section]) -> String {
    let id = clip(id, MAX_ID_SIZE);
    let headings: Vec<String> = cut.iter().map(Section::to_string).collect();
    format!(
        "\nCut to fit: {}. See all of it with `git checkpoint task read {id}`, `git checkpoint show {id}` and \
         `git checkpoint status`.\n",
        headings.join(", ").to_lowercase()
    )
}
