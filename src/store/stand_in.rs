//! The checkpoint that takes the place of a newest one that is lost.
//!
//! It changes no file. It keeps the lost number from being used again, and carries on the conversation and the task.

use gix::ObjectId;

use crate::model::checkpoint::now;
use crate::model::text::one_line;
use crate::model::{Changes, Checkpoint, Kind, Note, Uid, Usage};

const MAX_PROMPT_IN_SUMMARY: usize = 60;

/// What is known of a checkpoint whose commit cannot be read.
pub(super) struct LostTip {
    pub commit: ObjectId,
    pub number: u64,
    pub note: Option<Note>,
}

pub(super) struct StandIn {
    /// Its commit is still to be written.
    pub checkpoint: Checkpoint,
    pub note: Option<Note>,
}

/// `survivor` is the newest checkpoint that can be read, and `note` is its note.
pub(super) fn after(survivor: &Checkpoint, note: Option<Note>, lost: &LostTip) -> StandIn {
    let number = lost.number + 1;
    let mut checkpoint = Checkpoint {
        summary: format!(
            "In place of {}@{}, which was damaged",
            survivor.session, lost.number
        ),
        number,
        highest: number,
        uid: Uid::random(),
        kind: Kind::AUTO,
        time: now(),
        label: None,
        previous: Some(survivor.commit),
        turn: None,
        changes: Changes {
            files: 0,
            insertions: Some(0),
            deletions: Some(0),
        },
        turn_number: None,
        selected_as_turn: false,
        provenance: Default::default(),
        turn_changes: None,
        by: None,
        git_state: None,
        git_changes: 0,
        from: None,
        to: None,
        scope: None,
        unknown: Vec::new(),
        ..survivor.clone()
    };
    let Some(mut note) = note else {
        return StandIn {
            checkpoint,
            note: None,
        };
    };

    let old_prompt = note.prompt.take();
    if let Some(lost_note) = &lost.note {
        take_state(&mut note, lost_note);
        // If the lost checkpoint opened a turn, the agent's next steps must not join the one before.
        if let Some(prompt) = &lost_note.prompt
            && lost_note.prompt != old_prompt
            && (survivor.turn.is_none() || survivor.kind.ends_turn())
        {
            checkpoint.kind = Kind::PROMPT;
            checkpoint.turn = Some(number);
            checkpoint.summary += &format!(": {}", one_line(prompt, MAX_PROMPT_IN_SUMMARY));
            note.prompt = Some(prompt.clone());
        }
    }
    note.id = checkpoint.uid;
    clear_step(&mut note);
    StandIn {
        checkpoint,
        note: Some(note),
    }
}

fn take_state(note: &mut Note, lost: &Note) {
    note.rewind_to(lost);
    note.usage = lost.usage.clone();
    note.recovery = lost.recovery.clone();
    note.dropped = lost.dropped;
}

/// Removes what described the survivor's own step.
fn clear_step(note: &mut Note) {
    note.message = None;
    note.tools_used.clear();
    note.files_changed.clear();
    note.rescued.clear();
    note.paths.clear();
    note.index_before = None;
    note.usage.step = Usage::default();
    note.drop_foreign_own();
}
