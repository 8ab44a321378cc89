//! The threads that use the repository, and what they send back to the screen.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::Event;

use super::actions::{Action, Done};
use super::detail::{HunkId, Load};
use super::plan::Plan;
use crate::model::Observer;
use crate::model::observer::{Awaited, Patience};
use crate::service::inspect::browse::comparison::FileDiff;
use crate::service::inspect::browse::points::{Point, PointsRequest, SessionTips};
use crate::service::inspect::history::Message;
use crate::service::inspect::sessions::SessionSummary;
use crate::service::inspect::syntax::Token;
use crate::service::{Failure, Repository};

/// A wait cannot be interrupted from the screen, so it must end by itself.
const PATIENCE: Patience = Patience {
    stalled: Duration::from_secs(10),
    ..Patience::UNLIMITED
};

/// A `Repository` belongs to one thread, so each job opens its own.
pub type Opener = Arc<dyn Fn(Arc<dyn Observer>) -> Result<Repository> + Send + Sync>;

pub enum Update {
    Input(Event),
    /// The terminal has gone.
    InputEnded,
    /// Some session has changed.
    Changed,
    Sessions(SessionTips),
    Summaries(Vec<SessionSummary>),
    Points(PointsRequest, Vec<Point>),
    Found(Vec<Point>),
    Files(Load<Vec<FileDiff>>, Vec<String>),
    Colours(HunkId, Vec<Vec<Token>>),
    Messages(Load<Vec<Message>>),
    Planned(Box<Action>, Plan),
    Done(Done),
    /// An action, or its plan, has failed.
    Refused(Failure),
    Notice(String),
}

/// An update, and a way to tell whether it still answers the latest question.
pub struct Envelope {
    pub update: Update,
    ticket: Option<Ticket>,
}

impl Envelope {
    pub fn always_wanted(update: Update) -> Self {
        Self {
            update,
            ticket: None,
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.ticket.as_ref().is_none_or(Ticket::is_latest)
    }
}

#[derive(Clone)]
struct Ticket {
    number: u64,
    latest: Arc<AtomicU64>,
}

impl Ticket {
    fn is_latest(&self) -> bool {
        self.number == self.latest.load(Ordering::SeqCst)
    }
}

#[derive(Default)]
struct Notices(Mutex<Vec<String>>);

impl Observer for Notices {
    fn notice(&self, text: &str) {
        let mut notices = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        notices.push(text.to_owned());
    }

    /// What is said only once is left for a command whose output stays on the screen.
    fn alert(&self, _text: &str) -> bool {
        false
    }

    fn patience(&self, _awaited: Awaited) -> Patience {
        PATIENCE
    }
}

/// What a job is given.
pub struct Job {
    opener: Opener,
    notices: Arc<Notices>,
    ticket: Ticket,
    updates: Sender<Envelope>,
}

impl Job {
    pub fn open(&self) -> Result<Repository> {
        (self.opener)(self.notices.clone())
    }

    /// False once the user has moved on.
    pub fn is_wanted(&self) -> bool {
        self.ticket.is_latest()
    }

    /// What the service has said since the last call.
    pub fn take_notices(&self) -> Vec<String> {
        let mut notices = self
            .notices
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        std::mem::take(&mut notices)
    }

    pub fn send(&self, update: Update) {
        let ticket = Some(self.ticket.clone());
        // The screen may have closed.
        let _ = self.updates.send(Envelope { update, ticket });
    }
}

type Task = Box<dyn FnOnce() + Send>;

/// A thread for one kind of question. Only the latest is answered.
pub struct Worker {
    opener: Opener,
    updates: Sender<Envelope>,
    tasks: Sender<Task>,
    latest: Arc<AtomicU64>,
}

impl Worker {
    pub fn start(opener: &Opener, updates: &Sender<Envelope>) -> Self {
        let (tasks, waiting) = mpsc::channel::<Task>();
        thread::spawn(move || {
            for task in waiting {
                task();
            }
        });
        Self {
            opener: opener.clone(),
            updates: updates.clone(),
            tasks,
            latest: Arc::default(),
        }
    }

    /// Whatever has been asked so far gets no answer.
    pub fn cancel(&self) {
        self.latest.fetch_add(1, Ordering::SeqCst);
    }

    /// An error, and any notice that `work` has not taken, is shown at the foot of the screen.
    pub fn ask(&self, work: impl FnOnce(&Job) -> Result<()> + Send + 'static) {
        self.cancel();
        let job = Job {
            opener: self.opener.clone(),
            notices: Arc::default(),
            ticket: Ticket {
                number: self.latest.load(Ordering::SeqCst),
                latest: self.latest.clone(),
            },
            updates: self.updates.clone(),
        };
        let task = move || {
            if !job.is_wanted() {
                return;
            }
            let error = work(&job).err().map(|error| format!("{error:#}"));
            if let Some(notice) = error.or(job.take_notices().pop()) {
                job.send(Update::Notice(notice));
            }
        };
        let _ = self.tasks.send(Box::new(task));
    }
}
