//! A pool of threads that are kept for the life of the process, since starting one costs as much as writing an object.
//!
//! Without it, a checkpoint takes 4% longer on idle cores and 26% longer on busy ones. The threads sleep as soon as
//! they have no work, and nobody waits for one that has not begun. A pool that spins and yields instead, as rayon's
//! does, makes a checkpoint about 50% slower when the cores are busy with a build.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{mem, thread};

type Job<'a> = &'a (dyn Fn() + Sync);
type Panic = Box<dyn Any + Send>;

struct State {
    /// It is set for as long as one caller has the pool.
    job: Option<Job<'static>>,
    /// How many more threads may join the job.
    vacancies: usize,
    /// How many of the pool's threads are running the job.
    working: usize,
    /// How many threads the pool has.
    threads: usize,
    /// The first panic of the job on one of the pool's threads.
    panic: Option<Panic>,
}

static STATE: Mutex<State> = Mutex::new(State {
    job: None,
    vacancies: 0,
    working: 0,
    threads: 0,
    panic: None,
});
static JOB_OFFERED: Condvar = Condvar::new();
static NOBODY_WORKING: Condvar = Condvar::new();

fn lock_state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `job` on this thread, and meanwhile on up to `extra_threads` others.
///
/// It runs on no others if the pool is in use or no thread can be started, so one run must be able to do all the work.
#[allow(unsafe_code)]
pub fn run(extra_threads: usize, job: Job) {
    if extra_threads == 0 {
        return job();
    }
    let mut state = lock_state();
    if state.job.is_some() {
        drop(state);
        return job();
    }
    // SAFETY: only the lifetime changes. A thread uses the job only while it counts as working, and this function
    // neither returns nor unwinds before `withdraw_job`, after which none does and none can start to.
    state.job = Some(unsafe { mem::transmute::<Job, Job<'static>>(job) });
    state.vacancies = extra_threads;
    let missing_threads = extra_threads.saturating_sub(state.threads);
    drop(state);
    JOB_OFFERED.notify_all();

    let outcome = catch_unwind(AssertUnwindSafe(|| {
        start_threads(missing_threads);
        job();
    }));
    let panic_in_pool = withdraw_job();
    if let Some(panic) = outcome.err().or(panic_in_pool) {
        resume_unwind(panic);
    }
}

/// Starts as many of `count` threads as the system allows.
fn start_threads(count: usize) {
    for _ in 0..count {
        if thread::Builder::new().spawn(work_forever).is_err() {
            return;
        }
        lock_state().threads += 1;
    }
}

/// Lets no more threads join, waits for those that have, and frees the pool.
fn withdraw_job() -> Option<Panic> {
    let mut state = lock_state();
    state.vacancies = 0;
    let mut state = NOBODY_WORKING
        .wait_while(state, |state| state.working > 0)
        .unwrap_or_else(PoisonError::into_inner);
    state.job = None;
    state.panic.take()
}

fn work_forever() {
    loop {
        let mut panic = None;
        if let Some(job) = join_job() {
            panic = catch_unwind(AssertUnwindSafe(job)).err();
        }
        leave_job(panic);
    }
}

/// Sleeps until there is a vacancy, and takes it. The job must not be used after `leave_job`.
fn join_job() -> Option<Job<'static>> {
    let mut state = JOB_OFFERED
        .wait_while(lock_state(), |state| state.vacancies == 0)
        .unwrap_or_else(PoisonError::into_inner);
    state.vacancies -= 1;
    state.working += 1;
    state.job
}

fn leave_job(panic: Option<Panic>) {
    let mut state = lock_state();
    state.working -= 1;
    if state.panic.is_none() {
        state.panic = panic;
    }
    let was_last = state.working == 0;
    drop(state);
    if was_last {
        NOBODY_WORKING.notify_one();
    }
}
