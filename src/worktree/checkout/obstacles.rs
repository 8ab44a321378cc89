//! Looking at the disk for whatever stands in the way of a plan, and adding its removal or rescue to the plan.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};

use super::context::PlanContext;
use super::plan::{Action, Plan, Step};
use super::work::has_real_parents;
use super::{matching, rescue};
use crate::git::Objects;
use crate::git::tree::{self, EntryKind};
use crate::model::{Error, ErrorKind, RepoPath};
use crate::platform::{self, FileKind, Stat};
use crate::worktree::details::OWNER_ACCESS;
use crate::worktree::names::NameOf;

pub fn clear(context: &PlanContext, plan: &mut Plan) -> Result<()> {
    let removed = plan.removed();
    let written: Vec<RepoPath> = plan.written().cloned().collect();
    let mut omission_reasons = HashMap::new();
    for omission in &context.present.omitted {
        omission_reasons.insert(omission.path.as_bytes(), omission.reason.as_str());
    }
    let mut finder = ObstacleFinder {
        context,
        plan,
        omission_reasons,
        real_directories: HashSet::new(),
        displaced: HashSet::new(),
        removed_by_folded_name: HashMap::new(),
    };
    for path in &removed {
        finder.remember_removal(path);
    }
    for path in &context.options.unwanted {
        finder.take_away(path)?;
    }
    for path in &written {
        finder.make_room_for(path)?;
    }
    let displaced = finder.displaced;
    plan.left.retain(|left| !displaced.contains(&left.path));
    Ok(())
}

struct ObstacleFinder<'a> {
    context: &'a PlanContext<'a>,
    plan: &'a mut Plan,
    /// Why the present snapshot omitted each path that it did.
    omission_reasons: HashMap<&'a [u8], &'a str>,
    /// Paths that have been found to be directories, and neither links nor nested repositories.
    real_directories: HashSet<RepoPath>,
    /// Files that are removed or rescued because they are in the way.
    displaced: HashSet<RepoPath>,
    /// The paths that the plan removes. It stays empty unless the filesystem folds names.
    removed_by_folded_name: HashMap<Vec<u8>, Vec<RepoPath>>,
}

impl ObstacleFinder<'_> {
    /// Rescues and removes the file at `path`, unless the comparison of the two sides has dealt with it.
    fn take_away(&mut self, path: &RepoPath) -> Result<()> {
        let objects = self.context.objects;
        self.context.naming.check(path, NameOf::FileOrDirectory)?;
        let in_target = tree::entry_at(objects, self.context.target.tree, path)?;
        let is_dealt_with = self.plan.steps.contains_key(path)
            || self.context.saved_file(path)?.is_some()
            || in_target.is_some_and(|entry| entry.has_blob());
        if is_dealt_with || !has_real_parents(objects.repo(), path) {
            return Ok(());
        }
        if self
            .lstat(path)?
            .is_none_or(|stat| stat.kind == FileKind::Directory)
        {
            return Ok(());
        }
        self.displace(path)?;
        let mut removal = Step::new(Action::Remove, None);
        removal.existed = true;
        self.plan.steps.insert(path.clone(), removal);
        Ok(())
    }

    /// Deals with what is at and above a path that the plan writes.
    fn make_room_for(&mut self, path: &RepoPath) -> Result<()> {
        let parent_exists = self.clear_way_to(path)?;
        let on_disk = if parent_exists {
            self.lstat(path)?
        } else {
            None
        };
        if let Some(stat) = on_disk {
            if stat.kind == FileKind::Directory {
                self.vacate(path)?;
            } else if self.plan.steps[path].saved_from_disk().is_none() {
                self.handle_unsaved_file(path, &stat)?;
            }
        }
        if let Some(step) = self.plan.steps.get_mut(path) {
            step.existed = on_disk.is_some();
        }
        Ok(())
    }

    /// A file that the snapshot lacks, such as an ignored one, is where the plan writes.
    fn handle_unsaved_file(&mut self, path: &RepoPath, stat: &Stat) -> Result<()> {
        if self.is_already_restored(path, stat)? {
            self.plan.steps.remove(path);
            return Ok(());
        }
        self.displace(path)
    }

    fn is_already_restored(&self, path: &RepoPath, stat: &Stat) -> Result<bool> {
        let Action::Write(wanted) = self.plan.steps[path].action else {
            return Ok(false);
        };
        let has_right_mode =
            wanted.entry.kind == EntryKind::Link || stat.permissions == wanted.detail.permissions;
        if !has_right_mode || self.is_removed_under_another_name(path) {
            return Ok(false);
        }
        matching::has_content(self.context, path, wanted)
    }

    /// Deals with whatever stands where a directory above `path` must be. True if they all exist.
    fn clear_way_to(&mut self, path: &RepoPath) -> Result<bool> {
        let mut exists = true;
        for directory in path.ancestors().map(RepoPath::new) {
            if exists {
                exists = self.clear_directory(&directory)?;
            }
            if !exists {
                self.plan_new_directory(directory);
            }
        }
        Ok(exists)
    }

    /// True if `path` is a directory already. Anything else there is displaced.
    fn clear_directory(&mut self, path: &RepoPath) -> Result<bool> {
        if self.real_directories.contains(path) {
            return Ok(true);
        }
        let Some(stat) = self.lstat(path)? else {
            return Ok(false);
        };
        if stat.kind != FileKind::Directory {
            self.displace(path)?;
            return Ok(false);
        }
        let saved = tree::entry_at(self.context.objects, self.context.present.tree, path)?;
        let is_saved_as_directory = saved.is_some_and(|entry| entry.is_tree());
        if !is_saved_as_directory && self.lstat(&path.join(b".git"))?.is_some() {
            bail!(repository_in_the_way(path));
        }
        self.real_directories.insert(path.clone());
        Ok(true)
    }

    fn plan_new_directory(&mut self, path: RepoPath) {
        let wanted = self.context.wanted_detail(&path, EntryKind::Tree);
        if !wanted.is_sparse() {
            self.plan
                .directory_modes
                .insert(path, wanted.permissions | OWNER_ACCESS);
        }
    }

    /// Empties a directory that stands where a file must be.
    fn vacate(&mut self, directory: &RepoPath) -> Result<()> {
        let mut pending = vec![directory.clone()];
        while let Some(directory) = pending.pop() {
            let names = self
                .context
                .root
                .open_below(directory.as_bytes())
                .and_then(|opened| opened.names())
                .with_context(|| format!("cannot read '{directory}'; nothing was changed"))?;
            for name in names {
                if name == b".git" {
                    bail!(repository_in_the_way(&directory));
                }
                let path = directory.join(&name);
                match self.lstat(&path)? {
                    Some(stat) if stat.kind == FileKind::Directory => pending.push(path),
                    Some(_) => self.displace(&path)?,
                    None => {}
                }
            }
            self.plan.vacated.insert(directory);
        }
        Ok(())
    }

    /// Gets a file out of the way: removed if the present snapshot has it, and rescued if not.
    fn displace(&mut self, path: &RepoPath) -> Result<()> {
        let step = self.plan.steps.get(path);
        let is_removed = step.is_some_and(|step| step.action.is_removal());
        if is_removed || self.is_removed_under_another_name(path) {
            return Ok(());
        }
        self.displaced.insert(path.clone());
        let removal = Step::new(Action::Remove, self.context.saved_file(path)?);
        if removal.saved_from_disk().is_some() {
            self.plan.steps.insert(path.clone(), removal);
            self.remember_removal(path);
        } else {
            let omission = path
                .lineage()
                .find_map(|part| self.omission_reasons.get(part));
            let reason = omission.copied().unwrap_or(rescue::IGNORED);
            self.plan.rescues.insert(path.clone(), reason.to_owned());
        }
        Ok(())
    }

    fn remember_removal(&mut self, path: &RepoPath) {
        let naming = &self.context.naming;
        if naming.folds_names() {
            let folded = naming.fold(path.as_bytes());
            let spellings = self.removed_by_folded_name.entry(folded).or_default();
            spellings.push(path.clone());
        }
    }

    /// On a filesystem that folds names, what is found at `path` may be a file that the plan removes.
    fn is_removed_under_another_name(&self, path: &RepoPath) -> bool {
        let naming = &self.context.naming;
        if !naming.folds_names() {
            return false;
        }
        let Some(spellings) = self
            .removed_by_folded_name
            .get(&naming.fold(path.as_bytes()))
        else {
            return false;
        };
        let stat_of = |path: &RepoPath| self.context.root.lstat(path.as_bytes()).ok();
        spellings
            .iter()
            .any(|other| stat_of(other) == stat_of(path))
    }

    fn lstat(&self, path: &RepoPath) -> Result<Option<Stat>> {
        match self.context.root.lstat(path.as_bytes()) {
            Ok(stat) => Ok(Some(stat)),
            Err(error) if platform::is_missing(&error) => Ok(None),
            Err(error) => {
                Err(error).context(format!("cannot look at '{path}'; nothing was changed"))
            }
        }
    }
}

fn repository_in_the_way(path: &RepoPath) -> Error {
    let message = format!("the nested repository '{path}' is in the way");
    Error::new(ErrorKind::Conflict, message)
        .hint("nothing was changed; move it elsewhere, or leave it out with '-- :!PATH'")
}
