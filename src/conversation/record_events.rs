//! What a record says, once the records that we have made ourselves are allowed for.

use serde_json::Value;

use super::damaged_line;
use super::readers::{Event, Reader};
use crate::model::conversation::Memory;

pub fn events_of(reader: &dyn Reader, record: &Value, memory: &mut Memory) -> Vec<Event> {
    if damaged_line::is_wrapped(record) {
        let whole = damaged_line::record_within(record);
        let mut events = whole.map_or(Vec::new(), |whole| reader.read(&whole, memory));
        events.push(Event::Damaged);
        return events;
    }
    let mut events = reader.read(record, memory);
    if reader.is_carried(record) {
        events.retain(|event| !matches!(event, Event::Prompt(_) | Event::Say(_) | Event::Model(_)));
    }
    events
}
