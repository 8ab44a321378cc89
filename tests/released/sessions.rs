//! Each build continues and rewrites a session that the other wrote.

use crate::release::released;
use crate::support::*;

const PROMPTS: [&str; 6] = ["one", "two", "three", "four", "five", "six"];

fn save_turn(p: &Project, number: usize) {
    let made = p
        .write("work", format!("version {number}"))
        .save(chat(&PROMPTS[..number]));
    assert_eq!(made["files_changed"], serde_json::json!(["work"]));
}

fn share_a_session(first: &Project, second: &Project) {
    save_turn(first, 1);
    first.ok("task write --task parse --step lex");
    save_turn(first, 2);
    first.ok("create --allow-empty --label kept");

    save_turn(second, 3);
    save_turn(second, 4);
    assert_eq!(first.ok("show --conversation"), chat(&PROMPTS[..4]));
    assert_eq!(first.json("task read")["task"], "parse");

    // The undo position passes from one to the other.
    second.ok("undo");
    assert_eq!(second.read("work"), "version 3");
    first.ok("redo");
    assert_eq!(first.read("work"), "version 4");

    save_turn(first, 5);
    second.ok("prune --keep 1");
    second.git("gc -q --prune=now");
    assert_eq!(first.ids("list"), ["s@9", "s@4"]);
    assert!(!first.stores("version 1"));

    save_turn(first, 6);
    for p in [first, second] {
        assert_eq!(p.ids("list"), ["s@10", "s@9", "s@4"]);
        assert_eq!(p.ok("show --conversation"), chat(&PROMPTS));
        assert_eq!(p.ok("show kept --conversation"), chat(&PROMPTS[..2]));
        assert_eq!(p.json("task read")["task"], "parse");
        p.ok("doctor");
    }
    second.ok("restore kept");
    assert_eq!(second.read("work"), "version 2");
    second.fsck();
}

#[test]
fn we_append_to_and_prune_its_session() {
    let ours = Project::new();
    share_a_session(&released(&ours), &ours);
}

#[test]
fn it_appends_to_and_prunes_our_session() {
    let ours = Project::new();
    share_a_session(&ours, &released(&ours));
}

#[test]
fn the_release_deletes_no_file_for_an_imported_session() {
    let p = Project::new().session("");
    let slug = p.dir.to_str().unwrap();
    let slug = slug.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let transcript = fixture_text("agents/claude-code/transcript.jsonl")
        .replace("/home/dev/project", p.dir.to_str().unwrap());
    let path = format!(".claude/projects/{slug}/past.jsonl");
    p.write(p.home.join(path), transcript);
    p.ok("import");
    let files = p.files();
    for line in ["restore claude-past@1", "resume claude-past"] {
        assert!(released(&p).refused(line).contains("upgrade"));
    }
    released(&p).run("doctor --repair");
    assert!(p.files() == files);
    p.ok("show claude-past@1");
}
