//! Masking the records of one conversation, in order.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;
use serde_json::Value;

use super::repeats::Repeats;
use crate::conversation::damaged_line;
use crate::conversation::envelope::Envelope;
use crate::conversation::file_text::{self, Calls, Field, Finder, Found, Selection, Visitor};
use crate::conversation::input::Record;
use crate::model::conversation::Masking;
use crate::model::{RepoPath, Uid, json};
use crate::secrets::{self, FILE_MASK, Redactor};

const SUBAGENTS: &str = "\"subagent_trajectories\"";

#[derive(Clone, Copy)]
pub struct MaskerOptions<'a> {
    /// Nothing is masked if this redacts nothing.
    pub redactor: &'a Redactor,
    pub root: &'a Path,
    /// A tracked file is in the project's history for all to see, so it is not masked.
    pub is_tracked: &'a dyn Fn(&RepoPath) -> bool,
    pub digest_key: Uid,
}

/// What a hook hears of, apart from the transcript.
#[derive(Clone, Copy)]
pub enum TextKind {
    Prompt,
    Command,
}

/// What it does with a record depends only on the records before it, however they were split among checkpoints.
pub struct Masker<'a> {
    options: MaskerOptions<'a>,
    calls: Calls,
    values: Values<'a>,
}

impl<'a> Masker<'a> {
    /// For the first record of a conversation.
    pub fn new(options: MaskerOptions<'a>) -> Self {
        Self::resuming(options, &Masking::default())
    }

    pub fn resuming(options: MaskerOptions<'a>, stored: &Masking) -> Self {
        Self {
            options,
            calls: Calls::from_stored(&stored.calls),
            values: Values {
                repeats: Repeats::from_stored(&stored.digests, options.digest_key),
                root: options.root.to_string_lossy(),
                count: 0,
            },
        }
    }

    pub fn to_stored(&self) -> Masking {
        Masking {
            calls: self.calls.to_stored(),
            digests: self.values.repeats.to_stored(),
        }
    }

    /// Masks each record as it is taken.
    pub(in crate::conversation) fn records(
        &mut self,
        records: impl Iterator<Item = Result<Record>>,
    ) -> impl Iterator<Item = Result<Record>> {
        records.map(|record| {
            let mut record = record?;
            // The values in a damaged line cannot be told from the rest of it.
            if record.is_damaged && self.may_need_masking(&record.bytes) {
                record.bytes = damaged_line::wrap(FILE_MASK.as_bytes());
            } else if let Some(masked) = self.record(&record.bytes) {
                record.bytes = masked;
                record.masked = std::mem::take(&mut self.values.count);
            }
            Ok(record)
        })
    }

    /// The masked form of the next record. `None` if it needs no change, or is not JSON.
    pub(in crate::conversation) fn record(&mut self, record: &[u8]) -> Option<Vec<u8>> {
        if !self.may_need_masking(record) {
            return None;
        }
        let mut value: Value = json::parse(record).ok()?;
        let has_changed = self.mask(&mut value);
        let has_value = |block: &Value| self.values.has_repeat(block);
        if secrets::drop_tainted_reasoning(&mut value, &has_value) {
            return Some(value.to_string().into_bytes());
        }
        has_changed.then(|| file_text::rewritten(record, &value))
    }

    /// Masks the fields around a document's records, where a trajectory has the steps of its subagents.
    pub(in crate::conversation) fn envelope(&mut self, envelope: &mut Envelope) {
        if !envelope.head.contains_str(SUBAGENTS) && !envelope.tail.contains_str(SUBAGENTS) {
            return;
        }
        // It stands for the records, so that the two parts can be told apart again. Masking changes only strings.
        let gap = (Uid::random().0 as u64).to_string();
        let whole = [&envelope.head, gap.as_bytes(), &envelope.tail].concat();
        if let Some(masked) = self.record(&whole)
            && let Some((head, tail)) = masked.split_once_str(&gap)
        {
            envelope.head = head.to_vec();
            envelope.tail = tail.to_vec();
        }
    }

    fn may_need_masking(&self, record: &[u8]) -> bool {
        if self.options.redactor.version() == 0 {
            return false;
        }
        let remembers_nothing = self.calls.is_empty() && self.values.repeats.is_empty();
        !remembers_nothing || file_text::may_name_secret_file(record)
    }

    /// `text` as a record would have it after masking.
    pub fn text(&mut self, kind: TextKind, text: &str) -> String {
        let field = match kind {
            TextKind::Prompt => "text",
            TextKind::Command => "command",
        };
        let mut record = serde_json::json!({field: text});
        if self.options.redactor.version() != 0 {
            self.mask(&mut record);
        }
        record[field].as_str().unwrap_or_default().to_owned()
    }

    fn mask(&mut self, record: &mut Value) -> bool {
        let options = self.options;
        let is_secret = |path: &str| {
            file_text::is_secret_file(path)
                && !file_text::within(options.root, path)
                    .is_some_and(|path| (options.is_tracked)(&path))
        };
        let mut finder = Finder {
            calls: &mut self.calls,
            visitor: &mut self.values,
        };
        finder.read_record(record, Selection::of_secret_files(&is_secret))
    }
}

/// Masks the values that are found, and those that have been found before.
struct Values<'a> {
    repeats: Repeats,
    root: Cow<'a, str>,
    count: usize,
}

impl Values<'_> {
    fn has_repeat(&self, block: &Value) -> bool {
        match block {
            Value::String(text) => !self.repeats.find(text).is_empty(),
            Value::Array(items) => items.iter().any(|item| self.has_repeat(item)),
            Value::Object(fields) => fields.values().any(|field| self.has_repeat(field)),
            _ => false,
        }
    }
}

impl Visitor for Values<'_> {
    fn visit(&mut self, text: &str, found: &[Found], field: Field) -> Option<String> {
        let repeated;
        let mut found = found;
        if found.is_empty() && text.contains('\n') && self.repeats.knows_text(text) {
            repeated = file_text::in_whole_file(text);
            found = &repeated;
        }
        let mut ranges = Vec::new();
        for value in found {
            let written = &text[value.range.clone()];
            // A resumed session has been masked already.
            if !secrets::is_mask(written) {
                self.repeats
                    .learn_value(value.name.as_deref(), written, &self.root);
                ranges.push(value.range.clone());
            }
        }
        if field == Field::Rendered && !ranges.is_empty() {
            self.repeats.learn_text(text);
        }
        self.count += ranges.len();
        let masked = file_text::apply(text, ranges.into_iter().map(|range| (range, FILE_MASK)));

        let text = masked.as_deref().unwrap_or(text);
        let repeats = self.repeats.find(text);
        self.count += repeats.len();
        file_text::apply(text, repeats.into_iter().map(|range| (range, FILE_MASK))).or(masked)
    }
}
