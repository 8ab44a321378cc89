//! Looking at other processes. Only Linux tells, through `/proc`.

use std::fs;
use std::process::Child;

/// The positions of fields in `/proc/<pid>/stat`, counted from the one after the name.
const STATE_FIELD: usize = 0;
const PARENT_FIELD: usize = 1;
/// User and system time, of the process and of the children that it has waited for.
const TIME_FIELDS: std::ops::Range<usize> = 11..15;

struct Status {
    id: u32,
    parent: u32,
    is_stopped: bool,
    cpu_ticks: u64,
}

fn status_of(id: u32) -> Option<Status> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name is in brackets, and may hold any character.
    let (_, after_name) = stat.rsplit_once(')')?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    let mut cpu_ticks = 0;
    for time in fields.get(TIME_FIELDS)? {
        cpu_ticks += time.parse::<u64>().ok()?;
    }
    Some(Status {
        id,
        parent: fields[PARENT_FIELD].parse().ok()?,
        is_stopped: matches!(fields[STATE_FIELD], "T" | "t"),
        cpu_ticks,
    })
}

/// The process, followed by its descendants.
fn family_of(id: u32) -> Vec<Status> {
    let mut others = Vec::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Ok(other) = entry.file_name().to_string_lossy().parse() {
            others.extend(status_of(other));
        }
    }
    let mut family: Vec<Status> = others.extract_if(.., |other| other.id == id).collect();
    let mut visited = 0;
    while let Some(parent) = family.get(visited).map(|member| member.id) {
        family.extend(others.extract_if(.., |other| other.parent == parent));
        visited += 1;
    }
    family
}

/// Whether the process is known to have ended.
pub fn has_ended(id: u32) -> bool {
    cfg!(target_os = "linux") && status_of(id).is_none()
}

/// Whether the process is known to be suspended, as by Ctrl-Z or a debugger.
pub fn is_stopped(id: u32) -> bool {
    status_of(id).is_some_and(|status| status.is_stopped)
}

/// The processor time that the process and its descendants have used, in hundredths of a second. 0 if it is unknown.
pub fn cpu_ticks(id: u32) -> u64 {
    family_of(id).iter().map(|member| member.cpu_ticks).sum()
}

/// Kills `child`, and on Linux the processes that it has started.
pub fn kill_with_descendants(child: &mut Child) {
    kill_all(&family_of(child.id()));
    // It may have ended by itself.
    let _ = child.kill();
    let _ = child.wait();
}

/// Kills the processes that this one has started, on Linux.
pub fn kill_descendants() {
    let mut family = family_of(std::process::id());
    family.retain(|member| member.id != std::process::id());
    kill_all(&family);
}

#[cfg(target_os = "linux")]
fn kill_all(processes: &[Status]) {
    use rustix::process::{Pid, Signal, kill_process};
    for process in processes {
        if let Some(id) = Pid::from_raw(process.id as i32) {
            let _ = kill_process(id, Signal::KILL);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn kill_all(_processes: &[Status]) {}

/// The most memory that this process has had resident, in bytes. 0 if it is unknown.
pub fn own_memory() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
    kibibytes.unwrap_or(0) * 1024
}
