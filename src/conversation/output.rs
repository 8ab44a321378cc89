//! Writing a stored conversation out in the form in which it was given.

use std::io::Write;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::chunks::Records;
use super::envelope::Envelope;
use super::limits::MAX_LEAD_SIZE;
use crate::git::Objects;
use crate::model::conversation::{Conversation, Layout};
use crate::model::{Encoding, encoding, json};

/// Writes the conversation in `encoding`. Every chunk is found before the first byte is written.
pub fn write(
    objects: &dyn Objects,
    conversation: &Conversation,
    encoding: Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let layout = &conversation.layout;
    let records = Records::of(objects, conversation)?;
    let envelope = Envelope::read(objects, layout)?;

    out.write_all(encoding.bom())?;
    let mut out = EncodedWriter { out, encoding };
    out.write(&envelope.head)?;
    if layout.document {
        write_array_items(records, layout, &mut out)?;
    } else {
        write_lines(records, layout, &mut out)?;
    }
    out.write(&envelope.tail)
}

struct EncodedWriter<'a> {
    out: &'a mut dyn Write,
    encoding: Encoding,
}

impl EncodedWriter<'_> {
    fn write(&mut self, utf8: &[u8]) -> Result<()> {
        if self.encoding.is_utf8() {
            return Ok(self.out.write_all(utf8)?);
        }
        let text = utf8.to_str_lossy();
        self.out
            .write_all(&encoding::encode(&text, self.encoding)?)?;
        Ok(())
    }
}

fn write_array_items(mut records: Records, layout: &Layout, out: &mut EncodedWriter) -> Result<()> {
    let lead = checked_white_space(&layout.lead);
    let indent = checked_white_space(&layout.indent);
    let between = if lead.is_empty() && layout.spaced {
        ", ".to_owned()
    } else {
        format!(",{lead}")
    };
    let mut separator = lead;
    while let Some(record) = records.next_record()? {
        out.write(separator.as_bytes())?;
        for piece in json::lay_out(record, lead, indent, layout.spaced) {
            out.write(&piece)?;
        }
        separator = &between;
    }
    Ok(())
}

fn write_lines(mut records: Records, layout: &Layout, out: &mut EncodedWriter) -> Result<()> {
    let mut line_is_open = false;
    while let Some(record) = records.next_record()? {
        if line_is_open {
            out.write(b"\n")?;
        }
        out.write(record)?;
        line_is_open = true;
    }
    if line_is_open && !layout.unterminated {
        out.write(b"\n")?;
    }
    Ok(())
}

/// A note may come from anyone, so what it calls white space is dropped unless it is short and blank.
fn checked_white_space(text: &str) -> &str {
    if text.len() <= MAX_LEAD_SIZE && text.trim_ascii().is_empty() {
        text
    } else {
        ""
    }
}
