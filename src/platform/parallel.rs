//! Spreading work over threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::pool;

/// How many threads to use for work that waits for the disk, however few cores there are.
pub const WAITERS: usize = 8;

/// How many threads keep every core busy. The system often queues a new thread behind the one that started it, for
/// longer than a small scan takes, so there is one to spare.
pub fn workers() -> usize {
    static WORKERS: OnceLock<usize> = OnceLock::new();
    *WORKERS.get_or_init(
        || match std::thread::available_parallelism().map_or(1, usize::from) {
            1 => 1,
            cores => (cores + 1).min(16),
        },
    )
}

/// `work` on each item, in the items' order. This thread is one of the `threads`.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_with(items, threads, || (), |(), item| work(item))
}

/// As `map`, with a state for each thread, which takes runs of neighbouring items.
pub fn map_with<T: Sync, S, R: Send>(
    items: &[T],
    threads: usize,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let threads = threads.clamp(1, items.len().max(1));
    let (next, runs) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    // Runs shrink towards the end, so that no thread waits long for another's last.
    let end_of = |from: usize| from + ((items.len() - from) / (threads * 8)).max(1);
    let take = || {
        next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |at| {
            (at < items.len()).then(|| end_of(at))
        })
    };
    let worker = || {
        let mut state = start();
        while let Ok(from) = take() {
            let results: Vec<R> = items[from..end_of(from)]
                .iter()
                .map(|item| work(&mut state, item))
                .collect();
            runs.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((from, results));
        }
    };
    pool::share(threads - 1, &worker);
    let mut runs = runs.into_inner().unwrap_or_else(PoisonError::into_inner);
    runs.sort_unstable_by_key(|(from, _)| *from);
    runs.into_iter().flat_map(|(_, results)| results).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_at_once_and_nested_each_get_their_own_results_in_order() {
        std::thread::scope(|scope| {
            for caller in 0..4 {
                scope.spawn(move || {
                    for count in 0..200 {
                        let items = Vec::from_iter(0..count);
                        let inner = |item: &usize| {
                            map(&[*item, caller], 2, |part| *part).iter().sum::<usize>()
                        };
                        assert_eq!(
                            map(&items, 1 + count % 8, inner),
                            Vec::from_iter(caller..count + caller)
                        );
                    }
                });
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_only_when_no_thread_is_at_work() {
        for failing in 0..16 {
            let at_work = AtomicUsize::new(0);
            let work = |item: &usize| {
                assert_ne!(*item, failing);
                at_work.fetch_add(1, Ordering::SeqCst);
                std::thread::sleep(std::time::Duration::from_millis(1));
                at_work.fetch_sub(1, Ordering::SeqCst);
            };
            assert!(std::panic::catch_unwind(|| map(&Vec::from_iter(0..16), 4, work)).is_err());
            assert_eq!(at_work.into_inner(), 0);
        }
    }
}
