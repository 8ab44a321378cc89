//! The coverage-guided fuzzer. `.ci/fuzz` builds and runs it, in a scratch repository.

#![no_main]

use git_checkpoint::fuzzing::{Fuzzer, Target};

fn chosen_target() -> Target {
    let name = std::env::var("GIT_CHECKPOINT_FUZZ").expect("GIT_CHECKPOINT_FUZZ is not set");
    let found = Target::ALL.into_iter().find(|target| target.name() == name);
    found.expect("GIT_CHECKPOINT_FUZZ names no target")
}

thread_local! {
    static FUZZER: Fuzzer = Fuzzer::open(".".as_ref()).expect("this is not a repository");
    static TARGET: Target = chosen_target();
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let target = TARGET.with(|target| *target);
    // A refusal is a right answer. A find is a panic, a hang or too much memory.
    let _ = FUZZER.with(|fuzzer| fuzzer.run(target, input));
});
