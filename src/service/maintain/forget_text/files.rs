//! Finding the files of checkpoints that hold the text. They are not changed, since a restore must be exact.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::hashtable::HashMap;

use crate::git::{Objects, Repo, commit, diff, tree};
use crate::git_state::{log, precious};
use crate::model::{Checkpoint, History, Name, RepoPath};
use crate::secrets::Eraser;
use crate::service::maintain::links;
use crate::store::Address;

#[derive(Default)]
pub struct FileSearch {
    /// From the root of the outermost repository.
    pub found: BTreeSet<RepoPath>,
    /// Whether each blob that has been read holds it.
    verdicts: HashMap<ObjectId, bool>,
}

impl FileSearch {
    pub fn add_session(&mut self, repo: &Repo, session: &Name, eraser: &Eraser) -> Result<()> {
        self.add_at(&RepoPath::default(), repo, session, eraser)
    }

    /// `root` is where `repo` is in the outermost repository.
    fn add_at(
        &mut self,
        root: &RepoPath,
        repo: &Repo,
        session: &Name,
        eraser: &Eraser,
    ) -> Result<()> {
        let Some(tip) = Address::local(session).tip(repo)? else {
            return Ok(());
        };
        let checkpoints = repo.oldest_first(&tip)?;
        let mut previous = None;
        for checkpoint in &checkpoints {
            for path in self.new_files_with_it(repo, previous, checkpoint, eraser)? {
                self.found.insert(root.join(path.as_bytes()));
            }
            previous = Some(checkpoint);
        }
        self.add_git_states(repo, session, eraser)?;
        for linked in links::sessions(&links::of(repo, &checkpoints)) {
            if let Some(inner) = links::open(repo, &linked.path) {
                let inner_root = root.join(linked.path.as_bytes());
                self.add_at(&inner_root, &inner, &linked.name, eraser)
                    .with_context(|| format!("in '{}'", linked.path))?;
            }
        }
        Ok(())
    }

    /// Adds the files that have it where they were staged, or in their precious copies.
    fn add_git_states(&mut self, repo: &Repo, session: &Name, eraser: &Eraser) -> Result<()> {
        let mut versions_read = HashSet::new();
        for entry in log::walk(repo, session).flatten() {
            for (path, stages) in entry.state.staged(repo)? {
                for stage in stages
                    .iter()
                    .filter(|stage| stage.has_blob() && repo.contains(stage.id.0))
                {
                    if self.is_in_blob(repo, stage.id.0, eraser)? {
                        self.found.insert(path.clone());
                    }
                }
            }
            for (path, version) in entry.state.precious {
                let read = || std::fs::read(precious::copy_of(repo, session, version));
                if versions_read.insert((path.clone(), version.digest))
                    && read().is_ok_and(|copy| eraser.is_in_file(&copy))
                {
                    self.found.insert(path);
                }
            }
        }
        Ok(())
    }

    fn is_in_blob(&mut self, repo: &Repo, id: ObjectId, eraser: &Eraser) -> Result<bool> {
        let verdict = match self.verdicts.get(&id) {
            Some(verdict) => *verdict,
            None => eraser.is_in_blob(repo, id)?,
        };
        self.verdicts.insert(id, verdict);
        Ok(verdict)
    }

    /// A file that is as the project's own commit has it does not count.
    fn new_files_with_it(
        &mut self,
        repo: &Repo,
        previous: Option<&Checkpoint>,
        checkpoint: &Checkpoint,
        eraser: &Eraser,
    ) -> Result<Vec<RepoPath>> {
        let base_tree = commit::tree_or_empty(repo, checkpoint.head.commit);
        let previous_tree = previous.map_or(base_tree, |previous| previous.tree);
        let mut paths = Vec::new();
        for change in diff::trees(repo, previous_tree, checkpoint.tree)? {
            let Some(entry) = change.new.filter(|entry| entry.has_blob()) else {
                continue;
            };
            let committed = tree::entry_at(repo, base_tree, &change.path)?;
            if committed.is_some_and(|committed| committed.id == entry.id) {
                continue;
            }
            if self.is_in_blob(repo, entry.id, eraser)? {
                paths.push(change.path);
            }
        }
        Ok(paths)
    }
}
