//! Which sessions are in use, in any of the repository's worktrees.

use std::cell::OnceCell;
use std::sync::Arc;

use crate::agents::presence;
use crate::git::{Repo, worktrees};
use crate::model::observer::Silent;
use crate::model::{Checkpoint, Name};
use crate::store::State;
use crate::store::running_tools::{self, RunningTool};

pub struct Worktrees<'a> {
    here: &'a Repo,
    /// They are opened only when they are needed.
    others: OnceCell<Vec<Repo>>,
}

impl<'a> Worktrees<'a> {
    pub fn of(here: &'a Repo) -> Self {
        Self {
            here,
            others: OnceCell::new(),
        }
    }

    fn all(&self) -> impl Iterator<Item = &Repo> {
        let others = self.others.get_or_init(|| {
            let roots = worktrees::other_roots(self.here);
            let open = |root| Repo::open(root, Arc::new(Silent)).ok();
            roots
                .iter()
                .filter_map(|root| open(root.as_path()))
                .collect()
        });
        others.iter().chain([self.here])
    }

    /// Whether an agent is open in the session that ends in `tip`. Of a fetched one, that is not known.
    pub fn is_running(&self, tip: &Checkpoint) -> bool {
        if tip.remote.is_some() {
            return false;
        }
        if tip.worktree == self.here.worktree_id() {
            return is_running_in(self.here, &tip.session);
        }
        self.all().any(|repo| is_running_in(repo, &tip.session))
    }

    /// The current session of each worktree.
    pub fn current_sessions(&self) -> Vec<Name> {
        let states = self.all().filter_map(|repo| State::load(repo).ok());
        states.filter_map(|state| state.current).collect()
    }
}

fn is_running_in(repo: &Repo, session: &Name) -> bool {
    if presence::open_in(repo, session).is_some() {
        return true;
    }
    let tools = running_tools::recorded(repo, session);
    tools.iter().any(RunningTool::may_be_running)
}
