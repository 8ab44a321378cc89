//! Finding the released binary.

use crate::support::*;

/// The same project, in which `git checkpoint` is the released program.
pub fn released(p: &Project) -> Project {
    let path = std::env::var_os("GIT_CHECKPOINT_RELEASED").expect("run this through .ci/released");
    let binary = std::fs::canonicalize(path).expect("GIT_CHECKPOINT_RELEASED names no file");
    p.with_binary(&binary)
}
