//! Naming a session by a prefix or a title, `rename`, and deleting several sessions.

use git_checkpoint::{Checkpoints, Delete};
use serde_json::json;

use crate::api::with_scratch_home;
use crate::listing::turn;
use crate::support::*;

fn names(p: &Project) -> Vec<String> {
    let mut names = column(&p.json("sessions"), "name");
    names.sort();
    names
}

fn title_of(p: &Project, name: &str) -> String {
    let sessions = p.json("sessions");
    let mut all = sessions.as_array().unwrap().iter();
    let session = all.find(|session| session["name"] == name).unwrap();
    session["title"].as_str().unwrap().to_owned()
}

fn with_sessions(sessions: &[&str]) -> Project {
    let p = Project::new().session("");
    for name in sessions {
        p.write("a.txt", name)
            .ok(&format!("create --session {name}"));
    }
    p
}

#[test]
fn a_unique_prefix_names_a_session() {
    let p = with_sessions(&["fix-login", "fix-logout", "cache"]);
    for selector in ["ca", "ca@1", "ca@last", "--session ca"] {
        assert_eq!(p.json(&format!("show {selector}"))["id"], "cache@1");
    }
    assert_eq!(p.ids("list --session fix-logi"), ["fix-login@1"]);
    has(
        &p.refused("show fix"),
        "write one of: fix-login, fix-logout",
    );
    has(&p.refused("list --session fix"), "fix-login, fix-logout");
    p.refused("show @1@1");
    p.ok("resume fix-logi");
    assert_eq!(p.read("a.txt"), "fix-login");

    p.add_remote();
    p.ok("push --session ca");
    let other = p.clone_as("other");
    for selector in ["ca", "origin/ca", "origin/ca@1"] {
        assert_eq!(
            other.json(&format!("show {selector}"))["id"],
            "origin/cache@1"
        );
    }
}

#[test]
fn every_other_meaning_comes_before_a_prefix() {
    let p = with_sessions(&["main-1234", "cache-two", "labelled-too"]);
    p.ok("create --label labelled --session main-1234");
    assert_eq!(p.json("show labelled")["id"], "main-1234@2");
    assert_eq!(p.json("diff main")["from"], p.git("rev-parse main"));
    assert_eq!(p.json("diff main@{0}")["from"], p.git("rev-parse main"));

    p.session("cache").refused("show");
    p.refused("prune --keep 1 --session main");
    assert_eq!(p.json("create --session cache")["id"], "cache@1");
    assert_eq!(p.session("cach").json("create")["id"], "cach@1");
    assert_eq!(p.json("show cache")["id"], "cache@1");
}

#[test]
fn a_title_is_redacted_lasts_and_travels() {
    let p = with_sessions(&["first", "second"]);
    p.add_remote();
    p.ok("push --session first");
    let token = fake_token();
    let renamed = p.json(&format!("rename fir 'Use {token}'"));
    assert_eq!(renamed["session"], "first");
    assert!(!p.stores(&token));
    p.misused("rename first ' '");
    has(&p.refused("rename third title"), "no session 'third'");

    p.ok("rename first login");
    assert_eq!(p.json("status")["session"], "second");
    assert_eq!(p.json("show login")["session"], "first");
    p.ok("push --session login");
    let other = p.clone_as("other");
    assert_eq!(title_of(&other, "first"), "login");
    has(&other.refused("rename first mine"), "resume");
    other.ok("resume login");
    assert_eq!(other.read("a.txt"), "first");
    other.write("a.txt", "later").ok("create");
    other.ok("prune --keep 1");
    assert_eq!(title_of(&other, "first"), "login");

    p.ok("rename first second");
    assert_eq!(p.json("show second")["session"], "second");
    p.ok("rename first 'An otter called Rupert'");
    p.ok("forget --text Rupert");
    lacks(&p.ok("sessions"), "Rupert");
    p.ok("doctor");
}

#[test]
fn a_rename_is_no_step_and_saves_no_file() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    turn(&agent, "Tags", "echo 1 >one; git tag one");
    agent.prompt("Writes");
    agent.shell("echo 2 >two; chmod 600 two");
    p.ok("rename claude 'In mid-turn'");
    agent.shell("echo 3 >three");
    agent.answer();
    p.write("unsaved", "x").ok("rename claude Afterwards");
    assert!(
        !p.paths_in("claude-aaaaaaaa")
            .contains(&"unsaved".to_owned())
    );
    assert_eq!(p.remove("unsaved").ok("list").lines().count(), 2);

    p.ok("undo");
    assert!(p.exists("one") && !p.exists("two") && !p.exists("three"));
    p.ok("rename claude Undone");
    p.ok("redo");
    assert_eq!(p.mode("two"), 0o600);
    p.ok("undo 2");
    assert_eq!(p.git("tag"), "");
    assert_eq!(title_of(p, "claude-aaaaaaaa"), "Undone");
}

#[test]
fn several_sessions_go_only_by_their_whole_names_unless_it_asks() {
    let p = with_sessions(&["job-1", "job-10", "job-2", "job-3"]);
    p.refused("delete job-2 nowhere");
    let deleted = p.json("delete job-1 job-2 job-2@1 job-1");
    assert_eq!(column(&deleted["sessions"], "session"), ["job-1", "job-2"]);
    for line in ["delete job-1", "delete job-1 --yes", "delete job-1@1"] {
        has(&p.refused(line), "did you mean 'job-10");
    }
    p.add_remote();
    p.ok("push --session job-10");
    p.refused("delete job-1 --remote origin");
    assert_eq!(names(&p), ["job-10", "job-3"]);
    has(&p.ok("delete job-3"), "'why'");
}

#[test]
fn merged_sessions_are_found_by_content() {
    let p = Project::new().session("");
    p.sh("seq 20 >long; echo old >reverted");
    p.commit().write("reverted", "new\n").commit();
    let work = |name: &str, script: &str| {
        p.ok(&format!("run --session {name} -- sh -c '{script}'"));
    };
    let discard = || p.sh("git reset -q --hard; git clean -qfd");

    p.git("switch -qc topic");
    work(
        "squashed",
        "sed -i.bak s/^2$/two/ long; rm long.bak a.txt; git commit -qam two",
    );
    p.sh("git switch -q main; echo 21 >>long; git commit -qam more
        git merge -q --squash topic; git commit -qm squashed");
    work("rewritten-later", "echo 1 >one");
    p.commit().write("one", "other\n").commit();
    work("partly", "echo 2 >two; echo 3 >three");
    p.remove("three").commit();
    work("old-version", "echo old >reverted");
    discard();
    work("no-changes", "true");
    work(
        "on-a-branch",
        "git switch -qc side; echo 4 >four; git add -A; git commit -qm four",
    );
    work("on-a-branch", "git switch -q main; echo 5 >five");
    p.commit();
    work("replaced-edit", "echo 6 >six");
    p.write("six", "only copy\n").ok("restore last");
    p.commit();
    let agent = StandInAgent(p.clone());
    agent.turn("running");
    p.commit();
    work("current", "echo 7 >seven");
    p.commit();

    let merged = |line: &str| {
        let mut names = column(&p.json(line)["sessions"], "session");
        names.sort();
        names
    };
    assert_eq!(
        merged("delete --merged -n"),
        ["rewritten-later", "squashed"]
    );
    p.git("worktree add -q --detach ../other");
    let elsewhere = p.at("other").json("delete --merged -n");
    assert_eq!(elsewhere["sessions"].as_array().unwrap().len(), 2);
    assert_eq!(merged("delete --merged"), ["rewritten-later", "squashed"]);
    assert_eq!(p.json("delete --merged")["sessions"], json!([]));

    p.write("untracked", "x");
    agent.hook("SessionEnd");
    p.ok("create --session last-one");
    assert_eq!(merged("delete --merged"), ["claude-aaaaaaaa", "current"]);
    p.misused("delete --merged partly");
}

#[test]
fn the_library_renames_and_finds_merged_sessions() {
    with_scratch_home(|| {
        let p = with_sessions(&["first"]);
        p.commit().ok("create --session second");
        let checkpoints = Checkpoints::open(&p.dir).unwrap();
        assert_eq!(checkpoints.rename("fi", "Two\nlines").unwrap(), "Two lines");
        assert_eq!(checkpoints.merged_sessions().unwrap(), ["first"]);
        assert!(checkpoints.delete(Delete::new("fi")).is_err());
    });
}
