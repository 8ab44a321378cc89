//! What a reviewer is told of a range of commits. Text is redacted first and shortened afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::attribution::{AttributedFile, Attribution, LineRange, Origin, Run, joined};
use super::{commits, excerpts};
use crate::git::{Repo, commit};
use crate::model::RepoPath;
use crate::model::checkpoint::rfc3339;
use crate::model::task::Task;
use crate::model::text::{count, one_line};
use crate::secrets::Redactor;
use crate::service::inspect::authorship::{CommitRange, TurnStory};
use crate::store::{Notes, resolve};

const MAX_TEXT_SIZE: usize = 32 << 10;
const MAX_TITLE_LENGTH: usize = 100;

/// Commits, and the turns whose work is in them. Credentials are redacted from all of its text, whatever the settings.
#[derive(Serialize, JsonSchema)]
pub struct Description {
    /// As it was given.
    pub range: String,
    /// The commit that the files are compared with.
    pub base: Option<String>,
    pub tip: String,
    /// Oldest first.
    pub commits: Vec<DescribedCommit>,
    /// The tasks that the turns belong to.
    pub tasks: Vec<Task>,
    /// Oldest first. A turn of which nothing is left at the tip is not here.
    pub turns: Vec<DescribedTurn>,
    pub by_hand: Contribution,
    /// The lines that cannot be put down to a turn or a person.
    pub unknown: Contribution,
    pub files: Vec<DescribedFile>,
}

#[derive(Serialize, JsonSchema)]
pub struct DescribedCommit {
    pub commit: String,
    pub subject: String,
}

#[derive(Serialize, JsonSchema)]
pub struct DescribedTurn {
    /// The id of the turn's last checkpoint.
    pub checkpoint: String,
    /// The number that `history` gives the turn.
    pub turn: Option<u64>,
    /// In RFC 3339.
    pub time: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub prompt: String,
    pub answer: Option<String>,
    #[serde(flatten)]
    pub contribution: Contribution,
}

/// What is left of somebody's work at the tip.
#[derive(Default, Serialize, JsonSchema)]
pub struct Contribution {
    /// How many lines were added.
    pub lines: usize,
    /// How many of those are inexact matches, as `blame` marks them.
    pub inexact_lines: usize,
    pub files: Vec<FileContribution>,
}

#[derive(Serialize, JsonSchema)]
pub struct FileContribution {
    pub path: String,
    /// How many lines were added.
    pub lines: usize,
    /// Where the added lines are at the tip.
    pub ranges: Vec<LineRange>,
    pub removes_lines: bool,
    /// An index of `Description::files`.
    #[serde(skip)]
    pub file_index: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct DescribedFile {
    pub path: String,
    /// Its name before, if it was renamed.
    pub old_path: Option<String>,
    pub is_new: bool,
    pub is_deleted: bool,
    pub insertions: usize,
    pub deletions: usize,
}

/// A description, and the lines that it was made from. Both have the same files and turns, in the same order.
pub struct Review {
    pub description: Description,
    pub(super) attribution: Attribution,
}

pub fn read(repo: &Rc<Repo>, redactor: &Redactor, text: &str) -> Result<Review> {
    let range = CommitRange::parse(repo, text)?;
    let mut described_commits = Vec::new();
    for id in commits::named(repo, text)? {
        described_commits.push(describe_commit(repo, redactor, id)?);
    }

    let mut attribution = Attribution::of_range(repo, &range)?;
    excerpts::complete(repo, &mut attribution.turns);
    let files = attribution.files.iter();
    let files: Vec<DescribedFile> = files.map(|file| describe_file(redactor, file)).collect();
    let mut contributions = contributions(&attribution, &files);
    let mut take = |origin| contributions.remove(&origin).unwrap_or_default();
    let mut turns = Vec::new();
    for (index, turn) in attribution.turns.iter().enumerate() {
        turns.push(describe_turn(redactor, turn, take(Origin::Turn(index))));
    }
    let description = Description {
        range: redactor.text(text).into_inner(),
        base: range.base.map(|base| base.to_string()),
        tip: range.tip.to_string(),
        commits: described_commits,
        tasks: redactor
            .value(&tasks(repo, &attribution.turns))?
            .into_inner(),
        turns,
        by_hand: take(Origin::Person),
        unknown: take(Origin::Unknown),
        files,
    };
    Ok(Review {
        description,
        attribution,
    })
}

fn describe_commit(repo: &Repo, redactor: &Redactor, id: ObjectId) -> Result<DescribedCommit> {
    let message = redactor.text(&String::from_utf8_lossy(&commit::message(repo, id)?));
    let subject = message.lines().next().unwrap_or_default();
    Ok(DescribedCommit {
        commit: id.to_string(),
        subject: one_line(subject, MAX_TITLE_LENGTH),
    })
}

fn describe_file(redactor: &Redactor, file: &AttributedFile) -> DescribedFile {
    let change = &file.change;
    let shown = |path: &RepoPath| redactor.text(&path.to_string()).into_inner();
    let is_renamed = change.old.is_some() && change.old_path != change.path;
    DescribedFile {
        path: shown(&change.path),
        old_path: is_renamed.then(|| shown(&change.old_path)),
        is_new: change.old.is_none() && change.new.is_some(),
        is_deleted: change.old.is_some() && change.new.is_none(),
        insertions: change.added.len(),
        deletions: change.removed,
    }
}

fn describe_turn(
    redactor: &Redactor,
    turn: &TurnStory,
    contribution: Contribution,
) -> DescribedTurn {
    let redact = |text: &str| redactor.text(text).clip(MAX_TEXT_SIZE).into_inner();
    DescribedTurn {
        checkpoint: turn.checkpoint.id(),
        turn: turn.number,
        time: rfc3339(turn.checkpoint.time.truncate_to_second()),
        agent: turn.agent.as_deref().map(redact),
        model: turn.model.as_deref().map(redact),
        prompt: redact(&turn.prompt),
        answer: turn.answer.as_deref().map(redact),
        contribution,
    }
}

fn contributions(
    attribution: &Attribution,
    described: &[DescribedFile],
) -> BTreeMap<Origin, Contribution> {
    let mut contributions: BTreeMap<Origin, Contribution> = BTreeMap::new();
    for (file_index, file) in attribution.files.iter().enumerate() {
        let removers: BTreeSet<Origin> =
            file.removed_by.iter().copied().map(Origin::Turn).collect();
        let mut runs_by_origin: BTreeMap<Origin, Vec<&Run>> = BTreeMap::new();
        for &remover in &removers {
            runs_by_origin.insert(remover, Vec::new());
        }
        for run in &file.runs {
            if run.is_notable() {
                runs_by_origin.entry(run.origin).or_default().push(run);
            }
        }
        for (origin, runs) in runs_by_origin {
            let lines = runs.iter().map(|run| run.lines.count()).sum();
            let inexact = runs.iter().filter(|run| !run.is_exact);
            let contribution = contributions.entry(origin).or_default();
            contribution.lines += lines;
            contribution.inexact_lines += inexact.map(|run| run.lines.count()).sum::<usize>();
            contribution.files.push(FileContribution {
                path: described[file_index].path.clone(),
                lines,
                ranges: joined(runs),
                removes_lines: removers.contains(&origin),
                file_index,
            });
        }
    }
    contributions
}

/// Each task once, as it last stood.
fn tasks(repo: &Repo, turns: &[TurnStory]) -> Vec<Task> {
    let mut tasks: Vec<Task> = Vec::new();
    let mut sessions = BTreeSet::new();
    for turn in turns {
        let Some(task) = &turn.note.task else {
            continue;
        };
        sessions.insert(turn.checkpoint.session_label());
        match tasks.iter_mut().find(|known| is_same_task(known, task)) {
            Some(known) => *known = task.clone(),
            None => tasks.push(task.clone()),
        }
    }
    // A task is usually marked as done after the last turn that changes files.
    for session in sessions {
        if let Some(newest) = newest_task(repo, &session)
            && let Some(known) = tasks.iter_mut().find(|known| is_same_task(known, &newest))
            && newest.updated >= known.updated
        {
            *known = newest;
        }
    }
    tasks
}

fn newest_task(repo: &Repo, session: &str) -> Option<Task> {
    let tip = resolve::session(repo, session).ok()?;
    Notes::of(repo, &tip).ok()?.task
}

fn is_same_task(a: &Task, b: &Task) -> bool {
    a.created == b.created && a.task == b.task
}

impl Description {
    /// The task if there is just one, or else the subject of the only commit, or else the range.
    pub(super) fn title(&self) -> String {
        let title = match (self.tasks.as_slice(), self.commits.as_slice()) {
            ([task], _) if !task.task.is_empty() => &task.task,
            (_, [commit]) if !commit.subject.is_empty() => &commit.subject,
            _ => &self.range,
        };
        one_line(title, MAX_TITLE_LENGTH)
    }

    /// The size of the change, and each origin's share of it.
    pub(super) fn facts(&self) -> Vec<String> {
        let added: usize = self.files.iter().map(|file| file.insertions).sum();
        let removed: usize = self.files.iter().map(|file| file.deletions).sum();
        let files = count(self.files.len(), "file");
        let mut facts = vec![
            count(self.commits.len(), "commit"),
            format!("{files}, +{added} \u{2212}{removed}"),
        ];
        if !self.turns.is_empty() {
            let lines: usize = self.turns.iter().map(|turn| turn.contribution.lines).sum();
            let turns = count(self.turns.len(), "turn");
            facts.push(format!("{} from {turns}", count(lines, "line")));
        }
        if self.by_hand.lines > 0 {
            facts.push(format!("{} by hand", count(self.by_hand.lines, "line")));
        }
        if self.unknown.lines > 0 {
            let lines = count(self.unknown.lines, "line");
            facts.push(format!("{lines} of unknown origin"));
        }
        facts
    }

    /// The files that are in no contribution: binary ones, and those that were only renamed, deleted or cut.
    pub(super) fn other_files(&self) -> Vec<&DescribedFile> {
        let of_turns = self.turns.iter().map(|turn| &turn.contribution);
        let contributions = of_turns.chain([&self.by_hand, &self.unknown]);
        let mentioned = contributions.flat_map(|contribution| &contribution.files);
        let mentioned: BTreeSet<usize> = mentioned.map(|file| file.file_index).collect();
        let mut others = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            if !mentioned.contains(&index) {
                others.push(file);
            }
        }
        others
    }
}

impl DescribedTurn {
    pub(super) fn title(&self) -> String {
        one_line(&self.prompt, MAX_TITLE_LENGTH)
    }

    /// Its checkpoint, agent, model and day.
    pub(super) fn facts(&self) -> Vec<String> {
        let mut facts = vec![self.checkpoint.clone()];
        for name in self.agent.iter().chain(&self.model) {
            facts.push(one_line(name, MAX_TITLE_LENGTH));
        }
        facts.extend(self.time.split('T').next().map(str::to_owned));
        if self.contribution.inexact_lines > 0 {
            let lines = count(self.contribution.inexact_lines, "line");
            facts.push(format!("{lines} matched inexactly"));
        }
        facts
    }
}

impl DescribedFile {
    /// What happened to the file as a whole, such as `renamed from a.txt`.
    pub(super) fn status(&self) -> Option<String> {
        if self.is_new {
            return Some("new".to_owned());
        }
        if self.is_deleted {
            return Some("deleted".to_owned());
        }
        let old_path = self.old_path.as_ref()?;
        Some(format!("renamed from {old_path}"))
    }
}
