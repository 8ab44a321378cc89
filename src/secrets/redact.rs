//! Replacing credentials in text and in JSON, leaving every other byte as it is.

use std::borrow::Cow;
use std::cell::Cell;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::detector::Detector;
use super::finding::Finding;
use super::forgotten::{self, ForgottenTexts};
use super::redacted::{Redacted, RedactedJson, RedactedText};
use super::{in_json, mask, rules, sealed};
use crate::git::Repo;
use crate::model::{Error, ErrorKind, json};
use crate::settings;

/// A mask is shorter than most credentials, so it may bring another one within reach of a rule. Text is therefore
/// searched again after a change, until it stays as it is.
const MAX_PASSES: usize = 8;

pub struct Redactor {
    /// `None` if the user has switched redaction off.
    detector: Option<Detector>,
    /// These are masked even if redaction is off.
    forgotten: ForgottenTexts,
    count: Cell<usize>,
    /// The kind of the credential that was redacted last.
    last_kind: Cell<&'static str>,
}

impl Redactor {
    /// The configured rules, or none if `checkpoint.redact` is false.
    pub fn configured(repo: &Repo) -> Result<Self> {
        if settings::REDACT.get(repo)? {
            Self::always(repo)
        } else {
            Ok(Self::of_forgotten(ForgottenTexts::load(repo)?))
        }
    }

    /// The configured rules, even if `checkpoint.redact` is false. It is for text that leaves the repository.
    pub fn always(repo: &Repo) -> Result<Self> {
        Ok(Self {
            forgotten: ForgottenTexts::load(repo)?,
            ..Self::new(Some(Detector::configured(repo)?))
        })
    }

    /// The built-in rules alone. It reads no configuration, so it cannot fail.
    pub fn built_in() -> Self {
        Self::new(Some(Detector::built_in()))
    }

    /// No rules, and only these texts.
    pub(super) fn of_forgotten(forgotten: ForgottenTexts) -> Self {
        Self {
            forgotten,
            ..Self::new(None)
        }
    }

    fn new(detector: Option<Detector>) -> Self {
        Self {
            detector,
            forgotten: ForgottenTexts::default(),
            count: Cell::new(0),
            last_kind: Cell::new(""),
        }
    }

    /// The version of the rules, or 0 if nothing is redacted.
    pub fn version(&self) -> u32 {
        match self.detector {
            Some(_) => rules::VERSION,
            None => 0,
        }
    }

    /// How many values have been redacted so far.
    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Runs `work` without counting what it redacts.
    pub fn uncounted<T>(&self, work: impl FnOnce() -> T) -> T {
        let count_before = self.count();
        let result = work();
        self.count.set(count_before);
        result
    }

    /// The kind of a credential that a stretch of JSON holds, if it holds one.
    pub fn kind_in(&self, json: &[u8]) -> Option<&'static str> {
        if self.json(json).was_changed() {
            Some(self.last_kind.get())
        } else {
            None
        }
    }

    pub fn text(&self, text: &str) -> RedactedText {
        let clean = match self.replace(text.as_bytes(), Detector::find) {
            Some(clean) => String::from_utf8_lossy(&clean).into_owned(),
            None => text.to_owned(),
        };
        let Some(masked) = self.forgotten.mask_text(&clean) else {
            return Redacted::new(clean);
        };
        self.tally(forgotten::KIND);
        Redacted::new(masked)
    }

    /// Any stretch of JSON that does not start or end inside a string.
    pub fn json<'a>(&self, json: &'a [u8]) -> RedactedJson<'a> {
        let clean = match self.replace(json, in_json::find) {
            Some(clean) => Cow::Owned(clean),
            None => Cow::Borrowed(json),
        };
        // The rules come first, as they did for what was stored before a text was forgotten.
        let Some(masked) = self.forgotten.mask_json(&clean) else {
            return Redacted::new(clean);
        };
        self.tally(forgotten::KIND);
        Redacted::new(Cow::Owned(masked))
    }

    /// One record of a conversation, which must be valid JSON. Signed reasoning that holds a credential is dropped.
    pub fn record<'a>(&self, record: &'a [u8]) -> RedactedJson<'a> {
        let count_before = self.count();
        let redacted = self.json(record);
        if !redacted.was_changed() {
            return redacted;
        }
        let Ok(mut value) = json::parse::<Value>(record) else {
            return redacted;
        };
        // Start again from the original record, so that no credential is counted twice.
        let count_after = self.count.replace(count_before);
        let holds_credential =
            |block: &Value| self.json(block.to_string().as_bytes()).was_changed();
        if !sealed::drop_tainted_reasoning(&mut value, &holds_credential) {
            self.count.set(count_after);
            return redacted;
        }
        let rest = value.to_string().into_bytes();
        Redacted::new(Cow::Owned(self.json(&rest).to_vec()))
    }

    /// Every string of `value`, by way of its JSON.
    pub fn value<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<Redacted<T>> {
        let json = serde_json::to_vec(value)?;
        let value = serde_json::from_slice(&self.json(&json)).map_err(|error| {
            let message = format!("the value cannot be read back after redaction: {error}");
            Error::new(ErrorKind::InvalidInput, message)
        })?;
        Ok(Redacted::new(value))
    }

    fn tally(&self, kind: &'static str) {
        self.last_kind.set(kind);
        self.count.set(self.count() + 1);
    }

    /// `None` if `find` finds no credential in `text`.
    fn replace(&self, text: &[u8], find: fn(&Detector, &[u8]) -> Vec<Finding>) -> Option<Vec<u8>> {
        let detector = self.detector.as_ref()?;
        let mut clean: Option<Vec<u8>> = None;
        for _ in 0..MAX_PASSES {
            let current = clean.as_deref().unwrap_or(text);
            let findings = find(detector, current);
            if findings.is_empty() {
                break;
            }
            clean = Some(self.with_masks(current, &findings));
        }
        clean
    }

    /// Replaces and counts the `findings`, which are in order.
    fn with_masks(&self, text: &[u8], findings: &[Finding]) -> Vec<u8> {
        let mut clean = Vec::with_capacity(text.len());
        let mut copied = 0;
        for finding in findings {
            let range = finding.whole_characters(text);
            clean.extend_from_slice(&text[copied..range.start.max(copied)]);
            clean.extend_from_slice(mask::of_kind(finding.kind).as_bytes());
            copied = range.end;
            self.tally(finding.kind);
        }
        clean.extend_from_slice(&text[copied..]);
        clean
    }
}
