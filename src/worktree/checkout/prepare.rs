//! Making sure of a plan before it changes anything: that what it replaces is saved, and what it writes is at hand.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use xxhash_rust::xxh3::Xxh3;

use super::journal::{Operation, Work};
use super::plan::{Action, Plan, Step};
use crate::git::ObjectBuffer;
use crate::git::Objects;
use crate::git::tree::{Entry, EntryKind};
use crate::model::{RepoPath, Uid, refuse};
use crate::platform;
use crate::platform::{FileKind, disk};
use crate::worktree::details::{Detail, Form};
use crate::worktree::rules::{Conversion, Rules};
use crate::worktree::{Files, Scanner};

const STAGE: &str = "Preparing files";

struct Digester(Xxh3);

impl Write for Digester {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct WithCrlf<'a>(&'a mut dyn Write);

impl Write for WithCrlf<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .write_all(&bytes.replace("\n", "\r\n"))
            .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn digest_with(link: bool, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Uid> {
    let mut digester = Digester(Xxh3::with_seed(link.into()));
    fill(&mut digester).map(|()| Uid(digester.0.digest128()))
}

fn copy_from(mut from: impl Read, out: &mut dyn Write) -> Result<()> {
    Ok(io::copy(&mut from, out).map(drop)?)
}

/// A digest of the file or link at `path`. `None` if there is neither.
pub fn digest_of(path: &Path) -> Result<Option<Uid>> {
    match platform::try_lstat(path)?.map(|stat| stat.kind) {
        Some(FileKind::File) => {
            digest_with(false, |out| copy_from(platform::open_plain(path)?, out)).map(Some)
        }
        Some(FileKind::Symlink) => digest_with(true, |out| {
            Ok(out.write_all(&platform::to_bytes(path.read_link()?))?)
        })
        .map(Some),
        _ => Ok(None),
    }
}

fn write_blob(repo: &ObjectBuffer, id: ObjectId, form: Form, out: &mut dyn Write) -> Result<()> {
    if form != Form::Crlf {
        return repo.copy_blob(id, out);
    }
    repo.copy_blob(id, &mut WithCrlf(out))
}

fn is_real_link(repo: &ObjectBuffer, entry: Entry) -> Result<bool> {
    Ok(entry.kind == EntryKind::Link && repo.config_flag("core.symlinks", true)?)
}

/// The digest of what restoring `entry` would put on disk.
fn digest_of_blob(
    repo: &ObjectBuffer,
    path: &RepoPath,
    entry: Entry,
    form: Form,
    filter: Option<&str>,
) -> Result<Uid> {
    digest_with(is_real_link(repo, entry)?, |out| {
        if form != Form::Filtered {
            return write_blob(repo, entry.id, form, out);
        }
        let mut smudged = tempfile::tempfile()?;
        crate::git::filter::smudge(
            repo,
            path,
            entry.id,
            &crate::git::filter::FilterChoice {
                driver: filter.map(str::to_owned),
                attributes_from: None,
            },
            smudged.try_clone()?,
        )?;
        io::Seek::rewind(&mut smudged)?;
        copy_from(smudged, out)
    })
}

/// Whether the file at `path` is exactly what `entry` would restore.
pub fn holds(repo: &ObjectBuffer, path: &RepoPath, entry: Entry, form: Form) -> Result<bool> {
    let on_disk = digest_of(&repo.on_disk(path)?).ok().flatten();
    Ok(on_disk.is_some() && on_disk == digest_of_blob(repo, path, entry, form, None).ok())
}

impl Plan {
    /// Reads back what the present snapshot has for each file that is to go, and rescues those that it does not match.
    pub fn rescue_unsaved(&mut self, repo: &ObjectBuffer, scanner: &Scanner) -> Result<()> {
        let mut rules = Rules::on_disk(repo, scanner.rule_files());
        repo.flush()?;
        let (total, partial) = (self.steps.len(), repo.is_partial());
        for (done, (path, step)) in self.steps.iter_mut().enumerate() {
            repo.observer.progress("Checking files", done, total);
            if let Action::Write(entry, _) = step.action
                && !partial
            {
                repo.header(entry.id)
                    .with_context(|| format!("cannot restore '{path}', so nothing was changed"))?;
            }
            let replaced = step.existed && !matches!(step.action, Action::SetMode(_));
            let Some((entry, detail)) = step
                .saved
                .filter(|(_, detail)| replaced && detail.form != Form::Sparse)
            else {
                continue;
            };
            step.present =
                digest_of(&repo.on_disk(path)?).with_context(|| format!("cannot read '{path}'"))?;
            let filter = if detail.form == Form::Filtered {
                rules.filter_to_force(path)?
            } else {
                None
            };
            // A dry run keeps its new blobs where only git can read them.
            let checkable = detail.form == Form::Filtered || repo.is_durable();
            if checkable
                && step.present.is_some()
                && step.present
                    != digest_of_blob(repo, path, entry, detail.form, filter.as_deref()).ok()
            {
                let reason = if detail.form == Form::Filtered {
                    "its filter does not give it back"
                } else {
                    "it changed just now"
                };
                self.rescues.insert(path.clone(), reason.to_owned());
            }
        }
        repo.observer.progress("Checking files", total, total);
        Ok(())
    }

    /// Writes every new file into the state directory, so that applying the plan only has to rename.
    pub fn stage(
        &self,
        repo: &ObjectBuffer,
        scanner: &Scanner,
        target: &Files,
        rescue_to: PathBuf,
    ) -> Result<Work> {
        self.check_writable(repo)?;
        let directory = Work::staging_directory(repo);
        disk::remove_ours(&directory)?;
        disk::make_private_directory(&directory)?;
        let mut rules = Rules::on_disk(repo, scanner.rule_files());
        let is_filtered = |(_, step): &(&RepoPath, &Step)| {
            matches!(
                step.action,
                Action::Write(
                    _,
                    Detail {
                        form: Form::Filtered,
                        ..
                    }
                )
            )
        };
        let mut rules_then = Rules::in_tree(
            repo,
            target.tree,
            b".gitattributes",
            self.steps.iter().filter(is_filtered).map(|(path, _)| path),
        )?;
        let (mut operations, mut staged) = (Vec::new(), Vec::new());
        for (done, (path, step)) in self.steps.iter().enumerate() {
            repo.observer.progress(STAGE, done, self.steps.len());
            let replaces = step.present.filter(|_| !self.rescues.contains_key(path));
            let mut operation = Operation {
                path: path.clone(),
                replaces,
                ..Operation::default()
            };
            match &step.action {
                Action::Write(entry, detail) => {
                    let file = directory.join(done.to_string());
                    let (mut filter, mut attributes) = (None, None);
                    if detail.form == Form::Filtered {
                        // The target's own attributes say how its blob was made, and they may not be on disk yet.
                        let then = rules_then.conversion(path)?;
                        let differs = matches!(then, Conversion::Filter(_))
                            && then != rules.conversion(path)?;
                        filter = if differs { &mut rules_then } else { &mut rules }
                            .filter_to_force(path)?;
                        attributes = differs.then_some(target.tree);
                    }
                    write_file(
                        repo,
                        path,
                        (*entry, *detail),
                        (filter.as_deref(), attributes),
                        &file,
                    )
                    .with_context(|| format!("cannot restore '{path}', so nothing was changed"))?;
                    staged.extend((!is_real_link(repo, *entry)?).then(|| file.clone()));
                    operation.source = Some(Work::encode_source(repo, &file));
                }
                Action::Place(source) => operation.source = Some(Work::encode_source(repo, source)),
                Action::SetMode(permissions) => operation.permissions = Some(*permissions),
                Action::Remove => {}
            }
            operations.push(operation);
        }
        repo.observer
            .progress(STAGE, self.steps.len(), self.steps.len());
        disk::flush_all(&staged)?;
        disk::flush_all(&[directory])?;
        Ok(Work {
            rescue_to: Work::encode_source(repo, &rescue_to),
            rescues: self.rescues.keys().cloned().collect(),
            vacated: self.vacated.iter().rev().cloned().collect(),
            directory_modes: self.directory_modes.clone().into_iter().collect(),
            operations,
        })
    }

    fn check_writable(&self, repo: &ObjectBuffer) -> Result<()> {
        let changed = self
            .steps
            .iter()
            .filter(|(_, step)| !matches!(step.action, Action::SetMode(_)))
            .map(|(path, _)| path);
        let parents: BTreeSet<RepoPath> = changed
            .chain(self.rescues.keys())
            .chain(&self.vacated)
            .map(RepoPath::parent)
            .collect();
        for parent in parents {
            let mut existing = repo.workdir()?.to_owned();
            for part in parent.lineage().filter(|part| !part.is_empty()) {
                let deeper = repo.on_disk(&RepoPath::new(part))?;
                if !deeper.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                    break;
                }
                existing = deeper;
            }
            if !platform::is_writable(&existing) {
                bail!(
                    refuse(format!(
                        "the directory '{}' is not writable",
                        existing.display()
                    ))
                    .hint(
                        "nothing was changed; make it writable, or leave it out with '-- :!PATH'"
                    )
                );
            }
        }
        Ok(())
    }
}

fn write_file(
    repo: &ObjectBuffer,
    path: &RepoPath,
    (entry, detail): (Entry, Detail),
    (filter, attributes): (Option<&str>, Option<ObjectId>),
    file: &Path,
) -> Result<()> {
    if path
        .as_bytes()
        .split(|byte| *byte == b'/')
        .any(|name| name.len() > 255)
    {
        bail!("its name is too long");
    }
    if is_real_link(repo, entry)? {
        return disk::symlink(&repo.read_at_most(entry.id, Kind::Blob, 4096)?, file);
    }
    disk::create_with(file, disk::PRIVATE, |out| match detail.form {
        Form::Filtered => crate::git::filter::smudge(
            repo,
            path,
            entry.id,
            &crate::git::filter::FilterChoice {
                driver: filter.map(str::to_owned),
                attributes_from: attributes,
            },
            out.try_clone()?,
        ),
        form => write_blob(repo, entry.id, form, out),
    })?;
    disk::set_permissions(
        file,
        if entry.kind == EntryKind::Link {
            0o644
        } else {
            detail.permissions
        },
    )
}
