//! Keeping a chain of records whole when some are left out. An agent silently loses all that comes before a gap.

use std::collections::HashMap;

use serde_json::Value;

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
