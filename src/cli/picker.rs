//! Choosing a checkpoint from a list.

use anyhow::{Result, bail};

use crate::cli::exit::Cancelled;
use crate::cli::{input, render};
use crate::engine::Workspace;
use crate::git::pathspec::Pathspec;
use crate::model::text::{count, listing, one_line};
use crate::model::{Checkpoint, bad_usage};
use crate::service::Repository;
use crate::service::inspect::{diff, list};

/// The id of the checkpoint that the user chooses to restore `paths` from.
pub fn choose(repository: &Repository, paths: &[std::ffi::OsString]) -> Result<String> {
    let workspace = repository.workspace();
    Ok(pick(workspace, &Pathspec::parse(workspace.repo(), paths)?)?.id())
}

fn pick(workspace: &Workspace, paths: &Pathspec) -> Result<Checkpoint> {
    if !input::is_interactive() {
        bail!(
            bad_usage("the picker needs a terminal")
                .hint("name a checkpoint; 'git checkpoint list' shows them")
        );
    }
    let options = list::Options {
        limit: 200,
        session: workspace.requested.clone(),
        ..list::Options::default()
    };
    let mut rows = list::list(workspace, &options)?;
    let Some(newest) = rows.first() else {
        return workspace.resolve(None);
    };
    let present = diff::compare(workspace, Some(&newest.checkpoint.id()), None, true)?;
    let width = rows
        .iter()
        .map(|row| row.checkpoint.id().len())
        .max()
        .unwrap_or(0);
    let describe = |row: &list::Listed| {
        let checkpoint = &row.checkpoint;
        let files =
            diff::changed_files(present.objects(), (present.trees.1, checkpoint.tree), paths)
                .unwrap_or_default();
        let effect = match files.len() {
            0 => "changes no file".to_owned(),
            changed => format!(
                "changes {}: {}",
                count(changed, "file"),
                one_line(&listing(files.iter().map(|file| &file.path), 2), 40)
            ),
        };
        format!(
            "{:width$}  {:14}  {:40}  {effect}",
            checkpoint.id(),
            render::age(checkpoint.time),
            one_line(&checkpoint.summary, 40)
        )
    };
    let items: Vec<String> = rows.iter().map(describe).collect();
    drop(present);
    let picker = dialoguer::FuzzySelect::new()
        .with_prompt("Restore (type to filter, Esc to cancel)")
        .items(&items)
        .default(0)
        .max_length(15);
    let chosen = picker
        .report(false)
        .interact_opt()
        .inspect_err(|_| drop(dialoguer::console::Term::stderr().show_cursor()));
    Ok(rows
        .swap_remove(chosen.ok().flatten().ok_or(Cancelled)?)
        .checkpoint)
}
