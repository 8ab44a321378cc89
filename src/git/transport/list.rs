//! Asking a remote for its refs.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::run::{failure_text, run};
use crate::git::repo::Repo;
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind};

/// The refs of the repository that a push to `remote` goes to, which need not be the one that is fetched from.
pub fn remote_refs(repo: &Repo, remote: &str) -> Result<BTreeMap<String, ObjectId>> {
    let fetch_url = repo.git().args(["remote", "get-url", "--", remote]);
    let push_url = push_url(repo, remote)?;
    // By its name if possible, so that the remote's other settings apply.
    let destination = if push_url == fetch_url.text()? {
        remote
    } else {
        &push_url
    };

    let git = repo.git().args(["ls-remote", "--refs", "--", destination]);
    let output = run(git, repo.observer.as_ref())?;
    if !output.status.success() {
        let message = format!("cannot reach '{remote}': {}", failure_text(&output));
        bail!(Error::new(ErrorKind::Remote, message).hint(check_connection(remote)));
    }
    let mut refs = BTreeMap::new();
    for line in output.stdout.lines() {
        if let Some((id, name)) = line.split_once_str("\t")
            && let Some(id) = parse_object_id(id)
        {
            refs.insert(name.to_str_lossy().into_owned(), id);
        }
    }
    Ok(refs)
}

/// The first URL that a push to `remote` goes to.
pub(super) fn push_url(repo: &Repo, remote: &str) -> Result<String> {
    let get_url = ["remote", "get-url", "--push", "--", remote];
    repo.git().args(get_url).text()
}

/// The next step when a remote cannot be reached.
pub(super) fn check_connection(remote: &str) -> String {
    format!("check that 'git ls-remote {remote}' works, then run the command again")
}
