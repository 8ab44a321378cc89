//! Which agent may still be open in a session, and what its user is to be shown.

use std::fs;
use std::time::Duration;

use anyhow::Result;

use super::agent::Agent;
use super::event::{Event, Moment};
use super::registry;
use crate::git::Repo;
use crate::model::{Checkpoint, Name};
use crate::platform::disk;
use crate::store::running_tools::{self, RunningTool};

/// An agent that is killed never says that it has ended, and some never do. So silence this long counts as its end.
const LONGEST_SILENCE: Duration = Duration::from_secs(24 * 3600);

pub fn update(repo: &Repo, session: &Name, agent: &dyn Agent, event: &Event) -> Result<()> {
    let path = repo.paths().open_agent(session);
    let record = format!("{}\n{}", agent.name(), event.native_id);
    match event.moment {
        Moment::Prompt(_) | Moment::Resumed => disk::replace_cache(&path, record.as_bytes()),
        // The session may have gone on in another conversation, which is still open.
        Moment::Ended if fs::read_to_string(&path).is_ok_and(|stored| stored == record) => {
            disk::remove(&path)?;
        }
        _ => {}
    }
    Ok(())
}

/// The agent that has been prompted in `session` lately, and has not said that it has ended.
pub fn open_in(repo: &Repo, session: &Name) -> Option<&'static dyn Agent> {
    let path = repo.paths().open_agent(session);
    let silence = path.metadata().ok()?.modified().ok()?.elapsed();
    if silence.is_ok_and(|silence| silence > LONGEST_SILENCE) {
        return None;
    }
    let record = fs::read_to_string(&path).ok()?;
    registry::named(record.lines().next()?)
}

/// Whether a command is likely to come from the agent of the session of `tip`, since one of its tools is running.
pub fn is_calling_us(repo: &Repo, tip: &Checkpoint) -> bool {
    let tools = running_tools::recorded(repo, &tip.session);
    if tools.iter().any(RunningTool::may_be_running) {
        return true;
    }
    // Without the hook before each tool, there is no telling.
    open_in(repo, &tip.session)
        .is_some_and(|agent| !running_tools::are_announced(repo, agent.name()))
}

/// Has the session's next hook show `message` to the user, if its agent is the one that is calling.
pub fn leave_message(repo: &Repo, tip: &Checkpoint, message: &str) {
    if is_calling_us(repo, tip) {
        disk::replace_cache(
            &repo.paths().message_for_user(&tip.session),
            message.as_bytes(),
        );
    }
}

pub fn take_message(repo: &Repo, session: &Name) -> Option<String> {
    let path = repo.paths().message_for_user(session);
    let message = fs::read_to_string(&path).ok()?;
    disk::remove(&path).ok()?;
    Some(message)
}
