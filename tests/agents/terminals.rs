//! Claude Code and Codex as people use them: in their terminal interfaces, here under tmux.

use std::time::{Duration, Instant};

use crate::agent::{Agent, CLAUDE_CODE, CODEX, OnPath};
use crate::support::*;

/// What is pressed when the screen shows a text.
struct Dialog {
    text: &'static str,
    keys: &'static str,
}

struct Terminal<'a> {
    p: &'a Project,
    dialogs: &'static [Dialog],
}

impl<'a> Terminal<'a> {
    fn open(p: &'a Project, agent: &Agent, dialogs: &'static [Dialog], arguments: &[&str]) -> Self {
        let mut rig = agent.rig(p, "", OnPath::No);
        rig.args(arguments);
        let mut tmux = p.command("tmux");
        tmux.arg("-S").arg(p.root.join("tmux"));
        tmux.args(["new-session", "-d", "-x", "160", "-y", "70"]);
        tmux.arg(rig.get_program()).args(rig.get_args());
        tmux.envs(rig.get_envs().map(|(name, value)| (name, value.unwrap())));
        finish(&mut tmux, b"").ok();
        Self { p, dialogs }
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.p.command("tmux");
        finish(
            tmux.arg("-S").arg(self.p.root.join("tmux")).args(arguments),
            b"",
        )
        .out
    }

    /// Answers the dialogs that come up, until the screen has `text`.
    #[track_caller]
    fn wait_for(&self, text: &str) {
        let started = Instant::now();
        loop {
            std::thread::sleep(Duration::from_millis(500));
            let screen = self.tmux(&["capture-pane", "-p", "-J"]);
            if let Some(dialog) = self
                .dialogs
                .iter()
                .find(|dialog| screen.contains(dialog.text))
            {
                for key in dialog.keys.split(' ') {
                    std::thread::sleep(Duration::from_millis(300));
                    self.tmux(&["send-keys", key]);
                }
            } else if screen.contains(text) {
                return;
            }
            assert!(
                started.elapsed() < Duration::from_secs(40),
                "no {text:?} in:\n{screen}"
            );
        }
    }

    fn submit(&self, prompt: &str) {
        self.tmux(&["send-keys", "-l", prompt]);
        // An Enter that comes with the text is taken as part of a paste.
        self.wait_for(&prompt[..20]);
        self.tmux(&["send-keys", "Enter"]);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

/// `ready` is on the screen once a prompt can be typed, and `skill` is how the skill is called.
fn check(agent: &Agent, dialogs: &'static [Dialog], ready: &str, skill: &str) {
    let p = Project::new().session("");
    agent.enable(&p, "--global");
    let terminal = Terminal::open(&p, agent, dialogs, &[]);
    let turns_ended = |count: usize| {
        let list = || p.run("list --steps --json").out;
        eventually("the turn ends", || {
            list().matches("\"kind\": \"turn\"").count() == count
        });
    };
    terminal.wait_for(ready);
    terminal.submit("Please create one.txt");
    terminal.wait_for("Finished one.txt.");
    turns_ended(1);
    assert_eq!(column(&p.json("history"), "answer"), ["Finished one.txt."]);

    // The scripted model cannot follow the skill, so it is told which tool that names.
    terminal.submit(&format!(
        "{skill} undo, so call {}checkpoint_undo {{}}",
        agent.tool_prefix
    ));
    terminal.wait_for("git checkpoint: Took");
    turns_ended(2);
    assert!(!p.exists("one.txt"));
    let requests = p.read(p.home.join("requests.jsonl"));
    has(&requests, "Do not edit files or run git to go back");
    has(&requests, "Took back turn 1");

    p.git("config checkpoint.secretPattern (");
    terminal.submit("Please create two.txt");
    terminal.wait_for("turns are not being saved");
    drop(terminal);
    check_carried_history(agent, dialogs);
}

fn check_carried_history(agent: &Agent, dialogs: &'static [Dialog]) {
    let p = Project::new();
    agent.enable(&p, "--global");
    p.save(fixture_text("shapes/gemini-contents.json"));
    let id = agent.resume(&p, &format!("--agent {}", agent.name));
    let terminal = Terminal::open(&p, agent, dialogs, &[agent.resume, id.as_str().unwrap()]);
    terminal.wait_for("Find the walrus");
    terminal.wait_for("On the ice.");
}

#[test]
fn claude_code() {
    const DIALOGS: &[Dialog] = &[
        Dialog {
            text: "Yes, I trust this folder",
            keys: "Down Enter",
        },
        Dialog {
            text: "Do you want to use this API key?",
            keys: "Up Enter",
        },
        Dialog {
            text: "Do you want to proceed?",
            keys: "Enter",
        },
    ];
    check(&CLAUDE_CODE, DIALOGS, "accept edits on", "/checkpoint");
}

#[test]
fn codex() {
    const DIALOGS: &[Dialog] = &[
        Dialog {
            text: "Trust this folder?",
            keys: "Enter",
        },
        Dialog {
            text: "Hooks need review",
            keys: "Down Enter",
        },
    ];
    check(&CODEX, DIALOGS, "for shortcuts", "$checkpoint");
}
