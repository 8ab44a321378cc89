//! Markdown for a pull request. Stored text is escaped or fenced, so that it cannot add markup, links or mentions.

use std::fmt::Write;

use super::{size, title};
use crate::model::task::StepStatus;
use crate::model::text::{count, one_line, printable};
use crate::service::inspect::export::{Story, Turn};
use crate::service::inspect::history::Role;

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '#' | '|' | '~' | '>' | '$' => {
                escaped.extend(['\\', c])
            }
            c => escaped.push(c),
        }
    }
    escaped
}

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}\n",
        printable(text.trim_end_matches('\n'))
    )
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n</details>\n\n")
}

pub fn markdown(story: &Story) -> String {
    let mut page = format!("# Session {}\n\n", escape(&story.session));
    let tokens = (!story.total_usage.is_empty()).then(|| format!("tokens: {}", story.total_usage));
    let facts = [
        story.agent.clone(),
        story.model.clone(),
        Some(count(story.turns, "turn")),
        tokens,
    ];
    let _ = writeln!(
        page,
        "{}\n",
        escape(&one_line(
            &facts.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            500
        ))
    );
    if let Some(task) = &story.task {
        let line = |text: &str| escape(&one_line(text, 1000));
        let _ = writeln!(
            page,
            "## Task\n\n{} ({})\n",
            line(&task.task),
            line(&task.status.to_string())
        );
        for step in &task.progress {
            let state = if matches!(step.status, StepStatus::Completed | StepStatus::Pending) {
                String::new()
            } else {
                format!(" ({})", line(&step.status.to_string()))
            };
            let _ = writeln!(
                page,
                "- [{}] {}{state}",
                if step.is_completed() { 'x' } else { ' ' },
                line(&step.step)
            );
        }
        for (label, items) in [
            ("Decided", &task.decisions),
            ("Blocked by", &task.blocked),
            ("Open question", &task.unresolved),
        ] {
            items
                .iter()
                .for_each(|item| page.push_str(&format!("- {label}: {}\n", line(item))));
        }
        page.push('\n');
    }
    for chapter in &story.chapters {
        let checkpoint = &chapter.checkpoint;
        let _ = writeln!(
            page,
            "## {}\n\n{} · {}\n",
            escape(&title(chapter)),
            escape(&checkpoint.id()),
            escape(checkpoint.kind.as_str())
        );
        chapter
            .turns
            .iter()
            .for_each(|turn| write_turn(&mut page, turn));
        if !chapter.diff.is_empty() || chapter.diff_cut {
            let cut = if chapter.diff_cut {
                "\nThe diff is cut short here.\n"
            } else {
                ""
            };
            page.push_str(&folded(
                &size(chapter),
                &(fenced("diff", &chapter.diff) + cut),
            ));
        }
    }
    page
}

fn write_turn(page: &mut String, turn: &Turn) {
    for run in turn
        .messages
        .chunk_by(|a, b| a.role.is_tool() && b.role.is_tool())
    {
        let quoted = || {
            run[0]
                .text
                .lines()
                .map(|line| format!("> {}  \n", escape(line.trim())))
                .collect::<String>()
        };
        match run[0].role {
            Role::User => page.push_str(&format!("**Prompt {}**\n\n{}\n", turn.turn, quoted())),
            Role::Assistant => page.push_str(&format!("**Assistant**\n\n{}\n", quoted())),
            Role::Compaction => page.push_str("*The context was compacted here.*\n\n"),
            _ => {
                let calls: Vec<String> = run
                    .iter()
                    .filter_map(|call| {
                        Some(format!(
                            "{} {}",
                            call.tool.as_ref()?,
                            call.target.as_deref().unwrap_or_default()
                        ))
                    })
                    .collect();
                page.push_str(&folded(
                    &count(calls.len(), "tool call"),
                    &fenced("text", &calls.join("\n")),
                ));
            }
        }
    }
}
