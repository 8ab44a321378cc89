//! Choosing the reader for a conversation.

use serde_json::Value;

use super::atif::AtifReader;
use super::messages::MessagesReader;
use super::reader::Reader;

/// The readers of message lists and of trajectories, followed by the readers of the agents' own formats.
#[derive(Clone)]
pub struct Readers {
    readers: Vec<&'static dyn Reader>,
}

impl Readers {
    pub fn new(agent_readers: impl IntoIterator<Item = &'static dyn Reader>) -> Self {
        let mut readers: Vec<&'static dyn Reader> = vec![&MessagesReader, &AtifReader];
        readers.extend(agent_readers);
        Self { readers }
    }

    /// Tries `reader` before the others.
    pub fn preferring(mut self, reader: Option<&'static dyn Reader>) -> Self {
        self.readers.splice(..0, reader);
        self
    }

    /// The reader of a stored conversation. A format that only a later release knows gets the fallback.
    pub fn named(&self, format: &str) -> &'static dyn Reader {
        let mut readers = self.readers.iter().copied();
        readers
            .find(|reader| reader.name() == format)
            .unwrap_or(self.fallback())
    }

    /// The first reader that recognises `record`.
    pub fn recognising(&self, record: &Value) -> Option<&'static dyn Reader> {
        let mut readers = self.readers.iter().copied();
        readers.find(|reader| reader.recognises(record))
    }

    /// The reader of records that no reader recognises.
    pub fn fallback(&self) -> &'static dyn Reader {
        &MessagesReader
    }
}
