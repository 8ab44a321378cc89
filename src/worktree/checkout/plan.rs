//! What must change on disk to get from the present files to others. Planning changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::git::ObjectBuffer;
use crate::git::diff::Change;
use crate::git::tree::{Entry, EntryKind};
use crate::model::note::Omission;
use crate::model::{RepoPath, Uid, refuse};
use crate::platform;
use crate::platform::Directory;
use crate::worktree::details::{Detail, Form};
use crate::worktree::names::Naming;
use crate::worktree::rules::Rules;
use crate::worktree::tracked::Tracked;
use crate::worktree::{Files, Scanner};

pub struct Options<'a> {
    pub selects: &'a dyn Fn(&RepoPath) -> bool,
    /// Says why a path must stay as it is, given what it would become.
    pub protects: &'a dyn Fn(&RepoPath, Option<Entry>) -> Option<&'static str>,
    pub keep_new: bool,
    /// The target was made in another worktree, under another umask and other line-ending settings.
    pub foreign: bool,
    /// Remove files that the target would ignore: it is known that they were not there.
    pub remove_ignored: bool,
    /// Files to move into the working tree, whatever the target has at their paths.
    pub placements: Vec<(RepoPath, PathBuf)>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Write(Entry, Detail),
    Place(PathBuf),
    SetMode(u16),
    Remove,
}

pub struct Step {
    pub action: Action,
    /// What the present snapshot has at the path.
    pub saved: Option<(Entry, Detail)>,
    pub existed: bool,
    /// A digest of what is on disk, taken when it was found to be saved.
    pub present: Option<Uid>,
}

impl Step {
    pub fn new(action: Action, saved: Option<(Entry, Detail)>) -> Self {
        Self {
            action,
            saved,
            existed: saved.is_some(),
            present: None,
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub steps: BTreeMap<RepoPath, Step>,
    /// Paths whose bytes no checkpoint holds, and which are moved out of the way.
    pub rescues: BTreeMap<RepoPath, String>,
    /// Paths that differ from the target and stay as they are.
    pub left: Vec<Omission>,
    pub directory_modes: BTreeMap<RepoPath, u16>,
    /// Directories in the place of a file, deepest last.
    pub vacated: BTreeSet<RepoPath>,
    /// Ignored paths that may cease to be.
    pub to_hold: Vec<RepoPath>,
}

impl Plan {
    pub fn new(
        repo: &ObjectBuffer,
        scanner: &Scanner,
        present: &Files,
        target: &Files,
        options: Options,
    ) -> Result<Self> {
        let omitted = |files: &'_ Files| {
            files
                .omitted
                .iter()
                .map(|one| (one.path.clone(), one.reason.clone()))
                .collect()
        };
        let mut planner = Planner {
            repo,
            root: Directory::open(repo.workdir()?)?,
            naming: Naming::of(repo)?,
            present,
            target,
            omitted_now: omitted(present),
            omitted_then: omitted(target),
            options,
            cleared: HashSet::new(),
            displaced: HashSet::new(),
            removed: HashMap::new(),
            plan: Self::default(),
        };
        planner.compare()?;
        planner.check_names()?;
        planner.find_obstacles()?;
        planner.hold_ignored(scanner)?;
        let mut plan = planner.plan;
        plan.rescue_unsaved(repo, scanner)?;
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.directory_modes.is_empty()
    }

    pub fn removed(&self) -> Vec<RepoPath> {
        let removals = self
            .steps
            .iter()
            .filter(|(_, step)| matches!(step.action, Action::Remove));
        removals.map(|(path, _)| path.clone()).collect()
    }

    pub fn written(&self) -> impl Iterator<Item = &RepoPath> {
        self.steps
            .iter()
            .filter(|(_, step)| matches!(step.action, Action::Write(..) | Action::Place(_)))
            .map(|(path, _)| path)
    }
}

pub struct Planner<'a> {
    pub repo: &'a ObjectBuffer,
    pub root: Directory,
    pub naming: Naming,
    pub present: &'a Files,
    target: &'a Files,
    pub omitted_now: BTreeMap<RepoPath, String>,
    omitted_then: BTreeMap<RepoPath, String>,
    options: Options<'a>,
    /// Directories that have been found to be real ones.
    pub cleared: HashSet<RepoPath>,
    pub displaced: HashSet<RepoPath>,
    /// The paths that the plan removes, by their folded names, on a filesystem that folds them.
    pub removed: HashMap<Vec<u8>, Vec<RepoPath>>,
    pub plan: Plan,
}

impl Planner<'_> {
    /// The paths whose entry or detail differs.
    fn differences(&self) -> Result<Vec<Change>> {
        let mut changes = self.repo.diff_trees(self.present.tree, self.target.tree)?;
        let mut others = self
            .target
            .differing_details(self.repo, &self.present.details)?;
        others.retain(|(path, _)| {
            changes
                .binary_search_by(|change| change.path.cmp(path))
                .is_err()
        });
        changes.extend(others.into_iter().map(|(path, entry)| Change {
            path,
            old: Some(entry),
            new: Some(entry),
        }));
        Ok(changes)
    }

    pub fn wanted(&self, path: &RepoPath, kind: EntryKind) -> Detail {
        let mut detail = self.target.details.of(path, kind);
        if self.options.foreign {
            detail.permissions &= 0o755 | self.present.details.usual.directory_mode;
        }
        detail
    }

    fn leave(&mut self, path: RepoPath, reason: impl Into<String>) {
        self.plan.left.push(Omission::new(path, reason));
    }

    fn compare(&mut self) -> Result<()> {
        let mut changes = self.differences()?;
        let rules_differ = changes
            .iter()
            .any(|change| change.path.name() == b".gitignore");
        changes.retain(|change| (self.options.selects)(&change.path));
        for Change { path, old, new } in changes {
            let saved = old.map(|entry| (entry, self.present.details.of(&path, entry.kind)));
            let is_gitlink =
                |entry: Option<Entry>| entry.is_some_and(|entry| entry.kind == EntryKind::Commit);
            if saved.is_some_and(|(_, detail)| detail.form == Form::Sparse) && old == new {
                continue;
            }
            if let Some(reason) = (self.options.protects)(&path, new) {
                self.leave(path, reason);
                continue;
            }
            let action = match new {
                Some(entry) if entry.has_blob() || entry.is_tree() => {
                    self.action_for(&path, entry, saved)
                }
                _ if is_gitlink(old) || is_gitlink(new) => {
                    let reason = match (old, new) {
                        (_, None) => "a nested repository that the checkpoint does not have",
                        _ if is_gitlink(old) => "a nested repository whose HEAD has moved",
                        _ => "a nested repository that is not here",
                    };
                    self.leave(path, reason);
                    continue;
                }
                _ if self.options.keep_new => None,
                _ if path
                    .lineage()
                    .any(|part| self.omitted_then.contains_key(part)) =>
                {
                    self.leave(path, "the checkpoint omitted it");
                    continue;
                }
                _ => saved
                    .filter(|(_, detail)| detail.form != Form::Sparse)
                    .map(|_| Action::Remove),
            };
            if let Some(action) = action {
                self.plan.steps.insert(path, Step::new(action, saved));
            }
        }
        if rules_differ && !self.options.remove_ignored {
            self.spare_ignored()?;
        }
        for (path, source) in std::mem::take(&mut self.options.placements) {
            let saved = self.saved_at(&path)?;
            self.plan
                .steps
                .insert(path, Step::new(Action::Place(source), saved));
        }
        Ok(())
    }

    fn action_for(
        &mut self,
        path: &RepoPath,
        entry: Entry,
        saved: Option<(Entry, Detail)>,
    ) -> Option<Action> {
        let (mut wanted, usual) = (
            self.wanted(path, entry.kind),
            self.target.details.usual_for(entry.kind),
        );
        let same_blob = |old: &Entry| {
            old.id == entry.id && (old.kind == EntryKind::Link) == (entry.kind == EntryKind::Link)
        };
        let kept = saved.filter(|(old, detail)| same_blob(old) && detail.form != Form::Sparse);
        if wanted.form == Form::Sparse {
            // It was not on disk then, so the checkpoint says nothing of its bytes or mode but what git has.
            if kept.is_some()
                || entry.is_tree()
                || saved.is_some_and(|(_, detail)| detail.form == Form::Sparse)
            {
                return None;
            }
            wanted = Detail {
                form: Form::Filtered,
                ..self.present.details.usual_for(entry.kind)
            };
        }
        let Some((old, detail)) = kept else {
            return (!entry.is_tree()).then_some(Action::Write(entry, wanted));
        };
        let plain = self.options.foreign
            && old.kind == entry.kind
            && self.target.details.of(path, entry.kind) == usual;
        if plain || detail == wanted {
            None
        } else if entry.is_tree() {
            self.plan
                .directory_modes
                .insert(path.clone(), wanted.permissions | 0o700);
            None
        } else if detail.form == wanted.form
            || (self.options.foreign && wanted.form == Form::Filtered)
        {
            (platform::HAS_PERMISSIONS && detail.permissions != wanted.permissions)
                .then_some(Action::SetMode(wanted.permissions))
        } else {
            Some(Action::Write(entry, wanted))
        }
    }

    /// An untracked file that the target would have ignored may well have been there at the time.
    fn spare_ignored(&mut self) -> Result<()> {
        let removed = self.plan.removed();
        let mut rules = Rules::in_tree(self.repo, self.target.tree, b".gitignore", &removed)?;
        let tracked = Tracked::new(self.repo);
        for path in removed {
            if rules.is_ignored(&path, false).unwrap_or(false) && tracked.entry(&path)?.is_none() {
                self.plan.steps.remove(&path);
                self.leave(path, "it was ignored at the checkpoint");
            }
        }
        Ok(())
    }

    fn check_names(&self) -> Result<()> {
        let git_dir = self
            .repo
            .common_dir
            .strip_prefix(self.repo.workdir()?)
            .ok()
            .map(platform::to_bytes)
            .map(RepoPath::new);
        for (path, step) in self
            .plan
            .steps
            .iter()
            .filter(|(_, step)| !matches!(step.action, Action::Remove))
        {
            self.naming.check(
                path,
                matches!(step.action, Action::Write(entry, _) if entry.kind == EntryKind::Link),
            )?;
            if git_dir
                .as_ref()
                .is_some_and(|git_dir| path.is_within(git_dir) || git_dir.is_within(path))
            {
                bail!(
                    refuse(format!("'{path}' would overwrite the git directory"))
                        .hint("nothing was changed")
                );
            }
            let written = |part: &&[u8]| {
                self.plan
                    .steps
                    .get(*part)
                    .is_some_and(|step| !matches!(step.action, Action::Remove))
            };
            if let Some(file) = path.ancestors().find(written) {
                bail!(
                    refuse(format!(
                        "'{path}' cannot be written, because '{}' is to be a file",
                        RepoPath::new(file)
                    ))
                    .hint("nothing was changed; leave one of them out with '-- :!PATH'")
                );
            }
        }
        self.plan
            .directory_modes
            .keys()
            .try_for_each(|path| self.naming.check(path, false))?;
        if self.naming.confuses_names() {
            let stays = |path: &RepoPath| !self.plan.steps.contains_key(path);
            self.naming.check_distinct(
                self.repo,
                &Vec::from_iter(self.plan.written()),
                self.present.tree,
                stays,
            )?;
        }
        Ok(())
    }

    pub fn saved_at(&self, path: &RepoPath) -> Result<Option<(Entry, Detail)>> {
        let entry = self
            .repo
            .entry_at(self.present.tree, path)?
            .filter(Entry::has_blob);
        Ok(entry.map(|entry| (entry, self.present.details.of(path, entry.kind))))
    }

    fn hold_ignored(&mut self, scanner: &Scanner) -> Result<()> {
        let changed = self
            .plan
            .steps
            .keys()
            .filter(|path| path.name() == b".gitignore");
        let ruled: Vec<RepoPath> = changed.map(RepoPath::parent).collect();
        if ruled.is_empty() {
            return Ok(());
        }
        let above_written: HashSet<&[u8]> =
            self.plan.written().flat_map(RepoPath::ancestors).collect();
        let mut pending = scanner.ignored();
        pending.retain(|path| ruled.iter().any(|directory| path.is_within(directory)));
        let mut held = Vec::new();
        while let Some(path) = pending.pop() {
            let moved = self.plan.rescues.contains_key(&path) || self.plan.vacated.contains(&path);
            if above_written.contains(path.as_bytes()) && !moved {
                let names = self
                    .root
                    .open_below(path.as_bytes())
                    .and_then(|open| open.names());
                pending.extend(
                    names
                        .with_context(|| format!("cannot read '{path}'"))?
                        .iter()
                        .map(|name| path.join(name)),
                );
            } else if !moved {
                held.push(path);
            }
        }
        self.plan.to_hold = held;
        Ok(())
    }
}
