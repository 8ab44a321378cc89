//! Decoding a JSON string, and mapping places in the decoded text back to the string as it was written.

use std::borrow::Cow;

/// The length of `\u0041`.
const UNICODE_ESCAPE: usize = 6;

/// The text of a JSON string, given without its quotes.
pub fn decode(written: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', written).is_none() {
        return Cow::Borrowed(written);
    }
    let mut decoded = Vec::with_capacity(written.len());
    let mut rest = written;
    while let Some(plain) = memchr::memchr(b'\\', rest) {
        let escape = Escape::starting(&rest[plain..]);
        decoded.extend_from_slice(&rest[..plain]);
        decoded.extend_from_slice(escape.character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = &rest[plain + escape.length..];
    }
    decoded.extend_from_slice(rest);
    Cow::Owned(decoded)
}

/// Walks a written string and its decoded text side by side.
pub struct Offsets<'a> {
    written: &'a [u8],
    written_offset: usize,
    decoded_offset: usize,
}

impl<'a> Offsets<'a> {
    pub fn new(written: &'a [u8]) -> Self {
        Self {
            written,
            written_offset: 0,
            decoded_offset: 0,
        }
    }

    /// Where the character at `decoded_offset` is written. It never goes back, and never stops inside an escape.
    pub fn advance_to(&mut self, decoded_offset: usize) -> usize {
        while self.decoded_offset < decoded_offset {
            let rest = &self.written[self.written_offset..];
            if rest.starts_with(b"\\") {
                let escape = Escape::starting(rest);
                self.written_offset += escape.length;
                self.decoded_offset += escape.character.len_utf8();
            } else {
                self.written_offset += 1;
                self.decoded_offset += 1;
            }
        }
        self.written_offset
    }
}

struct Escape {
    character: char,
    /// How many bytes it is written with.
    length: usize,
}

impl Escape {
    /// The escape at the start of `text`. An invalid one is read as a backslash.
    fn starting(text: &[u8]) -> Self {
        let character = match text.get(1) {
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(&literal @ (b'"' | b'\\' | b'/')) => char::from(literal),
            _ => return Self::unicode(text),
        };
        Self {
            character,
            length: 2,
        }
    }

    fn unicode(text: &[u8]) -> Self {
        let units = text.chunks(UNICODE_ESCAPE).map_while(code_unit);
        match char::decode_utf16(units).next() {
            Some(Ok(character)) => Self {
                character,
                length: character.len_utf16() * UNICODE_ESCAPE,
            },
            // JavaScript writes a lone surrogate when it cuts a string.
            Some(Err(_)) => Self {
                character: char::REPLACEMENT_CHARACTER,
                length: UNICODE_ESCAPE,
            },
            None => Self {
                character: '\\',
                length: 1,
            },
        }
    }
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(b"\\u")?;
    if escape.len() < UNICODE_ESCAPE {
        return None;
    }
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
