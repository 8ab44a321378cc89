//! The fuzzer's seeds and finds, without the fuzzer.

use std::fs;
use std::path::{Path, PathBuf};

use git_checkpoint::fuzzing::{Fuzzer, Target};

use crate::support::*;

fn inputs(kind: &str, target: Target) -> Vec<PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz");
    match fs::read_dir(directory.join(kind).join(target.name())) {
        Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
        Err(_) => Vec::new(),
    }
}

#[test]
fn every_seed_is_accepted_so_that_the_fuzzer_starts_inside_the_parser() {
    let p = Project::new();
    let fuzzer = Fuzzer::open(&p.dir).unwrap();
    for target in Target::ALL {
        let seeds = inputs("seeds", target);
        assert!(!seeds.is_empty(), "{target:?} has no seeds");
        for seed in seeds {
            let result = fuzzer.run(target, &fs::read(&seed).unwrap());
            assert!(result.is_ok(), "{}: {result:?}", seed.display());
        }
    }
}

#[test]
fn no_find_breaks_its_parser_again() {
    let p = Project::new();
    let fuzzer = Fuzzer::open(&p.dir).unwrap();
    let mut tried = 0;
    for target in Target::ALL {
        for find in inputs("finds", target) {
            // The target makes the assertions, and a refusal is a right answer.
            let result = fuzzer.run(target, &fs::read(&find).unwrap());
            println!("{}: {result:?}", find.display());
            tried += 1;
        }
    }
    assert!(tried > 0);
}
