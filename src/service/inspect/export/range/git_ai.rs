//! The authorship notes of git-ai, as version 3.0.0 of its standard has them: lines by file, `---`, and then JSON.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::attribution::{Attribution, LineRange, Origin, Run, is_by_agent, joined};
use crate::git::Repo;
use crate::model::BlobId;
use crate::secrets::Redactor;
use crate::service::inspect::authorship::TurnStory;

const SCHEMA_VERSION: &str = "authorship/3.0.0";
const DIVIDER: &str = "---";
/// What git-ai writes for a tool or a model that it does not know.
const UNKNOWN: &str = "unknown";
/// The hex digits in the id of a session or a trace.
const ID_LENGTH: usize = 14;

#[derive(Serialize, JsonSchema)]
pub struct AuthorshipNote {
    pub commit: BlobId,
    /// How many lines it gives to agents.
    pub lines: usize,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    schema_version: String,
    base_commit_sha: String,
    /// The standard requires it, although only its older notes have anything here.
    prompts: serde_json::Map<String, serde_json::Value>,
    sessions: BTreeMap<String, Session>,
    /// This is not in the standard, and git-ai passes over it.
    git_checkpoint: Stamp,
}

/// Shows that we wrote a note, and that nothing has changed it since.
#[derive(Serialize, Deserialize)]
struct Stamp {
    lines: usize,
    /// Of the note with an empty checksum.
    checksum: String,
}

#[derive(Serialize, Deserialize)]
struct Session {
    agent_id: AgentId,
}

#[derive(Serialize, Deserialize)]
struct AgentId {
    tool: String,
    id: String,
    model: String,
}

/// What an intact note of ours says of itself.
pub struct OwnNote {
    pub commit: String,
    pub lines: usize,
}

/// A note for each commit that `revisions` names, oldest first.
pub fn notes(repo: &Rc<Repo>, revisions: &str) -> Result<Vec<AuthorshipNote>> {
    let redactor = Redactor::always(repo)?;
    let mut notes = Vec::new();
    Attribution::for_each_commit(repo, revisions, |commit, attribution| {
        notes.push(note(repo, &redactor, commit, &attribution)?);
        Ok(())
    })?;
    Ok(notes)
}

fn note(
    repo: &Repo,
    redactor: &Redactor,
    commit: ObjectId,
    attribution: &Attribution,
) -> Result<AuthorshipNote> {
    let mut attestations = String::new();
    let mut sessions = BTreeMap::new();
    let mut lines = 0;
    for file in &attribution.files {
        let mut runs_by_turn: BTreeMap<usize, Vec<&Run>> = BTreeMap::new();
        for run in &file.runs {
            if let Origin::Turn(index) = run.origin
                && is_by_agent(&attribution.turns[index])
            {
                runs_by_turn.entry(index).or_default().push(run);
            }
        }
        if runs_by_turn.is_empty() {
            continue;
        }
        let Some(path) = file.plain_path(repo, redactor) else {
            continue;
        };
        attestations.push_str(&path_line(path));
        for (index, runs) in runs_by_turn {
            let turn = &attribution.turns[index];
            let session = add_session(&mut sessions, agent_id(redactor, turn));
            let ranges = joined(runs);
            lines += ranges.iter().map(LineRange::count).sum::<usize>();
            let ranges: Vec<String> = ranges.iter().map(LineRange::to_string).collect();
            let trace = trace_id(turn);
            attestations.push_str(&format!("  {session}::{trace} {}\n", ranges.join(",")));
        }
    }

    let mut metadata = Metadata {
        schema_version: SCHEMA_VERSION.to_owned(),
        base_commit_sha: commit.to_string(),
        prompts: serde_json::Map::new(),
        sessions,
        git_checkpoint: Stamp {
            lines,
            checksum: String::new(),
        },
    };
    metadata.git_checkpoint.checksum = digest(&encode(&attestations, &metadata)?);
    Ok(AuthorshipNote {
        commit: BlobId(commit),
        lines,
        text: encode(&attestations, &metadata)?,
    })
}

fn encode(attestations: &str, metadata: &Metadata) -> Result<String> {
    let json = serde_json::to_string_pretty(metadata)?;
    Ok(format!("{attestations}{DIVIDER}\n{json}\n"))
}

/// `None` if another tool wrote the note, or if anything has changed it.
pub fn recognise(note: &[u8]) -> Option<OwnNote> {
    let note = str::from_utf8(note).ok()?;
    // No line of the JSON ends like the divider.
    let (_, json) = note.rsplit_once(&format!("{DIVIDER}\n"))?;
    let metadata: Metadata = serde_json::from_str(json).ok()?;
    let stamp = metadata.git_checkpoint;
    if stamp.checksum.len() != ID_LENGTH
        || digest(&note.replace(&stamp.checksum, "")) != stamp.checksum
    {
        return None;
    }
    Some(OwnNote {
        commit: metadata.base_commit_sha,
        lines: stamp.lines,
    })
}

/// The standard has no escapes: a reader takes one quote off each end.
fn path_line(path: &str) -> String {
    if path.contains(char::is_whitespace) || path.starts_with('"') || path == DIVIDER {
        return format!("\"{path}\"\n");
    }
    format!("{path}\n")
}

fn agent_id(redactor: &Redactor, turn: &TurnStory) -> AgentId {
    let redact = |text: &str| redactor.text(text).into_inner();
    let id = match &turn.native_session_id {
        Some(native) => redact(native),
        None => turn.checkpoint.session_id.to_string(),
    };
    AgentId {
        tool: redact(turn.agent.as_deref().map_or(UNKNOWN, tool_name)),
        id,
        model: redact(turn.model.as_deref().unwrap_or(UNKNOWN)),
    }
}

/// With git-ai's own name for an agent, a session has the same id in its notes and in ours.
fn tool_name(agent: &str) -> &str {
    match agent {
        "claude-code" => "claude",
        "gemini-cli" => "gemini",
        "copilot-cli" => "github-copilot-cli",
        other => other,
    }
}

/// Returns the session's id.
fn add_session(sessions: &mut BTreeMap<String, Session>, agent_id: AgentId) -> String {
    let key = format!(
        "s_{}",
        digest(&format!("{}:{}", agent_id.tool, agent_id.id))
    );
    if let Some(known) = sessions.get_mut(&key) {
        // A session has one model in a note, and to name either would be wrong for some lines.
        if known.agent_id.model != agent_id.model {
            known.agent_id.model = UNKNOWN.to_owned();
        }
    } else {
        sessions.insert(key.clone(), Session { agent_id });
    }
    key
}

/// It is as random as the checkpoint's own id, and the same in every export.
fn trace_id(turn: &TurnStory) -> String {
    format!("t_{}", digest(&turn.checkpoint.uid.to_string()))
}

/// The start of the SHA-256 of `text`, in hex.
fn digest(text: &str) -> String {
    let bytes = Sha256::digest(text);
    let start = bytes.iter().take(ID_LENGTH / 2);
    start.map(|byte| format!("{byte:02x}")).collect()
}
