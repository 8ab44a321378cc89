//! The list of targets.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::{records, transcript};
use crate::git::Repo;
use crate::model::observer::Silent;
use crate::worktree;

/// A parser to fuzz.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// Message lists and the agents' transcripts, with redaction, rewinding and compaction.
    Transcript,
    /// What the agents pass to a hook.
    Hook,
    /// A checkpoint's note.
    Note,
    /// A checkpoint's commit.
    Trailers,
    /// The stat cache.
    StatCache,
    /// The journal of a restore.
    Journal,
}

impl Target {
    /// Every target.
    pub const ALL: [Self; 6] = [
        Self::Transcript,
        Self::Hook,
        Self::Note,
        Self::Trailers,
        Self::StatCache,
        Self::Journal,
    ];

    /// The name of its directory of inputs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Transcript => "transcript",
            Self::Hook => "hook",
            Self::Note => "note",
            Self::Trailers => "trailers",
            Self::StatCache => "stat-cache",
            Self::Journal => "journal",
        }
    }
}

/// Runs the targets in a scratch repository.
pub struct Fuzzer {
    repo: Rc<Repo>,
}

impl Fuzzer {
    /// Files in the repository's git directory will be overwritten.
    pub fn open(scratch_repository: &Path) -> Result<Self> {
        let repo = Repo::open(scratch_repository, Arc::new(Silent))?;
        Ok(Self {
            repo: Rc::new(repo),
        })
    }

    /// An error means that the parser refused the input.
    pub fn run(&self, target: Target, input: &[u8]) -> Result<()> {
        match target {
            Target::Transcript => transcript::read_transcript(&self.repo, input),
            Target::Hook => transcript::read_hook_payload(input),
            Target::Note => records::read_note(input),
            Target::Trailers => records::read_commit(input),
            Target::StatCache => {
                let file = self.repo.common_dir.join("fuzzed-cache");
                worktree::read_any_cache(&file, input)
            }
            Target::Journal => records::read_journal(input),
        }
    }
}
