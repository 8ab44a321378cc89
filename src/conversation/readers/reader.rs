//! What each transcript format must provide.

use serde_json::Value;

use super::event::Event;
use crate::model::conversation::Memory;

pub const CARRIED_FIELD: &str = "carriedByGitCheckpoint";

pub trait Reader: Sync {
    /// The name that notes store.
    fn name(&self) -> &'static str;

    /// The agent that writes this format.
    fn agent(&self) -> Option<&'static str> {
        Some(self.name())
    }

    /// Whether this record shows that its conversation is in this format.
    fn recognises(&self, record: &Value) -> bool;

    /// `memory` is stored with the conversation, so that a later process can go on with the next record.
    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event>;

    /// Reads the fields of a JSON document other than its records.
    fn read_envelope(&self, _fields: &Value) -> Vec<Event> {
        Vec::new()
    }

    /// Whether we wrote this record, to carry over what another agent had said. Earlier segments have the original.
    fn is_carried(&self, record: &Value) -> bool {
        record[CARRIED_FIELD] == true
    }

    /// Whether the agent never changes what it has written to the file.
    fn only_appends(&self) -> bool {
        false
    }

    /// Whether the agent updates recent records in the ordinary course of a turn.
    fn revises_records(&self) -> bool {
        false
    }
}
