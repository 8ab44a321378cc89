//! Following lines back through the commits, to the one that added each.

use std::cell::RefCell;
use std::collections::{BinaryHeap, HashMap};
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::edit::{Edit, blob_of};
use super::gap::{self, Gap};
use super::line_map::{self, Link};
use super::matching::{self, Question};
use super::snapshots::Snapshots;
use super::source::{LineSource, Writer};
use super::text::Text;
use crate::git::{Objects, Repo, commit, head, tree};
use crate::model::RepoPath;
use crate::service::inspect::blame::rename::{closest, renamed_from};

/// How far two machines' clocks may be apart, in microseconds.
const CLOCK_SKEW: i64 = 600_000_000;

/// Where a version of a file is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    WorkingTree,
    Checkpoint {
        tree: ObjectId,
        head: Option<ObjectId>,
        /// In microseconds since 1970.
        time: i64,
    },
    Commit(ObjectId),
}

pub struct FileVersion {
    pub place: Place,
    pub path: RepoPath,
    /// As git would store it.
    pub content: Vec<u8>,
}

/// A line on its way back.
#[derive(Clone, Copy)]
struct Followed {
    /// Which of the wanted lines it is.
    answer: usize,
    /// Its index in the version that is being looked at.
    line: usize,
    is_reformatted: bool,
}

/// A version that may have added some of the lines.
struct Suspect {
    path: RepoPath,
    blob: ObjectId,
    text: Rc<Text>,
    lines: Vec<Followed>,
}

/// The file in a parent commit.
struct Parent {
    commit: ObjectId,
    path: RepoPath,
    blob: ObjectId,
}

/// The sources of the lines of `file` that have the indexes `wanted`.
pub fn trace(
    repo: &Repo,
    snapshots: &Snapshots,
    file: FileVersion,
    wanted: &[usize],
) -> Result<Vec<LineSource>> {
    let unknown = LineSource {
        commit: None,
        writer: Writer::Unknown,
    };
    let mut trace = Trace {
        repo,
        snapshots,
        earliest_edit: snapshots.database.earliest_time()?.unwrap_or(i64::MAX),
        gaps: snapshots.database.gaps()?,
        answers: vec![unknown; wanted.len()],
        queue: BinaryHeap::new(),
        suspects: HashMap::new(),
        children: HashMap::new(),
        merge_bases: RefCell::default(),
    };
    let follow = |(answer, &line)| Followed {
        answer,
        line,
        is_reformatted: false,
    };
    let first = Suspect {
        path: file.path,
        blob: repo.hash_of(Kind::Blob, &file.content)?,
        text: Rc::new(Text::new(file.content)),
        lines: wanted.iter().enumerate().map(follow).collect(),
    };
    trace.examine(file.place, first)?;
    while let Some((_, commit)) = trace.queue.pop() {
        for suspect in trace.suspects.remove(&commit).unwrap_or_default() {
            trace.examine(Place::Commit(commit), suspect)?;
        }
    }
    Ok(trace.answers)
}

struct Trace<'a> {
    repo: &'a Repo,
    snapshots: &'a Snapshots<'a>,
    earliest_edit: i64,
    gaps: Vec<Gap>,
    answers: Vec<LineSource>,
    /// The commits that have suspects, by their time.
    queue: BinaryHeap<(i64, ObjectId)>,
    suspects: HashMap<ObjectId, Vec<Suspect>>,
    /// For each commit that has been reached, the one that it was first reached from.
    children: HashMap<ObjectId, Option<ObjectId>>,
    merge_bases: RefCell<HashMap<[ObjectId; 2], Option<ObjectId>>>,
}

impl Trace<'_> {
    fn examine(&mut self, place: Place, mut suspect: Suspect) -> Result<()> {
        let mut commit = None;
        if let Place::Commit(id) = place {
            self.children.entry(id).or_default();
            commit = Some(id);
        }
        let mut parent_commits = self.parent_commits(place)?;
        let count = parent_commits.len();
        // A shallow clone ends here, and the lines may be older.
        parent_commits.retain(|parent| self.repo.contains(*parent));
        let lacks_parent = parent_commits.len() < count;

        let mut parents = Vec::new();
        for parent in parent_commits {
            self.children.entry(parent).or_insert(commit);
            match self.file_in(parent, place, &suspect)? {
                Some(parent) if parent.blob == suspect.blob => {
                    suspect.path = parent.path;
                    return self.enqueue(parent.commit, suspect);
                }
                parent => parents.extend(parent),
            }
        }

        let mut is_added = vec![true; suspect.text.len()];
        let mut comparisons = Vec::new();
        for parent in parents {
            let text = Text::of_blob(self.repo, Some(parent.blob))?;
            let links = line_map::links(&text, &suspect.text, self.snapshots.white_space);
            for (is_added, link) in is_added.iter_mut().zip(&links) {
                *is_added &= *link == Link::Added;
            }
            comparisons.push(Comparison {
                parent,
                text,
                links,
            });
        }
        let writers = self.writers(place, &suspect, &is_added, &comparisons)?;

        let mut unexplained = Writer::Person;
        if lacks_parent || self.is_in_a_gap(place)? {
            unexplained = Writer::Unknown;
        }
        suspect.lines.retain(|followed| {
            let mut writer = match &writers[followed.line] {
                Some(writer) => writer.clone(),
                None if is_added[followed.line] => unexplained.clone(),
                None => return true,
            };
            if followed.is_reformatted {
                writer = writer.inexact();
            }
            self.answers[followed.answer] = LineSource { commit, writer };
            false
        });
        for comparison in comparisons {
            let commit = comparison.parent.commit;
            self.enqueue(commit, comparison.take_lines(&mut suspect.lines))?;
        }
        Ok(())
    }

    fn is_in_a_gap(&self, place: Place) -> Result<bool> {
        match place {
            Place::Commit(id) => gap::any_has(&self.gaps, self.repo, id),
            _ => Ok(false),
        }
    }

    fn writers(
        &self,
        place: Place,
        suspect: &Suspect,
        is_added: &[bool],
        comparisons: &[Comparison],
    ) -> Result<Vec<Option<Writer>>> {
        let is_in_doubt = |followed: &Followed| {
            is_added[followed.line] || matching::is_common(&suspect.text, followed.line)
        };
        if !is_added.contains(&true) || !suspect.lines.iter().any(is_in_doubt) {
            return Ok(vec![None; is_added.len()]);
        }
        let deadline = self.deadline(place)?;
        let question = Question {
            repo: self.repo,
            path: &suspect.path,
            blob: suspect.blob,
            text: &suspect.text,
            is_added,
            removed: &comparisons.iter().flat_map(Comparison::removed).collect(),
            is_too_late: &|edit: &Edit| {
                let is_built_on_it = edit.base.is_some_and(|base| self.is_within(place, base));
                is_built_on_it || self.began_after(edit, place, deadline)
            },
            other_file: &|path| self.other_file(place, path),
        };
        matching::writers(self.snapshots, &question)
    }

    /// Whether `place` is known to be the commit `later`, or one of its ancestors.
    fn is_within(&self, place: Place, later: ObjectId) -> bool {
        let Place::Commit(commit) = place else {
            return false;
        };
        let mut descendants = std::iter::successors(Some(commit), |id| *self.children.get(id)?);
        self.children.contains_key(&later) && descendants.any(|id| id == later)
    }

    /// Another machine's clock may be a little behind, so just past the `deadline` the commits decide: an edit
    /// that was made on one of a commit's ancestors may have led to it.
    fn began_after(&self, edit: &Edit, place: Place, deadline: i64) -> bool {
        if edit.details.since < deadline {
            return false;
        }
        let Place::Commit(commit) = place else {
            return true;
        };
        let Some(base) = edit.base else {
            return true;
        };
        if edit.details.since >= deadline.saturating_add(CLOCK_SKEW) {
            return true;
        }
        let mut known = self.merge_bases.borrow_mut();
        let merge_base = known
            .entry([base, commit])
            .or_insert_with(|| commit::merge_base(self.repo, base, commit));
        *merge_base != Some(base)
    }

    /// By this machine's clock, no step that began at this time or later has led to the version.
    fn deadline(&self, place: Place) -> Result<i64> {
        match place {
            Place::WorkingTree => Ok(i64::MAX),
            Place::Checkpoint { time, .. } => Ok(time),
            Place::Commit(id) => {
                // A commit's time is rounded down to a second.
                let seconds = commit::seconds(self.repo, id)?.saturating_add(1);
                let deadline = seconds.saturating_mul(1_000_000);
                // A commit's date can be set at will. One from before every session says nothing of their order.
                if deadline.saturating_add(CLOCK_SKEW) < self.earliest_edit {
                    return Ok(i64::MAX);
                }
                Ok(deadline)
            }
        }
    }

    fn enqueue(&mut self, commit: ObjectId, suspect: Suspect) -> Result<()> {
        if suspect.lines.is_empty() {
            return Ok(());
        }
        let suspects = self.suspects.entry(commit).or_default();
        if suspects.is_empty() {
            self.queue
                .push((commit::seconds(self.repo, commit)?, commit));
        }
        match suspects.iter_mut().find(|known| known.path == suspect.path) {
            Some(known) => known.lines.extend(suspect.lines),
            None => suspects.push(suspect),
        }
        Ok(())
    }

    fn parent_commits(&self, place: Place) -> Result<Vec<ObjectId>> {
        match place {
            Place::Commit(id) => commit::parents(self.repo, id),
            Place::Checkpoint { head, .. } => Ok(Vec::from_iter(head)),
            Place::WorkingTree => {
                let mut parents = Vec::from_iter(head::read(self.repo)?.commit);
                let merged =
                    std::fs::read(self.repo.git_dir.join("MERGE_HEAD")).unwrap_or_default();
                parents.extend(
                    merged
                        .lines()
                        .filter_map(|line| ObjectId::from_hex(line).ok()),
                );
                Ok(parents)
            }
        }
    }

    /// `None` for the working tree.
    fn tree_of(&self, place: Place) -> Result<Option<ObjectId>> {
        match place {
            Place::WorkingTree => Ok(None),
            Place::Checkpoint { tree, .. } => Ok(Some(tree)),
            Place::Commit(id) => Ok(Some(commit::tree(self.repo, id)?)),
        }
    }

    /// The suspect's file in the commit `parent`, under the name that it had there.
    fn file_in(&self, parent: ObjectId, place: Place, suspect: &Suspect) -> Result<Option<Parent>> {
        let parent_tree = commit::tree(self.repo, parent)?;
        let at = |path: &RepoPath| -> Result<Option<Parent>> {
            let blob = blob_of(tree::entry_at(self.repo, parent_tree, path)?);
            Ok(blob.map(|blob| Parent {
                commit: parent,
                path: path.clone(),
                blob,
            }))
        };
        if let Some(same_name) = at(&suspect.path)? {
            return Ok(Some(same_name));
        }
        let content = suspect.text.content();
        let old_path = match self.tree_of(place)? {
            Some(tree) => renamed_from(self.repo, parent_tree, tree, content)?,
            None => closest(
                self.repo,
                parent_tree,
                commit::deleted_on_disk(self.repo, parent)?,
                content,
            ),
        };
        old_path.map_or(Ok(None), |path| at(&path))
    }

    fn other_file(&self, place: Place, path: &RepoPath) -> Result<Option<Text>> {
        let Some(tree) = self.tree_of(place)? else {
            let location = self
                .repo
                .on_disk(path)
                .ok()
                .filter(|location| location.is_file());
            let content = location.and_then(|location| std::fs::read(location).ok());
            return Ok(content.map(Text::new));
        };
        match blob_of(tree::entry_at(self.repo, tree, path)?) {
            Some(blob) => Ok(Some(Text::of_blob(self.repo, Some(blob))?)),
            None => Ok(None),
        }
    }
}

/// A version against that of one parent.
struct Comparison {
    parent: Parent,
    text: Text,
    links: Vec<Link>,
}

impl Comparison {
    /// The fingerprints of the parent's lines that have gone.
    fn removed(&self) -> Vec<u64> {
        let mut is_kept = vec![false; self.text.len()];
        for line in self.links.iter().filter_map(|link| link.old_line()) {
            is_kept[line] = true;
        }
        let gone = (0..self.text.len()).filter(|line| !is_kept[*line]);
        gone.map(|line| self.text.fingerprint(line)).collect()
    }

    /// Takes from `lines` those that the parent has.
    fn take_lines(self, lines: &mut Vec<Followed>) -> Suspect {
        let mut taken = Vec::new();
        lines.retain(|followed| {
            let link = self.links[followed.line];
            let Some(line) = link.old_line() else {
                return true;
            };
            taken.push(Followed {
                answer: followed.answer,
                line,
                is_reformatted: followed.is_reformatted || matches!(link, Link::Reformatted(_)),
            });
            false
        });
        Suspect {
            path: self.parent.path,
            blob: self.parent.blob,
            text: Rc::new(self.text),
            lines: taken,
        }
    }
}
