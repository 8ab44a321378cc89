//! Checking all that checkpoints depend on, and mending what can be mended without losing anything.

use anyhow::{Context, Result};
use gix::hashtable::HashSet;
use serde::Serialize;

use crate::conversation::Envelope;
use crate::conversation::chunks;
use crate::conversation::chunks::Records;
use crate::engine::Workspace;
use crate::engine::{Access, Preview};
use crate::git::ConfigFile;
use crate::git::Objects;
use crate::git::Repo;
use crate::git::refs::RefValue;
use crate::model::History;
use crate::model::{Checkpoint, Name};
use crate::store;
use crate::store::{Address, Notes};
use crate::worktree::checkout::journal;
use crate::worktree::{Details, Scanner};

#[derive(Serialize)]
pub struct Finding {
    /// `refs`, `notes`, `objects`, `journal`, `hooks` or `refspecs`.
    pub area: &'static str,
    pub problem: String,
    pub hint: String,
    /// If not, it is only worth knowing.
    pub fault: bool,
    pub repaired: bool,
}

impl Finding {
    pub fn fault(area: &'static str, problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            area,
            problem: problem.into(),
            hint: hint.into(),
            fault: true,
            repaired: false,
        }
    }
}

#[derive(Default, Serialize)]
pub struct Diagnosis {
    pub sessions: usize,
    pub checkpoints: usize,
    pub findings: Vec<Finding>,
}

const REPAIR: &str = "run 'git checkpoint doctor --repair'";
const REFETCH: &str = "fetch the session from a clone that has it, or drop what is damaged with 'git checkpoint delete'";

pub fn doctor(workspace: &Workspace, repair: bool) -> Result<Diagnosis> {
    let mut before = examine(&workspace.repo)?;
    if !repair || before.findings.is_empty() {
        return Ok(before);
    }
    mend(workspace, &before)?;
    // Opened again, since its configuration may have been mended.
    let repo = &workspace.repo;
    let mut after = examine(&Repo::discover(
        repo.workdir().unwrap_or(&repo.git_dir),
        repo.observer.clone(),
    )?)?;
    before.findings.retain(|old| {
        after
            .findings
            .iter()
            .all(|still| still.problem != old.problem)
    });
    after
        .findings
        .iter_mut()
        .filter(|still| still.hint == REPAIR)
        .for_each(|still| still.hint = REFETCH.to_owned());
    after.findings.splice(
        0..0,
        before.findings.into_iter().map(|old| Finding {
            repaired: true,
            ..old
        }),
    );
    Ok(after)
}

fn examine(repo: &Repo) -> Result<Diagnosis> {
    let (mut report, mut checked) = (Diagnosis::default(), HashSet::default());
    if journal::is_open(repo) {
        report.findings.push(Finding::fault(
            "journal",
            "a restore was interrupted and is not finished",
            REPAIR,
        ));
    }
    for store::Tip {
        address,
        checkpoint: tip,
    } in [
        store::read_tips(repo, store::SESSIONS)?,
        store::read_tips(repo, store::TRACKING)?,
    ]
    .into_iter()
    .flatten()
    {
        report.sessions += 1;
        match tip.and_then(|tip| Ok((Notes::open(repo, &address)?, tip))) {
            Ok((notes, tip)) => examine_session(repo, &notes, &tip, &mut checked, &mut report),
            Err(error) => report.findings.push(Finding::fault(
                "refs",
                format!("session {address}: {error:#}"),
                REPAIR,
            )),
        }
    }
    for name in orphaned_notes(repo)? {
        let hint = format!(
            "'git checkpoint doctor --repair' brings the session back; 'git checkpoint delete {name}' removes them"
        );
        let fault = repo.ref_value(&Address::local(&name).notes_ref())? == RefValue::Broken;
        report.findings.push(Finding {
            fault,
            ..Finding::fault("refs", format!("the notes of {name} have no session"), hint)
        });
    }
    for (key, value, specific) in dangerous_settings(repo) {
        let risk = if key.ends_with(".fetch") {
            "lets a fetch overwrite or prune your sessions"
        } else {
            "lets plain 'git push' send checkpoints unchecked"
        };
        let hint = if specific {
            REPAIR.to_owned()
        } else {
            "narrow or remove it with 'git config --edit'".to_string()
        };
        report.findings.push(Finding::fault(
            "refspecs",
            format!("{key} = {value} {risk}"),
            hint,
        ));
    }
    Ok(report)
}

fn examine_session(
    repo: &Repo,
    notes: &Notes,
    tip: &Checkpoint,
    checked: &mut HashSet,
    report: &mut Diagnosis,
) {
    let mut later_tree = repo.empty_tree();
    for checkpoint in repo.walk(tip) {
        let checkpoint = match checkpoint {
            Ok(checkpoint) => checkpoint,
            Err(error) => {
                return report.findings.push(Finding::fault(
                    "objects",
                    format!("{error:#}"),
                    REFETCH,
                ));
            }
        };
        report.checkpoints += 1;
        if let Err(error) = examine_note(repo, notes, &checkpoint, checked) {
            report.findings.push(Finding::fault(
                "notes",
                format!("{}: {error:#}", checkpoint.id()),
                REPAIR,
            ));
        }
        // What a partial clone lacks, its remote has.
        let start = if later_tree == repo.empty_tree() && repo.is_partial() {
            repo.tree_or_empty(checkpoint.head.commit)
        } else {
            later_tree
        };
        match repo.diff_trees(start, checkpoint.tree) {
            Err(error) => report.findings.push(Finding::fault(
                "objects",
                format!("{}: {error:#}", checkpoint.id()),
                REPAIR,
            )),
            Ok(changes) => {
                later_tree = checkpoint.tree;
                for change in changes.iter().filter(|_| !repo.is_partial()) {
                    let blob = change
                        .new
                        .filter(|entry| entry.has_blob() && checked.insert(entry.id));
                    if let Some(Err(error)) = blob.map(|blob| repo.header(blob.id)) {
                        report.findings.push(Finding::fault(
                            "objects",
                            format!("{}, '{}': {error}", checkpoint.id(), change.path),
                            REPAIR,
                        ));
                    }
                }
            }
        }
    }
}

fn examine_note(
    repo: &Repo,
    notes: &Notes,
    checkpoint: &Checkpoint,
    checked: &mut HashSet,
) -> Result<()> {
    let note = notes.read(checkpoint)?;
    Details::load(repo, &note.exact)?;
    for conversation in note.conversations.values() {
        let is_new = conversation
            .earlier
            .is_some_and(|earlier| checked.insert(earlier.0));
        for segment in if is_new {
            chunks::segments(repo, conversation)?
        } else {
            vec![conversation.clone()]
        } {
            Envelope::read(repo, &segment.layout)?;
            let links = chunks::unseen(repo, &segment, checked)?;
            for link in &links {
                notes.attached(link.id)?.with_context(|| {
                    format!(
                        "conversation chunk {} is not attached, so 'git gc' will remove it",
                        link.id
                    )
                })?;
            }
            let mut records = Records::new(repo, links);
            while records.next_record()?.is_some() {}
        }
    }
    Ok(())
}

fn orphaned_notes(repo: &Repo) -> Result<Vec<Name>> {
    let sessions = repo.refs_below(store::SESSIONS)?;
    let names = repo
        .refs_below(store::NOTES)?
        .into_keys()
        .filter_map(|name| Name::session(name.strip_prefix(store::NOTES)?).ok());
    Ok(names
        .filter(|name| !sessions.contains_key(&Address::local(name).session_ref()))
        .collect())
}

/// Each setting with its value, and whether it concerns our refs alone.
fn dangerous_settings(repo: &Repo) -> Vec<(String, String, bool)> {
    let mut found = Vec::new();
    // A bare mirror is meant to follow its source.
    for remote in repo.remotes().iter().filter(|_| repo.has_workdir()) {
        for (key, side) in [
            (format!("remote.{remote}.fetch"), 1),
            (format!("remote.{remote}.push"), 0),
        ] {
            for refspec in repo.config_list(&key) {
                let local = refspec
                    .trim_start_matches('+')
                    .split(':')
                    .nth(side)
                    .unwrap_or_default();
                let specific = [store::SESSIONS, store::NOTES]
                    .iter()
                    .any(|ours| local.starts_with(ours));
                let broad = local.split_once('*').is_some_and(|(start, _)| {
                    [store::SESSIONS, store::NOTES]
                        .iter()
                        .any(|ours| ours.starts_with(start))
                });
                found.extend((specific || broad).then(|| (key.clone(), refspec.clone(), specific)));
            }
        }
        let key = format!("remote.{remote}.mirror");
        found.extend(
            repo.config_flag(&key, false)
                .unwrap_or(false)
                .then(|| (key, "true".to_owned(), false)),
        );
    }
    found
}

fn mend(workspace: &Workspace, diagnosis: &Diagnosis) -> Result<()> {
    let (repo, mut edit) = (&workspace.repo, crate::engine::begin(workspace)?);
    for (name, _) in repo
        .refs_below(store::TRACKING)?
        .into_iter()
        .filter(|(_, value)| *value == RefValue::Broken)
    {
        crate::git::refs::delete(repo, &name)?;
    }
    let sessions = store::read_tips(repo, store::SESSIONS)?
        .into_iter()
        .map(|tip| tip.address.name);
    for name in sessions.chain(orphaned_notes(repo)?) {
        store::repair::session(repo, &edit.lock_session(&name)?)
            .with_context(|| format!("cannot repair the session {name}"))?;
    }
    for (key, value, _) in dangerous_settings(repo)
        .into_iter()
        .filter(|(_, _, specific)| *specific)
    {
        repo.config_file().remove(&key, &value)?;
    }
    if repo.has_workdir()
        && diagnosis
            .findings
            .iter()
            .any(|finding| finding.area == "objects")
    {
        // A scan that trusts nothing writes again whatever is still on disk.
        Scanner::discard(repo)?;
        crate::engine::capture(
            &mut edit,
            &store::Session::read(
                repo,
                &workspace
                    .current()?
                    .map_or_else(|| workspace.fresh_name(None), Ok)?,
            )?,
        )?;
        edit.save_state()?;
    }
    Ok(())
}
