//! Reading and writing the text of a settings file.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Map, Value};

use crate::model::{Encoding, encoding};
use crate::platform::{self, disk};

/// Claude Code keeps its servers in a file that also has its history.
const MAX_SETTINGS_SIZE: u64 = 32 << 20;

/// An agent may add the first to any file that it reads, and some hook files must have the second.
const FORMAL_FIELDS: [&str; 2] = ["$schema", "version"];

#[derive(Clone, Default)]
pub struct SettingsText {
    /// UTF-8, with or without a BOM.
    pub encoding: Encoding,
    pub text: String,
}

impl SettingsText {
    /// `None` if there is nothing at `path`. A dangling symlink is an error.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        match path.metadata() {
            Err(error) if platform::is_missing(&error) && path.symlink_metadata().is_err() => {
                return Ok(None);
            }
            Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_SETTINGS_SIZE => {
                bail!("it is not a file of up to 32 MiB")
            }
            _ => {}
        }
        let bytes = fs::read(path)?;
        let encoding = encoding::detect(&bytes);
        let is_utf8 = matches!(encoding, Encoding::Utf8 | Encoding::Utf8Bom);
        match String::from_utf8(encoding::decode(&bytes).into_owned()) {
            Ok(text) if is_utf8 && !text.contains('\0') => Ok(Some(Self { encoding, text })),
            _ => bail!("it is not UTF-8 text"),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [self.encoding.bom(), self.text.as_bytes()].concat()
    }

    /// Whether it holds nothing that a person wrote.
    pub fn is_blank(&self) -> bool {
        if self.encoding == Encoding::Utf8Bom {
            return false;
        }
        if self.text.trim().is_empty() {
            return true;
        }
        let is_formal = |key: &String| FORMAL_FIELDS.contains(&key.as_str());
        serde_json::from_str::<Map<String, Value>>(&self.text)
            .is_ok_and(|fields| fields.keys().all(is_formal))
    }
}

/// A file that is there keeps its permissions, and a new one gets `permissions`.
pub fn replace_file(path: &Path, content: &[u8], permissions: u16) -> Result<()> {
    let Some(stat) = platform::try_lstat(path)? else {
        return disk::replace(path, permissions, content, disk::Durability::Flushed);
    };
    disk::replace(path, stat.permissions, content, disk::Durability::Flushed)?;
    // The umask may have cleared some bits.
    disk::set_permissions(path, stat.permissions)
}
