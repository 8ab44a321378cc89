//! The working tree, as one side of a comparison.

use std::rc::Rc;

use anyhow::Result;

use super::access::Access;
use super::capture::capture_quickly;
use super::preview::Preview;
use super::workspace::Workspace;
use crate::git::Repo;
use crate::model::Name;
use crate::store::compare::{Scanned, Side};

/// The working tree, as a checkpoint of `session` would have it. Nothing is stored.
pub fn working_tree(repo: Rc<Repo>, session: &Name) -> Result<Scanned> {
    let workspace = Workspace {
        repo,
        requested: Some(session.to_string()),
        settings_paths: None,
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
