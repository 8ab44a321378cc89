//! From the arguments of `diff` to the two states that it compares.

use anyhow::{Result, bail};

use super::diff_operands::{Operand, Range, with_path_hint};
use super::others::describe_overlap;
use crate::engine::work::{Others, Work};
use crate::engine::{Workspace, changes};
use crate::git::index_tree::IndexTree;
use crate::git::{ObjectBuffer, Repo};
use crate::model::provenance::describe_actions;
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::store::compare::{Side, Sides};

/// What the first argument is compared with.
#[derive(Clone, Copy)]
pub(super) enum Against<'a> {
    /// Nothing was named.
    Usual,
    Named(&'a str),
    WorkingTree,
    Index,
}

pub(super) struct Compared {
    pub sides: Sides,
    /// The names of the sides, as `DiffReport` has them.
    pub from: Option<String>,
    pub to: Option<String>,
    pub others: Others,
    /// It has the trees and files that no checkpoint has.
    pub objects: ObjectBuffer,
}

impl Compared {
    pub fn find(workspace: &Workspace, id: Option<&str>, against: Against) -> Result<Self> {
        let first = match (id, against) {
            (Some(text), _) => {
                let explain = |error| with_path_hint(error, text);
                if let Some(range) = Range::parse(workspace, text).map_err(explain)? {
                    return Self::of_range(workspace, &range, against);
                }
                Operand::resolve(workspace, text).map_err(explain)?
            }
            (None, Against::Index) => Operand::head(workspace)?,
            (None, _) => Operand::Checkpoint(Box::new(workspace.resolve(None)?)),
        };
        match (against, &first) {
            (Against::Usual, Operand::Checkpoint(checkpoint)) => {
                Self::own_change(workspace, checkpoint)
            }
            (Against::Usual | Against::WorkingTree, _) => Self::with_files(workspace, &first),
            (Against::Index, _) => Self::with_index(workspace, &first),
            (Against::Named(other), _) => {
                let second = Operand::resolve(workspace, other);
                let second = second.map_err(|error| with_path_hint(error, other))?;
                Self::between(workspace, &first, &second)
            }
        }
    }

    fn of_range(workspace: &Workspace, range: &Range, against: Against) -> Result<Self> {
        if !matches!(against, Against::Usual) {
            bail!(
                Error::new(ErrorKind::Usage, "a range names both sides")
                    .hint("leave out the second argument, --worktree and --cached")
            );
        }
        Self::between(workspace, &range.old, &range.new)
    }

    fn between(workspace: &Workspace, old: &Operand, new: &Operand) -> Result<Self> {
        let objects = ObjectBuffer::scratch(workspace.repo.clone());
        let mut compared = Self::starting_at(old, new.side()?, objects)?;
        compared.to = Some(new.name());
        Ok(compared)
    }

    fn with_files(workspace: &Workspace, old: &Operand) -> Result<Self> {
        let session = match old {
            Operand::Checkpoint(checkpoint) => checkpoint.session.clone(),
            Operand::Revision(_) => {
                workspace.repo.workdir()?;
                match workspace.requesting(None).current()? {
                    Some(current) => current,
                    None => workspace.fresh_name(None)?,
                }
            }
        };
        let present = changes::working_tree(workspace.repo.clone(), &session)?;
        Self::starting_at(old, present.side, present.objects)
    }

    fn with_index(workspace: &Workspace, old: &Operand) -> Result<Self> {
        workspace.repo.workdir()?;
        let objects = ObjectBuffer::scratch(workspace.repo.clone());
        let committed = Operand::head(workspace)?.side()?.tree;
        let index = IndexTree::read(&objects, committed)?;
        Self::starting_at(old, Side::committed(index.tree), objects)
    }

    fn starting_at(old: &Operand, new: Side, objects: ObjectBuffer) -> Result<Self> {
        Ok(Self {
            sides: Sides {
                old: old.side()?,
                new,
            },
            from: Some(old.name()),
            to: None,
            others: Others::default(),
            objects,
        })
    }

    fn own_change(workspace: &Workspace, checkpoint: &Checkpoint) -> Result<Self> {
        let repo = workspace.repo();
        if let Err(no_files) = checkpoint.require_files() {
            repo.observer.notice(&no_files.to_string());
        }
        let objects = ObjectBuffer::scratch(workspace.repo.clone());
        let work = Work::of(repo, checkpoint)?;
        let others = work.others(&objects)?;
        let sides = work.sides(&objects)?;
        mention_others(repo, checkpoint, &sides, &others);
        Ok(Self {
            from: sides.old.checkpoint().map(Checkpoint::id),
            to: sides.new.checkpoint().map(Checkpoint::id),
            sides,
            others,
            objects,
        })
    }
}

fn mention_others(repo: &Repo, checkpoint: &Checkpoint, sides: &Sides, others: &Others) {
    let id = checkpoint.id();
    if !others.git.is_empty()
        && let Some(start) = sides.old.checkpoint()
    {
        repo.observer.notice(&format!(
            "{id}: {}; what that changed is left out, and 'git checkpoint diff {} {id}' shows it all",
            describe_actions(&others.git),
            start.id()
        ));
    }
    if let Some(overlap) = describe_overlap(checkpoint, others) {
        repo.observer.notice(&format!("{id}: {overlap}"));
    }
}
