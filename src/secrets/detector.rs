//! Finding credentials in bytes, by the built-in rules and the user's own patterns.

use anyhow::Result;
use regex::bytes::Regex;

use super::colours::Uncoloured;
pub use super::finding::Finding;
use super::finding::merge_overlapping;
use super::{mask, rules};
use crate::git::Repo;
use crate::settings;

/// The kind of whatever a user's pattern matches.
const CUSTOM_KIND: &str = "custom";

pub struct Detector {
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
        Self { custom, allowed }
    }

    /// The credentials in `text`, in order and not overlapping.
    pub fn find(&self, text: &[u8]) -> Vec<Finding> {
        let mut findings = Vec::new();
        rules::find(text, &mut findings);
        if let Some(uncoloured) = Uncoloured::of(text) {
            let mut hidden = Vec::new();
            rules::find(&uncoloured.text, &mut hidden);
            for mut finding in hidden {
                finding.range = uncoloured.original_range(&finding.range);
                findings.push(finding);
            }
        }
        self.find_custom(text, &mut findings);
        self.sift(text, findings)
    }

    /// As `find`, by the user's patterns alone.
    pub fn find_by_patterns(&self, text: &[u8]) -> Vec<Finding> {
        let mut findings = Vec::new();
        self.find_custom(text, &mut findings);
        self.sift(text, findings)
    }

    /// Whether the user has said that this value is no secret.
    pub fn is_allowed(&self, secret: &[u8]) -> bool {
        self.allowed.iter().any(|regex| regex.is_match(secret))
    }

    fn sift(&self, text: &[u8], mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| !mask::covers(text, &finding.range));
        findings.retain(|finding| !self.is_allowed(&text[finding.range.clone()]));
        merge_overlapping(findings)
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
