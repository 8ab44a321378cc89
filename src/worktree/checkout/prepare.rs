//! Writing a plan's new files into the state directory, so that applying it only has to rename them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::blob;
use super::filter_files::{self, Prepared};
use super::link;
use super::plan::{Action, Plan, Version};
use super::work::{Location, Operation, Work};
use crate::git::filter::FilterChoice;
use crate::git::lfs;
use crate::git::lfs::Pointer;
use crate::git::tree::EntryKind;
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::text::listing;
use crate::model::{Error, ErrorKind, RepoPath};
use crate::platform::{self, disk};
use crate::worktree::details::Form;
use crate::worktree::files::Files;
use crate::worktree::rules::{ATTRIBUTES_FILE, Rules};
use crate::worktree::scan::Scanner;

const PROGRESS_LABEL: &str = "Preparing files";
const MAX_NAMED_PATHS: usize = 10;

/// The limits of most filesystems.
const MAX_NAME_BYTES: usize = 255;
const MAX_LINK_BYTES: u64 = 4096;

/// The mode of a file that stands for a link where there are no links.
const LINK_FILE_PERMISSIONS: u16 = 0o644;

/// Does all that can fail before the working tree changes, and returns the rest. Rescued files will go to `rescue_to`.
pub fn prepare(
    objects: &ObjectBuffer,
    scanner: &Scanner,
    plan: &Plan,
    target: &Files,
    rescue_to: &Path,
) -> Result<Work> {
    let repo = objects.repo();
    check_writable(repo, plan)?;
    let directory = repo.paths().prepared_files();
    disk::remove_ours(&directory)?;
    disk::make_private_directory(&directory)?;

    let mut writer = FileWriter::new(objects, scanner, plan, target.tree)?;
    writer.write_all(plan, &directory)?;
    warn_of_missing_filters(&mut writer, plan, target)?;
    report_pointers(repo, &writer.lfs_pointers);
    disk::flush_all(&writer.unflushed)?;
    disk::flush(&directory)?;

    let mut operations = Vec::new();
    for (path, step) in &plan.steps {
        let mut operation = Operation {
            path: path.clone(),
            ..Operation::default()
        };
        // A rescued file is gone by the time of the operation.
        if !plan.rescues.contains_key(path) {
            operation.replaces = step.digest_on_disk;
        }
        match &step.action {
            Action::Write(_) => {
                let file = writer
                    .prepared
                    .get(path)
                    .context("a file was not prepared")?;
                operation.source = Some(Location::new(repo, file));
            }
            Action::Place(source) => operation.source = Some(Location::new(repo, source)),
            Action::SetMode(permissions) => operation.permissions = Some(*permissions),
            Action::Remove => {}
        }
        operations.push(operation);
    }

    Ok(Work {
        rescue_to: Location::new(repo, rescue_to),
        rescues: plan.rescues.keys().cloned().collect(),
        vacated: plan.vacated.iter().rev().cloned().collect(),
        operations,
        directory_modes: plan.directory_modes.clone().into_iter().collect(),
    })
}

/// Without its filter, git writes a blob as it is stored. The user must not take that for the file that was saved.
fn warn_of_missing_filters(writer: &mut FileWriter, plan: &Plan, target: &Files) -> Result<()> {
    let mut unfiltered = Vec::new();
    for (path, step) in &plan.steps {
        if let Action::Write(version) = step.action
            && version.detail.form == Form::Filtered
            && !target.details.of(path, version.entry.kind).is_sparse()
            && !writer.target_rules.conversion(path)?.is_filter()
            && !writer.present_rules.conversion(path)?.is_filter()
            && Pointer::in_blob(writer.objects, version.entry.id).is_none()
        {
            unfiltered.push(path);
        }
    }
    if !unfiltered.is_empty() {
        writer.objects.repo().observer.notice(&format!(
            "these were saved through a filter that is not configured here, so they are written as it stored them: {}",
            listing(unfiltered, MAX_NAMED_PATHS)
        ));
    }
    Ok(())
}

struct FileWriter<'a> {
    objects: &'a ObjectBuffer,
    target_tree: ObjectId,
    present_rules: Rules<'a>,
    target_rules: Rules<'a>,
    prepared: Prepared<'a>,
    /// The regular files that have been written. A link is flushed with its directory.
    unflushed: Vec<PathBuf>,
    /// The paths for which git-lfs has given a pointer in place of the content.
    lfs_pointers: Vec<RepoPath>,
}

impl<'a> FileWriter<'a> {
    fn new(
        objects: &'a ObjectBuffer,
        scanner: &Scanner,
        plan: &Plan,
        target_tree: ObjectId,
    ) -> Result<Self> {
        let mut filtered = Vec::new();
        for (path, step) in &plan.steps {
            if let Action::Write(version) = step.action
                && version.detail.form == Form::Filtered
            {
                filtered.push(path);
            }
        }
        Ok(Self {
            objects,
            target_tree,
            present_rules: scanner.rules(objects.repo()),
            target_rules: Rules::in_tree(objects, target_tree, ATTRIBUTES_FILE, filtered)?,
            prepared: Prepared::new(),
            unflushed: Vec::new(),
            lfs_pointers: Vec::new(),
        })
    }

    fn write_all(&mut self, plan: &'a Plan, directory: &Path) -> Result<()> {
        let mut writes = Vec::new();
        for (path, step) in &plan.steps {
            if let Action::Write(version) = step.action {
                writes.push((path, version));
            }
        }
        // A filter may need one of the other files.
        writes.sort_by_key(|(_, version)| version.detail.form == Form::Filtered);

        let observer = &self.objects.repo().observer;
        let total = writes.len();
        for (done, (path, version)) in writes.into_iter().enumerate() {
            observer.progress(PROGRESS_LABEL, done, total);
            let file = directory.join(done.to_string());
            self.write_with_filter(path, version, &file)
                .with_context(|| format!("cannot restore '{path}', so nothing was changed"))?;
            self.prepared.insert(path, file);
        }
        observer.progress(PROGRESS_LABEL, total, total);
        Ok(())
    }

    fn write_with_filter(&mut self, path: &RepoPath, version: Version, file: &Path) -> Result<()> {
        let filter = self.filter_for(path, version)?;
        if version.detail.form == Form::Filtered
            && let Some(driver) = self.target_rules.filter_to_force(path)?
        {
            let redirected = FilterChoice {
                settings: filter_files::settings_for(self.objects.repo(), &driver, &self.prepared),
                ..filter.clone()
            };
            // A script may work only where it belongs. Then the one that is there now is tried.
            if !redirected.settings.is_empty()
                && self.write(path, version, &redirected, file).is_ok()
            {
                return Ok(());
            }
        }
        self.write(path, version, &filter, file)
    }

    fn filter_for(&mut self, path: &RepoPath, version: Version) -> Result<FilterChoice> {
        if version.detail.form != Form::Filtered {
            return Ok(FilterChoice::default());
        }
        // The target's own attributes say how its blob was made, and they may not be on disk yet.
        let in_target = self.target_rules.conversion(path)?;
        if in_target.is_filter() && in_target != self.present_rules.conversion(path)? {
            return Ok(FilterChoice {
                driver: self.target_rules.filter_to_force(path)?,
                attributes_from: Some(self.target_tree),
                ..FilterChoice::default()
            });
        }
        Ok(FilterChoice {
            driver: self.present_rules.filter_to_force(path)?,
            ..FilterChoice::default()
        })
    }

    /// Makes `file`, which is later to be moved to `path`.
    fn write(
        &mut self,
        path: &RepoPath,
        version: Version,
        filter: &FilterChoice,
        file: &Path,
    ) -> Result<()> {
        let objects = self.objects;
        let mut names = path.as_bytes().split_str("/");
        if names.any(|name| name.len() > MAX_NAME_BYTES) {
            bail!(Error::new(ErrorKind::Unsupported, "its name is too long"));
        }
        if blob::is_real_link(objects.repo(), version.entry)? {
            let link_target = objects.read_at_most(version.entry.id, Kind::Blob, MAX_LINK_BYTES)?;
            let kind = link::kind(objects, self.target_tree, path, &link_target);
            return disk::symlink(&link_target, file, kind);
        }
        disk::create_with(file, disk::PRIVATE, |out| {
            blob::write(objects, path, version, filter, out)
        })?;
        if version.detail.form == Form::Filtered && lfs::is_pointer_file(file) {
            self.lfs_pointers.push(path.clone());
        }
        let permissions = match version.entry.kind {
            EntryKind::Link => LINK_FILE_PERMISSIONS,
            _ => version.detail.permissions,
        };
        disk::set_permissions(file, permissions)?;
        self.unflushed.push(file.to_owned());
        Ok(())
    }
}

/// git-lfs succeeds without the content if it is told to skip a download, or to pass over one that fails.
fn report_pointers(repo: &Repo, paths: &[RepoPath]) {
    if paths.is_empty() {
        return;
    }
    let paths = listing(paths.iter().map(|path| format!("'{path}'")), 5);
    repo.observer.notice(&format!(
        "git-lfs gave only the LFS pointer of {paths}; for the content, run 'git lfs fetch --all' and restore again"
    ));
}

/// Refuses if a name must be added to or removed from a directory that cannot be written.
fn check_writable(repo: &Repo, plan: &Plan) -> Result<()> {
    let mut parents = BTreeSet::new();
    for (path, step) in &plan.steps {
        if !step.action.only_sets_mode() {
            parents.insert(path.parent());
        }
    }
    parents.extend(plan.rescues.keys().map(RepoPath::parent));
    parents.extend(plan.vacated.iter().map(RepoPath::parent));
    for parent in parents {
        let existing = deepest_existing_directory(repo, &parent)?;
        if !platform::is_writable(&existing) {
            let message = format!("the directory '{}' is not writable", existing.display());
            bail!(
                Error::new(ErrorKind::Io, message).hint(
                    "nothing was changed; make it writable, or leave it out with '-- :!PATH'"
                )
            );
        }
    }
    Ok(())
}

/// `directory` if it exists, and otherwise the one in which its first missing part would be made.
fn deepest_existing_directory(repo: &Repo, directory: &RepoPath) -> Result<PathBuf> {
    let mut existing = repo.workdir()?.to_owned();
    for part in directory.lineage().filter(|part| !part.is_empty()) {
        let deeper = repo.on_disk(&RepoPath::new(part))?;
        if !platform::is_directory(&deeper) {
            break;
        }
        existing = deeper;
    }
    Ok(existing)
}
