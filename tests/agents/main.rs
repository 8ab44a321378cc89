//! The four real agents, against a scripted model, in a network namespace that has only loopback.
//!
//! `.ci/agents` installs them and runs this. `AGENTS_DIR` is where npm has put them.

#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use serde_json::{Value, json};
use support::*;

struct Agent {
    name: &'static str,
    program: &'static str,
    /// What it needs in order to run the hooks with nobody there to trust them.
    trust: &'static [&'static str],
    resume: &'static str,
}

impl Agent {
    fn enable(&self, p: &Project) {
        p.ok(&format!("enable --agent {}", self.name));
        p.write(
            p.home.join(".gemini/trustedFolders.json"),
            json!({p.dir.to_str().unwrap(): "TRUST_FOLDER"}).to_string(),
        );
    }

    /// Returns the requests that the model was sent.
    fn run(&self, p: &Project, prompt: &str, arguments: &[&str]) -> Vec<String> {
        let log = p.home.join("requests.jsonl");
        let installed = std::env::var("AGENTS_DIR").expect("run this through .ci/agents");
        let node = Path::new(p.sh("command -v node").trim())
            .parent()
            .unwrap()
            .to_owned();
        let mut rig = p.command("timeout");
        rig.args(["300", "bash"])
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agents/rig/run.sh"));
        rig.args([self.program, &installed])
            .args([&p.home, &p.dir])
            .arg(prompt)
            .args(arguments);
        rig.env(
            "EXTRA_PATH",
            format!("{}:{}", p.root.join("bin").display(), node.display()),
        );
        p.write(&log, "");
        finish(&mut rig, b"").ok();
        assert!(
            !p.exists(".git/checkpoint/hooks.log"),
            "{}",
            p.read(".git/checkpoint/hooks.log")
        );
        p.read(log).lines().map(str::to_owned).collect()
    }

    fn ask(&self, p: &Project, prompt: &str, native_id: Option<&Value>) -> Vec<String> {
        let resuming = native_id.map(|id| [self.resume, id.as_str().unwrap()]);
        self.run(
            p,
            prompt,
            &[
                self.trust,
                resuming.as_ref().map_or(&[], |words| &words[..]),
            ]
            .concat(),
        )
    }

    /// Takes `id` up in a new clone with a new home directory. Returns the clone and the agent's new session.
    fn take_up(&self, p: &Project, clone: &str, id: &str) -> (Project, Value) {
        p.ok("push");
        let other = p.clone_as(clone);
        self.enable(&other);
        let resumed = other.json(&format!("resume origin/{id}"));
        if self.name == "opencode" {
            self.run(
                &other,
                "",
                &["import", resumed["transcript"].as_str().unwrap()],
            );
        }
        (other, resumed["native_session_id"].clone())
    }

    fn check(&self) {
        let p = Project::new().session("");
        p.add_remote();
        self.enable(&p);

        self.ask(&p, "Please create one.txt", None);
        let first = p.json("show");
        // A step has an author only if the hook before the tool has run, and has been matched with the one after it.
        let session = first["session"].as_str().unwrap();
        let messages = p.git(&format!("log --format=%B checkpoints/{session}"));
        assert_eq!(messages.matches("-By: agent").count(), 2, "{messages}");
        self.ask(
            &p,
            "Please create two.txt",
            Some(&first["conversations"]["main"]["native_session_id"]),
        );
        let history = p.json("history");
        assert_eq!(
            column(&history, "prompt"),
            ["Please create one.txt", "Please create two.txt"]
        );
        assert_eq!(
            column(&history, "answer"),
            ["Finished one.txt.", "Finished two.txt."]
        );
        assert_eq!(p.json("show @t2")["id"], history[1]["checkpoint"]);
        assert_eq!(p.json("show @t2^")["turn"], 2);
        assert_eq!(p.git("status --porcelain"), "?? one.txt\n?? two.txt");
        p.ok("undo");
        assert_eq!(p.git("status --porcelain"), "?? one.txt");

        let (other, id) = self.take_up(&p, "other", history[0]["checkpoint"].as_str().unwrap());
        let requests = self
            .ask(&other, "Please create three.txt", Some(&id))
            .concat();
        assert!(
            requests.contains("Please create one.txt")
                && requests.contains("Finished one.txt.")
                && !requests.contains("two.txt")
        );
        lacks(&requests, p.dir.to_str().unwrap());
        assert_eq!(other.git("status --porcelain"), "?? one.txt\n?? three.txt");
        assert_eq!(
            (
                other.json("show")["session"].clone(),
                other.json("history").as_array().unwrap().len()
            ),
            (first["session"].clone(), 2)
        );

        other.ok("task write --task 'Paint the lighthouse'");
        let requests = self.ask(&other, "Please create four.txt tokens=990000", Some(&id));
        let steps = other.json("list --steps");
        let before = column(&steps, "kind")
            .iter()
            .position(|kind| kind == "pre_compact")
            .expect("no checkpoint before the compaction");
        // Gemini CLI has its summary checked in a second request, which is not streamed.
        let is_summarising = |request: &&String| request.contains(":generateContent");
        let next = requests
            .iter()
            .filter(|request| !is_summarising(request))
            .find(|request| request.contains("MOCK-SUMMARY"))
            .expect("nothing was compacted");
        has(next, "Paint the lighthouse");
        let is_fresh = |id: &String| next.contains(&format!("Briefing from checkpoint {id} "));
        assert!(
            column(&steps, "id")[..=before].iter().any(is_fresh),
            "the briefing is not the compaction's own"
        );

        let (third, id) = self.take_up(&other, "third", first["session"].as_str().unwrap());
        has(
            &self
                .ask(&third, "Please create five.txt", Some(&id))
                .concat(),
            "MOCK-SUMMARY",
        );
        assert!(third.exists("four.txt") && third.exists("five.txt"));
    }
}

#[test]
fn claude_code() {
    Agent {
        name: "claude-code",
        program: "claude",
        trust: &[],
        resume: "--resume",
    }
    .check();
}

#[test]
fn codex() {
    Agent {
        name: "codex",
        program: "codex",
        trust: &["--trust", "--dangerously-bypass-hook-trust"],
        resume: "resume",
    }
    .check();
}

#[test]
fn gemini_cli() {
    Agent {
        name: "gemini-cli",
        program: "gemini",
        trust: &[],
        resume: "--resume",
    }
    .check();
}

#[test]
fn opencode() {
    Agent {
        name: "opencode",
        program: "opencode",
        trust: &[],
        resume: "-s",
    }
    .check();
}
