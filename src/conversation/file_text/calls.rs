//! Remembering the calls that work on wanted files, since their results come in later records.

use xxhash_rust::xxh3::xxh3_64;

use super::scope::{Extent, Scope};
use crate::model::conversation::FileCall;

/// A result follows its call closely, but an agent may write it again later, so a call outlasts its result.
const REMEMBERED_CALLS: usize = 100;

struct Call {
    /// A hash, which bounds the size of a note whatever the ids are.
    id: String,
    scope: Scope,
    /// It was made in the record that is being read.
    is_new: bool,
}

/// Oldest first.
#[derive(Default)]
pub struct Calls(Vec<Call>);

impl Calls {
    pub fn from_stored(stored: &[FileCall]) -> Self {
        let mut calls = Vec::new();
        for call in stored.iter().take(REMEMBERED_CALLS) {
            let extent = if call.whole {
                Extent::Everything
            } else {
                Extent::Assignments
            };
            calls.push(Call {
                id: call.id.clone(),
                scope: Scope {
                    paths: [].into(),
                    extent,
                },
                is_new: false,
            });
        }
        Self(calls)
    }

    pub fn to_stored(&self) -> Vec<FileCall> {
        let stored = self.0.iter().map(|call| FileCall {
            id: call.id.clone(),
            whole: call.scope.extent == Extent::Everything,
        });
        stored.collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn start_record(&mut self) {
        for call in &mut self.0 {
            call.is_new = false;
        }
    }

    /// Some harnesses give every call the same id, or none. So a call replaces those of earlier records with its id.
    pub(super) fn add(&mut self, id: &str, scope: Option<&Scope>) {
        let id = hash(id);
        self.0.retain(|call| call.is_new || call.id != id);
        let Some(scope) = scope else {
            return;
        };
        if self.0.len() == REMEMBERED_CALLS {
            self.0.remove(0);
        }
        self.0.push(Call {
            id,
            scope: scope.clone(),
            is_new: true,
        });
    }

    pub(super) fn scope_of(&self, id: &str) -> Option<Scope> {
        let id = hash(id);
        let call = self.0.iter().find(|call| call.id == id)?;
        Some(call.scope.clone())
    }
}

fn hash(id: &str) -> String {
    format!("{:016x}", xxh3_64(id.as_bytes()))
}
