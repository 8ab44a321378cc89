//! Storing a conversation again with some text masked. Each record keeps its place, and so each turn does.

use std::collections::HashMap;

use anyhow::Result;
use gix::ObjectId;

use super::chunks;
use super::envelope::Envelope;
use super::masking::{Masker, MaskerOptions};
use crate::git::ObjectBuffer;
use crate::model::BlobId;
use crate::model::conversation::{Conversation, Masking};
use crate::secrets::Eraser;

/// The checkpoints of a session share most of their blobs, so it remembers what has become of each.
pub struct ConversationEraser<'a> {
    objects: &'a ObjectBuffer,
    eraser: &'a Eraser,
    /// It is set if what was read from `.env` or the like is to be masked too.
    masking: Option<MaskerOptions<'a>>,
    replacements: HashMap<ObjectId, ObjectId>,
    /// What that masking remembers after each chunk.
    masking_after: HashMap<ObjectId, Masking>,
    /// How many records have been changed so far.
    pub records: usize,
}

impl<'a> ConversationEraser<'a> {
    pub fn new(
        objects: &'a ObjectBuffer,
        eraser: &'a Eraser,
        masking: Option<MaskerOptions<'a>>,
    ) -> Self {
        Self {
            objects,
            eraser,
            masking,
            replacements: HashMap::new(),
            masking_after: HashMap::new(),
            records: 0,
        }
    }

    pub fn erase(&mut self, conversation: &mut Conversation) -> Result<()> {
        let mut earlier = None;
        let segments = chunks::segments(self.objects, conversation)?;
        // Each segment is in the blob that the one after it names.
        for pair in segments.windows(2) {
            if let Some(BlobId(id)) = pair[1].earlier {
                earlier = Some(BlobId(self.closed_segment(id, &pair[0], earlier)?));
            }
        }
        conversation.earlier = earlier;
        self.erase_segment(conversation)
    }

    /// The replacement of the blob `id`, which describes `segment`.
    fn closed_segment(
        &mut self,
        id: ObjectId,
        segment: &Conversation,
        earlier: Option<BlobId>,
    ) -> Result<ObjectId> {
        if let Some(replacement) = self.replacements.get(&id) {
            return Ok(*replacement);
        }
        let mut erased = segment.clone();
        erased.earlier = earlier;
        self.erase_segment(&mut erased)?;
        let replacement = chunks::close_segment(self.objects, &erased)?;
        self.replacements.insert(id, replacement);
        Ok(replacement)
    }

    /// `source` stays, so that the next checkpoint still reads only what the transcript has gained.
    fn erase_segment(&mut self, segment: &mut Conversation) -> Result<()> {
        if let Some(BlobId(last)) = segment.chunk {
            segment.chunk = Some(BlobId(self.erase_chain(last)?));
        }
        if let Some(BlobId(id)) = segment.layout.envelope {
            segment.layout.envelope = Some(BlobId(self.erase_envelope(id, segment)?));
        }
        self.eraser.mask(&mut segment.directory)?;
        self.eraser.mask(&mut segment.root)?;
        self.eraser.mask(&mut segment.stats.last_prompt)?;
        self.eraser.mask(&mut segment.stats.last_tool)?;
        self.eraser.mask(&mut segment.unknown)?;
        // With 0, redaction is off, and another version would make the next checkpoint read it all again, unmasked.
        if let Some(rules) = self.eraser.rules()
            && segment.redaction != 0
        {
            segment.redaction = rules.version();
        }
        Ok(())
    }

    /// Returns the replacement of the chunk `last`, after replacing those before it.
    fn erase_chain(&mut self, last: ObjectId) -> Result<ObjectId> {
        let mut waiting = Vec::new();
        let mut next = Some(last);
        while let Some(id) = next
            && !self.replacements.contains_key(&id)
        {
            waiting.push(id);
            next = chunks::previous_of(self.objects, id)?;
        }
        let mut previous = next.map(|id| self.replacements[&id]);
        let remembered = next.and_then(|id| self.masking_after.get(&id));
        let remembered = remembered.cloned().unwrap_or_default();
        let mut masker = self
            .masking
            .map(|options| Masker::resuming(options, &remembered));
        for id in waiting.into_iter().rev() {
            let mut change = |record: &[u8]| {
                let masked = masker.as_mut().and_then(|masker| masker.record(record));
                let erased = self
                    .eraser
                    .record(masked.as_deref().unwrap_or(record))
                    .or(masked)?;
                self.records += 1;
                Some(erased)
            };
            let replacement = chunks::change_records(self.objects, id, previous, &mut change)?;
            self.replacements.insert(id, replacement);
            previous = Some(replacement);
            if let Some(masker) = &masker {
                self.masking_after.insert(id, masker.to_stored());
            }
        }
        Ok(self.replacements[&last])
    }

    fn erase_envelope(&mut self, id: ObjectId, segment: &Conversation) -> Result<ObjectId> {
        if let Some(replacement) = self.replacements.get(&id) {
            return Ok(*replacement);
        }
        let old = Envelope::read(self.objects, &segment.layout)?;
        let erased = Envelope {
            head: self.eraser.json(&old.head).unwrap_or(old.head),
            tail: self.eraser.json(&old.tail).unwrap_or(old.tail),
        };
        let replacement = erased.store(self.objects)?.unwrap_or(id);
        self.replacements.insert(id, replacement);
        Ok(replacement)
    }
}
