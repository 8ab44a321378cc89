//! How full the agent's context is, and the checkpoints around a compaction.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::create;
use super::create::CheckpointBuilder;
use crate::engine::Workspace;
use crate::git::Repo;
use crate::model::context::{Phase, Recovery, Sample};
use crate::model::{Checkpoint, Kind, Name};
use crate::platform::disk;
use crate::store::Notes;

#[derive(Serialize)]
pub struct Status {
    pub session: Option<Name>,
    #[serde(flatten)]
    pub sample: Sample,
    pub phase: Phase,
    pub reason: Option<String>,
    pub generation: u64,
    pub briefing_due: bool,
    /// The checkpoint that this call made, if it made one.
    pub checkpoint: Option<Checkpoint>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    PreCompact {
        manual: bool,
    },
    PostCompact,
    /// The briefing has reached the agent.
    Delivered,
    SessionEnd,
}

fn sample_path(repo: &Repo, session: &Name) -> PathBuf {
    repo.state_dir()
        .join("context")
        .join(format!("s-{session}.json"))
}

/// A sample makes no checkpoint of its own; it waits here for the next.
pub fn latest(repo: &Repo, session: &Name) -> Option<Sample> {
    serde_json::from_slice(&std::fs::read(sample_path(repo, session)).ok()?).ok()
}

pub fn forget(repo: &Repo, session: &Name) -> Result<()> {
    disk::remove(&sample_path(repo, session))
}

pub fn status(workspace: &Workspace) -> Result<Status> {
    let (repo, session) = (&workspace.repo, workspace.current()?);
    let note = workspace
        .tip()?
        .map(|tip| Notes::of(repo, &tip))
        .transpose()?
        .unwrap_or_default();
    let sample = session
        .as_ref()
        .and_then(|session| latest(repo, session))
        .or(note.context)
        .unwrap_or_default();
    let Recovery {
        phase,
        reason,
        generation,
        briefing_due,
        ..
    } = note.recovery;
    Ok(Status {
        session,
        sample,
        phase,
        reason,
        generation,
        briefing_due,
        checkpoint: None,
    })
}

pub fn record(workspace: &Workspace, sample: Sample) -> Result<Status> {
    change(workspace, |step| {
        let pressure = if step.observe(sample)? {
            step.pressure()?
        } else {
            None
        };
        Ok(pressure
            .map(|percent| step.mark_pressure(percent))
            .is_some())
    })
}

pub fn signal(workspace: &Workspace, signal: Signal) -> Result<Status> {
    change(workspace, |step| step.signal(signal))
}

fn change(
    workspace: &Workspace,
    work: impl FnOnce(&mut CheckpointBuilder) -> Result<bool>,
) -> Result<Status> {
    let mut step = CheckpointBuilder::begin(workspace, Kind::RECOVERY)?;
    let session = step.log.address.name.clone();
    let checkpoint = if work(&mut step)? && create::is_enabled(workspace)? {
        step.join_turn(false)?;
        Some(step.finish(true)?.shown.checkpoint)
    } else {
        step.edit.state.current.get_or_insert(session.clone());
        step.save_state().map(|()| None)?
    };
    Ok(Status {
        checkpoint,
        ..status(&workspace.in_session(&session))?
    })
}

impl CheckpointBuilder {
    /// Takes a sample. False if it is the one that the session has already.
    pub fn observe(&mut self, mut sample: Sample) -> Result<bool> {
        sample.model = sample
            .model
            .map(|model| self.redactor.text(&model).into_inner());
        let sample = sample.shortened();
        if sample.is_empty() || self.note().context.as_ref() == Some(&sample) {
            return Ok(false);
        }
        let path = sample_path(&self.edit.repo, &self.log.address.name);
        disk::make_directories(path.parent().unwrap_or(&path))?;
        disk::replace_via(
            &path.with_extension("new"),
            &path,
            disk::ORDINARY,
            &serde_json::to_vec(&sample)?,
            disk::Durability::Unflushed,
        )?;
        self.note().context = Some(sample);
        Ok(true)
    }

    /// How full the context is, if that is past `checkpoint.pressure` for the first time in this generation.
    pub fn pressure(&self) -> Result<Option<f64>> {
        let (repo, note) = (&self.edit.repo, &self.draft.note);
        let threshold = match repo.config_text("checkpoint.pressure") {
            None => 80.0,
            Some(text) => (text.trim_end_matches('%').parse().ok())
                .filter(|percent| (0.0..=100.0).contains(percent))
                .ok_or_else(|| {
                    repo.bad_value("checkpoint.pressure", "a percentage from 0 to 100")
                })?,
        };
        let Recovery {
            generation,
            pressure_generation,
            prepared,
            briefing_due,
            ..
        } = note.recovery;
        // Until the compaction that has been prepared for is over, a high figure is still the old generation's.
        let handled = pressure_generation == Some(generation) || (prepared && !briefing_due);
        Ok(note
            .context
            .as_ref()
            .and_then(|sample| sample.used_percentage)
            .filter(|percent| *percent >= threshold && !handled))
    }

    /// Makes this the generation's `pressure` checkpoint.
    pub fn mark_pressure(&mut self, percent: f64) {
        let recovery = &mut self.note().recovery;
        (
            recovery.pressure_generation,
            recovery.phase,
            recovery.reason,
        ) = (Some(recovery.generation), Phase::Checkpointed, None);
        self.set_kind(Kind::PRESSURE);
        self.summarise(&format!("Context {percent:.0}% full"));
    }

    /// Moves the session's phase. True if that calls for a checkpoint.
    pub fn signal(&mut self, signal: Signal) -> Result<bool> {
        let before = self.note().recovery.clone();
        let just_recovered = before.phase == Phase::Recovered
            && self.tip().is_some_and(|tip| tip.kind == Kind::RECOVERY);
        let (kind, summary, after) = match signal {
            Signal::SessionEnd
                if self.tip().is_some_and(|tip| tip.kind == Kind::SESSION_END)
                    && !self.has_changes()? =>
            {
                return Ok(false);
            }
            Signal::SessionEnd => (Kind::SESSION_END, "End of the session", before.clone()),
            Signal::PreCompact { manual: false }
                if before.prepared && !before.briefing_due && !self.has_changes()? =>
            {
                return Ok(false);
            }
            Signal::PreCompact { .. } => {
                let (generation, phase) = (before.generation + 1, Phase::Checkpointed);
                (
                    Kind::PRE_COMPACT,
                    "Before compaction",
                    Recovery {
                        generation,
                        phase,
                        prepared: true,
                        unknown: before.unknown.clone(),
                        ..Recovery::default()
                    },
                )
            }
            Signal::PostCompact if before.briefing_due || just_recovered => return Ok(false),
            Signal::PostCompact => {
                forget(&self.edit.repo, &self.log.address.name)?;
                self.note().context = None;
                let mut after = Recovery {
                    briefing_due: true,
                    ..before.clone()
                };
                if !before.prepared {
                    after.reason =
                        Some("the context was compacted with no checkpoint before it".to_owned());
                    (after.phase, after.generation) = (Phase::Degraded, before.generation + 1);
                }
                (Kind::RECOVERY, "After compaction", after)
            }
            Signal::Delivered if !before.prepared && !before.briefing_due => return Ok(false),
            Signal::Delivered => {
                let phase = if before.prepared {
                    Phase::Recovered
                } else {
                    before.phase.clone()
                };
                (
                    Kind::RECOVERY,
                    "Briefing delivered",
                    Recovery {
                        phase,
                        prepared: false,
                        briefing_due: false,
                        ..before.clone()
                    },
                )
            }
        };
        self.note().recovery = after;
        self.set_kind(kind);
        self.summarise(summary);
        Ok(true)
    }
}
