//! Spreading work over threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from).min(16))
}

/// `work` on each item, in the items' order. This thread is one of the `threads`.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.iter().map(work).collect();
    }
    let (next, stride) = (AtomicUsize::new(0), (items.len() / (threads * 32)).max(1));
    let worker = || {
        let mut done = Vec::new();
        loop {
            let start = next.fetch_add(stride, Ordering::Relaxed);
            if start >= items.len() {
                return done;
            }
            done.push((start, items[start..].iter().take(stride).map(&work).collect::<Vec<R>>()));
        }
    };
    let mut runs = std::thread::scope(|scope| {
        // If the system has no more threads to give, the ones that exist do all the work.
        let helpers: Vec<_> =
            (1..threads).filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, worker).ok()).collect();
        let mut runs = worker();
        for helper in helpers {
            runs.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        runs
    });
    runs.sort_unstable_by_key(|(start, _)| *start);
    runs.into_iter().flat_map(|(_, results)| results).collect()
}
