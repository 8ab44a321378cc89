//! What `forget --text` and `forget --secrets` have done, and what is left to do.

use anyhow::Result;

use super::lists::section;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::model::text::count;
use crate::service::maintain::forget_text::{ForgetTextReport, MaskedSession, Remaining};

pub fn masked(out: &mut Out, report: &ForgetTextReport) -> Result<()> {
    let has_changes = !report.sessions.is_empty() || !report.copies_removed.is_empty();
    if !has_changes && report.remaining.is_empty() {
        return out.line("Found nothing to mask in any session");
    }
    for session in &report.sessions {
        describe_session(out, session, report.dry_run)?;
    }
    let heading = if report.dry_run {
        "Would remove these fetched copies:"
    } else {
        "Removed these fetched copies:"
    };
    section(out, heading, report.copies_removed.clone())?;
    describe_remaining(out, &report.remaining)?;
    if has_changes && !report.dry_run {
        describe_next_steps(out, report)?;
    }
    Ok(())
}

fn describe_session(out: &mut Out, session: &MaskedSession, dry_run: bool) -> Result<()> {
    let verb = if dry_run { "Would mask" } else { "Masked" };
    let places = format!(
        ": {} of the conversation, and the summary, note or task of {}",
        count(session.records, "record"),
        count(session.checkpoints, "checkpoint")
    );
    out.line(spans![
        verb,
        " in ",
        paint(Tone::Id, &session.session),
        places
    ])
}

fn describe_remaining(out: &mut Out, remaining: &Remaining) -> Result<()> {
    let files = remaining.files.iter().map(|path| out.path(path)).collect();
    let heading = "Still in these files of checkpoints, until 'git checkpoint forget --all PATH':";
    section(out, heading, files)?;

    let sessions = remaining.in_names.iter().map(ToString::to_string).collect();
    let heading = "Still in a name, path, number or image in these sessions, until 'git checkpoint delete SESSION':";
    section(out, heading, sessions)?;

    let heading = "Still in these fetched sessions, until 'git checkpoint delete REMOTE/SESSION':";
    section(out, heading, remaining.fetched.clone())?;

    let heading = "Still in these files, until you remove them:";
    section(out, heading, remaining.on_disk.clone())?;

    section(
        out,
        "Perhaps still in these sessions:",
        remaining.unread.clone(),
    )
}

fn describe_next_steps(out: &mut Out, report: &ForgetTextReport) -> Result<()> {
    let mut was_pushed = false;
    for session in &report.sessions {
        for remote in &session.still_at {
            was_pushed = true;
            out.line(format!(
                "The copy at {remote} stays as it was, until: git checkpoint push {remote} --session {} --rewrite",
                session.session
            ))?;
        }
    }
    if was_pushed {
        out.line("Others may have fetched it, so replace any credential that was pushed")?;
    }
    out.line("The old objects stay on this disk, until: git gc --prune=now")
}
