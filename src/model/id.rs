//! Identifiers that are stored in trailers and notes.

use std::fmt;

use gix::ObjectId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A random id that survives the rewriting of a session, or a digest. Always 32 hex digits, so it is safe in a path.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Uid(pub u128);

impl Uid {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().as_u128())
    }

    pub fn parse(text: &str) -> Option<Self> {
        if text.len() != 32 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        u128::from_str_radix(text, 16).ok().map(Self)
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl TryFrom<String> for Uid {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("an id must be 32 hex digits")
    }
}

impl From<Uid> for String {
    fn from(id: Uid) -> Self {
        id.to_string()
    }
}

/// A git object id as JSON holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct BlobId(pub ObjectId);

impl TryFrom<String> for BlobId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        parse_object_id(&text).map(Self).ok_or("not an object id")
    }
}

impl From<BlobId> for String {
    fn from(id: BlobId) -> Self {
        id.0.to_string()
    }
}

pub fn parse_object_id(hex: impl AsRef<[u8]>) -> Option<ObjectId> {
    ObjectId::from_hex(hex.as_ref()).ok()
}

/// The abbreviation that messages show.
pub fn short(id: ObjectId) -> String {
    id.to_hex_with_len(7).to_string()
}
