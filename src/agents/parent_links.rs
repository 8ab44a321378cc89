//! Keeping a chain of records whole when some are left out. An agent silently loses all that comes before a gap.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::model::conversation::Conversation;

/// For the id of each record that is left out, the id of its nearest ancestor that is kept.
#[derive(Default)]
pub struct Skipped(HashMap<String, Value>);

impl Skipped {
    /// Call it after `relink`, so that `parent` is a record that is kept.
    pub fn add(&mut self, id: &Value, parent: &Value) {
        if let Some(id) = id.as_str() {
            self.0.insert(id.to_owned(), parent.clone());
        }
    }

    pub fn contains(&self, id: &Value) -> bool {
        id.as_str().is_some_and(|id| self.0.contains_key(id))
    }

    /// Makes the `link` field of `record` name a record that is kept.
    pub fn relink(&self, record: &mut Value, link: &str) {
        if let Some(parent) = record[link].as_str()
            && let Some(ancestor) = self.0.get(parent)
        {
            record[link] = ancestor.clone();
        }
    }
}

/// Mends the links to records that were on damaged lines.
pub struct Gaps {
    has_damage: bool,
    ids: HashSet<Value>,
    latest: Value,
}

impl Gaps {
    pub fn of(conversation: &Conversation) -> Self {
        Self {
            has_damage: conversation.stats.damaged > 0,
            ids: HashSet::new(),
            latest: Value::Null,
        }
    }

    /// If the `link` field of `record` names no earlier record, makes it name the one just before.
    pub fn close(&mut self, record: &mut Value, id: &str, link: &str) {
        if !self.has_damage {
            return;
        }
        if record[link].is_string() && !self.ids.contains(&record[link]) {
            record[link] = self.latest.clone();
        }
        self.latest = record[id].clone();
        self.ids.insert(self.latest.clone());
    }
}
