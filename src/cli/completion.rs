//! Completion. Each shell's script asks the program, so that it knows the sessions, checkpoints and remotes.

use std::ffi::OsString;
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};

use crate::engine::Workspace;
use crate::git::Repo;
use crate::model::observer::Silent;
use crate::model::text::one_line;
use crate::service::inspect::list;
use crate::store;

/// The shell, where below `share` it looks, and the script.
pub const SCRIPTS: [(&str, &str, &str); 4] = [
    (
        "bash",
        "bash-completion/completions/git-checkpoint",
        include_str!("../../completions/git-checkpoint.bash"),
    ),
    (
        "zsh",
        "zsh/site-functions/_git-checkpoint",
        include_str!("../../completions/_git-checkpoint"),
    ),
    (
        "fish",
        "fish/vendor_completions.d/git-checkpoint.fish",
        include_str!("../../completions/git-checkpoint.fish"),
    ),
    (
        "fish 3.6",
        "fish/vendor_conf.d/git-checkpoint.fish",
        include_str!("../../completions/git-checkpoint.conf.fish"),
    ),
];

/// Each with its description.
type Words = Vec<(String, String)>;

fn offer(find: fn(&Workspace) -> Result<Words>) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let repo = std::env::current_dir()
            .ok()
            .and_then(|here| Repo::discover(&here, Arc::new(Silent)).ok());
        let found = repo.and_then(|repo| {
            find(&Workspace {
                repo: repo.into(),
                requested: None,
            })
            .ok()
        });
        found
            .into_iter()
            .flatten()
            .map(|(word, help)| CompletionCandidate::new(word).help(Some(help.into())))
            .collect()
    })
}

fn session_names(workspace: &Workspace) -> Result<Words> {
    Ok(store::all_tips(&workspace.repo)?
        .into_iter()
        .map(|tip| (tip.session_label(), tip.summary))
        .collect())
}

pub fn sessions() -> ArgValueCandidates {
    offer(session_names)
}

pub fn checkpoints() -> ArgValueCandidates {
    offer(|workspace| {
        let mut words = session_names(workspace)?;
        for row in list::list(
            workspace,
            &list::Options {
                limit: 200,
                steps: true,
                ..Default::default()
            },
        )? {
            words.extend(
                row.checkpoint
                    .label
                    .as_ref()
                    .map(|label| (label.to_string(), row.checkpoint.id())),
            );
            words.push((row.checkpoint.id(), row.checkpoint.summary));
        }
        Ok(words)
    })
}

pub fn remotes() -> ArgValueCandidates {
    offer(|workspace| {
        Ok(workspace
            .repo
            .remotes()
            .into_iter()
            .map(|name| (name, "remote".to_owned()))
            .collect())
    })
}

/// Prints what the last of `words` could become: one to a line, with a tab before its description.
pub fn complete(words: &[OsString]) -> Result<()> {
    let line: Vec<OsString> = std::iter::once("git-checkpoint".into())
        .chain(words.iter().cloned())
        .collect();
    let here = std::env::current_dir().ok();
    let found = clap_complete::engine::complete(
        &mut super::definition(),
        line,
        words.len(),
        here.as_deref(),
    )
    .unwrap_or_default();
    let wants_flags = words
        .last()
        .is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
    let mut out = std::io::stdout().lock();
    for candidate in found.iter().filter(|candidate| !candidate.is_hide_set()) {
        let (word, help) = (
            candidate.get_value().to_string_lossy(),
            candidate.get_help().map(ToString::to_string),
        );
        if word.starts_with('-') == wants_flags && !word.contains(char::is_control) {
            writeln!(out, "{word}\t{}", one_line(&help.unwrap_or_default(), 70))?;
        }
    }
    Ok(())
}
