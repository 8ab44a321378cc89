//! The user's name and address, from where git takes them.

use std::env;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::BString;
use gix::object::Kind;

use super::objects::Objects;
use super::repo::Repo;
use crate::model::identity::{Identity, Person};

/// Who `git commit` would name. Unlike git, it guesses nothing from the login or the host's name.
pub fn of_user(repo: &Repo) -> Identity {
    Identity {
        author: person(repo, "author"),
        committer: person(repo, "committer"),
    }
}

pub fn of_commit(repo: &Repo, commit: ObjectId) -> Result<Identity> {
    let data = repo.read(commit, Kind::Commit)?;
    Ok(Identity::of_commit(&data, repo.hash()))
}

fn person(repo: &Repo, role: &str) -> Person {
    let names = candidates(repo, role, "name");
    let mut emails = candidates(repo, role, "email");
    if repo.gix.config_snapshot().boolean("user.useConfigOnly") != Some(true) {
        emails.extend(env::var("EMAIL").map(BString::from));
    }
    Person::from_candidates(&names, &emails)
}

/// gix has read `GIT_AUTHOR_NAME` and the like into the keys of the role.
fn candidates(repo: &Repo, role: &str, field: &str) -> Vec<BString> {
    let config = repo.gix.config_snapshot();
    let keys = [format!("{role}.{field}"), format!("user.{field}")];
    let values = keys.iter().filter_map(|key| config.string(key.as_str()));
    values.collect()
}
