//! A session's notes tree. It has a note for each checkpoint, and each blob that a note needs is attached to itself.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::hashtable::HashSet;
use gix::object::Kind;
use serde::Deserialize;

use super::address::Address;
use super::long_lists;
use super::notes_listing::Listing;
use crate::conversation::chunks;
use crate::git::diff::Change;
use crate::git::tree::{self, Entries, Entry, TreeEdit};
use crate::git::{ObjectBuffer, Objects, Repo, commit, refs};
use crate::model::note::{MAX_CONVERSATIONS, MAX_NOTE_SIZE, check_weight};
use crate::model::{Checkpoint, Error, ErrorKind, Note, RepoPath, Uid, check_version, text};

/// How many of a checkpoint's changed paths its note names.
pub const PATHS_IN_NOTE: usize = 200;

/// More than what a note says of the files can take: changed paths, samples of long lists, and nested repositories.
const ROOM_FOR_FILES: u64 = MAX_NOTE_SIZE / 4;

/// Fetched notes can have a blob of any size attached.
const MAX_ATTACHED_SIZE: u64 = 256 << 20;

/// The paths of `changes` that a note names.
pub fn paths_for_note(changes: &[Change]) -> Vec<RepoPath> {
    let named = changes.iter().take(PATHS_IN_NOTE);
    named.map(|change| change.path.clone()).collect()
}

pub struct Notes<'a> {
    repo: &'a Repo,
    root: Entries,
    /// The notes of a local session by their ids. They are listed only if a commit has none attached.
    by_id: OnceCell<BTreeMap<Uid, ObjectId>>,
}

impl<'a> Notes<'a> {
    pub fn open(repo: &'a Repo, address: &Address) -> Result<Self> {
        let root = read_root(repo, address)
            .with_context(|| format!("cannot read the notes of {address}"))?;
        Ok(Self {
            repo,
            root,
            by_id: OnceCell::new(),
        })
    }

    /// The notes in a commit of a notes ref. In a reftable, to read the ref again would take a subprocess.
    pub fn at_commit(repo: &'a Repo, notes_commit: ObjectId) -> Result<Self> {
        Ok(Self {
            repo,
            root: tree::read(repo, commit::tree(repo, notes_commit)?)?,
            by_id: OnceCell::new(),
        })
    }

    /// The note of one checkpoint.
    pub fn of(repo: &'a Repo, checkpoint: &Checkpoint) -> Result<Note> {
        Self::open(repo, &Address::of(checkpoint))?.read(checkpoint)
    }

    /// The blob attached to `object`, at whatever depth git has fanned the tree out to.
    pub fn attached(&self, object: ObjectId) -> Result<Option<ObjectId>> {
        let hex = object.to_string();
        let mut rest = hex.as_bytes();
        let mut subtree = None;
        while rest.len() > 2 {
            let entries: &Entries = subtree.as_ref().unwrap_or(&self.root);
            if let Some(entry) = entries.get(rest).filter(|entry| entry.has_blob()) {
                return Ok(Some(entry.id));
            }
            let (directory, below) = rest.split_at(2);
            let Some(entry) = entries.get(directory).filter(|entry| entry.is_tree()) else {
                break;
            };
            subtree = Some(tree::read(self.repo, entry.id)?);
            rest = below;
        }
        Ok(None)
    }

    /// After another tool has rewritten the commits, their notes are still attached to the old ones.
    fn blob_of(&self, checkpoint: &Checkpoint) -> Result<Option<ObjectId>> {
        let attached = self.attached(checkpoint.commit)?;
        if attached.is_some() || checkpoint.remote.is_some() {
            return Ok(attached);
        }
        let by_id = self.by_id.get_or_init(|| {
            let mut listing = Listing::default();
            listing.add_entries(self.repo, &self.root, &[]);
            listing.notes_by_id(self.repo)
        });
        Ok(by_id.get(&checkpoint.uid).copied())
    }

    /// `None` if the checkpoint has no note.
    pub fn try_read(&self, checkpoint: &Checkpoint) -> Result<Option<Note>> {
        let name = format!("the note of {}", checkpoint.id());
        let is_damaged = || format!("{name} is damaged");
        let Some(blob) = self.blob_of(checkpoint).with_context(is_damaged)? else {
            return Ok(None);
        };
        let data = self.repo.read_at_most(blob, Kind::Blob, MAX_NOTE_SIZE);
        let mut note = parse(&name, &data.with_context(is_damaged)?)?;
        if note.id != checkpoint.uid {
            bail!(damaged(format!("{name} belongs to another checkpoint")));
        }
        let is_attached = |list| self.attached(list).is_ok_and(|blob| blob == Some(list));
        long_lists::complete(self.repo, &mut note, &is_attached);
        Ok(Some(note))
    }

    pub fn read(&self, checkpoint: &Checkpoint) -> Result<Note> {
        let Some(note) = self.try_read(checkpoint)? else {
            let message = format!("the note of {} is missing", checkpoint.id());
            let notes_ref = Address::of(checkpoint).notes_ref();
            bail!(Error::new(ErrorKind::Damaged, message).hint(format!(
                "it belongs in {notes_ref}; 'git checkpoint fetch' gets both refs of a session"
            )));
        };
        Ok(note)
    }

    /// Adds to `blobs` all that `note` needs, so that a copy of it can keep them alive. It came from these notes.
    pub fn collect_blobs(
        &self,
        objects: &dyn Objects,
        note: &Note,
        blobs: &mut HashSet,
    ) -> Result<()> {
        for list in [note.exact.exceptions, note.dropped].into_iter().flatten() {
            blobs.insert(list.0);
        }
        let mut attachments = note.attachments();
        for conversation in note.conversations.values() {
            chunks::collect_blobs(objects, conversation, blobs)?;
            if conversation.earlier.is_some() {
                for segment in chunks::segments(objects, conversation)? {
                    attachments.extend(segment.attachments());
                }
            }
        }
        for attachment in attachments {
            // A fetched note could name any blob of this repository, and a push would then send it.
            if self.attached(attachment)? == Some(attachment) {
                blobs.insert(attachment);
            }
        }
        Ok(())
    }
}

/// Gives `read` the content of each blob in a session's notes tree: notes, chunks and lists.
pub fn read_attached(repo: &Repo, address: &Address, read: &mut dyn FnMut(&[u8])) -> Result<()> {
    let mut listing = Listing::default();
    listing.add_entries(repo, &read_root(repo, address)?, &[]);
    if let Some(tree) = listing.unreadable.first() {
        bail!(damaged(format!("the notes tree {tree} cannot be read")));
    }
    for blob in listing.attached.into_values() {
        read(&repo.read_at_most(blob, Kind::Blob, MAX_ATTACHED_SIZE)?);
    }
    Ok(())
}

fn read_root(repo: &Repo, address: &Address) -> Result<Entries> {
    match refs::read(repo, &address.notes_ref())? {
        Some(notes_commit) => tree::read(repo, commit::tree(repo, notes_commit)?),
        None => Ok(Entries::new()),
    }
}

/// The note in `blob`, as it is stored, whichever checkpoint it belongs to.
pub(super) fn read_blob(objects: &dyn Objects, blob: ObjectId) -> Result<Note> {
    let data = objects.read_at_most(blob, Kind::Blob, MAX_NOTE_SIZE)?;
    parse(&format!("the note {blob}"), &data)
}

/// The one field that every version of a note has.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

fn parse(name: &str, data: &[u8]) -> Result<Note> {
    check_weight(name, data)?;
    match serde_json::from_slice::<Note>(data) {
        Ok(note) if note.conversations.len() > MAX_CONVERSATIONS => {
            let message = format!("{name} has more than {MAX_CONVERSATIONS} conversations");
            bail!(Error::new(ErrorKind::TooLarge, message))
        }
        Ok(mut note) => {
            check_version(name, note.version.into())?;
            note.drop_foreign_own();
            Ok(note)
        }
        Err(error) => {
            // A later version may have changed a field's type, and that is no damage.
            if let Ok(versioned) = serde_json::from_slice::<Versioned>(data) {
                check_version(name, versioned.version)?;
            }
            bail!(damaged(format!("{name} is damaged: {error}")))
        }
    }
}

fn damaged(message: String) -> Error {
    Error::new(ErrorKind::Damaged, message).hint("'git checkpoint doctor' shows what is affected")
}

/// One entry of a notes tree.
#[derive(Clone)]
pub(super) struct Attachment {
    pub object: ObjectId,
    pub blob: ObjectId,
    /// If `blob` is a note, the blobs of its long lists. They are attached along with it.
    lists: Vec<ObjectId>,
}

impl Attachment {
    pub fn new(object: ObjectId, blob: ObjectId) -> Self {
        Self {
            object,
            blob,
            lists: Vec::new(),
        }
    }

    /// A blob attached to itself, which keeps it alive through `git gc` and `git notes prune`.
    pub fn of_itself(blob: ObjectId) -> Self {
        Self::new(blob, blob)
    }

    /// Adds the blob of `note`, to be attached to the checkpoint `commit`.
    pub fn of_note(objects: &ObjectBuffer, commit: ObjectId, note: &Note) -> Result<Self> {
        let shortened = long_lists::shorten(objects, note)?;
        let stored = shortened.as_ref().map_or(note, |short| &short.note);
        let mut json = serde_json::to_vec(stored)?;
        check_size(json.len() as u64)?;
        check_weight("the checkpoint's note", &json)?;
        json.push(b'\n');
        Ok(Self {
            object: commit,
            blob: objects.add(Kind::Blob, json)?,
            lists: shortened.map(|short| short.blobs).unwrap_or_default(),
        })
    }
}

/// Refuses a note that might pass its limit once it describes the files too.
pub fn check_room_for_files(note: &Note) -> Result<()> {
    check_size(serde_json::to_vec(note)?.len() as u64 + ROOM_FOR_FILES)
}

fn check_size(size: u64) -> Result<()> {
    if size >= MAX_NOTE_SIZE {
        let limit = text::size(MAX_NOTE_SIZE);
        let message = format!("the checkpoint's note would be larger than {limit}");
        bail!(
            Error::new(ErrorKind::TooLarge, message).hint("go on in a new session, with --session")
        );
    }
    Ok(())
}

/// Adds the notes tree that is `root` with the attachments.
pub(super) fn attach(
    objects: &ObjectBuffer,
    root: ObjectId,
    attachments: &[Attachment],
) -> Result<ObjectId> {
    let lists = attachments.iter().flat_map(|attachment| &attachment.lists);
    let lists: Vec<Attachment> = lists.copied().map(Attachment::of_itself).collect();
    let mut edits = Vec::new();
    for attachment in attachments.iter().chain(&lists) {
        let hex = attachment.object.to_string();
        edits.push(TreeEdit {
            path: RepoPath::new(format!("{}/{}", &hex[..2], &hex[2..])),
            entry: Some(Entry::blob(attachment.blob)),
        });
        // `git notes` may have flattened the tree, and it would join two notes of one object.
        edits.push(TreeEdit {
            path: RepoPath::new(hex),
            entry: None,
        });
    }
    tree::edit(objects, root, &edits)
}
