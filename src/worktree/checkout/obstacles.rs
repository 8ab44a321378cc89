//! Looking at the disk for whatever stands in the way of a plan, and adding its removal or rescue to the plan.

use anyhow::{Context, Result, bail};

use super::plan::{Action, Planner, Step};
use crate::git::tree::EntryKind;
use crate::model::{RepoPath, refuse};
use crate::platform;
use crate::platform::{FileKind, Stat};
use crate::worktree::details::Form;

impl Planner<'_> {
    fn lstat(&self, path: &RepoPath) -> Result<Option<Stat>> {
        match self.root.lstat(path.as_bytes()) {
            Err(error) if platform::is_missing(&error) => Ok(None),
            other => other
                .map(Some)
                .with_context(|| format!("cannot look at '{path}'; nothing was changed")),
        }
    }

    fn note_removal(&mut self, path: &RepoPath) {
        if self.naming.confuses_names() {
            self.removed
                .entry(self.naming.fold(path.as_bytes()))
                .or_default()
                .push(path.clone());
        }
    }

    pub fn find_obstacles(&mut self) -> Result<()> {
        self.plan
            .removed()
            .iter()
            .for_each(|path| self.note_removal(path));
        for path in self.plan.written().cloned().collect::<Vec<_>>() {
            let found = if self.clear_way_to(&path)? {
                self.lstat(&path)?
            } else {
                None
            };
            match found {
                Some(stat) if stat.kind == FileKind::Directory => self.vacate(&path)?,
                Some(stat)
                    if self.plan.steps[&path]
                        .saved
                        .is_none_or(|(_, detail)| detail.form == Form::Sparse) =>
                {
                    if self.is_already_there(&path, &stat)? {
                        self.plan.steps.remove(&path);
                    } else {
                        self.displace(&path)?;
                    }
                }
                _ => {}
            }
            if let Some(step) = self.plan.steps.get_mut(&path) {
                step.existed = found.is_some();
            }
        }
        self.plan
            .left
            .retain(|left| !self.displaced.contains(&left.path));
        Ok(())
    }

    fn is_already_there(&self, path: &RepoPath, stat: &Stat) -> Result<bool> {
        let Action::Write(entry, detail) = self.plan.steps[path].action else {
            return Ok(false);
        };
        let comparable = detail.form != Form::Filtered
            && (entry.kind == EntryKind::Link || stat.permissions == detail.permissions);
        Ok(comparable
            && !self.is_removed_under_another_name(path)
            && super::prepare::holds(self.repo, path, entry, detail.form)?)
    }

    /// On a filesystem that folds names, what is found at `path` may be a file that the plan removes.
    fn is_removed_under_another_name(&self, path: &RepoPath) -> bool {
        let same_file =
            |other: &RepoPath| self.lstat(other).ok().flatten() == self.lstat(path).ok().flatten();
        self.naming.confuses_names()
            && self
                .removed
                .get(&self.naming.fold(path.as_bytes()))
                .is_some_and(|twins| twins.iter().any(same_file))
    }

    /// Deals with whatever stands where a directory above `path` must be. True if they all exist.
    fn clear_way_to(&mut self, path: &RepoPath) -> Result<bool> {
        let mut exists = true;
        for directory in path.ancestors().map(RepoPath::new) {
            if exists && !self.cleared.contains(&directory) {
                match self.lstat(&directory)? {
                    Some(stat) if stat.kind == FileKind::Directory => {
                        let ordinary = self
                            .repo
                            .entry_at(self.present.tree, &directory)?
                            .is_some_and(|entry| entry.is_tree());
                        if !ordinary && self.lstat(&directory.join(b".git"))?.is_some() {
                            bail!(repository_in_the_way(&directory));
                        }
                        self.cleared.insert(directory.clone());
                    }
                    Some(_) => (exists, ()) = (false, self.displace(&directory)?),
                    None => exists = false,
                }
            }
            if !exists && self.wanted(&directory, EntryKind::Tree).form != Form::Sparse {
                let permissions = self.wanted(&directory, EntryKind::Tree).permissions | 0o700;
                self.plan.directory_modes.insert(directory, permissions);
            }
        }
        Ok(exists)
    }

    /// Empties a directory that stands where a file must be.
    fn vacate(&mut self, directory: &RepoPath) -> Result<()> {
        let mut pending = vec![directory.clone()];
        while let Some(directory) = pending.pop() {
            let names = self
                .root
                .open_below(directory.as_bytes())
                .and_then(|open| open.names());
            for name in
                names.with_context(|| format!("cannot read '{directory}'; nothing was changed"))?
            {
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
        let planned = self
            .plan
            .steps
            .get(path)
            .is_some_and(|step| matches!(step.action, Action::Remove));
        if planned || self.is_removed_under_another_name(path) {
            return Ok(());
        }
        self.displaced.insert(path.clone());
        match self
            .saved_at(path)?
            .filter(|(_, detail)| detail.form != Form::Sparse)
        {
            None => {
                let reason = path.lineage().find_map(|part| self.omitted_now.get(part));
                self.plan.rescues.insert(
                    path.clone(),
                    reason.map_or("ignored", String::as_str).to_owned(),
                );
            }
            saved => {
                self.plan
                    .steps
                    .insert(path.clone(), Step::new(Action::Remove, saved));
                self.note_removal(path);
            }
        }
        Ok(())
    }
}

fn repository_in_the_way(path: &RepoPath) -> anyhow::Error {
    refuse(format!("the nested repository '{path}' is in the way"))
        .hint("nothing was changed; move it elsewhere, or leave it out with '-- :!PATH'")
        .into()
}
