//! The turns that explain committed lines.

use serde_json::{Value, json};

use crate::support::*;

fn line_about(topic: &str) -> String {
    format!("let {topic} = find_the_{topic}_on_the_ice_floe();\n")
}

/// A turn of three checkpoints, whose prompt is `topic`.
fn write(p: &Project, path: &str, topic: &str) {
    let agent = StandInAgent(p.clone());
    agent.prompt(topic);
    p.write(path, line_about(topic));
    agent.hook("PostToolUse");
    agent.answer();
}

/// Of its three turns, the first is overwritten by the second, and the others are committed.
fn with_three_turns() -> Project {
    let p = Project::new();
    write(&p, "kept.rs", "narwhal");
    write(&p, "kept.rs", "walrus");
    write(&p, "other.rs", "puffin");
    p.commit();
    p
}

/// Turns that leave nothing behind, enough for a setting to prune several times.
fn work_on(p: &Project) {
    for number in 0..5 {
        write(p, "scratch.rs", &format!("draft{number}"));
    }
    p.remove("scratch.rs");
}

fn prompt_behind(p: &Project, path: &str) -> Value {
    p.json(&format!("blame {path}"))[0]["prompt"].clone()
}

fn has_checkpoint(p: &Project, id: &str) -> bool {
    p.run(&format!("show {id}")).code == 0
}

#[test]
fn prune_names_the_turns_that_explain_lines_and_drops_them_as_told() {
    let p = with_three_turns();
    let expected = json!([{
        "checkpoint": "s@6",
        "prompt": "walrus",
        "lines": 1,
        "files": ["kept.rs"],
        "branch": null,
        "still_at": [],
    }]);
    assert_eq!(
        p.json("prune --keep 1 -n")["explanations_dropped"],
        expected
    );
    let preview = p.ok("prune --keep 1 -n");
    has(&preview, "1 line in HEAD");
    has(&preview, "--keep-explanations");
    assert_eq!(prompt_behind(&p, "kept.rs"), "walrus");

    has(&p.ok("prune --keep 1"), "walrus");
    assert!(!has_checkpoint(&p, "s@5"));
    assert_eq!(prompt_behind(&p, "kept.rs"), Value::Null);
}

#[test]
fn prune_keeps_them_when_asked() {
    let p = with_three_turns();
    let report = p.json("prune --keep 1 --keep-explanations");
    assert_eq!(
        report["sessions"][0]["removed"],
        json!(["s@1", "s@2", "s@3"])
    );
    assert_eq!(report["explanations_dropped"], json!([]));
    assert_eq!(prompt_behind(&p, "kept.rs"), "walrus");
    p.misused("prune --keep-explanations");
}

#[test]
fn prune_says_where_a_copy_of_the_turn_stays() {
    let p = with_three_turns();
    p.add_remote();
    p.ok("push --with-commits");
    let report = p.json("prune --keep 1");
    assert_eq!(
        report["explanations_dropped"][0]["still_at"],
        json!(["origin"])
    );
    assert_eq!(prompt_behind(&p, "kept.rs"), "walrus");
}

#[test]
fn a_setting_keeps_a_turn_until_its_lines_have_gone() {
    let p = with_three_turns();
    p.git("config checkpoint.keep 1");
    work_on(&p);
    assert!(!has_checkpoint(&p, "s@2"));
    assert!(!has_checkpoint(&p, "s@11"));
    assert_eq!(prompt_behind(&p, "kept.rs"), "walrus");

    p.write("kept.rs", "by hand\n").commit();
    work_on(&p);
    assert!(!has_checkpoint(&p, "s@5"));
    assert_eq!(prompt_behind(&p, "other.rs"), "puffin");
}

#[test]
fn a_setting_keeps_it_through_ordinary_git() {
    let scripts = [
        "git mv kept.rs moved.rs && git commit -q --amend -m renamed",
        "echo more >> kept.rs && git mv kept.rs moved.rs && git commit -qam edited",
        "sed 's/ = /=/' kept.rs > moved.rs && git rm -q kept.rs && git add . && git commit -q --amend -m formatted",
    ];
    for script in scripts {
        let p = with_three_turns();
        p.sh(script);
        p.git("config checkpoint.keep 1");
        work_on(&p);
        assert!(!has_checkpoint(&p, "s@2"));
        assert_eq!(prompt_behind(&p, "-w moved.rs"), "walrus", "{script}");
    }
}

#[test]
fn a_setting_keeps_it_while_another_branch_is_checked_out() {
    let p = with_three_turns();
    p.git("switch -qc elsewhere HEAD~1");
    let report = p.json("prune --keep 1 -n");
    assert_eq!(report["explanations_dropped"][0]["branch"], "main");

    p.git("config checkpoint.keep 1");
    p.session("new").ok("create");
    assert!(!has_checkpoint(&p, "s@2"));
    p.git("switch -q main");
    assert_eq!(prompt_behind(&p, "kept.rs"), "walrus");
}

#[test]
fn a_setting_keeps_a_step_that_has_a_conversation_and_no_turn() {
    let p = Project::new();
    for topic in ["narwhal", "puffin"] {
        p.write("scratch.rs", line_about(topic)).ok("create");
    }
    p.write("kept.rs", line_about("walrus"));
    p.save(r#"[{"role": "user", "content": "walrus"}]"#);
    p.remove("scratch.rs").commit();
    p.git("config checkpoint.keep 1");
    work_on(&p);
    assert!(!has_checkpoint(&p, "s@1"));
    assert_eq!(p.json("blame kept.rs")[0]["checkpoint"], "s@3");
}

#[test]
fn a_setting_drops_it_when_told_to() {
    let p = with_three_turns();
    p.git("config checkpoint.keep 1");
    p.git("config checkpoint.keepExplanations false");
    work_on(&p);
    assert!(!has_checkpoint(&p, "s@5"));
}

#[test]
fn a_bad_value_of_the_setting_prunes_nothing() {
    let p = with_three_turns();
    p.git("config checkpoint.keep 1");
    p.git("config checkpoint.keepExplanations perhaps");
    let ran = p.write("a.txt", "edited").run("create").ok();
    has(&ran.err, "checkpoint.keepExplanations");
    assert!(has_checkpoint(&p, "s@1"));
}
