//! The forms and encodings of a conversation file, and input that is not one.

use serde_json::json;

use super::fixture::{Fixture, document, lines};
use crate::conversation::readers::{short_target, target_of};
use crate::model::error::kind_of;
use crate::model::{Encoding, ErrorKind};

#[derive(Debug, PartialEq)]
enum Form {
    Lines,
    Document,
}

#[test]
fn each_form_is_recognised_and_written_back_as_it_was() {
    let fixture = Fixture::new();
    let cases = [
        ("{\"role\":\"user\"}\n", Form::Lines, 1),
        ("{\"role\":\"user\"}", Form::Lines, 1),
        ("\n{\"a\": 1}\r\n\r\n{\"a\":2}\r\n\n", Form::Lines, 2),
        ("{\"messages\":[]}\n{\"messages\":[]}\n", Form::Lines, 2),
        ("[]", Form::Document, 0),
        ("\n [{\"a\":1},{\"a\":2}]\n", Form::Document, 2),
        ("[{\"a\": 1, \"b\": 2}, {\"a\": 2}]", Form::Document, 2),
        ("[\n\t{\n\t\t\"a\": 1\n\t}\n]", Form::Document, 1),
        ("{\"messages\":[{\"a\":1}],\"z\":0}\n\n", Form::Document, 1),
        (&document("u1 c1 r1"), Form::Document, 3),
    ];
    for (text, form, records) in cases {
        let stored = fixture.store(text);
        assert_eq!(stored.layout.document, form == Form::Document, "{text:?}");
        assert_eq!(stored.records, records, "{text:?}");
        assert_eq!(fixture.text(&stored), text);
    }
}

#[test]
fn malformed_input_is_refused_with_its_line() {
    let fixture = Fixture::new();
    let too_deep = format!("{{\"a\":{}{}}}\n", "[".repeat(200), "]".repeat(200));
    let cases: [(&[u8], &str); 10] = [
        (b"", "line 1: it is empty"),
        (b" \n\n", "line 1: it is empty"),
        (b"hello\n", "line 1: invalid JSON"),
        (b"{}\n\n{oops}\n", "line 3: invalid JSON"),
        (b"{}\n7\n", "line 2: a record must be a JSON object"),
        (b"[\n{},\n7\n]", "line 3: a record must be a JSON object"),
        (b"[\n{},\n", "line 3: invalid JSON"),
        (
            b"{\n\"messages\": 1}",
            "the object has no \"messages\" array",
        ),
        (b"{}\n{\"a\":\"\xff\"}\n", "line 2: invalid JSON"),
        (too_deep.as_bytes(), "nested more than 127 deep"),
    ];
    for (text, words) in cases {
        let error = fixture.ingest(text, None).err().expect(words);
        assert!(error.to_string().contains(words), "{words}: {error}");
        assert_eq!(kind_of(&error), ErrorKind::InvalidInput, "{error}");
    }
}

#[test]
fn each_encoding_is_stored_as_utf8_and_written_back_with_its_bom() {
    let fixture = Fixture::new();
    let text = lines("ué😀 a1");
    let utf16 =
        |unit_bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(unit_bytes));
    let cases: [(Encoding, &[u8], Vec<u8>); 6] = [
        (Encoding::Utf8, b"", text.clone().into_bytes()),
        (
            Encoding::Utf8Bom,
            b"\xef\xbb\xbf",
            text.clone().into_bytes(),
        ),
        (Encoding::Utf16Le, b"\xff\xfe", utf16(u16::to_le_bytes)),
        (Encoding::Utf16Be, b"\xfe\xff", utf16(u16::to_be_bytes)),
        (Encoding::Utf16Le, b"", utf16(u16::to_le_bytes)),
        (Encoding::Utf16Be, b"", utf16(u16::to_be_bytes)),
    ];
    let plain = fixture.store(&text);
    for (encoding, bom, body) in cases {
        let stored = fixture.store([bom, &body].concat());
        assert_eq!(stored.layout.encoding, encoding);
        assert_eq!(stored.chunk, plain.chunk, "{encoding:?}");
        assert_eq!(fixture.written(&stored), [encoding.bom(), &body].concat());
    }
}

#[test]
fn nothing_is_shortened_or_reported_before_it_is_redacted() {
    let fixture = Fixture::new();
    let token = format!("{}_{}", "ghp", "Zq7Lm2Xv9Rt4Kb8Nw3Yc6Hd1Fj5Gs0PaUeIo");
    // The limit of a short target falls inside the token.
    let command = format!("{} {token}", "x".repeat(185));
    let input = json!({"command": command});
    let call = json!({"type": "tool_use", "name": token, "input": input});
    let text = json!({"model": token, "messages": [{"role": "assistant", "content": [call]}]});

    assert_eq!(target_of(&input).as_ref(), Some(&command));
    assert!(short_target(&command).contains(&token[..10]));

    let ingested = fixture.ingest(text.to_string(), None).unwrap();
    let last_tool = ingested.conversation.stats.last_tool.clone().unwrap();
    let reported = [
        fixture.text(&ingested.conversation),
        last_tool.target.unwrap(),
        ingested.model.unwrap(),
        ingested.tools.concat(),
    ];
    for text in reported {
        assert!(
            text.contains("[REDACTED") && !text.contains(&token[..10]),
            "{text}"
        );
    }
}
