//! How much the tests do. Plain `cargo test` runs a sample of what is repetitive, and `.ci/run` more of it.

/// Whether `GIT_CHECKPOINT_FULL_TESTS` asks for the larger counts.
pub fn is_full_run() -> bool {
    std::env::var_os("GIT_CHECKPOINT_FULL_TESTS").is_some_and(|value| !value.is_empty())
}

/// Chooses a count by the kind of run.
pub fn quick_or_full<T>(quick: T, full: T) -> T {
    if is_full_run() { full } else { quick }
}
