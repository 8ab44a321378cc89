//! A process that is stopped or stuck: commands say what they wait for, and hooks give up without losing a turn.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use git_checkpoint::{Checkpoints, Create, ErrorKind};
use serde_json::{Value, json};

use crate::api::with_scratch_home;
use crate::support::*;

const WORKTREE_LOCK: &str = ".git/checkpoint/lock";

/// Holds a lock as a stuck process would.
fn hold(p: &Project, lock: &str) -> File {
    p.write(lock, "");
    let file = File::open(p.dir.join(lock)).unwrap();
    file.lock().unwrap();
    file
}

/// Gives the file `x` a filter that does not answer for as long as `../stuck` exists.
fn add_stuck_filter(p: &Project) {
    let filter = "touch ../entered; while [ -e ../stuck ]; do read line <../stuck; done; cat";
    p.sh("mkfifo ../stuck");
    p.git(&format!("config filter.stuck.clean '{filter}'"));
    p.write(".gitattributes", "x filter=stuck\n")
        .write("x", "x");
}

/// Lets a filter that is waiting go on.
fn free_filter(p: &Project) {
    let pipe = File::options()
        .read(true)
        .write(true)
        .open(p.root.join("stuck"));
    p.remove("../stuck");
    writeln!(pipe.unwrap()).unwrap();
}

/// Starts a command, and returns it with the first line that it says.
fn first_words(p: &Project, line: &str) -> (Background, String) {
    let mut command = p.checkpoint(line);
    command.stdout(Stdio::null());
    command.stderr(File::create(p.root.join("said")).unwrap());
    let running = Background(command.spawn().unwrap());
    let said = || p.read(p.root.join("said"));
    eventually("it says what it waits for", || said().ends_with('\n'));
    (running, said())
}

fn last_failure(p: &Project) -> String {
    p.json("status")["hooks"][0]["last_failure"]["error"].to_string()
}

#[test]
fn a_command_names_the_stopped_process_and_goes_on_after_it() {
    let p = Project::new();
    add_stuck_filter(&p);
    let stopped = p.spawn("create");
    eventually("the filter runs", || p.exists("../entered"));
    stopped.signal("STOP");

    let (mut waiting, said) = first_words(&p, "create --allow-empty");
    free_filter(&p);
    has(&said, &format!("waiting for process {}", stopped.0.id()));
    if cfg!(target_os = "linux") {
        has(&said, &format!("kill -CONT {}", stopped.0.id()));
    }
    stopped.signal("CONT");
    assert!(waiting.0.wait().unwrap().success());
    assert_eq!(p.ids("list"), ["s@2", "s@1"]);
}

#[test]
fn a_command_says_which_lock_or_filter_it_waits_for() {
    let session = || {
        let p = Project::new();
        let _lock = hold(&p, ".git/checkpoint/sessions/s-s");
        has(&first_words(&p, "create").1, "the lock of the session s");
    };
    let nested = || {
        let p = Project::new();
        p.sh("git init -q inner; git -C inner commit -q --allow-empty -m first");
        let _lock = hold(&p, "inner/.git/checkpoint/lock");
        has(&first_words(&p, "create").1, "project/inner'");
    };
    let git_ref = || {
        let p = Project::new();
        p.write(".git/refs/checkpoints/s.lock", "");
        has(&first_words(&p, "create").1, "waiting for the program that");
    };
    let filter = || {
        let p = Project::new();
        add_stuck_filter(&p);
        let (_running, said) = first_words(&p, "create");
        free_filter(&p);
        has(&said, "waiting for a filter");
    };
    std::thread::scope(|scope| {
        scope.spawn(session);
        scope.spawn(nested);
        scope.spawn(git_ref);
        scope.spawn(filter);
    });
}

#[test]
fn a_turn_whose_hooks_gave_up_is_recorded_as_it_happened() {
    let p = Project::new();
    let agent = StandInAgent(p.clone());
    agent.turn("first");
    p.write("by-hand", "mine");

    let lock = hold(&p, WORKTREE_LOCK);
    let token = fake_token();
    agent.prompt(&format!("second {token}"));
    p.write("by-agent", "2");
    agent.answer();
    has(&last_failure(&p), "gave up waiting");
    has(&p.run("doctor").out, "gave up waiting");
    assert_eq!(p.sh(&format!("grep -rl {token} .git || true")), "");
    p.write("later", "3");
    drop(lock);

    agent.prompt("third");
    assert_eq!(
        column(&p.json("list --steps -n 3"), "kind"),
        ["prompt", "turn", "prompt"]
    );
    assert_eq!(p.json("show 4")["files_changed"], json!(["by-hand"]));
    assert_eq!(p.json("show 5")["files_changed"], json!(["by-agent"]));
    assert_eq!(p.json("show 6")["files_changed"], json!(["later"]));
    lacks(&p.ok("show 4 --conversation"), "second");
    has(&p.ok("show 5 --conversation"), "second");
    lacks(&p.ok("doctor"), "gave up");
    p.fsck();
}

#[test]
fn a_command_records_the_prompt_that_a_hook_put_off() {
    let p = Project::new();
    let agent = StandInAgent(p.clone());
    p.write("by-hand", "mine");
    let lock = hold(&p, ".git/checkpoint/sessions/s-s");
    agent.prompt("first");
    p.write("by-agent", "1");
    assert!(p.ids("list").is_empty());
    drop(lock);

    p.ok("undo");
    assert!(p.exists("by-hand") && !p.exists("by-agent"));
    assert_eq!(p.json("show 1")["prompt"], "first");
}

#[test]
fn many_hooks_at_once_each_record_their_prompt_once() {
    let p = Project::new();
    let hooks = quick_or_full(12, 64);
    std::thread::scope(|scope| {
        for number in 0..hooks {
            let agent = StandInAgent(p.clone());
            scope.spawn(move || {
                let payload = agent.payload("UserPromptSubmit", &number.to_string());
                agent.0.feed("hook claude-code", payload).ok();
            });
        }
    });
    let mut recorded = column(&p.json("list --steps -n 100"), "summary");
    let mut expected = Vec::from_iter((0..hooks).map(|number| format!("Before: {number}")));
    recorded.sort();
    expected.sort();
    assert_eq!(recorded, expected);
}

#[test]
fn a_hook_saves_the_other_files_when_a_filter_hangs() {
    let p = Project::new();
    add_stuck_filter(&p);
    StandInAgent(p.clone()).prompt("first");
    free_filter(&p);
    let shown = p.json("show");
    assert_eq!(shown["files_changed"], json!([".gitattributes"]));
    assert_eq!(column(&shown["omitted"], "path"), ["x"]);
    has(&last_failure(&p), "gave up waiting for a filter");
    assert_eq!(p.json("create")["files_changed"], json!(["x"]));
}

#[test]
fn a_hook_waits_neither_for_a_pipe_nor_for_the_end_of_its_input() {
    let p = Project::new();
    p.sh("mkfifo ../transcript.jsonl");
    let mut command = p.checkpoint("hook claude-code");
    let mut hook = Background(command.stdin(Stdio::piped()).spawn().unwrap());
    let mut stdin = hook.0.stdin.take().unwrap();
    let payload = StandInAgent(p.clone()).payload("UserPromptSubmit", "first");
    stdin.write_all(payload.as_bytes()).unwrap();

    eventually("the hook ends", || hook.0.try_wait().unwrap().is_some());
    assert!(hook.0.wait().unwrap().success());
    assert_eq!(p.json("show")["prompt"], "first");
    has(&last_failure(&p), "is not a regular file");
}

#[test]
fn an_mcp_call_fails_as_busy() {
    let p = Project::new();
    let _lock = hold(&p, WORKTREE_LOCK);
    let mut command = p.checkpoint("mcp");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = Background(command.stderr(Stdio::null()).spawn().unwrap());
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let call = json!({"name": "checkpoint_create", "arguments": {}});
    let mut stdin = server.0.stdin.take().unwrap();
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ] {
        writeln!(stdin, "{message}").unwrap();
    }
    let mut answers = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let answer: Value = serde_json::from_str(&answers.nth(1).unwrap().unwrap()).unwrap();
    assert_eq!(answer["result"]["isError"], true);
    has(&answer.to_string(), "\"busy\"");
}

#[test]
fn a_library_call_fails_as_busy() {
    with_scratch_home(|| {
        let p = Project::new();
        let checkpoints = Checkpoints::open(&p.dir).unwrap();
        let checkpoints = checkpoints.lock_timeout(Duration::from_millis(20));
        let lock = hold(&p, WORKTREE_LOCK);
        let error = checkpoints.create(Create::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Busy);
        drop(lock);
        assert!(checkpoints.create(Create::new()).unwrap().is_some());
    });
}
