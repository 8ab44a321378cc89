//! Patches as exact bytes, which `git apply` accepts.

use anyhow::Result;

use crate::service::Repository;
use crate::service::inspect::diff::{DiffRequest, PatchStyle, patch};

pub fn between(repository: &Repository, id: &str, other: Option<&str>) -> Result<Vec<u8>> {
    let mut request = request(id);
    request.other = other.map(str::to_owned);
    patch(repository, request)?.to_bytes()
}

pub fn to_worktree(repository: &Repository, id: &str) -> Result<Vec<u8>> {
    let mut request = request(id);
    request.worktree = true;
    patch(repository, request)?.to_bytes()
}

fn request(id: &str) -> DiffRequest {
    DiffRequest {
        id: Some(id.to_owned()),
        other: None,
        worktree: false,
        paths: Vec::new(),
        style: PatchStyle::Appliable,
        max_patch_size: None,
    }
}
