//! `blame` beside `git blame`, among 1,000 sessions of 100 checkpoints.
//!
//! Every checkpoint changes a file, and each session's work is then committed. Making them for real would take most of
//! an hour, so `git fast-import` writes them in the stored format.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::measure::{Figure, Race, milliseconds, once};
use crate::program::PROGRAMS;
use crate::rig::{Repo, text};

const SESSIONS: u64 = 1000;
const CHECKPOINTS_IN_A_SESSION: u64 = 100;
const CHECKPOINTS_IN_A_TURN: u64 = 10;
const FIRST_SECOND: u64 = 1_700_000_000;
const OTHER_FILES: u64 = 1000;
/// The file that is blamed. Every fifth session changes it: three in four of those by turns, and the rest by hand.
const BLAMED: &str = "src/blamed.rs";

pub fn against_git_blame() {
    let repos = [Repo::new(&PROGRAMS[0])];
    let repo = &repos[0];
    let mut importer = Importer::start(repo);
    for session in 0..SESSIONS {
        importer.session(session);
    }
    let prompts = importer.finish();
    repo.git("reset -q --hard");
    repo.git("pack-refs --all");
    assert_eq!(
        repo.git(&format!("rev-list --count HEAD -- {BLAMED}")),
        "201"
    );

    let blame = &format!("blame {BLAMED}");
    once("100000 checkpoints in 1000 sessions", &repos, |repo| {
        let cold = repo.cost(blame);
        vec![
            Figure::time("the first blame", cold.milliseconds),
            Figure::memory("its memory", cold.megabytes),
            Figure::memory("the memory of the second", repo.cost(blame).megabytes),
        ]
    });
    // A quick wrong answer must not pass for a result.
    let lines: Vec<Value> =
        serde_json::from_str(&repo.checkpoint(&format!("{blame} --json"))).unwrap();
    let mut from_turns = 0;
    for line in &lines {
        let expected = prompts.get(line["text"].as_str().unwrap().trim());
        assert_eq!(
            line["prompt"].as_str(),
            expected.map(String::as_str),
            "{line}"
        );
        from_turns += usize::from(expected.is_some());
    }

    let title = format!(
        "a file with 200 commits and {} lines, {from_turns} from turns",
        lines.len()
    );
    Race::new(&title)
        .peer("git blame", || milliseconds(|| repo.git(blame)))
        .ours("blame", &repos, |repo| repo.time(blame))
        .ours("blame after a checkpoint", &repos, |repo| {
            repo.append("notes", "one more line\n");
            repo.checkpoint("create --session new");
            repo.time(blame)
        })
        .run(15);
}

struct Importer {
    git: Child,
    replies: BufReader<ChildStdout>,
    files: BTreeMap<String, Vec<String>>,
    /// The prompt behind each line that a turn has written in `BLAMED`.
    prompts: BTreeMap<String, String>,
    /// The newest commit of `main`.
    base: Commit,
    /// It rises with each commit.
    seconds: u64,
}

#[derive(Default)]
struct Commit {
    id: String,
    /// `git fast-import` knows a commit that it has just made only by this number.
    mark: u64,
}

/// One checkpoint.
#[derive(Clone, Copy)]
struct Step {
    session: u64,
    number: u64,
}

impl Step {
    /// 0 for the checkpoint of the prompt, whose change is a hand edit.
    fn place_in_turn(self) -> u64 {
        (self.number - 1) % CHECKPOINTS_IN_A_TURN
    }

    fn turn(self) -> u64 {
        self.number.div_ceil(CHECKPOINTS_IN_A_TURN)
    }

    fn prompt(self) -> String {
        format!("Task {} of session {}", self.turn(), self.session)
    }

    fn id(self) -> String {
        format!("{:032x}", self.session * 1000 + self.number)
    }

    fn path(self) -> String {
        let is_by_hand = self.session.is_multiple_of(20);
        let place = if is_by_hand { 0 } else { 3 };
        if self.session.is_multiple_of(5) && self.turn() % 2 == 1 && self.place_in_turn() == place {
            return BLAMED.to_owned();
        }
        other_file((self.session * 37 + self.number / 4) % OTHER_FILES)
    }

    fn message(self, seconds: u64, base: &str, previous: Option<&str>) -> String {
        let Self { session, number } = self;
        let time = OffsetDateTime::from_unix_timestamp(seconds as i64).unwrap();
        let mut subject = "Edit".to_owned();
        let mut kind = "tool";
        let mut author = "agent";
        if self.place_in_turn() == 0 {
            subject = format!("Before: {}", self.prompt());
            kind = "prompt";
            author = "user";
        } else if self.place_in_turn() == CHECKPOINTS_IN_A_TURN - 1 {
            subject = self.prompt();
            kind = "turn";
        }
        let mut trailers = vec![
            "Version: 1".to_owned(),
            format!("Session: s{session}"),
            format!("Session-Id: {session:032x}"),
            format!("Number: {number}"),
            format!("Id: {}", self.id()),
            format!("Kind: {kind}"),
            format!("By: {author}"),
            format!("Time: {}", time.format(&Rfc3339).unwrap()),
            "Changes: 1 +2 -1".to_owned(),
            "Epoch: 0".to_owned(),
            format!("Worktree: {:032x}", 1),
            format!("Details: {:032x}", 1),
            format!("Base: {base}"),
            "Branch: main".to_owned(),
            format!("Turn: {}", number - self.place_in_turn()),
            format!("Turn-Number: {}", self.turn()),
        ];
        trailers.extend(previous.map(|previous| format!("Previous: {previous}")));
        let mut message = format!("{subject}\n\n");
        for trailer in trailers {
            message.push_str(&format!("Checkpoint-{trailer}\n"));
        }
        message
    }
}

impl Importer {
    fn start(repo: &Repo) -> Self {
        let mut command = repo.command("git", "fast-import --quiet");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut git = command.spawn().unwrap();
        let mut importer = Self {
            replies: BufReader::new(git.stdout.take().unwrap()),
            git,
            files: BTreeMap::new(),
            prompts: BTreeMap::new(),
            base: Commit::default(),
            seconds: FIRST_SECOND,
        };
        let paths = (0..OTHER_FILES).map(other_file).chain([BLAMED.to_owned()]);
        let mut changes = String::new();
        for (seed, path) in (0..).zip(paths) {
            let bytes = if path == BLAMED { 20_000 } else { 2000 };
            let lines = text(seed * 2, bytes).lines().map(str::to_owned).collect();
            importer.files.insert(path.clone(), lines);
            changes.push_str(&importer.modification(&path));
        }
        importer.base = importer.commit("refs/heads/main", "first", &changes);
        importer
    }

    fn session(&mut self, session: u64) {
        let mut previous: Option<String> = None;
        let mut notes = String::new();
        let mut paths = Vec::new();
        for number in 1..=CHECKPOINTS_IN_A_SESSION {
            let step = Step { session, number };
            let path = step.path();
            self.edit(&path, step);
            let mut changes = self.modification(&path);
            if previous.is_none() {
                changes = format!("from :{}\n{changes}", self.base.mark);
            }
            let message = step.message(self.seconds, &self.base.id, previous.as_deref());
            let commit = self.commit(&format!("refs/checkpoints/s{session}"), &message, &changes);
            let note = json!({"version": 1, "id": step.id(), "prompt": step.prompt(), "files_changed": [path]});
            notes.push_str(&format!(
                "N inline :{}\n{}",
                commit.mark,
                data(&note.to_string())
            ));
            previous = Some(commit.id);
            paths.push(path);
        }
        let message = format!("Notes\n\nCheckpoint-Commit: {}\n", previous.unwrap());
        self.commit(
            &format!("refs/notes/checkpoints/s{session}"),
            &message,
            &notes,
        );

        paths.sort();
        paths.dedup();
        let changes: String = paths.iter().map(|path| self.modification(path)).collect();
        self.base = self.commit("refs/heads/main", "work", &changes);
    }

    /// Replaces one line with two. The other files lose their last line too, and so keep their size.
    fn edit(&mut self, path: &str, step: Step) {
        let lines = self.files.get_mut(path).unwrap();
        let place = (self.seconds * 7919) as usize % lines.len();
        let new = ["left", "right"].map(|side| {
            format!(
                "    let {side}_{} = table.get(key).map(parse_token);",
                self.seconds
            )
        });
        if path == BLAMED && step.place_in_turn() > 0 {
            for line in &new {
                self.prompts.insert(line.trim().to_owned(), step.prompt());
            }
        }
        lines.splice(place..=place, new);
        if path != BLAMED {
            lines.pop();
        }
    }

    fn modification(&self, path: &str) -> String {
        let content = self.files[path].join("\n") + "\n";
        format!("M 100644 inline {path}\n{}", data(&content))
    }

    /// It waits for the commit's id, which the next checkpoint's message needs.
    fn commit(&mut self, ref_name: &str, message: &str, changes: &str) -> Commit {
        let mark = self.seconds - FIRST_SECOND + 1;
        let committer = format!("committer B <b@example.com> {} +0000", self.seconds);
        self.seconds += 1;
        let message = data(message);
        let command = format!(
            "commit {ref_name}\nmark :{mark}\n{committer}\n{message}{changes}\nget-mark :{mark}\n"
        );
        let input = self.git.stdin.as_mut().unwrap();
        input.write_all(command.as_bytes()).unwrap();
        let mut id = String::new();
        self.replies.read_line(&mut id).unwrap();
        Commit {
            id: id.trim().to_owned(),
            mark,
        }
    }

    fn finish(mut self) -> BTreeMap<String, String> {
        assert!(self.git.wait().unwrap().success());
        self.prompts
    }
}

fn other_file(number: u64) -> String {
    format!("src/d{}/f{number}.rs", number / 32)
}

fn data(content: &str) -> String {
    format!("data {}\n{content}\n", content.len())
}
