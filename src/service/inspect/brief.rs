//! What an agent needs to go on with its task, checked against the repository as it is now.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::{Access, Preview};
use crate::model::task::StepStatus;
use crate::model::task::{Step, Task};
use crate::model::text::{clip, count, one_line, printable};
use crate::model::{Checkpoint, Note, RepoPath};
use crate::store::Notes;

/// Below the 10,000 bytes or characters that agents take from a hook.
pub const MAX_SIZE: usize = 9000;
const ITEM_SIZE: usize = 500;
const PATHS_SIZE: usize = 600;
/// Kept free for the line that says what was cut.
const FOOTER_SIZE: usize = 560;

#[derive(Serialize)]
pub struct Briefing {
    pub checkpoint: Checkpoint,
    pub text: String,
    /// The sections that did not fit whole.
    pub cut: Vec<&'static str>,
    pub task: Option<Task>,
    /// `None` in a bare repository.
    pub drift: Option<Drift>,
}

#[derive(Default, Serialize)]
pub struct Drift {
    pub matches: bool,
    /// Then, and now.
    pub branch: Option<[Option<String>; 2]>,
    pub head: Option<[Option<String>; 2]>,
    pub newly_dirty: Vec<RepoPath>,
    pub no_longer_dirty: Vec<RepoPath>,
    pub changed_again: Vec<RepoPath>,
}

pub fn briefing(workspace: &Workspace, checkpoint: &Checkpoint) -> Result<Briefing> {
    let (repo, note) = (&workspace.repo, Notes::of(&workspace.repo, checkpoint)?);
    let touched = changed_paths(
        repo,
        repo.tree_or_empty(checkpoint.head.commit),
        checkpoint.tree,
    )?;
    let drift = repo
        .has_workdir()
        .then(|| drift(workspace, checkpoint, &touched))
        .transpose()?;
    let mut page = Page {
        text: format!(
            "Briefing from checkpoint {} ({}).\n",
            checkpoint.id(),
            checkpoint.created_at()
        ),
        ..Page::default()
    };
    let ending = page.describe_drift(drift.as_ref());
    page.room = MAX_SIZE - FOOTER_SIZE - ending.len();
    page.describe(&note, &touched);
    let Page { mut text, cut, .. } = page;
    text.push_str(&ending);
    if !cut.is_empty() {
        let id = clip(&checkpoint.id(), 90).into_owned();
        let all = format!(
            "`git checkpoint task read {id}`, `git checkpoint show {id}` and `git checkpoint status`"
        );
        text.push_str(&format!(
            "\nCut to fit: {}. See all of it with {all}.\n",
            cut.join(", ").to_lowercase()
        ));
    }
    Ok(Briefing {
        checkpoint: checkpoint.clone(),
        text: clip(&text, MAX_SIZE).into_owned(),
        cut,
        task: note.task,
        drift,
    })
}

fn changed_paths(
    objects: &dyn crate::git::Objects,
    old: ObjectId,
    new: ObjectId,
) -> Result<BTreeSet<RepoPath>> {
    Ok(crate::git::diff::trees(objects, old, new)?
        .into_iter()
        .map(|change| change.path)
        .collect())
}

fn drift(
    workspace: &Workspace,
    checkpoint: &Checkpoint,
    dirty_then: &BTreeSet<RepoPath>,
) -> Result<Drift> {
    let mut edit = Preview::without_content(&workspace.in_session(&checkpoint.session))?;
    let present = {
        let session = edit.current_session()?;
        crate::engine::capture(&mut edit, &session)?
    };
    let (then, now) = (&checkpoint.head, &present.head);
    let dirty_now = changed_paths(
        edit.objects(),
        workspace.repo.tree_or_empty(now.commit),
        present.files.tree,
    )?;
    let mut changed = changed_paths(edit.objects(), checkpoint.tree, present.files.tree)?;
    let nested_then = Notes::of(&workspace.repo, checkpoint)?.nested;
    let in_nested = present.links.iter().filter(|link| {
        let differs = |old: &crate::model::note::Link| {
            old.files != link.files && (old.uncommitted || link.uncommitted)
        };
        nested_then
            .iter()
            .any(|old| old.path == link.path && differs(old))
    });
    changed.retain(|path| dirty_now.contains(path) && dirty_then.contains(path));
    changed.extend(in_nested.map(|link| link.path.clone()));
    let mut drift = Drift {
        matches: false,
        branch: (then.branch != now.branch).then(|| [then.branch.clone(), now.branch.clone()]),
        head: (then.commit != now.commit)
            .then(|| [then.commit, now.commit].map(|commit| commit.map(|id| id.to_string()))),
        newly_dirty: dirty_now.difference(dirty_then).cloned().collect(),
        no_longer_dirty: dirty_then.difference(&dirty_now).cloned().collect(),
        changed_again: changed.into_iter().collect(),
    };
    drift.matches = then == now
        && [
            &drift.newly_dirty,
            &drift.no_longer_dirty,
            &drift.changed_again,
        ]
        .iter()
        .all(|paths| paths.is_empty());
    Ok(drift)
}

#[derive(Default)]
struct Page {
    text: String,
    room: usize,
    cut: Vec<&'static str>,
}

impl Page {
    fn note_cut(&mut self, title: &'static str) {
        if !self.cut.contains(&title) {
            self.cut.push(title);
        }
    }

    /// Adds as many of `items` as fit. Of the room that is left, one section takes at most half, so others get some.
    fn section(
        &mut self,
        title: &'static str,
        item_size: usize,
        items: impl IntoIterator<Item = String>,
    ) {
        let mut heading = format!("\n{title}:\n");
        let end =
            self.text.len() + (self.room.saturating_sub(self.text.len()) / 2).max(item_size + 100);
        for item in items {
            let whole = printable(item.trim()).replace('\n', "\n  ");
            let line = format!("{heading}- {}\n", clip(&whole, item_size));
            if self.text.len() + line.len() > end.min(self.room) {
                return self.note_cut(title);
            }
            if whole.len() > item_size {
                self.note_cut(title);
            }
            self.text.push_str(&line);
            heading.clear();
        }
    }

    fn paths<'a>(
        &mut self,
        title: &'static str,
        paths: impl ExactSizeIterator<Item = &'a RepoPath>,
    ) -> String {
        let (total, mut shown, mut size) = (paths.len(), Vec::new(), 0);
        for path in paths.map(|path| clip(&path.to_string(), 200).into_owned()) {
            size += path.len() + 2;
            if size > PATHS_SIZE {
                self.note_cut(title);
                return format!("{} and {} more", shown.join(", "), total - shown.len());
            }
            shown.push(path);
        }
        shown.join(", ")
    }

    fn describe(&mut self, note: &Note, touched: &BTreeSet<RepoPath>) {
        let task = note.task.clone().unwrap_or_default();
        if note.task.is_some() {
            let line = format!(
                "\nTask ({}): {}",
                one_line(&task.status.to_string(), 20),
                one_line(&task.task, usize::from(u16::MAX))
            );
            self.text.push_str(&(clip(&line, 1200).into_owned() + "\n"));
            if line.len() > 1200 {
                self.note_cut("Task");
            }
        } else {
            self.text.push_str("\nNo task has been written.\n");
        }
        let steps = |status: StepStatus| {
            task.progress
                .iter()
                .filter(move |step| step.status == status)
        };
        let with_result = |step: &Step| {
            step.result.as_ref().map_or(step.step.clone(), |result| {
                format!("{}: {result}", step.step)
            })
        };
        let open = steps(StepStatus::InProgress)
            .chain(steps(StepStatus::Pending))
            .map(|step| format!("[{}] {}", step.status, with_result(step)));
        self.section("Open steps", ITEM_SIZE, open);
        self.section("Blocked by", ITEM_SIZE, task.blocked.clone());
        self.section("Open questions", ITEM_SIZE, task.unresolved.clone());
        self.section("Decisions", ITEM_SIZE, task.decisions.clone());
        self.section(
            "Cancelled steps, not to be resumed",
            ITEM_SIZE,
            steps(StepStatus::Cancelled).map(with_result),
        );
        self.section("Continuation note", 2000, note.continuation.clone());
        self.section(
            "Last progress",
            ITEM_SIZE,
            steps(StepStatus::Completed).rev().take(3).map(with_result),
        );
        let stats = note
            .conversation()
            .map(|conversation| conversation.stats.clone())
            .unwrap_or_default();
        let prompted = note
            .prompt
            .clone()
            .filter(|prompt| stats.open || stats.last_prompt.as_ref() != Some(prompt));
        match prompted.or(stats.last_prompt.clone().filter(|_| stats.open)) {
            Some(prompt) => self.section("Prompt in flight", 1200, [prompt]),
            None => self.section("Last prompt, which was answered", 300, stats.last_prompt),
        }
        let files = (!touched.is_empty()).then(|| self.paths("Files touched", touched.iter()));
        self.section("Files touched", PATHS_SIZE + 50, files);
        let tool = stats.last_tool.map(|tool| {
            tool.target.map_or(tool.name.clone(), |target| {
                format!("{} on {target}", tool.name)
            })
        });
        // The working tree may be somewhere else now.
        let root = note
            .conversation()
            .and_then(|conversation| conversation.root.as_ref())
            .map(|root| format!("{root}/"));
        let tool = tool.map(|tool| root.map_or(tool.clone(), |root| tool.replace(&root, "")));
        self.section(
            "Last tool",
            ITEM_SIZE,
            tool.or(note.tools_used.last().cloned()),
        );
        let state = task
            .state
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "active_branch" | "last_commit"));
        self.section(
            "State",
            300,
            state.map(|(key, value)| {
                format!(
                    "{key}: {}",
                    value.as_str().map_or(value.to_string(), str::to_owned)
                )
            }),
        );
    }

    fn describe_drift(&mut self, drift: Option<&Drift>) -> String {
        let Some(drift) = drift else {
            return "\nThere is no working tree here to compare with.\n".to_owned();
        };
        if drift.matches {
            return "\nThe repository matches the checkpoint.\n".to_owned();
        }
        let mut text = "\nSince the checkpoint, the repository has changed:\n".to_owned();
        if let Some(names) = &drift.branch {
            let [then, now] = names.clone().map(|name| {
                name.map_or("a detached HEAD".to_owned(), |name| {
                    clip(&one_line(&name, 200), 100).into_owned()
                })
            });
            text.push_str(&format!("- The branch changed from {then} to {now}.\n"));
        }
        if let Some(commits) = &drift.head {
            let [then, now] = commits
                .each_ref()
                .map(|commit| commit.as_ref().map_or("no commit", |id| &id[..7]));
            text.push_str(&format!("- HEAD moved from {then} to {now}.\n"));
        }
        for (title, paths) in [
            ("Newly dirty", &drift.newly_dirty),
            ("No longer dirty", &drift.no_longer_dirty),
            ("Changed again", &drift.changed_again),
        ] {
            if !paths.is_empty() {
                let listed = self.paths("Changed paths", paths.iter());
                text.push_str(&format!(
                    "- {title} ({}): {listed}\n",
                    count(paths.len(), "path")
                ));
            }
        }
        text
    }
}
