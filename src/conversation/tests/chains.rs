//! Chains of chunks: what they share, and what a damaged one does.

use gix::hashtable::HashSet;
use gix::object::Kind;
use serde_json::json;

use super::fixture::{FORMS, Fixture, lines, messages};
use crate::conversation::chunks;
use crate::model::conversation::Conversation;
use crate::model::error::kind_of;
use crate::model::{BlobId, ErrorKind};

#[test]
fn a_shared_prefix_reuses_its_chunk() {
    let fixture = Fixture::new();
    // The later script, and the records that each chunk of its chain supplies.
    let cases = [
        ("u1 a1 u2 a2", vec![[0, 4]]),
        ("u1 a1 u2 a2 u3", vec![[0, 4], [4, 5]]),
        ("u1 a1", vec![[0, 2]]),
        ("u1 a1 u9 a9 u3", vec![[0, 2], [2, 5]]),
    ];
    for form in FORMS {
        let first = fixture.store(form("u1 a1 u2 a2"));
        for (script, expected) in &cases {
            let later = fixture.update(&first, form(script));
            let links = chunks::chain(&fixture.objects, &later, 0).unwrap();
            let ranges = Vec::from_iter(links.iter().map(|link| [link.start, link.end]));
            assert_eq!(&ranges, expected, "{script}");
            assert_eq!(Some(BlobId(links[0].id)), first.chunk, "{script}");
            assert_eq!(fixture.records(&later).unwrap(), messages(script));
        }
    }
}

#[test]
fn a_long_conversation_is_cut_into_chunks() {
    let fixture = Fixture::new();
    let line = format!(
        "{}\n",
        json!({"role": "user", "content": " ".repeat(1 << 20)})
    );
    let text = line.repeat(3);
    let ingested = fixture.ingest(&text, None).unwrap();
    assert_eq!(ingested.blobs.len(), 2);
    assert!(fixture.text(&ingested.conversation) == text);
}

#[test]
fn a_damaged_chain_is_refused() {
    let fixture = Fixture::new();
    let sound = json!(fixture.store(lines("u1 a1")).chunk);
    let absent = json!("1".repeat(40));
    let chunk = |version: u32, previous, start: u64, records: &str| {
        let header = json!({"chunk": version, "previous": previous, "start": start});
        format!("{header}\n{records}")
    };
    // Each is the last chunk of a conversation of two records.
    let cases = [
        (
            chunk(1, &sound, 2, "{}\n"),
            ErrorKind::Damaged,
            "its chain does not end",
        ),
        (
            chunk(1, &sound, 9, "{}\n"),
            ErrorKind::Damaged,
            "its chain does not end",
        ),
        (
            chunk(1, &json!(null), 1, "{}\n"),
            ErrorKind::Damaged,
            "have no chunk",
        ),
        (
            chunk(1, &absent, 1, "{}\n"),
            ErrorKind::Damaged,
            "1111 is missing or damaged",
        ),
        (
            chunk(1, &json!(null), 0, "{}\n"),
            ErrorKind::Damaged,
            "too few records",
        ),
        (
            chunk(1, &sound, 1, "{\n"),
            ErrorKind::Damaged,
            "EOF while parsing",
        ),
        ("text\n".to_owned(), ErrorKind::Damaged, "it has no header"),
        (
            chunk(99, &sound, 1, "{}\n"),
            ErrorKind::NewerFormat,
            "format version 99",
        ),
    ];
    for (data, kind, words) in cases {
        let id = fixture.objects.add(Kind::Blob, data.into_bytes()).unwrap();
        let conversation = Conversation {
            chunk: Some(BlobId(id)),
            records: 2,
            ..Conversation::default()
        };
        let error = fixture.records(&conversation).unwrap_err();
        assert!(format!("{error:#}").contains(words), "{words}: {error:#}");
        assert_eq!(kind_of(&error), kind, "{error:#}");
    }
}

#[test]
fn every_blob_that_was_written_is_collected() {
    let fixture = Fixture::new();
    let mut written = HashSet::default();
    let mut previous = None;
    // The last text starts a new segment, and has a blank line for its envelope.
    for text in [lines("u1 a1"), lines("u1 a1 u2"), lines("u3") + "\n"] {
        let ingested = fixture.ingest(text, previous.as_ref()).unwrap();
        written.extend(ingested.blobs);
        previous = Some(ingested.conversation);
    }
    let mut collected = HashSet::default();
    chunks::collect_blobs(&fixture.objects, &previous.unwrap(), &mut collected).unwrap();
    assert_eq!(written.len(), 5, "three chunks, a segment and an envelope");
    assert_eq!(collected, written);
}
