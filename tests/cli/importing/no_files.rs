//! An imported checkpoint has no files, and no command may take that for an empty working tree.

use super::*;

fn imported() -> Project {
    let p = project();
    past(&p, &p.dir, ID, &["one", "two"]);
    import(&p, "");
    p
}

#[test]
fn every_command_that_needs_its_files_is_refused() {
    let p = imported().session(SESSION);
    p.write("unsaved.txt", "mine");
    let files = p.files();
    let refs = p.git("for-each-ref");
    for line in [
        "restore 1",
        "restore 1 --dry-run",
        "restore 1 -- a.txt",
        "restore 1 --rebase",
        "restore 1 --git",
        "undo",
        "redo",
        "revert",
        "revert 1",
        "bisect -- true",
        "fork 1 other",
        "resume 1 --branch",
        "diff 1 --worktree",
        "blame a.txt --at 1",
    ] {
        let error = p.refused(line);
        assert!(error.contains("no files"), "{line}: {error}");
    }
    let reply = p.call_tool("checkpoint_restore", json!({"id": "1"}));
    assert!(reply.to_string().contains("no files"), "{reply}");
    for tool in ["checkpoint_undo", "checkpoint_redo", "checkpoint_revert"] {
        assert_eq!(p.call_tool(tool, json!({}))["success"], false, "{tool}");
    }
    assert!(p.files() == files);
    assert_eq!(p.git("for-each-ref"), refs);
    assert_eq!(p.json("diff 1")["files"], json!([]));
    assert_eq!(p.json("status")["unsaved"].as_array().unwrap().len(), 1);
    for line in ["show 1", "export", "brief", "list"] {
        assert!(!p.ok(line).contains("a.txt"), "{line}");
    }
}

#[test]
fn resume_in_another_clone_continues_the_conversation_and_touches_no_file() {
    let p = imported();
    p.add_remote();
    p.session(SESSION).ok("push");
    let other = p.clone_as("other");
    other.write("unsaved.txt", "mine");
    let files = other.files();
    let resumed = other.json(&format!("resume {SESSION}"));
    assert!(other.files() == files);
    assert!(
        other
            .read(resumed["transcript"].as_str().unwrap())
            .contains("two")
    );
    assert_eq!(other.json("status")["session"], SESSION);
    assert_nothing_new(&other);
}

#[test]
fn hooks_go_on_in_the_session_and_undo_stops_at_the_first_files() {
    let p = project();
    let transcript = past(&p, &p.dir, ID, &["one", "two"]);
    import(&p, "");
    fs::copy(&transcript, p.root.join("transcript.jsonl")).unwrap();
    p.write("unsaved.txt", "mine");
    let before = p.files();
    StandInAgent(p.clone()).turn("three");

    assert_eq!(p.json("status")["session"], SESSION);
    assert_eq!(p.json("status")["turns"], 3);
    let first = p.json("show 2");
    assert_eq!(first["changes"]["files"], 1);
    assert_eq!(first["turn"], 3);
    assert_eq!(p.ok("diff 2 --name-status").trim(), "A\tunsaved.txt");
    assert!(!p.ok("blame a.txt").contains(SESSION));
    assert!(!p.run("search --code a").out.contains("a.txt"));
    fs::copy(p.root.join("transcript.jsonl"), &transcript).unwrap();
    assert_nothing_new(&p);

    p.ok("undo");
    assert!(p.refused("undo").contains("nothing to undo"));
    assert!(p.files() == before);
    p.ok("resume 1");
    assert_eq!(p.json("status")["turns"], 2);
    assert!(p.files() == before);

    p.add_remote();
    p.ok("push");
    p.ok("delete 2");
    assert_eq!(p.json("show 3")["changes"]["files"], 2);
    p.ok("prune --keep 1");
    assert_eq!(p.json("status")["turns"], 2);
    assert_nothing_new(&p);
    p.ok("doctor");
}
