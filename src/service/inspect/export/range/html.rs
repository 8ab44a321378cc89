//! The diff beside its prompts, as one page with no script. Each added line is a link to its origin.

use anyhow::Result;
use askama::Template;

use super::attribution::{AttributedFile, Origin, Run};
use super::description::{Contribution, DescribedFile, Description, Review};
use super::file_diff::{FileDiff, Row};
use crate::git::Repo;
use crate::model::text::{count, printable};
use crate::secrets::Redactor;
use crate::service::inspect::export::html::prose;
use crate::service::inspect::syntax::{Highlighter, Token};

const MAX_ROWS_PER_FILE: usize = 5_000;
const MAX_ROWS_PER_PAGE: usize = 50_000;
/// How many places in one file an origin links to.
const MAX_LINKS: usize = 12;

#[derive(Template)]
#[template(
    path = "range/page.html",
    config = "src/service/inspect/export/askama.toml"
)]
struct Page<'a> {
    description: &'a Description,
    /// The origins that are not turns, if they have any lines.
    others: Vec<Other<'a>>,
    files: Vec<ShownFile<'a>>,
}

struct Other<'a> {
    label: Label,
    contribution: &'a Contribution,
}

/// How the page names an origin.
struct Label {
    /// The id of its card, and the class of its lines.
    anchor: String,
    /// What stands beside each of its lines.
    mark: String,
    title: String,
}

struct ShownFile<'a> {
    file: &'a DescribedFile,
    removed_by: Vec<Label>,
    rows: Vec<ShownRow>,
    /// Why some or all of the diff is missing.
    remark: Option<String>,
}

#[derive(Default)]
struct ShownRow {
    /// A class of `page.css`.
    class: &'static str,
    old_number: Option<usize>,
    new_number: Option<usize>,
    /// The origin of an added line.
    origin: Option<Label>,
    /// Whether the row above has another origin, so that this one's title is shown.
    starts_run: bool,
    tokens: Vec<Token>,
}

pub fn render(repo: &Repo, redactor: &Redactor, review: &Review) -> Result<String> {
    let description = &review.description;
    let mut reader = FileReader {
        repo,
        redactor,
        description,
        highlighter: Highlighter::new(),
        rows_left: MAX_ROWS_PER_PAGE,
    };
    let mut files = Vec::new();
    for (file, attributed) in description.files.iter().zip(&review.attribution.files) {
        files.push(reader.read(file, attributed));
    }
    let mut others = vec![
        Other {
            label: label(description, Origin::Person),
            contribution: &description.by_hand,
        },
        Other {
            label: label(description, Origin::Unknown),
            contribution: &description.unknown,
        },
    ];
    others.retain(|other| !other.contribution.files.is_empty());
    let page = Page {
        description,
        others,
        files,
    };
    Ok(printable(&page.render()?).into_owned())
}

fn label(description: &Description, origin: Origin) -> Label {
    match origin {
        Origin::Turn(index) => Label {
            anchor: format!("t{}", index + 1),
            mark: (index + 1).to_string(),
            title: description.turns[index].title(),
        },
        Origin::Person => Label {
            anchor: "hand".to_owned(),
            mark: "hand".to_owned(),
            title: "By hand".to_owned(),
        },
        Origin::Unknown => Label {
            anchor: "unknown".to_owned(),
            mark: "?".to_owned(),
            title: "Unknown origin".to_owned(),
        },
    }
}

struct FileReader<'a> {
    repo: &'a Repo,
    redactor: &'a Redactor,
    description: &'a Description,
    highlighter: Highlighter,
    rows_left: usize,
}

impl FileReader<'_> {
    fn read<'a>(&mut self, file: &'a DescribedFile, attributed: &AttributedFile) -> ShownFile<'a> {
        let removers = attributed.removed_by.iter();
        let removers = removers.map(|&index| label(self.description, Origin::Turn(index)));
        let mut shown = ShownFile {
            file,
            removed_by: removers.collect(),
            rows: Vec::new(),
            remark: None,
        };
        if self.rows_left == 0 {
            shown.remark = Some("Not shown: the page is full.".to_owned());
            return shown;
        }
        let change = &attributed.change;
        match FileDiff::read(self.repo, self.redactor, change.old, change.new) {
            Ok(diff) if diff.rows.is_empty() && file.status().is_none() => {
                shown.remark = Some("It is a submodule, or only its mode changed.".to_owned());
            }
            Ok(mut diff) => {
                let limit = MAX_ROWS_PER_FILE.min(self.rows_left);
                if diff.rows.len() > limit {
                    diff.rows.truncate(limit);
                    shown.remark = Some("Cut short here; git diff shows all of it.".to_owned());
                }
                self.rows_left -= diff.rows.len();
                shown.rows = self.rows(&diff, attributed);
            }
            Err(error) => {
                let remark = format!("Not shown: {error}.");
                shown.remark = Some(self.redactor.text(&remark).into_inner());
            }
        }
        shown
    }

    fn rows(&mut self, diff: &FileDiff, file: &AttributedFile) -> Vec<ShownRow> {
        // Each side is parsed from its start, but only as far as it is shown.
        let mut old_end = 0;
        let mut new_end = 0;
        for row in &diff.rows {
            match *row {
                Row::Removed { old } => old_end = old + 1,
                Row::Same { new, .. } | Row::Added { new } => new_end = new + 1,
                Row::Gap => {}
            }
        }
        let name = String::from_utf8_lossy(file.change.path.name());
        let mut new_tokens = self.highlighter.colour(&name, &diff.new[..new_end]);
        let mut old_tokens = self.highlighter.colour(&name, &diff.old[..old_end]);

        let mut rows = Vec::new();
        for row in &diff.rows {
            rows.push(match *row {
                Row::Gap => ShownRow {
                    class: "gap",
                    ..ShownRow::default()
                },
                Row::Same { old, new } => ShownRow {
                    class: "same",
                    old_number: Some(old + 1),
                    new_number: Some(new + 1),
                    tokens: std::mem::take(&mut new_tokens[new]),
                    ..ShownRow::default()
                },
                Row::Removed { old } => ShownRow {
                    class: "del",
                    old_number: Some(old + 1),
                    tokens: std::mem::take(&mut old_tokens[old]),
                    ..ShownRow::default()
                },
                Row::Added { new } => {
                    let run = file.run_at(new + 1).filter(|run| run.is_notable());
                    ShownRow {
                        class: "add",
                        old_number: None,
                        new_number: Some(new + 1),
                        origin: run.map(|run| self.label_of(run)),
                        starts_run: run.is_some_and(|run| run.lines.first == new + 1),
                        tokens: std::mem::take(&mut new_tokens[new]),
                    }
                }
            });
        }
        rows
    }

    fn label_of(&self, run: &Run) -> Label {
        let mut label = label(self.description, run.origin);
        if !run.is_exact {
            label.mark.insert(0, '~');
            label.title.push_str(" (an inexact match)");
        }
        label
    }
}
