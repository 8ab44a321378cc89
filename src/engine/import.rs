//! Making a checkpoint of a past conversation. It has no files, and belongs to no worktree.

use std::path::Path;

use anyhow::{Result, bail};
use gix::ObjectId;
use time::OffsetDateTime;

use super::masking::is_tracked;
use super::summary::SUMMARY_LENGTH;
use crate::conversation::readers::Readers;
use crate::conversation::{self, IngestOptions, Input, Masker, MaskerOptions, TextKind};
use crate::git::{ObjectBuffer, Objects};
use crate::model::checkpoint::now;
use crate::model::note::MAIN;
use crate::model::provenance::Provenance;
use crate::model::{
    Changes, Checkpoint, Error, ErrorKind, FORMAT_VERSION, Head, Kind, Name, Note, Uid,
};
use crate::secrets::Redactor;
use crate::store::imported::{self, Extent, IMPORTED};
use crate::store::{LockedSession, SessionLock};
use crate::worktree::Tracked;

/// What the imports of one thread share. The caller must hold the worktree's lock.
pub struct Importer<'a> {
    pub objects: &'a ObjectBuffer,
    pub redactor: &'a Redactor,
    pub digest_key: Uid,
}

/// Where a conversation is from.
pub struct Origin<'a> {
    pub native_id: &'a str,
    /// The root of the worktree that the agent was started in.
    pub root: &'a Path,
    pub extent: Extent,
    pub time: OffsetDateTime,
}

/// An imported checkpoint in the making, with its session locked.
pub struct Import<'a> {
    importer: &'a Importer<'a>,
    origin: Origin<'a>,
    session: LockedSession,
    note: Note,
    blobs: Vec<ObjectId>,
}

impl<'a> Import<'a> {
    pub fn begin(importer: &'a Importer<'a>, name: &Name, origin: Origin<'a>) -> Result<Self> {
        let repo = importer.objects.repo();
        let session = LockedSession::read(repo, SessionLock::acquire(repo, name)?)?;
        if session.tip_with_files().is_some() {
            bail!(changed_meanwhile(name));
        }
        Ok(Self {
            importer,
            origin,
            note: session.note.carried_forward(),
            session,
            blobs: Vec::new(),
        })
    }

    /// Stores what the conversation `name` has gained, and counts what that spent.
    pub fn ingest(&mut self, name: &str, input: &Input, readers: &Readers) -> Result<()> {
        let objects = self.importer.objects;
        let note = &mut self.note;
        let previous = note.conversations.get(name);
        let tracked = Tracked::new(objects);
        let options = IngestOptions {
            previous,
            redactor: self.importer.redactor,
            readers,
            digest_key: self.importer.digest_key,
            is_tracked: &|path| is_tracked(&tracked, path),
        };
        let mut new = conversation::ingest(objects, input, options)?;

        if name == MAIN {
            if previous.is_some_and(|previous| previous.segment != new.conversation.segment) {
                note.usage.segment = Default::default();
            }
            note.model = new.model.or(note.model.take());
            note.system_prompt_hash = new.system_prompt_hash.or(note.system_prompt_hash.take());
            // Some agents have the id only in the file's name.
            if new.conversation.native_session_id.is_none() {
                new.conversation.native_session_id = Some(self.origin.native_id.to_owned());
            }
        }
        if let Some(id) = &new.conversation.native_session_id {
            // A hook that goes on with the conversation must not count these tokens again.
            let usage = new.conversation.stats.usage.clone();
            note.usage.counted.insert(format!("{name}:{id}"), usage);
        }
        // The parts of a fork that other sessions have were spent there.
        if !name.starts_with("base-") {
            note.usage.add(&new.spent);
        }
        new.conversation.root = Some(self.origin.root.to_string_lossy().into_owned());
        note.conversations.insert(name.to_owned(), new.conversation);
        for tool in new.tools {
            if !note.tools_used.contains(&tool) {
                note.tools_used.push(tool);
            }
        }
        self.blobs.extend(new.blobs);
        Ok(())
    }

    /// Says that the main conversation goes on from the stored ones of these names, oldest first.
    pub fn continue_from(&mut self, names: &[String]) -> Result<()> {
        let blobs = conversation::continue_from(self.importer.objects, &mut self.note, names)?;
        self.blobs.extend(blobs);
        Ok(())
    }

    /// Says that a transcript has been left out, so that the next import reads the session again.
    pub fn set_incomplete(&mut self) {
        self.origin.extent = Extent::default();
    }

    /// Appends the checkpoint, unless the session has all of it already.
    pub fn finish(mut self, first_prompt: &str) -> Result<Option<Checkpoint>> {
        if !self.has_changes() {
            return Ok(None);
        }
        let checkpoint = self.checkpoint(first_prompt);
        let mut extents = imported::extents(&self.session.note);
        extents.insert(self.origin.native_id.to_owned(), self.origin.extent);
        let extents = serde_json::to_value(extents)?;
        self.note.unknown.set_own(checkpoint.uid, IMPORTED, extents);
        self.note.version = FORMAT_VERSION;
        self.note.id = checkpoint.uid;

        let objects = self.importer.objects;
        // Git knows the empty tree without an object, but other programs do not.
        objects.add(gix::object::Kind::Tree, Vec::new())?;
        let session = &mut self.session;
        if !session.append(objects, checkpoint, &self.note, &self.blobs)? {
            bail!(changed_meanwhile(session.name()));
        }
        Ok(session.tip.clone())
    }

    fn has_changes(&self) -> bool {
        let stored = &self.session.note.conversations;
        let mut conversations = self.note.conversations.iter();
        conversations.any(|(name, new)| stored.get(name).is_none_or(|old| !old.same_content(new)))
    }

    fn summary(&self, prompt: &str) -> String {
        let repo = self.importer.objects.repo();
        let redactor = self.importer.redactor;
        let tracked = Tracked::new(repo);
        let options = MaskerOptions {
            redactor,
            root: repo.root(),
            is_tracked: &|path| is_tracked(&tracked, path),
            digest_key: self.importer.digest_key,
        };
        let main = self.note.conversation();
        let mut masker = match main.and_then(|main| main.source.as_ref()) {
            Some(source) => Masker::resuming(options, &source.masking),
            None => Masker::new(options),
        };
        let masked = masker.text(TextKind::Prompt, prompt);
        redactor.text(&masked).one_line(SUMMARY_LENGTH).into_inner()
    }

    fn checkpoint(&self, first_prompt: &str) -> Checkpoint {
        let repo = self.importer.objects.repo();
        let tip = self.session.tip.as_ref();
        let number = tip.map_or(0, |tip| tip.highest) + 1;
        let earliest = tip.map_or(OffsetDateTime::UNIX_EPOCH, |tip| tip.time);
        let time = self.origin.time.min(now()).max(earliest);
        Checkpoint {
            // The session gives it its id, once it has encoded it.
            commit: repo.hash().null(),
            tree: repo.empty_tree(),
            remote: None,
            summary: self.summary(first_prompt),
            session: self.session.name().clone(),
            session_id: tip.map_or_else(Uid::random, |tip| tip.session_id),
            number,
            highest: number,
            uid: Uid::random(),
            kind: Kind::IMPORT,
            time: time
                .to_offset(time::UtcOffset::UTC)
                .truncate_to_microsecond(),
            label: None,
            head: Head::default(),
            worktree: Uid::default(),
            previous: tip.map(|tip| tip.commit),
            epoch: tip.map_or(0, |tip| tip.epoch),
            details: Uid::default(),
            turn: None,
            turn_number: None,
            selected_as_turn: false,
            changes: Changes::default(),
            provenance: Provenance::default(),
            turn_changes: None,
            from: None,
            to: None,
            scope: None,
            by: None,
            git_state: None,
            git_changes: 0,
            unknown: Vec::new(),
        }
    }
}

fn changed_meanwhile(session: &Name) -> Error {
    let message = format!("the session {session} has just been written to");
    Error::new(ErrorKind::Busy, message).hint("run the command again")
}
