//! Token counts.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Counts by name. Transcripts give `input` (without cached tokens), `cache_read`, `cache_write`, `output` and
/// `thinking`; a caller may use any other name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Usage(pub BTreeMap<String, u64>);

impl Usage {
    /// Adds up the counts of each name, and leaves out zeros.
    pub fn of<K: Into<String>>(counts: impl IntoIterator<Item = (K, u64)>) -> Self {
        let mut usage = Self::default();
        for (key, count) in counts {
            if count == 0 {
                continue;
            }
            let total = usage.0.entry(key.into()).or_default();
            *total = total.saturating_add(count);
        }
        usage
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> u64 {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub fn plus(&self, other: &Self) -> Self {
        let both = self.0.iter().chain(&other.0);
        Self::of(both.map(|(key, count)| (key, *count)))
    }

    /// What `self` has beyond `earlier`.
    pub fn beyond(&self, earlier: &Self) -> Self {
        let counts = self.0.iter();
        Self::of(counts.map(|(key, count)| (key, count.saturating_sub(earlier.get(key)))))
    }

    /// The tokens that a request filled the context window with.
    pub fn prompt_tokens(&self) -> u64 {
        self.get("input")
            .saturating_add(self.get("cache_read"))
            .saturating_add(self.get("cache_write"))
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self
            .0
            .iter()
            .map(|(key, count)| format!("{count} {key}"))
            .collect();
        f.write_str(&parts.join(", "))
    }
}
