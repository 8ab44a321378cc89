//! What restore, undo, redo, revert and resume share: plan, save, then apply.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use gix::bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::edit::{Draft, Edit, WorkingState};
use crate::git::Objects;
use crate::git::Repo;
use crate::git::tree::Entry;
use crate::model::note::{Link, Omission};
use crate::model::text::listing;
use crate::model::{BlobId, Checkpoint, Head, Name, Note, RepoPath, Uid, refuse};
use crate::store;
use crate::store::{Address, Log, Notes};
use crate::worktree::checkout::journal;
use crate::worktree::checkout::plan;
use crate::worktree::checkout::plan::{Action, Plan};
use crate::worktree::checkout::rescue;
use crate::worktree::{Details, Files};

/// The files in which `enable` puts hooks. While they hold ours, a restore does not take them out.
const AGENT_SETTINGS: [&str; 8] = [
    "opencode.jsonc",
    ".claude/settings.local.json",
    ".mcp.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".opencode/plugins/git-checkpoint.js",
    "opencode.json",
];

/// The files to arrive at.
pub struct Destination {
    pub files: Files,
    pub links: Vec<Link>,
    pub foreign: bool,
    /// `None` if it is missing, in which case nobody knows what the checkpoint omitted.
    pub note: Option<Note>,
}

impl Destination {
    pub fn of(repo: &Repo, checkpoint: &Checkpoint) -> Result<Self> {
        let note = Notes::open(repo, &Address::of(checkpoint))?.try_read(checkpoint)?;
        if note.is_none() {
            repo.observer.notice(&format!(
                "the note of {} is missing, so only files are restored, and none is removed",
                checkpoint.id()
            ));
        }
        let Note {
            exact,
            omitted,
            nested,
            ..
        } = note.clone().unwrap_or_default();
        let files = Files {
            tree: checkpoint.tree,
            details: Details::load(repo, &exact)?,
            omitted,
        };
        Ok(Self {
            files,
            links: nested,
            foreign: checkpoint.worktree != repo.worktree_id() || note.is_none(),
            note,
        })
    }

    /// The files as they are.
    pub fn staying(present: &WorkingState) -> Self {
        Self {
            files: present.files.clone(),
            links: present.links.clone(),
            foreign: false,
            note: Some(Note::default()),
        }
    }
}

/// A move of HEAD and the index.
#[derive(Clone, Serialize, Deserialize)]
pub struct Switch {
    pub branch: Option<String>,
    pub commit: Option<BlobId>,
    pub index: Option<BlobId>,
    /// A branch that the restore being undone had made.
    pub delete: Option<(String, BlobId)>,
}

impl Switch {
    pub fn to(head: &Head) -> Self {
        Self {
            branch: head.branch.clone(),
            commit: head.commit.map(BlobId),
            index: None,
            delete: None,
        }
    }

    pub fn head(&self) -> Head {
        Head {
            branch: self.branch.clone(),
            commit: self.commit.map(|commit| commit.0),
        }
    }
}

pub struct RestoreOptions<'a> {
    pub selects: &'a dyn Fn(&RepoPath) -> bool,
    pub keep_new: bool,
    pub force: bool,
    /// The restores that are being reversed, newest first, whose rescued files come back.
    pub reverses: Vec<Uid>,
    pub placement: Option<(RepoPath, PathBuf)>,
    pub switch: Option<Switch>,
}

impl Default for RestoreOptions<'_> {
    fn default() -> Self {
        Self {
            selects: &|_| true,
            keep_new: false,
            force: false,
            reverses: Vec::new(),
            placement: None,
            switch: None,
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Move {
    pub path: RepoPath,
    /// `added`, `modified` or `removed`.
    pub action: &'static str,
}

#[derive(Default, Serialize)]
pub struct RestoreReport {
    pub dry_run: bool,
    /// Where the files came from; none for a revert.
    pub target: Option<Checkpoint>,
    /// The checkpoint that records this.
    pub checkpoint: Option<Checkpoint>,
    /// The checkpoint that was made of unsaved work.
    pub saved: Option<Checkpoint>,
    pub changes: Vec<Move>,
    pub rescued: Vec<Omission>,
    pub rescued_to: Option<String>,
    pub left: Vec<Omission>,
    /// Paths that were in the plan and could not be changed.
    pub failed: Vec<Omission>,
    pub conversation_restored: bool,
    pub conversation_out: Option<String>,
    pub switched_from: Option<String>,
    pub switched_to: Option<String>,
}

/// The plan for one repository, with those of the repositories inside it.
pub struct RestorePlan {
    pub plan: Plan,
    pub files: Files,
    pub switch: Option<Switch>,
    pub nested: Vec<(RepoPath, Log, RestorePlan, Edit)>,
}

impl RestorePlan {
    pub fn is_empty(&self) -> bool {
        self.plan.is_empty()
            && self.switch.is_none()
            && self.nested.iter().all(|(_, _, leg, _)| leg.is_empty())
    }

    pub fn rescues(&self) -> bool {
        !self.plan.rescues.is_empty() || self.nested.iter().any(|(_, _, leg, _)| leg.rescues())
    }

    pub fn report(&self, prefix: &RepoPath, report: &mut RestoreReport) {
        let full = |path: &RepoPath| prefix.join(path.as_bytes());
        for (path, step) in &self.plan.steps {
            let action = match step.action {
                Action::Remove => "removed",
                _ if step.existed => "modified",
                _ => "added",
            };
            report.changes.push(Move {
                path: full(path),
                action,
            });
        }
        let above: HashSet<&[u8]> = self
            .plan
            .steps
            .keys()
            .flat_map(RepoPath::ancestors)
            .collect();
        let existing = self
            .plan
            .directory_modes
            .keys()
            .filter(|path| !above.contains(path.as_bytes()));
        report.changes.extend(existing.map(|path| Move {
            path: full(path),
            action: "modified",
        }));
        report.rescued.extend(
            self.plan
                .rescues
                .iter()
                .map(|(path, reason)| Omission::new(full(path), reason.clone())),
        );
        report.left.extend(
            self.plan
                .left
                .iter()
                .map(|left| Omission::new(full(&left.path), left.reason.clone())),
        );
        report.switched_to = report
            .switched_to
            .take()
            .or(self.switch.as_ref().map(|switch| switch.head().to_string()));
        self.nested
            .iter()
            .for_each(|(path, _, leg, _)| leg.report(&full(path), report));
    }
}

impl Edit {
    pub fn plan(
        &mut self,
        present: &WorkingState,
        destination: &Destination,
        route: RestoreOptions,
    ) -> Result<RestorePlan> {
        let repo = self.repo.clone();
        let mut placements = Vec::from_iter(route.placement.clone());
        for earlier in &route.reverses {
            let mut files = rescue::files_in(&rescue::directory(&repo, *earlier))?;
            files.retain(|(path, _)| placements.iter().all(|(placed, _)| placed != path));
            placements.extend(files);
        }
        let returned: Vec<RepoPath> = placements
            .iter()
            .skip(route.placement.iter().count())
            .map(|(path, _)| path.clone())
            .collect();
        let options = plan::Options {
            selects: route.selects,
            protects: &|path, entry| {
                holds_hooks(&repo, path, entry).then_some("it holds the checkpoint hooks")
            },
            keep_new: route.keep_new || destination.note.is_none(),
            foreign: destination.foreign,
            remove_ignored: !route.reverses.is_empty(),
            placements,
        };
        let mut plan = Plan::new(
            &repo,
            self.scanner(),
            &present.files,
            &destination.files,
            options,
        )?;
        for path in returned {
            if repo.entry_at(destination.files.tree, &path)?.is_none() {
                plan.to_hold.push(path);
            }
        }
        if let Some(operation) = (!plan.is_empty() || route.switch.is_some())
            .then(|| crate::git::head::operation_in_progress(&repo))
            .flatten()
            && (route.switch.is_some() || !route.force)
        {
            let forcing = if route.switch.is_some() {
                ""
            } else {
                ", or add --force to change the files anyway"
            };
            bail!(
                refuse(format!(
                    "a {operation} is in progress in '{}'",
                    repo.workdir()?.display()
                ))
                .hint(format!("nothing was changed; finish or abort it{forcing}"))
            );
        }
        if route.switch.is_some() && !route.force {
            check_index_is_saved(&repo)?;
        }
        let mut leg = RestorePlan {
            plan,
            files: destination.files.clone(),
            switch: route.switch.clone(),
            nested: Vec::new(),
        };
        for link in &destination.links {
            let Some(now) = present.links.iter().find(|now| now.path == link.path) else {
                continue;
            };
            if now.files != link.files || !route.reverses.is_empty() {
                self.plan_nested(&mut leg, link, &now.session, &route)
                    .with_context(|| format!("in '{}'", link.path))?;
            }
        }
        Ok(leg)
    }

    fn plan_nested(
        &self,
        leg: &mut RestorePlan,
        link: &Link,
        session: &Name,
        route: &RestoreOptions,
    ) -> Result<()> {
        let mut nested = self.nested(&link.path, session)?;
        let mut tips = store::all_tips(&nested.repo)?
            .into_iter()
            .filter(|tip| tip.session == link.session);
        let Some(target) = tips
            .find_map(|tip| store::find(&nested.repo, &tip, |found| found.uid == link.id).ok()?)
        else {
            let reason = "its checkpoint is not in that repository; fetch it there".to_owned();
            return {
                leg.plan.left.push(Omission::new(link.path.clone(), reason));
                Ok(())
            };
        };
        let log = nested.session()?;
        let (present, destination) = (
            nested.capture(&log)?,
            Destination::of(&nested.repo, &target)?,
        );
        let selects = |path: &RepoPath| (route.selects)(&link.path.join(path.as_bytes()));
        let inner = RestoreOptions {
            selects: &selects,
            reverses: route.reverses.clone(),
            placement: None,
            switch: None,
            ..*route
        };
        let inner = nested.plan(&present, &destination, inner)?;
        leg.nested.push((link.path.clone(), log, inner, nested));
        Ok(())
    }

    /// The whole journey within one session. `draft` records it.
    pub fn travel(
        &mut self,
        log: &mut Log,
        present: &WorkingState,
        leg: RestorePlan,
        draft: Draft,
    ) -> Result<RestoreReport> {
        let mut report = RestoreReport {
            dry_run: self.is_dry_run(),
            ..RestoreReport::default()
        };
        leg.report(&RepoPath::default(), &mut report);
        if !report.dry_run {
            let prepared = self
                .prepare(leg, draft.uid)
                .inspect_err(|_| drop(journal::close(&self.repo)))?;
            report.saved = self.save_present(log, present, draft.kind.as_str())?;
            self.apply(log, prepared, draft, false, &mut report)?;
        }
        Ok(report)
    }
}

/// Whether an agent's settings file has an entry that `enable` put there.
pub fn mentions_us(settings: Vec<u8>) -> bool {
    settings.contains_str("git-checkpoint") || settings.contains_str("git checkpoint hook")
}

fn holds_hooks(repo: &Repo, path: &RepoPath, becoming: Option<Entry>) -> bool {
    let on_disk = || {
        repo.on_disk(path)
            .ok()
            .filter(|path| path.is_file())
            .and_then(|path| std::fs::read(path).ok())
    };
    AGENT_SETTINGS
        .iter()
        .any(|known| known.as_bytes() == path.as_bytes())
        && on_disk().is_some_and(mentions_us)
        && !becoming
            .and_then(|entry| {
                repo.read_at_most(entry.id, gix::object::Kind::Blob, 16 << 20)
                    .ok()
            })
            .is_some_and(mentions_us)
}

fn check_index_is_saved(repo: &Repo) -> Result<()> {
    match crate::git::index::paths_only_in_index(repo)? {
        paths if paths.is_empty() => Ok(()),
        paths => bail!(
            refuse(format!(
                "switching branches would drop staged content that is nowhere else: {}",
                listing(paths, 5)
            ))
            .hint("commit or unstage it, or add --force")
        ),
    }
}
