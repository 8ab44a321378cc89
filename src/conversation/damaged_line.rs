//! A line of an agent's transcript that is not a record, as a crash leaves one.
//!
//! It is stored as the text of a record of our own, so that it is redacted and erased like any other text.

use gix::bstr::ByteSlice;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::model::json;

const FIELD: &str = "git-checkpoint: damaged line";
/// How many places in a damaged line are tried as the start of a record.
const MAX_STARTS: usize = 1000;

pub fn is_damaged(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    if !line.starts_with(b"{") {
        return true;
    }
    let is_plainly_whole = line.is_utf8() && serde_json::from_slice::<IgnoredAny>(line).is_ok();
    !is_plainly_whole && json::parse::<Value>(line).is_err()
}

pub fn wrap(line: &[u8]) -> Vec<u8> {
    json!({FIELD: line.to_str_lossy()}).to_string().into_bytes()
}

pub fn is_wrapped(record: &Value) -> bool {
    record.get(FIELD).is_some()
}

/// The whole record at the end of a damaged line. An agent that starts again appends to the line that it left torn.
pub fn record_within(wrapped: &Value) -> Option<Value> {
    let line = wrapped[FIELD].as_str()?;
    let mut starts = line.match_indices("{\"").take(MAX_STARTS);
    starts.find_map(|(start, _)| json::parse(&line.as_bytes()[start..]).ok())
}

/// The line that a stored record stands for, if it was a damaged one.
pub fn unwrap(record: &[u8]) -> Option<String> {
    if !record.strip_prefix(b"{\"")?.starts_with(FIELD.as_bytes()) {
        return None;
    }
    let record: Value = json::parse(record).ok()?;
    record[FIELD].as_str().map(str::to_owned)
}
