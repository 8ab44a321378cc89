//! Choosing what to import, and under which names. It changes nothing.

use anyhow::{Result, anyhow};
use time::OffsetDateTime;

use super::known::{Known, Standing};
use super::report::{FailedTranscript, ImportReport, ImportedSession};
use crate::agents::Agent;
use crate::agents::past::{self, PastSession};
use crate::git::Repo;
use crate::model::Name;
use crate::model::checkpoint::rfc3339;
use crate::store::imported::Extent;

/// What becomes of the sessions that have been deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum Deleted {
    Leave,
    Import,
}

/// One checkpoint that is to be made.
pub struct Planned {
    pub past: PastSession,
    pub session: Name,
    pub is_new: bool,
    /// It has not been redacted.
    pub first_prompt: String,
    pub time: OffsetDateTime,
    /// It is taken before the transcripts are read, so what they gain meanwhile counts as new next time.
    pub extent: Extent,
}

impl Planned {
    pub fn report(&self, summary: String) -> ImportedSession {
        ImportedSession {
            session: self.session.clone(),
            agent: self.past.agent.name(),
            native_session_id: self.past.native_id.clone(),
            transcript: self.past.main.path.to_string_lossy().into_owned(),
            summary,
            created_at: rfc3339(self.time),
            new: self.is_new,
        }
    }
}

pub fn failure(past: &PastSession, error: &anyhow::Error) -> FailedTranscript {
    FailedTranscript {
        agent: past.agent.name(),
        transcript: past.main.path.to_string_lossy().into_owned(),
        reason: format!("{error:#}"),
    }
}

pub struct Plan {
    /// Oldest first.
    pub checkpoints: Vec<Planned>,
    /// It has all that is left out.
    pub report: ImportReport,
    /// What to say of the unreadable files that may be of any repository.
    pub notices: Vec<String>,
}

pub fn plan(repo: &Repo, agents: &[&'static dyn Agent], deleted: Deleted) -> Result<Plan> {
    let mut known = Known::read(repo)?;
    let roots = known.roots(repo)?;
    let mut plan = Plan {
        checkpoints: Vec::new(),
        report: ImportReport::default(),
        notices: Vec::new(),
    };
    for agent in agents {
        let found = past::find(*agent, &roots);
        for file in found.unreadable {
            let transcript = file.path.to_string_lossy().into_owned();
            let reason = format!("{:#}", file.error);
            if file.is_ours {
                plan.report.failed.push(FailedTranscript {
                    agent: agent.name(),
                    transcript,
                    reason,
                });
            } else {
                let notice = format!("cannot tell which repository '{transcript}' is of: {reason}");
                plan.notices.push(notice);
            }
        }
        for past in found.sessions {
            plan.consider(repo, &mut known, past, deleted);
        }
    }
    plan.checkpoints.sort_by_key(|planned| planned.time);
    Ok(plan)
}

impl Plan {
    fn consider(&mut self, repo: &Repo, known: &mut Known, past: PastSession, deleted: Deleted) {
        let existing = match known.standing(repo, &past) {
            Standing::Stored => {
                self.report.already_stored += 1;
                return;
            }
            Standing::Deleted | Standing::Cut(_) if deleted == Deleted::Leave => {
                self.report.deleted += 1;
                return;
            }
            Standing::New | Standing::Deleted => None,
            Standing::Grown(session) | Standing::Cut(session) => Some(session),
        };
        let Some(first_prompt) = past.prompts().next() else {
            // An agent that was started and left unused has nothing to keep.
            if let Err(error) = past.main.check_readable() {
                self.report.failed.push(failure(&past, &error));
            }
            return;
        };
        let is_new = existing.is_none();
        let Some(session) = existing.or_else(|| known.take_name(repo, &past)) else {
            let error = anyhow!("every name for its session is taken");
            self.report.failed.push(failure(&past, &error));
            return;
        };
        self.checkpoints.push(Planned {
            session,
            is_new,
            first_prompt,
            time: past.last_written(),
            extent: past.extent(),
            past,
        });
    }
}
