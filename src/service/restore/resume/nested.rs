//! What `resume` does to the sessions of nested repositories. The restore itself brings their files.

use anyhow::Result;

use super::adopt::{KeptSession, adopt, make_readable, supersedes};
use crate::engine::nested::{self, link_at};
use crate::engine::{Access, Transaction};
use crate::git::Repo;
use crate::model::note::{Link, Omission};
use crate::model::text::shell_word;
use crate::model::{Checkpoint, History, Name, RepoPath};
use crate::store::{self, Address, Notes, Session};
use crate::sync::{divergence, shallow};

/// The links of one repository: those that it has now, and those of the checkpoint that is being resumed in it.
struct Links<'a> {
    /// Where the repository is in the outermost one.
    root: &'a RepoPath,
    present: &'a [Link],
    wanted: &'a [Link],
    /// The session of that checkpoint.
    session: &'a Name,
}

/// A nested repository that does not have the checkpoint to resume.
struct Missing {
    /// From the root of the outermost repository.
    path: RepoPath,
    is_checked_out: bool,
    /// Whether that checkpoint has work that no commit has.
    uncommitted: bool,
}

#[derive(Default)]
pub(super) struct NestedSessions {
    pub kept: Vec<KeptSession>,
    missing: Vec<Missing>,
}

impl NestedSessions {
    /// In each nested repository, at any depth, makes the local session the fetched one that `wanted` leads into.
    pub fn adopt(outer: &Transaction, present: &[Link], wanted: &[Link], session: &Name) -> Self {
        let links = Links {
            root: &RepoPath::default(),
            present,
            wanted,
            session,
        };
        let mut sessions = Self::default();
        sessions.adopt_inside(outer, &links);
        sessions
    }

    fn adopt_inside(&mut self, outer: &Transaction, links: &Links) {
        for wanted in links.wanted {
            let path = links.root.join(wanted.path.as_bytes());
            // A fetched note could name any path, so only a repository that the scan has found is opened.
            let Some(present) = link_at(links.present, &wanted.path) else {
                self.missing.push(Missing {
                    path,
                    is_checked_out: false,
                    uncommitted: wanted.uncommitted,
                });
                continue;
            };
            if let Err(error) = self.adopt_one(outer, links, present, wanted) {
                let notice = format!("cannot take up the session in '{path}': {error:#}");
                outer.repo().observer.notice(&notice);
            }
        }
    }

    fn adopt_one(
        &mut self,
        outer: &Transaction,
        links: &Links,
        present: &Link,
        wanted: &Link,
    ) -> Result<()> {
        let path = links.root.join(wanted.path.as_bytes());
        let inner = nested::open(outer, &present.path, &present.session)?;
        let repo = inner.repo();
        shallow::reconnect(repo)?;
        let Some(target) = nested::linked_checkpoint(repo, wanted)? else {
            self.missing.push(Missing {
                path,
                is_checked_out: true,
                uncommitted: wanted.uncommitted,
            });
            return Ok(());
        };
        let wanted_inside = Notes::of(repo, &target)?.nested;

        // The links of a fork lead into the sessions of its source, which it does not go on with.
        if wanted.session == *links.session {
            let mut local = inner.open_session(&wanted.session)?;
            if let Some(theirs) = fetched_tip_to_adopt(repo, &local, wanted)? {
                make_readable(repo, &theirs)?;
                if let Some(kept) = adopt(&inner, &mut local, &theirs)? {
                    self.kept.push(KeptSession {
                        session: kept.session,
                        repository: Some(path.clone()),
                    });
                }
            }
        }

        let inside = Links {
            root: &path,
            present: &Session::read(repo, &present.session)?.note.nested,
            wanted: &wanted_inside,
            session: links.session,
        };
        self.adopt_inside(&inner, &inside);
        Ok(())
    }

    /// Adds the repositories whose files could not be restored to `left`, each with the way to mend that.
    pub fn name_missing(&self, outer: &Repo, left: &mut Vec<Omission>) {
        for missing in &self.missing {
            let is_listed = left.iter().any(|omission| omission.path == missing.path);
            if is_listed || missing.uncommitted {
                left.retain(|omission| omission.path != missing.path);
                left.push(Omission::new(missing.path.clone(), remedy(outer, missing)));
            }
        }
    }
}

fn remedy(outer: &Repo, missing: &Missing) -> String {
    let from_here = "../".repeat(depth(&outer.prefix)) + &missing.path.as_bstr().to_string();
    let fetch = format!("git -C {} checkpoint fetch", shell_word(&from_here));
    if missing.is_checked_out {
        return format!(
            "its session has not been fetched, or pushed; run \"{fetch}\", and resume again"
        );
    }
    format!(
        "it is not checked out; run \"git submodule update --init --recursive\" and \"{fetch}\", and resume again"
    )
}

fn depth(directory: &RepoPath) -> usize {
    let names = directory.as_bytes().split(|byte| *byte == b'/');
    names.filter(|name| !name.is_empty()).count()
}

/// The newest checkpoint of the fetched session that has `link`'s checkpoint, if `local` is to become that one.
fn fetched_tip_to_adopt(repo: &Repo, local: &Session, link: &Link) -> Result<Option<Checkpoint>> {
    let has_linked = |tip: &Checkpoint| {
        let found = repo.find(tip, |checkpoint| checkpoint.uid == link.id);
        matches!(found, Ok(Some(_)))
    };
    let mut fetched = store::tips(repo, store::TRACKING)?.into_iter();
    let Some(theirs) = fetched.find(|tip| tip.session == link.session && has_linked(tip)) else {
        return Ok(None);
    };
    let Some(ours) = &local.tip else {
        return Ok(Some(theirs));
    };
    let should_adopt = if has_linked(ours) {
        supersedes(&theirs, ours, divergence::between(repo, ours, &theirs)?)
    } else {
        // Ours is behind, or began before theirs was fetched, unless it has dropped that checkpoint on purpose.
        ours.session_id != theirs.session_id || ours.epoch <= theirs.epoch
    };
    Ok(should_adopt.then_some(theirs))
}

/// What becomes of the nested sessions that were made to hold the present files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SpareSessions {
    /// A checkpoint of the repository around them has links to them.
    Keep,
    RemoveIfRedundant,
}

/// Removes the spare sessions that `present` leads to, and makes `current` the current session in each repository.
pub(super) fn tidy(
    outer: &Transaction,
    present: &[Link],
    spare: SpareSessions,
    current: Option<&Name>,
) -> Result<()> {
    for link in present {
        let mut inner = nested::open(outer, &link.path, &link.session)?;
        let repo = inner.worktree().workspace.repo.clone();
        let Some(saved) = nested::linked_checkpoint(&repo, link)? else {
            continue;
        };
        let mut spare = spare;
        if spare == SpareSessions::RemoveIfRedundant && is_needed(&repo, link, &saved)? {
            spare = SpareSessions::Keep;
        }
        tidy(&inner, &Notes::of(&repo, &saved)?.nested, spare, current)?;

        if spare == SpareSessions::RemoveIfRedundant {
            inner.delete_session(&link.session)?;
        }
        if let Some(current) = current
            && Address::local(current).tip(&repo)?.is_some()
        {
            inner.state_mut().current = Some(current.clone());
            inner.save_state()?;
        }
    }
    Ok(())
}

/// Whether the spare session whose first checkpoint is `saved` has the only copy or record of anything.
fn is_needed(repo: &Repo, link: &Link, saved: &Checkpoint) -> Result<bool> {
    if !Session::read(repo, &link.session)?.note.rescued.is_empty() {
        return Ok(true);
    }
    if !link.uncommitted {
        return Ok(false);
    }
    let has_same_files =
        |other: &Checkpoint| other.tree == saved.tree && other.details == saved.details;
    let mut others = store::tips(repo, store::SESSIONS)?;
    others.retain(|tip| tip.session != link.session);
    let has_copy = |tip: &Checkpoint| matches!(repo.find(tip, has_same_files), Ok(Some(_)));
    Ok(!others.iter().any(has_copy))
}
