//! Short ways to name a session: the title that `rename` gave it, or the start of its name.
//!
//! These come last. A caller tries them only once it has found no other meaning for the text.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::address::{Address, SESSIONS, TRACKING};
use super::notes::Notes;
use super::tips::{Tip, read_tips};
use crate::git::Repo;
use crate::model::text::{listing, one_line};
use crate::model::{Error, ErrorKind, Name};

/// How much of the user's text an error repeats.
const QUOTED_LENGTH: usize = 80;
const MAX_LISTED: usize = 10;

/// The whole name of the session that `text` is short for. `None` if there is none, or if `text` is a whole name.
pub fn full_name(repo: &Repo, text: &str) -> Result<Option<String>> {
    let mut titled = Vec::new();
    let mut prefixed = Vec::new();
    let candidates = candidates(repo, text)?;
    if candidates.iter().any(|each| each.name() == each.typed) {
        return Ok(None);
    }
    for candidate in candidates.iter().filter(|each| !each.typed.is_empty()) {
        if candidate.has_title(repo) {
            titled.push(candidate);
        } else if candidate.name().starts_with(candidate.typed) {
            prefixed.push(candidate);
        }
    }

    let mut matches = titled;
    // Anyone can give a fetched session a title, so that must not take a prefix away from another session.
    if matches.iter().any(|each| each.is_local()) {
        matches.retain(|each| each.is_local());
    } else {
        matches.extend(prefixed);
    }
    let mut names: BTreeSet<String> = matches.iter().map(|each| each.full_name()).collect();
    if names.len() > 1 {
        let message = format!("'{}' is ambiguous", one_line(text, QUOTED_LENGTH));
        let hint = format!("write one of: {}", listing(names, MAX_LISTED));
        bail!(Error::new(ErrorKind::Ambiguous, message).hint(hint));
    }
    Ok(names.pop_first())
}

/// A session, and the part of the user's text that is compared with it.
struct Candidate<'a> {
    tip: Tip,
    typed: &'a str,
    /// The text began with the name of the session's remote.
    names_remote: bool,
}

impl Candidate<'_> {
    fn name(&self) -> &str {
        self.tip.address.name.as_str()
    }

    fn is_local(&self) -> bool {
        self.tip.address.remote.is_none()
    }

    fn full_name(&self) -> String {
        if self.names_remote {
            return self.tip.address.to_string();
        }
        self.name().to_owned()
    }

    fn has_title(&self, repo: &Repo) -> bool {
        let Ok(newest) = &self.tip.checkpoint else {
            return false;
        };
        Notes::of(repo, newest).is_ok_and(|note| note.title() == Some(self.typed))
    }
}

/// Damaged sessions are among them, so that a prefix of one is not taken for another's.
fn candidates<'a>(repo: &Repo, text: &'a str) -> Result<Vec<Candidate<'a>>> {
    let mut tips = read_tips(repo, SESSIONS)?;
    let local_names: BTreeSet<Name> = tips.iter().map(|tip| tip.address.name.clone()).collect();
    tips.extend(read_tips(repo, TRACKING)?);

    let mut candidates = Vec::new();
    for tip in tips {
        let rest = after_remote(&tip.address, text);
        let is_copy = tip.address.remote.is_some() && local_names.contains(&tip.address.name);
        if rest.is_some() || !is_copy {
            candidates.push(Candidate {
                tip,
                typed: rest.unwrap_or(text),
                names_remote: rest.is_some(),
            });
        }
    }
    Ok(candidates)
}

fn after_remote<'a>(address: &Address, text: &'a str) -> Option<&'a str> {
    text.strip_prefix(address.remote.as_deref()?)?
        .strip_prefix('/')
}
