//! Telling a submodule from any other repository inside a working tree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gix::index::entry::Mode;

use crate::model::RepoPath;

/// Where a nested repository is in the one that it was opened from.
#[derive(Clone)]
pub struct Nesting {
    outer: Arc<Submodules>,
    path: RepoPath,
}

impl Nesting {
    pub fn new(outer: Arc<Submodules>, path: RepoPath) -> Self {
        Self { outer, path }
    }

    /// Whether it is a submodule, and so is each repository between it and the outermost.
    pub fn is_submodule(&self) -> bool {
        let above = self.outer.nesting.as_ref();
        above.is_none_or(Self::is_submodule) && self.outer.contains(&self.path)
    }

    pub fn path_from_outermost(&self) -> RepoPath {
        match &self.outer.nesting {
            Some(above) => above.path_from_outermost().join(self.path.as_bytes()),
            None => self.path.clone(),
        }
    }
}

/// The paths that a working tree has both in `.gitmodules` and as a gitlink in its index. They are read on first use.
pub struct Submodules {
    root: PathBuf,
    index: PathBuf,
    hash: gix::hash::Kind,
    /// That of the working tree itself.
    nesting: Option<Nesting>,
    paths: OnceLock<BTreeSet<RepoPath>>,
}

impl Submodules {
    pub fn new(
        root: &Path,
        git_dir: &Path,
        hash: gix::hash::Kind,
        nesting: Option<Nesting>,
    ) -> Self {
        Self {
            root: root.to_owned(),
            index: git_dir.join("index"),
            hash,
            nesting,
            paths: OnceLock::new(),
        }
    }

    fn contains(&self, path: &RepoPath) -> bool {
        let paths = self.paths.get_or_init(|| self.read().unwrap_or_default());
        paths.contains(path)
    }

    /// `None` if either file cannot be read. Nothing then counts as a submodule.
    fn read(&self) -> Option<BTreeSet<RepoPath>> {
        let gitmodules = self.root.join(".gitmodules");
        // Reading a pipe would never end.
        if !gitmodules.is_file() {
            return None;
        }
        let declared = paths_in_gitmodules(&fs::read(gitmodules).ok()?)?;
        let skip_checksum = true;
        let index =
            gix::index::File::at(&self.index, self.hash, skip_checksum, Default::default()).ok()?;
        let mut paths = BTreeSet::new();
        for path in declared {
            let stages = index.entry_range(path.as_bstr()).unwrap_or_default();
            if index.entries()[stages]
                .iter()
                .any(|entry| entry.mode == Mode::COMMIT)
            {
                paths.insert(path);
            }
        }
        Some(paths)
    }
}

/// The paths that the text of a `.gitmodules` file names. `None` if it is malformed.
pub fn paths_in_gitmodules(text: &[u8]) -> Option<Vec<RepoPath>> {
    let file = gix::submodule::File::from_bytes(text, None, &Default::default()).ok()?;
    let paths = file.names().filter_map(|name| file.path(name).ok());
    Some(paths.map(|path| RepoPath::new(path.to_vec())).collect())
}
