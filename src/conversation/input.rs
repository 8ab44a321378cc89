//! A conversation file as people save it: in any common encoding, as JSON Lines or as one JSON document.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use gix::bstr::ByteSlice;
use serde_json::Value;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::Xxh3;

use super::limits::{MAX_CONVERSATION_SIZE, MAX_RECORD_SIZE};
use crate::model::Encoding;
use crate::model::conversation::Source;
use crate::model::{Uid, json, refuse, text};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// The text, in UTF-8, lies between `start` and `end` of `file`. What a live agent appends later is left for next time.
pub struct Input {
    name: String,
    file: File,
    start: u64,
    end: u64,
    pub(super) encoding: Encoding,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = format!("'{}'", path.display());
        let unreadable = |why: String| {
            refuse(format!("cannot read the conversation {name}: {why}"))
                .hint("name a JSON or JSON Lines file, or '-' for stdin")
        };
        let file = File::open(path).map_err(|error| unreadable(error.to_string()))?;
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Self::new(name, file),
            kind if kind.is_dir() => bail!(unreadable("it is a directory".into())),
            _ => Self::from_stream(&name, file),
        }
    }

    /// Copies `stream` to a file that has no name, since it is read more than once.
    pub fn from_stream(name: &str, stream: impl Read) -> Result<Self> {
        let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
        io::copy(&mut stream.take(MAX_CONVERSATION_SIZE + 1), &mut file)
            .with_context(|| format!("cannot read {name}"))?;
        Self::new(name.to_owned(), file)
    }

    fn new(name: String, file: File) -> Result<Self> {
        let end = file.metadata()?.len();
        if end > MAX_CONVERSATION_SIZE {
            bail!(
                refuse(format!(
                    "the conversation {name} is larger than {}",
                    text::size(MAX_CONVERSATION_SIZE)
                ))
                .hint("compact it, or go on in a new one")
            );
        }
        let mut input = Self {
            name,
            file,
            start: 0,
            end,
            encoding: Encoding::Utf8,
        };
        let mut opening = Vec::new();
        input.reader(0)?.take(3).read_to_end(&mut opening)?;
        input.encoding = encoding_of(&opening);
        match input.encoding {
            Encoding::Utf8 => {}
            Encoding::Utf8Bom => input.start = UTF8_BOM.len() as u64,
            Encoding::Utf16Le => input.transcode(encoding_rs::UTF_16LE)?,
            Encoding::Utf16Be => input.transcode(encoding_rs::UTF_16BE)?,
        }
        Ok(input)
    }

    fn transcode(&mut self, from: &'static encoding_rs::Encoding) -> Result<()> {
        let (mut decoder, mut utf8) = (from.new_decoder_with_bom_removal(), tempfile::tempfile()?);
        let (mut reader, mut buffer) = (self.reader(0)?, vec![0; 64 << 10]);
        while !reader.fill_buf()?.is_empty() {
            let (_, read, written, _) = decoder.decode_to_utf8(reader.buffer(), &mut buffer, false);
            reader.consume(read);
            utf8.write_all(&buffer[..written])?;
        }
        (self.end, self.file) = (utf8.metadata()?.len(), utf8);
        Ok(())
    }

    /// Only the first `bytes` of the file.
    pub fn up_to(mut self, bytes: u64) -> Self {
        self.end = self.end.min(bytes).max(self.start);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn len(&self) -> u64 {
        self.end - self.start
    }

    pub(super) fn reader(&self, offset: u64) -> io::Result<BufReader<io::Take<&File>>> {
        (&self.file).seek(SeekFrom::Start(self.start + offset))?;
        Ok(BufReader::with_capacity(
            64 << 10,
            (&self.file).take(self.len().saturating_sub(offset)),
        ))
    }

    pub(super) fn malformed(&self, line: u64, why: &str) -> anyhow::Error {
        refuse(format!("the conversation {}, line {line}: {why}", self.name))
            .hint("give a JSON array of messages, an object with \"messages\", or JSON Lines; nothing was stored")
            .into()
    }

    pub(super) fn invalid_json(&self, first_line: u64, error: &serde_json::Error) -> anyhow::Error {
        let cause = error.to_string();
        let cause = match cause.split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => "values are nested more than 127 deep".to_owned(),
            cause => format!("invalid JSON ({cause}, at column {})", error.column()),
        };
        self.malformed(first_line + (error.line() as u64).saturating_sub(1), &cause)
    }

    pub(super) fn parse(&self, record: &Record) -> Result<Value> {
        match json::parse(record.bytes.trim_ascii_start()) {
            Ok(value @ Value::Object(_)) => Ok(value),
            Ok(_) => Err(self.malformed(record.line, "a record must be a JSON object")),
            Err(error) => Err(self.invalid_json(record.line, &error)),
        }
    }

    /// Whether the text is one JSON document, not JSON Lines.
    pub(super) fn is_document(&self) -> Result<bool> {
        let (mut reader, mut line) = (self.reader(0)?, Vec::new());
        while line.trim_ascii().is_empty() {
            line.clear();
            if (&mut reader)
                .take(MAX_RECORD_SIZE + 1)
                .read_until(b'\n', &mut line)?
                == 0
            {
                return Err(self.malformed(1, "it is empty"));
            }
            if line.len() as u64 > MAX_RECORD_SIZE && line.trim_ascii().is_empty() {
                return Err(self.too_long(1));
            }
        }
        Ok(match line.trim_ascii_start()[0] {
            b'[' => true,
            b'{' if line.len() as u64 > MAX_RECORD_SIZE => line.contains_str("\"messages\""),
            b'{' => match json::parse::<HashMap<String, serde::de::IgnoredAny>>(&line) {
                Ok(fields) => {
                    fields.contains_key("messages")
                        && reader
                            .bytes()
                            .flatten()
                            .all(|byte| byte.is_ascii_whitespace())
                }
                Err(error) => error.is_eof(),
            },
            _ => false,
        })
    }

    pub(super) fn too_long(&self, line: u64) -> anyhow::Error {
        self.malformed(
            line,
            &format!("a record is larger than {}", text::size(MAX_RECORD_SIZE)),
        )
    }

    pub(super) fn lines(&self, from: Option<&Source>) -> Result<Lines<'_>> {
        let (offset, line) = from.map_or((0, 0), |source| (source.bytes, source.lines));
        Ok(Lines {
            input: self,
            reader: self.reader(offset)?,
            offset,
            line,
            trailing: Vec::new(),
            unterminated: false,
        })
    }

    /// A digest of the first `bytes`. With `sampled`, a large file is judged by its two ends and by windows in
    /// between, which is enough for the transcripts that agents only ever append to.
    pub(super) fn digest(&self, bytes: u64, sampled: bool, key: Uid) -> Result<Option<Uid>> {
        const WHOLE_UP_TO: u64 = 1 << 20;
        const END: u64 = 64 << 10;
        if bytes > self.len() {
            return Ok(None);
        }
        let spans: Vec<(u64, u64)> = match sampled && bytes > WHOLE_UP_TO {
            true => (1..64)
                .map(|part| (bytes / 64 * part, 512))
                .chain([(0, END), (bytes - END, END)])
                .collect(),
            false => vec![(0, bytes)],
        };
        Ok(Some(keyed(&self.hash(&spans)?, key)))
    }

    /// Each span is an offset and a length.
    pub(super) fn hash(&self, spans: &[(u64, u64)]) -> Result<Xxh3> {
        let (mut hasher, mut buffer) = (Xxh3::new(), vec![0; 64 << 10]);
        for (offset, length) in spans {
            (&self.file).seek(SeekFrom::Start(self.start + offset))?;
            let mut span = (&self.file).take(*length);
            while let read @ 1.. = span.read(&mut buffer)? {
                hasher.update(&buffer[..read]);
            }
        }
        Ok(hasher)
    }
}

/// A digest is of the text before redaction, and leaves with the note. Without a key that stays here, it would let
/// anyone test guesses at a password that was redacted.
pub(super) fn keyed(hasher: &Xxh3, key: Uid) -> Uid {
    let digest = Sha256::digest(
        [key.0, hasher.digest128()]
            .map(u128::to_le_bytes)
            .as_flattened(),
    );
    Uid(digest
        .iter()
        .take(16)
        .fold(0, |number, byte| number << 8 | u128::from(*byte)))
}

fn encoding_of(opening: &[u8]) -> Encoding {
    match opening {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => Encoding::Utf16Le,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => Encoding::Utf16Be,
        _ if opening.starts_with(UTF8_BOM) => Encoding::Utf8Bom,
        _ => Encoding::Utf8,
    }
}

/// One record without its newline. In JSON Lines, blank lines before it are part of it.
#[derive(Clone)]
pub(super) struct Record {
    pub bytes: Vec<u8>,
    pub line: u64,
}

pub(super) struct Lines<'a> {
    input: &'a Input,
    reader: BufReader<io::Take<&'a File>>,
    /// The end of the last record read, and its line.
    pub offset: u64,
    pub line: u64,
    /// Blank lines after the last record.
    pub trailing: Vec<u8>,
    pub unterminated: bool,
}

impl Lines<'_> {
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        let (mut bytes, mut line) = (Vec::new(), self.line);
        loop {
            let start = bytes.len();
            let read = (&mut self.reader)
                .take(MAX_RECORD_SIZE + 2 - start as u64)
                .read_until(b'\n', &mut bytes)?;
            line += 1;
            if bytes.len() as u64 > MAX_RECORD_SIZE + 1 {
                return Err(self.input.too_long(line));
            }
            let half_written =
                !bytes.ends_with(b"\n") && self.offset > 0 && is_cut_short(&bytes[start..]);
            if read == 0 || half_written {
                bytes.truncate(start);
                self.trailing.append(&mut bytes);
                return Ok(None);
            }
            if !bytes[start..].trim_ascii().is_empty() {
                (self.offset, self.line) = (self.offset + bytes.len() as u64, line);
                self.unterminated = bytes.pop_if(|last| *last == b'\n').is_none();
                return Ok(Some(Record { bytes, line }));
            }
        }
    }
}

fn is_cut_short(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
        && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err_and(|error| error.is_eof())
}
