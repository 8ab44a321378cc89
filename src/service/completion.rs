//! The words that a shell can offer. Pressing Tab must change nothing, so this finishes no restore and takes no lock.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::inspect::list::{self, ListRequest};
use super::repository::Repository;
use crate::git::Repo;
use crate::model::observer::Silent;
use crate::store;

/// Older checkpoints than these can still be typed, but are not offered.
const MAX_CHECKPOINTS: usize = 200;

/// What an argument names.
#[derive(Clone, Copy)]
pub enum Subject {
    Session,
    /// A session, a label, a turn or the id of a checkpoint.
    Checkpoint,
    Remote,
}

pub struct Candidate {
    pub word: String,
    pub description: String,
}

/// The candidates in the repository that git would use in `directory`.
pub fn candidates(directory: &Path, subject: Subject) -> Result<Vec<Candidate>> {
    let repo = Repo::discover(directory, Arc::new(Silent))?;
    let repository = Repository::without_recovery(repo, None);
    match subject {
        Subject::Session => sessions(&repository),
        Subject::Checkpoint => checkpoints(&repository),
        Subject::Remote => Ok(remotes(&repository)),
    }
}

fn sessions(repository: &Repository) -> Result<Vec<Candidate>> {
    let mut candidates = Vec::new();
    for tip in store::all_tips(repository.repo())? {
        candidates.push(Candidate {
            word: tip.session_label(),
            description: tip.summary,
        });
    }
    Ok(candidates)
}

fn checkpoints(repository: &Repository) -> Result<Vec<Candidate>> {
    let request = ListRequest {
        limit: Some(MAX_CHECKPOINTS),
        steps: true,
        ..Default::default()
    };
    let mut candidates = sessions(repository)?;
    let current = repository.workspace.current()?;
    let mut turns = HashSet::new();
    for row in list::list(repository, request)?.rows {
        let checkpoint = row.checkpoint;
        if let Some(label) = &checkpoint.label {
            candidates.push(Candidate {
                word: label.to_string(),
                description: checkpoint.id(),
            });
        }
        if let Some(number) = checkpoint.turn_number {
            let mut words = vec![format!("{}@t{number}", checkpoint.session_label())];
            if checkpoint.remote.is_none() && current.as_ref() == Some(&checkpoint.session) {
                words.push(format!("@t{number}"));
            }
            for word in words {
                // The rows are newest first, so the first of a turn is its end.
                if turns.insert(word.clone()) {
                    let description = checkpoint.summary.clone();
                    candidates.push(Candidate { word, description });
                }
            }
        }
        candidates.push(Candidate {
            word: checkpoint.id(),
            description: checkpoint.summary,
        });
    }
    Ok(candidates)
}

fn remotes(repository: &Repository) -> Vec<Candidate> {
    let candidate = |word| Candidate {
        word,
        description: "remote".to_owned(),
    };
    repository
        .repo()
        .remotes()
        .into_iter()
        .map(candidate)
        .collect()
}
