//! Masking text in the summaries, notes, tasks and conversations of one session.

use anyhow::Result;

use crate::conversation::MaskerOptions;
use crate::conversation::erase::ConversationEraser;
use crate::engine::{Access, Transaction, Workspace, masking};
use crate::git::{ObjectBuffer, Objects, Repo, commit};
use crate::model::{Checkpoint, History, Name, Note, RepoPath, Uid};
use crate::secrets::Eraser;
use crate::service::maintain::removal::checkpoints_of;
use crate::store::rewrite::{FORGOTTEN, rewrite_all};
use crate::store::{self, Address, Notes};
use crate::worktree::Tracked;

#[derive(Default)]
pub struct Masked {
    pub is_rewritten: bool,
    pub records: usize,
    /// How many have it outside their conversations' records.
    pub checkpoints: usize,
    /// Whether some of it could not be masked. A dry run does not always know.
    pub remains: bool,
}

/// Whether the session has it anywhere outside its files, also in a blob that no note names any more.
pub fn holds(repo: &Repo, tip: &Checkpoint, eraser: &mut Eraser) -> Result<bool> {
    let mut is_there = false;
    store::read_attached(repo, &Address::of(tip), &mut |blob| {
        is_there |= eraser.examine(blob);
    })?;
    for checkpoint in repo.walk(tip) {
        let checkpoint = checkpoint?;
        is_there = is_there
            || eraser.text(&checkpoint.summary).is_some()
            || eraser.is_in_file(&commit::message(repo, checkpoint.commit)?);
    }
    Ok(is_there)
}

pub fn preview(workspace: &Workspace, tip: &Checkpoint, eraser: &mut Eraser) -> Result<Masked> {
    let is_there = holds(workspace.repo(), tip, eraser)?;
    // What was read from `.env` is known only by the records around it.
    if !is_there && eraser.rules().is_none() {
        return Ok(Masked::default());
    }
    let repo = workspace.repo();
    let objects = ObjectBuffer::hashes_only(workspace.repo.clone());
    let notes = Notes::open(repo, &Address::of(tip))?;
    let mut masked = with_masker(&objects, eraser, |masker| {
        for mut checkpoint in repo.oldest_first(tip)? {
            let mut note = notes.try_read(&checkpoint)?;
            masker.amend(&mut checkpoint, note.as_mut())?;
        }
        Ok(())
    })?;
    masked.remains = is_there && !masked.is_rewritten;
    Ok(masked)
}

pub fn mask(transaction: &Transaction, name: &Name, eraser: &mut Eraser) -> Result<Masked> {
    let repo = transaction.repo();
    // The search needs the lock too, since a hook in another worktree may be storing the text just now.
    let mut session = transaction.open_session(name)?;
    let Some(tip) = session.tip.clone() else {
        return Ok(Masked::default());
    };
    let foreseen = preview(&transaction.worktree().workspace, &tip, eraser)?;
    if !foreseen.is_rewritten && !foreseen.remains {
        return Ok(foreseen);
    }

    let all = checkpoints_of(repo, &session)?;
    let mut masked = with_masker(transaction.objects(), eraser, |masker| {
        let mut amend =
            |checkpoint: &mut Checkpoint, note: Option<&mut Note>| masker.amend(checkpoint, note);
        rewrite_all(transaction.objects(), &mut session, &all, Some(&mut amend))?;
        Ok(())
    })?;
    masked.is_rewritten = true;
    if let Some(new_tip) = &session.tip {
        masked.remains = holds(repo, new_tip, eraser)?;
    }
    Ok(masked)
}

fn with_masker(
    objects: &ObjectBuffer,
    eraser: &Eraser,
    work: impl FnOnce(&mut Masker) -> Result<()>,
) -> Result<Masked> {
    let tracked = Tracked::new(objects.repo());
    let is_tracked = |path: &RepoPath| masking::is_tracked(&tracked, path);
    let secret_files = eraser.rules().map(|redactor| MaskerOptions {
        redactor,
        root: objects.repo().root(),
        is_tracked: &is_tracked,
        digest_key: Uid::random(),
    });
    let mut masker = Masker {
        eraser,
        conversations: ConversationEraser::new(objects, eraser, secret_files),
        checkpoints: 0,
        has_changed_conversation: false,
    };
    work(&mut masker)?;
    Ok(Masked {
        is_rewritten: masker.checkpoints > 0
            || masker.conversations.records > 0
            || masker.has_changed_conversation,
        records: masker.conversations.records,
        checkpoints: masker.checkpoints,
        remains: false,
    })
}

struct Masker<'a> {
    eraser: &'a Eraser,
    conversations: ConversationEraser<'a>,
    checkpoints: usize,
    has_changed_conversation: bool,
}

impl Masker<'_> {
    fn amend(&mut self, checkpoint: &mut Checkpoint, note: Option<&mut Note>) -> Result<()> {
        let mut has_changed = false;
        if let Some(summary) = self.eraser.text(&checkpoint.summary) {
            checkpoint.summary = summary;
            has_changed = true;
        }
        if let Some(note) = note {
            let before = note.clone();
            mask_note(self.eraser, note)?;
            has_changed |= *note != before;
            for conversation in note.conversations.values_mut() {
                let mut old = conversation.clone();
                self.conversations.erase(conversation)?;
                // A newer version of the rules is no reason to rewrite a session.
                old.redaction = conversation.redaction;
                old.earlier = conversation.earlier;
                self.has_changed_conversation |= *conversation != old;
            }
        }
        if has_changed {
            self.checkpoints += 1;
        }
        Ok(())
    }
}

/// Paths and ids stay as they are, since a restore depends on them.
fn mask_note(eraser: &Eraser, note: &mut Note) -> Result<()> {
    eraser.mask(&mut note.message)?;
    eraser.mask(&mut note.prompt)?;
    eraser.mask(&mut note.model)?;
    eraser.mask(&mut note.tools_used)?;
    eraser.mask(&mut note.task)?;
    eraser.mask(&mut note.context)?;
    eraser.mask(&mut note.recovery.reason)?;
    eraser.mask(&mut note.continuation)?;
    eraser.mask(&mut note.paths)?;
    eraser.mask(&mut note.unknown)?;
    for omission in note.omitted.iter_mut().chain(&mut note.rescued) {
        if omission.reason != FORGOTTEN {
            eraser.mask(&mut omission.reason)?;
        }
    }
    Ok(())
}
