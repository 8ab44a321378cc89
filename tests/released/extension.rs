//! The first release does no harm to a note that follows "Extending the format" in `docs/format.md`.

use serde_json::json;

use crate::release::released;
use crate::support::*;

/// A session whose newest note has a carried field, and one that describes only its checkpoint.
fn extended() -> Project {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "2").ok("create");
    let mut note = p.note("s");
    note["later"] = json!({"state": 1});
    note["own"] = json!({"id": note["id"], "fact": 2});
    p.set_note("s", note.to_string());
    p
}

#[test]
fn what_it_copies_forward_is_not_taken_for_a_fact_of_the_new_checkpoint() {
    let ours = extended();
    released(&ours).write("a.txt", "3").ok("create");
    let copied = ours.note("s");
    assert_eq!(copied["own"]["fact"], 2);
    assert_ne!(copied["own"]["id"], copied["id"]);

    ours.ok("prune --keep 1");
    let rewritten = ours.note("s");
    assert_eq!(rewritten["later"]["state"], 1);
    assert!(rewritten["own"].is_null());
}

#[test]
fn an_attachment_that_its_rewrite_detached_does_not_damage_the_session() {
    let ours = extended();
    ours.attach("s", "/later", "attached text");
    released(&ours).ok("prune --keep 1");
    ours.git("gc -q --prune=now");
    assert!(!ours.stores("attached text"));

    ours.write("a.txt", "3").ok("create");
    ours.ok("prune --keep 1");
    ours.ok("fork last other");
    ours.ok("doctor");
    ours.fsck();
    assert_eq!(ours.note("s")["later"]["state"], 1);
}
