//! Following an agent into other worktrees and repositories.
//!
//! Each working tree gets a session of its own, so that no step compares two of them. When a turn reaches one for the
//! first time, its prompt is recorded there too. The end of the turn then goes to every tree that it has reached.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::handle::{self, Recorded};
use super::locate::{self, Location};
use crate::agents::Agent;
use crate::agents::binding::Binding;
use crate::agents::event::{Event, Moment};
use crate::agents::health::{self, Failure};
use crate::agents::whereabouts::{ServerCaller, Whereabouts};
use crate::engine::Workspace;
use crate::git::{Repo, pathspec, worktrees};
use crate::model::{Name, Observer};
use crate::store::elsewhere::{self, Place};
use crate::store::{Address, Notes, running_tools};
use crate::timeline::turns::latest_in_turn;

/// The most working trees that one tool call is followed into.
const MAX_PLACES: usize = 16;

pub struct Followed {
    pub here: Recorded,
    pub failure_elsewhere: Option<anyhow::Error>,
}

/// Records the event where the agent is, and wherever else it concerns. `requested` is the session asked for.
pub fn record(
    location: &Location,
    requested: Option<String>,
    agent: &dyn Agent,
    event: &Event,
) -> Result<Followed> {
    let repo = location.workspace.repo();
    let root = repo.root();
    let before = Whereabouts::change(repo, agent, &event.native_id, |whereabouts| {
        if event.subagent.is_none() {
            root.clone_into(&mut whereabouts.current);
        }
        if matches!(event.moment, Moment::Prompt(_)) {
            whereabouts.turn.clear();
        }
        add_once(&mut whereabouts.turn, root);
    })?;
    let follower = Follower {
        location,
        agent,
        event,
        requested,
        before,
    };
    announce_call_of_server(repo, agent, event)?;

    let workspace = follower.in_its_session(&location.workspace);
    let mut event_here = follower.event_for(repo);
    if matches!(event.moment, Moment::Prompt(_)) {
        if follower.before.current != root {
            event_here.comes_from = follower.session_at(&follower.before.current);
        }
    } else if !follower.before.turn.iter().any(|reached| reached == root) {
        follower.arrive(&workspace)?;
    }
    // The checkpoint where the agent is comes last, so that it is the newest.
    let mut failure_elsewhere = follower.visit_all(&follower.roots_of_turn(), None);
    let here = handle::record(&workspace, agent, &event_here);
    if matches!(event.moment, Moment::BeforeTool(_)) {
        failure_elsewhere = follower.visit_all(&roots_named_by(event), here.as_ref().ok());
    }
    Ok(Followed {
        here: here?,
        failure_elsewhere,
    })
}

/// For an agent that is in no repository. Each of its tools' calls is a step of its own in the repository that it names.
pub fn record_outside(agent: &dyn Agent, event: &Event, observer: Arc<dyn Observer>) -> Result<()> {
    for root in roots_named_by(event) {
        if let Some(workspace) = locate::open(&root, observer.clone())? {
            record_with_health(&workspace, agent, &without_conversation(event))?;
        }
    }
    Ok(())
}

struct Follower<'a> {
    location: &'a Location,
    agent: &'a dyn Agent,
    event: &'a Event,
    requested: Option<String>,
    /// As they were before this event.
    before: Whereabouts,
}

impl Follower<'_> {
    fn repo(&self) -> &Repo {
        self.location.workspace.repo()
    }

    /// A session that the user has named is that of the worktree in which the agent began.
    fn in_its_session(&self, workspace: &Workspace) -> Workspace {
        if workspace.repo.root() == self.before.first {
            return workspace.requesting(self.requested.clone());
        }
        workspace.clone()
    }

    fn event_for(&self, repo: &Repo) -> Event {
        if self.location.is_own && repo.common_dir == self.repo().common_dir {
            return self.event.clone();
        }
        without_conversation(self.event)
    }

    fn open(&self, root: &Path) -> Result<Option<Workspace>> {
        // A worktree may have been removed since the turn was in it.
        if worktrees::root_above(root).as_deref() != Some(root) {
            return Ok(None);
        }
        let workspace = locate::open(root, self.repo().observer.clone())?;
        Ok(workspace.map(|workspace| self.in_its_session(&workspace)))
    }

    fn session_in(&self, repo: &Repo) -> Option<Name> {
        Some(Binding::stored(repo, self.agent, &self.event.native_id)?.session)
    }

    fn session_at(&self, root: &Path) -> Option<Name> {
        self.session_in(self.open(root).ok()??.repo())
    }

    /// The working trees that hear of the end of a tool or of the turn.
    fn roots_of_turn(&self) -> Vec<PathBuf> {
        match self.event.moment {
            Moment::Tool(_) | Moment::TurnEnded | Moment::SubagentEnded | Moment::Ended => {
                self.before.turn.clone()
            }
            _ => Vec::new(),
        }
    }

    /// Returns the last failure. One does not stop the others.
    fn visit_all(&self, roots: &[PathBuf], here: Option<&Recorded>) -> Option<anyhow::Error> {
        let mut failure = None;
        for root in roots.iter().filter(|root| *root != self.repo().root()) {
            if let Err(error) = self.visit(root, here) {
                failure = Some(error.context(format!("in {}", root.display())));
            }
        }
        failure
    }

    fn visit(&self, root: &Path, here: Option<&Recorded>) -> Result<()> {
        let Some(workspace) = self.open(root)? else {
            return Ok(());
        };
        let repo = workspace.repo();
        match &self.event.moment {
            Moment::BeforeTool(_) if here.is_some_and(|here| is_nested_in(here, root)) => {
                return Ok(());
            }
            Moment::BeforeTool(_) => {
                let add = |whereabouts: &mut Whereabouts| add_once(&mut whereabouts.turn, root);
                let before =
                    Whereabouts::change(self.repo(), self.agent, &self.event.native_id, add)?;
                if !before.turn.iter().any(|reached| reached == root) {
                    self.arrive(&workspace)?;
                }
            }
            Moment::Tool(call) => {
                let running = self
                    .session_in(repo)
                    .map(|session| running_tools::recorded(repo, &session));
                let has_started = running
                    .iter()
                    .flatten()
                    .any(|tool| tool.key.starts_with(&call.id));
                if !has_started {
                    return Ok(());
                }
            }
            _ => {}
        }
        record_with_health(&workspace, self.agent, &self.event_for(repo))
    }

    /// Opens the turn in a working tree that it has just reached.
    fn arrive(&self, workspace: &Workspace) -> Result<()> {
        let Some(root) = self.before.turn.first() else {
            return Ok(());
        };
        let Ok(Some(prompted)) = self.open(root) else {
            return Ok(());
        };
        let Some(session) = self.session_in(prompted.repo()) else {
            return Ok(());
        };
        let Some(prompt) = open_prompt(prompted.repo(), &session) else {
            return Ok(());
        };
        let mut event = self.event_for(workspace.repo());
        event.moment = Moment::Prompt(prompt);
        if workspace.repo.common_dir == prompted.repo.common_dir {
            event.comes_from = Some(session.clone());
        }
        let arrived = handle::record(workspace, self.agent, &event)?;
        elsewhere::add(
            prompted.repo(),
            &session,
            Place::of(workspace.repo(), arrived.session()),
        )?;
        elsewhere::add(
            workspace.repo(),
            arrived.session(),
            Place::of(prompted.repo(), &session),
        )
    }
}

/// The prompt of the session's turn, if that has not ended.
fn open_prompt(repo: &Repo, session: &Name) -> Option<String> {
    let tip = Address::local(session).tip(repo).ok()??;
    let latest = latest_in_turn(repo, &tip).filter(|latest| !latest.kind.ends_turn())?;
    Notes::of(repo, &latest).ok()?.prompt
}

fn record_with_health(workspace: &Workspace, agent: &dyn Agent, event: &Event) -> Result<()> {
    let outcome = handle::record(workspace, agent, event);
    let failure = outcome.as_ref().err().map(|error| Failure {
        error: format!("{error:#}"),
        hint: None,
    });
    let recorded = health::record(workspace.repo(), Some(agent), &event.name, failure.as_ref());
    outcome?;
    recorded
}

fn roots_named_by(event: &Event) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for place in event.moment.call().iter().flat_map(|call| &call.places) {
        if place.is_absolute()
            && let Some(root) = worktrees::root_above(place)
        {
            add_once(&mut roots, &root);
        }
    }
    roots.truncate(MAX_PLACES);
    roots
}

/// Whether the checkpoints of the agent's own working tree have the repository at `root` already.
fn is_nested_in(here: &Recorded, root: &Path) -> bool {
    let mut inner: Option<Repo> = None;
    loop {
        let repo = inner.as_ref().unwrap_or(here.workspace.repo());
        let Some(path) = pathspec::locate(repo, root) else {
            return false;
        };
        let tip = Address::local(here.session()).tip(repo).ok().flatten();
        let links = tip
            .and_then(|tip| Notes::of(repo, &tip).ok())
            .unwrap_or_default()
            .nested;
        let Some(link) = links.iter().find(|link| path.is_within(&link.path)) else {
            return false;
        };
        if link.path == path {
            return true;
        }
        let Ok(nested) = repo.open_nested(&link.path) else {
            return false;
        };
        inner = Some(nested);
    }
}

fn without_conversation(event: &Event) -> Event {
    let mut event = event.clone();
    event.transcripts.clear();
    event
}

fn announce_call_of_server(repo: &Repo, agent: &dyn Agent, event: &Event) -> Result<()> {
    let is_ours = event
        .moment
        .call()
        .is_some_and(|call| call.name.contains("checkpoint"));
    match event.moment {
        Moment::BeforeTool(_) if is_ours => {
            let caller = ServerCaller {
                agent: agent.name().to_owned(),
                native_id: event.native_id.clone(),
            };
            caller.save(repo)
        }
        Moment::Prompt(_) | Moment::TurnEnded | Moment::Ended => {
            ServerCaller::clear(repo, &event.native_id)
        }
        _ => Ok(()),
    }
}

fn add_once(roots: &mut Vec<PathBuf>, root: &Path) {
    if !roots.iter().any(|known| known == root) {
        roots.push(root.to_owned());
    }
}
