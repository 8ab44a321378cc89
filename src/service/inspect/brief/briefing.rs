//! The request, the report, and putting a briefing together.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::drift::{self, Drift};
use super::masks::may_have_masks;
use super::page::Section;
use super::prompts::earlier_prompts;
use super::wording::{self, Facts};
use crate::engine::Workspace;
use crate::git::commit;
use crate::model::Checkpoint;
use crate::model::task::Task;
use crate::service::Repository;
use crate::store::Notes;

#[derive(Clone, Default)]
pub struct BriefRequest {
    /// The checkpoint; by default the newest.
    pub id: Option<String>,
    /// Add all that the user has asked so far, for an agent that has not seen the conversation.
    pub prompts: bool,
}

/// What an agent needs to go on from a checkpoint.
#[derive(Serialize, JsonSchema)]
pub struct BriefReport {
    pub checkpoint: Checkpoint,
    /// The briefing, in at most 9,000 bytes, and then the prompts if they were asked for.
    pub text: String,
    /// The sections that did not fit whole.
    pub cut: Vec<Section>,
    pub task: Option<Task>,
    /// How the repository has changed since. Null in a bare repository.
    pub drift: Option<Drift>,
}

pub fn brief(repository: &Repository, request: BriefRequest) -> Result<BriefReport> {
    let checkpoint = repository.workspace.resolve(request.id.as_deref())?;
    let mut report = briefing(&repository.workspace, &checkpoint)?;
    if request.prompts {
        report
            .text
            .push_str(&earlier_prompts(repository.repo(), &checkpoint)?);
    }
    Ok(report)
}

pub(in crate::service) fn briefing(
    workspace: &Workspace,
    checkpoint: &Checkpoint,
) -> Result<BriefReport> {
    let repo = workspace.repo();
    let note = Notes::of(repo, checkpoint)?;
    let base_tree = commit::tree_or_empty(repo, checkpoint.head.commit);
    let dirty = drift::changed_paths(repo, base_tree, checkpoint.tree)?;
    let drift = if repo.has_workdir() && checkpoint.has_files() {
        Some(drift::since(workspace, checkpoint, &note, &dirty)?)
    } else {
        None
    };
    let facts = Facts {
        touched: &dirty,
        drift: drift.as_ref(),
        may_have_masks: may_have_masks(repo, &note),
    };
    let page = wording::write(checkpoint, &note, facts);
    Ok(BriefReport {
        checkpoint: checkpoint.clone(),
        text: page.text,
        cut: page.cut,
        task: note.task,
        drift,
    })
}
