//! Spreading work over threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

use super::pool;

/// How many threads to use for work that waits for the disk, however few cores there are.
pub const WAITERS: usize = 8;

const MAX_WORKERS: usize = 16;

/// A thread takes this fraction of its share of the remaining items at a time.
const RUNS_PER_THREAD: usize = 8;

/// How many threads keep every core busy.
pub fn workers() -> usize {
    static WORKERS: OnceLock<usize> = OnceLock::new();
    *WORKERS.get_or_init(count_workers)
}

fn count_workers() -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    if cores == 1 {
        return 1;
    }
    // The system often queues a new thread behind the one that started it, for longer than a small scan takes, so
    // there is one to spare.
    (cores + 1).min(MAX_WORKERS)
}

/// The results of `work` on each item, in the items' order. This thread is one of the `threads`.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_with(items, threads, || (), |(), item| work(item))
}

/// As `map`, with a state for each thread, which takes runs of neighbouring items.
pub fn map_with<T: Sync, S, R: Send>(
    items: &[T],
    threads: usize,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let threads = threads.clamp(1, items.len().max(1));
    let queue = RunQueue {
        next: AtomicUsize::new(0),
        end: items.len(),
        threads,
    };
    let finished = Mutex::new(Vec::new());
    pool::run(threads - 1, &|| {
        let mut state = new_state();
        while let Some(run) = queue.take() {
            let start = run.start;
            let results = items[run]
                .iter()
                .map(|item| work(&mut state, item))
                .collect();
            let mut finished = finished.lock().unwrap_or_else(PoisonError::into_inner);
            finished.push(FinishedRun { start, results });
        }
    });
    let mut finished = finished
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    finished.sort_unstable_by_key(|run| run.start);
    finished.into_iter().flat_map(|run| run.results).collect()
}

struct FinishedRun<R> {
    start: usize,
    results: Vec<R>,
}

/// Hands out runs of positions. They shrink towards the end, so that no thread waits long for another's last.
struct RunQueue {
    next: AtomicUsize,
    end: usize,
    threads: usize,
}

impl RunQueue {
    fn take(&self) -> Option<Range<usize>> {
        let advance = |start| self.end_of_run(start);
        let start = self
            .next
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance)
            .ok()?;
        Some(start..self.end_of_run(start)?)
    }

    /// `None` if nothing is left.
    fn end_of_run(&self, start: usize) -> Option<usize> {
        if start >= self.end {
            return None;
        }
        let length = (self.end - start) / (self.threads * RUNS_PER_THREAD);
        Some(start + length.max(1))
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;
    use std::time::Duration;

    use super::*;

    /// Adds `offset` to many lists of numbers, each sum by way of a second `map`.
    fn check_nested_maps(offset: usize) {
        let add_offset =
            |item: &usize| map(&[*item, offset], 2, |part| *part).iter().sum::<usize>();
        for count in 0..200 {
            let items = Vec::from_iter(0..count);
            let threads = 1 + count % 8;
            let expected = Vec::from_iter(offset..offset + count);
            assert_eq!(map(&items, threads, add_offset), expected);
        }
    }

    #[test]
    fn callers_at_once_and_nested_each_get_their_own_results_in_order() {
        thread::scope(|scope| {
            for caller in 0..4 {
                scope.spawn(move || check_nested_maps(caller));
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_only_when_no_thread_is_at_work() {
        let items = Vec::from_iter(0..16);
        for failing in &items {
            let at_work = AtomicUsize::new(0);
            let work = |item: &usize| {
                assert_ne!(item, failing);
                at_work.fetch_add(1, Ordering::SeqCst);
                thread::sleep(Duration::from_millis(1));
                at_work.fetch_sub(1, Ordering::SeqCst);
            };
            assert!(catch_unwind(|| map(&items, 4, work)).is_err());
            assert_eq!(at_work.into_inner(), 0);
        }
    }
}
