//! Agent Trace 0.1.0. There is one record for each commit, since a reader finds a line's record through `git blame`.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::attribution::{Attribution, Origin, Run, is_by_agent};
use crate::git::Repo;
use crate::model::checkpoint::{now, rfc3339};
use crate::secrets::Redactor;
use crate::service::inspect::authorship::TurnStory;

const VERSION: &str = "0.1.0";
const MAX_MODEL_ID_LENGTH: usize = 250;

/// How the names of each provider's models start. The providers have the names that models.dev gives them.
const PROVIDERS: [(&str, &[&str]); 7] = [
    ("anthropic", &["claude-"]),
    ("openai", &["gpt-", "codex-", "o1", "o3", "o4"]),
    ("google", &["gemini-"]),
    ("alibaba", &["qwen"]),
    ("deepseek", &["deepseek-"]),
    ("mistral", &["mistral-", "codestral-", "devstral-"]),
    ("xai", &["grok-"]),
];

#[derive(Serialize, JsonSchema)]
pub struct TraceRecord {
    version: &'static str,
    /// A UUID.
    id: String,
    /// When it was exported, in RFC 3339.
    timestamp: String,
    vcs: TraceVcs,
    tool: TraceTool,
    files: Vec<TraceFile>,
    metadata: TraceMetadata,
}

#[derive(Serialize, JsonSchema)]
struct TraceVcs {
    r#type: &'static str,
    revision: String,
}

#[derive(Serialize, JsonSchema)]
struct TraceTool {
    name: &'static str,
    version: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct TraceFile {
    path: String,
    conversations: Vec<TraceConversation>,
}

#[derive(Serialize, JsonSchema)]
struct TraceConversation {
    /// `git-checkpoint:`, and the id of the turn's last checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    contributor: Contributor,
    ranges: Vec<TraceRange>,
}

#[derive(Serialize, JsonSchema)]
struct Contributor {
    r#type: ContributorType,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ContributorType {
    Human,
    Ai,

    Unknown,
}

#[derive(Serialize, JsonSchema)]
struct TraceRange {
    start_line: usize,
    end_line: usize,
}

#[derive(Serialize, JsonSchema)]
struct TraceMetadata {
    /// What the specification has no field for, by the `url` of each conversation.
    #[serde(rename = "git-checkpoint")]
    turns: BTreeMap<String, TracedTurn>,
}

#[derive(Serialize, JsonSchema)]
struct TracedTurn {
    agent: Option<String>,
    model: Option<String>,
    /// The ranges that are inexact matches, by file.
    inexact: BTreeMap<String, Vec<TraceRange>>,
}

/// A record for each commit that `revisions` names, oldest first.
pub fn records(repo: &Rc<Repo>, revisions: &str) -> Result<Vec<TraceRecord>> {
    let redactor = Redactor::always(repo)?;
    let mut records = Vec::new();
    Attribution::for_each_commit(repo, revisions, |commit, attribution| {
        records.push(record(repo, &redactor, commit, &attribution));
        Ok(())
    })?;
    Ok(records)
}

fn record(
    repo: &Repo,
    redactor: &Redactor,
    commit: ObjectId,
    attribution: &Attribution,
) -> TraceRecord {
    let redact = |text: &str| redactor.text(text).into_inner();
    let mut files = Vec::new();
    let mut turns = BTreeMap::new();
    for file in &attribution.files {
        if file.runs.is_empty() {
            continue;
        }
        let Some(path) = file.plain_path(repo, redactor) else {
            continue;
        };
        let mut runs_by_origin: BTreeMap<Origin, Vec<&Run>> = BTreeMap::new();
        for run in &file.runs {
            runs_by_origin.entry(run.origin).or_default().push(run);
        }
        let mut conversations = Vec::new();
        for (origin, runs) in runs_by_origin {
            let mut conversation = TraceConversation {
                url: None,
                contributor: contributor(redactor, attribution, origin),
                ranges: runs.iter().copied().map(range).collect(),
            };
            if let Origin::Turn(index) = origin {
                let turn = &attribution.turns[index];
                let traced = turns.entry(url(turn)).or_insert_with(|| TracedTurn {
                    agent: turn.agent.as_deref().map(redact),
                    model: turn.model.as_deref().map(redact),
                    inexact: BTreeMap::new(),
                });
                for run in runs.into_iter().filter(|run| !run.is_exact) {
                    let ranges = traced.inexact.entry(path.to_owned()).or_default();
                    ranges.push(range(run));
                }
                conversation.url = Some(url(turn));
            }
            conversations.push(conversation);
        }
        files.push(TraceFile {
            path: path.to_owned(),
            conversations,
        });
    }
    TraceRecord {
        version: VERSION,
        id: uuid::Uuid::new_v4().to_string(),
        timestamp: rfc3339(now().truncate_to_second()),
        vcs: TraceVcs {
            r#type: "git",
            revision: commit.to_string(),
        },
        tool: TraceTool {
            name: env!("CARGO_PKG_NAME"),
            version: env!("CARGO_PKG_VERSION"),
        },
        files,
        metadata: TraceMetadata { turns },
    }
}

/// It has no remote's name, which differs from one clone to another.
fn url(turn: &TurnStory) -> String {
    let checkpoint = &turn.checkpoint;
    format!(
        "git-checkpoint:{}@{}",
        checkpoint.session, checkpoint.number
    )
}

fn contributor(redactor: &Redactor, attribution: &Attribution, origin: Origin) -> Contributor {
    let without_model = |r#type| Contributor {
        r#type,
        model_id: None,
    };
    match origin {
        Origin::Turn(index) if is_by_agent(&attribution.turns[index]) => {
            let model = attribution.turns[index].model.as_ref();
            Contributor {
                r#type: ContributorType::Ai,
                model_id: model.and_then(|model| model_id(&redactor.text(model))),
            }
        }
        Origin::Person => without_model(ContributorType::Human),
        Origin::Turn(_) | Origin::Unknown => without_model(ContributorType::Unknown),
    }
}

fn range(run: &Run) -> TraceRange {
    TraceRange {
        start_line: run.lines.first,
        end_line: run.lines.last,
    }
}

/// `provider/model`, or `None` if the provider is not known.
fn model_id(model: &str) -> Option<String> {
    let id = if model.contains('/') {
        model.to_owned()
    } else {
        let (provider, _) = PROVIDERS
            .iter()
            .find(|(_, starts)| starts.iter().any(|start| model.starts_with(start)))?;
        format!("{provider}/{model}")
    };
    (id.len() <= MAX_MODEL_ID_LENGTH).then_some(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_has_an_id_only_if_its_provider_is_known() {
        assert_eq!(model_id("gpt-5").unwrap(), "openai/gpt-5");
        assert_eq!(model_id("acme/walrus").unwrap(), "acme/walrus");
        assert_eq!(model_id("walrus"), None);
        assert_eq!(model_id(&"claude-".repeat(40)), None);
    }
}
