//! What a state's lists hold for a ref, a staged path and an ignored one.

use anyhow::Result;
use gix::object::Kind;
use gix::objs::TagRefIter;
use serde::{Deserialize, Serialize};

use super::section::{Kept, Value};
use crate::git::staged::Stage;
use crate::git::{Objects, Repo};
use crate::model::BlobId;
use crate::model::json::is_default;

const MAX_TAG_SIZE: u64 = 1 << 20;

/// What a branch or a tag names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub id: BlobId,
    /// `git branch -D` deletes this setting along with the branch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upstream: Option<Upstream>,
    /// The tag object that `id` is, if it is one, and any that this names in turn.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: Vec<Annotation>,
}

impl Target {
    pub fn new(id: BlobId) -> Self {
        Self {
            id,
            upstream: None,
            annotations: Vec::new(),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub remote: String,
    pub merge: String,
}

/// The bytes of a tag object.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Annotation {
    Text(String),
    Bytes(Vec<u8>),
}

impl Annotation {
    fn new(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(text),
            Err(error) => Self::Bytes(error.into_bytes()),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Bytes(bytes) => bytes.clone(),
        }
    }
}

impl Value for Target {
    /// A ref whose object is missing or damaged keeps nothing, and must not stop the others from being saved.
    fn complete(&mut self, repo: &Repo, kept: &mut Kept) -> Result<()> {
        let mut id = self.id.0;
        while repo.contains(id)
            && let Ok(header) = repo.header(id)
        {
            if header.kind != Kind::Tag {
                kept.add(header.kind, id);
                break;
            }
            let Ok(data) = repo.read_at_most(id, Kind::Tag, MAX_TAG_SIZE) else {
                break;
            };
            let Ok(target) = TagRefIter::from_bytes(&data, repo.hash()).target_id() else {
                break;
            };
            self.annotations.push(Annotation::new(data));
            id = target;
        }
        Ok(())
    }

    fn strip(&mut self) {
        self.annotations.clear();
    }
}

impl Value for Vec<Stage> {
    /// A partial clone may lack a blob that is staged.
    fn complete(&mut self, repo: &Repo, kept: &mut Kept) -> Result<()> {
        for entry in self {
            if entry.has_blob() && repo.contains(entry.id.0) {
                kept.add(Kind::Blob, entry.id.0);
            }
        }
        Ok(())
    }
}

/// Of an ignored path, only the name is kept.
#[derive(Serialize, Deserialize)]
pub struct Ignored;

impl Value for Ignored {
    fn complete(&mut self, _repo: &Repo, _kept: &mut Kept) -> Result<()> {
        Ok(())
    }
}
