//! The two sides between which a change lies.

use std::rc::Rc;

use anyhow::Result;

use super::access::Access;
use super::capture::capture_quickly;
use super::preview::Preview;
use super::workspace::Workspace;
use crate::git::Repo;
use crate::model::{Checkpoint, Name};
use crate::store::compare::{Scanned, Side, Sides};
use crate::timeline::turns;

/// The sides of the change that `checkpoint` made. The end of a turn stands for the whole turn.
pub fn sides_of(repo: &Repo, checkpoint: &Checkpoint) -> Result<Sides> {
    let before = turns::state_before(repo, checkpoint)?;
    Ok(Sides::between(repo, before.as_ref(), checkpoint))
}

/// The working tree, as a checkpoint of `session` would have it. Nothing is stored.
pub fn working_tree(repo: Rc<Repo>, session: &Name) -> Result<Scanned> {
    let workspace = Workspace {
        repo,
        requested: Some(session.to_string()),
    };
    let mut preview = Preview::new(&workspace)?;
    let session = preview.current_session()?;
    let present = capture_quickly(&mut preview, &session)?;
    Ok(Scanned {
        side: Side::on_disk(
            present.files.tree,
            present.details,
            &present.links,
            working_tree,
        ),
        objects: preview.into_objects(),
    })
}
