//! Two series of steps that take turns, so that only one of them runs at any time.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

pub struct Baton {
    give: Sender<()>,
    take: Receiver<()>,
}

impl Baton {
    /// For a series with no partner. Passing it returns at once.
    pub fn alone() -> Self {
        let [baton, _partner] = Self::pair();
        baton
    }

    fn pair() -> [Self; 2] {
        let (to_first, from_second) = mpsc::channel();
        let (to_second, from_first) = mpsc::channel();
        let first = Self {
            give: to_second,
            take: from_second,
        };
        let second = Self {
            give: to_first,
            take: from_first,
        };
        [first, second]
    }

    /// Lets the partner run until it passes the baton back, or ends.
    pub fn pass(&self) {
        // An error only means that the partner has ended.
        let _ = self.give.send(());
        self.wait();
    }

    fn wait(&self) {
        let _ = self.take.recv();
    }
}

/// Runs both series, beginning with `first`.
pub fn take_turns<T: Send>(
    first: impl FnOnce(&Baton) -> T + Send,
    second: impl FnOnce(&Baton) -> T + Send,
) -> [T; 2] {
    let [first_baton, second_baton] = Baton::pair();
    thread::scope(|scope| {
        let first_thread = scope.spawn(move || first(&first_baton));
        let second_thread = scope.spawn(move || {
            second_baton.wait();
            second(&second_baton)
        });
        [first_thread, second_thread].map(|thread| thread.join().unwrap())
    })
}
