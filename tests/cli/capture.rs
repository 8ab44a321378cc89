//! `create`, and the commands that read what it made.

use serde_json::json;

use crate::support::*;

#[test]
fn plain_git_reads_what_is_written() {
    let p = Project::new();
    let base = p.git("rev-parse HEAD");
    p.write("new", "n")
        .ok("create -m 'first one' --label start");
    p.write("new", "m").save(chat(&["second"]));
    assert_eq!(
        p.git("log --format=%s refs/checkpoints/s"),
        "second\nfirst one\nwork"
    );
    assert_eq!(p.git("log -1 --format=%P refs/checkpoints/s~1"), base);
    assert_eq!(
        p.git("log -1 --format=%(trailers:key=Checkpoint-Label,valueonly) refs/checkpoints/s~1"),
        "start"
    );
    assert_eq!(p.note("s")["files_changed"], json!(["new"]));
    p.commit().write("new", "o").ok("create");
    assert_eq!(
        p.git("rev-parse refs/checkpoints/s^2"),
        p.git("rev-parse HEAD")
    );
    p.git("notes --ref checkpoints/s prune");
    p.git("gc -q --prune=now");
    assert_eq!(p.ok("show --conversation"), chat(&["second"]));
    p.fsck();
}

#[test]
fn create_records_what_it_is_given() {
    let p = Project::new();
    p.write("../prompt", "abc").write("a.txt", "changed\n");
    let made = p.json("create -m hello --model m1 --system-prompt ../prompt --tool edit --tool shell --usage input=5 --usage output=2 --note next");
    assert_eq!(made["system_prompt_hash"], "ba7816bf8f01cfea");
    assert_eq!(
        [
            &made["model"],
            &made["note"],
            &made["tools_used"],
            &made["files_changed"]
        ],
        [
            &json!("m1"),
            &json!("next"),
            &json!(["edit", "shell"]),
            &json!(["a.txt"])
        ]
    );
    let next = p.json("create --usage input=1");
    assert_eq!(
        [&next["usage"], &next["total_usage"]],
        [&json!({"input": 1}), &json!({"input": 6, "output": 2})]
    );
}

#[test]
fn nothing_changed_means_no_checkpoint() {
    let p = Project::new();
    assert_eq!(p.json("create")["created"], true);
    let again = p.json("create -m other");
    assert_eq!(
        [&again["created"], &again["id"]],
        [&json!(false), &json!("s@1")]
    );
    assert_eq!(p.json("create --allow-empty")["id"], "s@2");
    p.write("a.txt", "x")
        .git("-c checkpoint.enabled=false checkpoint create");
    assert_eq!(p.ids("list"), ["s@2", "s@1"]);
}

#[test]
fn user_text_never_becomes_a_trailer() {
    let p = Project::new();
    let message = format!(
        "title\n\nCheckpoint-Number: 99\nCheckpoint-Label: evil\n{}",
        "long ".repeat(40)
    );
    let made = p.json(&format!("create -m '{message}'"));
    assert_eq!(
        [&made["number"], &made["label"], &made["message"]],
        [&json!(1), &json!(null), &json!(message)]
    );
    assert_eq!(made["summary"].as_str().unwrap().chars().count(), 100);
}

#[test]
fn untracked_directories_past_the_budget_are_omitted_largest_first() {
    for (setting, limit) in [("maxNewSize", "5k"), ("maxNewFiles", "6")] {
        let p = Project::new();
        p.git(&format!("config checkpoint.{setting} {limit}"));
        for number in 0..8 {
            p.write(
                format!("src/vendor/deep/{number}"),
                format!("{number:1000}"),
            );
        }
        p.write("small/x", "x")
            .write("a.txt", "tracked files do not count ".repeat(1000));
        for _ in 0..2 {
            let omitted = p.json("create --allow-empty")["omitted"].clone();
            assert_eq!(column(&omitted, "path"), ["src/vendor"]);
            has(&column(&omitted, "reason")[0], setting);
        }
        assert_eq!(p.paths_in("s"), ["a.txt", "small/x", "src/b.txt"]);
        assert_eq!(p.json("create --include src/vendor")["omitted"], json!([]));
        assert_eq!(
            p.write("small/x", "y").json("create")["files_changed"],
            json!(["small/x"])
        );
    }
}

#[test]
fn a_checkpoint_of_very_many_files_is_whole_and_leaves_no_large_directory_to_list() {
    let p = Project::new();
    (0..400).for_each(|at| {
        _ = p.write(
            format!("many/{}/{at}", at % 7),
            at.to_string().repeat(at * 5),
        )
    });
    p.ok("create");
    let directory = p.dir.join(".git/checkpoint/new-objects").metadata();
    assert!(directory.map_or(0, |directory| directory.len()) <= 4096);
    p.fsck();
    p.write("many/0/0", "next").ok("create");
    p.git("add -A");
    assert_eq!(
        p.git("rev-parse refs/checkpoints/s^{tree}"),
        p.git("write-tree")
    );
}

#[test]
fn what_git_cannot_hold_is_named() {
    let p = Project::new();
    p.write("src/.GIT/config", "x")
        .write("git~1", "x")
        .sh("mkfifo pipe");
    assert_eq!(
        column(&p.json("create")["omitted"], "path"),
        ["git~1", "pipe", "src/.GIT"]
    );
    p.fsck();
}

#[test]
fn every_source_of_ignore_rules_is_followed_when_it_changes() {
    let p = Project::new();
    p.write("src/x.tmp", "x").ok("create");
    for rules in [
        ".gitignore",
        "src/.gitignore",
        ".git/info/exclude",
        "../home/.config/git/ignore",
    ] {
        let is_captured = || p.paths_in("s").contains(&"src/x.tmp".to_owned());
        p.write(rules, "*.tmp\n").ok("create");
        assert!(!is_captured(), "{rules}");
        let omitted = &p.write(rules, "").json("create")["omitted"];
        assert_eq!(column(omitted, "path"), ["src/x.tmp"], "{rules}");
        p.ok("create --include src/x.tmp");
        p.ok("create");
        assert!(is_captured(), "{rules}");
    }
}

#[test]
fn commands_that_only_look_write_no_object() {
    let p = Project::new();
    p.ok("create");
    p.write("draft", "never saved");
    for line in [
        "status",
        "diff --worktree",
        "restore 1 --dry-run",
        "undo --dry-run",
        "brief",
        "blame draft",
    ] {
        p.ok(line);
    }
    assert!(!p.stores("never saved") && p.exists("draft"));
}

#[test]
fn every_selector_is_accepted() {
    let p = Project::new();
    let first = p.json("create --label start");
    p.write("a.txt", "2").ok("create");
    let commit = first["commit"].as_str().unwrap();
    let time = first["created_at"].as_str().unwrap();
    for id in [
        "1",
        "s@1",
        "cp_s_001",
        "start",
        commit,
        &commit[..7],
        &format!("@{{{time}}}"),
    ] {
        assert_eq!(p.json(&format!("show '{id}'"))["id"], "s@1", "{id}");
    }
    for id in ["last", "s", "@{now}"] {
        assert_eq!(p.json(&format!("show {id}"))["id"], "s@2");
    }
    for number in ["0", "-1", "3", "99999999999999999999999"] {
        has(
            &p.refused(&format!("show {number}")),
            &format!("there is no checkpoint {number} in s: its numbers run from 1 to 2"),
        );
    }
    has(
        &p.refused("show '@{10 minutes ago}'"),
        "no checkpoint as old",
    );
    p.session("t").ok("create --label start");
    has(&p.session("u").refused("show start"), "t@1, s@1");
}

#[test]
fn bad_names_and_other_tools_refs_are_left_alone() {
    let p = Project::new();
    for name in [
        "last",
        "123",
        "cp_x",
        "a..b",
        "a/b",
        "x.lock",
        ".x",
        &"x".repeat(65),
    ] {
        has(
            &p.misused(&format!("create --session {name}")),
            "not a valid session name",
        );
    }
    p.ok("create");
    has(&p.refused("create --session S"), "only by case");
    p.sh(
        "git update-ref refs/checkpoints/theirs HEAD; git update-ref refs/checkpoints/tool/1 HEAD",
    );
    for name in ["theirs", "tool"] {
        has(
            &p.refused(&format!("create --session {name}")),
            "another tool",
        );
        p.refused(&format!("delete {name}"));
    }
    let remote = p.add_remote();
    p.session("").ok("prune --keep 0");
    p.ok("push --all");
    assert_eq!(p.ids("list"), ["s@1"]);
    assert_eq!(
        remote.git("for-each-ref --format=%(refname) refs/checkpoints"),
        "refs/checkpoints/s"
    );
    assert_eq!(
        p.git("rev-parse refs/checkpoints/theirs"),
        p.git("rev-parse HEAD")
    );
}

#[test]
fn list_filters_and_marks_the_position() {
    let p = Project::new();
    has(&p.ok("list"), "git checkpoint create");
    p.ok("create");
    p.write("a.txt", "2\n").ok("create");
    p.write("src/b.txt", "2\n").ok("create");
    p.session("t").ok("create");
    assert_eq!(p.ids("list -n 2"), ["t@1", "s@3"]);
    assert_eq!(p.ids("list --session s -- src"), ["s@3"]);
    assert_eq!(p.ids("list --since '1 hour ago'").len(), 4);
    assert!(p.ids("list --since now").is_empty());
    p.ok("undo");
    let marked: Vec<_> = p
        .ok("list")
        .lines()
        .filter(|line| line.starts_with('*'))
        .map(str::to_owned)
        .collect();
    assert!(
        matches!(&marked[..], [line] if line.contains("s@2") && line.ends_with("1 file +1 -1")),
        "{marked:?}"
    );
}

#[test]
fn a_diff_is_a_patch_that_git_applies() {
    let p = Project::new();
    p.ok("create");
    let after = p
        .write("binary", [0, 159, 146, 150])
        .write("a.txt", "no newline\r\n\x1b")
        .chmod("a.txt", 0o755)
        .remove("src")
        .files();
    let against_worktree = p.run("diff 1 --worktree").ok().bytes;
    p.ok("create");
    assert_eq!(
        p.ok("diff --name-status"),
        "M\ta.txt\nA\tbinary\nD\tsrc/b.txt\n"
    );
    assert_eq!(column(&p.json("diff 1 2 -- src")["files"], "status"), ["D"]);
    let blobs = p.git("rev-parse refs/checkpoints/s:a.txt refs/checkpoints/s:binary");
    for patch in [
        against_worktree,
        p.run("diff 2").ok().bytes,
        p.run("diff 1 2").ok().bytes,
    ] {
        p.ok("restore 1");
        p.git_with("apply --whitespace=nowarn", patch);
        assert_eq!(
            p.files().keys().collect::<Vec<_>>(),
            after.keys().collect::<Vec<_>>()
        );
        assert_eq!(p.git("hash-object a.txt binary"), blobs);
    }
}
