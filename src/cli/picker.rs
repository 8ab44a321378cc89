//! Choosing a checkpoint from a list.

use std::ffi::OsString;

use anyhow::{Result, bail};
use dialoguer::FuzzySelect;
use dialoguer::console::Term;

use crate::cli::exit::Cancelled;
use crate::cli::{input, render};
use crate::model::text::{count, listing, one_line};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::service::Repository;
use crate::service::inspect::choices::{self, Choice, ChoicesRequest};

const VISIBLE_ROWS: usize = 15;
const AGE_WIDTH: usize = 14;
const SUMMARY_WIDTH: usize = 40;
const PATHS_WIDTH: usize = 40;
const MAX_NAMED_PATHS: usize = 2;

/// The id of the checkpoint that the user chooses to restore `paths` from.
pub fn choose(repository: &Repository, paths: &[OsString]) -> Result<String> {
    if !input::is_interactive() {
        bail!(
            Error::new(ErrorKind::Usage, "the picker needs a terminal")
                .hint("name a checkpoint; 'git checkpoint list' shows them")
        );
    }
    let request = ChoicesRequest {
        paths: paths.to_vec(),
    };
    let choices = choices::choices(repository, request)?;
    let Some(index) = ask(&rows(&choices)) else {
        bail!(Cancelled);
    };
    Ok(choices[index].checkpoint.id())
}

fn rows(choices: &[Choice]) -> Vec<String> {
    let id_widths = choices.iter().map(|choice| choice.checkpoint.id().len());
    let id_width = id_widths.max().unwrap_or(0);
    let mut rows = Vec::new();
    for choice in choices {
        let id = choice.checkpoint.id();
        let age = render::age(choice.checkpoint.time);
        let summary = one_line(&summary(&choice.checkpoint), SUMMARY_WIDTH);
        let effect = effect(choice);
        rows.push(format!(
            "{id:id_width$}  {age:AGE_WIDTH$}  {summary:SUMMARY_WIDTH$}  {effect}"
        ));
    }
    rows
}

fn summary(checkpoint: &Checkpoint) -> String {
    match checkpoint.turn_number {
        Some(number) => format!("turn {number}: {}", checkpoint.summary),
        None => checkpoint.summary.clone(),
    }
}

fn effect(choice: &Choice) -> String {
    if choice.files.is_empty() {
        return "changes no file".to_owned();
    }
    let paths = one_line(&listing(&choice.files, MAX_NAMED_PATHS), PATHS_WIDTH);
    format!("changes {}: {paths}", count(choice.files.len(), "file"))
}

/// The index of the row that the user chooses. `None` if they cancel.
fn ask(rows: &[String]) -> Option<usize> {
    let answer = FuzzySelect::new()
        .with_prompt("Restore (type to filter, Esc to cancel)")
        .items(rows)
        .default(0)
        .max_length(VISIBLE_ROWS)
        .report(false)
        .interact_opt();
    if answer.is_err() {
        // Ctrl-C ends the picker with the cursor still hidden.
        let _ = Term::stderr().show_cursor();
    }
    answer.ok()?
}
