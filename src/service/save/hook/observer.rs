//! The observer of a hook. It keeps the agent from waiting long, and remembers what went wrong for the hook's record.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::model::Observer;
use crate::model::observer::{Awaited, Patience};

const FOR_LOCK: Patience = Patience {
    stalled: Duration::from_secs(2),
    total: Duration::from_secs(5),
};
/// A filter that is at work on a large file is the hook's own work, which no later hook could do quicker.
const FOR_FILTER: Patience = Patience {
    stalled: Duration::from_secs(3),
    total: Duration::from_secs(60),
};
/// Each nested repository and each filter can be stuck in its turn, and the waits must not add up.
const AFTER_GIVING_UP: Patience = Patience::at_most(Duration::from_millis(100));

/// A hook prints only what the agent expects, so notices are dropped.
#[derive(Default)]
pub struct HookObserver {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    given_up: Vec<Awaited>,
    problems: Vec<String>,
    reaches_user: bool,
    alerts: Vec<String>,
}

impl HookObserver {
    /// The damage that was found and the waits that were given up, in order.
    pub fn problems(&self) -> Vec<String> {
        self.state().problems.clone()
    }

    /// Says whether the agent shows the user a message from this hook.
    pub fn set_reaches_user(&self, reaches_user: bool) {
        self.state().reaches_user = reaches_user;
    }

    /// What the user is to be shown.
    pub fn alerts(&self) -> Vec<String> {
        self.state().alerts.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_problem(&self, text: &str) {
        let problems = &mut self.state().problems;
        if !problems.iter().any(|known| known == text) {
            problems.push(text.to_owned());
        }
    }
}

impl Observer for HookObserver {
    fn alert(&self, text: &str) -> bool {
        let mut state = self.state();
        if state.reaches_user {
            state.alerts.push(format!("git checkpoint: {text}"));
        }
        state.reaches_user
    }

    fn damage(&self, text: &str) {
        self.add_problem(text);
    }

    fn patience(&self, awaited: Awaited) -> Patience {
        if self.state().given_up.contains(&awaited) {
            return AFTER_GIVING_UP;
        }
        match awaited {
            Awaited::Lock => FOR_LOCK,
            Awaited::Filter => FOR_FILTER,
        }
    }

    fn gave_up(&self, awaited: Awaited, text: &str) {
        self.state().given_up.push(awaited);
        self.add_problem(text);
    }
}
