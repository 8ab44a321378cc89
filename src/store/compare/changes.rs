//! The paths that differ between two sides, from the root of the outermost repository.

use anyhow::Result;

use super::nested::{Inside, NestedChange, NestedReader, nested_changes};
use super::side::{Side, Sides};
use crate::git::Objects;
use crate::git::diff::{self, Change};
use crate::git::pathspec::Pathspec;
use crate::model::note::Omission;
use crate::model::{Changes, RepoPath};

/// Takes the changes in one nested repository, with the objects that they name.
pub type Visit<'a> = dyn FnMut(&dyn Objects, Vec<Change>) -> Result<()> + 'a;

pub struct Comparison<'a> {
    pub reader: &'a NestedReader,
    /// Those of the outermost repository.
    pub objects: &'a dyn Objects,
    pub sides: &'a Sides,
    pub paths: &'a Pathspec,
}

/// All that differs, in every repository.
pub struct Difference {
    /// In order of their paths.
    pub changes: Vec<Change>,
    /// The nested repositories that could not be compared.
    pub left_out: Vec<Omission>,
}

impl Comparison<'_> {
    pub fn difference(&self) -> Result<Difference> {
        self.collect(&mut |_, _| {})
    }

    /// As `difference`, with the size of the change.
    pub fn measure(&self) -> Result<Measured> {
        let mut size = Changes {
            files: 0,
            insertions: Some(0),
            deletions: Some(0),
        };
        let difference = self.collect(&mut |objects, changes| {
            size = sum(size, diff::measure(objects, changes));
        })?;
        Ok(Measured {
            changes: difference.changes,
            size,
        })
    }

    fn collect(&self, inspect: &mut dyn FnMut(&dyn Objects, &[Change])) -> Result<Difference> {
        let mut changes = diff::trees(self.objects, self.sides.old.tree, self.sides.new.tree)?;
        changes.retain(|change| self.paths.matches(&change.path));
        inspect(self.objects, &changes);
        let left_out = self.for_each_nested(&mut |objects, inner| {
            inspect(objects, &inner);
            changes.extend(inner);
            Ok(())
        })?;
        changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Difference { changes, left_out })
    }

    /// Visits each nested repository that differs, at any depth. Returns those that could not be compared.
    pub fn for_each_nested(&self, visit: &mut Visit) -> Result<Vec<Omission>> {
        let mut descent = Descent {
            reader: self.reader,
            paths: self.paths,
            left_out: Vec::new(),
        };
        descent.below(self.objects, self.sides, &RepoPath::default(), visit)?;
        Ok(descent.left_out)
    }
}

pub struct Measured {
    /// In order of their paths.
    pub changes: Vec<Change>,
    pub size: Changes,
}

/// The whole change from `old` to `new`. A nested repository that cannot be compared counts for nothing.
pub fn measure(
    reader: &NestedReader,
    objects: &dyn Objects,
    old: &Side,
    new: &Side,
) -> Result<Measured> {
    let sides = Sides {
        old: old.clone(),
        new: new.clone(),
    };
    let comparison = Comparison {
        reader,
        objects,
        sides: &sides,
        paths: &Pathspec::everything(),
    };
    comparison.measure()
}

/// Lines are counted only if they are in both.
fn sum(a: Changes, b: Changes) -> Changes {
    Changes {
        files: a.files + b.files,
        insertions: a.insertions.zip(b.insertions).map(|(a, b)| a + b),
        deletions: a.deletions.zip(b.deletions).map(|(a, b)| a + b),
    }
}

struct Descent<'a> {
    reader: &'a NestedReader,
    paths: &'a Pathspec,
    left_out: Vec<Omission>,
}

struct Compared {
    inside: Inside,
    /// With paths from the root of that repository.
    changes: Vec<Change>,
}

impl Descent<'_> {
    /// `root` is where the repository of `objects` is in the outermost one.
    fn below(
        &mut self,
        objects: &dyn Objects,
        sides: &Sides,
        root: &RepoPath,
        visit: &mut Visit,
    ) -> Result<()> {
        let nested = match nested_changes(objects, sides) {
            Ok(nested) => nested,
            Err(error) => {
                let reason = format!("{error:#}, so any nested repositories are not compared");
                self.left_out.push(Omission::new(root.clone(), reason));
                return Ok(());
            }
        };
        for change in nested {
            let root = root.join(change.path.as_bytes());
            if !self.paths.may_match_within(&root) {
                continue;
            }
            let mut compared = match self.compare(objects, sides, &change) {
                Ok(compared) => compared,
                Err(error) => {
                    self.left_out
                        .push(Omission::new(root, format!("{error:#}")));
                    continue;
                }
            };
            for change in &mut compared.changes {
                change.path = root.join(change.path.as_bytes());
            }
            compared
                .changes
                .retain(|change| self.paths.matches(&change.path));
            let inside = compared.inside;
            visit(inside.objects(), compared.changes)?;
            self.below(inside.objects(), &inside.sides, &root, visit)?;
        }
        Ok(())
    }

    fn compare(
        &self,
        objects: &dyn Objects,
        sides: &Sides,
        change: &NestedChange,
    ) -> Result<Compared> {
        let inside = self.reader.enter(objects.repo(), sides, change)?;
        let Sides { old, new } = &inside.sides;
        let changes = diff::trees(inside.objects(), old.tree, new.tree)?;
        Ok(Compared { inside, changes })
    }
}
