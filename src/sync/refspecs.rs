//! The fetch refspecs by which plain `git fetch` brings a remote's sessions.

use anyhow::{Result, bail};

use crate::git::{ConfigEntry, Repo, refs};
use crate::model::{Error, ErrorKind};
use crate::settings;
use crate::store::encrypted::{ENCRYPTED, MARKS};
use crate::store::{NOTES, SESSIONS, TRACKING, ciphertext_prefix};

/// The refspecs that copy all sessions of `remote`, and their notes, to its tracking refs.
pub fn of_remote(remote: &str) -> [String; 2] {
    [
        format!("+{SESSIONS}*:{TRACKING}{remote}/sessions/*"),
        format!("+{NOTES}*:{TRACKING}{remote}/notes/*"),
    ]
}

/// The refspec that copies the ciphertext of the remote's encrypted sessions.
fn of_encrypted(remote: &str) -> String {
    format!("+{ENCRYPTED}*:{}*", ciphertext_prefix(remote))
}

/// Where a fetch puts the remote's marks, until they have been adopted.
pub fn fetched_marks_prefix(remote: &str) -> String {
    format!("{TRACKING}{remote}/private/")
}

fn of_marks(remote: &str) -> String {
    format!("+{MARKS}*:{}*", fetched_marks_prefix(remote))
}

/// All that there is to fetch from a remote that is not known to have encrypted sessions.
pub fn for_first_fetch(remote: &str) -> Vec<String> {
    let mut refspecs = of_remote(remote).to_vec();
    refspecs.extend([of_encrypted(remote), of_marks(remote)]);
    refspecs
}

/// After a clone with `for_first_fetch`, leaves only the refspecs that every enabled remote has.
pub fn end_first_fetch(repo: &Repo, remote: &str) -> Result<()> {
    for refspec in [of_encrypted(remote), of_marks(remote)] {
        repo.config_file().remove(&fetch_key(remote), &refspec)?;
    }
    Ok(())
}

/// Makes plain `git fetch` bring ciphertext too, if it brings sessions. Call it for a remote that has some.
pub fn add_encrypted_if_enabled(repo: &Repo, remote: &str) -> Result<()> {
    let key = fetch_key(remote);
    let refspecs = repo.config().list(&key);
    let [of_sessions, _] = of_remote(remote);
    if refspecs.contains(&of_sessions) && !refspecs.contains(&of_encrypted(remote)) {
        repo.config_file().add(&key, &of_encrypted(remote))?;
    }
    Ok(())
}

/// Gives `remote` our refspecs. Returns whether anything changed.
pub fn enable_remote(repo: &Repo, remote: &str) -> Result<bool> {
    let renamed = follow_renames(repo)?;
    let added = add_refspecs(repo, remote)?;
    Ok(added || renamed.iter().any(|other| other == remote))
}

/// With no refspec, `git pull REMOTE` merges the remote's HEAD. With only ours, it would have nothing to merge.
pub fn check_has_own_refspec(repo: &Repo, remote: &str) -> Result<()> {
    let refspecs = repo.config().list(&fetch_key(remote));
    if !repo.has_workdir() || refspecs.iter().any(|refspec| !is_ours(refspec)) {
        return Ok(());
    }
    let message =
        format!("{remote} has no fetch refspec, and 'git pull {remote}' would fail with only ours");
    let hint = format!("give it one with \"git remote set-branches {remote} '*'\"");
    bail!(Error::new(ErrorKind::Unsupported, message).hint(hint))
}

fn add_refspecs(repo: &Repo, remote: &str) -> Result<bool> {
    let mut changed = false;
    let mut refspecs = of_remote(remote).to_vec();
    let has_ciphertext = !refs::names_below(repo, &ciphertext_prefix(remote))?.is_empty();
    if has_ciphertext || settings::ENCRYPT.get(repo)? {
        refspecs.push(of_encrypted(remote));
    }
    for refspec in refspecs {
        changed |= repo.config_file().add(&fetch_key(remote), &refspec)?;
    }
    Ok(changed)
}

/// Points the refspecs of each remote that has been renamed at its new name, and returns those remotes.
///
/// Otherwise it would share its tracking refs with the next remote to get the old name.
pub fn follow_renames(repo: &Repo) -> Result<Vec<String>> {
    let mut renamed = Vec::new();
    for remote in repo.remotes() {
        let key = fetch_key(&remote);
        let mut removed_any = false;
        for refspec in repo.config().list(&key) {
            if is_stale(&refspec, &remote) {
                removed_any |= repo.config_file().remove(&key, &refspec)?;
            }
        }
        if removed_any {
            add_refspecs(repo, &remote)?;
            renamed.push(remote);
        }
    }
    Ok(renamed)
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

fn fetch_key(remote: &str) -> String {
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
    [SESSIONS, NOTES, ENCRYPTED]
        .iter()
        .any(|source| refspec.starts_with(&format!("+{source}*:{TRACKING}")))
}

/// Whether the refspec is ours, but writes to the tracking refs of another name than `remote`.
fn is_stale(refspec: &str, remote: &str) -> bool {
    is_ours(refspec)
        && !for_first_fetch(remote)
            .iter()
            .any(|wanted| wanted == refspec)
}
