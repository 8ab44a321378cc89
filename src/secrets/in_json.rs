//! Finding credentials in JSON. Each string is decoded, and is judged together with the name that it stands under.

use std::ops::Range;

use gix::bstr::ByteSlice;
use serde::de::IgnoredAny;

use super::detector::Detector;
use super::escapes::{self, Offsets};
use super::finding::{Finding, merge_overlapping};
use super::text::{ends_with_any_case, is_one_of};
use super::{assignment, http, private_key, sealed};
use crate::model::json;

/// How deep JSON inside JSON strings is followed. Deeper strings are searched as text.
const MAX_QUOTING_DEPTH: u8 = 4;

/// A longer string of base64 is taken for a file.
const MAX_BASE64_CREDENTIAL: usize = 2048;

/// One group of base64 characters, which is too little of a private key to be worth hiding.
const BASE64_GROUP: usize = 4;

/// The fields of `{"name": "DB_PASSWORD", "value": "…"}`, as various tools spell them.
const NAME_FIELDS: &[&str] = &["name", "key", "ParameterKey", "OutputKey", "OptionName"];
const VALUE_FIELDS: &[&str] = &["value", "ParameterValue", "OutputValue"];

/// The credentials in a stretch of JSON that does not start or end inside a string. They are in order, each lies
/// within one string, and none cuts an escape.
pub fn find(detector: &Detector, json: &[u8]) -> Vec<Finding> {
    Search { detector, depth: 0 }.in_json(json)
}

struct Search<'a> {
    detector: &'a Detector,
    /// The number of JSON strings that the text was quoted in.
    depth: u8,
}

impl Search<'_> {
    fn in_json(&self, json: &[u8]) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut names = Names::default();
        // Some agents record an edit as an array of lines, so a private key can span many strings.
        let mut in_private_key = false;
        for span in json::strings(json) {
            let start = span.start + 1;
            let written = &json[start..span.end - 1];
            let name = names.advance(json, span);
            if sealed::is_seal(name, written) {
                continue;
            }
            let text = escapes::decode(written);
            in_private_key = in_private_key && private_key::is_body_line(&text);
            let found = if in_private_key && text.len() > BASE64_GROUP {
                vec![Finding {
                    kind: private_key::KIND,
                    range: 0..text.len(),
                }]
            } else {
                self.in_string(name, &text)
            };
            in_private_key = in_private_key || private_key::is_header_line(&text);

            let mut offsets = Offsets::new(written);
            for finding in found {
                let range = finding.whole_characters(&text);
                findings.push(Finding {
                    kind: finding.kind,
                    range: start + offsets.advance_to(range.start)
                        ..start + offsets.advance_to(range.end),
                });
            }
        }
        findings
    }

    /// The text of a JSON string may be JSON again, as the arguments and the output of a tool often are.
    fn in_string(&self, name: &[u8], text: &[u8]) -> Vec<Finding> {
        if self.depth < MAX_QUOTING_DEPTH && is_container(text) {
            let inner = Search {
                detector: self.detector,
                depth: self.depth + 1,
            };
            let mut findings = inner.in_json(text);
            findings.extend(self.across_strings(text));
            return merge_overlapping(findings);
        }
        let mut findings = if is_encoded_file(text) {
            Vec::new()
        } else {
            self.detector.find(text)
        };
        for finding in by_name(name, text) {
            if !self.detector.is_allowed(&text[finding.range.clone()]) {
                findings.push(finding);
            }
        }
        merge_overlapping(findings)
    }

    /// A user's pattern may match a name and its value together. Its secret counts if masking it leaves valid JSON.
    fn across_strings(&self, json: &[u8]) -> Vec<Finding> {
        let mut findings = self.detector.find_by_patterns(json);
        let mut strings = json::strings(json);
        let mut string = 0..0;
        let mut has_escapes = false;
        findings.retain(|finding| {
            while string.end <= finding.range.start {
                let Some(next) = strings.next() else {
                    return false;
                };
                has_escapes = json[next.clone()].contains(&b'\\');
                string = next;
            }
            string.start < finding.range.start && finding.range.end < string.end && !has_escapes
        });
        findings
    }
}

/// The parts of `value` that are credentials because of its name.
fn by_name(name: &[u8], value: &[u8]) -> Vec<Finding> {
    if !ends_with_any_case(name, "cookie") {
        return Vec::from_iter(assignment::locate_in_field(name, value));
    }
    let as_finding = |range| Finding {
        kind: http::COOKIE_KIND,
        range,
    };
    http::cookies(value, 0)
        .into_iter()
        .map(as_finding)
        .collect()
}

/// Follows the strings of some JSON, to tell the name that each stands under.
#[derive(Default)]
struct Names<'a> {
    /// The last string, without its quotes.
    previous: &'a [u8],
    previous_end: usize,
    /// The key of the array of strings that is being read.
    array: &'a [u8],
    /// The name that a `value` field of the current object would stand under.
    pair: &'a [u8],
}

impl<'a> Names<'a> {
    /// The name of the next string, which is at `span`. It is empty if the string is a key, or has no name.
    fn advance(&mut self, json: &'a [u8], span: Range<usize>) -> &'a [u8] {
        let between = &json[self.previous_end..span.start];
        let key = self.previous;
        self.previous = &json[span.start + 1..span.end - 1];
        self.previous_end = span.end;

        let mut punctuation = between.iter().filter(|byte| !byte.is_ascii_whitespace());
        let opening = [punctuation.next(), punctuation.next(), punctuation.next()];
        if opening != [Some(&b','), None, None] {
            self.array = b"";
        }
        match opening {
            [Some(b':'), None, _] => self.in_field(key),
            [Some(b':'), Some(b'['), None] => {
                self.array = key;
                key
            }
            // As in `{"db_password": {"sensitive": true, "value": "…"}}`.
            [Some(b':'), Some(b'{'), None] => {
                self.pair = key;
                b""
            }
            // As in the arguments of a command: `["--token", "…"]`.
            [Some(b','), None, _] if key.starts_with(b"--") && !key.contains(&b'=') => key,
            [Some(b','), None, _] => self.array,
            _ => {
                if between.contains(&b'}') {
                    self.pair = b"";
                }
                b""
            }
        }
    }

    /// The name of the string that was just read as the value of `key`.
    fn in_field(&mut self, key: &'a [u8]) -> &'a [u8] {
        if is_one_of(key, NAME_FIELDS) {
            self.pair = self.previous;
        } else if is_one_of(key, VALUE_FIELDS) {
            return self.pair;
        }
        key
    }
}

fn is_container(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
        && serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// An image or other file in base64, which matches a short pattern by chance often enough to be damaged.
fn is_encoded_file(text: &[u8]) -> bool {
    let mut body = text;
    if let Some(url) = text.strip_prefix(b"data:")
        && let Some((_media_type, data)) = url.split_once_str(";base64,")
    {
        body = data;
    }
    body.len() > MAX_BASE64_CREDENTIAL
        && !body.starts_with(private_key::ENCODED_DASHES)
        && body.iter().all(private_key::is_base64)
}
