//! Finding how many of the input's records are stored already, when no digest can tell.

use std::iter::Peekable;

use anyhow::Result;

use super::chunks::{self, Appender, Link, Records};
use super::input::Record;
use super::progress::Progress;
use super::readers::{Reader, Readers};
use super::tally::Tally;
use crate::git::{ObjectBuffer, Objects};
use crate::model::conversation::{Conversation, Stats};
use crate::secrets::{RedactedJson, Redactor, differ_by_masks};

pub struct Comparison<'a> {
    pub objects: &'a ObjectBuffer,
    pub previous: &'a Conversation,
    pub redactor: &'a Redactor,
    pub readers: &'a Readers,
}

impl<'a> Comparison<'a> {
    /// Takes from `records` those that are stored already, and returns the point from which to store the rest.
    pub fn skip_stored(
        &self,
        reader: &'static dyn Reader,
        records: &mut Peekable<impl Iterator<Item = Result<Record>>>,
    ) -> Result<Progress<'a>> {
        let links = match chunks::chain(self.objects, self.previous, 0) {
            Ok(links) => links,
            Err(error) => {
                let notice = format!("{error:#}; the conversation is stored afresh");
                self.objects.repo().observer.damage(&notice);
                return Ok(Progress::empty(self.objects, reader));
            }
        };
        let mut stored_records = Records::new(self.objects, links.clone());
        let mut shared = 0;
        let mut is_masked_anew = false;
        // A record that cannot be read is left in `records`, and is reported when its turn comes to be stored.
        while let Some(Ok(record)) = records.peek()
            && let Some(stored) = stored_records.next_record()?
        {
            if !self.is_stored_as(record, stored) {
                is_masked_anew = differ_by_masks(&self.redacted(record), stored);
                break;
            }
            records.next();
            shared += 1;
        }
        if shared == self.previous.records && reader.name() == self.previous.format {
            return Ok(Progress::extending(
                self.objects,
                self.readers,
                self.previous,
            ));
        }
        let mut progress = self.branch_off(reader, links, shared)?;
        // New rules may mask the first prompt, which would then pass for that of another conversation.
        if is_masked_anew {
            progress.replaced_prompts = None;
        }
        Ok(progress)
    }

    fn is_stored_as(&self, record: &Record, stored: &[u8]) -> bool {
        let same_rules = self.previous.redaction == self.redactor.version();
        if same_rules && record.bytes == stored {
            return true;
        }
        **self.redacted(record) == *stored
    }

    fn redacted<'r>(&self, record: &'r Record) -> RedactedJson<'r> {
        self.redactor
            .uncounted(|| self.redactor.record(&record.bytes))
    }

    /// Goes on from the first `shared` records of the stored conversation, which are counted again.
    fn branch_off(
        &self,
        reader: &'static dyn Reader,
        links: Vec<Link>,
        shared: u64,
    ) -> Result<Progress<'a>> {
        let last_shared_chunk = chunks::chunk_ending_at(&links, shared);
        let mut shared_tally = Tally::new(reader, Stats::default());
        let mut old_tally = Tally::new(self.readers.named(&self.previous.format), Stats::default());
        let mut stored_records = Records::new(self.objects, links);
        while let Some(record) = stored_records.next_value()? {
            old_tally.add(&record);
            if stored_records.position <= shared {
                shared_tally.add(&record);
            }
        }
        // Earlier checkpoints have reported these tools.
        shared_tally.tools.clear();

        let appender = Appender::new(self.objects, last_shared_chunk, shared);
        let mut progress = Progress::new(appender, shared_tally);
        if shared < self.previous.records {
            progress.replaced_prompts = Some(old_tally.prompts);
        }
        Ok(progress)
    }
}
