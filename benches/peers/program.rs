//! The builds that are measured: ours, and perhaps a baseline.

use std::path::PathBuf;
use std::sync::LazyLock;

/// The path of a build of git-checkpoint.
pub struct Program(pub PathBuf);

/// Ours comes first.
pub static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    let mut programs = vec![Program(env!("CARGO_BIN_EXE_git-checkpoint").into())];
    if let Some(baseline) = std::env::var_os("GIT_CHECKPOINT_BASELINE") {
        let path = std::fs::canonicalize(baseline).expect("GIT_CHECKPOINT_BASELINE names no file");
        programs.push(Program(path));
    }
    programs
});

pub fn has_baseline() -> bool {
    PROGRAMS.len() > 1
}

/// Prepares something for each program, in the order of `PROGRAMS`. They work side by side, so time nothing here.
pub fn for_each_program<T: Send>(prepare: impl Fn(&Program) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for program in PROGRAMS.iter() {
            threads.push(scope.spawn(|| prepare(program)));
        }
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}
