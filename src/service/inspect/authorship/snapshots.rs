//! Who wrote each line of the versions that checkpoints hold.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;

use super::database::{Database, EditId};
use super::edit::{Author, Edit, From, Step};
use super::line_map::WhiteSpace;
use super::source::Writer;
use crate::model::RepoPath;

/// The writers of so many lines take about 250 MB. More are worked out again when they are needed.
const MAX_REMEMBERED_LINES: usize = 16_000_000;

/// The edit that wrote a line.
#[derive(Clone, Copy, PartialEq)]
pub struct Written {
    pub edit: EditId,
    is_reformatted: bool,
}

/// One for each line of a version. `None` for a line that came from outside the steps that lead to it.
pub type Writers = Rc<Vec<Option<Written>>>;

pub struct Snapshots<'a> {
    pub database: &'a Database,
    pub white_space: WhiteSpace,
    edits: RefCell<HashMap<EditId, Rc<Edit>>>,
    writers: RefCell<HashMap<EditId, Writers>>,
}

impl<'a> Snapshots<'a> {
    pub fn new(database: &'a Database, white_space: WhiteSpace) -> Self {
        Self {
            database,
            white_space,
            edits: RefCell::default(),
            writers: RefCell::default(),
        }
    }

    pub fn edit(&self, id: EditId) -> Result<Rc<Edit>> {
        if let Some(edit) = self.edits.borrow().get(&id) {
            return Ok(edit.clone());
        }
        let edit = Rc::new(self.database.edit(id)?);
        self.edits.borrow_mut().insert(id, edit.clone());
        Ok(edit)
    }

    pub fn writer(&self, written: Written) -> Result<Writer> {
        let edit = self.edit(written.edit)?;
        if edit.details.author == Author::Unknown {
            return Ok(Writer::Unknown);
        }
        Ok(Writer::Step {
            step: edit.step.clone(),
            is_exact: !written.is_reformatted,
        })
    }

    /// The writers of the version `blob`, as of the first edit that made it. They are empty if none did.
    pub fn writers_of(&self, blob: ObjectId, path: &RepoPath) -> Result<Writers> {
        // The edits whose writers are still to be worked out, newest first.
        let mut chain = Vec::new();
        let mut writers = Writers::default();
        let mut next = self.database.first_with_result(blob, path)?;
        while let Some(id) = next {
            if let Some(known) = self.writers.borrow().get(&id) {
                writers = known.clone();
                break;
            }
            chain.push(id);
            next = self.edit_before(&*self.edit(id)?)?;
        }
        for id in chain.into_iter().rev() {
            writers = Rc::new(self.after_edit(id, &writers)?);
            let mut remembered = self.writers.borrow_mut();
            if remembered.len().saturating_mul(writers.len()) > MAX_REMEMBERED_LINES {
                remembered.clear();
            }
            remembered.insert(id, writers.clone());
        }
        Ok(writers)
    }

    /// The steps that took lines out of a file on its way from `old` to `new`, if steps lead from one to the other.
    pub fn steps_between(
        &self,
        old: ObjectId,
        new: Option<ObjectId>,
        path: &RepoPath,
    ) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        let mut next = match new {
            Some(new) => self.database.first_with_result(new, path)?,
            None => self.database.first_deletion(old, path)?,
        };
        while let Some(id) = next {
            let edit = self.edit(id)?;
            let writes = edit
                .details
                .runs(WhiteSpace::Ignored)
                .iter()
                .any(|run| matches!(run.from, From::Written | From::Git));
            if edit.details.author == Author::Step && !writes {
                steps.push(edit.step.clone());
            }
            if edit.before == Some(old) {
                return Ok(steps);
            }
            next = self.edit_before(&edit)?;
        }
        Ok(Vec::new())
    }

    /// The edit that made the version which `edit` started from. It is always an earlier one, so chains end.
    fn edit_before(&self, edit: &Edit) -> Result<Option<EditId>> {
        let Some(before) = edit.before else {
            return Ok(None);
        };
        match self.database.first_with_result(before, &edit.old_path)? {
            Some(id) if self.edit(id)?.time < edit.time => Ok(Some(id)),
            _ => Ok(None),
        }
    }

    fn after_edit(&self, id: EditId, before: &[Option<Written>]) -> Result<Vec<Option<Written>>> {
        let edit = self.edit(id)?;
        let old = |line: usize| before.get(line).copied().flatten();
        let mut own = None;
        if edit.details.author != Author::Other {
            own = Some(Written {
                edit: id,
                is_reformatted: false,
            });
        }
        let mut writers = Vec::new();
        for run in edit.details.runs(self.white_space) {
            let writer = match run.from {
                From::Kept(first) => {
                    writers.extend((first..first + run.lines).map(old));
                    continue;
                }
                From::Reformatted(line) => old(line).map(|written| Written {
                    is_reformatted: true,
                    ..written
                }),
                From::Written => own,
                From::OtherFile | From::Git => None,
            };
            writers.extend(std::iter::repeat_n(writer, run.lines));
        }
        Ok(writers)
    }
}
