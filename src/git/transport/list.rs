//! Asking a remote for its refs.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::endpoint::{Addressed, Endpoint};
use super::run::{failure_text, run};
use crate::git::repo::Repo;
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind};

/// The refs that `endpoint` advertises now.
pub fn remote_refs(repo: &Repo, endpoint: &Endpoint) -> Result<BTreeMap<String, ObjectId>> {
    let Addressed { git, name } = endpoint.to_read(repo, repo.git());
    let git = git.args(["ls-remote", "--refs", "--", name]);
    let output = run(git, repo.observer.as_ref())?;
    if !output.status.success() {
        bail!(unreachable(endpoint, &failure_text(&output)));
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

/// The error for an endpoint that cannot be reached. `said` is what git said.
pub(super) fn unreachable(endpoint: &Endpoint, said: &str) -> Error {
    let message = format!("cannot reach '{endpoint}': {said}");
    let location = endpoint.location();
    Error::new(ErrorKind::Remote, message).hint(format!(
        "check that 'git ls-remote {location}' works, then run the command again"
    ))
}
