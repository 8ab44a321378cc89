//! Masking a text, or every credential, in what has been stored already.

use std::collections::BTreeSet;
use std::ops::Bound;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use memchr::memmem;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::detector::Detector;
use super::forgotten::{self, ForgottenTexts, forms_of};
use super::redact::Redactor;
use super::scan::Checker;
use super::strings::change_strings;
use super::{escapes, in_json};
use crate::git::Repo;
use crate::model::text::ELLIPSIS;

/// In bytes. A shorter start of a value says little of it, and is likely to be the start of some other word.
const MIN_START_LENGTH: usize = 4;

pub struct Eraser {
    /// `None` if only a text is to go.
    detector: Option<Detector>,
    checker: Checker,
    redactor: Redactor,
    /// What is known to go. A summary may have been cut in the middle of one, and then no rule would match it.
    values: BTreeSet<String>,
}

impl Eraser {
    pub fn of_text(text: &str) -> Self {
        Self {
            detector: None,
            checker: Checker::of_forgotten(ForgottenTexts::only(text)),
            redactor: Redactor::of_forgotten(ForgottenTexts::only(text)),
            values: forms_of(text).into_iter().collect(),
        }
    }

    /// By the rules and patterns as they are now.
    pub fn of_credentials(repo: &Repo) -> Result<Self> {
        Ok(Self {
            detector: Some(Detector::configured(repo)?),
            checker: Checker::configured(repo)?,
            redactor: Redactor::always(repo)?,
            values: BTreeSet::new(),
        })
    }

    /// The redactor whose rules it applies, if it applies any.
    pub fn rules(&self) -> Option<&Redactor> {
        self.detector.is_some().then_some(&self.redactor)
    }

    /// Whether a note, a chunk or an envelope holds any of what is to go. The values found are known from then on.
    pub fn examine(&mut self, blob: &[u8]) -> bool {
        let mut is_there = self.detector.is_none() && self.has_value(blob);
        for json in blob.split(|byte| matches!(byte, b'\n' | 0)) {
            if self.json(json).is_some() {
                self.learn_from(json);
                is_there = true;
            }
        }
        is_there
    }

    fn learn_from(&mut self, json: &[u8]) {
        let Some(detector) = &self.detector else {
            return;
        };
        for finding in in_json::find(detector, json) {
            let value = escapes::decode(&json[finding.range]);
            self.values.insert(value.to_str_lossy().into_owned());
        }
    }

    /// `None` if there is nothing to mask, as in the methods below.
    pub fn text(&self, text: &str) -> Option<String> {
        let redacted = self.redactor.text(text).into_inner();
        let erased = self.mask_cut_end(&redacted).unwrap_or(redacted);
        if erased == text { None } else { Some(erased) }
    }

    /// Any stretch of JSON that does not start or end inside a string.
    pub fn json(&self, json: &[u8]) -> Option<Vec<u8>> {
        let redacted = self.redactor.json(json);
        let ends_masked = self.mask_cut_ends(&redacted);
        if ends_masked.is_some() || !redacted.was_changed() {
            return ends_masked;
        }
        Some(redacted.to_vec())
    }

    /// A record of a conversation. It comes out as it would if the agent's transcript were read again.
    pub fn record(&self, record: &[u8]) -> Option<Vec<u8>> {
        let redacted = self.redactor.record(record);
        redacted.was_changed().then(|| redacted.to_vec())
    }

    /// Masks every string of `value`, by way of its JSON.
    pub fn mask<T: Serialize + DeserializeOwned>(&self, value: &mut T) -> Result<()> {
        if let Some(erased) = self.json(&serde_json::to_vec(value)?) {
            *value = serde_json::from_slice(&erased)?;
        }
        Ok(())
    }

    /// Whether a file holds any of what is to go.
    pub fn is_in_file(&self, content: &[u8]) -> bool {
        !self.checker.in_text(content).is_empty()
    }

    /// As `is_in_file`, for a blob of any size.
    pub fn is_in_blob(&self, repo: &Repo, id: ObjectId) -> Result<bool> {
        Ok(!self.checker.in_blob(repo, id)?.is_empty())
    }

    fn has_value(&self, bytes: &[u8]) -> bool {
        let mut values = self.values.iter();
        values.any(|value| memmem::find(bytes, value.as_bytes()).is_some())
    }

    fn mask_cut_ends(&self, json: &[u8]) -> Option<Vec<u8>> {
        if !json.contains_str(format!("{ELLIPSIS}\"")) {
            return None;
        }
        change_strings(json, &mut |_, text| self.mask_cut_end(text))
    }

    /// Masks the start of a value at the end of a text that was shortened.
    fn mask_cut_end(&self, text: &str) -> Option<String> {
        let kept = text.strip_suffix(ELLIPSIS)?;
        for (start, _) in kept.char_indices() {
            let end = &kept[start..];
            if end.len() >= MIN_START_LENGTH && self.starts_a_value(end) {
                return Some(format!("{}{}", &kept[..start], forgotten::MASK));
            }
        }
        None
    }

    fn starts_a_value(&self, start: &str) -> bool {
        let from_start = (Bound::Included(start), Bound::Unbounded);
        let next = self.values.range::<str, _>(from_start).next();
        next.is_some_and(|value| value.starts_with(start))
    }
}
