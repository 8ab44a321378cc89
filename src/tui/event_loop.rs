//! Drawing, waiting for what happens next, and ending.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, MouseEventKind};

use super::actions::Choice;
use super::app::App;
use super::loading::Loader;
use super::screen::Screen;
use super::workers::{Envelope, Opener, Update};
use super::{draw, updates};
use crate::model::observer::Silent;
use crate::service::Signals;
use crate::service::inspect::browse::points;
use crate::service::restore::checkpoint::RestoreRequest;

/// How soon a signal is noticed.
const TICK: Duration = Duration::from_millis(200);
const INPUT_POLL: Duration = Duration::from_millis(50);
/// How soon a new checkpoint is noticed.
const REFS_POLL: Duration = Duration::from_millis(400);
/// The screen is drawn after at most this many updates, even if more are waiting.
const MAX_UPDATES_IN_A_FRAME: usize = 200;

pub struct Options {
    pub open: Opener,
    pub uses_colour: bool,
    /// The session to start in.
    pub session: Option<String>,
    /// If it is set, the user only chooses the checkpoint of this request.
    pub picking: Option<RestoreRequest>,
}

/// How `browse` has ended.
pub struct Parting {
    /// What was done, a line each.
    pub log: Vec<String>,
    pub choice: Option<Choice>,
}

pub fn browse(options: Options, signals: &dyn Signals) -> Result<Parting> {
    let mut app = App {
        requested_session: options.session,
        picking: options.picking,
        ..App::default()
    };
    let (sender, receiver) = mpsc::channel();
    let mut loader = Loader::start(&options.open, &sender);
    signals.catch();
    let mut screen = Screen::open()?;

    let is_open = Arc::new(AtomicBool::new(true));
    let input = start(&is_open, &sender, read_input);
    let opener = options.open.clone();
    start(&is_open, &sender, move |is_open, sender| {
        watch_sessions(&opener, is_open, sender)
    });

    let mut outcome = Ok(());
    // An action that is changing files is left to finish, even if the terminal has gone.
    while !app.is_leaving || app.is_working() {
        if outcome.is_ok() {
            outcome = screen.draw(|frame| draw::all(frame, &mut app, options.uses_colour));
        }
        // Only now is it known what is on the screen.
        loader.load_missing(&mut app);
        take_updates(&mut app, &mut loader, &receiver);
        app.is_leaving |= outcome.is_err() || signals.pending().is_some();
    }
    is_open.store(false, Ordering::SeqCst);
    // Otherwise it could swallow keys that are meant for the shell. After a hang-up it may never return.
    if signals.pending().is_none() {
        let _ = input.join();
    }
    outcome?;
    Ok(Parting {
        log: app.log,
        choice: app.choice,
    })
}

fn take_updates(app: &mut App, loader: &mut Loader, receiver: &Receiver<Envelope>) {
    let first = receiver.recv_timeout(TICK).ok();
    for envelope in first
        .into_iter()
        .chain(receiver.try_iter())
        .take(MAX_UPDATES_IN_A_FRAME)
    {
        if envelope.is_wanted() {
            updates::apply(app, loader, envelope.update);
            // This makes stale what was on its way for another point.
            loader.load_missing(app);
        }
        if app.is_leaving && !app.is_working() {
            return;
        }
    }
}

fn start(
    is_open: &Arc<AtomicBool>,
    sender: &Sender<Envelope>,
    run: impl FnOnce(&AtomicBool, &Sender<Envelope>) + Send + 'static,
) -> thread::JoinHandle<()> {
    let is_open = is_open.clone();
    let sender = sender.clone();
    thread::spawn(move || run(&is_open, &sender))
}

fn read_input(is_open: &AtomicBool, sender: &Sender<Envelope>) {
    while is_open.load(Ordering::SeqCst) {
        let event = match event::poll(INPUT_POLL) {
            Ok(false) => continue,
            Ok(true) => event::read(),
            Err(error) => Err(error),
        };
        let Ok(event) = event else {
            let _ = sender.send(Envelope::always_wanted(Update::InputEnded));
            return;
        };
        let is_hover = matches!(event, Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved);
        if !is_hover {
            let _ = sender.send(Envelope::always_wanted(Update::Input(event)));
        }
    }
}

/// The first look counts as a change, since a checkpoint may have been made after the sessions were read.
fn watch_sessions(open: &Opener, is_open: &AtomicBool, sender: &Sender<Envelope>) {
    let mut known = None;
    while is_open.load(Ordering::SeqCst) {
        thread::sleep(REFS_POLL);
        let fingerprint =
            open(Arc::new(Silent)).and_then(|repository| points::fingerprint(&repository));
        if let Ok(fingerprint) = fingerprint
            && known.replace(fingerprint) != Some(fingerprint)
        {
            let _ = sender.send(Envelope::always_wanted(Update::Changed));
        }
    }
}
