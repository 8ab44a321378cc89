//! `blame` and `why` across sessions, after git has rewritten the commits.

use serde_json::{Value, json};

use crate::support::*;

const FIRST: &str =
    "fn parse_the_header(input: &str) -> Header {\n    Header::from_text(input)\n}\n";
const SECOND: &str = "fn retry_with_backoff(attempts: u32) {\n    sleep(2u64.pow(attempts));\n}\n";
const BY_HAND: &str = "// A note that a person typed between two turns.\n";
const START: &str = "// The first line of the project.\n1\n2\n3\n4\n5\n6\n";

/// Two turns of two sessions, with a hand edit between them. Each is committed on the branch `work`.
fn project() -> Project {
    let p = Project::new().session("");
    p.write("lib.rs", START).commit();
    p.git("switch -qc work");
    turn(&p, "aaaaaaaa-1", "Parse the header", |p| append(p, FIRST));
    p.commit();
    append(&p, BY_HAND);
    turn(&p, "bbbbbbbb-1", "Retry", |p| append(p, SECOND));
    p.commit();
    p
}

fn append(p: &Project, text: &str) {
    p.write("lib.rs", p.read("lib.rs") + text);
}

fn turn(p: &Project, session: &str, prompt: &str, work: impl FnOnce(&Project)) {
    let transcript = p.root.join(session);
    let hook = |event: &str| {
        let payload = json!({"session_id": session, "cwd": p.dir, "transcript_path": transcript,
            "hook_event_name": event, "prompt": prompt, "tool_name": "Bash", "tool_input": {"command": "make"}});
        p.feed("hook claude-code", payload.to_string()).ok();
    };
    let record = |role: &str, text: &str| json!({"type": role, "sessionId": session, "message": {"role": role, "model": "m", "content": text}});
    hook("UserPromptSubmit");
    hook("PreToolUse");
    work(p);
    hook("PostToolUse");
    let earlier = std::fs::read_to_string(&transcript).unwrap_or_default();
    let answer = record("assistant", &format!("Did: {prompt}"));
    p.write(
        &transcript,
        format!("{earlier}{}\n{answer}\n", record("user", prompt)),
    );
    hook("Stop");
}

/// The prompt behind each line of `text` in the report of `blame`, or else the kind of its writer.
fn writers(report: &Value, text: &str) -> Vec<String> {
    let lines = report.as_array().unwrap();
    let first = text.lines().next().unwrap().trim();
    let start = lines
        .iter()
        .position(|line| line["text"].as_str().unwrap().trim() == first);
    let block = &lines[start.unwrap()..][..text.lines().count()];
    let writer = |line: &Value| {
        line["prompt"]
            .as_str()
            .or(line["writer"].as_str())
            .unwrap()
            .to_owned()
    };
    block.iter().map(writer).collect()
}

#[track_caller]
fn check(p: &Project, arguments: &str, by_hand: &str) {
    let report = p.json(&format!("blame {arguments}"));
    assert_eq!(writers(&report, FIRST), ["Parse the header"; 3]);
    assert_eq!(writers(&report, SECOND), ["Retry"; 3]);
    assert_eq!(writers(&report, BY_HAND), [by_hand]);
    assert_eq!(writers(&report, "1\n2\n"), ["commit"; 2]);
}

const UPSTREAM: &str =
    "git switch -q main; sed -i '1i // Upstream has changed.' lib.rs; git commit -qam upstream";

#[test]
fn lines_lead_to_their_turns_whatever_git_has_done() {
    let cases = [
        ("true".to_owned(), "lib.rs"),
        (format!("{UPSTREAM}; git rebase -q main work"), "lib.rs"),
        (
            format!(
                "{UPSTREAM}; git merge -q --squash work; git commit -qm all; git branch -qD work"
            ),
            "lib.rs",
        ),
        (format!("{UPSTREAM}; git merge -q --no-edit work"), "lib.rs"),
        (format!("{UPSTREAM}; git cherry-pick main..work"), "lib.rs"),
        (
            "echo more >>lib.rs; git commit -qa --amend --no-edit".to_owned(),
            "lib.rs",
        ),
        (
            "git mv lib.rs new.rs; git commit -qm rename".to_owned(),
            "new.rs",
        ),
        ("mv lib.rs new.rs".to_owned(), "new.rs"),
        (
            "git reset -q --soft main; git mv lib.rs new.rs; echo x >>new.rs; git commit -qam all"
                .to_owned(),
            "new.rs",
        ),
        (
            "(tail -n 3 lib.rs; head -n -3 lib.rs) >t; mv t lib.rs; git commit -qam move"
                .to_owned(),
            "lib.rs",
        ),
        (
            "sed -i 's/^    /\t/' lib.rs; git commit -qam reformat".to_owned(),
            "-w lib.rs",
        ),
        ("git switch -q main".to_owned(), "--at work lib.rs"),
    ];
    for (script, arguments) in cases {
        let p = project();
        p.sh(&script);
        println!("after: {script}");
        check(&p, arguments, "commit");
    }
}

#[test]
fn a_stash_and_a_switch_do_not_make_hand_edits_of_the_agents_lines() {
    let p = project();
    p.sh(&format!("git reset -q main; git stash -q; {UPSTREAM}"));
    turn(&p, "bbbbbbbb-1", "Look around", |_| {});
    p.git("stash pop -q");
    turn(&p, "bbbbbbbb-1", "Look again", |_| {});
    check(&p, "lib.rs", "uncommitted");
}

#[test]
fn a_fresh_clone_needs_only_the_fetched_sessions() {
    let p = project();
    p.add_remote();
    p.git("push -q origin work");
    p.ok("push --all");
    p.sh(&format!(
        "{UPSTREAM}; git merge -q --squash work; git commit -qm all; git push -q origin main :work"
    ));
    p.sh("git clone -q \"$(git remote get-url origin)\" ../clone");
    let clone = p.at("clone");
    clone.git("switch -q main");
    has(&clone.run("blame lib.rs").ok().err, "git checkpoint fetch");
    clone.ok("fetch");
    check(&clone, "lib.rs", "commit");
    has(&clone.ok("blame lib.rs"), "~turn 1: Retry");
}

#[test]
fn what_an_agent_moves_or_puts_back_stays_a_persons() {
    let p = Project::new().session("");
    p.write("lib.rs", format!("{START}{FIRST}{SECOND}"))
        .commit();
    turn(&p, "aaaaaaaa-1", "Empty it", |p| {
        _ = p.write("lib.rs", "x\n")
    });
    turn(&p, "aaaaaaaa-1", "Put it back", |p| {
        _ = p.git("checkout lib.rs")
    });
    assert_eq!(writers(&p.json("blame lib.rs"), FIRST), ["commit"; 3]);
    turn(&p, "aaaaaaaa-1", "Split it", |p| {
        p.write("lib.rs", START)
            .write("other.rs", format!("{FIRST}{SECOND}"));
    });
    p.commit();
    assert_eq!(writers(&p.json("blame other.rs"), FIRST), ["commit"; 3]);
}

#[test]
fn a_block_that_a_person_moves_to_another_file_is_followed_and_a_copy_is_not() {
    let p = project();
    let block = format!("{FIRST}{BY_HAND}{SECOND}");
    p.write("copy.rs", format!("// Copied.\n{block}")).commit();
    assert_eq!(writers(&p.json("blame copy.rs"), FIRST), ["commit"; 3]);
    p.write("lib.rs", START).write("moved.rs", &block).commit();
    assert_eq!(
        writers(&p.json("blame moved.rs"), FIRST),
        ["Parse the header"; 3]
    );
}

#[test]
fn why_tells_of_the_turn_behind_a_line() {
    let p = project();
    let turns = p.json("why lib.rs:9");
    assert_eq!(column(&turns, "prompt"), ["Parse the header"]);
    let turn = &turns[0];
    assert_eq!(turn["answer"], "Did: Parse the header");
    assert_eq!(turn["agent"], "claude-code");
    assert_eq!(turn["model"], "m");
    assert_eq!(turn["lines"], 1);
    assert_eq!(turn["exact"], true);
    assert_eq!(turn["checkpoint"], p.json("show claude-aaaaaaaa@t1")["id"]);
    has(
        &p.ok("why lib.rs:9"),
        "git checkpoint resume claude-aaaaaaaa@",
    );

    assert_eq!(p.json("why lib.rs:11"), json!([]));
    has(&p.ok("why lib.rs:11"), "By hand: 1 line, in ");
    has(&p.misused("why lib.rs:99"), "from 1 to 14");
    has(&p.refused("why nothing"), "there is no commit 'nothing'");
    has(&p.misused("why lib.rs"), "PATH:LINE");
    let asked = p.call_tool("checkpoint_why", json!({"subject": "lib.rs:13"}));
    has(&asked.to_string(), "Did: Retry");
}

#[test]
fn why_gives_each_turns_share_of_some_commits() {
    let p = project();
    p.sh(&format!("{UPSTREAM}; git rebase -q main work"));
    let turns = p.json("why main..HEAD");
    assert_eq!(column(&turns, "prompt"), ["Parse the header", "Retry"]);
    assert_eq!(turns[1]["lines"], 3);
    has(&p.ok("why main.."), "~3 lines (43%)");
    assert_eq!(column(&p.json("why HEAD"), "prompt"), ["Retry"]);

    turn(&p, "bbbbbbbb-1", "Delete it", |p| _ = p.remove("lib.rs"));
    p.commit();
    assert_eq!(column(&p.json("why HEAD"), "prompt"), ["Delete it"]);
}

#[test]
fn the_index_follows_the_sessions_and_survives_damage() {
    let p = project();
    check(&p, "lib.rs", "commit");
    p.write(
        ".git/checkpoint/authorship/index.sqlite",
        "not a database".repeat(100),
    );
    check(&p, "lib.rs", "commit");
    turn(&p, "bbbbbbbb-1", "More", |p| append(p, "more\n"));
    assert_eq!(writers(&p.json("blame lib.rs"), "more"), ["More"]);
    p.ok("delete claude-aaaaaaaa");
    assert_eq!(writers(&p.json("blame lib.rs"), FIRST), ["commit"; 3]);
}
