//! What a hook does: make the checkpoint that its moment calls for, and say what the model should be told.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;

use super::compaction;
use super::context;
use super::context::Signal;
use super::finish::finish;
use crate::agents::Agent;
use crate::agents::binding::Binding;
use crate::agents::event::{Event, Moment, ToolCall, Transcript, TranscriptSource};
use crate::conversation::Input;
use crate::engine::Workspace;
use crate::engine::{CheckpointBuilder, JoinTurn, When};
use crate::git::Repo;
use crate::model::History;
use crate::model::context::{Confidence, Sample, SampleSource};
use crate::model::note::MAIN;
use crate::model::text::{clip, listing};
use crate::model::{Checkpoint, Kind, Name, Observer, Scope};
use crate::service::inspect::brief;
use crate::service::inspect::list::BEFORE_PROMPT;
use crate::store;
use crate::store::Address;

/// With a briefing, this stays below what agents take from a hook.
const NOTICE_SIZE: usize = 900;

/// The worktree that the agent works in. Its `cwd` follows a `cd` in the shell, even into another repository.
pub fn locate(
    agent: Option<&dyn Agent>,
    payload: &Value,
    observer: Arc<dyn Observer>,
) -> Result<Repo> {
    let project = agent
        .and_then(Agent::project_variable)
        .and_then(crate::platform::directory_in)
        .filter(|path| path.is_dir());
    let working = payload["cwd"]
        .as_str()
        .map(PathBuf::from)
        .filter(|path| path.is_dir());
    let Some(started) = project.as_ref().or(working.as_ref()) else {
        return Repo::open(&std::env::current_dir()?, observer);
    };
    let repo = Repo::open(started, observer.clone());
    let moved = working
        .as_ref()
        .filter(|working| *working != started)
        .and_then(|working| Repo::open(working, observer).ok());
    moved
        .filter(|moved| {
            repo.as_ref()
                .is_ok_and(|repo| repo.common_dir == moved.common_dir)
        })
        .map_or(repo, Ok)
}

/// Handles one payload. `say` is given the hook's output, if there is any; `seen` gets the event's name.
pub fn handle(
    workspace: &Workspace,
    agent: &'static dyn Agent,
    payload: &Value,
    seen: &mut String,
    say: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<()> {
    let (repo, mut event) = (&workspace.repo, agent.read_event(payload)?);
    seen.clone_from(&event.name);
    if event.moment == Moment::Irrelevant || !crate::settings::ENABLED.get(repo)? {
        return Ok(());
    }
    let mut binding = Binding::find_or_assign(repo, agent, &event.native_id)?;
    if let Some(requested) = &workspace.requested {
        binding.session = Name::session(requested)?;
    }
    binding.ended = event.moment == Moment::Ended;
    binding.briefing_due |= event.moment == Moment::Resumed;
    binding.save(repo, agent, &event.native_id)?;
    let mut hook = Hook {
        workspace: workspace.in_session(&binding.session),
        agent,
        binding,
        notice: None,
        brief: false,
        failure: None,
    };
    hook.checkpoint(&mut event)?;
    if event.reaches_model {
        hook.tell(&event, say)?;
    }
    hook.failure.map_or(Ok(()), Err)
}

struct Hook {
    workspace: Workspace,
    agent: &'static dyn Agent,
    binding: Binding,
    notice: Option<String>,
    /// The session itself calls for a briefing.
    brief: bool,
    /// A transcript that could not be stored, which must not cost the files their checkpoint.
    failure: Option<anyhow::Error>,
}

impl Hook {
    fn checkpoint(&mut self, event: &mut Event) -> Result<()> {
        let is_new = self.workspace.tip()?.is_none();
        if matches!(event.moment, Moment::Started | Moment::Resumed)
            || (is_new && event.moment == Moment::Ended)
        {
            return Ok(());
        }
        let parent = self.parent(event, is_new)?;
        let mut step = CheckpointBuilder::begin(&self.workspace, Kind::TOOL)?;
        if let Some(parent) = parent {
            step.inherit(&parent)?;
        }
        let files_changed = step.files_changed()?;
        if !files_changed {
            step.save_state()?;
        }
        let compacted = self.ingest(&mut step, event);
        let sampled = event.moment != Moment::AfterCompaction && self.sample(&mut step, event)?;
        let mut due = false;
        if compacted && event.compacts_silently_at.is_some() {
            // The hook before this one made the checkpoint, without knowing what for.
            if !step.note().recovery.prepared {
                compaction::signal(&mut step, Signal::PreCompact { manual: false })?;
            }
            due = compaction::signal(&mut step, Signal::PostCompact)?;
        }
        due |= self.describe(&mut step, event, files_changed)?;
        let pressure = if sampled && !compacted {
            compaction::pressure(&step)?
        } else {
            None
        };
        let (full, recovery) = (
            step.note()
                .context
                .as_ref()
                .and_then(|sample| sample.used_percentage),
            step.note().recovery.clone(),
        );
        self.brief = recovery.briefing_due;
        if due {
            finish(&self.workspace, step, When::Always)?;
            step = match pressure.is_some() || event.compacts_silently_at.is_some() {
                true => CheckpointBuilder::begin(&self.workspace, Kind::TOOL)?,
                false => return Ok(()),
            };
        }
        // No hook runs between a silent compaction and the next request, so the briefing has to go ahead of it.
        let imminent = event
            .compacts_silently_at
            .zip(full)
            .is_some_and(|(share, full)| full >= share * 100.0);
        if imminent && event.reaches_model && !compacted && !recovery.prepared {
            self.brief = compaction::signal(&mut step, Signal::PreCompact { manual: false })?;
        } else if let Some(percent) = pressure {
            compaction::mark_pressure(&mut step, percent);
        } else {
            return Ok(());
        }
        step.join_turn(JoinTurn::Open);
        finish(&self.workspace, step, When::Always).map(drop)
    }

    /// The newest checkpoint of the session that a new one was forked from.
    fn parent(&self, event: &Event, is_new: bool) -> Result<Option<Checkpoint>> {
        let repo = &self.workspace.repo;
        let name = match &event.parent {
            _ if !is_new => None,
            Some(id) => Binding::find(repo, self.agent, id)?.map(|binding| binding.session),
            // Claude Code does not say which; it is the one that was last at work here.
            None if event.moment == Moment::Forked => store::State::load(repo)?.current,
            None => None,
        };
        name.map_or(Ok(None), |name| Address::local(&name).tip(repo))
    }

    /// Returns whether the main conversation has been compacted since it was last stored.
    fn ingest(&mut self, step: &mut CheckpointBuilder, event: &mut Event) -> bool {
        let compactions = |step: &mut CheckpointBuilder| {
            step.note()
                .conversation()
                .map(|main| main.stats.compactions)
        };
        let before = compactions(step);
        if !self.binding.copied.is_empty() {
            step.continue_as(&event.native_id, &self.binding.copied);
        }
        for Transcript {
            name,
            source,
            limit,
        } in std::mem::take(&mut event.transcripts)
        {
            let input = match source {
                // The first events of a session come before its transcript.
                TranscriptSource::File(path) if path.metadata().is_err() => continue,
                TranscriptSource::File(path) => Input::open(&path),
                TranscriptSource::Inline(json) => {
                    Input::from_stream("the transcript", json.as_slice())
                }
            };
            let limit = limit.unwrap_or(u64::MAX);
            let stored = input.map(|input| input.up_to(limit)).and_then(|input| {
                if input.is_empty() {
                    Ok(())
                } else {
                    step.ingest(&name, &input, &crate::agents::readers())
                }
            });
            self.failure = stored
                .with_context(|| format!("the conversation '{name}' was not stored"))
                .err()
                .or(self.failure.take());
        }
        before.is_some() && compactions(step) > before
    }

    fn sample(&self, step: &mut CheckpointBuilder, event: &Event) -> Result<bool> {
        let note = step.note();
        let Some(stats) = note
            .conversations
            .get(MAIN)
            .map(|main| &main.stats)
            .filter(|stats| stats.context_tokens.is_some())
        else {
            return Ok(false);
        };
        let sample = Sample {
            window_tokens: stats
                .context_window
                .or(event.window)
                .or(note.context.as_ref().and_then(|known| known.window_tokens)),
            used_tokens: stats.context_tokens,
            used_percentage: None,
            model: note.model.clone(),
            source: SampleSource::Transcript,
            confidence: if event.compacts_silently_at.is_some() {
                Confidence::Estimated
            } else {
                Confidence::Reported
            },
            unknown: Default::default(),
        };
        compaction::observe(step, &sample.with_percentage())
    }

    /// Gives the checkpoint its kind and summary, and returns whether the moment calls for one.
    fn describe(
        &mut self,
        step: &mut CheckpointBuilder,
        event: &Event,
        files_changed: bool,
    ) -> Result<bool> {
        let signal = match &event.moment {
            Moment::Prompt(prompt) => {
                self.notice = self.restore_notice(step)?;
                step.set_kind(Kind::PROMPT);
                step.set_prompt(prompt);
                step.set_summary(&format!("{BEFORE_PROMPT}{prompt}"));
                return Ok(true);
            }
            Moment::Tool(ToolCall { name, target }) if files_changed => {
                let root = format!("{}/", self.workspace.repo.workdir()?.display());
                step.set_kind(Kind::TOOL);
                step.add_tool(&name.clone());
                step.set_summary(&target.as_ref().map_or(name.clone(), |target| {
                    format!("{name}: {}", target.replace(&root, ""))
                }));
                step.join_turn(JoinTurn::Latest);
                return Ok(true);
            }
            Moment::TurnEnded | Moment::SubagentEnded => {
                let turn_is_over = event.moment == Moment::TurnEnded
                    || step.tip().is_some_and(|tip| tip.kind.ends_turn());
                step.set_kind(if turn_is_over { Kind::TURN } else { Kind::TOOL });
                step.join_turn(JoinTurn::Latest);
                let note = step.note();
                let prompt = note
                    .prompt
                    .clone()
                    .or_else(|| note.conversation()?.stats.last_prompt.clone());
                step.set_summary(
                    prompt
                        .as_deref()
                        .filter(|_| turn_is_over)
                        .unwrap_or("A subagent's work"),
                );
                return Ok(step.has_changes()?
                    || (turn_is_over && step.tip().is_some_and(|tip| tip.kind != Kind::TURN)));
            }
            Moment::Forked => {
                step.set_kind(Kind::FORK);
                step.set_summary("Start of a forked session");
                return Ok(step.tip().is_none());
            }
            Moment::BeforeCompaction { manual } => Signal::PreCompact { manual: *manual },
            Moment::AfterCompaction => Signal::PostCompact,
            Moment::Ended => Signal::SessionEnd,
            _ => {
                step.join_turn(JoinTurn::Open);
                return Ok(false);
            }
        };
        step.join_turn(JoinTurn::Open);
        compaction::signal(step, signal)
    }

    /// Tells the agent what a restore has changed since its last turn.
    fn restore_notice(&mut self, step: &mut CheckpointBuilder) -> Result<Option<String>> {
        let source = self.binding.source.take();
        // A copy of the conversation knows nothing after its source, and matches the files of a whole restore.
        let knows = |found: &Checkpoint| {
            [Kind::PROMPT, Kind::TOOL, Kind::TURN].contains(&found.kind)
                || (source.is_some() && found.scope == Some(Scope::All))
        };
        let earlier = step
            .tip()
            .into_iter()
            .flat_map(|tip| self.workspace.repo.walk(tip).take(1000).flatten());
        let last_seen = earlier
            .skip_while(|found| source.is_some_and(|uid| uid != found.uid))
            .find(knows);
        let changes = last_seen
            .map(|seen| step.restored_since(&seen))
            .transpose()?
            .unwrap_or_default();
        let described = changes.iter().map(|change| {
            let what = if change.new.is_none() {
                "removed"
            } else if change.old.is_none() {
                "added"
            } else {
                "changed"
            };
            format!("{} ({what})", clip(&change.path.to_string(), 120))
        });
        let notice = format!(
            "The user has restored or undone files with git checkpoint since your last turn. Read them again before you rely on them: {}",
            listing(described, 12)
        );
        Ok((!changes.is_empty()).then(|| clip(&notice, NOTICE_SIZE).into_owned()))
    }

    fn tell(&mut self, event: &Event, say: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
        let tip = if self.brief || self.binding.briefing_due {
            self.workspace.tip()?
        } else {
            None
        };
        let briefing = tip
            .map(|tip| brief::brief(&self.workspace, &tip))
            .transpose()?;
        let parts: Vec<&str> = self
            .notice
            .iter()
            .chain(briefing.as_ref().map(|briefing| &briefing.text))
            .map(String::as_str)
            .collect();
        if !parts.is_empty() {
            say(&self.agent.hook_output(event, &parts.join("\n\n")))?;
        }
        // Only now has it been delivered.
        if briefing.is_some() && context::status_of(&self.workspace)?.briefing_due {
            context::signal_in(&self.workspace, Signal::Delivered)?;
        }
        self.binding.briefing_due = false;
        self.binding
            .save(&self.workspace.repo, self.agent, &event.native_id)
    }
}
