//! `push` with hooks, with servers that refuse or hide, and with many sessions.

use serde_json::json;

use crate::support::*;

/// More than are named on git's command line.
const MANY: usize = 10;

fn with_checkpoint() -> (Project, Project) {
    let p = Project::new();
    let remote = p.add_remote();
    p.write("work", "1").ok("create");
    (p, remote)
}

fn with_many_sessions(count: usize) -> (Project, Project) {
    let (p, remote) = with_checkpoint();
    for number in 1..count {
        p.ok(&format!("fork s s{number}"));
    }
    (p, remote)
}

fn session_refs(p: &Project) -> String {
    p.git("for-each-ref refs/checkpoints/ refs/notes/")
}

#[test]
fn all_that_a_refusing_hook_says_is_shown_as_text() {
    let (p, remote) = with_checkpoint();
    p.script(
        ".git/hooks/pre-push",
        r"echo on stdout; printf '\033[31mon stderr\033[0m \033]0;title\007' >&2; exit 1",
    );
    let ran = p.run("push --json");
    let in_json = ran.json()["error"]["message"].as_str().unwrap().to_owned();
    for said in [&ran.err, &in_json] {
        has(said, "on stdout\n  on stderr");
        lacks(said, "\x1b");
    }
    has(&ran.err, "--no-verify");
    assert_eq!(session_refs(&remote), "");
}

#[test]
fn what_the_hook_and_the_server_say_of_an_accepted_push_is_shown() {
    let (p, remote) = with_checkpoint();
    p.script(".git/hooks/pre-push", "printf 'checked for %s' $1");
    remote.script("hooks/post-receive", "echo quota nearly full");
    let ran = p.run("push --json").ok();
    let messages = json!(["checked for origin", "remote: quota nearly full"]);
    assert_eq!(ran.json()["messages"], messages);
    assert_eq!(ran.err, "checked for origin\nremote: quota nearly full\n");
}

#[test]
fn the_hook_has_the_environment_that_plain_git_gives_it() {
    let (p, _) = with_checkpoint();
    let p = p.env("LC_ALL", "C.UTF-8");
    p.script(
        ".git/hooks/pre-push",
        "echo $LC_ALL $GIT_DIR $GIT_WORK_TREE",
    );
    assert_eq!(p.json("push")["messages"], json!(["C.UTF-8"]));
}

#[test]
fn no_verify_skips_the_hook_and_not_the_check_for_credentials() {
    let (p, remote) = with_checkpoint();
    p.script(".git/hooks/pre-push", "echo not today; exit 1");
    p.ok("push --no-verify");
    p.write("key", fake_token()).ok("create");
    has(&p.refused("push --no-verify"), "credential");

    has(&p.refused("delete s --remote origin"), "not today");
    p.ok("delete s --remote origin --no-verify");
    assert_eq!(session_refs(&remote), "");
}

#[test]
fn a_server_that_hides_our_refs_takes_later_pushes_and_nobody_is_blamed() {
    let (p, remote) = with_checkpoint();
    remote.git("config uploadpack.hideRefs refs/checkpoints");
    p.ok("push");
    p.write("work", "2").ok("create");
    has(&p.run("push").ok().err, "hides refs/checkpoints/s");
    assert_eq!(session_refs(&remote), session_refs(&p));

    p.ok("prune --keep 1");
    let said = p.refused("push --rewrite");
    has(&said, "hides it from fetches");
    lacks(&said, "someone else");
    remote.git("config receive.hideRefs refs/checkpoints");
    has(&p.refused("push"), "hides these refs from pushes");
}

#[test]
fn a_stale_lock_at_the_server_is_not_taken_for_a_race() {
    let (p, remote) = with_checkpoint();
    remote.write("refs/checkpoints/s.lock", "");
    let said = p.refused("push");
    has(&said, "s.lock");
    lacks(&said, "someone else");
}

#[test]
fn a_name_that_differs_only_by_case_from_one_at_the_remote_is_refused() {
    let (p, remote) = with_checkpoint();
    let mate = p.clone_as("mate").session("S");
    p.ok("push");
    mate.ok("create");
    for line in ["push", "push --all --dry-run"] {
        has(&mate.refused(line), "only by case");
    }
    assert_eq!(session_refs(&remote), session_refs(&p));
}

#[test]
fn a_session_with_no_notes_ref_is_refused_with_the_remedy() {
    let (p, remote) = with_checkpoint();
    p.git("update-ref -d refs/notes/checkpoints/s");
    has(&p.refused("push"), "doctor --repair");
    p.ok("doctor --repair");
    p.ok("push");
    assert_eq!(session_refs(&remote), session_refs(&p));
}

#[test]
fn many_sessions_go_in_one_short_command_exactly_as_they_were_checked() {
    let (p, remote) = with_many_sessions(MANY);
    let checked = session_refs(&p);
    p.ok("fork s left-out");
    p.git("update-ref refs/checkpoints/another-tool HEAD");
    // A push that was killed has left this.
    p.git("update-ref refs/checkpoint-push/new/heads/stale HEAD");

    let named: String = (1..MANY).map(|n| format!(" --session s{n}")).collect();
    let trace = p.root.join("trace");
    p.env("GIT_TRACE", trace.to_str().unwrap())
        .ok(&format!("push --session s{named}"));
    lacks(&p.read(trace), "refs/checkpoints/s1");
    assert_eq!(session_refs(&remote), checked);
    assert_eq!(remote.git("branch --list stale"), "");
    lacks(&p.git("for-each-ref"), "checkpoint-push");
}

#[test]
fn a_push_of_many_sessions_does_not_overwrite_one_that_arrives_meanwhile() {
    let (p, remote) = with_many_sessions(MANY);
    let mate = p.clone_as("mate").session("s3");
    mate.write("theirs", "theirs").ok("create");
    // It runs after the sessions have been checked, and before git asks the server for its refs.
    p.script(
        "../receive",
        "(cd ../mate && git checkpoint push --session s3) </dev/null >&2; exec git receive-pack \"$@\"",
    );
    p.git("config remote.origin.receivepack ../receive");
    has(&p.refused("push --all"), "someone else has just pushed");
    assert_eq!(session_refs(&remote), session_refs(&mate));
}

#[test]
fn many_sessions_reach_a_server_that_is_not_atomic_with_their_notes_first() {
    let (p, remote) = with_many_sessions(MANY);
    remote
        .script("hooks/pre-receive", "cut -d/ -f2 | uniq >>order")
        .git("config receive.advertiseAtomic false");
    p.ok("push --all");
    assert_eq!(remote.read("order"), "notes\ncheckpoints\n");
    assert_eq!(session_refs(&remote), session_refs(&p));
}

#[test]
fn many_rewritten_sessions_replace_only_what_was_checked() {
    let (p, remote) = with_many_sessions(MANY);
    p.ok("enable --remote origin");
    p.ok("push --all");
    let mate = p.clone_as("mate");
    mate.ok("resume s3");
    mate.write("theirs", "theirs").ok("create");
    p.session("").ok("prune --drop-bases");

    // The fetch moves our tracking ref too, so that would be no lease.
    p.script(
        "../receive",
        "(cd ../mate && git checkpoint push --session s3 && cd ../project && git checkpoint fetch) </dev/null >&2
        exec git receive-pack \"$@\"",
    );
    p.git("config remote.origin.receivepack ../receive");
    has(&p.refused("push --all --rewrite"), "someone else");
    has(&remote.git("ls-tree refs/checkpoints/s3"), "theirs");

    p.git("config --unset remote.origin.receivepack");
    p.ok("delete s3");
    p.write("../system", "[some]\nsetting = of the system\n")
        .script(".git/hooks/pre-push", "git config some.setting");
    let with_system = p
        .env("GIT_CONFIG_NOSYSTEM", "0")
        .env("GIT_CONFIG_SYSTEM", p.root.join("system").to_str().unwrap());
    let report = with_system.json("push --all --rewrite");
    assert_eq!(report["messages"], json!(["of the system"]));
    assert_eq!(
        column(&p.json("push --all")["sessions"], "state"),
        ["up_to_date"; MANY - 1]
    );
    lacks(&p.git("for-each-ref"), "checkpoint-push");
}
