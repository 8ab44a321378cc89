//! The fetch refspecs by which plain `git fetch` brings a remote's sessions.

use anyhow::Result;

use crate::git::{ConfigEntry, Repo};
use crate::store::{NOTES, SESSIONS, TRACKING};

/// The refspecs that copy all sessions of `remote`, and their notes, to its tracking refs.
pub fn of_remote(remote: &str) -> [String; 2] {
    [
        format!("+{SESSIONS}*:{TRACKING}{remote}/sessions/*"),
        format!("+{NOTES}*:{TRACKING}{remote}/notes/*"),
    ]
}

/// Gives `remote` our refspecs, in place of any from an earlier name. Returns whether anything changed.
pub fn enable_remote(repo: &Repo, remote: &str) -> Result<bool> {
    let file = repo.config_file();
    let key = fetch_key(remote);
    let mut changed = false;
    for entry in our_entries(repo)? {
        if entry.key == key && is_stale(&entry.value, remote) {
            changed |= file.remove(&key, &entry.value)?;
        }
    }
    for refspec in of_remote(remote) {
        changed |= file.add(&key, &refspec)?;
    }
    Ok(changed)
}

/// Points the refspecs of a remote that has been renamed at its new name.
pub fn follow_rename(repo: &Repo, remote: &str) -> Result<()> {
    let refspecs = repo.config().list(&fetch_key(remote));
    if refspecs.iter().any(|refspec| is_stale(refspec, remote)) {
        enable_remote(repo, remote)?;
    }
    Ok(())
}

/// Removes our refspecs from one remote, or from all, and returns the remotes that had them.
pub fn disable_remotes(repo: &Repo, only: Option<&str>) -> Result<Vec<String>> {
    let mut remotes = Vec::new();
    for entry in our_entries(repo)? {
        let remote = remote_in_key(&entry.key).unwrap_or_default();
        if only.is_none_or(|only| only == remote) {
            repo.config_file().remove(&entry.key, &entry.value)?;
            remotes.push(remote.to_owned());
        }
    }
    remotes.dedup();
    Ok(remotes)
}

pub(super) fn fetch_key(remote: &str) -> String {
    format!("remote.{remote}.fetch")
}

fn remote_in_key(key: &str) -> Option<&str> {
    key.strip_prefix("remote.")?.strip_suffix(".fetch")
}

/// Our refspecs in the repository's own configuration file, for every remote.
fn our_entries(repo: &Repo) -> Result<Vec<ConfigEntry>> {
    let mut entries = repo.config_file().matching(r"^remote\..*\.fetch$")?;
    entries.retain(|entry| is_ours(&entry.value));
    Ok(entries)
}

fn is_ours(refspec: &str) -> bool {
    [SESSIONS, NOTES]
        .iter()
        .any(|source| refspec.starts_with(&format!("+{source}*:{TRACKING}")))
}

/// Whether the refspec is ours, but writes to the tracking refs of another name than `remote`.
fn is_stale(refspec: &str, remote: &str) -> bool {
    is_ours(refspec) && !of_remote(remote).iter().any(|wanted| wanted == refspec)
}
