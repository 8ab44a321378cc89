//! The cost of long sessions and large conversations.

use std::cell::{Cell, RefCell};
use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Instant;

use gix::ObjectId;
use serde_json::json;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::measure::{Figure, Race, milliseconds, once, repeated};
use crate::program::{PROGRAMS, Program, for_each_program, has_baseline};
use crate::rig::{Repo, output, text};

/// One turn in Claude Code's format, of about `bytes`.
fn turn(number: u64, bytes: usize) -> String {
    let record = |role: &str, parent: Option<String>, content| {
        json!({
            "type": role,
            "uuid": format!("{role}{number}"),
            "parentUuid": parent,
            "sessionId": "bench",
            "turnOrigin": "human",
            "message": {
                "id": format!("m{number}"),
                "role": role,
                "content": content,
                "usage": {"input_tokens": 1000, "output_tokens": 50},
            },
        })
    };
    let last_answer = number.checked_sub(1).map(|last| format!("assistant{last}"));
    let prompt = record("user", last_answer, json!(format!("prompt {number}")));
    let blocks = json!([{"type": "text", "text": text(number, bytes * 93 / 100)}]);
    let answer = record("assistant", Some(format!("user{number}")), blocks);
    format!("{prompt}\n{answer}\n")
}

/// The command that makes a session's checkpoints.
#[derive(Clone, Copy)]
pub enum Saver {
    Create,
    Hook,
}

/// A session that gains a turn and an edit at each step.
pub struct Session {
    pub repo: Repo,
    steps: Cell<u64>,
}

impl Session {
    pub fn new(program: &Program) -> Self {
        let repo = Repo::new(program);
        for number in 0..100 {
            repo.write(format!("src/{number}.rs"), text(number, 2000));
        }
        repo.git("add -A");
        repo.git("commit -qm first");
        Self {
            repo,
            steps: Cell::new(0),
        }
    }

    /// Takes `steps` steps, each with a turn of about `bytes`.
    pub fn grow(&self, steps: usize, bytes: usize) {
        for _ in 0..steps {
            self.step(bytes, Saver::Create);
        }
    }

    /// Returns the milliseconds that the checkpoint took.
    pub fn step(&self, bytes: usize, saver: Saver) -> f64 {
        let repo = &self.repo;
        let number = self.steps.get();
        self.steps.set(number + 1);
        repo.append("../transcript", &turn(number, bytes));
        repo.write("src/0.rs", text(number + 1000, 2000));
        match saver {
            Saver::Create => repo.time("create --conversation ../transcript --session s"),
            Saver::Hook => {
                let payload = json!({
                    "session_id": "bench",
                    "hook_event_name": "PostToolUse",
                    "tool_name": "Write",
                    "transcript_path": repo.dir.join("../transcript"),
                });
                let mut command = repo.checkpoint_command("hook claude-code");
                command.env("GIT_CHECKPOINT_SESSION", "s");
                milliseconds(|| output(&mut command, &payload.to_string()))
            }
        }
    }
}

pub fn long_session() {
    const TURN_BYTES: usize = 20_000;
    let long = for_each_program(|program| {
        let session = Session::new(program);
        session.grow(2000, TURN_BYTES);
        session
    });
    for (name, saver) in [("create", Saver::Create), ("hook", Saver::Hook)] {
        let short = for_each_program(Session::new);
        let step = move |session: &Session| session.step(TURN_BYTES, saver);
        Race::new(&format!("{name}, with a transcript"))
            .ours("the first hundred", &short, step)
            .ours("after 2000, and 40 MB", &long, step)
            .run(98);
    }
    // A hook exits with 0 even if it fails, which would be quick.
    for session in &long {
        assert!(session.repo.checkpoint("show").contains("s@2200"));
    }

    let short = for_each_program(|program| MessageList::new(program, 50));
    let long = for_each_program(|program| MessageList::new(program, 2000));
    Race::new("create, with one JSON document")
        .ours("of 1 MB", &short, MessageList::step)
        .ours("of 40 MB", &long, MessageList::step)
        .run(20);

    let short = [MessageList::appended(50)];
    let long = [MessageList::appended(2000)];
    Race::new("create --append")
        .ours("after 50 checkpoints", &short, MessageList::append)
        .ours("after 2000, and 40 MB", &long, MessageList::append)
        .run(40);
}

/// A list of messages, which its owner writes afresh each time and so may have changed anywhere.
struct MessageList {
    repo: Repo,
    messages: RefCell<Vec<String>>,
}

impl MessageList {
    fn new(program: &Program, count: u64) -> Self {
        Self {
            repo: Repo::new(program),
            messages: RefCell::new((0..count).map(Self::message).collect()),
        }
    }

    /// A list that has grown by one message at each of `count` checkpoints.
    fn appended(count: u64) -> Self {
        let list = Self::new(&PROGRAMS[0], 0);
        for _ in 0..count {
            list.append();
        }
        list
    }

    /// Like `step`, but gives only the new message.
    fn append(&self) -> f64 {
        let mut messages = self.messages.borrow_mut();
        let message = Self::message(messages.len() as u64);
        self.repo.write("../new", &message);
        messages.push(message);
        self.repo.time("create --append ../new")
    }

    fn message(number: u64) -> String {
        json!({"role": "user", "content": text(number, 18_600)}).to_string()
    }

    /// Adds a message, and returns the milliseconds that the checkpoint took.
    fn step(&self) -> f64 {
        let mut messages = self.messages.borrow_mut();
        let number = messages.len() as u64;
        messages.push(Self::message(number));
        self.repo
            .write("../chat", format!("[{}]", messages.join(",")));
        self.repo.run("sync", "");
        self.repo.time("create --conversation ../chat")
    }
}

pub fn storage() {
    once("a transcript over 500 checkpoints", &PROGRAMS, |program| {
        let session = Session::new(program);
        let before = bytes_in_objects(&session.repo);
        session.grow(500, 40_000);
        let stored = bytes_in_objects(&session.repo) - before;
        let size = session.repo.size_of("../transcript");
        vec![
            Figure::new("the transcript", size / 1e6, "MB"),
            Figure::new("all new objects, uncompressed", stored / size, "times that"),
        ]
    });
}

fn bytes_in_objects(repo: &Repo) -> f64 {
    let sizes = repo.git("cat-file --batch-all-objects --batch-check=%(objectsize)");
    sizes.lines().map(|size| size.parse::<f64>().unwrap()).sum()
}

pub fn memory() {
    let turns = if has_baseline() { 1000 } else { 5000 };
    let title = format!("transcripts of {turns} turns of 40 KB");
    repeated(&title, &PROGRAMS, |program| {
        let repo = Repo::new(program);
        let mut figures = Vec::new();
        for session in 0..5 {
            repo.write("../transcript", "");
            for number in 0..turns {
                repo.append("../transcript", &turn(session * turns + number, 40_000));
            }
            let store = repo.cost(&format!(
                "create --session s{session} --conversation ../transcript"
            ));
            if session == 0 {
                let print = repo.cost("show --conversation");
                figures.push(Figure::new(
                    "the size of one",
                    repo.size_of("../transcript") / 1e6,
                    "MB",
                ));
                figures.push(Figure::time("storing one", store.milliseconds));
                figures.push(Figure::memory("storing one", store.megabytes));
                figures.push(Figure::memory("printing one", print.megabytes));
            }
        }
        let mut search = |name: &str| {
            let cost = repo.cost("search value_abc");
            figures.push(Figure::time(name, cost.milliseconds));
            figures.push(Figure::memory(name, cost.megabytes));
        };
        search("search through five, loose");
        repo.pack();
        search("search through five, packed");
        figures
    });
}

pub fn list() {
    let stream: String = (0..1000).map(session_to_import).collect();
    let repos = for_each_program(|program| {
        let repo = Repo::new(program);
        output(&mut repo.command("git", "fast-import --quiet"), &stream);
        assert_eq!(repo.checkpoint("list -n 200000").lines().count(), 100_000);
        repo
    });
    for state in ["loose", "packed"] {
        Race::new(&format!(
            "100000 checkpoints in 1000 sessions, {state} refs"
        ))
        .peer("git for-each-ref", || {
            milliseconds(|| repos[0].git("for-each-ref --sort=-committerdate refs/checkpoints"))
        })
        .ours("list", &repos, |repo| repo.time("list"))
        .run(25);
        if !has_baseline() {
            Race::new("the same, in a terminal")
                .peer("list", || until_shown(&repos[0], "list", "s999@100"))
                .ours("the first screen of browse", &repos, |repo| {
                    until_shown(repo, "browse", "@99")
                })
                .run(15);
        }
        for repo in &repos {
            repo.git("pack-refs --all");
        }
    }
}

/// The milliseconds until a command has put `text` on a terminal of 80 by 24, which `script` provides.
fn until_shown(repo: &Repo, line: &str, text: &str) -> f64 {
    let program = PROGRAMS[0].0.display();
    let mut command = repo.command("script", "--quiet /dev/null --command");
    command.arg(format!("stty rows 24 cols 80; exec '{program}' {line}"));
    command.envs([("TERM", "xterm"), ("GIT_PAGER", "cat")]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let started = Instant::now();
    let mut child = command.spawn().unwrap();
    let mut screen = String::new();
    while !screen.contains(text) {
        let mut buffer = [0; 8192];
        let length = child.stdout.as_mut().unwrap().read(&mut buffer).unwrap();
        assert!(length > 0, "{text} is not in {screen}");
        screen.push_str(&String::from_utf8_lossy(&buffer[..length]));
    }
    let took = started.elapsed().as_secs_f64() * 1000.0;
    // It may have ended by itself.
    let _ = child.stdin.as_mut().unwrap().write_all(b"q");
    child.wait_with_output().unwrap();
    took
}

/// A hundred checkpoints for `git fast-import`, in the stored format. Making each for real would take minutes.
fn session_to_import(session: u64) -> String {
    let tree = ObjectId::empty_tree(gix::hash::Kind::Sha1);
    let mut stream = String::new();
    let mut previous: Option<ObjectId> = None;
    for number in 1..=100 {
        let seconds = 1_700_000_000 + session * 50 + number;
        let message = commit_message(session, number, seconds, previous);
        let people = format!(
            "author B <b@example.com> {seconds} +0000\ncommitter B <b@example.com> {seconds} +0000\n"
        );
        stream.push_str(&format!(
            "commit refs/checkpoints/s{session}\n{people}data {}\n{message}\n",
            message.len()
        ));
        // The next message names this commit, so its id is worked out here.
        let mut object = format!("tree {tree}\n");
        if let Some(previous) = previous {
            object.push_str(&format!("parent {previous}\n"));
        }
        object.push_str(&format!("{people}\n{message}"));
        let id = gix::objs::compute_hash(tree.kind(), gix::object::Kind::Commit, object.as_bytes());
        previous = Some(id.unwrap());
    }
    stream
}

fn commit_message(session: u64, number: u64, seconds: u64, previous: Option<ObjectId>) -> String {
    let time = OffsetDateTime::from_unix_timestamp(seconds as i64).unwrap();
    let time = time.format(&Rfc3339).unwrap();
    let id = format!("{:032x}", session * 1000 + number);
    let mut trailers = format!(
        "Version: 1\nSession: s{session}\nNumber: {number}\nKind: manual\nTime: {time}\nChanges: 1 +1 -1\n"
    );
    if let Some(previous) = previous {
        trailers.push_str(&format!("Previous: {previous}\n"));
    }
    trailers.push_str(&format!(
        "Epoch: 0\nId: {id}\nSession-Id: {session:032x}\nWorktree: {id}\nDetails: {id}"
    ));
    let mut message = format!("Step {number}\n\n");
    for trailer in trailers.lines() {
        message.push_str(&format!("Checkpoint-{trailer}\n"));
    }
    message
}
