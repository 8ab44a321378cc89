//! How fast `import` stores 1,000 sessions of Claude Code. `IMPORT_MEGABYTES` is their total size, by default 1,000.

use serde_json::{Value, json};

use crate::measure::{Figure, once};
use crate::program::PROGRAMS;
use crate::rig::{Repo, text};

const SESSIONS: u64 = 1000;
const DEFAULT_MEGABYTES: u64 = 1000;
const CALLS_IN_A_TURN: u64 = 4;
const RESULT_SIZE: usize = 4000;

pub fn past_sessions() {
    let megabytes = match std::env::var("IMPORT_MEGABYTES") {
        Ok(text) => text.parse().expect("IMPORT_MEGABYTES must be a number"),
        Err(_) => DEFAULT_MEGABYTES,
    };
    let title = format!("import of {megabytes} MB in {SESSIONS} sessions");
    once(&title, &PROGRAMS[..1], |program| {
        let repo = Repo::new(program);
        let bytes = write_transcripts(&repo, megabytes * 1_000_000 / SESSIONS);
        let enable = repo.time("enable --agent claude-code --dry-run");
        let cost = repo.cost("import");
        let sessions = repo.git("for-each-ref refs/checkpoints");
        assert_eq!(sessions.lines().count() as u64, SESSIONS);
        vec![
            Figure::new("speed", bytes as f64 / 1e3 / cost.milliseconds, "MB/s"),
            Figure::time("import", cost.milliseconds),
            Figure::memory("peak memory", cost.megabytes),
            Figure::time("import again", repo.time("import")),
            Figure::time("enable", enable),
        ]
    });
}

/// Returns their total size.
fn write_transcripts(repo: &Repo, bytes_each: u64) -> usize {
    let root = repo.dir.canonicalize().unwrap();
    let root = root.to_str().unwrap();
    let slug = root.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let mut total = 0;
    for session in 0..SESSIONS {
        let mut transcript = Transcript {
            id: format!("{session:08x}-0000-4000-8000-000000000000"),
            directory: root,
            records: 0,
            text: String::new(),
        };
        while (transcript.text.len() as u64) < bytes_each {
            transcript.add_turn(session << 32 | transcript.records);
        }
        total += transcript.text.len();
        let path = format!("../.claude/projects/{slug}/{}.jsonl", transcript.id);
        repo.write(path, transcript.text);
    }
    total
}

struct Transcript<'a> {
    id: String,
    directory: &'a str,
    records: u64,
    text: String,
}

impl Transcript<'_> {
    fn add_turn(&mut self, seed: u64) {
        self.add(
            "user",
            json!(format!("Please look at module {seed} and tidy it")),
        );
        for call in seed..seed + CALLS_IN_A_TURN {
            let id = format!("toolu_{call:x}");
            let input = json!({"file_path": format!("src/module_{call}.rs")});
            let result = text(call, RESULT_SIZE);
            self.add(
                "assistant",
                json!([{"type": "tool_use", "id": id, "name": "Read", "input": input}]),
            );
            self.add(
                "user",
                json!([{"type": "tool_result", "tool_use_id": id, "content": result}]),
            );
        }
        self.add(
            "assistant",
            json!([{"type": "text", "text": "It is tidy now."}]),
        );
    }

    fn add(&mut self, role: &str, content: Value) {
        let record = json!({
            "type": role,
            "uuid": format!("u{}", self.records + 1),
            "parentUuid": format!("u{}", self.records),
            "sessionId": self.id,
            "cwd": self.directory,
            "timestamp": "2026-01-01T10:00:00.000Z",
            "message": {"role": role, "content": content},
        });
        self.records += 1;
        self.text.push_str(&format!("{record}\n"));
    }
}
