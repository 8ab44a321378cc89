//! The file that is to be blamed, from a checkpoint or from the working tree.

use std::fs;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use super::file::{self, MAX_FILE_SIZE};
use super::rename::renamed_from;
use crate::engine::{Access, Preview, Workspace, capture};
use crate::git::diff::is_binary;
use crate::git::{Objects, Repo, tree};
use crate::model::{Checkpoint, Error, ErrorKind, RepoPath};

const WORKING_TREE: &str = "the working tree, apart from what is ignored or omitted";

pub struct TextFile {
    /// As git would store it.
    pub content: Vec<u8>,
    /// Its name in the checkpoint, which differs if it has been renamed since.
    pub saved_path: RepoPath,
}

pub fn at_checkpoint(repo: &Repo, checkpoint: &Checkpoint, path: &RepoPath) -> Result<TextFile> {
    let Some(blob) = file::blob_at(repo, checkpoint.tree, path)? else {
        bail!(no_such_file(path, &checkpoint.id()));
    };
    let content = file::read(repo, blob)?;
    check_is_text(path, &content)?;
    Ok(TextFile {
        content,
        saved_path: path.clone(),
    })
}

/// The file as a checkpoint after `tip` would save it now.
pub fn on_disk(workspace: &Workspace, tip: &Checkpoint, path: &RepoPath) -> Result<TextFile> {
    let workspace = workspace.in_session(&tip.session);
    // Only one file's content is needed, so the first scan keeps none.
    let mut scan = Scan::run(Preview::without_content(&workspace)?, path)?;
    let content = if workspace.repo().contains(scan.blob) {
        file::read(workspace.repo(), scan.blob)?
    } else if let Some(content) = read_verbatim(workspace.repo(), path, scan.blob) {
        content
    } else {
        // It is a link, or its line endings or a filter change it on the way into git.
        scan = Scan::run(Preview::new(&workspace)?, path)?;
        file::read(scan.preview.objects(), scan.blob)?
    };
    check_is_text(path, &content)?;

    let mut saved_path = path.clone();
    if tree::entry_at(workspace.repo(), tip.tree, path)?.is_none()
        && let Some(old_path) = renamed_from(scan.preview.objects(), tip.tree, scan.tree, &content)?
    {
        saved_path = old_path;
    }
    Ok(TextFile {
        content,
        saved_path,
    })
}

/// A scan of the working tree that has found the file.
struct Scan {
    preview: Preview,
    tree: ObjectId,
    blob: ObjectId,
}

impl Scan {
    fn run(mut preview: Preview, path: &RepoPath) -> Result<Self> {
        let session = preview.current_session()?;
        let tree = capture(&mut preview, &session)?.files.tree;
        let Some(blob) = file::blob_at(preview.objects(), tree, path)? else {
            bail!(no_such_file(path, WORKING_TREE));
        };
        Ok(Self {
            preview,
            tree,
            blob,
        })
    }
}

/// The bytes of the file on disk, if they are exactly the content of `blob`.
fn read_verbatim(repo: &Repo, path: &RepoPath, blob: ObjectId) -> Option<Vec<u8>> {
    let location = repo.on_disk(path).ok()?;
    let metadata = location.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_SIZE {
        return None;
    }
    let content = fs::read(location).ok()?;
    if repo.hash_of(Kind::Blob, &content).ok()? != blob {
        return None;
    }
    Some(content)
}

fn no_such_file(path: &RepoPath, place: &str) -> Error {
    let message = format!("there is no file '{path}' in {place}");
    Error::new(ErrorKind::NotFound, message).hint(
        "--at ID blames a file as a checkpoint has it; for one in a nested repository, run this there",
    )
}

fn check_is_text(path: &RepoPath, content: &[u8]) -> Result<()> {
    if is_binary(content) {
        bail!(
            Error::new(ErrorKind::Unsupported, format!("'{path}' is a binary file"))
                .hint("'git checkpoint list -- PATH' shows the checkpoints that changed it")
        );
    }
    Ok(())
}
