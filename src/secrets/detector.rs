//! Finding credentials in bytes, by the built-in rules and the user's own patterns.

use std::cell::OnceCell;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::Result;
use regex::bytes::Regex;

use super::rules::RULES;
use crate::git::Repo;
use crate::settings;

/// The kind of whatever a user's pattern matches.
const CUSTOM_KIND: &str = "custom";

/// A credential, and where it is in the text.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// A rule's pattern is compiled only once its keyword turns up, since compiling costs more than a checkpoint does.
pub struct Detector {
    keywords: OnceCell<Option<Keywords>>,
    /// The pattern of each of `RULES`.
    compiled: [OnceCell<Option<Regex>>; RULES.len()],
    custom: Vec<Regex>,
    allowed: Vec<Regex>,
}

impl Detector {
    pub fn configured(repo: &Repo) -> Result<Self> {
        let custom = settings::SECRET_PATTERNS.get(repo)?;
        let allowed = settings::SECRET_ALLOW.get(repo)?;
        Ok(Self::new(custom, allowed))
    }

    pub fn built_in() -> Self {
        Self::new(Vec::new(), Vec::new())
    }

    fn new(custom: Vec<Regex>, allowed: Vec<Regex>) -> Self {
        Self {
            keywords: OnceCell::new(),
            compiled: std::array::from_fn(|_| OnceCell::new()),
            custom,
            allowed,
        }
    }

    /// The credentials in `text`, in order and not overlapping.
    pub fn find(&self, text: &[u8]) -> Vec<Finding> {
        let mut findings = Vec::new();
        self.find_built_in(text, &mut findings);
        self.find_custom(text, &mut findings);
        findings.retain(|finding| !self.is_allowed(&text[finding.range.clone()]));
        merge_overlapping(findings)
    }

    /// Whether the user has said that this value is no secret.
    pub fn is_allowed(&self, secret: &[u8]) -> bool {
        self.allowed.iter().any(|regex| regex.is_match(secret))
    }

    fn find_built_in(&self, text: &[u8], findings: &mut Vec<Finding>) {
        let triggered = match self.keywords.get_or_init(Keywords::build) {
            Some(keywords) => keywords.triggered_rules(text),
            // The keywords only save time, so without them every rule is tried.
            None => [true; RULES.len()],
        };
        for (index, rule) in RULES.iter().enumerate() {
            if !triggered[index] {
                continue;
            }
            let Some(regex) = self.compiled[index].get_or_init(|| rule.compile().ok()) else {
                continue;
            };
            for captures in regex.captures_iter(text) {
                if let Some(range) = (rule.locate)(text, &captures) {
                    findings.push(Finding {
                        kind: rule.kind,
                        range,
                    });
                }
            }
        }
    }

    /// The secret is a pattern's first group, or its whole match if it has none.
    fn find_custom(&self, text: &[u8], findings: &mut Vec<Finding>) {
        for regex in &self.custom {
            for captures in regex.captures_iter(text) {
                let secret = captures.get(1).unwrap_or(captures.get_match());
                if !secret.is_empty() {
                    findings.push(Finding {
                        kind: CUSTOM_KIND,
                        range: secret.range(),
                    });
                }
            }
        }
    }
}

/// The keywords of all rules, which one pass over a text finds.
struct Keywords {
    searcher: AhoCorasick,
    /// For each keyword, the index of its rule.
    rule_indices: Vec<usize>,
}

impl Keywords {
    fn build() -> Option<Self> {
        let mut words = Vec::new();
        let mut rule_indices = Vec::new();
        for (index, rule) in RULES.iter().enumerate() {
            for word in rule.keywords {
                words.push(word);
                rule_indices.push(index);
            }
        }
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(words)
            .ok()?;
        Some(Self {
            searcher,
            rule_indices,
        })
    }

    /// For each rule, whether `text` has one of its keywords in a promising place.
    fn triggered_rules(&self, text: &[u8]) -> [bool; RULES.len()] {
        let mut triggered = [false; RULES.len()];
        for keyword in self.searcher.find_overlapping_iter(text) {
            let index = self.rule_indices[keyword.pattern()];
            if !triggered[index] {
                triggered[index] = (RULES[index].promising)(text, keyword.range());
            }
        }
        triggered
    }
}

fn merge_overlapping(mut findings: Vec<Finding>) -> Vec<Finding> {
    // The sort is stable, so that of two rules that agree, the more specific one, listed first, names the kind.
    findings.sort_by_key(|finding| finding.range.start);
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        match merged.last_mut() {
            Some(earlier) if finding.range.start < earlier.range.end => {
                earlier.range.end = earlier.range.end.max(finding.range.end);
            }
            _ => merged.push(finding),
        }
    }
    merged
}
