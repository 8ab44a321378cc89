//! The text of a conversation file that surrounds its records.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use serde_json::Value;

use super::damage::OrDamaged;
use super::limits::{MAX_STORED_RECORD_SIZE, MAX_WEIGHT};
use crate::git::{ObjectBuffer, Objects};
use crate::model::conversation::Layout;
use crate::model::{BlobId, Error, ErrorKind, json};

/// Stands between the head and the tail in the blob. JSON cannot contain it.
const SEPARATOR: &[u8] = b"\0";

#[derive(Debug, Default)]
pub struct Envelope {
    /// The text before the records.
    pub head: Vec<u8>,
    /// The text after the records.
    pub tail: Vec<u8>,
}

impl Envelope {
    /// The envelope that `layout` names, or an empty one.
    pub fn read(objects: &dyn Objects, layout: &Layout) -> Result<Self> {
        let Some(BlobId(id)) = layout.envelope else {
            return Ok(Self::default());
        };
        let describe = || format!("conversation envelope {id} is missing or damaged");
        let data = objects
            .read_at_most(id, Kind::Blob, MAX_STORED_RECORD_SIZE)
            .or_damaged(describe)?;
        if json::is_heavier_than(&data, MAX_WEIGHT) {
            bail!(too_large());
        }
        let Some((head, tail)) = data.split_once_str(SEPARATOR) else {
            bail!(Error::new(ErrorKind::Damaged, describe()));
        };
        Ok(Self {
            head: head.to_vec(),
            tail: tail.to_vec(),
        })
    }

    /// The JSON document without its records.
    pub fn fields(&self) -> serde_json::Result<Value> {
        json::parse(&[self.head.as_slice(), &self.tail].concat())
    }

    /// An empty envelope needs no blob.
    pub(super) fn store(&self, objects: &ObjectBuffer) -> Result<Option<ObjectId>> {
        if self.head.is_empty() && self.tail.is_empty() {
            return Ok(None);
        }
        let data = [self.head.as_slice(), SEPARATOR, &self.tail].concat();
        if data.len() as u64 > MAX_STORED_RECORD_SIZE || json::is_heavier_than(&data, MAX_WEIGHT) {
            bail!(too_large());
        }
        Ok(Some(objects.add(Kind::Blob, data)?))
    }
}

fn too_large() -> Error {
    let message = "the fields around the conversation's messages are too large";
    Error::new(ErrorKind::TooLarge, message).hint("keep them out of the conversation's file")
}
