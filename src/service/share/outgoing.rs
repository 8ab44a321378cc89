//! Going through every object that a push would send.

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::{HashMap, HashSet};
use gix::object::Kind;

use super::push::{ProjectCommit, Pushed};
use crate::git::Objects;
use crate::git::Repo;
use crate::git::rev_list::ListedObject;
use crate::model::commit;
use crate::model::id::short;
use crate::model::text::one_line;
use crate::secrets::scan::{Checker, Leak, Place};

const STAGE: &str = "Checking for credentials";

/// The commits that refs are to be set to, each with the place of its session in the report.
#[derive(Default)]
pub struct Sending {
    pub notes: Vec<(usize, ObjectId)>,
    pub snapshots: Vec<(usize, ObjectId)>,
}

impl Pushed {
    /// Git lists the objects of all sessions at once, since each listing costs as much as the remote has refs.
    pub fn inspect(
        &mut self,
        repo: &Repo,
        checker: &Checker,
        sending: &Sending,
        known: &[ObjectId],
    ) -> Result<()> {
        for (tips, is_notes) in [(&sending.notes, true), (&sending.snapshots, false)] {
            let objects = crate::git::rev_list::objects_beyond(
                repo,
                &Vec::from_iter(tips.iter().map(|(_, tip)| *tip)),
                known,
            )?;
            let sessions = self.sessions_of_commits(repo, tips, &objects, is_notes)?;
            self.inspect_objects(repo, checker, &objects, &sessions, is_notes)?;
        }
        Ok(())
    }

    /// The session that each outgoing commit belongs to. Those that belong to none are the project's.
    fn sessions_of_commits(
        &self,
        repo: &Repo,
        tips: &[(usize, ObjectId)],
        objects: &[ListedObject],
        is_notes: bool,
    ) -> Result<HashMap<ObjectId, usize>> {
        let outgoing: HashSet = objects.iter().map(|object| object.id).collect();
        let (mut sessions, mut pending) = (HashMap::default(), tips.to_vec());
        while let Some((at, commit)) = pending.pop() {
            if !outgoing.contains(&commit) || sessions.contains_key(&commit) {
                continue;
            }
            let before = if is_notes {
                Some(repo.commit_parents(commit)?)
            } else {
                let checkpoint = commit::decode(commit, &repo.read(commit, Kind::Commit)?)?;
                let own = checkpoint.filter(|found| found.session == self.sessions[at].session);
                own.map(|own| Vec::from_iter(own.previous))
            };
            sessions.extend(before.is_some().then_some((commit, at)));
            pending.extend(before.into_iter().flatten().map(|commit| (at, commit)));
        }
        Ok(sessions)
    }

    /// In `objects`, each commit is followed by what it brings in.
    fn inspect_objects(
        &mut self,
        repo: &Repo,
        checker: &Checker,
        objects: &[ListedObject],
        sessions: &HashMap<ObjectId, usize>,
        is_notes: bool,
    ) -> Result<()> {
        let (mut owner, mut session, mut base_tree) = (String::new(), None, None);
        for (done, ListedObject { id, path }) in objects.iter().enumerate() {
            repo.observer.progress(STAGE, done, objects.len());
            let header = repo.header(*id)?;
            let (place, found) = match (header.kind, header.size) {
                (Kind::Commit, _) => {
                    let data = repo.read(*id, Kind::Commit)?;
                    let text = String::from_utf8_lossy(&data);
                    let message = text
                        .split_once("\n\n")
                        .map(|parts| parts.1)
                        .unwrap_or_default();
                    let subject = one_line(message.lines().next().unwrap_or_default(), 100);
                    let found = checker.in_text(message.as_bytes());
                    session = sessions.get(id).copied();
                    let checkpoint = commit::decode(*id, &data)?.zip(session);
                    base_tree = checkpoint
                        .as_ref()
                        .map(|(checkpoint, _)| repo.tree_or_empty(checkpoint.head.commit));
                    if is_notes {
                        owner = subject.rsplit(' ').next().unwrap_or_default().to_owned();
                    } else if let Some((checkpoint, at)) = checkpoint {
                        owner = checkpoint.id();
                        self.sessions[at].checkpoints.push(owner.clone());
                    } else {
                        owner = short(*id);
                        let subject = if found.is_empty() {
                            subject
                        } else {
                            String::new()
                        };
                        self.project_commits.push(ProjectCommit {
                            commit: id.to_string(),
                            subject,
                        });
                    }
                    (Place::Message, found)
                }
                (Kind::Blob, size) if is_notes => {
                    session
                        .into_iter()
                        .for_each(|at| self.sessions[at].conversation_bytes += size);
                    (
                        Place::Conversation,
                        checker.in_records(&repo.read(*id, Kind::Blob)?),
                    )
                }
                (Kind::Blob, _) => {
                    if let Some((at, tree)) = session.zip(base_tree)
                        && repo.entry_at(tree, path).is_ok_and(|entry| entry.is_none())
                    {
                        self.sessions[at].untracked_files.insert(path.clone());
                    }
                    (
                        if base_tree.is_some() {
                            Place::File
                        } else {
                            Place::Commit
                        },
                        checker.in_blob(repo, *id)?,
                    )
                }
                _ => continue,
            };
            self.scanned_objects += 1;
            let path = place.has_path().then_some(path);
            let leak = |(line, kind)| Leak {
                checkpoint: owner.clone(),
                place,
                path: path.cloned(),
                line,
                kind,
            };
            self.secrets.extend(found.into_iter().map(leak));
        }
        repo.observer.progress(STAGE, objects.len(), objects.len());
        Ok(())
    }
}
