//! Going through the local sessions, the fetched ones, and the files beside them.

use anyhow::{Result, bail};

use super::files::FileSearch;
use super::report::{ForgetTextReport, MaskedSession};
use super::{session, state_files};
use crate::engine::{self, Transaction, Workspace};
use crate::git::Repo;
use crate::model::error::kind_of;
use crate::model::text::size;
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::secrets::{self, Eraser, ForgottenTexts};
use crate::service::Repository;
use crate::service::maintain::removal::other_remotes;
use crate::service::maintain::search_index;
use crate::service::maintain::size as disk_use;
use crate::settings;
use crate::store::{self, Address};
use crate::sync::divergence;

/// In bytes.
pub const MAX_TEXT_SIZE: u64 = 16 << 10;
/// In characters. A shorter text is a part of too many other words.
const MIN_TEXT_LENGTH: usize = 4;

#[derive(Clone)]
pub enum Unwanted {
    Text(String),
    /// Whatever the rules and patterns recognise now.
    Credentials,
}

#[derive(Clone)]
pub struct ForgetTextRequest {
    pub unwanted: Unwanted,
    pub dry_run: bool,
}

/// If a session cannot be rewritten, the others still are. The caller must check `ForgetTextReport::failure`.
pub fn forget_text(
    repository: &Repository,
    request: ForgetTextRequest,
) -> Result<ForgetTextReport> {
    let workspace = &repository.workspace;
    let repo = workspace.repo();
    let eraser = match &request.unwanted {
        Unwanted::Text(text) => Eraser::of_text(checked(text)?),
        Unwanted::Credentials => Eraser::of_credentials(repo)?,
    };
    let mut job = Job {
        workspace,
        eraser,
        transaction: None,
        files: FileSearch::default(),
        report: ForgetTextReport {
            dry_run: request.dry_run,
            ..ForgetTextReport::default()
        },
    };
    if !request.dry_run {
        job.transaction = Some(engine::begin(workspace)?);
        // This comes first, so that no hook stores the text in a session that has just been rewritten.
        keep_out(repo, &request.unwanted)?;
    }

    let visited = job.visit_all();
    if request.dry_run {
        visited?;
    } else {
        search_index::clean_after(repo, visited)?;
        state_files::mask(repo, &job.eraser)?;
        disk_use::measure_again_later(repo);
    }
    job.report.remaining.files = job.files.found;
    job.report.remaining.on_disk = state_files::remaining(repo, &job.eraser);
    Ok(job.report)
}

/// The text without the white space around it, if it can be forgotten.
fn checked(text: &str) -> Result<&str> {
    let text = text.trim();
    if text.chars().count() < MIN_TEXT_LENGTH {
        let message = format!("the text to forget has fewer than {MIN_TEXT_LENGTH} characters");
        let hint = "give more of it, or it would be masked inside other words too";
        bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint));
    }
    if text.len() as u64 > MAX_TEXT_SIZE {
        let message = format!("the text to forget is larger than {}", size(MAX_TEXT_SIZE));
        bail!(Error::new(ErrorKind::TooLarge, message).hint("forget it in parts"));
    }
    if secrets::FORGOTTEN_MASK.contains(text) {
        let message = "the text to forget is a part of the mask that would replace it";
        bail!(Error::new(ErrorKind::InvalidInput, message).hint("give the value itself"));
    }
    Ok(text)
}

fn keep_out(repo: &Repo, unwanted: &Unwanted) -> Result<()> {
    match unwanted {
        Unwanted::Text(text) => ForgottenTexts::remember(repo, text.trim())?,
        Unwanted::Credentials if !settings::REDACT.get(repo)? => repo.observer.notice(
            "checkpoint.redact is false, so a later checkpoint may store the credentials again",
        ),
        Unwanted::Credentials => {}
    }
    Ok(())
}

struct Job<'a> {
    workspace: &'a Workspace,
    eraser: Eraser,
    /// A dry run has none.
    transaction: Option<Transaction>,
    files: FileSearch,
    report: ForgetTextReport,
}

impl Job<'_> {
    fn visit_all(&mut self) -> Result<()> {
        self.visit(store::SESSIONS, Job::mask_session)?;
        self.visit(store::TRACKING, Job::drop_copy)
    }

    /// Takes the `step` for each session whose ref is below `prefix`.
    fn visit(
        &mut self,
        prefix: &str,
        step: fn(&mut Self, &Checkpoint) -> Result<()>,
    ) -> Result<()> {
        for tip in store::read_tips(self.workspace.repo(), prefix)? {
            let result = tip.checkpoint.and_then(|newest| step(self, &newest));
            if let Err(error) = result {
                self.record_failure(&tip.address, &error);
            }
        }
        Ok(())
    }

    fn record_failure(&mut self, address: &Address, error: &anyhow::Error) {
        self.report.remaining.unread.push(address.to_string());
        let message = format!("the session {address} may still have the text: {error:#}");
        let hint = format!(
            "run 'git checkpoint doctor --repair' and then this again, or 'git checkpoint delete {address}'"
        );
        let failure = Error::new(kind_of(error), message).hint(hint);
        self.report.failure.get_or_insert(failure);
    }

    fn mask_session(&mut self, tip: &Checkpoint) -> Result<()> {
        let repo = self.workspace.repo();
        let masked = match &self.transaction {
            Some(transaction) => session::mask(transaction, &tip.session, &mut self.eraser)?,
            None => session::preview(self.workspace, tip, &mut self.eraser)?,
        };
        if masked.is_rewritten {
            self.report.sessions.push(MaskedSession {
                session: tip.session.clone(),
                records: masked.records,
                checkpoints: masked.checkpoints,
                still_at: other_remotes(repo, &Address::of(tip))?,
            });
        }
        if masked.remains {
            self.report.remaining.in_names.push(tip.session.clone());
        }
        self.files.add_session(repo, &tip.session, &self.eraser)
    }

    /// A copy is what the remote has, so it is not rewritten. It can be fetched again.
    fn drop_copy(&mut self, copy: &Checkpoint) -> Result<()> {
        let repo = self.workspace.repo();
        if !session::holds(repo, copy, &mut self.eraser)? {
            return Ok(());
        }
        let address = Address::of(copy);
        if !has_all_locally(repo, copy)? {
            self.report.remaining.fetched.push(address.to_string());
            return Ok(());
        }
        if self.transaction.is_some() {
            address.drop_copy(repo)?;
        }
        self.report.copies_removed.push(address.to_string());
        Ok(())
    }
}

fn has_all_locally(repo: &Repo, copy: &Checkpoint) -> Result<bool> {
    let Some(ours) = Address::local(&copy.session).tip(repo)? else {
        return Ok(false);
    };
    Ok(divergence::between(repo, &ours, copy)?.behind == 0)
}
