//! The commits that a user names.

use anyhow::{Result, bail};
use gix::ObjectId;

use crate::git::{Repo, commit};
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};

/// How much of the user's text an error repeats.
const QUOTED_LENGTH: usize = 80;

/// The change from `base` to `tip`.
pub struct CommitRange {
    /// `None` if the change starts from nothing.
    pub base: Option<ObjectId>,
    pub tip: ObjectId,
}

impl CommitRange {
    /// `A..B` or `A...B`, which both start where the two parted, as a pull request does; or one commit.
    pub fn parse(repo: &Repo, text: &str) -> Result<Self> {
        let Some((start, end)) = text.split_once("...").or(text.split_once("..")) else {
            return Self::of_commit(repo, resolve_commit(repo, text)?);
        };
        let resolve =
            |name: &str| resolve_commit(repo, if name.is_empty() { "HEAD" } else { name });
        let start = resolve(start)?;
        let tip = resolve(end)?;
        let base = commit::merge_base(repo, start, tip);
        let quoted = one_line(text, QUOTED_LENGTH);
        if base == Some(tip) {
            let message = format!("there are no commits in '{quoted}'");
            let hint =
                "commit the work first, and name the base before the branch, as in 'main..HEAD'";
            bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
        }
        if base.is_none() {
            let message = format!("the ends of '{quoted}' have no commit in common");
            let hint = "in a shallow clone, 'git fetch --unshallow' gets the rest of the history";
            bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
        }
        Ok(Self { base, tip })
    }

    /// Against its first parent.
    pub fn of_commit(repo: &Repo, commit: ObjectId) -> Result<Self> {
        let base = commit::parents(repo, commit)?.first().copied();
        Ok(Self { base, tip: commit })
    }
}

/// The commit that git takes `revision` for.
pub fn resolve_commit(repo: &Repo, revision: &str) -> Result<ObjectId> {
    if let Some(id) = commit::named(repo, revision) {
        return Ok(id);
    }
    let message = format!("there is no commit '{}'", one_line(revision, QUOTED_LENGTH));
    bail!(Error::new(ErrorKind::NotFound, message).hint("'git log --oneline' lists commits"))
}
