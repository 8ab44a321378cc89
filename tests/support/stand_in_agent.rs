//! A stand-in for Claude Code, which writes a transcript and calls the hook.

use std::fs::OpenOptions;
use std::io::Write;

use serde_json::{Value, json};

use super::project::Project;

pub struct StandInAgent(pub Project);

impl StandInAgent {
    pub fn payload(&self, event: &str, prompt: &str) -> String {
        let payload = json!({
            "session_id": "aaaaaaaa-1",
            "cwd": self.0.dir,
            "transcript_path": self.0.root.join("transcript.jsonl"),
            "hook_event_name": event,
            "prompt": prompt,
            "tool_name": "Bash",
        });
        payload.to_string()
    }

    #[track_caller]
    pub fn hook(&self, event: &str) {
        self.0
            .feed("hook claude-code", self.payload(event, ""))
            .ok();
    }

    /// Calls the hook with `fields` in the place of the usual ones. Returns what it has printed.
    #[track_caller]
    pub fn hook_with(&self, event: &str, fields: &Value) -> String {
        let mut payload: Value = serde_json::from_str(&self.payload(event, "")).unwrap();
        for (name, value) in fields.as_object().unwrap() {
            payload[name] = value.clone();
        }
        self.0
            .feed("hook claude-code", payload.to_string())
            .ok()
            .out
    }

    /// A call of the shell tool, between its two hooks.
    #[track_caller]
    pub fn shell(&self, script: &str) {
        let call = json!({"tool_input": {"command": script}});
        self.hook_with("PreToolUse", &call);
        self.0.sh(script);
        self.hook_with("PostToolUse", &call);
    }

    #[track_caller]
    pub fn prompt(&self, prompt: &str) {
        let payload = self.payload("UserPromptSubmit", prompt);
        self.0.feed("hook claude-code", payload).ok();
        self.say("user", prompt);
    }

    #[track_caller]
    pub fn answer(&self) {
        self.say("assistant", "Done");
        self.hook("Stop");
    }

    /// A whole turn, which writes its prompt to `src/b.txt`.
    #[track_caller]
    pub fn turn(&self, prompt: &str) {
        self.prompt(prompt);
        self.0.write("src/b.txt", prompt);
        self.hook("PostToolUse");
        self.answer();
    }

    fn say(&self, role: &str, text: &str) {
        let path = self.0.root.join("transcript.jsonl");
        let earlier = std::fs::read_to_string(&path).unwrap_or_default();
        let number = earlier.lines().count();
        let record = json!({
            "type": role,
            "uuid": format!("u{}", number + 1),
            "parentUuid": format!("u{number}"),
            "sessionId": "aaaaaaaa-1",
            "message": {"role": role, "content": text},
        });
        let file = OpenOptions::new().create(true).append(true).open(path);
        writeln!(file.unwrap(), "{record}").unwrap();
    }
}
