//! Attaching git-ai's notes to commits. They go into one commit of `refs/notes/ai`, by compare-and-swap.

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;
use schemars::JsonSchema;
use serde::Serialize;

use super::git_ai::{self, AuthorshipNote};
use crate::engine::{self, Access, Workspace};
use crate::git::refs::{self, RefMove};
use crate::git::tree::{self, Entry, TreeEdit};
use crate::git::{ObjectBuffer, Objects, Repo, commit, identity};
use crate::model::checkpoint::now;
use crate::model::commit::encode_commit;
use crate::model::{BlobId, RepoPath};

const NOTES_REF: &str = "refs/notes/ai";
const MESSAGE: &str = "Notes added by 'git checkpoint export'";

/// Git adds a level of directories each time that the notes grow 256 times, so it never comes to more.
const MAX_FANOUT: usize = 4;
/// The depth at which git-ai puts a note.
const USUAL_FANOUT: usize = 1;
const MAX_NOTE_SIZE: u64 = 64 << 20;

#[derive(Serialize, JsonSchema)]
pub struct WrittenNotes {
    pub notes_ref: String,
    /// Oldest first.
    pub commits: Vec<NotedCommit>,
}

#[derive(Serialize, JsonSchema)]
pub struct NotedCommit {
    pub commit: BlobId,
    pub outcome: NoteOutcome,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoteOutcome {
    Written,
    /// It has this very note.
    Unchanged,
    /// A note would say nothing, so none was written.
    NoAgentLines,
    /// It has a note that another tool or a person wrote or changed.
    KeptForeign,
    /// It has a note of ours that explains more lines, as when sessions have been pruned or not fetched.
    KeptFuller,
}

pub fn write(workspace: &Workspace, notes: &[AuthorshipNote]) -> Result<WrittenNotes> {
    let repo = workspace.repo();
    let transaction = engine::begin(workspace)?;
    let objects = transaction.objects();
    loop {
        let parent = refs::read(repo, NOTES_REF)?;
        let root = match parent {
            Some(parent) => commit::tree(repo, parent)?,
            None => repo.empty_tree(),
        };
        let plan = plan(objects, root, notes)?;
        if plan.edits.is_empty() || commit_notes(objects, parent, root, &plan.edits)? {
            return Ok(WrittenNotes {
                notes_ref: NOTES_REF.to_owned(),
                commits: plan.commits,
            });
        }
    }
}

#[derive(Default)]
struct Plan {
    commits: Vec<NotedCommit>,
    edits: Vec<TreeEdit>,
}

fn plan(objects: &ObjectBuffer, root: ObjectId, notes: &[AuthorshipNote]) -> Result<Plan> {
    let repo = objects.repo();
    let mut plan = Plan::default();
    for note in notes {
        let present = present_notes(repo, root, note.commit.0)?;
        let outcome = decide(repo, note, &present)?;
        if outcome == NoteOutcome::Written {
            let path = match present.first() {
                Some(earlier) => earlier.path.clone(),
                None => note_path(note.commit.0, USUAL_FANOUT),
            };
            let blob = objects.add(Kind::Blob, note.text.clone().into_bytes())?;
            let entry = Some(Entry::blob(blob));
            plan.edits.push(TreeEdit { path, entry });
        }
        plan.commits.push(NotedCommit {
            commit: note.commit,
            outcome,
        });
    }
    Ok(plan)
}

struct PresentNote {
    path: RepoPath,
    entry: Entry,
}

/// A commit may have notes at several depths, which git shows joined.
fn present_notes(repo: &Repo, root: ObjectId, commit: ObjectId) -> Result<Vec<PresentNote>> {
    let mut present = Vec::new();
    for fanout in 0..=MAX_FANOUT {
        let path = note_path(commit, fanout);
        if let Some(entry) = tree::entry_at(repo, root, &path)? {
            present.push(PresentNote { path, entry });
        }
    }
    Ok(present)
}

/// The commit's id, with a slash after each of its first `fanout` bytes.
fn note_path(commit: ObjectId, fanout: usize) -> RepoPath {
    let mut path = commit.to_string();
    for level in (1..=fanout).rev() {
        path.insert(2 * level, '/');
    }
    RepoPath::new(path)
}

fn decide(repo: &Repo, note: &AuthorshipNote, present: &[PresentNote]) -> Result<NoteOutcome> {
    let blob = match present {
        [] if note.lines == 0 => return Ok(NoteOutcome::NoAgentLines),
        [] => return Ok(NoteOutcome::Written),
        [only] if only.entry.has_blob() => only.entry.id,
        _ => return Ok(NoteOutcome::KeptForeign),
    };
    let text = repo.read_at_most(blob, Kind::Blob, MAX_NOTE_SIZE)?;
    if text == note.text.as_bytes() {
        return Ok(NoteOutcome::Unchanged);
    }
    let Some(earlier) = git_ai::recognise(&text) else {
        return Ok(NoteOutcome::KeptForeign);
    };
    // Git copies a note to an amended commit if it is set to, and its line numbers are then out of date.
    let is_of_this_commit = earlier.commit == note.commit.0;
    if is_of_this_commit && earlier.lines > note.lines {
        return Ok(NoteOutcome::KeptFuller);
    }
    Ok(NoteOutcome::Written)
}

/// Returns false if another program has moved the ref from `parent`.
fn commit_notes(
    objects: &ObjectBuffer,
    parent: Option<ObjectId>,
    root: ObjectId,
    edits: &[TreeEdit],
) -> Result<bool> {
    let repo = objects.repo();
    let tree = tree::edit(objects, root, edits)?;
    let user = identity::of_user(repo);
    let data = encode_commit(tree, parent, now(), &user, &format!("{MESSAGE}\n"));
    let notes_commit = objects.add(Kind::Commit, data)?;
    objects.flush()?;
    let update = RefMove {
        name: NOTES_REF.to_owned(),
        from: parent.map(BlobId),
        to: Some(BlobId(notes_commit)),
    };
    match refs::move_with_message(repo, &[&update], MESSAGE) {
        Ok(()) => Ok(true),
        Err(_) if refs::read(repo, NOTES_REF)? != parent => Ok(false),
        Err(error) => Err(error.context(format!("cannot update {NOTES_REF}"))),
    }
}
