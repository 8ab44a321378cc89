//! Editing the JSON records of a transcript, and writing them to a file.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::model::checkpoint::{now, rfc3339};
use crate::platform::disk;
use crate::secrets::is_signed_reasoning;

/// Calls `edit` on every string and key. Signed reasoning is skipped, since a provider rejects it once it is edited.
pub fn edit_strings(value: &mut Value, edit: &dyn Fn(&mut String)) {
    if is_signed_reasoning(value) {
        return;
    }
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => {
            for item in items {
                edit_strings(item, edit);
            }
        }
        Value::Object(fields) => {
            // A key can be a path too, as in a map of changed files.
            for (mut key, mut field) in std::mem::take(fields) {
                edit(&mut key);
                edit_strings(&mut field, edit);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}

pub fn keep_fields(value: &mut Value, kept: &[&str]) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| kept.contains(&key.as_str()));
    }
}

pub fn drop_fields(value: &mut Value, dropped: &[&str]) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| !dropped.contains(&key.as_str()));
    }
}

/// The time now, as agents write it in their records.
pub fn timestamp() -> String {
    rfc3339(now().truncate_to_millisecond())
}

/// Creates a file that only the user can read, and has `fill` write it. The file must not exist yet.
pub fn create_private_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    if let Some(directory) = path.parent() {
        disk::make_private_directory(directory)?;
    }
    disk::create_with(path, disk::PRIVATE, |file| {
        let mut out = BufWriter::new(file);
        fill(&mut out)?;
        Ok(out.flush()?)
    })?;
    Ok(())
}
