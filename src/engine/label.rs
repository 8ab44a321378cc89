//! Which labels a new checkpoint may have.

use anyhow::{Result, bail};

use crate::git::Repo;
use crate::model::{Checkpoint, Error, ErrorKind, History, Name};
use crate::secrets::Redactor;

/// Refuses a label that is a credential, or that the session which ends in `tip` has already.
pub(super) fn check_label(
    repo: &Repo,
    tip: Option<&Checkpoint>,
    redactor: &Redactor,
    label: &Name,
) -> Result<()> {
    let redacted = redactor.uncounted(|| redactor.text(label.as_str()));
    if *redacted != label.as_str() {
        let message = "the label looks like a credential, and a label cannot be redacted";
        bail!(Error::new(ErrorKind::InvalidInput, message).hint("choose another label"));
    }
    let Some(tip) = tip else {
        return Ok(());
    };
    // Damage further back must not stop the checkpoint.
    for other in repo.walk(tip).flatten() {
        if let Some(taken) = &other.label
            && taken.equals_ignoring_case(label)
        {
            let message = format!("{} has the label '{taken}' already", other.id());
            bail!(Error::new(ErrorKind::AlreadyExists, message).hint("choose another label"));
        }
    }
    Ok(())
}
