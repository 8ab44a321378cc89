//! Writing a stored conversation out in the form in which it was given.

use std::io::Write;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::MAX_CONVERSATION_SIZE;
use super::chunks::Records;
use crate::git::Objects;
use crate::git::Repo;
use crate::model::Encoding;
use crate::model::conversation::{Conversation, Layout};
use crate::model::{BlobId, json};

/// The text before the records, and after them.
pub fn envelope(repo: &Repo, layout: &Layout) -> Result<(Vec<u8>, Vec<u8>)> {
    let Some(BlobId(id)) = layout.envelope else {
        return Ok(Default::default());
    };
    let damaged = || format!("conversation envelope {id} is missing or damaged");
    let data = repo
        .read_at_most(id, Kind::Blob, MAX_CONVERSATION_SIZE)
        .with_context(damaged)?;
    data.split_once_str("\0")
        .map(|(head, tail)| (head.to_vec(), tail.to_vec()))
        .with_context(damaged)
}

/// Writes the conversation in `encoding`. Every chunk is found before the first byte is written.
pub fn write(
    repo: &Repo,
    conversation: &Conversation,
    encoding: Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let layout = &conversation.layout;
    let (mut records, (head, tail)) = (Records::of(repo, conversation)?, envelope(repo, layout)?);
    let mut put = |text: &[u8]| {
        let units = |bytes: fn(u16) -> [u8; 2]| {
            text.to_str_lossy()
                .encode_utf16()
                .flat_map(bytes)
                .collect::<Vec<u8>>()
        };
        match encoding {
            Encoding::Utf8 | Encoding::Utf8Bom => out.write_all(text),
            Encoding::Utf16Le => out.write_all(&units(u16::to_le_bytes)),
            Encoding::Utf16Be => out.write_all(&units(u16::to_be_bytes)),
        }
    };
    if encoding != Encoding::Utf8 {
        put("\u{feff}".as_bytes())?;
    }
    put(&head)?;
    let lead = text_margin(&layout.lead);
    let (first, between) = match layout.document {
        true => (
            lead.to_owned(),
            format!(
                ",{}",
                if lead.is_empty() && layout.spaced {
                    " "
                } else {
                    lead
                }
            ),
        ),
        false => (String::new(), "\n".to_owned()),
    };
    let mut separator = &first;
    while let Some(record) = records.next_record()? {
        put(separator.as_bytes())?;
        match layout.document {
            true => put(&json::lay_out(
                record,
                lead,
                text_margin(&layout.indent),
                layout.spaced,
            ))?,
            false => put(record)?,
        }
        separator = &between;
    }
    if !layout.document && !layout.unterminated && conversation.records > 0 {
        put(b"\n")?;
    }
    Ok(put(&tail)?)
}

/// A note may come from anyone, so what it calls white space is checked.
fn text_margin(margin: &str) -> &str {
    if margin.len() <= 64 && margin.trim_ascii().is_empty() {
        margin
    } else {
        ""
    }
}
