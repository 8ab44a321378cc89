//! A search for words beside ripgrep over the raw transcripts.
//!
//! `GIT_CHECKPOINT_SEARCH_SESSIONS` is the number of sessions, of 1 MB each. It is 1,000 by default.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::measure::{Figure, Race, milliseconds, once};
use crate::program::PROGRAMS;
use crate::rig::Repo;

const SESSION_SIZE: usize = 1_000_000;
const VOCABULARY: f64 = 200_000.0;
const CALLS_IN_A_TURN: usize = 4;
const INDEX: &str = ".git/checkpoint/search/index.sqlite";

/// Two words, by their places in the order of frequency.
const QUERIES: [(&str, [u64; 2]); 3] = [
    ("rare words", [9000, 15_000]),
    ("ordinary words", [300, 700]),
    ("words that nearly every turn has", [3, 8]),
];

/// Writes transcripts in Claude Code's format. As in real text, the nth most frequent word is n times as rare.
struct Author {
    state: u64,
    records: u64,
}

impl Author {
    fn random(&mut self) -> f64 {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.state >> 11) as f64 / (1u64 << 53) as f64
    }

    fn text(&mut self, bytes: usize, separators: &[&str]) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text.push_str(&word(VOCABULARY.powf(self.random()) as u64));
            text.push_str(separators[(self.random() * separators.len() as f64) as usize]);
        }
        text
    }

    fn prose(&mut self, bytes: usize) -> String {
        self.text(bytes, &[" ", " ", " ", " ", " ", ", ", ". "])
    }

    fn code(&mut self, bytes: usize) -> String {
        self.text(bytes, &[" ", "_", ".", "(", ");\n    ", " = ", ", ", "::"])
    }

    fn record(&mut self, role: &str, content: Value) -> String {
        self.records += 1;
        let record = json!({
            "type": role,
            "uuid": format!("u{}", self.records),
            "parentUuid": format!("u{}", self.records - 1),
            "sessionId": "bench",
            "message": {"id": format!("m{}", self.records), "role": role, "content": content},
        });
        format!("{record}\n")
    }

    /// About 20 kB, four fifths of it the results of tools.
    fn turn(&mut self) -> String {
        let prompt = self.prose(200);
        let mut turn = self.record("user", json!(prompt));
        for _ in 0..CALLS_IN_A_TURN {
            let id = format!("call{}", self.records);
            let input = json!({"command": self.code(150)});
            let call = json!([{"type": "tool_use", "id": id, "name": "Bash", "input": input}]);
            turn.push_str(&self.record("assistant", call));
            let output = self.code(4000);
            let result = json!([{"type": "tool_result", "tool_use_id": id, "content": output}]);
            turn.push_str(&self.record("user", result));
        }
        let answer = json!([{"type": "text", "text": self.prose(1200)}]);
        turn + &self.record("assistant", answer)
    }

    fn session(&mut self) -> String {
        let mut transcript = String::new();
        while transcript.len() < SESSION_SIZE {
            transcript.push_str(&self.turn());
        }
        transcript
    }
}

/// The word at that place in the order of frequency. Frequent words are shorter.
fn word(place: u64) -> String {
    let mut word = String::new();
    let mut rest = place + 80;
    while rest > 0 {
        word.push(b"bcdfghklmnprstvz"[(rest % 16) as usize].into());
        word.push(b"aeiou"[(rest / 16 % 5) as usize].into());
        rest /= 80;
    }
    word
}

pub fn against_ripgrep() {
    let sessions = match std::env::var("GIT_CHECKPOINT_SEARCH_SESSIONS") {
        Ok(count) => count.parse().expect("the number of sessions is no number"),
        Err(_) => 1000,
    };
    let repos = [Repo::new(&PROGRAMS[0])];
    let repo = &repos[0];
    repo.write("file", "text");
    repo.commit_all();
    let mut author = Author {
        state: 1,
        records: 0,
    };
    let mut raw_size = 0.0;
    for number in 0..sessions {
        let path = format!("../transcripts/{number}.jsonl");
        repo.write(&path, author.session());
        raw_size += repo.size_of(&path);
        repo.checkpoint(&format!("create --conversation {path} --session s{number}"));
    }

    once(&format!("{sessions} sessions"), &repos, |repo| {
        let first = repo.cost("search first search");
        vec![
            Figure::memory("transcripts", raw_size / 1e6),
            Figure::memory("index", repo.size_of(INDEX) / 1e6),
            Figure::time("the first search, which builds it", first.milliseconds),
            Figure::memory("its memory", first.megabytes),
        ]
    });
    for (title, places) in QUERIES {
        race(&repos, title, &places.map(word));
    }
    once("after a change", &repos, |repo| {
        repo.append("../transcripts/0.jsonl", &author_of_more().turn());
        repo.checkpoint("create --conversation ../transcripts/0.jsonl --session s0");
        vec![
            Figure::time("search after one more turn", repo.time("search one more")),
            Figure::time("delete of one session", repo.time("delete s0")),
        ]
    });
}

fn author_of_more() -> Author {
    Author {
        state: 2,
        records: u32::MAX.into(),
    }
}

/// ripgrep cannot ask for two words in one turn. It gets the easier job of counting the lines that have one of them.
fn race(repos: &[Repo], title: &str, [first, second]: &[String; 2]) {
    let repo = &repos[0];
    let search = &format!("search --tool-results {first} {second}");
    assert!(
        repo.checkpoint(search).contains('«'),
        "{search} finds nothing"
    );
    let ripgrep = || {
        let mut command = repo.command("rg", &format!("-c -i -F {second} ../transcripts"));
        command.stdout(Stdio::null());
        milliseconds(|| assert!(command.status().expect("ripgrep is needed").success()))
    };
    Race::new(title)
        .ours("search --tool-results", repos, |repo| repo.time(search))
        .peer("ripgrep", ripgrep)
        .run(9);
    let memory = repo.cost(search).megabytes;
    println!("    {:28}{memory:9.1} MB", "memory of the search");
}
