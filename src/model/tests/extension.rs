//! What a later release adds to a note survives this one.

use gix::ObjectId;
use serde_json::{Value, json};

use crate::model::context::Sample;
use crate::model::note::Omission;
use crate::model::{Note, RepoPath, Uid};

const NOTE_ID: Uid = Uid(7);

/// Every object of [`full_note`] that has fields of ours.
const OBJECTS: [&str; 18] = [
    "",
    "/usage",
    "/task",
    "/task/progress/0",
    "/context",
    "/recovery",
    "/parent",
    "/omitted/0",
    "/rescued/0",
    "/exact",
    "/nested/0",
    "/conversations/main",
    "/conversations/main/layout",
    "/conversations/main/source",
    "/conversations/main/stats",
    "/conversations/main/stats/last_tool",
    "/conversations/main/stats/memory",
    "/conversations/main/stats/memory/responses/0",
];

fn full_note() -> Value {
    let conversation = json!({
        "layout": {},
        "source": {"bytes": 1, "lines": 1, "digest": NOTE_ID},
        "stats": {"last_tool": {"name": "Edit"}, "memory": {"responses": [{"id": "r"}]}},
    });
    json!({
        "version": 1,
        "id": NOTE_ID,
        "usage": {},
        "task": {"task": "t", "state": {}, "progress": [{"step": "s", "status": "pending"}]},
        "context": {"used_percentage": 12.5},
        "recovery": {},
        "parent": {"session": "older", "number": 2, "id": NOTE_ID},
        "omitted": [{"path": "big", "reason": "too large"}],
        "rescued": [{"path": "mine", "reason": "in the way"}],
        "exact": {},
        "nested": [{"path": "lib", "session": "s", "id": NOTE_ID, "files": NOTE_ID, "uncommitted": false}],
        "conversations": {"main": conversation},
    })
}

/// Reads a full note in which the object at `pointer` has `field` set to `value`.
fn note_with(pointer: &str, field: &str, value: Value) -> Note {
    let mut note = full_note();
    note.pointer_mut(pointer).unwrap()[field] = value;
    serde_json::from_str(&note.to_string()).unwrap()
}

fn written(note: &Note, pointer: &str, field: &str) -> Option<Value> {
    json!(note).pointer(pointer)?.get(field).cloned()
}

fn blob(byte: u8) -> ObjectId {
    ObjectId::from_bytes_or_panic(&[byte; 20])
}

#[test]
fn every_object_keeps_its_unknown_fields() {
    let future = json!({"list": [1, 2.5, null], "big": u64::MAX});
    for pointer in OBJECTS {
        let note = note_with(pointer, "future", future.clone());
        let kept = written(&note, pointer, "future");
        assert_eq!(kept.as_ref(), Some(&future), "{pointer}");
    }
}

#[test]
fn closed_sets_keep_unknown_values() {
    let fields = [
        ("/recovery", "phase"),
        ("/task", "status"),
        ("/task/progress/0", "status"),
        ("/context", "source"),
        ("/context", "confidence"),
    ];
    for (pointer, field) in fields {
        let note = note_with(pointer, field, json!("future"));
        let kept = written(&note, pointer, field);
        assert_eq!(kept, Some(json!("future")), "{pointer}/{field}");
    }
}

#[test]
fn a_default_sample_has_an_empty_source_and_confidence() {
    let sample = json!(Sample::default());
    assert_eq!(sample["source"], "");
    assert_eq!(sample["confidence"], "");
}

#[test]
fn the_next_checkpoint_inherits_unknown_fields_except_own() {
    for (field, is_inherited) in [("future", true), ("own", false)] {
        let next = note_with("", field, json!({"id": NOTE_ID})).carried_forward();
        assert_eq!(written(&next, "", field).is_some(), is_inherited, "{field}");
    }
}

#[test]
fn own_is_kept_only_by_the_checkpoint_that_it_names() {
    let cases = [
        (json!({"id": NOTE_ID, "future": 1}), true),
        (json!({"id": Uid(8), "future": 1}), false),
        (json!({"future": 1}), false),
        (json!("text"), false),
    ];
    for (own, is_kept) in cases {
        let mut note = note_with("", "own", own.clone());
        note.drop_foreign_own();
        assert_eq!(written(&note, "", "own").is_some(), is_kept, "{own}");
    }
}

#[test]
fn attachments_are_found_in_every_object() {
    let id = blob(1).to_string();
    for pointer in OBJECTS {
        let note = note_with(pointer, "attachments", json!([id, "not an id", 3, id]));
        assert_eq!(note.attachments(), [blob(1)], "{pointer}");
        let in_conversation = note.conversation().unwrap().attachments() == [blob(1)];
        assert_eq!(in_conversation, pointer.starts_with("/conversations"));
    }
}

#[test]
fn attachments_are_lists_outside_the_state_of_the_task() {
    let id = blob(2).to_string();
    let holder = json!({"attachments": [id]});
    let cases = [
        ("", "own", holder.clone(), vec![blob(2)]),
        ("/exact", "future", json!([holder]), vec![blob(2)]),
        ("", "attachments", json!(id), vec![]),
        ("/task/state", "attachments", json!([id]), vec![]),
        ("/task/state", "mail", holder.clone(), vec![]),
    ];
    for (pointer, field, value, expected) in cases {
        let note = note_with(pointer, field, value);
        assert_eq!(note.attachments(), expected, "{pointer}/{field}");
    }
}

#[test]
fn omissions_compare_by_path_and_reason() {
    let omission = |path: &str, reason: &str| Omission::new(RepoPath::new(path), reason);
    assert!(omission("a", "z") < omission("b", "a"));
    assert_ne!(omission("a", "x"), omission("a", "y"));
    let stored = note_with("/omitted/0", "future", json!(1));
    assert_eq!(stored.omitted, [omission("big", "too large")]);
}
