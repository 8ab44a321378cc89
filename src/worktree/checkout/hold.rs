//! Finding the ignored paths that a restore may expose by changing an ignore file. See "Held paths" in `scan`.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::plan::Plan;
use crate::model::RepoPath;
use crate::platform::Directory;
use crate::worktree::rules::IGNORE_FILE;
use crate::worktree::scan::Scanner;

pub fn paths_to_hold(root: &Directory, scanner: &Scanner, plan: &Plan) -> Result<Vec<RepoPath>> {
    let with_new_rules: Vec<RepoPath> = plan
        .steps
        .keys()
        .filter(|path| path.name() == IGNORE_FILE)
        .map(RepoPath::parent)
        .collect();
    if with_new_rules.is_empty() {
        return Ok(Vec::new());
    }
    let mut pending = scanner.ignored_paths();
    pending.retain(|path| {
        with_new_rules
            .iter()
            .any(|directory| path.is_within(directory))
    });

    let above_written: HashSet<&[u8]> = plan.written().flat_map(RepoPath::ancestors).collect();
    let mut to_hold = Vec::new();
    while let Some(path) = pending.pop() {
        if plan.rescues.contains_key(&path) || plan.vacated.contains(&path) {
            continue;
        }
        if !above_written.contains(path.as_bytes()) {
            to_hold.push(path);
            continue;
        }
        // Holding the whole directory would hide the files that are restored into it, so hold what it has now.
        let names = root
            .open_below(path.as_bytes())
            .and_then(|opened| opened.names())
            .with_context(|| format!("cannot read '{path}'"))?;
        pending.extend(names.iter().map(|name| path.join(name)));
    }
    Ok(to_hold)
}
