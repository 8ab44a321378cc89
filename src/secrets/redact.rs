//! Replacing credentials in text and in JSON, leaving every other byte as it is.

use std::borrow::Cow;
use std::cell::Cell;

use anyhow::Result;
use gix::bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::redacted::{Redacted, RedactedJson, RedactedText};
use super::{Detector, assignment, rules};
use crate::git::Repo;
use crate::model::{Error, ErrorKind, json};

/// Fields whose values a provider has signed or encrypted. One changed character would make it reject the session.
const SEALED_FIELDS: [&str; 4] = [
    "signature",
    "encrypted_content",
    "thoughtSignature",
    "reasoningEncryptedContent",
];

/// How deep JSON inside JSON strings is followed.
const MAX_QUOTING: u8 = 3;

pub struct Redactor {
    /// `None` if the user has switched redaction off.
    detector: Option<Detector>,
    count: Cell<usize>,
    last_kind: Cell<&'static str>,
}

impl Redactor {
    pub fn configured(repo: &Repo) -> Result<Self> {
        let enabled = repo.config_flag("checkpoint.redact", true)?;
        Ok(Self::with(
            enabled.then(|| Detector::configured(repo)).transpose()?,
        ))
    }

    /// The configured rules, even if `checkpoint.redact` is false. It is for text that leaves the repository.
    pub fn always(repo: &Repo) -> Result<Self> {
        Ok(Self::with(Some(Detector::configured(repo)?)))
    }

    /// The built-in rules alone. It reads no configuration, so it cannot fail.
    pub fn built_in() -> Self {
        Self::with(Some(Detector::new(Vec::new(), Vec::new())))
    }

    pub(super) fn with(detector: Option<Detector>) -> Self {
        Self {
            detector,
            count: Cell::new(0),
            last_kind: Cell::new(""),
        }
    }

    /// The version of the rules, or 0 if nothing is redacted.
    pub fn version(&self) -> u32 {
        if self.detector.is_some() {
            rules::VERSION
        } else {
            0
        }
    }

    /// How many values have been redacted so far.
    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Runs `work` without counting what it redacts.
    pub fn uncounted<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.count();
        let result = work();
        self.count.set(before);
        result
    }

    /// The kind of a credential that a stretch of JSON holds, if it holds one.
    pub fn kind_in(&self, json: &[u8]) -> Option<&'static str> {
        self.changed_json(json).map(|_| self.last_kind.get())
    }

    fn marker(&self, kind: &'static str) -> String {
        self.last_kind.set(kind);
        self.count.set(self.count() + 1);
        format!("[REDACTED:{kind}]")
    }

    pub fn text(&self, text: &str) -> RedactedText {
        Redacted::new(self.changed_text(text).unwrap_or_else(|| text.to_owned()))
    }

    /// One record of a conversation, which must be valid JSON.
    pub fn record<'a>(&self, record: &'a [u8]) -> RedactedJson<'a> {
        redacted_json(record, self.changed_record(record))
    }

    /// Any stretch of JSON that does not start or end inside a string.
    pub fn json<'a>(&self, json: &'a [u8]) -> RedactedJson<'a> {
        redacted_json(json, self.changed_json(json))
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

    fn changed_text(&self, text: &str) -> Option<String> {
        let findings = Some(self.detector.as_ref()?.find(text.as_bytes()))
            .filter(|findings| !findings.is_empty())?;
        let (mut clean, mut at) = (String::new(), 0);
        for finding in findings {
            clean.push_str(&text[at..text.floor_char_boundary(finding.range.start).max(at)]);
            clean.push_str(&self.marker(finding.kind));
            at = text.ceil_char_boundary(finding.range.end);
        }
        Some(clean + &text[at..])
    }

    /// One record of a conversation, which must be valid JSON. `None` if it holds no credential.
    fn changed_record(&self, record: &[u8]) -> Option<Vec<u8>> {
        let before = self.count();
        let redacted = self.changed_json(record)?;
        let Ok(mut value) = json::parse::<Value>(record) else {
            return Some(redacted);
        };
        let counted = self.count.replace(before);
        if !self.drop_sealed_blocks(&mut value) {
            self.count.set(counted);
            return Some(redacted);
        }
        let rest = value.to_string().into_bytes();
        Some(self.changed_json(&rest).unwrap_or(rest))
    }

    /// Any stretch of JSON that does not start or end inside a string. `None` if it holds no credential.
    fn changed_json(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.strings_of(text, 0)
    }

    fn strings_of(&self, text: &[u8], quoting: u8) -> Option<Vec<u8>> {
        let detector = self.detector.as_ref()?;
        let (mut clean, mut copied) = (Vec::new(), 0);
        let (mut previous, mut in_key_file) = (0..0, false);
        for span in json::strings(text) {
            let is_value = !previous.is_empty() && text[previous.end..span.start].trim() == b":";
            let field = if is_value {
                &text[previous.start + 1..previous.end - 1]
            } else {
                b""
            };
            previous = span.clone();
            let raw = &text[span.start + 1..span.end - 1];
            if SEALED_FIELDS
                .iter()
                .any(|sealed| field == sealed.as_bytes() && !raw.contains(&b' '))
                || is_attachment(raw)
            {
                continue;
            }
            let decoded = match raw.contains(&b'\\') {
                true => json::parse::<String>(&text[span.clone()])
                    .map_or_else(|_| raw.to_str_lossy(), Into::into),
                false => raw.to_str_lossy(),
            };
            // Some agents record an edit as an array of lines, so a private key can span many strings.
            in_key_file &= decoded
                .trim_start_matches(['-', ' '])
                .as_bytes()
                .iter()
                .all(rules::is_base64);
            let replacement = if in_key_file && decoded.len() > 4 {
                Some(self.marker("private-key"))
            } else {
                self.string(&decoded, quoting).or_else(|| {
                    let secret = assignment::is_secret(field, decoded.as_bytes(), false);
                    (secret && !detector.is_allowed(decoded.as_bytes()))
                        .then(|| self.marker("assigned-secret"))
                })
            };
            in_key_file |= decoded.ends_with("PRIVATE KEY-----")
                && decoded.len() < 64
                && decoded.contains("BEGIN");
            if let Some(replacement) = replacement {
                clean.extend_from_slice(&text[copied..span.start]);
                clean.extend_from_slice(Value::String(replacement).to_string().as_bytes());
                copied = span.end;
            }
        }
        (copied > 0).then(|| [&clean, &text[copied..]].concat())
    }

    fn string(&self, decoded: &str, quoting: u8) -> Option<String> {
        let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(decoded).is_ok();
        if quoting < MAX_QUOTING && decoded.starts_with(['{', '[']) && is_json() {
            return self
                .strings_of(decoded.as_bytes(), quoting + 1)
                .map(|clean| clean.to_str_lossy().into_owned());
        }
        self.changed_text(decoded)
    }

    /// Signed reasoning cannot be edited, so a block of it that holds a credential goes whole.
    fn drop_sealed_blocks(&self, value: &mut Value) -> bool {
        let is_tainted = |block: &Value| {
            is_signed_reasoning(block) && self.changed_json(block.to_string().as_bytes()).is_some()
        };
        if is_tainted(value) {
            *value = serde_json::json!({"type": "dropped_reasoning"});
            return true;
        }
        let mut dropped = false;
        if let Value::Array(blocks) = value {
            let before = blocks.len();
            blocks.retain(|block| !is_tainted(block));
            dropped = blocks.len() < before;
            if dropped && blocks.is_empty() {
                // Providers reject a message with no content.
                blocks.push(serde_json::json!({"type": "text", "text": "[REDACTED:reasoning]"}));
            }
        }
        let children: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        children.into_iter().fold(dropped, |dropped, child| {
            self.drop_sealed_blocks(child) | dropped
        })
    }
}

fn redacted_json(original: &[u8], changed: Option<Vec<u8>>) -> RedactedJson<'_> {
    match changed {
        Some(changed) => Redacted::new(Cow::Owned(changed)),
        None => Redacted::new(Cow::Borrowed(original)),
    }
}

pub fn is_signed_reasoning(block: &Value) -> bool {
    let reasoning = matches!(
        block["type"].as_str(),
        Some("thinking" | "reasoning" | "redacted_thinking")
    );
    let sealed = |holder: &Value| {
        SEALED_FIELDS
            .iter()
            .any(|field| holder[field].as_str().is_some_and(|seal| !seal.is_empty()))
    };
    let in_metadata = || {
        block["metadata"]
            .as_object()
            .is_some_and(|providers| providers.values().any(sealed))
    };
    (reasoning || block["thought"] == true) && (sealed(block) || in_metadata())
}

/// An image or other file in base64, which matches a short pattern by chance often enough to be damaged.
fn is_attachment(raw: &[u8]) -> bool {
    let body = raw
        .strip_prefix(b"data:")
        .and_then(|rest| Some(rest.split_once_str(";base64,")?.1))
        .unwrap_or(raw);
    body.len() > 2048 && body.iter().all(rules::is_base64)
}
