//! A stand-in for Claude Code, which writes transcripts and calls the real hooks.

use serde_json::{Value, json};

use crate::rig::{Repo, output};

/// Two sessions are open at a time, and take turns. Each pair lasts for this many turns.
const TURNS_IN_A_PAIR: usize = 16;

#[derive(Default)]
pub struct Agent {
    pub turns: usize,
    pub sessions: usize,
    session: usize,
    records: usize,
}

impl Agent {
    /// Starts a turn, and returns its prompt, which no other turn has.
    pub fn prompt(&mut self, repo: &Repo) -> String {
        self.session = self.turns / TURNS_IN_A_PAIR * 2 + self.turns / 3 % 2;
        self.sessions = self.sessions.max(self.session + 1);
        self.turns += 1;
        let prompt = format!("Task {}", self.turns);
        self.hook(repo, "UserPromptSubmit", json!({"prompt": prompt}));
        self.say(repo, "user", &prompt);
        prompt
    }

    pub fn write(&self, repo: &Repo, path: &str, text: &str) {
        let input = json!({"file_path": repo.dir.join(path)});
        let call = json!({"tool_name": "Write", "tool_input": input});
        self.hook(repo, "PreToolUse", call.clone());
        repo.write(path, text);
        self.hook(repo, "PostToolUse", call);
    }

    pub fn shell(&self, repo: &Repo, command: impl FnOnce()) {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": "./edit"}});
        self.hook(repo, "PreToolUse", call.clone());
        command();
        self.hook(repo, "PostToolUse", call);
    }

    pub fn answer(&mut self, repo: &Repo) {
        self.say(repo, "assistant", "Done");
        self.hook(repo, "Stop", json!({}));
    }

    fn session_id(&self) -> String {
        format!("{:08}-1", self.session)
    }

    fn transcript(&self) -> String {
        format!("../{}.jsonl", self.session_id())
    }

    fn hook(&self, repo: &Repo, event: &str, mut payload: Value) {
        payload["session_id"] = json!(self.session_id());
        payload["cwd"] = json!(repo.dir);
        payload["transcript_path"] = json!(repo.dir.join(self.transcript()));
        payload["hook_event_name"] = json!(event);
        let mut command = repo.checkpoint_command("hook claude-code");
        output(&mut command, &payload.to_string());
    }

    fn say(&mut self, repo: &Repo, role: &str, text: &str) {
        self.records += 1;
        let record = json!({
            "type": role,
            "uuid": format!("u{}", self.records),
            "sessionId": self.session_id(),
            "message": {"role": role, "content": text},
        });
        repo.append(&self.transcript(), &format!("{record}\n"));
    }
}
