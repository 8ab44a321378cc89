//! The one place that turns bytes into text, and text back into the bytes that it came from.

use std::borrow::Cow;
use std::io::Read;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use gix_encoding::Detection;
use serde::{Deserialize, Serialize};

/// How many bytes [`detect`] looks at: four UTF-16 code units, the fewest that are recognised without a BOM.
pub const OPENING_SIZE: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    #[default]
    #[serde(rename = "utf-8")]
    Utf8,
    #[serde(rename = "utf-8-bom")]
    Utf8Bom,
    #[serde(rename = "utf-16le")]
    Utf16Le,
    #[serde(rename = "utf-16be")]
    Utf16Be,
}

impl Encoding {
    /// The byte order mark that a file in this encoding is written with.
    pub fn bom(self) -> &'static [u8] {
        match self {
            Self::Utf8 => b"",
            Self::Utf8Bom => b"\xef\xbb\xbf",
            Self::Utf16Le => b"\xff\xfe",
            Self::Utf16Be => b"\xfe\xff",
        }
    }

    /// Whether text in this encoding needs no conversion, once its BOM is skipped.
    pub fn is_utf8(self) -> bool {
        self.codec().is_none()
    }

    /// The codec that converts this encoding to UTF-8. `None` if it is UTF-8 already.
    fn codec(self) -> Option<&'static encoding_rs::Encoding> {
        match self {
            Self::Utf8 | Self::Utf8Bom => None,
            Self::Utf16Le => Some(encoding_rs::UTF_16LE),
            Self::Utf16Be => Some(encoding_rs::UTF_16BE),
        }
    }
}

/// The encoding of the text that starts with `opening`.
pub fn detect(opening: &[u8]) -> Encoding {
    // A text as short as `[]` is repeated to fill the sample.
    let sample: Vec<u8> = opening.iter().copied().cycle().take(OPENING_SIZE).collect();
    // The opening may end in the middle of a character, so a BOM counts even if what follows it is invalid.
    let (Detection::Detected {
        encoding, bom_len, ..
    }
    | Detection::InvalidBom { encoding, bom_len }) = gix_encoding::detect(&sample)
    else {
        return Encoding::Utf8;
    };
    match encoding {
        gix_encoding::Encoding::Utf16Le => Encoding::Utf16Le,
        gix_encoding::Encoding::Utf16Be => Encoding::Utf16Be,
        gix_encoding::Encoding::Utf8 if bom_len > 0 => Encoding::Utf8Bom,
        _ => Encoding::Utf8,
    }
}

/// Reads `reader` as UTF-8 with no BOM. UTF-8 passes through unvalidated, and invalid UTF-16 becomes U+FFFD.
pub fn decoder<R: Read>(reader: R, encoding: Encoding) -> impl Read + use<R> {
    let codec = encoding.codec();
    DecodeReaderBytesBuilder::new()
        .encoding(codec)
        .bom_sniffing(false)
        // A codec removes the BOM itself.
        .strip_bom(codec.is_none())
        .build(reader)
}

/// Detects the encoding of `bytes`, and converts them as [`decoder`] does.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    let encoding = detect(bytes);
    let Some(codec) = encoding.codec() else {
        return Cow::Borrowed(bytes.strip_prefix(encoding.bom()).unwrap_or(bytes));
    };
    let (text, _had_errors) = codec.decode_with_bom_removal(bytes);
    Cow::Owned(text.into_owned().into_bytes())
}

/// `text` in `encoding`. It adds no BOM, so that a file can be written in parts.
pub fn encode(text: &str, encoding: Encoding) -> Result<Cow<'_, [u8]>> {
    let target = match encoding {
        Encoding::Utf8 | Encoding::Utf8Bom => return Ok(Cow::Borrowed(text.as_bytes())),
        Encoding::Utf16Le => gix_encoding::Encoding::Utf16Le,
        Encoding::Utf16Be => gix_encoding::Encoding::Utf16Be,
    };
    let bytes = gix_encoding::convert(text.as_bytes(), gix_encoding::Encoding::Utf8, target)?;
    Ok(Cow::Owned(bytes))
}
