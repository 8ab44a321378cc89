//! The file that is to be blamed, from a checkpoint or from the working tree.

use std::fs;
use std::rc::Rc;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use super::file::{self, Blob, MAX_FILE_SIZE};
use super::rename::renamed_from;
use crate::engine::since::Since;
use crate::engine::{Access, Preview, WorkingState, Workspace, capture_quickly};
use crate::git::diff::is_binary;
use crate::git::tree::{self, Entry};
use crate::git::{Objects, Repo};
use crate::model::{Checkpoint, Error, ErrorKind, RepoPath};
use crate::store::compare::{NestedReader, Side};

const WORKING_TREE: &str = "the working tree, apart from what is ignored or omitted";

pub struct TextFile {
    /// As git would store it.
    pub content: Vec<u8>,
    /// Its name in the checkpoint, which differs if it has been renamed since.
    pub saved_path: RepoPath,
    /// The file as a pull, a switch or the like has left it since the checkpoint.
    pub from_git: Option<Blob>,
}

pub fn at_checkpoint(
    repo: &Rc<Repo>,
    reader: &NestedReader,
    checkpoint: &Checkpoint,
    path: &RepoPath,
) -> Result<TextFile> {
    checkpoint.require_files()?;
    let place = reader.locate(repo, Side::of(checkpoint), path)?;
    let Some(blob) = Blob::at(&place, path)? else {
        bail!(no_such_file(path, &checkpoint.id()));
    };
    let content = blob.read()?;
    check_is_text(path, &content)?;
    Ok(TextFile {
        content,
        saved_path: path.clone(),
        from_git: None,
    })
}

/// The file as a checkpoint after `tip` would save it now.
pub fn on_disk(
    workspace: &Workspace,
    reader: &NestedReader,
    tip: &Checkpoint,
    path: &RepoPath,
) -> Result<TextFile> {
    tip.require_files()?;
    let workspace = workspace.in_session(&tip.session);
    // Only one file's content is needed, so the first scan keeps none.
    let mut scan = Scan::run(Preview::without_content(&workspace)?, path)?;
    let content = if scan.preview.repo().contains(scan.blob) {
        file::read(scan.preview.repo(), scan.blob)?
    } else if is_too_large(workspace.repo(), path) {
        bail!(file::too_large());
    } else if let Some(content) = read_verbatim(
        scan.preview.repo(),
        &path.relative_to(&scan.root),
        scan.blob,
    ) {
        file::check_lines(&content)?;
        content
    } else {
        // It is a link, or its line endings or a filter change it on the way into git.
        scan = Scan::run(Preview::new(&workspace)?, path)?;
        file::read(scan.preview.objects(), scan.blob)?
    };
    check_is_text(path, &content)?;

    let mut saved_path = path.clone();
    let saved = reader.locate(&workspace.repo, Side::of(tip), path)?;
    if saved.root == scan.root
        && saved.entry(path)?.is_none()
        && let Some(old_path) = renamed_from(
            scan.preview.objects(),
            saved.tree,
            scan.present.files.tree,
            &content,
        )?
    {
        saved_path = saved.root.join(old_path.as_bytes());
    }
    Ok(TextFile {
        content,
        saved_path,
        // The lines count as unsaved if git's part cannot be worked out.
        from_git: left_by_git(&workspace.repo, &scan, tip, path).unwrap_or_default(),
    })
}

fn left_by_git(
    repo: &Rc<Repo>,
    scan: &Scan,
    tip: &Checkpoint,
    path: &RepoPath,
) -> Result<Option<Blob>> {
    if !scan.root.is_root() {
        return Ok(None);
    }
    let objects = scan.preview.objects();
    match Since::new(objects, tip, &scan.present)?.unsaved_git_part()? {
        Some(part) => Blob::carried(repo, objects, part.tree, path),
        None => Ok(None),
    }
}

/// A scan of the innermost repository that has the file.
struct Scan {
    preview: Preview,
    /// Where that repository is in the outermost one.
    root: RepoPath,
    present: WorkingState,
    blob: ObjectId,
}

impl Scan {
    fn run(mut preview: Preview, path: &RepoPath) -> Result<Self> {
        let mut root = RepoPath::default();
        loop {
            let session = preview.current_session()?;
            let present = capture_quickly(&mut preview, &session)?;
            let tree = present.files.tree;
            let rest = path.relative_to(&root);
            let mut links = present.links.iter();
            if let Some(link) = links.find(|link| rest.is_within(&link.path) && rest != link.path) {
                let repo = preview.repo().open_nested(&link.path)?;
                preview =
                    preview.open_other(&Workspace::new(repo, Some(link.session.to_string())))?;
                root = root.join(link.path.as_bytes());
                continue;
            }
            let Some(entry) =
                tree::entry_at(preview.objects(), tree, &rest)?.filter(Entry::has_blob)
            else {
                bail!(no_such_file(path, WORKING_TREE));
            };
            return Ok(Self {
                preview,
                root,
                present,
                blob: entry.id,
            });
        }
    }
}

fn is_too_large(repo: &Repo, path: &RepoPath) -> bool {
    let Ok(location) = repo.on_disk(path) else {
        return false;
    };
    location
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.len() > MAX_FILE_SIZE)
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

pub fn no_such_file(path: &RepoPath, place: &str) -> Error {
    let message = format!("there is no file '{path}' in {place}");
    Error::new(ErrorKind::NotFound, message)
        .hint("'git checkpoint blame PATH --at ID' takes a file from a checkpoint or a commit")
}

pub fn check_is_text(path: &RepoPath, content: &[u8]) -> Result<()> {
    if is_binary(content) {
        bail!(
            Error::new(ErrorKind::Unsupported, format!("'{path}' is a binary file"))
                .hint("'git checkpoint list -- PATH' shows the checkpoints that changed it")
        );
    }
    Ok(())
}
