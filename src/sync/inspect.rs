//! Reading every object that a push would send, to describe it and to find credentials in it.
//!
//! There are two passes, one for the notes refs and one for the session refs. Each asks git once for the objects of
//! all sessions, since a listing costs as much as the remote has refs. Git lists each commit before the objects that
//! it brings in, so a blob is put down to the commit before it.

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::{HashMap, HashSet};
use gix::object::Kind;

use super::known_lines::{self, Published, Suspect};
use super::outgoing::{Outgoing, ProjectCommit, PushedSession};
use super::plan::{PlannedSession, PushPlan};
use super::unfiltered::UnfilteredFiles;
use super::{merged, submodules};
use crate::git::lfs::Pointer;
use crate::git::rev_list::{self, ListedObject};
use crate::git::{ObjectBuffer, Objects, Repo, commit, tree};
use crate::model::commit::decode;
use crate::model::id::short;
use crate::model::text::one_line;
use crate::model::{Checkpoint, RepoPath};
use crate::secrets::scan::{Checker, Hit, Leak, Place, Span, first_hits};
use crate::store::Notes;
use crate::worktree;

const PROGRESS_STAGE: &str = "Checking for credentials";
/// Fetched notes can have a blob of any size attached, and it is scanned in memory.
const MAX_ATTACHED_SIZE: u64 = 256 << 20;
const MAX_SUBJECT_LENGTH: usize = 100;

/// A session's place in the plan, and so in `Outgoing::sessions`.
type SessionIndex = usize;

/// What would go to any of the URLs that `plans` are for.
pub fn inspect(
    repo: &Rc<Repo>,
    plans: &[PushPlan],
    is_secret_file: fn(&str) -> bool,
) -> Result<Outgoing> {
    let Some((first, others)) = plans.split_first() else {
        return Ok(Outgoing::default());
    };
    let mut outgoing = inspect_one(repo, first)?;
    for plan in others {
        if !plan.is_same_push_as(first) {
            outgoing.merge(inspect_one(repo, plan)?);
        }
    }
    outgoing.ignored_files = ignored_files(repo, &outgoing.sessions, is_secret_file)?;
    Ok(outgoing)
}

fn inspect_one(repo: &Rc<Repo>, plan: &PushPlan) -> Result<Outgoing> {
    let mut inspector = Inspector {
        repo,
        plan,
        checker: Checker::configured(repo)?,
        outgoing: Outgoing::default(),
        commits: Vec::new(),
        suspects: Vec::new(),
        origins: Vec::new(),
        unfiltered: UnfilteredFiles::new(repo),
    };
    for planned in &plan.sessions {
        let session = start_description(repo, planned)?;
        inspector.outgoing.sessions.push(session);
    }
    inspector.run(Pass::Notes)?;
    inspector.run(Pass::Checkpoints)?;

    let mut outgoing = inspector.outgoing;
    outgoing.unfiltered_files = inspector.unfiltered.into_paths();
    // The rest is about what others would get with plain git, and they get nothing from ciphertext.
    if plan.encryption.is_some() {
        return Ok(outgoing);
    }
    outgoing.unpushed_submodules = submodules::unpushed(repo, &inspector.commits)?;

    let commits = outgoing.project_commit_ids();
    let merged = merged::among(repo, plan, &commits, &plan.shared_branch_tips());
    let unmerged = commits.iter().filter(|id| !merged.contains(*id));
    outgoing.unmerged_commits = unmerged.map(ToString::to_string).collect();
    Ok(outgoing)
}

/// What is known of a session before its objects are read.
fn start_description(repo: &Repo, planned: &PlannedSession) -> Result<PushedSession> {
    let mut nested = Vec::new();
    let notes = Notes::at_commit(repo, planned.notes_commit)?;
    for link in notes.read(&planned.tip)?.nested {
        if link.uncommitted {
            nested.push(link.path);
        }
    }
    Ok(PushedSession {
        session: planned.tip.session.clone(),
        state: planned.state,
        checkpoints: Vec::new(),
        untracked_files: BTreeSet::new(),
        conversation_bytes: 0,
        nested,
    })
}

fn ignored_files(
    repo: &Rc<Repo>,
    sessions: &[PushedSession],
    is_secret_file: fn(&str) -> bool,
) -> Result<Vec<RepoPath>> {
    if !repo.has_workdir() {
        return Ok(Vec::new());
    }
    let objects = ObjectBuffer::hashes_only(repo.clone());
    let untracked = sessions.iter().flat_map(|session| &session.untracked_files);
    let mut ignored = BTreeSet::from_iter(worktree::ignored_among(&objects, untracked.clone())?);
    // Which branch is checked out must not decide whether such a file leaves.
    let has_secret_name = |path: &RepoPath| is_secret_file(&path.as_bytes().to_str_lossy());
    ignored.extend(worktree::private_among(repo, untracked, has_secret_name)?);
    Ok(ignored.into_iter().cloned().collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Notes,
    Checkpoints,
}

#[derive(Clone, Copy)]
struct SessionCommit {
    session: SessionIndex,
    commit: ObjectId,
}

/// The commit that brings in the objects being read.
#[derive(Default)]
struct Source {
    /// How a report names it: by a checkpoint's id, or a commit's short id.
    label: String,
    /// `None` for a project commit.
    session: Option<SessionIndex>,
    /// For a checkpoint, the tree of the project commit that it was made on.
    base_tree: Option<ObjectId>,
}

struct ScannedMessage {
    subject: String,
    hits: Vec<Hit>,
}

struct Inspector<'a> {
    repo: &'a Repo,
    plan: &'a PushPlan,
    checker: Checker,
    outgoing: Outgoing,
    /// The checkpoints and project commits that leave.
    commits: Vec<ObjectId>,
    /// The blobs of this pass that seem to hold credentials.
    suspects: Vec<Suspect>,
    /// Where each of those is.
    origins: Vec<Origin>,
    unfiltered: UnfilteredFiles<'a>,
}

struct Origin {
    /// The label of the commit that brings the object in.
    label: String,
    place: Place,
}

impl Inspector<'_> {
    fn run(&mut self, pass: Pass) -> Result<()> {
        let repo = self.repo;
        let tips = self.tips(pass);
        let tip_commits: Vec<ObjectId> = tips.iter().map(|tip| tip.commit).collect();
        let objects = rev_list::objects_beyond(repo, &tip_commits, &self.plan.shared_commits)?;
        let session_of_commit = self.assign_commits(pass, tips, &objects)?;

        let total = objects.len();
        let mut source = Source::default();
        let mut commits = Vec::new();
        for (done, object) in objects.iter().enumerate() {
            repo.observer.progress(PROGRESS_STAGE, done, total);
            match repo.header(object.id)?.kind {
                Kind::Commit => {
                    commits.push(object.id);
                    let session = session_of_commit.get(&object.id).copied();
                    source = self.read_commit(pass, object, session)?;
                }
                Kind::Blob if pass == Pass::Notes => self.read_note(&source, object)?,
                Kind::Blob => self.read_file(&source, object)?,
                Kind::Tree | Kind::Tag => {}
            }
        }
        repo.observer.progress(PROGRESS_STAGE, total, total);
        self.report_new_lines(&commits)?;
        if pass == Pass::Checkpoints {
            self.commits = commits;
        }
        Ok(())
    }

    /// Reports the credentials in the suspects, except those on lines that the remote has already.
    fn report_new_lines(&mut self, commits: &[ObjectId]) -> Result<()> {
        let mut suspects = mem::take(&mut self.suspects);
        if suspects.is_empty() {
            return Ok(());
        }
        let tips = &self.plan.shared_commits;
        let bases = published_parents(self.repo, commits, tips)?;
        let published = Published {
            bases: &bases,
            tips,
        };
        known_lines::drop_known(self.repo, &mut suspects, &published)?;
        for (suspect, origin) in suspects.iter().zip(mem::take(&mut self.origins)) {
            self.report(&origin, &suspect.path, first_hits(&suspect.spans));
        }
        Ok(())
    }

    /// The commits that the refs of this pass are to be set to.
    fn tips(&self, pass: Pass) -> Vec<SessionCommit> {
        let mut tips = Vec::new();
        for (session, planned) in self.plan.sessions.iter().enumerate() {
            let push = match pass {
                Pass::Notes => &planned.notes_push,
                Pass::Checkpoints => &planned.session_push,
            };
            if let Some(commit) = push.as_ref().and_then(|push| push.new) {
                tips.push(SessionCommit { session, commit });
            }
        }
        tips
    }

    /// Finds the session of each listed commit, by walking back from the tips. The project's commits have none.
    fn assign_commits(
        &self,
        pass: Pass,
        tips: Vec<SessionCommit>,
        objects: &[ListedObject],
    ) -> Result<HashMap<ObjectId, SessionIndex>> {
        let listed: HashSet = objects.iter().map(|object| object.id).collect();
        let mut session_of_commit = HashMap::default();
        let mut pending = tips;
        while let Some(SessionCommit { session, commit }) = pending.pop() {
            if !listed.contains(&commit) || session_of_commit.contains_key(&commit) {
                continue;
            }
            let predecessors = match pass {
                Pass::Notes => commit::parents(self.repo, commit)?,
                Pass::Checkpoints => {
                    let Some(checkpoint) = self.checkpoint_of(session, commit)? else {
                        continue;
                    };
                    Vec::from_iter(checkpoint.previous)
                }
            };
            session_of_commit.insert(commit, session);
            for commit in predecessors {
                pending.push(SessionCommit { session, commit });
            }
        }
        Ok(session_of_commit)
    }

    /// `None` if the commit is not a checkpoint of that session.
    fn checkpoint_of(&self, session: SessionIndex, id: ObjectId) -> Result<Option<Checkpoint>> {
        let name = &self.outgoing.sessions[session].session;
        let checkpoint = decode(id, &commit::read(self.repo, id)?)?;
        Ok(checkpoint.filter(|checkpoint| checkpoint.session == *name))
    }

    fn read_commit(
        &mut self,
        pass: Pass,
        object: &ListedObject,
        session: Option<SessionIndex>,
    ) -> Result<Source> {
        let message = self.scan_message(object.id)?;
        let source = if pass == Pass::Notes {
            notes_source(&message, session)
        } else if let Some(session) = session
            && let Some(checkpoint) = self.checkpoint_of(session, object.id)?
        {
            self.add_checkpoint(session, &checkpoint)
        } else {
            self.add_project_commit(object.id, &message)
        };
        self.outgoing.scanned_objects += 1;
        let origin = Origin {
            label: source.label.clone(),
            place: Place::Message,
        };
        self.report(&origin, &object.path, message.hits);
        Ok(source)
    }

    fn scan_message(&self, id: ObjectId) -> Result<ScannedMessage> {
        let Ok(message) = commit::message(self.repo, id) else {
            // Git sends a commit with malformed headers too, so all of it is scanned.
            let data = commit::read(self.repo, id)?;
            return Ok(ScannedMessage {
                subject: String::new(),
                hits: self.checker.in_text(&data),
            });
        };
        let first_line = message.lines().next().unwrap_or_default();
        Ok(ScannedMessage {
            subject: one_line(&first_line.to_str_lossy(), MAX_SUBJECT_LENGTH),
            hits: self.checker.in_text(&message),
        })
    }

    fn add_checkpoint(&mut self, session: SessionIndex, checkpoint: &Checkpoint) -> Source {
        let pushed = &mut self.outgoing.sessions[session];
        pushed.checkpoints.push(checkpoint.id());
        let notes_commit = self.plan.sessions[session].notes_commit;
        self.unfiltered.enter(checkpoint, notes_commit);
        Source {
            label: checkpoint.id(),
            session: Some(session),
            base_tree: Some(commit::tree_or_empty(self.repo, checkpoint.head.commit)),
        }
    }

    fn add_project_commit(&mut self, id: ObjectId, message: &ScannedMessage) -> Source {
        // A report must not show a credential.
        let subject = if message.hits.is_empty() {
            message.subject.clone()
        } else {
            String::new()
        };
        self.outgoing.project_commits.push(ProjectCommit {
            commit: id.to_string(),
            subject,
        });
        Source {
            label: short(id),
            session: None,
            base_tree: None,
        }
    }

    /// Reads a note, or a piece of a conversation.
    fn read_note(&mut self, source: &Source, blob: &ListedObject) -> Result<()> {
        let data = self
            .repo
            .read_at_most(blob.id, Kind::Blob, MAX_ATTACHED_SIZE)?;
        if let Some(session) = source.session {
            self.outgoing.sessions[session].conversation_bytes += data.len() as u64;
        }
        let spans = self.checker.in_records(&data);
        self.record_scan(source, blob, Place::Conversation, spans);
        Ok(())
    }

    /// Reads a file of a checkpoint or of a project commit.
    fn read_file(&mut self, source: &Source, blob: &ListedObject) -> Result<()> {
        if let Some(session) = source.session
            && let Some(base_tree) = source.base_tree
            && matches!(tree::entry_at(self.repo, base_tree, &blob.path), Ok(None))
        {
            let pushed = &mut self.outgoing.sessions[session];
            pushed.untracked_files.insert(blob.path.clone());
        }
        if source.session.is_some() {
            self.unfiltered.check(&blob.path)?;
        }
        let place = match source.session {
            Some(_) => Place::File,
            None => Place::Commit,
        };
        if !self.outgoing.has_lfs_files {
            self.outgoing.has_lfs_files = Pointer::in_blob(self.repo, blob.id).is_some();
        }
        let spans = self.checker.in_blob(self.repo, blob.id)?;
        self.record_scan(source, blob, place, spans);
        Ok(())
    }

    fn record_scan(
        &mut self,
        source: &Source,
        blob: &ListedObject,
        place: Place,
        spans: Vec<Span>,
    ) {
        self.outgoing.scanned_objects += 1;
        if spans.is_empty() {
            return;
        }
        self.suspects.push(Suspect {
            blob: blob.id,
            path: blob.path.clone(),
            spans,
        });
        self.origins.push(Origin {
            label: source.label.clone(),
            place,
        });
    }

    fn report(&mut self, origin: &Origin, path: &RepoPath, hits: Vec<Hit>) {
        for (line, kind) in hits {
            self.outgoing.secrets.push(Leak {
                checkpoint: origin.label.clone(),
                place: origin.place,
                path: origin.place.has_path().then(|| path.clone()),
                line,
                kind,
            });
        }
    }
}

/// The parents of `commits` that `shared` reach.
fn published_parents(
    repo: &Repo,
    commits: &[ObjectId],
    shared: &[ObjectId],
) -> Result<Vec<ObjectId>> {
    let mut parents = BTreeSet::new();
    for id in commits {
        parents.extend(commit::parents(repo, *id).unwrap_or_default());
    }
    let mut parents = Vec::from_iter(parents);
    parents.retain(|parent| repo.contains(*parent));
    let unpublished = rev_list::commits_beyond(repo, &parents, shared)?;
    parents.retain(|parent| !unpublished.contains(parent));
    Ok(parents)
}

/// The subject of a notes commit ends with the id of the checkpoint that it was written for.
fn notes_source(message: &ScannedMessage, session: Option<SessionIndex>) -> Source {
    let last_word = message.subject.rsplit(' ').next().unwrap_or_default();
    Source {
        label: last_word.to_owned(),
        session,
        base_tree: None,
    }
}
