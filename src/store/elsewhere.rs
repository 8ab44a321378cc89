//! The other working trees that a session's agent has worked in. Each has a session of its own for that.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::Name;
use crate::platform::disk;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub root: PathBuf,
    pub session: Name,
}

impl Place {
    pub fn of(repo: &Repo, session: &Name) -> Self {
        Self {
            root: repo.root().to_owned(),
            session: session.clone(),
        }
    }
}

pub fn list(repo: &Repo, session: &Name) -> Vec<Place> {
    let json = fs::read(repo.paths().other_places(session)).unwrap_or_default();
    serde_json::from_slice(&json).unwrap_or_default()
}

pub fn add(repo: &Repo, session: &Name, place: Place) -> Result<()> {
    let mut places = list(repo, session);
    if !places.contains(&place) {
        places.push(place);
        disk::replace_cache(
            &repo.paths().other_places(session),
            &serde_json::to_vec(&places)?,
        );
    }
    Ok(())
}
