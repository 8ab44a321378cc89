//! What a session's agent has changed in other working trees, which going back here does not touch.

use std::path::PathBuf;

use time::OffsetDateTime;

use crate::git::Repo;
use crate::model::text::shell_word;
use crate::model::{Checkpoint, Name};
use crate::store::{Address, elsewhere};
use crate::timeline::last_turns::{changes_something, last_turns};

pub struct WorkElsewhere {
    pub root: PathBuf,
    /// A step of the agent's there that has not been taken back.
    pub step: Checkpoint,
}

impl WorkElsewhere {
    /// The command that takes it back.
    pub fn command(&self) -> String {
        let root = self.root.to_string_lossy();
        let session = &self.step.session;
        format!(
            "git -C {} checkpoint undo --previous-turn --session {session}",
            shell_word(&root)
        )
    }

    pub fn notice(&self) -> String {
        let root = self.root.display();
        format!(
            "the agent's changes in {root} stay; to take them back, run: {}",
            self.command()
        )
    }
}

/// The working trees in which the agent has changed something, in a turn that went on after `time`.
pub fn since(repo: &Repo, session: &Name, time: OffsetDateTime) -> Vec<WorkElsewhere> {
    let mut found = Vec::new();
    for place in elsewhere::list(repo, session) {
        let Ok(other) = Repo::open(&place.root, repo.observer.clone()) else {
            continue;
        };
        let Ok(Some(tip)) = Address::local(&place.session).tip(&other) else {
            continue;
        };
        let ends_later =
            |steps: &Vec<Checkpoint>| steps.last().is_some_and(|last| last.time > time);
        let mut later = last_turns(&other, &tip).take_while(ends_later).flatten();
        if let Some(step) = later.find(changes_something) {
            found.push(WorkElsewhere {
                root: place.root,
                step,
            });
        }
    }
    found
}
