//! A seeded model test: random sequences of every command and of real git, in three clones of one remote.
//!
//! After each step, whatever a command has replaced or saved must come back by a documented command, unless the user
//! has asked for its loss. `steps` chooses the steps, `run` takes and judges them, and `ledger` has what is owed.
//! `git_view` says what an undo must do to git's own state.
//!
//! `GIT_CHECKPOINT_MODEL_SEED=7`, or `=100..200`, runs only those seeds. A failure prints its steps as a shell script.

mod agent;
mod catalog;
mod dice;
mod git_lines;
mod git_view;
mod ledger;
mod replacement;
mod run;
mod shell;
mod snapshot;
mod step;
mod steps;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use crate::support::*;
use run::Model;

const SEED_VARIABLE: &str = "GIT_CHECKPOINT_MODEL_SEED";
/// The seeds of a plain `cargo test`. They take fewer steps.
const QUICK_SEEDS: u64 = 3;
const ALL_SEEDS: u64 = 24;

fn step_count(seed: u64) -> usize {
    if seed < QUICK_SEEDS { 6 } else { 40 }
}

fn seeds() -> Range<u64> {
    let Ok(chosen) = std::env::var(SEED_VARIABLE) else {
        return 0..quick_or_full(QUICK_SEEDS, ALL_SEEDS);
    };
    let number = |text: &str| text.parse::<u64>().expect(SEED_VARIABLE);
    match chosen.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&chosen)..number(&chosen) + 1,
    }
}

#[derive(Default)]
struct Results {
    failures: Vec<String>,
    /// How often each command has succeeded, and each kind of check has passed.
    tally: BTreeMap<String, usize>,
}

fn run_seed(seed: u64, results: &Mutex<Results>) {
    let mut model = Model::new(seed);
    let outcome = model.run(step_count(seed));
    let mut results = results.lock().unwrap();
    if let Err(fault) = outcome {
        let script = model.script();
        let failure = format!("{SEED_VARIABLE}={seed}: {fault}\n\n{script}\n# end of seed {seed}");
        results.failures.push(failure);
    }
    for (name, count) in model.tally() {
        *results.tally.entry(name).or_default() += count;
    }
}

#[test]
fn nothing_is_lost_in_random_sequences_of_commands() {
    let waiting = Mutex::new(seeds());
    let next_seed = || waiting.lock().unwrap().next();
    let results = Mutex::new(Results::default());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    run_seed(seed, &results);
                }
            });
        }
    });

    let results = results.into_inner().unwrap();
    println!("{:?}", results.tally);
    assert!(
        results.failures.is_empty(),
        "{}",
        results.failures.join("\n\n")
    );
    // A change that made a command always refuse would otherwise pass.
    if is_full_run() && std::env::var_os(SEED_VARIABLE).is_none() {
        for command in steps::COMMANDS.split_whitespace() {
            assert!(
                results.tally.contains_key(command),
                "no {command} succeeded"
            );
        }
    }
}
