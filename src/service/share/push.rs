//! Sending sessions to a remote, after checking all that would leave.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use gix::ObjectId;
use serde::Serialize;

use super::outgoing::Sending;
use crate::engine::Workspace;
use crate::git::Repo;
use crate::git::refs::RefValue;
use crate::git::transport::RefPush;
use crate::model::History;
use crate::model::error::Refusal;
use crate::model::text::{count, listing, one_line, shell_word};
use crate::model::{Checkpoint, Name, RepoPath, refuse};
use crate::secrets::scan::{Checker, Leak, Place};
use crate::store;
use crate::store::{Address, Notes};
use crate::sync::send::send_refs as send;
use crate::sync::{fetch, remote};
use crate::worktree;

#[derive(Default)]
pub struct Options {
    pub remote: Option<String>,
    pub sessions: Vec<String>,
    pub all: bool,
    pub dry_run: bool,
    pub with_commits: bool,
    pub allow_secrets: bool,
    pub rewrite: bool,
}

#[derive(Serialize)]
pub struct Pushed {
    pub remote: String,
    pub dry_run: bool,
    pub pushed: bool,
    pub sessions: Vec<Outgoing>,
    pub project_commits: Vec<ProjectCommit>,
    pub secrets: Vec<Leak>,
    /// Files that would leave although they are ignored now, as when their rule was missing for a while.
    pub ignored_files: Vec<RepoPath>,
    pub scanned_objects: usize,
    /// Why the push did not, or would not, go ahead.
    #[serde(skip)]
    pub refusal: Option<Refusal>,
}

#[derive(Serialize)]
pub struct Outgoing {
    pub session: Name,
    /// `new`, `ahead`, `rewritten`, `behind` or `up_to_date`.
    pub state: &'static str,
    pub checkpoints: Vec<String>,
    pub untracked_files: BTreeSet<RepoPath>,
    pub conversation_bytes: u64,
    /// Nested repositories whose uncommitted work does not go along.
    pub nested: Vec<RepoPath>,
}

#[derive(Serialize)]
pub struct ProjectCommit {
    pub commit: String,
    pub subject: String,
}

pub fn push(workspace: &Workspace, options: &Options) -> Result<Pushed> {
    let repo = &workspace.repo;
    let remote = remote::choose(repo, options.remote.as_deref())?;
    let tips = match &options.sessions[..] {
        _ if options.all => store::tips(repo, store::SESSIONS)?,
        [] => vec![workspace.local_tip()?],
        names => names
            .iter()
            .map(|name| {
                Workspace {
                    requested: Some(name.clone()),
                    ..workspace.clone()
                }
                .local_tip()
            })
            .collect::<Result<_>>()?,
    };
    let theirs = crate::git::transport::remote_refs(repo, &remote)?;
    let mut report = Pushed {
        remote: remote.clone(),
        dry_run: options.dry_run,
        pushed: false,
        sessions: Vec::new(),
        project_commits: Vec::new(),
        secrets: Vec::new(),
        ignored_files: Vec::new(),
        scanned_objects: 0,
        refusal: None,
    };
    let (mut updates, checker) = (Vec::<RefPush>::new(), Checker::configured(repo)?);
    let (mut known, mut tracking) = (known_to(repo, &remote, &theirs)?, Vec::new());
    let (mut sending, mut named) = (Sending::default(), BTreeSet::new());
    for tip in tips.iter().filter(|tip| named.insert(&tip.session)) {
        let (address, note) = (Address::of(tip), Notes::of(repo, tip)?);
        let state = check_push(
            repo,
            &remote,
            tip,
            theirs.get(&address.session_ref()).copied(),
            options,
        )?;
        let nested = note
            .nested
            .into_iter()
            .filter(|link| link.uncommitted)
            .map(|link| link.path)
            .collect();
        let (checkpoints, untracked_files) = Default::default();
        let outgoing = Outgoing {
            session: tip.session.clone(),
            state,
            checkpoints,
            untracked_files,
            conversation_bytes: 0,
            nested,
        };
        if let Some(notes) = repo
            .read_ref(&address.notes_ref())?
            .filter(|_| state != "behind")
        {
            let there = Address::at(&remote, &tip.session);
            // Notes first, for a server that takes the refs one at a time.
            for (name, new, copy) in [
                (address.notes_ref(), notes, there.notes_ref()),
                (address.session_ref(), tip.commit, there.session_ref()),
            ] {
                let lease = theirs.get(&name).copied();
                let needed = lease != Some(new) && (state != "up_to_date" || lease.is_none());
                tracking.extend(
                    (needed || lease == Some(new))
                        .then_some(crate::git::refs::RefUpdate { name: copy, new }),
                );
                if needed {
                    known.extend(lease.filter(|old| repo.has_object(*old)));
                    let tips = if name.starts_with(store::NOTES) {
                        &mut sending.notes
                    } else {
                        &mut sending.snapshots
                    };
                    tips.push((report.sessions.len(), new));
                    updates.push(RefPush {
                        name,
                        new: Some(new),
                        lease,
                    });
                }
            }
        }
        report.sessions.push(outgoing);
    }
    report.inspect(repo, &checker, &sending, &known)?;
    if repo.has_workdir() {
        let untracked = report
            .sessions
            .iter()
            .flat_map(|outgoing| &outgoing.untracked_files);
        report.ignored_files = worktree::ignored_among(
            &crate::git::ObjectBuffer::hashes_only(repo.clone()),
            untracked,
        )?
        .into_iter()
        .cloned()
        .collect();
    }
    report.refusal = report.objection(options);
    if report.refusal.is_none() && !options.dry_run {
        send(repo, &remote, &updates)?;
        report.pushed = !updates.is_empty();
        crate::git::refs::force_all(repo, &format!("{}{remote}/", store::TRACKING), &tracking)?;
    }
    Ok(report)
}

/// Commits that the remote has. Where its branch has moved past what we have, our copy of that branch stands in.
fn known_to(
    repo: &Repo,
    remote: &str,
    theirs: &BTreeMap<String, ObjectId>,
) -> Result<Vec<ObjectId>> {
    let copies = repo.refs_below(&format!("refs/remotes/{remote}/"))?;
    let copy_of = |name: &str| match copies.get(&format!(
        "refs/remotes/{remote}/{}",
        name.strip_prefix("refs/heads/")?
    ))? {
        RefValue::At(id) => Some(*id),
        _ => None,
    };
    let is_here = crate::git::presence_test(repo);
    Ok(theirs
        .iter()
        .filter_map(|(name, id)| {
            if is_here(*id) {
                Some(*id)
            } else {
                copy_of(name)
            }
        })
        .collect())
}

/// How the session stands to the remote's, or why it must not replace it.
fn check_push(
    repo: &Repo,
    remote: &str,
    ours: &Checkpoint,
    theirs: Option<ObjectId>,
    options: &Options,
) -> Result<&'static str> {
    let (address, name) = (Address::at(remote, &ours.session), &ours.session);
    let Some(commit) = theirs else {
        return Ok("new");
    };
    if commit == ours.commit {
        return Ok("up_to_date");
    }
    if !repo.has_object(commit) || repo.ref_value(&address.session_ref())? == RefValue::Absent {
        fetch::fetch_refs(repo, remote, std::slice::from_ref(name))?;
    }
    let fork = format!(
        "keep both: 'git checkpoint fork {} NEW-NAME' and push that; 'git checkpoint delete {name}' then frees the name for theirs",
        ours.id()
    );
    let Some(theirs) = repo
        .has_object(commit)
        .then(|| address.load(repo, commit))
        .transpose()?
        .flatten()
    else {
        bail!(
            refuse(format!(
                "{remote} has something else at {}",
                Address::local(name).session_ref()
            ))
            .hint(fork)
        );
    };
    let standing = crate::sync::divergence::between(repo, ours, &theirs)?;
    if standing.rewritten && standing.ahead > 0 {
        let forgotten: Vec<RepoPath> = forgotten_in(repo, &theirs)?
            .difference(&forgotten_in(repo, ours)?)
            .cloned()
            .collect();
        if !forgotten.is_empty() && theirs.epoch >= ours.epoch {
            bail!(
                refuse(format!(
                    "the session {name} at {remote} has forgotten {}, which this may bring back",
                    listing(&forgotten, 10)
                ))
                .hint(format!(
                    "before you push or fork it, do the same here: {}",
                    forget_command(&forgotten)
                ))
            );
        }
    }
    if standing.ahead > 0 && standing.behind > 0 {
        let (here, there) = (count(standing.ahead, "checkpoint"), standing.behind);
        bail!(
            refuse(format!(
                "the session {name} has diverged: {here} only here, and {there} only at {remote}"
            ))
            .hint(fork)
        );
    }
    match standing.rewritten {
        false => Ok(if standing.ahead > 0 {
            "ahead"
        } else if standing.behind > 0 {
            "behind"
        } else {
            "up_to_date"
        }),
        true if theirs.epoch > ours.epoch && standing.ahead == 0 => Ok("behind"),
        true if theirs.epoch > ours.epoch => {
            bail!(
                refuse(format!(
                    "the session {name} was rewritten at {remote}, and this would bring back what that removed"
                ))
                .hint(fork)
            )
        }
        true if standing.behind > 0 => {
            bail!(
                refuse(format!(
                    "the session {name} was rewritten here, but {remote} has {} since",
                    count(standing.behind, "new checkpoint")
                ))
                .hint(fork)
            )
        }
        true if options.rewrite => Ok("rewritten"),
        true => bail!(
            refuse(format!(
                "the session {name} has been rewritten since it was pushed"
            ))
            .hint(format!(
                "replace the copy at {remote} with 'git checkpoint push --rewrite'"
            ))
        ),
    }
}

impl Pushed {
    fn objection(&self, options: &Options) -> Option<Refusal> {
        let leaking = !self.secrets.is_empty() && !options.allow_secrets;
        let publishing = !self.project_commits.is_empty() && !options.with_commits;
        let mut causes = Vec::new();
        if leaking {
            causes.push(format!(
                "{} would leave this machine:",
                count(self.secrets.len(), "credential")
            ));
            for Leak {
                checkpoint,
                place,
                path,
                line,
                kind,
            } in self.secrets.iter().take(30)
            {
                let place = path
                    .as_ref()
                    .map_or(format!("its {place}, line {line}"), |path| {
                        format!("{path}:{line}")
                    });
                causes.push(format!("  {checkpoint}  {place}  {kind}"));
            }
        }
        let exposing = !self.ignored_files.is_empty() && !options.allow_secrets;
        if exposing {
            causes.push(format!(
                "checkpoints hold files that are ignored now, and may be private: {}",
                listing(&self.ignored_files, 10)
            ));
        }
        if publishing {
            let commits = listing(
                self.project_commits
                    .iter()
                    .rev()
                    .map(|one| format!("{} ({})", &one.commit[..7], one_line(&one.subject, 50))),
                3,
            );
            causes.push(format!(
                "this would publish {} that {} lacks: {commits}",
                count(self.project_commits.len(), "project commit"),
                self.remote
            ));
        }
        let mut refusal = (!causes.is_empty()).then(|| refuse(causes.join("\n")))?;
        if leaking || exposing {
            let files: BTreeSet<&RepoPath> = self
                .secrets
                .iter()
                .filter(|leak| leak.place == Place::File)
                .filter_map(|leak| leak.path.as_ref())
                .chain(&self.ignored_files)
                .collect();
            if !files.is_empty() {
                refusal = refusal.hint(format!(
                    "take the files out of the session: {}",
                    forget_command(files)
                ));
            }
            if self.secrets.iter().any(|leak| leak.place != Place::File) {
                refusal = refusal.hint("'git checkpoint prune --drop-bases' cuts project commits loose, and 'delete ID' drops a checkpoint");
            }
            refusal = refusal
                .hint("if they are harmless, add --allow-secrets; checkpoint.secretAllow can match a value for good");
        }
        if publishing {
            refusal = refusal.hint("push your branch first, add --with-commits, or cut them loose with 'git checkpoint prune --drop-bases'");
        }
        Some(refusal)
    }
}

fn forget_command<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    let word = |path: &RepoPath| shell_word(&format!(":/{}", path.as_bstr())).into_owned();
    format!(
        "git checkpoint forget {}",
        paths
            .into_iter()
            .take(10)
            .map(word)
            .collect::<Vec<_>>()
            .join(" ")
    )
}

/// The paths that `forget` has taken out of a session.
fn forgotten_in(repo: &Repo, tip: &Checkpoint) -> Result<BTreeSet<RepoPath>> {
    let notes = Notes::open(repo, &Address::of(tip))?;
    let omitted = repo
        .walk(tip)
        .flatten()
        .filter_map(|checkpoint| notes.read(&checkpoint).ok())
        .flat_map(|note| note.omitted);
    Ok(omitted
        .filter(|one| one.reason == store::rewrite::FORGOTTEN)
        .map(|one| one.path)
        .collect())
}
