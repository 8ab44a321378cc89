//! A session's notes tree: a note for each checkpoint, and each blob that the notes need attached to itself.

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::hashtable::HashSet;
use gix::object::Kind;

use super::Address;
use crate::conversation::chunks;
use crate::git::ObjectBuffer;
use crate::git::Objects;
use crate::git::Repo;
use crate::git::tree::{Entries, Entry};
use crate::model::note::MAX_NOTE_SIZE;
use crate::model::{Checkpoint, Note, RepoPath, refuse};

pub struct Notes<'a> {
    repo: &'a Repo,
    root: Entries,
}

impl<'a> Notes<'a> {
    pub fn open(repo: &'a Repo, address: &Address) -> Result<Self> {
        let read = || {
            let tree = repo
                .read_ref(&address.notes_ref())?
                .map(|commit| repo.commit_tree(commit))
                .transpose()?;
            repo.read_tree(tree.unwrap_or(repo.empty_tree()))
        };
        Ok(Self {
            repo,
            root: read().with_context(|| format!("cannot read the notes of {address}"))?,
        })
    }

    /// The note of one checkpoint.
    pub fn of(repo: &'a Repo, checkpoint: &Checkpoint) -> Result<Note> {
        Self::open(repo, &Address::of(checkpoint))?.read(checkpoint)
    }

    /// The blob attached to `object`, at whatever depth git has fanned the tree out to.
    pub fn attached(&self, object: ObjectId) -> Result<Option<ObjectId>> {
        let (hex, mut deeper) = (object.to_string(), None);
        for start in (0..hex.len() - 2).step_by(2) {
            let entries: &Entries = deeper.as_ref().unwrap_or(&self.root);
            if let Some(found) = entries
                .get(&hex.as_bytes()[start..])
                .filter(|entry| entry.has_blob())
            {
                return Ok(Some(found.id));
            }
            let Some(next) = entries
                .get(&hex.as_bytes()[start..start + 2])
                .filter(|entry| entry.is_tree())
            else {
                break;
            };
            deeper = Some(self.repo.read_tree(next.id)?);
        }
        Ok(None)
    }

    /// `None` if the checkpoint has no note.
    pub fn try_read(&self, checkpoint: &Checkpoint) -> Result<Option<Note>> {
        let what = format!("the note of {}", checkpoint.id());
        let damaged = || format!("{what} is damaged");
        let Some(blob) = self.attached(checkpoint.commit).with_context(damaged)? else {
            return Ok(None);
        };
        let data = self
            .repo
            .read_at_most(blob, Kind::Blob, MAX_NOTE_SIZE)
            .with_context(damaged)?;
        let note = serde_json::from_slice::<Note>(&data);
        let version =
            || serde_json::from_slice::<serde_json::Value>(&data).ok()?["version"].as_u64();
        crate::model::check_version(
            &what,
            note.as_ref()
                .map_or_else(|_| version().unwrap_or(0), |note| note.version.into()),
        )?;
        match note {
            Ok(note) if note.id == checkpoint.uid => Ok(Some(note)),
            Ok(_) => bail!(refuse(format!("{what} belongs to another checkpoint")).hint(DOCTOR)),
            Err(error) => bail!(refuse(format!("{}: {error}", damaged())).hint(DOCTOR)),
        }
    }

    pub fn read(&self, checkpoint: &Checkpoint) -> Result<Note> {
        let missing = || {
            refuse(format!("the note of {} is missing", checkpoint.id())).hint(format!(
                "it belongs in {}; 'git checkpoint fetch' gets both refs of a session",
                Address::of(checkpoint).notes_ref()
            ))
        };
        Ok(self.try_read(checkpoint)?.ok_or_else(missing)?)
    }
}

const DOCTOR: &str = "'git checkpoint doctor' shows what is affected";

/// `tree` with each blob attached to its object.
pub fn attach(
    repo: &ObjectBuffer,
    tree: ObjectId,
    notes: &[(ObjectId, ObjectId)],
) -> Result<ObjectId> {
    let mut edits = Vec::new();
    for (object, blob) in notes {
        let hex = object.to_string();
        edits.push((
            RepoPath::new(format!("{}/{}", &hex[..2], &hex[2..])),
            Some(Entry::blob(*blob)),
        ));
        // `git notes` may have flattened the tree, and it joins two notes of one object.
        edits.push((RepoPath::new(hex), None));
    }
    repo.edit_tree(tree, &edits)
}

pub fn stage_note(repo: &ObjectBuffer, note: &Note) -> Result<ObjectId> {
    let mut json = serde_json::to_vec(note)?;
    if json.len() as u64 >= MAX_NOTE_SIZE {
        bail!(
            refuse(format!(
                "the checkpoint's note would be larger than {}",
                crate::model::text::size(MAX_NOTE_SIZE)
            ))
            .hint("ignore the paths that 'git checkpoint status' lists as omitted")
        );
    }
    json.push(b'\n');
    repo.stage(Kind::Blob, json)
}

/// Adds to `blobs` all that `note` refers to.
pub fn blobs_of(repo: &Repo, note: &Note, blobs: &mut HashSet) -> Result<()> {
    blobs.extend(
        [note.exact.exceptions, note.dropped]
            .into_iter()
            .flatten()
            .map(|blob| blob.0),
    );
    note.conversations
        .values()
        .try_for_each(|conversation| chunks::collect_blobs(repo, conversation, blobs))
}
