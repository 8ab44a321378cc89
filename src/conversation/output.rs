//! Writing a stored conversation out in the form in which it was given.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::chunks::Records;
use super::damaged_line;
use super::envelope::Envelope;
use super::limits::MAX_LEAD_SIZE;
use super::signatures::Mender;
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
    let mut records = Records::of(objects, conversation)?;
    let envelope = Envelope::read(objects, layout)?;

    out.write_all(encoding.bom())?;
    let mut out = EncodedWriter { out, encoding };
    out.write(&envelope.head)?;
    let mut mender = Mender::within(&envelope);
    let mut is_first = true;
    while let Some(stored) = records.next_record()? {
        let record = match conversation.agent {
            None => mender.mend(stored),
            Some(_) => Some(Cow::Borrowed(stored)),
        };
        let Some(record) = record else {
            continue;
        };
        if layout.document {
            write_array_item(&record, is_first, layout, &mut out)?;
        } else {
            write_line(&record, is_first, &mut out)?;
        }
        is_first = false;
    }
    if !layout.document && !is_first && !layout.unterminated {
        out.write(b"\n")?;
    }
    if mender.left_out_reasoning {
        let notice =
            "signed reasoning is left out where redaction would make the provider reject it";
        objects.repo().observer.notice(notice);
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

fn write_array_item(
    record: &[u8],
    is_first: bool,
    layout: &Layout,
    out: &mut EncodedWriter,
) -> Result<()> {
    let lead = checked_white_space(&layout.lead);
    let indent = checked_white_space(&layout.indent);
    if !is_first {
        let is_on_one_spaced_line = lead.is_empty() && layout.spaced;
        out.write(if is_on_one_spaced_line { b", " } else { b"," })?;
    }
    out.write(lead.as_bytes())?;
    for piece in json::lay_out(record, lead, indent, layout.spaced) {
        out.write(&piece)?;
    }
    Ok(())
}

fn write_line(record: &[u8], is_first: bool, out: &mut EncodedWriter) -> Result<()> {
    if !is_first {
        out.write(b"\n")?;
    }
    match damaged_line::unwrap(record) {
        Some(line) => out.write(line.as_bytes()),
        None => out.write(record),
    }
}

/// A note may come from anyone, so what it calls white space is dropped unless it is short and blank.
fn checked_white_space(text: &str) -> &str {
    if text.len() <= MAX_LEAD_SIZE && text.trim_ascii().is_empty() {
        text
    } else {
        ""
    }
}
