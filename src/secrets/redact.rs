//! Replacing credentials in text and in JSON, leaving every other byte as it is.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use anyhow::Result;
use gix::bstr::ByteSlice;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::detector::Detector;
use super::forgotten::{self, ForgottenTexts};
use super::redacted::{Redacted, RedactedJson, RedactedText};
use super::{assignment, private_key, rules, sealed};
use crate::git::Repo;
use crate::model::{Error, ErrorKind, json};
use crate::settings;

/// How deep JSON inside JSON strings is followed.
const MAX_QUOTING_DEPTH: u8 = 3;

/// A longer string of base64 is taken for a file.
const MAX_BASE64_CREDENTIAL: usize = 2048;

/// One group of base64 characters, which is too little of a private key to be worth hiding.
const BASE64_GROUP: usize = 4;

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
        let clean = self.replace_in_text(text);
        let clean = clean.unwrap_or_else(|| text.to_owned());
        let Some(masked) = self.forgotten.mask_text(&clean) else {
            return Redacted::new(clean);
        };
        self.marker(forgotten::KIND);
        Redacted::new(masked)
    }

    /// Any stretch of JSON that does not start or end inside a string.
    pub fn json<'a>(&self, json: &'a [u8]) -> RedactedJson<'a> {
        let clean = match self.replace_in_json(json, 0) {
            Some(clean) => Cow::Owned(clean),
            None => Cow::Borrowed(json),
        };
        // The rules come first, as they did for what was stored before a text was forgotten.
        let Some(masked) = self.forgotten.mask_json(&clean) else {
            return Redacted::new(clean);
        };
        self.marker(forgotten::KIND);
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

    /// Counts a credential, and returns the text that replaces it.
    fn marker(&self, kind: &'static str) -> String {
        self.last_kind.set(kind);
        self.count.set(self.count() + 1);
        format!("[REDACTED:{kind}]")
    }

    /// `None` if `text` holds no credential.
    fn replace_in_text(&self, text: &str) -> Option<String> {
        let findings = self.detector.as_ref()?.find(text.as_bytes());
        if findings.is_empty() {
            return None;
        }
        let mut clean = String::new();
        let mut copied = 0;
        for finding in findings {
            // A user's pattern matches bytes, so it may start or end inside a character.
            let start = text.floor_char_boundary(finding.range.start).max(copied);
            clean.push_str(&text[copied..start]);
            clean.push_str(&self.marker(finding.kind));
            copied = text.ceil_char_boundary(finding.range.end);
        }
        clean.push_str(&text[copied..]);
        Some(clean)
    }

    /// `None` if `json` holds no credential. `depth` is the number of JSON strings that it was quoted in.
    fn replace_in_json(&self, json: &[u8], depth: u8) -> Option<Vec<u8>> {
        let detector = self.detector.as_ref()?;
        let mut clean = Vec::new();
        let mut copied = 0;
        // Some agents record an edit as an array of lines, so a private key can span many strings.
        let mut in_private_key = false;
        for string in strings_with_fields(json) {
            let escaped = without_quotes(string.quoted);
            if sealed::is_seal(string.field, escaped) || is_encoded_file(escaped) {
                continue;
            }
            let text = unescape(string.quoted);
            in_private_key = in_private_key && private_key::is_body_line(&text);
            let replacement = if in_private_key && text.len() > BASE64_GROUP {
                Some(self.marker(private_key::KIND))
            } else if let Some(clean_text) = self.replace_in_string(&text, depth) {
                Some(clean_text)
            } else if assignment::is_secret_field(string.field, text.as_bytes())
                && !detector.is_allowed(text.as_bytes())
            {
                Some(self.marker(assignment::KIND))
            } else {
                None
            };
            in_private_key = in_private_key || private_key::is_header_line(&text);
            if let Some(replacement) = replacement {
                clean.extend_from_slice(&json[copied..string.span.start]);
                clean.extend_from_slice(Value::String(replacement).to_string().as_bytes());
                copied = string.span.end;
            }
        }
        if clean.is_empty() {
            return None;
        }
        clean.extend_from_slice(&json[copied..]);
        Some(clean)
    }

    /// The text of a JSON string. It may be JSON again, as the arguments of a tool call often are.
    fn replace_in_string(&self, text: &str, depth: u8) -> Option<String> {
        if depth < MAX_QUOTING_DEPTH && is_json_container(text) {
            let clean = self.replace_in_json(text.as_bytes(), depth + 1)?;
            return Some(clean.to_str_lossy().into_owned());
        }
        self.replace_in_text(text)
    }
}

/// A string in JSON text. It may be a key or a value.
struct JsonString<'a> {
    span: Range<usize>,
    /// The bytes of `span`, with their quotes and escapes.
    quoted: &'a [u8],
    /// The key that it is the value of. Empty if it is not the value of a field.
    field: &'a [u8],
}

fn strings_with_fields(json: &[u8]) -> impl Iterator<Item = JsonString<'_>> {
    let mut previous: Option<Range<usize>> = None;
    json::strings(json).map(move |span| {
        let field = match previous.replace(span.clone()) {
            Some(key) if json[key.end..span.start].trim() == b":" => without_quotes(&json[key]),
            _ => b"",
        };
        JsonString {
            quoted: &json[span.clone()],
            span,
            field,
        }
    })
}

fn without_quotes(quoted: &[u8]) -> &[u8] {
    &quoted[1..quoted.len() - 1]
}

/// The text of a JSON string, or its bytes as they stand if its escapes are invalid.
fn unescape(quoted: &[u8]) -> Cow<'_, str> {
    if quoted.contains(&b'\\')
        && let Ok(text) = json::parse::<String>(quoted)
    {
        return Cow::Owned(text);
    }
    without_quotes(quoted).to_str_lossy()
}

fn is_json_container(text: &str) -> bool {
    text.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// An image or other file in base64, which matches a short pattern by chance often enough to be damaged.
fn is_encoded_file(text: &[u8]) -> bool {
    let mut body = text;
    if let Some(url) = text.strip_prefix(b"data:")
        && let Some((_media_type, data)) = url.split_once_str(";base64,")
    {
        body = data;
    }
    body.len() > MAX_BASE64_CREDENTIAL && body.iter().all(private_key::is_base64)
}
