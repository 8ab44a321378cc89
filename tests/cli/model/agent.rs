//! A stand-in for Claude Code. Each worktree has a session of its own.

use serde_json::json;

use super::git_view::{Authorship, GitView};
use super::shell::{Checked, Shell};
use super::step::Turn;
use super::world::{Place, invisibly};

/// Takes the turn, and returns who has changed what of git's state in it.
pub fn turn(shell: &mut Shell, place: Place, turn: &Turn) -> Checked<Authorship> {
    let mut authorship = Authorship::new(GitView::read(shell, place)?);
    hook(shell, place, "UserPromptSubmit")?;
    say(shell, place, "user")?;
    for (position, tool) in turn.tools.iter().enumerate() {
        hook(shell, place, "PreToolUse")?;
        shell.run(&place.directory(), &tool.line)?;
        authorship.agent_made(GitView::read(shell, place)?);
        if turn.is_interrupted && position + 1 == turn.tools.len() {
            return Ok(authorship);
        }
        hook(shell, place, "PostToolUse")?;
        if let Some(line) = &tool.then_user {
            shell.run(&place.directory(), line)?;
            authorship.user_made(GitView::read(shell, place)?);
        }
    }
    say(shell, place, "assistant")?;
    hook(shell, place, "Stop")?;
    Ok(authorship)
}

pub fn session(place: Place) -> String {
    format!("claude-{}", session_id(place))
}

fn session_id(place: Place) -> String {
    format!("aaaaaa{}{}", place.clone, u8::from(place.is_linked))
}

/// Appends a record to the transcript.
fn say(shell: &mut Shell, place: Place, role: &str) -> Checked {
    let session = session_id(place);
    let file = format!("{session}.jsonl");
    let transcript = std::fs::read_to_string(shell.root().join(&file));
    let records = transcript.unwrap_or_default().lines().count();
    let record = json!({
        "type": role,
        "uuid": format!("u{}", records + 1),
        "parentUuid": format!("u{records}"),
        "sessionId": session,
        "message": {"role": role, "content": format!("Message {records}")},
    });
    shell.must("", &format!("echo '{record}' >>{file}"))?;
    Ok(())
}

fn hook(shell: &mut Shell, place: Place, event: &str) -> Checked {
    let session = session_id(place);
    let payload = json!({
        "hook_event_name": event,
        "session_id": session,
        "cwd": "%s",
        "transcript_path": format!("%s/{session}.jsonl"),
        "prompt": "Go on",
        "tool_name": "Bash",
    });
    let line = format!("printf '{payload}' \"$PWD\" \"$ROOT\" | git-checkpoint hook claude-code");
    invisibly(shell, place, |shell| shell.must(&place.directory(), &line))?;
    shell.count("hook");
    Ok(())
}
