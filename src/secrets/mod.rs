//! Recognising credentials, for redaction and for the check before a push.

mod assignment;
mod redact;
mod redacted;
mod rules;
pub mod scan;

use std::cell::OnceCell;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};

use crate::git::Repo;
use crate::model::refuse;
pub use redact::{Redactor, is_signed_reasoning};
pub use redacted::{Redacted, RedactedJson, RedactedText};
use rules::RULES;

#[derive(Debug, PartialEq)]
pub struct Finding {
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// A pattern is compiled only once its keyword turns up, since compiling costs more than a checkpoint does.
pub struct Detector {
    keywords: OnceCell<Option<(AhoCorasick, Vec<usize>)>>,
    compiled: Vec<OnceCell<Option<Regex>>>,
    custom: Vec<Regex>,
    allowed: Vec<Regex>,
}

impl Detector {
    pub fn configured(repo: &Repo) -> Result<Self> {
        let patterns = |key: &str| -> Result<Vec<Regex>> {
            let invalid = |error| {
                refuse(format!(
                    "a value of {key} is not a regular expression: {error}"
                ))
                .hint(format!(
                    "'git config --show-origin --get-all {key}' shows where it is set"
                ))
            };
            repo.config_list(key)
                .iter()
                .map(|pattern| Ok(Regex::new(pattern).map_err(invalid)?))
                .collect()
        };
        Ok(Self::new(
            patterns("checkpoint.secretPattern")?,
            patterns("checkpoint.secretAllow")?,
        ))
    }

    fn new(custom: Vec<Regex>, allowed: Vec<Regex>) -> Self {
        Self {
            keywords: OnceCell::new(),
            compiled: RULES.iter().map(|_| OnceCell::new()).collect(),
            custom,
            allowed,
        }
    }

    /// A bit for each rule that has a keyword in `text`.
    fn triggered(&self, text: &[u8]) -> u64 {
        let built = self.keywords.get_or_init(|| {
            let pairs = RULES
                .iter()
                .enumerate()
                .flat_map(|(at, rule)| rule.keywords.iter().map(move |word| (word, at)));
            let (words, owners): (Vec<&&str>, Vec<usize>) = pairs.unzip();
            let mut builder = AhoCorasick::builder();
            builder
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::ContiguousNFA));
            Some((builder.build(words).ok()?, owners))
        });
        let Some((keywords, owners)) = built else {
            return u64::MAX;
        };
        let mut triggered = 0;
        for found in keywords.find_overlapping_iter(text) {
            let at = owners[found.pattern()];
            if triggered & 1 << at == 0 && (RULES[at].promising)(text, found.range()) {
                triggered |= 1 << at;
            }
        }
        triggered
    }

    /// The credentials in `text`, in order and not overlapping.
    pub fn find(&self, text: &[u8]) -> Vec<Finding> {
        let (mut found, triggered) = (Vec::new(), self.triggered(text));
        for (at, rule) in RULES
            .iter()
            .enumerate()
            .filter(|(at, _)| triggered & 1 << at != 0)
        {
            let compile = || RegexBuilder::new(rule.pattern).unicode(false).build().ok();
            for captures in self.compiled[at]
                .get_or_init(compile)
                .iter()
                .flat_map(|regex| regex.captures_iter(text))
            {
                found.extend((rule.locate)(text, &captures).map(|range| Finding {
                    kind: rule.kind,
                    range,
                }));
            }
        }
        for captures in self
            .custom
            .iter()
            .flat_map(|regex| regex.captures_iter(text))
        {
            let secret = captures.get(1).unwrap_or(captures.get_match());
            found.extend((!secret.is_empty()).then(|| Finding {
                kind: "custom",
                range: secret.range(),
            }));
        }
        found.retain(|finding| !self.is_allowed(&text[finding.range.clone()]));
        // A stable sort, so that of two rules that agree, the more specific one, listed first, names the kind.
        found.sort_by_key(|finding| finding.range.start);
        found.dedup_by(|later, earlier| {
            let overlaps = later.range.start < earlier.range.end;
            if overlaps {
                earlier.range.end = earlier.range.end.max(later.range.end);
            }
            overlaps
        });
        found
    }

    fn is_allowed(&self, secret: &[u8]) -> bool {
        self.allowed.iter().any(|regex| regex.is_match(secret))
    }
}

#[cfg(test)]
mod tests;
