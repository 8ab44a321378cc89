//! Settings by which plain git would overwrite sessions, send them unchecked, fail, or not bring them.

use anyhow::Result;

use super::finding::{Area, Finding};
use crate::git::{ConfigEntry, Repo};
use crate::model::text::one_line;
use crate::settings;
use crate::store::{NOTES, SESSIONS};
use crate::sync::{clones, refspecs, shallow};

const OVERWRITES: &str = "lets a fetch overwrite or prune your sessions";
const SENDS: &str = "lets plain 'git push' send checkpoints unchecked";

pub struct Risk {
    pub setting: ConfigEntry,
    /// It concerns our refs alone, so it can be removed without changing anything else that git does.
    pub is_only_about_us: bool,
    danger: &'static str,
}

impl Risk {
    pub fn finding(&self) -> Finding {
        let problem = format!(
            "{} = {} {}",
            self.setting.key, self.setting.value, self.danger
        );
        if self.is_only_about_us {
            return Finding::repairable(Area::Refspecs, problem);
        }
        Finding::fault(
            Area::Refspecs,
            problem,
            "narrow or remove it with 'git config --edit'",
        )
    }
}

pub fn risks(repo: &Repo) -> Vec<Risk> {
    let mut risks = Vec::new();
    // A bare mirror is meant to follow its source.
    if !repo.has_workdir() {
        return risks;
    }
    let config = repo.config();
    for remote in repo.remotes() {
        let key = format!("remote.{remote}.fetch");
        for refspec in config.list(&key) {
            let (_source, destination) = refspec.split_once(':').unwrap_or_default();
            risks.extend(refspec_risk(&key, &refspec, destination, OVERWRITES));
        }
        let key = format!("remote.{remote}.push");
        for refspec in config.list(&key) {
            let source = refspec.trim_start_matches('+').split(':').next();
            risks.extend(refspec_risk(
                &key,
                &refspec,
                source.unwrap_or_default(),
                SENDS,
            ));
        }
        let key = format!("remote.{remote}.mirror");
        if config.flag(&key, false).unwrap_or(false) {
            risks.push(Risk {
                setting: ConfigEntry {
                    key,
                    value: "true".to_owned(),
                },
                is_only_about_us: false,
                danger: SENDS,
            });
        }
    }
    risks
}

/// `local_side` is the half of the refspec that names refs of this repository.
fn refspec_risk(key: &str, refspec: &str, local_side: &str, danger: &'static str) -> Option<Risk> {
    let our_prefixes = [SESSIONS, NOTES];
    let is_only_about_us = our_prefixes.iter().any(|ours| local_side.starts_with(ours));
    let covers_us = local_side
        .split_once('*')
        .is_some_and(|(start, _)| our_prefixes.iter().any(|ours| ours.starts_with(start)));
    if !is_only_about_us && !covers_us {
        return None;
    }
    Some(Risk {
        setting: ConfigEntry {
            key: key.to_owned(),
            value: refspec.to_owned(),
        },
        is_only_about_us,
        danger,
    })
}

/// A session that `git fetch --depth` has cut. It may be whole for now, but not after the next gc.
pub fn shallow_finding(repo: &Repo) -> Result<Option<Finding>> {
    if !shallow::has_cut_sessions(repo)? {
        return Ok(None);
    }
    let problem = "a shallow fetch has cut a session, and 'git gc' deletes what is before the cut";
    let hint = "run 'git checkpoint fetch'";
    Ok(Some(Finding::fault(Area::Refs, problem, hint)))
}

/// What is wrong with the global setting for clones.
pub fn clone_findings(repo: &Repo) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for pattern in clones::included_patterns()? {
        let problem = format!(
            "the include that 'enable --clones' once added for {} can make git commands fail",
            one_line(&pattern, 200)
        );
        let hint = "'git checkpoint doctor --repair' replaces it, and 'git checkpoint disable --clones' removes it";
        findings.push(Finding::fault(Area::Refspecs, problem, hint));
    }
    if !settings::CLONES.get(repo)?.is_empty() && !clones::hook_is_active()? {
        let problem =
            "plain 'git clone' brings no checkpoints, since new repositories do not run our hook";
        let hint = "run 'git checkpoint enable --clones' again, or 'disable --clones'";
        findings.push(Finding::fault(Area::Refspecs, problem, hint));
    }
    Ok(findings)
}

/// Replaces the includes of the first release. If this repository relied on one, it gets refspecs of its own.
pub fn mend_clones(repo: &Repo) -> Result<()> {
    let patterns = clones::included_patterns()?;
    let Some(first) = patterns.first() else {
        return Ok(());
    };
    if let Err(error) = clones::enable(first) {
        repo.observer.notice(&format!("{error:#}"));
        return Ok(());
    }
    for remote in clones::matching_remotes(repo, &patterns) {
        refspecs::enable_remote(repo, &remote)?;
    }
    repo.observer.notice(
        "other clones that relied on the include need 'git checkpoint enable --remote origin'",
    );
    Ok(())
}
