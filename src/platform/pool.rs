//! Threads that are kept for the life of the process, since starting one costs as much as writing an object.
//!
//! They sleep as soon as they have no work, and nobody waits for one that has not begun. A pool that spins and yields
//! instead, as rayon's does, makes a checkpoint half as slow again when the cores are busy with a build.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

struct State {
    /// Set for as long as one caller has the helpers.
    job: Option<&'static (dyn Fn() + Sync)>,
    /// How many more helpers may join in.
    places: usize,
    working: usize,
    started: usize,
    panic: Option<Box<dyn Any + Send>>,
}

static STATE: Mutex<State> = Mutex::new(State {
    job: None,
    places: 0,
    working: 0,
    started: 0,
    panic: None,
});
static OFFERED: Condvar = Condvar::new();
static FINISHED: Condvar = Condvar::new();

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `job` on this thread, and meanwhile on up to `helpers` others: on none if they are busy or cannot be started.
#[allow(unsafe_code)]
pub fn share(helpers: usize, job: &(dyn Fn() + Sync)) {
    let Some(mut offer) = (helpers > 0)
        .then(state)
        .filter(|state| state.job.is_none())
    else {
        return job();
    };
    // SAFETY: only the lifetime changes. A helper uses the job only while it counts as working, and this function
    // neither returns nor unwinds until none does and none can start to.
    offer.job =
        Some(unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(job) });
    offer.places = helpers;
    let missing = helpers.saturating_sub(offer.started);
    drop(offer);
    OFFERED.notify_all();
    let mut started = 0;
    let own = catch_unwind(AssertUnwindSafe(|| {
        started = (0..missing)
            .map_while(|_| std::thread::Builder::new().spawn(help).ok())
            .count();
        job();
    }));
    let mut closing = state();
    closing.places = 0;
    let mut closed = FINISHED
        .wait_while(closing, |state| state.working > 0)
        .unwrap_or_else(PoisonError::into_inner);
    (closed.job, closed.started) = (None, closed.started + started);
    let panic = closed.panic.take();
    drop(closed);
    if let Some(panic) = own.err().or(panic) {
        resume_unwind(panic);
    }
}

fn help() {
    loop {
        let mut offer = OFFERED
            .wait_while(state(), |state| state.places == 0)
            .unwrap_or_else(PoisonError::into_inner);
        (offer.places, offer.working) = (offer.places - 1, offer.working + 1);
        let job = offer.job;
        drop(offer);
        let outcome = catch_unwind(AssertUnwindSafe(|| job.map(|job| job())));
        let mut done = state();
        done.working -= 1;
        if done.panic.is_none() {
            done.panic = outcome.err();
        }
        let was_last = done.working == 0;
        drop(done);
        if was_last {
            FINISHED.notify_one();
        }
    }
}
