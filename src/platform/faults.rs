//! Fault injection for the tests. It is not compiled into release builds.
//!
//! `GIT_CHECKPOINT_FAULT=fail:N`, `kill:N` or `interrupt:N` strikes at the Nth change to the disk, and
//! `GIT_CHECKPOINT_FAULT_LOG` names a file that gets one line for each change that is let through.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use signal_hook::low_level::raise;

pub fn step<T>(
    action: &str,
    paths: &[&Path],
    work: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    static STEPS: Mutex<u64> = Mutex::new(0);
    let Some(log) = std::env::var_os("GIT_CHECKPOINT_FAULT_LOG") else {
        return work();
    };
    // Held during the work, so that the log is the true order of events across threads.
    let mut steps = STEPS
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner);
    *steps += 1;
    let fault = std::env::var("GIT_CHECKPOINT_FAULT").unwrap_or_default();
    match fault.strip_suffix(&format!(":{steps}")) {
        Some("fail") => return Err(io::ErrorKind::StorageFull.into()),
        Some("kill") => signal_hook::low_level::exit(137),
        Some("interrupt") => raise(signal_hook::consts::SIGINT)?,
        _ => {}
    }
    let result = work();
    let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let line = format!(
        "{}\t{}\n",
        if result.is_ok() { action } else { "failed" },
        paths.join("\t")
    );
    std::fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(log)?
        .write_all(line.as_bytes())?;
    result
}
