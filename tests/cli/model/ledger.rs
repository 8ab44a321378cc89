//! What one clone owes its user, and collecting it by the commands that the manual gives.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::catalog::{Catalog, Entry};
use super::git_view::{Expectation, GitView, Item};
use super::shell::{Checked, Shell};
use super::world::{Place, probe, same_bytes};
use crate::support::*;

/// What a checkpoint must give back for as long as it may not be dropped.
pub struct Debt {
    pub holder: Entry,
    pub place: Place,
    pub files: Files,
    /// A word of its conversation.
    pub word: Option<String>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// The user made the checkpoint. `keep` and `maxAge` may drop it.
    Saved,
    /// A command replaced these files. The settings spare them for a hundred checkpoints, which no seed reaches.
    Replaced,
}

/// A file that a restore has moved aside. It is owed until it has come back.
struct Rescued {
    path: PathBuf,
    node: Node,
}

/// The command that reverses the latest change, and the files that it must bring back.
pub struct WayBack {
    pub place: Place,
    pub arguments: String,
    pub files: Files,
    /// The files that the change made, which must go again.
    pub added: Vec<PathBuf>,
    pub git: Expectation,
    /// The way ends when this checkpoint is allowed to go.
    pub needs: Entry,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Remover {
    User,
    Setting,
}

#[derive(Default)]
pub struct Ledger {
    pub debts: Vec<Debt>,
    rescued: Vec<Rescued>,
    /// It stands through every clean-up, until the user does something new in the clone.
    pub way_back: Option<WayBack>,
}

impl Ledger {
    /// Records files that a command has replaced, and fails unless each is somewhere that the user can get it from.
    /// The checkpoint that the command has `named` is tried first.
    pub fn owe(
        &mut self,
        shell: &mut Shell,
        place: Place,
        catalog: &Catalog,
        named: Option<&Entry>,
        mut files: Files,
    ) -> Checked {
        let is_rescued = |path: &PathBuf, node: &mut Node| place.has_rescued(shell, path, node);
        for (path, node) in files.extract_if(.., is_rescued) {
            self.rescued.push(Rescued { path, node });
        }
        let candidates = named.into_iter().chain(catalog.0.iter().rev());
        self.debts
            .extend(find_holders(shell, place, candidates, files)?);
        Ok(())
    }

    /// Forgives what `entry` held, which was allowed to go. A setting may drop less than the user may.
    pub fn forgive(&mut self, entry: &Entry, by: Remover) {
        let ends = |needed: &Entry, cause| {
            needed.uid == entry.uid && (by == Remover::User || cause == Cause::Saved)
        };
        self.debts.retain(|debt| !ends(&debt.holder, debt.cause));
        // Once the user has removed a restore, what it replaced is a checkpoint like any other.
        for debt in &mut self.debts {
            let holder = &debt.holder;
            let is_just_before =
                holder.session == entry.session && holder.number + 1 == entry.number;
            if by == Remover::User && is_just_before {
                debt.cause = Cause::Saved;
            }
        }
        self.way_back.take_if(|way| ends(&way.needs, way.cause));
    }

    pub fn forgive_rescued(&mut self) {
        self.rescued.clear();
    }

    pub fn forgive_path(&mut self, path: &str, session: Option<&str>) {
        for debt in &mut self.debts {
            if session.is_none_or(|session| debt.holder.session == session) {
                debt.files.remove(Path::new(path));
            }
        }
    }

    /// A rescued file must stay where it is until it is back in a worktree.
    pub fn check_rescued(&mut self, shell: &Shell, clone: usize) -> Checked {
        for Rescued { path, node } in std::mem::take(&mut self.rescued) {
            if Place::main(clone).has_rescued(shell, &path, &node) {
                self.rescued.push(Rescued { path, node });
                continue;
            }
            let is_back = |place: &Place| has_bytes(&place.files(shell), &path, &node);
            if ![Place::main(clone), Place::linked(clone)]
                .iter()
                .any(is_back)
            {
                return Err(format!(
                    "the rescued {} is gone",
                    describe(&Files::from([(path, node)]))
                ));
            }
        }
        Ok(())
    }

    /// Finds another holder for what each checkpoint held that has gone without leave.
    pub fn check_holders(&mut self, shell: &mut Shell, catalog: &Catalog) -> Checked {
        let is_gone = |debt: &mut Debt| catalog.by_uid(&debt.holder.uid).is_none();
        let orphans: Vec<Debt> = self.debts.extract_if(.., is_gone).collect();
        for debt in orphans {
            let place = existing(shell, debt.place);
            let gone = |fault| format!("{} went unasked, and {fault}", debt.holder.id);
            let candidates = catalog.0.iter().rev();
            for found in find_holders(shell, place, candidates, debt.files).map_err(gone)? {
                let cause = debt.cause;
                self.debts.push(Debt { cause, ..found });
            }
            if let Some(word) = &debt.word {
                let search = format!("git-checkpoint search {word}");
                if !shell.look(&place.directory(), &search)?.out.contains(word) {
                    return Err(gone(format!("no conversation has '{word}'")));
                }
            }
        }
        Ok(())
    }

    /// Runs the way back, and takes it back again.
    pub fn check_way_back(&self, shell: &mut Shell) -> Checked {
        let Some(way) = &self.way_back else {
            return Ok(());
        };
        probe(shell, way.place, |shell| {
            let start = GitView::read(shell, way.place)?;
            let output = shell.checkpoint(&way.place.directory(), &way.arguments)?;
            let files = way.place.files(shell);
            let mut missing = way.files.clone();
            missing.retain(|path, node| files.get(path) != Some(node));
            let left: BTreeSet<_> = way
                .added
                .iter()
                .filter(|path| files.contains_key(*path))
                .collect();
            if !missing.is_empty() || !left.is_empty() {
                let said = output.fault(&way.arguments);
                let missing = describe(&missing);
                return Err(format!(
                    "the way back does not bring back [{missing}], or leaves {left:?}: {said}"
                ));
            }
            let has_two_worktrees = Place::linked(way.place.clone).exists(shell);
            let is_excused = |item: &Item| {
                has_two_worktrees
                    && !output.json()["git_left"]
                        .as_array()
                        .is_none_or(Vec::is_empty)
                    && matches!(item, Item::Head | Item::Ref(_) | Item::Index(_))
            };
            let end = GitView::read(shell, way.place)?;
            way.git
                .check(&start, &end, is_excused)
                .map_err(|fault| format!("{fault}: {}", output.fault(&way.arguments)))?;
            if !way.git.is_empty() {
                shell.count("check: way back for git");
            }
            shell.count("check: way back");
            Ok(())
        })
    }
}

impl Debt {
    /// Restores what is owed, and takes that back again.
    pub fn collect(&self, shell: &mut Shell, catalog: &Catalog) -> Checked {
        let id = &catalog.by_uid(&self.holder.uid).unwrap().id;
        let place = existing(shell, self.place);
        probe(shell, place, |shell| {
            if let Some(word) = &self.word {
                let line = format!("git-checkpoint show {id} --conversation");
                if !shell.must(&place.directory(), &line)?.out.contains(word) {
                    return Err(format!("the conversation of {id} has lost '{word}'"));
                }
            }
            if self.files.is_empty() {
                return Ok(());
            }
            let restored = restore(shell, place, id, &self.files)?;
            let mut missing = self.files.clone();
            missing.retain(|path, node| !has_bytes(&restored, path, node));
            if !missing.is_empty() {
                return Err(format!("{id} no longer gives back {}", describe(&missing)));
            }
            shell.count("check: restore later");
            Ok(())
        })
    }
}

/// Restores `files` from each of the `candidates` in turn, until all have come back.
fn find_holders<'a>(
    shell: &mut Shell,
    place: Place,
    candidates: impl Iterator<Item = &'a Entry>,
    mut files: Files,
) -> Checked<Vec<Debt>> {
    let mut debts = Vec::new();
    for holder in candidates {
        if files.is_empty() {
            break;
        }
        let restored = probe(shell, place, |shell| {
            restore(shell, place, &holder.id, &files)
        })?;
        let is_back = |path: &PathBuf, node: &mut Node| has_bytes(&restored, path, node);
        let held: Files = files.extract_if(.., is_back).collect();
        if !held.is_empty() {
            shell.count("check: restore at once");
            debts.push(Debt {
                holder: holder.clone(),
                place,
                files: held,
                word: None,
                cause: Cause::Replaced,
            });
        }
    }
    if !files.is_empty() {
        return Err(format!("no checkpoint gives back {}", describe(&files)));
    }
    Ok(debts)
}

/// What was saved in a worktree that has been removed is owed in the main one.
fn existing(shell: &Shell, place: Place) -> Place {
    if place.exists(shell) {
        return place;
    }
    Place::main(place.clone)
}

/// Removes the paths of `files`, restores them from the checkpoint `id`, and returns what is then on disk.
fn restore(shell: &mut Shell, place: Place, id: &str, files: &Files) -> Checked<Files> {
    let paths: Vec<String> = files
        .keys()
        .map(|path| path.display().to_string())
        .collect();
    let paths = paths.join(" ");
    shell.run(&place.directory(), &format!("rm -rf {paths}"))?;
    shell.checkpoint(
        &place.directory(),
        &format!("restore {id} --force -- {paths}"),
    )?;
    Ok(place.files(shell))
}

pub fn has_bytes(files: &Files, path: &Path, node: &Node) -> bool {
    files.get(path).is_some_and(|found| same_bytes(found, node))
}

pub fn describe(files: &Files) -> String {
    let mut names = Vec::new();
    for (path, node) in files {
        let content = match node {
            Node::File(content, _) => String::from_utf8_lossy(content.trim_ascii()),
            Node::Link(target) => target.to_string_lossy(),
        };
        names.push(format!("{} ({content:?})", path.display()));
    }
    names.join(", ")
}
