//! Keeping the record of running tools in step with an agent's events.

use std::path::PathBuf;

use anyhow::Result;

use crate::agents::event::{Event, Moment, ToolCall};
use crate::conversation::readers::short_tool_name;
use crate::git::{Repo, pathspec};
use crate::model::checkpoint::now;
use crate::model::note::AgentSession;
use crate::model::{RepoPath, Uid};
use crate::platform;
use crate::service::save::author::Activity;
use crate::store::running_tools::{self, RunningTool};

/// One event's view of its session's tools.
pub struct ToolRecords<'a> {
    repo: &'a Repo,
    owner: AgentSession,
    event: &'a Event,
    /// The records as they were when the hook began. A tool that has started since is not this event's to end.
    earlier: Vec<RunningTool>,
}

impl<'a> ToolRecords<'a> {
    pub fn read(repo: &'a Repo, owner: AgentSession, event: &'a Event) -> Self {
        Self {
            earlier: running_tools::recorded(repo, &owner.session),
            repo,
            owner,
            event,
        }
    }

    /// What the agent has done since the newest checkpoint. `None` if it has no hook before its tools to tell by.
    pub fn activity(&self) -> Option<Activity> {
        if !self.are_announced() {
            return None;
        }
        let mut activity = Activity::of(self.repo, &self.owner.session);
        // The tool that has just ended counts even if its start is not on record.
        if let Moment::Tool(call) = &self.event.moment {
            activity.tools.push(self.new_record(call));
        }
        Some(activity)
    }

    fn are_announced(&self) -> bool {
        matches!(self.event.moment, Moment::BeforeTool(_))
            || !self.earlier.is_empty()
            || running_tools::are_announced(self.repo, &self.owner.agent)
    }

    /// Call it once the files of the event's moment are saved, or are kept for later.
    pub fn update_after_saving(&self) -> Result<()> {
        let mut over = self.earlier.clone();
        over.retain(|tool| self.is_over(tool));
        match &self.event.moment {
            Moment::BeforeTool(call) => self.start(call)?,
            Moment::Tool(call) => match self.record_of(call) {
                Some(tool) => over.push(tool.clone()),
                // The hook before the tool may have been taken away. The next that runs shows that it was not.
                None => running_tools::mark_unannounced(self.repo, &self.owner.agent)?,
            },
            _ => {}
        }
        running_tools::remove(self.repo, &self.owner.session, &over)?;
        if matches!(self.event.moment, Moment::Prompt(_) | Moment::Ended) {
            running_tools::tidy(self.repo, &self.owner.session);
        }
        Ok(())
    }

    /// The files are left for the next hook, which must still learn what the agent did to them.
    pub fn update_after_failure(&self) -> Result<()> {
        match &self.event.moment {
            Moment::BeforeTool(call) => self.start(call),
            Moment::Tool(call) if self.are_announced() => {
                let record = self.record_of(call).cloned();
                let mut tool = record.unwrap_or_else(|| self.new_record(call));
                tool.has_ended = true;
                running_tools::save(self.repo, &tool)
            }
            _ => Ok(()),
        }
    }

    /// The record is written after the scan. Else two tools that start together would each claim the user's edits.
    fn start(&self, call: &ToolCall) -> Result<()> {
        running_tools::start(self.repo, &self.new_record(call))?;
        running_tools::mark_announced(self.repo, &self.owner.agent)
    }

    /// A tool that is denied or interrupted has no hook after it, so a later event has to end it.
    fn is_over(&self, tool: &RunningTool) -> bool {
        match self.event.moment {
            // These make no checkpoint of what a tool has left.
            Moment::Started | Moment::Resumed | Moment::Forked | Moment::Request => false,
            Moment::Prompt(_) | Moment::Ended => true,
            // A subagent may work on after the answer.
            Moment::TurnEnded | Moment::SubagentEnded => {
                tool.has_ended || tool.subagent == self.event.subagent
            }
            Moment::BeforeTool(_) | Moment::Tool(_) => tool.has_ended,
            Moment::BeforeCompaction { .. } | Moment::AfterCompaction | Moment::Irrelevant => false,
        }
    }

    fn record_of(&self, call: &ToolCall) -> Option<&RunningTool> {
        let mut running = self.earlier.iter().filter(|tool| !tool.has_ended);
        running.find(|tool| tool.key.starts_with(&call.id))
    }

    fn new_record(&self, call: &ToolCall) -> RunningTool {
        let in_worktree = |files: &Vec<_>| paths_in_worktree(self.repo, files);
        RunningTool {
            key: format!("{}-{}", call.id, Uid::random()),
            name: short_tool_name(&call.name),
            owner: self.owner.clone(),
            subagent: self.event.subagent.clone(),
            started_at: (now().unix_timestamp_nanos() / 1000) as i64,
            writes_only: call.writes_only.as_ref().and_then(in_worktree),
            has_ended: false,
        }
    }
}

/// A tool may replace a symbolic link or write through it, so both the link and its target are listed.
///
/// `None` if a file cannot be placed. An agent in a container may know the working tree by another path.
fn paths_in_worktree(repo: &Repo, files: &[PathBuf]) -> Option<Vec<RepoPath>> {
    let mut paths = Vec::new();
    for file in files {
        let inside = pathspec::locate(repo, file);
        if inside.is_none() && !file.parent()?.exists() {
            return None;
        }
        paths.extend(inside);
        paths.extend(pathspec::locate(repo, &platform::without_links(file)));
    }
    paths.dedup();
    Some(paths)
}
