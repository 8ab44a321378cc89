//! The program's log of its changes to the disk, which `src/platform/faults.rs` writes.

use std::path::{Path, PathBuf};

pub struct Step {
    pub number: usize,
    pub action: Action,
}

pub enum Action {
    /// A file was made, or was appended to.
    Write(PathBuf),
    /// Outermost first.
    MakeDirectories(Vec<PathBuf>),
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    Remove(PathBuf),
    /// Of a file's content, or of a directory's names.
    Flush(PathBuf),
    FlushEverything,
    /// It failed, or a power cut is not taken to affect it.
    Other,
}

/// A program that was stopped before its first step leaves no log.
pub fn read(path: &Path) -> Vec<Step> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.lines().map(parse).collect()
}

fn parse(line: &str) -> Step {
    let mut fields = line.split('\t');
    let number = fields.next().unwrap().parse().unwrap();
    let name = fields.next().unwrap();
    let paths: Vec<PathBuf> = fields.map(PathBuf::from).collect();
    let action = match (name, &paths[..]) {
        ("create" | "append to", [path]) => Action::Write(path.clone()),
        ("create the directory", _) => Action::MakeDirectories(paths),
        ("link", [from, to]) => Action::Link {
            from: from.clone(),
            to: to.clone(),
        },
        ("move", [from, to]) => Action::Rename {
            from: from.clone(),
            to: to.clone(),
        },
        ("remove" | "remove the directory", [path]) => Action::Remove(path.clone()),
        ("flush", [path]) => Action::Flush(path.clone()),
        ("flush the filesystem of", _) => Action::FlushEverything,
        ("write" | "have git change" | "create the link" | "set the mode of" | "failed", _) => {
            Action::Other
        }
        // To pass over it would weaken the power cut without anyone noticing.
        _ => panic!("the power cut has no model of this step: {line}"),
    };
    Step { number, action }
}
