//! Which files a text comes from, and how much of it does.

use std::ops::Range;
use std::rc::Rc;

use super::names;

/// How much of a text belongs to the files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// Its `NAME=value` lines. The rest may be the output of other commands.
    Assignments,
    /// All but the lines that the agent has put around it.
    Everything,
}

#[derive(Clone, Debug)]
pub struct Scope {
    /// Absolute, or from the root of the working tree. They are unknown for a call from an earlier checkpoint.
    pub paths: Rc<[String]>,
    pub extent: Extent,
}

impl Scope {
    pub fn with_extent(&self, extent: Extent) -> Self {
        Self {
            paths: self.paths.clone(),
            extent,
        }
    }
}

/// A value, or a line with no name, that comes from a file.
pub struct Found {
    pub range: Range<usize>,
    /// The variable that has this value.
    pub name: Option<String>,
    /// It comes from one of these.
    pub paths: Rc<[String]>,
}

/// The files to look for, and the directory in which relative paths start.
#[derive(Clone)]
pub struct Selection<'a> {
    is_wanted: &'a dyn Fn(&str) -> bool,
    /// A quick test of whether a text could name a wanted file.
    may_be_named_in: fn(&[u8]) -> bool,
    directory: Rc<str>,
}

impl<'a> Selection<'a> {
    pub fn new(is_wanted: &'a dyn Fn(&str) -> bool) -> Self {
        Self {
            is_wanted,
            may_be_named_in: |_| true,
            directory: "".into(),
        }
    }

    /// It is quicker than `new`, for when all wanted files are `.env` or the like.
    pub fn of_secret_files(is_wanted: &'a dyn Fn(&str) -> bool) -> Self {
        Self {
            may_be_named_in: names::may_name_secret_file,
            ..Self::new(is_wanted)
        }
    }

    pub(super) fn may_be_named_in(&self, text: &str) -> bool {
        (self.may_be_named_in)(text.as_bytes())
    }

    pub(super) fn in_directory(&self, directory: &str) -> Self {
        Self {
            directory: names::joined(&self.directory, directory).into(),
            ..*self
        }
    }

    /// The path in full, if the file is wanted.
    pub(super) fn select(&self, path: &str) -> Option<String> {
        if path.is_empty() || path.contains('\n') {
            return None;
        }
        let path = names::joined(&self.directory, path);
        (self.is_wanted)(&path).then_some(path)
    }

    /// The scope of a text that is all from `path`, if the file is wanted.
    pub(super) fn whole_file(&self, path: &str) -> Option<Scope> {
        Some(Scope {
            paths: [self.select(path)?].into(),
            extent: Extent::Everything,
        })
    }
}
