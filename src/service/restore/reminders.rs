//! What is easy to miss after going back: an agent that is still open, and which turn a number has led to.

use time::OffsetDateTime;

use crate::agents::presence;
use crate::engine::restore::RestoreReport;
use crate::engine::select;
use crate::model::{Checkpoint, History, Kind};
use crate::service::Repository;
use crate::store::{Notes, running_tools};

/// A number that is meant as a turn is one of the recent turns, so no more checkpoints than these are searched.
const MAX_CHECKPOINTS_SEARCHED: usize = 1000;

/// An agent that may still be open, and that remembers the turns whose files have been changed.
pub struct OpenAgent {
    pub name: &'static str,
    /// The checkpoint whose conversation it can be restarted from. `None` if only a new conversation fits the files.
    pub restart_from: Option<String>,
}

/// A tool that has started, and whose end no hook has reported.
pub struct UnfinishedTool {
    pub agent: String,
    pub name: String,
    pub started: OffsetDateTime,
}

/// The agent of the session in which `report` was recorded, if it may still be open.
pub fn open_agent(repository: &Repository, report: &RestoreReport) -> Option<OpenAgent> {
    let repo = repository.repo();
    let agent = presence::open_in(repo, &report.checkpoint.as_ref()?.session)?;
    let has_turns = |target: &&Checkpoint| {
        let note = Notes::of(repo, target).unwrap_or_default();
        note.conversation().is_some_and(|main| main.turns() > 0)
    };
    Some(OpenAgent {
        name: agent.name(),
        restart_from: report.target.as_ref().filter(has_turns).map(Checkpoint::id),
    })
}

/// The tools of any agent that may still write to this working tree, oldest first.
pub fn unfinished_tools(repository: &Repository) -> Vec<UnfinishedTool> {
    let mut tools = running_tools::in_worktree(repository.repo());
    tools.retain(|tool| tool.may_be_running() && tool.may_write());
    tools.sort_by_key(|tool| tool.started_at);
    let unfinished = tools.into_iter().map(|tool| UnfinishedTool {
        started: tool.started(),
        agent: tool.owner.agent,
        name: tool.name,
    });
    unfinished.collect()
}

/// The turn that the user may have meant, if they have `typed` a bare number that led to `target` instead.
pub fn turn_perhaps_meant(
    repository: &Repository,
    typed: &str,
    target: &Checkpoint,
) -> Option<u64> {
    let repo = repository.repo();
    let number: u64 = typed.parse().ok()?;
    if target.kind == Kind::TURN && target.turn_number == Some(number) {
        return None;
    }
    let tip = repository.workspace.resolve(None).ok()?;
    let recent = repo.walk(&tip).take(MAX_CHECKPOINTS_SEARCHED).flatten();
    let end = select::last_in_turn(repo, recent, number)?;
    (end.uid != target.uid).then_some(number)
}
