//! Sessions in refs and notes: finding, walking, appending to and rewriting them.

mod log;
mod notes;
pub mod resolve;
pub mod rewrite;
mod state;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use crate::git::Objects;
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::model::commit;
use crate::model::{Checkpoint, Name, Scope, refuse};
pub use log::Log;
pub use notes::{Notes, blobs_of};
pub use state::State;

pub const SESSIONS: &str = "refs/checkpoints/";
pub const NOTES: &str = "refs/notes/checkpoints/";
pub const TRACKING: &str = "refs/remote-checkpoints/";

const MAX_COMMIT_SIZE: u64 = 1 << 20;

/// Where a session is kept: here, or in the tracking refs of a remote.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub remote: Option<String>,
    pub name: Name,
}

impl Address {
    pub fn local(name: &Name) -> Self {
        Self {
            remote: None,
            name: name.clone(),
        }
    }

    pub fn at(remote: &str, name: &Name) -> Self {
        Self {
            remote: Some(remote.to_owned()),
            name: name.clone(),
        }
    }

    pub fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            remote: checkpoint.remote.clone(),
            name: checkpoint.session.clone(),
        }
    }

    /// `None` if no session of ours could be at that ref.
    pub fn of_ref(name: &str) -> Option<Self> {
        let (remote, name) = match name.strip_prefix(SESSIONS) {
            Some(name) => (None, name),
            None => name
                .strip_prefix(TRACKING)?
                .rsplit_once("/sessions/")
                .map(|(remote, name)| (Some(remote), name))?,
        };
        Some(Self {
            remote: remote.map(str::to_owned),
            name: Name::session(name).ok()?,
        })
    }

    pub fn session_ref(&self) -> String {
        self.remote.as_ref().map_or(SESSIONS.to_owned(), |remote| {
            format!("{TRACKING}{remote}/sessions/")
        }) + self.name.as_str()
    }

    pub fn notes_ref(&self) -> String {
        self.remote.as_ref().map_or(NOTES.to_owned(), |remote| {
            format!("{TRACKING}{remote}/notes/")
        }) + self.name.as_str()
    }

    /// Removes both refs of a fetched copy. A local session is deleted through its `Log`, under its lock.
    pub fn drop_copy(&self, repo: &Repo) -> Result<()> {
        [self.session_ref(), self.notes_ref()]
            .iter()
            .try_for_each(|name| crate::git::refs::delete(repo, name))
    }

    /// The session's newest checkpoint. `None` if there is no such ref, or it is another tool's.
    pub fn tip(&self, repo: &Repo) -> Result<Option<Checkpoint>> {
        repo.read_ref(&self.session_ref())?
            .map_or(Ok(None), |commit| self.load(repo, commit))
    }

    /// `None` if the object is not a checkpoint of this session.
    pub fn load(&self, repo: &Repo, commit: ObjectId) -> Result<Option<Checkpoint>> {
        let gix::objs::Header { kind, size } = repo.header(commit)?;
        if kind != Kind::Commit || size > MAX_COMMIT_SIZE {
            return Ok(None);
        }
        let found = commit::decode(commit, &repo.read(commit, Kind::Commit)?)?;
        Ok(found
            .filter(|found| found.session == self.name)
            .map(|found| Checkpoint {
                remote: self.remote.clone(),
                ..found
            }))
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.remote {
            Some(remote) => write!(f, "{remote}/{}", self.name),
            None => self.name.fmt(f),
        }
    }
}

/// The newest checkpoint of each session below `prefix`, or why it cannot be read.
pub fn read_tips(repo: &Repo, prefix: &str) -> Result<Vec<(Address, Result<Checkpoint>)>> {
    let read = |(name, value): (String, RefValue)| {
        let address = Address::of_ref(&name)?;
        let tip = match value {
            RefValue::At(commit) => address.load(repo, commit).transpose()?,
            _ => Err(refs::broken(&name)),
        };
        Some((address, tip))
    };
    Ok(repo
        .refs_below(prefix)?
        .into_iter()
        .filter_map(read)
        .collect())
}

/// As `read_tips`, newest first. A session that cannot be read is reported, and does not hide the others.
pub fn tips(repo: &Repo, prefix: &str) -> Result<Vec<Checkpoint>> {
    let report = |(address, tip): (Address, Result<Checkpoint>)| {
        tip.inspect_err(|error| {
            repo.observer
                .notice(&format!("skipping session {address}: {error:#}"))
        })
        .ok()
    };
    let mut tips: Vec<Checkpoint> = read_tips(repo, prefix)?
        .into_iter()
        .filter_map(report)
        .collect();
    tips.sort_by_key(|tip| std::cmp::Reverse(tip.time));
    Ok(tips)
}

/// The local sessions, then the fetched ones.
pub fn all_tips(repo: &Repo) -> Result<Vec<Checkpoint>> {
    Ok([tips(repo, SESSIONS)?, tips(repo, TRACKING)?].concat())
}

pub fn previous(repo: &Repo, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
    let Some(commit) = checkpoint.previous else {
        return Ok(None);
    };
    if !repo.has_object(commit) && repo.gix.is_shallow().unwrap_or(false) {
        bail!(
            refuse(format!(
                "the checkpoints before {} are not in this shallow clone",
                checkpoint.id()
            ))
            .hint("get them with 'git fetch --unshallow'")
        );
    }
    let broken = || format!("the checkpoint before {} cannot be read", checkpoint.id());
    let found = Address::of(checkpoint)
        .load(repo, commit)
        .with_context(broken)?;
    // Numbers only fall, so that a walk always ends.
    let fits = |found: &Checkpoint| {
        found.number < checkpoint.number && found.session_id == checkpoint.session_id
    };
    found.filter(fits).map(Some).with_context(broken)
}

/// `from` and the checkpoints before it, newest first. It ends after an error.
pub fn walk<'a>(
    repo: &'a Repo,
    from: &Checkpoint,
) -> impl Iterator<Item = Result<Checkpoint>> + use<'a> {
    let (mut first, mut last) = (Some(from.clone()), None);
    std::iter::from_fn(move || {
        let next = first
            .take()
            .map(Ok)
            .or_else(|| previous(repo, &last.take()?).transpose())?;
        last = next.as_ref().ok().cloned();
        Some(next)
    })
}

/// The newest checkpoint, from `from` back, that is `wanted`.
pub fn find(
    repo: &Repo,
    from: &Checkpoint,
    wanted: impl Fn(&Checkpoint) -> bool,
) -> Result<Option<Checkpoint>> {
    walk(repo, from)
        .find(|found| found.as_ref().map_or(true, &wanted))
        .transpose()
}

/// As `walk`, but the way by which something came to be: where a restore, undo or redo that `brought` it back has
/// gone to an earlier checkpoint, the walk goes on from there. It ends at what cannot be read.
pub fn lineage<'a>(
    repo: &'a Repo,
    from: &Checkpoint,
    brought: fn(Scope) -> bool,
) -> impl Iterator<Item = Checkpoint> + use<'a> {
    let settle = move |mut at: Checkpoint| {
        while let Some(to) = at.to.filter(|_| at.scope.is_some_and(brought))
            && let Ok(Some(source)) = find(repo, &at, |found| {
                found.uid == to && found.number < at.number
            })
        {
            at = source;
        }
        at
    };
    std::iter::successors(Some(settle(from.clone())), move |later| {
        previous(repo, later).ok()?.map(settle)
    })
}

/// All the checkpoints up to `tip`, oldest first.
pub fn history(repo: &Repo, tip: &Checkpoint) -> Result<Vec<Checkpoint>> {
    let mut all = walk(repo, tip).collect::<Result<Vec<_>>>()?;
    all.reverse();
    Ok(all)
}

/// The checkpoint that opened the turn of `checkpoint`, or the nearest before it if that one was dropped.
pub fn turn_start(repo: &Repo, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
    let Some(turn) = checkpoint.turn.filter(|turn| *turn < checkpoint.number) else {
        return Ok(None);
    };
    find(repo, checkpoint, |earlier| earlier.number <= turn)
}

/// The tree that a checkpoint's own change starts from. The end of a turn stands for the whole turn.
pub fn tree_before(repo: &Repo, checkpoint: &Checkpoint) -> Result<ObjectId> {
    Ok(state_before(repo, checkpoint)?.map_or_else(
        || repo.tree_or_empty(checkpoint.head.commit),
        |before| before.tree,
    ))
}

pub fn state_before(repo: &Repo, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
    let start = if checkpoint.kind == crate::model::Kind::TURN {
        turn_start(repo, checkpoint)?
    } else {
        None
    };
    start.map_or_else(|| previous(repo, checkpoint), |start| Ok(Some(start)))
}
