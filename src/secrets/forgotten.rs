//! The texts that `forget --text` has removed. An agent's transcript still has them, so they are masked from then on.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::finding::Finding;
use super::fingerprint::Fingerprint;
use super::strings::{Position, change_strings};
use crate::git::Repo;
use crate::model::checkpoint::now;
use crate::model::text::single_spaced;
use crate::model::{Error, ErrorKind, Uid};
use crate::platform::disk::{self, Durability};

pub const KIND: &str = "forgotten";
pub const MASK: &str = "[REDACTED:forgotten]";

/// How deep JSON inside JSON strings is followed.
const MAX_QUOTING_DEPTH: u8 = 4;

/// The values of these fields say what a record is, and so where the turns are.
const STRUCTURAL_FIELDS: [&str; 4] = ["type", "subtype", "role", "status"];

/// A text that is shorter may turn up by chance in an image or a signature, which a mask would destroy.
const MIN_LENGTH_IN_BASE64: usize = 12;
/// So many characters of base64 in a row are taken for an image or a signature.
const MIN_BASE64_RUN: usize = 200;

#[derive(Clone, Default)]
pub struct ForgottenTexts {
    /// Oldest first, since that is the order in which stored text was masked.
    fingerprints: Vec<Fingerprint>,
}

impl ForgottenTexts {
    pub fn only(text: &str) -> Self {
        let forms = forms_of(text);
        Self {
            fingerprints: forms.iter().map(|form| Fingerprint::of(form)).collect(),
        }
    }

    /// It fails if one cannot be read, since the text would otherwise be stored again.
    pub fn load(repo: &Repo) -> Result<Self> {
        let directory = repo.paths().forgotten_texts();
        let entries = match directory.read_dir() {
            Ok(entries) => entries,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => bail!(unreadable(&directory, &error)),
        };
        let mut files = Vec::new();
        for entry in entries {
            let file = entry?.path();
            if file
                .extension()
                .is_some_and(|extension| extension == "json")
            {
                files.push(file);
            }
        }
        files.sort();

        let mut fingerprints = Vec::new();
        for file in files {
            let json = fs::read(&file).map_err(|error| unreadable(&file, &error))?;
            let stored: Vec<Fingerprint> =
                serde_json::from_slice(&json).map_err(|error| unreadable(&file, &error))?;
            fingerprints.extend(stored);
        }
        Ok(Self { fingerprints })
    }

    /// Adds `text` to those of the repository. Each has its own file, so that two commands cannot lose each other's.
    pub fn remember(repo: &Repo, text: &str) -> Result<()> {
        let known = Self::load(repo)?.fingerprints;
        if known.iter().any(|known| known.is_of(text.as_bytes())) {
            return Ok(());
        }
        let directory = repo.paths().forgotten_texts();
        disk::flush_parents(disk::make_directories(&directory)?)?;
        let name = format!(
            "{:020}-{}.json",
            now().unix_timestamp_nanos(),
            Uid::random()
        );
        let file = directory.join(name);
        let json = serde_json::to_vec(&Self::only(text).fingerprints)?;
        let temporary = file.with_extension("new");
        disk::replace_via(
            &temporary,
            &file,
            disk::ORDINARY,
            &json,
            Durability::Flushed,
        )
    }

    /// Where they are in `bytes`, in no order.
    pub(super) fn find(&self, bytes: &[u8]) -> impl Iterator<Item = Finding> {
        let ranges = self.fingerprints.iter().flat_map(|each| each.find(bytes));
        ranges.map(|range| Finding { kind: KIND, range })
    }

    /// `None` if `text` has none of them.
    pub fn mask_text(&self, text: &str) -> Option<String> {
        self.mask_string(Position::Item, text)
    }

    /// `None` if no string of `json` has any of them.
    pub fn mask_json(&self, json: &[u8]) -> Option<Vec<u8>> {
        if self.fingerprints.is_empty() {
            return None;
        }
        self.mask_quoted_json(json, 0)
    }

    /// `depth` is the number of JSON strings that `json` was quoted in.
    fn mask_quoted_json(&self, json: &[u8], depth: u8) -> Option<Vec<u8>> {
        change_strings(json, &mut |position, text| {
            let mut masked = None;
            if depth < MAX_QUOTING_DEPTH && is_json_with_escapes(text) {
                let inner = self.mask_quoted_json(text.as_bytes(), depth + 1);
                masked = inner.map(|inner| inner.to_str_lossy().into_owned());
            }
            let masked_again = self.mask_string(position, masked.as_deref().unwrap_or(text));
            masked_again.or(masked)
        })
    }

    fn mask_string(&self, position: Position, original: &str) -> Option<String> {
        let mut masked: Option<String> = None;
        for fingerprint in &self.fingerprints {
            let text = masked.as_deref().unwrap_or(original);
            let Some(first) = fingerprint.find(text.as_bytes()).into_iter().next() else {
                continue;
            };
            let Some(forgotten) = text.get(first) else {
                continue;
            };
            if !is_coincidence(position, text, forgotten) {
                masked = Some(text.replace(forgotten, MASK));
            }
        }
        masked
    }
}

/// The ways in which `text` may have been stored: as it is, with CRLF, on one line, and with JSON's escapes.
pub fn forms_of(text: &str) -> Vec<String> {
    let with_lf = text.replace("\r\n", "\n");
    let quoted = Value::from(text).to_string();
    let others = [
        with_lf.replace('\n', "\r\n"),
        with_lf,
        single_spaced(text),
        quoted[1..quoted.len() - 1].to_owned(),
    ];
    let mut forms = vec![text.to_owned()];
    for form in others {
        if !form.is_empty() && !forms.contains(&form) {
            forms.push(form);
        }
    }
    forms
}

/// Whether `forgotten` is in the string `text` as a part of the format, and not because anyone wrote it.
fn is_coincidence(position: Position, text: &str, forgotten: &str) -> bool {
    let is_structure = match position {
        Position::Key => true,
        Position::Field(name) => STRUCTURAL_FIELDS
            .iter()
            .any(|field| field.as_bytes() == name),
        Position::Item => false,
    };
    if is_structure
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    {
        return true;
    }
    forgotten.len() < MIN_LENGTH_IN_BASE64 && is_long_base64(text)
}

fn is_long_base64(text: &str) -> bool {
    let body = text.split_once(";base64,").map_or(text, |(_, data)| data);
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte);
    body.len() >= MIN_BASE64_RUN && body.bytes().all(is_base64)
}

/// Without escapes, the text of its strings can be found in it as it stands.
fn is_json_with_escapes(text: &str) -> bool {
    text.starts_with(['{', '['])
        && text.contains('\\')
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    let message = format!(
        "cannot read which texts have been forgotten, from '{}': {cause}",
        path.display()
    );
    Error::new(ErrorKind::Damaged, message)
        .hint("remove it, and run 'git checkpoint forget --text' again for each text")
}
