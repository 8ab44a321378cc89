//! A conversation while records are being added to it.

use anyhow::Result;

use super::chunks::Appender;
use super::input::{Input, Record};
use super::readers::{Reader, Readers};
use super::tally::{PromptMark, Tally};
use crate::git::ObjectBuffer;
use crate::model::conversation::{Conversation, Stats};
use crate::model::{Usage, json};
use crate::secrets::Redactor;

pub struct Progress<'a> {
    pub appender: Appender<'a>,
    pub tally: Tally,
    /// What the records that were stored already had spent.
    pub spent_before: Usage,
    /// The prompts of the stored conversation, if the new one replaces some of its records.
    pub replaced_prompts: Option<Vec<PromptMark>>,
    /// How many values from `.env` or the like were masked in the new records.
    pub masked: usize,
}

impl<'a> Progress<'a> {
    /// Goes on from the records that `appender` starts after, which `tally` has counted.
    pub fn new(appender: Appender<'a>, tally: Tally) -> Self {
        let spent_before = tally.stats.usage.clone();
        Self {
            appender,
            tally,
            spent_before,
            replaced_prompts: None,
            masked: 0,
        }
    }

    pub fn empty(objects: &'a ObjectBuffer, reader: &'static dyn Reader) -> Self {
        Self::new(
            Appender::new(objects, None, 0),
            Tally::new(reader, Stats::default()),
        )
    }

    /// Goes on from the end of a stored conversation, without reading its records.
    pub fn extending(
        objects: &'a ObjectBuffer,
        readers: &Readers,
        previous: &Conversation,
    ) -> Self {
        let appender = Appender::new(objects, previous.chunk, previous.records);
        let tally = Tally::new(readers.named(&previous.format), previous.stats.clone());
        Self::new(appender, tally)
    }

    /// Checks, redacts, counts and stores each record. Only its redacted form is counted or stored.
    pub fn store(
        &mut self,
        input: &Input,
        records: impl Iterator<Item = Result<Record>>,
        redactor: &Redactor,
    ) -> Result<()> {
        for record in records {
            let record = record?;
            let mut value = input.parse(&record)?;
            let redacted = redactor.record(&record.bytes);
            if redacted.was_changed() {
                value = json::parse(&redacted)?;
            }
            self.masked += record.masked;
            self.tally.add(&value);
            self.appender.push(&redacted)?;
        }
        Ok(())
    }
}
