//! Completion. Each shell's script asks the program, so that it knows the sessions, checkpoints and remotes.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};

use crate::model::text::one_line;
use crate::service::completion::{Subject, candidates};

const MAX_DESCRIPTION_LENGTH: usize = 70;

/// A shell's completion script.
pub struct Script {
    pub shell: &'static str,
    /// Where the shell looks for it, below a `share` directory.
    pub path: &'static str,
    pub text: &'static str,
}

pub const SCRIPTS: [Script; 4] = [
    Script {
        shell: "bash",
        path: "bash-completion/completions/git-checkpoint",
        text: include_str!("../../completions/git-checkpoint.bash"),
    },
    Script {
        shell: "zsh",
        path: "zsh/site-functions/_git-checkpoint",
        text: include_str!("../../completions/_git-checkpoint"),
    },
    Script {
        shell: "fish",
        path: "fish/vendor_completions.d/git-checkpoint.fish",
        text: include_str!("../../completions/git-checkpoint.fish"),
    },
    Script {
        shell: "fish 3.6",
        path: "fish/vendor_conf.d/git-checkpoint.fish",
        text: include_str!("../../completions/git-checkpoint.conf.fish"),
    },
];

pub fn sessions() -> ArgValueCandidates {
    ArgValueCandidates::new(|| offer(Subject::Session))
}

pub fn checkpoints() -> ArgValueCandidates {
    ArgValueCandidates::new(|| offer(Subject::Checkpoint))
}

pub fn remotes() -> ArgValueCandidates {
    ArgValueCandidates::new(|| offer(Subject::Remote))
}

/// An error, such as being outside a repository, only means that there is nothing to offer.
fn offer(subject: Subject) -> Vec<CompletionCandidate> {
    let Ok(directory) = env::current_dir() else {
        return Vec::new();
    };
    let mut offered = Vec::new();
    for candidate in candidates(&directory, subject).unwrap_or_default() {
        let help = Some(candidate.description.into());
        offered.push(CompletionCandidate::new(candidate.word).help(help));
    }
    offered
}

/// Prints what the last of `words` could become: one to a line, with a tab before its description.
pub fn complete(mut top: clap::Command, words: &[OsString]) -> Result<()> {
    let mut command_line = vec![OsString::from("git-checkpoint")];
    command_line.extend_from_slice(words);
    let directory = env::current_dir().ok();
    let candidates = engine::complete(&mut top, command_line, words.len(), directory.as_deref());

    let wants_flags = words
        .last()
        .is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
    let mut out = io::stdout().lock();
    for candidate in candidates.unwrap_or_default() {
        let word = candidate.get_value().to_string_lossy();
        let is_wanted = word.starts_with('-') == wants_flags;
        if !is_wanted || candidate.is_hide_set() || word.contains(char::is_control) {
            continue;
        }
        let help = candidate.get_help().map(ToString::to_string);
        let description = one_line(&help.unwrap_or_default(), MAX_DESCRIPTION_LENGTH);
        writeln!(out, "{word}\t{description}")?;
    }
    Ok(())
}
