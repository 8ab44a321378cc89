//! The cost of long sessions and large conversations.

use std::cell::{Cell, RefCell};

use serde_json::json;

use crate::rig::*;

/// One turn in Claude Code's format, of about `bytes`.
fn turn(number: u64, bytes: usize) -> String {
    let record = |role: &str, content| json!({"type": role, "uuid": format!("{role}{number}"), "parentUuid": null, "sessionId": "bench", "turnOrigin": "human", "message": {"id": format!("m{number}"), "role": role, "content": content, "usage": {"input_tokens": 1000, "output_tokens": 50}}});
    format!(
        "{}\n{}\n",
        record("user", json!(format!("prompt {number}"))),
        record(
            "assistant",
            json!([{"type": "text", "text": text(number, bytes * 93 / 100)}])
        )
    )
}

/// A session that gains a turn of 20 KB and an edit at each step.
pub struct Session {
    pub repo: Repo,
    steps: Cell<u64>,
}

impl Session {
    pub fn new() -> Self {
        let repo = Repo::new();
        (0..100).for_each(|number| repo.write(format!("src/{number}.rs"), text(number, 2000)));
        repo.git("add -A");
        repo.git("commit -qm first");
        Self {
            repo,
            steps: Cell::new(0),
        }
    }

    pub fn step(&self, bytes: usize, as_hook: bool) -> f64 {
        let (repo, number) = (&self.repo, self.steps.replace(self.steps.get() + 1));
        repo.append("../transcript", &turn(number, bytes));
        repo.write("src/0.rs", text(number + 1000, 2000));
        let payload = json!({"session_id": "bench", "hook_event_name": "PostToolUse", "tool_name": "Write", "transcript_path": repo.dir.join("../transcript")});
        let (line, input) = if as_hook {
            ("hook claude-code", payload.to_string())
        } else {
            ("create --conversation ../transcript", String::new())
        };
        milliseconds(|| {
            output(
                repo.command(BINARY, line)
                    .args(["--session", "s"].iter().filter(|_| !as_hook))
                    .env("GIT_CHECKPOINT_SESSION", "s"),
                &input,
            )
        })
    }
}

pub fn long_session() {
    let long = Session::new();
    (0..2000).for_each(|_| _ = long.step(20_000, false));
    for (name, as_hook) in [("create", false), ("hook", true)] {
        let short = Session::new();
        let (early, late) = (
            || short.step(20_000, as_hook),
            || long.step(20_000, as_hook),
        );
        race(
            &format!("{name}, with a transcript"),
            98,
            &[
                ("the first hundred", &early),
                ("after 2000, and 40 MB", &late),
            ],
        );
    }
    assert!(long.repo.ours("show").contains("s@2200"));
    one_document();
}

/// A list of messages, which its owner writes afresh each time and so may have changed anywhere.
fn one_document() {
    let message =
        |number: u64| json!({"role": "user", "content": text(number, 18_600)}).to_string();
    let growing = |count: u64| {
        (
            Repo::new(),
            RefCell::new(Vec::from_iter((0..count).map(message))),
        )
    };
    let step = |(repo, messages): &(Repo, RefCell<Vec<String>>)| {
        let mut messages = messages.borrow_mut();
        let number = messages.len() as u64;
        messages.push(message(number));
        repo.write("../chat", format!("[{}]", messages.join(",")));
        output(&mut repo.command("sync", ""), "");
        milliseconds(|| repo.ours("create --conversation ../chat"))
    };
    let (short, long) = (growing(50), growing(2000));
    race(
        "create, with one JSON document",
        20,
        &[("of 1 MB", &|| step(&short)), ("of 40 MB", &|| step(&long))],
    );
}

pub fn storage() {
    let session = Session::new();
    let stored = || {
        session
            .repo
            .git("cat-file --batch-all-objects --batch-check=%(objectsize)")
            .lines()
            .map(|size| size.parse::<f64>().unwrap())
            .sum::<f64>()
    };
    let before = stored();
    (0..500).for_each(|_| _ = session.step(40_000, false));
    let size = session
        .repo
        .dir
        .join("../transcript")
        .metadata()
        .unwrap()
        .len() as f64;
    println!(
        "  {:.1} MB over 500 checkpoints: all new objects, uncompressed, are {:.2}x that",
        size / 1e6,
        (stored() - before) / size
    );
}

pub fn memory() {
    let repo = Repo::new();
    for session in 0..5 {
        repo.write("../transcript", "");
        (0..5000).for_each(|number| {
            repo.append("../transcript", &turn(session * 5000 + number, 40_000))
        });
        let mut peak = 0.0;
        let time = milliseconds(|| {
            peak = repo.peak_memory(&format!(
                "create --session s{session} --conversation ../transcript"
            ))
        });
        if session == 0 {
            let size = repo.dir.join("../transcript").metadata().unwrap().len() / 1_000_000;
            println!(
                "  a transcript of {size} MB: stored in {time:.0} ms and {peak:.0} MB, printed in {:.0} MB",
                repo.peak_memory("show --conversation")
            );
        }
    }
    for packed in ["loose", "packed"] {
        let mut peak = 0.0;
        let time = milliseconds(|| peak = repo.peak_memory("search value_abc"));
        println!("  search through five of them, {packed}: {time:.0} ms and {peak:.0} MB");
        repo.git("repack -adq --window=0");
    }
}

/// The sessions are written by `git fast-import`, to the stored format, since making each for real would take minutes.
pub fn list() {
    let repo = Repo::new();
    let (mut stream, tree) = (
        String::new(),
        gix::ObjectId::empty_tree(gix::hash::Kind::Sha1),
    );
    for session in 0..1000u64 {
        let mut previous: Option<gix::ObjectId> = None;
        for number in 1..=100 {
            let seconds = 1_700_000_000 + session * 50 + number;
            let time = time::OffsetDateTime::from_unix_timestamp(seconds as i64)
                .unwrap()
                .format(&time::format_description::well_known::Rfc3339)
                .unwrap();
            let ids = format!(
                "Id: {:032x}\nSession-Id: {session:032x}\nWorktree: {0:032x}\nDetails: {0:032x}",
                session * 1000 + number
            );
            let link = previous
                .map(|previous| format!("Previous: {previous}\n"))
                .unwrap_or_default();
            let trailers = format!(
                "Version: 1\nSession: s{session}\nNumber: {number}\nKind: manual\nTime: {time}\nChanges: 1 +1 -1\n{link}Epoch: 0\n{ids}"
            );
            let message = format!(
                "Step {number}\n\n{}",
                trailers
                    .lines()
                    .map(|line| format!("Checkpoint-{line}\n"))
                    .collect::<String>()
            );
            let people = format!(
                "author B <b@example.com> {seconds} +0000\ncommitter B <b@example.com> {seconds} +0000\n"
            );
            stream.push_str(&format!(
                "commit refs/checkpoints/s{session}\n{people}data {}\n{message}\n",
                message.len()
            ));
            let parent = previous
                .map(|previous| format!("parent {previous}\n"))
                .unwrap_or_default();
            let object = format!("tree {tree}\n{parent}{people}\n{message}");
            previous =
                gix::objs::compute_hash(tree.kind(), gix::object::Kind::Commit, object.as_bytes())
                    .ok();
        }
    }
    output(&mut repo.command("git", "fast-import --quiet"), &stream);
    assert_eq!(repo.ours("list -n 200000").lines().count(), 100_000);
    for state in ["loose", "packed"] {
        let ours = || milliseconds(|| repo.ours("list"));
        let theirs =
            || milliseconds(|| repo.git("for-each-ref --sort=-committerdate refs/checkpoints"));
        race(
            &format!("100000 checkpoints in 1000 sessions, {state} refs"),
            25,
            &[("git for-each-ref", &theirs), ("list", &ours)],
        );
        repo.git("pack-refs --all");
    }
}
