//! Beginning a transaction, which first finishes any restore that a crash has interrupted.

use anyhow::{Context, Result};

use super::access::Access;
use super::restore::{PostApply, carry_out};
use super::transaction::Transaction;
use super::workspace::Workspace;
use crate::git::Repo;
use crate::model::{History, Uid};
use crate::store::Session;
use crate::worktree::checkout::journal::{self, Journal};
use crate::worktree::checkout::{self, Attempt};

/// How far back the checkpoint of an interrupted restore is looked for. Other worktrees may have appended since.
const MAX_CHECKPOINTS_SINCE_RESTORE: usize = 100;

/// Waits for the worktree's lock.
pub fn begin(workspace: &Workspace) -> Result<Transaction> {
    Transaction::begin(workspace, recover)
}

/// For a command that may only read. It takes the lock only if there is a restore to finish.
pub fn finish_interrupted_restore(workspace: &Workspace) -> Result<()> {
    if journal::is_open(&workspace.repo) {
        begin(workspace)?;
    }
    Ok(())
}

fn recover(transaction: &mut Transaction) -> Result<()> {
    let repo = transaction.worktree().workspace.repo.clone();
    if !journal::is_open(&repo) {
        return Ok(());
    }
    let Ok(journal) = Journal::<PostApply>::read(&repo) else {
        repo.observer.notice(
            "a restore was interrupted and its journal is damaged; the files from before it are in the newest checkpoint",
        );
        return journal::close(&repo);
    };
    let mut session = transaction.open_session(&journal.post_apply.session)?;
    if is_recorded(&repo, &session, journal.post_apply.draft.uid) {
        return journal::close(&repo);
    }

    let kind = journal.post_apply.draft.kind.as_str().to_owned();
    checkout::clear_leftovers(&repo, &journal.work)?;
    let applied = carry_out(transaction, &mut session, journal, Attempt::Last)
        .with_context(|| format!("cannot finish the interrupted {kind}"))?;
    repo.observer
        .notice(&format!("finished an interrupted {kind}"));
    for kept in applied.failed {
        let notice = format!("kept '{}' as it is: {}", kept.path, kept.reason);
        repo.observer.notice(&notice);
    }
    Ok(())
}

/// Whether the crash came after the restore's checkpoint was appended, so that only the journal is left to remove.
fn is_recorded(repo: &Repo, session: &Session, restore: Uid) -> bool {
    let Some(tip) = &session.tip else {
        return false;
    };
    let mut recent = repo.walk(tip).take(MAX_CHECKPOINTS_SINCE_RESTORE).flatten();
    recent.any(|checkpoint| checkpoint.uid == restore)
}
