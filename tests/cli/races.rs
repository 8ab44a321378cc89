//! Many writers at once, and files that will not hold still.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

/// Runs `work` while `disturb` runs again and again.
fn beside<T>(disturbances: &[&(dyn Fn() + Sync)], work: impl FnOnce() -> T) -> T {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for disturb in disturbances {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    disturb()
                }
            });
        }
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        done.store(true, Ordering::Relaxed);
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Makes a checkpoint whose conversation names the writer, and returns its id.
fn save_as_writer(place: &Project, writer: usize) -> String {
    let made = place
        .write(format!("f{writer}"), "x")
        .save(chat(&[&format!("writer {writer}")]));
    made["id"].as_str().unwrap().to_owned()
}

/// Starts a writer in each of `places` at once, and returns the ids of their checkpoints.
fn save_at_once(places: &[Project]) -> Vec<String> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for (writer, place) in places.iter().enumerate() {
            threads.push(scope.spawn(move || save_as_writer(place, writer)));
        }
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn every_one_of_many_writers_is_listed_once_with_its_own_conversation() {
    let writers = quick_or_full(16, 64);
    for (session_count, worktree_count) in [(1, 1), (writers, 1), (2, 4)] {
        let p = Project::new();
        let mut worktrees = vec![p.clone()];
        for number in 1..worktree_count {
            p.git(&format!("worktree add -q ../w{number}"));
            worktrees.push(p.at(&format!("w{number}")));
        }
        let mut places = Vec::new();
        for writer in 0..writers {
            let worktree = &worktrees[writer / session_count % worktree_count];
            places.push(worktree.session(&format!("s{}", writer % session_count)));
        }

        let gc = || drop(p.try_git("gc -q"));
        let commit = || drop(p.try_git("commit -q --allow-empty -m c"));
        let pack_refs = || drop(p.try_git("pack-refs --all"));
        let mut made = beside(&[&gc, &commit, &pack_refs], || save_at_once(&places));

        for (writer, id) in made.iter().enumerate() {
            assert_eq!(
                p.ok(&format!("show {id} --conversation")),
                chat(&[&format!("writer {writer}")])
            );
        }
        let mut listed = p.ids("list -n 100");
        listed.sort();
        made.sort();
        assert_eq!(listed, made);
        p.fsck();
    }
}

#[test]
fn two_worktrees_can_swap_sessions_at_the_same_moment() {
    let p = Project::new().session("");
    p.git("worktree add -q ../other");
    let places = [p.clone(), p.at("other")];
    for (place, name) in places.iter().zip(["a", "b"]) {
        place
            .write("work", name)
            .ok(&format!("create --session {name}"));
    }
    for round in 0..10 {
        let names = if round % 2 == 0 {
            ["b", "a"]
        } else {
            ["a", "b"]
        };
        let start = |at: usize| {
            places[at]
                .write("work", format!("{round} {at}"))
                .spawn(&format!("resume {}", names[at]))
        };
        for mut running in [0, 1].map(start) {
            eventually("both have finished", || {
                running.0.try_wait().unwrap().is_some()
            });
            assert!(running.0.wait().unwrap().success());
        }
    }
    assert!(
        (0..10).all(|round| p.stores(&format!("{round} 0")) && p.stores(&format!("{round} 1")))
    );
}

#[test]
fn files_that_vanish_or_change_during_a_scan_are_right_in_the_next() {
    let p = Project::new();
    let churn = || {
        for at in 0..20 {
            p.write(format!("churn/{}/{at}", at % 3), "x".repeat(at * 1000))
                .write("a.txt", at.to_string());
        }
        p.remove("churn")
            .write("churn", "a file now")
            .remove("churn");
    };
    beside(&[&churn], || (0..25).for_each(|_| drop(p.ok("create"))));
    p.ok("create");
    p.git("add -A");
    assert_eq!(
        p.git("rev-parse refs/checkpoints/s^{tree}"),
        p.git("write-tree")
    );
    p.fsck();
}

#[test]
fn a_damaged_state_directory_costs_only_time() {
    let p = Project::new();
    p.ok("create");
    for round in 0..12 {
        for name in ["stat-cache", "state.json"] {
            let path = p.dir.join(".git/checkpoint").join(name);
            let mut bytes = std::fs::read(&path).unwrap();
            let at = bytes.len() * round / 12;
            if round % 2 == 0 {
                bytes.truncate(at)
            } else {
                bytes[at] ^= 0x55
            }
            std::fs::write(path, bytes).unwrap();
        }
        assert_eq!(
            p.write("src/b.txt", round.to_string()).json("create")["files_changed"],
            serde_json::json!(["src/b.txt"])
        );
    }
}

#[test]
fn another_programs_lock_is_respected() {
    let p = Project::new();
    p.ok("create");
    p.write(".git/refs/checkpoints/s.lock", "")
        .write("a.txt", "2");
    has(&p.refused("create"), "another program holds");
    p.remove(".git/refs/checkpoints/s.lock").ok("create");
    assert_eq!(p.ids("list"), ["s@2", "s@1"]);
}
