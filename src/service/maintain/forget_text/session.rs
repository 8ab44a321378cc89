//! Masking text in the summaries, notes, tasks and conversations of one session.

use anyhow::Result;

use crate::conversation::erase::ConversationEraser;
use crate::engine::{Access, Transaction, Workspace};
use crate::git::{ObjectBuffer, Repo, commit};
use crate::model::{Checkpoint, History, Name, Note};
use crate::secrets::Eraser;
use crate::service::maintain::removal::checkpoints_of;
use crate::store::rewrite::{Bases, FORGOTTEN, Rewrite, rewrite};
use crate::store::{self, Address, Notes};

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
    let repo = workspace.repo();
    if !holds(repo, tip, eraser)? {
        return Ok(Masked::default());
    }
    let objects = ObjectBuffer::hashes_only(workspace.repo.clone());
    let mut masker = Masker::new(&objects, eraser);
    let notes = Notes::open(repo, &Address::of(tip))?;
    for mut checkpoint in repo.oldest_first(tip)? {
        let mut note = notes.try_read(&checkpoint)?;
        masker.amend(&mut checkpoint, note.as_mut())?;
    }
    let mut masked = masker.finish();
    masked.remains = !masked.is_rewritten;
    Ok(masked)
}

pub fn mask(transaction: &Transaction, name: &Name, eraser: &mut Eraser) -> Result<Masked> {
    let repo = transaction.repo();
    // The search needs the lock too, since a hook in another worktree may be storing the text just now.
    let mut session = transaction.open_session(name)?;
    let Some(tip) = session.tip.clone() else {
        return Ok(Masked::default());
    };
    if !holds(repo, &tip, eraser)? {
        return Ok(Masked::default());
    }

    let all = checkpoints_of(repo, &session)?;
    let mut masker = Masker::new(transaction.objects(), eraser);
    let mut amend =
        |checkpoint: &mut Checkpoint, note: Option<&mut Note>| masker.amend(checkpoint, note);
    let changes = Rewrite {
        all: &all,
        survivors: &Vec::from_iter(&all),
        bases: Bases::Keep,
        amend: Some(&mut amend),
    };
    rewrite(transaction.objects(), &mut session, changes)?;

    let mut masked = masker.finish();
    masked.is_rewritten = true;
    if let Some(new_tip) = &session.tip {
        masked.remains = holds(repo, new_tip, eraser)?;
    }
    Ok(masked)
}

struct Masker<'a> {
    eraser: &'a Eraser,
    conversations: ConversationEraser<'a>,
    checkpoints: usize,
    has_changed_conversation: bool,
}

impl<'a> Masker<'a> {
    fn new(objects: &'a ObjectBuffer, eraser: &'a Eraser) -> Self {
        Self {
            eraser,
            conversations: ConversationEraser::new(objects, eraser),
            checkpoints: 0,
            has_changed_conversation: false,
        }
    }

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
                self.conversations.erase(conversation)?;
            }
            self.has_changed_conversation |= note.conversations != before.conversations;
        }
        if has_changed {
            self.checkpoints += 1;
        }
        Ok(())
    }

    fn finish(self) -> Masked {
        Masked {
            is_rewritten: self.checkpoints > 0 || self.has_changed_conversation,
            records: self.conversations.records,
            checkpoints: self.checkpoints,
            remains: false,
        }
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
