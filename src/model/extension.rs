//! How a later release can add to a note without this release losing or misapplying what it added.
//!
//! - Every object of a note keeps its unknown fields when the note is rewritten.
//! - Unknown top-level fields are the session's state, so the next checkpoint inherits them.
//! - The top-level object [`OWN`] holds fields that describe one checkpoint. Its `id` says which.
//! - Any object may list blobs under [`ATTACHMENTS`]. A rewrite keeps those blobs reachable.

use gix::ObjectId;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::id::{Uid, parse_object_id};

/// The top-level field of a note that the next checkpoint does not inherit.
pub const OWN: &str = "own";

/// The field in which an object lists the ids of the blobs that it needs.
pub const ATTACHMENTS: &str = "attachments";

/// Fields that a later release wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Unknown(Map<String, Value>);

impl Unknown {
    pub fn get(&self, field: &str) -> Option<&Value> {
        self.0.get(field)
    }

    /// Removes a field, and keeps the order of the others.
    pub fn remove(&mut self, field: &str) {
        self.0.shift_remove(field);
    }

    /// Among the top-level fields of a note: the blob that the object `name` in [`OWN`] has as its attachment.
    pub fn own_blob(&self, name: &str) -> Option<ObjectId> {
        parse_object_id(self.get(OWN)?[name][ATTACHMENTS][0].as_str()?)
    }

    /// `checkpoint` is the id of the one whose note this is.
    pub fn set_own_blob(&mut self, checkpoint: Uid, name: &str, blob: ObjectId) {
        self.set_own(checkpoint, name, json!({ATTACHMENTS: [blob.to_string()]}));
    }

    /// Among the top-level fields of a note: the field `name` in [`OWN`]. `None` if it is missing or malformed.
    pub fn own<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.get(OWN)?.get(name)?).ok()
    }

    /// `checkpoint` is the id of the one whose note this is.
    pub fn set_own(&mut self, checkpoint: Uid, name: &str, value: Value) {
        let mut own = match self.0.shift_remove(OWN) {
            Some(Value::Object(own)) => own,
            _ => Map::new(),
        };
        own.insert("id".to_owned(), json!(checkpoint));
        own.insert(name.to_owned(), value);
        self.0.insert(OWN.to_owned(), Value::Object(own));
    }

    pub fn remove_own_blob(&mut self, name: &str) {
        let Some(Value::Object(own)) = self.0.get_mut(OWN) else {
            return;
        };
        own.shift_remove(name);
        if own.keys().all(|field| field == "id") {
            self.remove(OWN);
        }
    }
}

/// The blobs that `value` or any object within it lists as attachments, sorted and without repeats.
pub(super) fn attachments_in(value: &Value) -> Vec<ObjectId> {
    let mut ids = Vec::new();
    collect_attachments(value, &mut ids);
    ids.sort();
    ids.dedup();
    ids
}

fn collect_attachments(value: &Value, ids: &mut Vec<ObjectId>) {
    match value {
        Value::Object(fields) => {
            if let Some(Value::Array(listed)) = fields.get(ATTACHMENTS) {
                let texts = listed.iter().filter_map(Value::as_str);
                ids.extend(texts.filter_map(parse_object_id));
            }
            for child in fields.values() {
                collect_attachments(child, ids);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_attachments(item, ids);
            }
        }
        _ => {}
    }
}
