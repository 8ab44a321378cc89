//! Asking the workers for whatever the screen lacks.

use std::cell::RefCell;
use std::sync::mpsc::Sender;

use anyhow::Result;

use super::actions::{self, Action, Mode};
use super::app::App;
use super::detail::{Basis, HunkId, Tab};
use super::plan::Plan;
use super::workers::{Envelope, Job, Opener, Update, Worker};
use crate::model::{Checkpoint, Uid};
use crate::service::Failure;
use crate::service::inspect::browse::comparison::{self, FileDiff};
use crate::service::inspect::browse::points::{self, Point, PointsRequest};
use crate::service::inspect::diff::DiffRequest;
use crate::service::inspect::history::{self, HistoryReport, HistoryRequest, Message};
use crate::service::inspect::sessions;
use crate::service::inspect::syntax::Highlighter;

/// What the detail was last asked for.
struct Subject {
    point: Point,
    has_asked_for_messages: bool,
}

pub struct Loader {
    sessions: Worker,
    summaries: Worker,
    points: Worker,
    search: Worker,
    diff: Worker,
    conversation: Worker,
    actions: Worker,
    asked_summaries: Vec<Uid>,
    asked_points: Option<PointsRequest>,
    asked_search: Option<String>,
    subject: Option<Subject>,
}

impl Loader {
    pub fn start(opener: &Opener, updates: &Sender<Envelope>) -> Self {
        let worker = || Worker::start(opener, updates);
        let loader = Self {
            sessions: worker(),
            summaries: worker(),
            points: worker(),
            search: worker(),
            diff: worker(),
            conversation: worker(),
            actions: worker(),
            asked_summaries: Vec::new(),
            asked_points: None,
            asked_search: None,
            subject: None,
        };
        loader.reload_sessions();
        loader
    }

    pub fn reload_sessions(&self) {
        self.sessions.ask(|job| {
            job.send(Update::Sessions(points::session_tips(&job.open()?)?));
            Ok(())
        });
    }

    /// The points are read again, even if the same ones are wanted.
    pub fn reload_points(&mut self) {
        self.asked_points = None;
    }

    /// The diff is read again, because what it is compared with has changed.
    pub fn reload_detail(&mut self) {
        self.subject = None;
    }

    /// Call it after every change to `app`.
    pub fn load_missing(&mut self, app: &mut App) {
        self.load_points(app);
        self.load_summaries(app);
        self.load_search(app);
        self.load_detail(app);
    }

    fn load_points(&mut self, app: &mut App) {
        let wanted = app.timeline.wanted();
        if wanted == self.asked_points {
            return;
        }
        self.asked_points = wanted.clone();
        if let Some(request) = wanted {
            self.points.ask(move |job| {
                let points = points::points(&job.open()?, &request)?;
                job.send(Update::Points(request, points));
                Ok(())
            });
        }
    }

    fn load_summaries(&mut self, app: &App) {
        let missing = app.timeline.unsummarised();
        let ids: Vec<Uid> = missing.iter().map(|tip| tip.uid).collect();
        if ids == self.asked_summaries {
            return;
        }
        self.asked_summaries = ids;
        self.summaries.ask(move |job| {
            let repository = job.open()?;
            let summarise = |tip: &Checkpoint| sessions::summary_of(&repository, tip);
            job.send(Update::Summaries(missing.iter().map(summarise).collect()));
            Ok(())
        });
    }

    fn load_search(&mut self, app: &mut App) {
        let wanted = app
            .timeline
            .search
            .as_ref()
            .map(|search| search.text.clone());
        if wanted == self.asked_search {
            return;
        }
        self.asked_search = wanted.clone();
        self.search.cancel();
        if let Some(search) = &mut app.timeline.search {
            search.is_answered = false;
        }
        if let Some(text) = wanted {
            self.search.ask(move |job| {
                let found = job
                    .open()
                    .and_then(|repository| points::find(&repository, &text));
                job.send(Update::Found(found.as_ref().cloned().unwrap_or_default()));
                found?;
                Ok(())
            });
        }
    }

    fn load_detail(&mut self, app: &mut App) {
        let Some(point) = app.timeline.point().cloned() else {
            self.diff.cancel();
            self.conversation.cancel();
            self.subject = None;
            app.detail.clear();
            return;
        };
        let shown = self.subject.as_ref().map(|subject| &subject.point);
        if shown.is_none_or(|shown| !shown.shows_the_same_as(&point)) {
            // A turn that has only gone on keeps its place on the screen.
            if shown.is_none_or(|shown| !shown.is_same_row(&point)) {
                app.detail.clear();
            }
            self.conversation.cancel();
            let basis = app.detail.basis.clone();
            let compared = point.clone();
            self.diff.ask(move |job| send_diff(job, &compared, &basis));
            self.subject = Some(Subject {
                point,
                has_asked_for_messages: false,
            });
        }
        if let Some(subject) = &mut self.subject
            && app.detail.tab == Tab::Conversation
            && !subject.has_asked_for_messages
        {
            subject.has_asked_for_messages = true;
            let checkpoint = subject.point.checkpoint.clone();
            self.conversation.ask(move |job| {
                job.send(Update::Messages(messages(job, &checkpoint).into()));
                Ok(())
            });
        }
    }

    pub fn plan(&self, action: Action) {
        self.actions.ask(move |job| {
            job.send(match plan(job, &action) {
                Ok(plan) => Update::Planned(Box::new(action), plan),
                Err(error) => Update::Refused(Failure::from(&error)),
            });
            Ok(())
        });
    }

    pub fn cancel_plan(&self) {
        self.actions.cancel();
    }

    pub fn carry_out(&self, action: Action, confirmed: Plan) {
        self.actions.ask(move |job| {
            let outcome = carry_out(job, action, &confirmed);
            job.send(outcome.unwrap_or_else(|error| Update::Refused(Failure::from(&error))));
            Ok(())
        });
    }
}

fn plan(job: &Job, action: &Action) -> Result<Plan> {
    let mut plan = actions::run(&job.open()?, action, Mode::Plan)?.plan;
    plan.add_section("Take note:", job.take_notices());
    Ok(plan)
}

/// An agent may have gone on while the user read the plan. They are then asked again.
fn carry_out(job: &Job, action: Action, confirmed: &Plan) -> Result<Update> {
    let present = plan(job, &action)?;
    if present.headline != confirmed.headline || present.lines != confirmed.lines {
        let plan = Plan {
            has_changed: true,
            ..present
        };
        return Ok(Update::Planned(Box::new(action), plan));
    }
    let mut done = actions::run(&job.open()?, &action, Mode::CarryOut)?;
    done.plan.add_section("Take note:", job.take_notices());
    Ok(Update::Done(done))
}

fn send_diff(job: &Job, point: &Point, basis: &Basis) -> Result<()> {
    let files = job.open().and_then(|repository| {
        let mut request = DiffRequest::default();
        match basis {
            Basis::OwnChange => request.id = Some(point.selector(&repository)),
            Basis::Marked(marked) => {
                request.id = Some(marked.checkpoint.id());
                request.other = Some(point.checkpoint.id());
            }
            Basis::WorkingTree => {
                request.id = Some(point.checkpoint.id());
                request.worktree = true;
            }
        }
        comparison::compare(&repository, request, &|| job.is_wanted())
    });
    let to_colour = files.as_ref().cloned().unwrap_or_default();
    job.send(Update::Files(files.into(), job.take_notices()));
    send_colours(job, &to_colour);
    Ok(())
}

fn send_colours(job: &Job, files: &[FileDiff]) {
    thread_local! {
        /// It keeps the grammars that it has compiled.
        static HIGHLIGHTER: RefCell<Highlighter> = RefCell::new(Highlighter::new());
    }
    HIGHLIGHTER.with_borrow_mut(|highlighter| {
        highlighter.start_page();
        for (file, diff) in files.iter().enumerate() {
            let name = String::from_utf8_lossy(diff.path.name());
            for (hunk, content) in diff.hunks.iter().enumerate() {
                if !job.is_wanted() {
                    return;
                }
                let tokens = comparison::colour(highlighter, &name, content);
                job.send(Update::Colours(HunkId { file, hunk }, tokens));
            }
        }
    });
}

/// Outside a turn, they are those of the last turn so far.
fn messages(job: &Job, checkpoint: &Checkpoint) -> Result<Vec<Message>> {
    let turn = checkpoint
        .turn_number
        .map_or("last".to_owned(), |number| number.to_string());
    let request = HistoryRequest {
        turn: Some(turn),
        at: Some(checkpoint.id()),
        conversation: None,
    };
    match history::history(&job.open()?, request)? {
        HistoryReport::Turn(turn) => Ok(turn.messages.unwrap_or_default()),
        HistoryReport::Turns(_) => Ok(Vec::new()),
    }
}
