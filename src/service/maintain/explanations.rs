//! The turns that explain committed lines, which `blame` and `why` lose if a clean-up drops them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::removal::other_remotes;
use crate::git::{Repo, commit, head, tree};
use crate::model::{BlobId, Checkpoint, History, Name, RepoPath, Uid};
use crate::platform::disk;
use crate::service::inspect::authorship::{KnownFiles, SessionEdits};
use crate::store::{Address, Notes};

/// A turn that wrote lines which are still there.
#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    /// The turn's last checkpoint.
    pub checkpoint: String,
    /// The turn's prompt, or else the checkpoint's summary.
    pub prompt: String,
    /// How many non-blank lines it explains.
    pub lines: usize,
    pub files: BTreeSet<RepoPath>,
    /// Null if the lines are in HEAD. Otherwise the branch that has them, on which the session worked.
    pub branch: Option<String>,
    /// The remotes whose copy of the session has the turn too, until that copy is rewritten.
    pub still_at: Vec<String>,
}

/// Evidence that a step explains lines. It holds for as long as a target has this version of the file.
#[derive(Clone, Serialize, Deserialize)]
struct Evidence {
    step: Uid,
    path: RepoPath,
    blob: BlobId,
    lines: usize,
    /// As in `Target`.
    branch: Option<String>,
}

/// A commit whose lines should stay explained.
struct Target {
    commit: ObjectId,
    /// `None` for HEAD.
    branch: Option<String>,
}

/// Finds the steps that explain lines. It looks at no step twice.
pub(super) struct Explainer {
    repo: Rc<Repo>,
    known_files: KnownFiles,
    examined: HashSet<Uid>,
    evidence: HashMap<Name, Vec<Evidence>>,
}

impl Explainer {
    pub fn new(repo: Rc<Repo>) -> Self {
        Self {
            repo,
            known_files: KnownFiles::default(),
            examined: HashSet::new(),
            evidence: HashMap::new(),
        }
    }

    /// Takes up what an earlier clean-up found and still holds, so that a hook need not look for it again.
    pub fn load(&mut self, name: &Name, all: &[Checkpoint]) -> Result<()> {
        if self.evidence.contains_key(name) {
            return Ok(());
        }
        let repo = &*self.repo;
        let saved = std::fs::read(repo.paths().explaining_in(name)).unwrap_or_default();
        let saved: Vec<Evidence> = serde_json::from_slice(&saved).unwrap_or_default();
        if saved.is_empty() {
            return Ok(());
        }
        let targets = targets(repo, all)?;
        let mut holds_by_file = HashMap::new();
        let mut holding = Vec::new();
        for evidence in saved {
            let holds = holds_by_file
                .entry((evidence.path.clone(), evidence.blob.0))
                .or_insert_with(|| targets.iter().any(|target| target.has(repo, &evidence)));
            if *holds {
                holding.push(evidence);
            }
        }
        self.evidence.insert(name.clone(), holding);
        Ok(())
    }

    /// Looks for the lines of the steps that are `going`. `all` is the whole session, oldest first.
    pub fn examine(&mut self, name: &Name, all: &[Checkpoint], going: &HashSet<Uid>) -> Result<()> {
        let mut steps = HashMap::new();
        for checkpoint in all {
            if going.contains(&checkpoint.uid)
                && self.examined.insert(checkpoint.uid)
                && may_explain(&self.repo, checkpoint)
            {
                steps.insert(checkpoint.commit, checkpoint.uid);
            }
        }
        let Some(first) = all.iter().position(|step| steps.contains_key(&step.commit)) else {
            return Ok(());
        };
        let start = all[..first].last();
        let mut targets = targets(&self.repo, all)?;
        // What was committed before the steps has none of their lines.
        let base = start.unwrap_or(&all[first]).head.commit;
        targets.retain(|target| Some(target.commit) != base);
        if targets.is_empty() {
            return Ok(());
        }

        let edits = SessionEdits::read(&self.repo, start, &all[first..])?;
        let evidence = self.evidence.entry(name.clone()).or_default();
        for target in targets {
            for found in edits.surviving_in(target.commit, &mut self.known_files)? {
                if let Some(&step) = steps.get(&found.step) {
                    evidence.push(Evidence {
                        step,
                        path: found.path,
                        blob: BlobId(found.blob),
                        lines: found.lines,
                        branch: target.branch.clone(),
                    });
                }
            }
        }
        Ok(())
    }

    pub fn save(&self, name: &Name) -> Result<()> {
        if let Some(evidence) = self.evidence.get(name) {
            let path = self.repo.paths().explaining_in(name);
            disk::replace_cache(&path, &serde_json::to_vec(evidence)?);
        }
        Ok(())
    }

    /// The steps that are known to explain lines.
    pub fn steps(&self, name: &Name) -> HashSet<Uid> {
        let evidence = self.evidence.get(name).into_iter().flatten();
        evidence.map(|evidence| evidence.step).collect()
    }

    /// The turns of those steps, oldest first.
    pub fn turns(&self, name: &Name, all: &[Checkpoint]) -> Result<Vec<Explanation>> {
        let Some(evidence) = self.evidence.get(name) else {
            return Ok(Vec::new());
        };
        let copies = fetched_copies(&self.repo, name)?;
        let mut explanations = Vec::new();
        for turn in turns_of(all) {
            let is_of_turn = |found: &&Evidence| turn.iter().any(|step| step.uid == found.step);
            let mut found: Vec<&Evidence> = evidence.iter().filter(is_of_turn).collect();
            // HEAD was looked at first, and its lines are likely to be on the branches too.
            let Some(branch) = found.first().map(|first| first.branch.clone()) else {
                continue;
            };
            found.retain(|found| found.branch == branch);
            let last = turn[turn.len() - 1];
            let note = Notes::of(&self.repo, last).unwrap_or_default();
            let having_it = copies.iter().filter(|copy| copy.ids.contains(&last.uid));
            explanations.push(Explanation {
                checkpoint: last.id(),
                prompt: note.prompt.unwrap_or_else(|| last.summary.clone()),
                lines: found.iter().map(|found| found.lines).sum(),
                files: found.iter().map(|found| found.path.clone()).collect(),
                branch,
                still_at: having_it.map(|copy| copy.remote.clone()).collect(),
            });
        }
        Ok(explanations)
    }
}

impl Target {
    fn has(&self, repo: &Repo, evidence: &Evidence) -> bool {
        let tree = commit::tree_or_empty(repo, Some(self.commit));
        let entry = tree::entry_at(repo, tree, &evidence.path).ok().flatten();
        entry.is_some_and(|entry| entry.id == evidence.blob.0)
    }
}

/// HEAD, and then the branches that the session worked on: a clean-up may run while another is checked out.
fn targets(repo: &Repo, all: &[Checkpoint]) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    if let Some(commit) = head::read(repo)?.commit {
        targets.push(Target {
            commit,
            branch: None,
        });
    }
    let branches: BTreeSet<&String> = all.iter().flat_map(|step| &step.head.branch).collect();
    for branch in branches {
        // A fetched session may name anything as its branch.
        if let Ok(Some(commit)) = head::branch_tip(repo, branch)
            && targets.iter().all(|target| target.commit != commit)
        {
            targets.push(Target {
                commit,
                branch: Some(branch.clone()),
            });
        }
    }
    Ok(targets)
}

/// A plain snapshot, with no agent and no conversation behind it, explains nothing.
fn may_explain(repo: &Repo, checkpoint: &Checkpoint) -> bool {
    if checkpoint.changes.files == 0 || checkpoint.is_users_step() {
        return false;
    }
    checkpoint.is_agents_step()
        || Notes::of(repo, checkpoint).is_ok_and(|note| note.conversation().is_some())
}

/// The checkpoints of each turn. One that is in no turn stands alone.
fn turns_of(all: &[Checkpoint]) -> Vec<Vec<&Checkpoint>> {
    let mut turns: BTreeMap<u64, Vec<&Checkpoint>> = BTreeMap::new();
    for checkpoint in all {
        let opened_by = checkpoint.turn.unwrap_or(checkpoint.number);
        turns.entry(opened_by).or_default().push(checkpoint);
    }
    turns.into_values().collect()
}

struct FetchedCopy {
    remote: String,
    ids: HashSet<Uid>,
}

fn fetched_copies(repo: &Repo, name: &Name) -> Result<Vec<FetchedCopy>> {
    let mut copies = Vec::new();
    for remote in other_remotes(repo, &Address::local(name))? {
        let address = Address {
            remote: Some(remote.clone()),
            name: name.clone(),
        };
        if let Ok(Some(tip)) = address.tip(repo) {
            let ids = repo.walk(&tip).flatten().map(|step| step.uid).collect();
            copies.push(FetchedCopy { remote, ids });
        }
    }
    Ok(copies)
}
