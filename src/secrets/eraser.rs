//! Masking a text, or every credential, in what has been stored already.

use std::collections::BTreeSet;
use std::io::{self, Write};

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
use crate::git::{Objects, Repo};
use crate::model::text::ELLIPSIS;

/// In bytes. A shorter start of a value says little of it, and is likely to be the start of some other word.
const MIN_START_LENGTH: usize = 4;

enum Target {
    Text,
    Credentials {
        detector: Box<Detector>,
        checker: Box<Checker>,
    },
}

pub struct Eraser {
    target: Target,
    redactor: Redactor,
    /// What is known to go. A summary may have been cut in the middle of one, and then no rule would match it.
    values: BTreeSet<String>,
}

impl Eraser {
    pub fn of_text(text: &str) -> Self {
        Self {
            target: Target::Text,
            redactor: Redactor::of_forgotten(ForgottenTexts::only(text)),
            values: forms_of(text).into_iter().collect(),
        }
    }

    /// By the rules and patterns as they are now.
    pub fn of_credentials(repo: &Repo) -> Result<Self> {
        let target = Target::Credentials {
            detector: Box::new(Detector::configured(repo)?),
            checker: Box::new(Checker::configured(repo)?),
        };
        Ok(Self {
            target,
            redactor: Redactor::always(repo)?,
            values: BTreeSet::new(),
        })
    }

    /// The version of the rules that it applies, if it applies any.
    pub fn rules_version(&self) -> Option<u32> {
        match self.target {
            Target::Text => None,
            Target::Credentials { .. } => Some(self.redactor.version()),
        }
    }

    /// Whether a note, a chunk or an envelope holds any of what is to go. The values found are known from then on.
    pub fn examine(&mut self, blob: &[u8]) -> bool {
        let mut is_there = matches!(self.target, Target::Text) && self.has_value(blob);
        for json in blob.split(|byte| matches!(byte, b'\n' | 0)) {
            if self.json(json).is_some() {
                self.learn_from(json);
                is_there = true;
            }
        }
        is_there
    }

    fn learn_from(&mut self, json: &[u8]) {
        let Target::Credentials { detector, .. } = &self.target else {
            return;
        };
        change_strings(json, &mut |_, text| {
            for finding in detector.find(text.as_bytes()) {
                let value = text.as_bytes()[finding.range].to_str_lossy();
                self.values.insert(value.into_owned());
            }
            None
        });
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
        match &self.target {
            Target::Text => self.has_value(content),
            Target::Credentials { checker, .. } => !checker.in_text(content).is_empty(),
        }
    }

    /// As `is_in_file`, for a blob of any size.
    pub fn is_in_blob(&self, repo: &Repo, id: ObjectId) -> Result<bool> {
        if let Target::Credentials { checker, .. } = &self.target {
            return Ok(!checker.in_blob(repo, id)?.is_empty());
        }
        let mut search = Search {
            eraser: self,
            window: Vec::new(),
            is_found: false,
        };
        repo.copy_blob(id, &mut search)?;
        Ok(search.is_found)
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
        let from_start = (std::ops::Bound::Included(start), std::ops::Bound::Unbounded);
        let next = self.values.range::<str, _>(from_start).next();
        next.is_some_and(|value| value.starts_with(start))
    }
}

/// Looks for the values in a stream, of which it keeps only as much as the longest of them needs.
struct Search<'a> {
    eraser: &'a Eraser,
    window: Vec<u8>,
    is_found: bool,
}

impl Write for Search<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.window.extend_from_slice(bytes);
        self.is_found = self.is_found || self.eraser.has_value(&self.window);
        let longest = self.eraser.values.iter().map(String::len).max();
        let passed = self.window.len().saturating_sub(longest.unwrap_or(0));
        self.window.drain(..passed);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
