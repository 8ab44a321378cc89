//! Writing a checkpoint as a commit object, and reading it back.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::{Commit, CommitRef, WriteTo};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::checkpoint::{Changes, Checkpoint, Head, Kind};
use super::error::{Error, ErrorKind};
use super::id::{Uid, parse_object_id, short};
use super::identity::Identity;
use super::name::Name;
use super::provenance::Provenance;
use super::text::one_line;
use super::trailers::{Invalid, TrailerReader, TrailerWriter};
use super::version::{FORMAT_VERSION, IMPORT_VERSION, check_version};

/// Each commit of a notes ref ends with this and the checkpoint commit that it was written for.
pub const NOTES_TRAILER: &str = "\nCheckpoint-Commit: ";
/// Each commit of an encrypted session's ref ends with this and the version of its layout.
pub const ENCRYPTION_TRAILER: &str = "\nCheckpoint-Encryption: ";

/// The message of each commit that holds a state of git.
pub const STATE_MESSAGE: &str = "Git's state at a checkpoint\n";

/// A longer subject is shortened when it is read.
const MAX_SUMMARY_LENGTH: usize = 1000;
/// A listing holds the trailers of many checkpoints at once.
const MAX_TRAILERS: usize = 100;
const MAX_TRAILERS_SIZE: usize = 8 << 10;

/// The commit object of `checkpoint`. Its first parent is the previous checkpoint. If `with_base`, the commit that
/// HEAD was at is a parent too.
pub fn encode(checkpoint: &Checkpoint, with_base: bool, identity: &Identity) -> Vec<u8> {
    let mut parents = Vec::from_iter(checkpoint.previous);
    if with_base
        && let Some(base) = checkpoint.head.commit
        && !parents.contains(&base)
    {
        parents.push(base);
    }
    let message = message_of(checkpoint);
    encode_commit(
        checkpoint.tree,
        parents,
        checkpoint.time,
        identity,
        &message,
    )
}

fn message_of(checkpoint: &Checkpoint) -> String {
    let mut trailers = TrailerWriter::new(&checkpoint.summary);
    let version = if checkpoint.has_files() {
        FORMAT_VERSION
    } else {
        IMPORT_VERSION
    };
    trailers.add("Version", version);
    trailers.add("Session", &checkpoint.session);
    trailers.add("Number", checkpoint.number);
    trailers.add("Kind", checkpoint.kind.as_str());
    trailers.add_optional("Label", checkpoint.label.as_ref());
    trailers.add("Time", checkpoint.created_at());
    trailers.add_optional("Base", checkpoint.head.commit);
    trailers.add_optional("Branch", checkpoint.head.branch.as_ref());
    trailers.add("Changes", checkpoint.changes);
    checkpoint.provenance.write(&mut trailers);
    trailers.add_optional("Turn", checkpoint.turn);
    trailers.add_optional("Turn-Changes", checkpoint.turn_changes);
    trailers.add_optional("Turn-Number", checkpoint.turn_number);
    trailers.add_optional("From", checkpoint.from);
    trailers.add_optional("To", checkpoint.to);
    trailers.add_optional("Scope", checkpoint.scope);
    trailers.add_optional("By", checkpoint.by);
    trailers.add_optional("Git-State", checkpoint.git_state);
    if checkpoint.git_changes > 0 {
        trailers.add("Git-Changes", checkpoint.git_changes);
    }
    trailers.add_optional("Previous", checkpoint.previous);
    trailers.add("Epoch", checkpoint.epoch);
    if checkpoint.highest > checkpoint.number {
        trailers.add("Highest", checkpoint.highest);
    }
    trailers.add("Id", checkpoint.uid);
    trailers.add("Session-Id", checkpoint.session_id);
    trailers.add("Worktree", checkpoint.worktree);
    trailers.add("Details", checkpoint.details);
    for trailer in &checkpoint.unknown {
        trailers.add(&trailer.key, &trailer.value);
    }
    trailers.into_message()
}

/// A commit object, dated in UTC.
pub fn encode_commit(
    tree: ObjectId,
    parents: impl IntoIterator<Item = ObjectId>,
    time: OffsetDateTime,
    identity: &Identity,
    message: &str,
) -> Vec<u8> {
    // Git does not accept a time before 1970.
    let seconds = time.unix_timestamp().max(0);
    let time = gix::date::Time::new(seconds, 0);
    let commit = Commit {
        tree,
        parents: parents.into_iter().collect(),
        author: identity.author.signature(time),
        committer: identity.committer.signature(time),
        encoding: None,
        message: message.into(),
        extra_headers: Vec::new(),
    };
    let mut data = Vec::new();
    commit
        .write_to(&mut data)
        .expect("the identity is valid, and writing to memory cannot fail");
    data
}

/// Whether the commit object `id` is a checkpoint, or a commit of a session's notes or git states.
pub fn is_ours(id: ObjectId, data: &[u8]) -> bool {
    data.contains_str(NOTES_TRAILER)
        || data.ends_with_str(STATE_MESSAGE)
        || matches!(decode(id, data), Ok(Some(_)))
}

/// Reads the commit object `id`. `None` means that some other tool wrote it.
pub fn decode(id: ObjectId, data: &[u8]) -> Result<Option<Checkpoint>> {
    let Ok(commit) = CommitRef::from_bytes(data, id.kind()) else {
        return Ok(None);
    };
    let message = commit.message.to_str_lossy();
    let Some((subject, last_paragraph)) = message.trim_end().rsplit_once("\n\n") else {
        return Ok(None);
    };
    let mut trailers = TrailerReader::new(last_paragraph);
    let Some(version) = trailers.number("Version") else {
        return Ok(None);
    };
    let Some(session_id) = trailers.take("Session-Id") else {
        return Ok(None);
    };
    let name = format!("checkpoint commit {}", short(id));
    let is_import = version == u64::from(IMPORT_VERSION)
        && TrailerReader::new(last_paragraph).take("Kind") == Some(Kind::IMPORT.as_str());
    if !is_import {
        check_version(&name, version)?;
    }
    if last_paragraph.len() > MAX_TRAILERS_SIZE || last_paragraph.lines().count() > MAX_TRAILERS {
        let message = format!("{name} has too many trailers, or too long ones");
        bail!(Error::new(ErrorKind::TooLarge, message));
    }
    match read_checkpoint(id, &commit, subject, session_id, trailers) {
        Ok(checkpoint) => Ok(Some(checkpoint)),
        Err(Invalid) => {
            let message = format!("{name} has missing or invalid trailers");
            bail!(Error::new(ErrorKind::Damaged, message))
        }
    }
}

fn read_checkpoint(
    id: ObjectId,
    commit: &CommitRef<'_>,
    subject: &str,
    session_id: &str,
    mut trailers: TrailerReader<'_>,
) -> Result<Checkpoint, Invalid> {
    // An id made with another hash function cannot name an object of this repository.
    let object_id = |hex: &str| parse_object_id(hex).filter(|other| other.kind() == id.kind());
    let number = trailers.number("Number").ok_or(Invalid)?;
    if number == 0 {
        return Err(Invalid);
    }
    Ok(Checkpoint {
        commit: id,
        tree: parse_object_id(commit.tree).ok_or(Invalid)?,
        remote: None,
        summary: one_line(subject, MAX_SUMMARY_LENGTH),
        session: trailers.required("Session", |text| Name::session(text).ok())?,
        session_id: Uid::parse(session_id).ok_or(Invalid)?,
        number,
        highest: trailers.number("Highest").unwrap_or(0).max(number),
        uid: trailers.required("Id", Uid::parse)?,
        kind: Kind::from_trailer(trailers.take("Kind").ok_or(Invalid)?),
        time: trailers.required("Time", |text| OffsetDateTime::parse(text, &Rfc3339).ok())?,
        label: trailers.optional("Label", |text| Name::parse(text, "label").ok())?,
        head: Head {
            commit: trailers.optional("Base", object_id)?,
            branch: trailers.take("Branch").map(str::to_owned),
        },
        worktree: trailers.required("Worktree", Uid::parse)?,
        previous: trailers.optional("Previous", object_id)?,
        epoch: trailers.number("Epoch").ok_or(Invalid)?,
        details: trailers.required("Details", Uid::parse)?,
        turn: trailers.number("Turn"),
        changes: trailers.required("Changes", Changes::parse)?,
        provenance: Provenance::read(&mut trailers),
        turn_changes: trailers.optional("Turn-Changes", Changes::parse)?,
        selected_as_turn: false,
        turn_number: trailers.take_if_understood("Turn-Number", |text| text.parse().ok()),
        from: trailers.optional("From", Uid::parse)?,
        to: trailers.optional("To", Uid::parse)?,
        scope: trailers.take_if_understood("Scope", |text| text.parse().ok()),
        by: trailers.take_if_understood("By", |text| text.parse().ok()),
        git_state: trailers.take_if_understood("Git-State", Uid::parse),
        git_changes: trailers.number("Git-Changes").unwrap_or(0),
        unknown: trailers.into_unknown(),
    })
}
