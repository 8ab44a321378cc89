//! What a later release adds to a note is kept as "Extending the format" in `docs/format.md` says.

use serde_json::{Value, json};

use crate::support::*;

/// The objects of a note that the next checkpoint inherits.
const CARRIED: [&str; 9] = [
    "",
    "/usage",
    "/task",
    "/task/progress/0",
    "/context",
    "/recovery",
    "/conversations/main",
    "/conversations/main/stats",
    "/conversations/main/layout",
];
/// The objects that each checkpoint has afresh.
const REBUILT: [&str; 2] = ["/exact", "/omitted/0"];

/// A session whose newest note has the field `later` in each of its objects.
fn extended() -> Project {
    let p = Project::new();
    p.git("config checkpoint.maxFileSize 10");
    p.write("large", "more than ten bytes");
    p.ok("task write --task parse --step lex");
    p.feed("context record", r#"{"used_percentage": 90}"#).ok();
    p.save(chat(&["one"]));
    // The sample that waits in the state directory would replace the note's.
    p.remove(".git/checkpoint/context");
    let mut note = p.note("s");
    for object in CARRIED.iter().chain(&REBUILT) {
        note.pointer_mut(object).unwrap()["later"] = json!(object);
    }
    note["own"] = json!({"id": note["id"], "later": "one checkpoint"});
    p.set_note("s", note.to_string());
    p
}

fn later_in<'a>(note: &'a Value, object: &str) -> &'a Value {
    &note.pointer(object).unwrap()["later"]
}

#[test]
fn a_rewrite_keeps_unknown_fields_at_every_depth() {
    let p = extended();
    let before = p.note("s");
    p.ok("prune --keep 1");
    p.ok("forget a.txt");
    let after = p.note("s");
    assert_ne!(after, before);
    for object in CARRIED.iter().chain(&REBUILT) {
        assert_eq!(later_in(&after, object), object);
    }
    assert_eq!(after["own"], before["own"]);
}

#[test]
fn the_next_checkpoint_inherits_the_sessions_state_and_not_the_facts_of_one_step() {
    let p = extended();
    p.write("a.txt", "2").ok("create");
    let note = p.note("s");
    for object in CARRIED {
        assert_eq!(later_in(&note, object), object);
    }
    for object in REBUILT {
        assert!(later_in(&note, object).is_null(), "{object}");
    }
    assert!(note["own"].is_null());
}

#[test]
fn unknown_values_are_kept() {
    let p = extended();
    let mut note = p.note("s");
    let fields = [
        "/recovery/phase",
        "/task/status",
        "/task/progress/0/status",
        "/context/source",
    ];
    for field in fields {
        *note.pointer_mut(field).unwrap() = json!("later");
    }
    p.set_note("s", note.to_string());
    p.write("a.txt", "2").ok("create");
    p.ok("prune --keep 1");
    for field in fields {
        assert_eq!(p.note("s").pointer(field).unwrap(), "later", "{field}");
    }
}

#[test]
fn an_attachment_outlives_rewrites_forks_and_gc_until_no_note_lists_it() {
    let p = extended();
    p.attach("s", "/conversations/main", "for the session");
    p.attach("s", "/own", "for one checkpoint");
    p.ok("prune --keep 1");
    p.git("gc -q --prune=now");
    assert!(p.stores("for one checkpoint"));

    p.write("a.txt", "2").ok("create");
    p.ok("prune --keep 1");
    p.git("gc -q --prune=now");
    assert!(!p.stores("for one checkpoint"));

    p.ok("fork last other");
    p.ok("delete s");
    p.git("gc -q --prune=now");
    assert!(p.stores("for the session"));
}
