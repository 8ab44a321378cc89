//! Finding the files of checkpoints that hold the text. They are not changed, since a restore must be exact.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::hashtable::HashMap;

use crate::git::{Repo, commit, diff, tree};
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
        for linked in links::sessions(&links::of(repo, &checkpoints)) {
            if let Some(inner) = links::open(repo, &linked.path) {
                let inner_root = root.join(linked.path.as_bytes());
                self.add_at(&inner_root, &inner, &linked.name, eraser)
                    .with_context(|| format!("in '{}'", linked.path))?;
            }
        }
        Ok(())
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
            let has_it = match self.verdicts.get(&entry.id) {
                Some(verdict) => *verdict,
                None => eraser.is_in_blob(repo, entry.id)?,
            };
            self.verdicts.insert(entry.id, has_it);
            if has_it {
                paths.push(change.path);
            }
        }
        Ok(paths)
    }
}
