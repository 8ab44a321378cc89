//! How each agent is run.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

pub struct Agent {
    pub name: &'static str,
    pub program: &'static str,
    /// What it needs in order to run the hooks and our tools with nobody there to trust them.
    pub trust: &'static [&'static str],
    /// The argument before the id of the session to continue.
    pub resume: &'static str,
    /// A request of this many tokens makes it compact.
    pub tokens_to_compact: u32,
    /// What comes before the name of one of our MCP tools.
    pub tool_prefix: &'static str,
}

pub const CLAUDE_CODE: Agent = Agent {
    name: "claude-code",
    program: "claude",
    trust: &["--allowedTools=mcp__git-checkpoint,Bash"],
    resume: "--resume",
    tokens_to_compact: 990_000,
    tool_prefix: "mcp__git-checkpoint__",
};

pub const CODEX: Agent = Agent {
    name: "codex",
    program: "codex",
    trust: &["--trust", "--dangerously-bypass-hook-trust"],
    resume: "resume",
    tokens_to_compact: 990_000,
    tool_prefix: "mcp__git_checkpoint/",
};

pub const GEMINI_CLI: Agent = Agent {
    name: "gemini-cli",
    program: "gemini",
    trust: &["--allowed-tools=mcp_git-checkpoint_checkpoint_undo"],
    resume: "--resume",
    tokens_to_compact: 990_000,
    tool_prefix: "mcp_git-checkpoint_",
};

pub const OPENCODE: Agent = Agent {
    name: "opencode",
    program: "opencode",
    trust: &[],
    resume: "-s",
    tokens_to_compact: 990_000,
    tool_prefix: "git-checkpoint_",
};

pub const KILO: Agent = Agent {
    name: "kilo",
    program: "kilo",
    trust: &["--auto"],
    ..OPENCODE
};

pub const COPILOT_CLI: Agent = Agent {
    name: "copilot-cli",
    program: "copilot",
    trust: &[],
    resume: "--resume",
    tokens_to_compact: 127_000,
    tool_prefix: "git-checkpoint-",
};

pub const PI: Agent = Agent {
    name: "pi",
    program: "pi",
    trust: &["--approve"],
    resume: "--session",
    tokens_to_compact: 127_000,
    tool_prefix: "mcp__git_checkpoint__",
};

pub const QWEN_CODE: Agent = Agent {
    name: "qwen-code",
    program: "qwen",
    trust: &["--allowed-tools=mcp__git-checkpoint__checkpoint_undo"],
    resume: "--resume",
    tokens_to_compact: 172_000,
    tool_prefix: "mcp__git-checkpoint__",
};

/// Whether the agent's `PATH` has `git-checkpoint`.
#[derive(Clone, Copy, PartialEq)]
pub enum OnPath {
    Yes,
    No,
}

fn from_ci(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .expect("run this through .ci/agents")
        .into()
}

impl Agent {
    /// The rig's command line for `prompt`. An empty one opens the terminal interface.
    pub fn rig(&self, p: &Project, prompt: &str, on_path: OnPath) -> Command {
        let mut path = from_ci("AGENTS_NODE")
            .parent()
            .unwrap()
            .display()
            .to_string();
        if on_path == OnPath::Yes {
            path = format!("{}:{path}", p.root.join("bin").display());
        }
        let mut rig = p.command("timeout");
        rig.args(["--foreground", "300", "bash"])
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agents/rig/run.sh"))
            .arg(self.program)
            .args([&from_ci("AGENTS_DIR"), &p.home, &p.dir])
            .arg(prompt)
            .env("EXTRA_PATH", path);
        rig
    }

    /// `options` are those of `enable`. The agent has its own settings by then, as a user's would.
    pub fn enable(&self, p: &Project, options: &str) {
        finish(self.rig(p, "", OnPath::No).env("SEED_ONLY", "1"), b"").ok();
        p.ok(&format!("enable --agent {} {options}", self.name));
        // Our server is the last table in the file.
        if self.name == CODEX.name && options == "--global" {
            p.sh("echo 'default_tools_approval_mode = \"approve\"' >>~/.codex/config.toml");
        }
        let trusted = json!({p.dir.to_str().unwrap(): "TRUST_FOLDER"});
        // Its option for this cannot be given with --resume.
        if self.name == COPILOT_CLI.name {
            let config = json!({"trustedFolders": [p.dir]});
            p.write(p.home.join(".copilot/config.json"), config.to_string());
        }
        if self.name == GEMINI_CLI.name {
            p.write(
                p.home.join(".gemini/trustedFolders.json"),
                trusted.to_string(),
            );
        }
    }

    /// Returns the requests that the model was sent.
    pub fn run(&self, p: &Project, rig: &mut Command) -> Vec<String> {
        let log = p.home.join("requests.jsonl");
        p.write(&log, "");
        finish(rig, b"").ok();
        let failures = p.git("rev-parse --git-path checkpoint/hooks.log");
        assert!(!p.exists(&failures), "{}", p.read(failures));
        p.read(log).lines().map(str::to_owned).collect()
    }

    pub fn ask_with(
        &self,
        p: &Project,
        prompt: &str,
        native_id: Option<&Value>,
        on_path: OnPath,
    ) -> Vec<String> {
        let mut rig = self.rig(p, prompt, on_path);
        rig.args(self.trust);
        if let Some(id) = native_id {
            rig.args([self.resume, id.as_str().unwrap()]);
        }
        self.run(p, &mut rig)
    }

    pub fn ask(&self, p: &Project, prompt: &str, native_id: Option<&Value>) -> Vec<String> {
        self.ask_with(p, prompt, native_id, OnPath::Yes)
    }

    /// Runs `resume` with `arguments`, and whatever the agent needs before it can continue. Returns the agent's new id.
    pub fn resume(&self, p: &Project, arguments: &str) -> Value {
        let resumed = p.json(&format!("resume {arguments}"));
        if resumed["command"].as_str().unwrap().contains(" import ") {
            let mut rig = self.rig(p, "", OnPath::Yes);
            self.run(
                p,
                rig.args(["import", resumed["transcript"].as_str().unwrap()]),
            );
        }
        resumed["native_session_id"].clone()
    }
}
