//! How much of a conversation has been indexed.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::conversation::chunks;
use crate::git::Repo;
use crate::model::BlobId;
use crate::model::conversation::Conversation;

/// Those of a session, by the names of its conversations.
pub type Extents = BTreeMap<String, Extent>;

/// Each blob names the one before it, so these few values fix all of the text.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Extent {
    format: String,
    earlier: Option<BlobId>,
    chunk: Option<BlobId>,
    records: u64,
}

impl Extent {
    pub fn of(conversation: &Conversation) -> Self {
        Self {
            format: conversation.format.clone(),
            earlier: conversation.earlier,
            chunk: conversation.chunk,
            records: conversation.records,
        }
    }

    /// Whether `conversation` still has all that was indexed. It reads only the chunks that have been added since.
    pub fn is_part_of(&self, repo: &Repo, conversation: &Conversation) -> Result<bool> {
        if *self == Self::of(conversation) {
            return Ok(true);
        }
        let segments = chunks::segments(repo, conversation)?;
        let Some(segment) = segments.iter().find(|it| it.earlier == self.earlier) else {
            return Ok(false);
        };
        if segment.records < self.records {
            return Ok(false);
        }
        let links = chunks::chain(repo, segment, self.records.saturating_sub(1))?;
        Ok(chunks::chunk_ending_at(&links, self.records) == self.chunk)
    }
}
