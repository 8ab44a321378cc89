//! Detecting, decoding and encoding text.

use std::io::Read;

use crate::model::encoding::{Encoding, decode, decoder, detect, encode};

/// Decodes `bytes` both whole and as a stream, which must agree.
fn decoded(bytes: &[u8]) -> Vec<u8> {
    let mut streamed = Vec::new();
    let mut reader = decoder(bytes, detect(bytes));
    reader.read_to_end(&mut streamed).unwrap();
    assert_eq!(streamed, *decode(bytes));
    streamed
}

#[test]
fn each_encoding_is_read_back() {
    let encodings = [
        Encoding::Utf8,
        Encoding::Utf8Bom,
        Encoding::Utf16Le,
        Encoding::Utf16Be,
    ];
    // In the last two, the bytes that are examined end in the middle of a character.
    for text in ["[]", "{\"a\": \"é\"}\n", "ab😀", "abcd😀"] {
        for encoding in encodings {
            let bytes = [encoding.bom(), &encode(text, encoding).unwrap()].concat();
            assert_eq!(detect(&bytes), encoding, "{text}");
            assert_eq!(decoded(&bytes), text.as_bytes(), "{text} in {encoding:?}");
        }
    }
}

#[test]
fn utf_16_needs_no_bom() {
    let text = "{\"a\": \"日本\"}";
    for encoding in [Encoding::Utf16Le, Encoding::Utf16Be] {
        assert_eq!(decoded(&encode(text, encoding).unwrap()), text.as_bytes());
    }
}

#[test]
fn invalid_utf_8_passes_through_and_invalid_utf_16_is_replaced() {
    let cases: [(&[u8], &[u8]); 4] = [
        (b"", b""),
        (b"caf\xe9", b"caf\xe9"),
        (b"\xef\xbb\xbfcaf\xe9", b"caf\xe9"),
        (b"\xff\xfea\0\0\xd8b\0", "a\u{fffd}b".as_bytes()),
    ];
    for (bytes, expected) in cases {
        assert_eq!(decoded(bytes), expected);
    }
}
