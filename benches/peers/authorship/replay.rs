//! Making a project's commits again, by turns and by hand, and the shadow history beside them.

use std::collections::HashSet;

use super::agent::Agent;
use super::files::{self, Files};
use crate::program::PROGRAMS;
use crate::rig::{Repo, output};

/// The subject of a shadow commit that is no turn's. That of a turn is its prompt.
pub const BY_HAND: &str = "By hand";
/// A turn that changes more files than this uses one shell command.
const MAX_WRITES: usize = 3;

/// A commit, and the shadow commit that has the same files.
#[derive(Clone)]
pub struct Pair {
    pub work: String,
    pub shadow: String,
}

/// A run of commits, such as a pull request has.
pub struct Feature {
    pub start: Pair,
    /// Oldest first.
    pub commits: Vec<Pair>,
    pub files_before: Files,
    pub files_after: Files,
}

#[derive(Clone, Copy, PartialEq)]
enum Committer {
    Agent,
    Later,
}

pub struct Replay {
    pub work: Repo,
    pub shadow: Repo,
    pub agent: Agent,
    pub hand_edits: usize,
    /// The shadow commits whose change was in the stash while a turn ran.
    pub stashed: HashSet<String>,
    pub files: Files,
    committed: Files,
    /// Those of the present feature.
    commits: Vec<Pair>,
    uncommitted_steps: Vec<String>,
    random_state: u64,
}

impl Replay {
    pub fn new(first: &Files) -> Self {
        let mut replay = Self {
            work: Repo::new(&PROGRAMS[0]),
            shadow: Repo::new(&PROGRAMS[0]),
            agent: Agent::default(),
            hand_edits: 0,
            stashed: HashSet::new(),
            files: Files::new(),
            committed: Files::new(),
            commits: Vec::new(),
            uncommitted_steps: Vec::new(),
            random_state: 1,
        };
        replay.edit_by_hand(first);
        replay.commit();
        replay
    }

    pub fn head(&self) -> Pair {
        Pair {
            work: self.work.git("rev-parse HEAD"),
            shadow: self.shadow.git("rev-parse HEAD"),
        }
    }

    /// Goes through each of `states`, and ends with everything committed.
    pub fn feature(&mut self, states: &[Files]) -> Feature {
        let start = self.head();
        let files_before = self.files.clone();
        self.commits.clear();
        for state in states {
            self.reach(state);
            match self.roll(10) {
                0..=4 => self.commit(),
                5 => self.amend(),
                6 | 7 => self.stash_for_a_turn(),
                _ => {}
            }
        }
        self.commit();
        Feature {
            start,
            commits: self.commits.clone(),
            files_before,
            files_after: self.files.clone(),
        }
    }

    pub fn squash_since(&self, start: &Pair) {
        self.work.git(&format!("reset -q --soft {}", start.work));
        self.work.git("commit -q --allow-empty -m squashed");
    }

    /// A number below `sides`. Every run gets the same ones.
    fn roll(&mut self, sides: u64) -> u64 {
        self.random_state = self
            .random_state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.random_state >> 33) % sides
    }

    fn reach(&mut self, state: &Files) {
        let halfway = files::halfway(&self.files, state);
        match self.roll(10) {
            0..=2 => self.turn(state, Committer::Later),
            3 => self.turn(state, Committer::Agent),
            4 => {
                self.turn(&halfway, Committer::Later);
                self.turn(state, Committer::Later);
            }
            5 | 6 => {
                self.turn(&halfway, Committer::Later);
                self.edit_by_hand(state);
            }
            7 => {
                self.edit_by_hand(&halfway);
                self.turn(state, Committer::Later);
            }
            8 => self.edit_by_hand(state),
            _ => {
                self.commit();
                self.edit_by_hand(state);
                self.commit();
            }
        }
    }

    fn turn(&mut self, state: &Files, committer: Committer) {
        if *state == self.files {
            return;
        }
        let work = &self.work;
        let prompt = self.agent.prompt(work);
        let written = files::written(&self.files, state);
        let is_small = written.len() <= MAX_WRITES && files::removed(&self.files, state).is_empty();
        if is_small && committer == Committer::Later {
            for path in written {
                self.agent.write(work, path, &state[path]);
            }
        } else {
            self.agent.shell(work, || {
                files::check_out(work, &self.files, state);
                if committer == Committer::Agent {
                    commit_all(work, "work");
                }
            });
        }
        self.agent.answer(work);
        self.record(state, &prompt);
        if committer == Committer::Agent {
            self.note_commit();
        }
    }

    fn edit_by_hand(&mut self, state: &Files) {
        if *state == self.files {
            return;
        }
        self.hand_edits += 1;
        files::check_out(&self.work, &self.files, state);
        self.record(state, BY_HAND);
    }

    fn record(&mut self, state: &Files, subject: &str) {
        files::check_out(&self.shadow, &self.files, state);
        commit_all(&self.shadow, subject);
        let step = self.shadow.git("rev-parse HEAD");
        self.uncommitted_steps.push(step);
        self.files = state.clone();
    }

    fn commit(&mut self) {
        if self.files != self.committed {
            commit_all(&self.work, "work");
            self.note_commit();
        }
    }

    fn amend(&mut self) {
        if self.commits.pop().is_some() {
            self.work.git("add -A");
            self.work.git("commit -q --amend --allow-empty --no-edit");
            self.note_commit();
        }
    }

    fn note_commit(&mut self) {
        self.commits.push(self.head());
        self.committed = self.files.clone();
        self.uncommitted_steps.clear();
    }

    /// The next checkpoints see the work go, and come back as if a person had typed it.
    fn stash_for_a_turn(&mut self) {
        // Git cannot pop a stash in which a file has become a directory.
        let is_directory_now = |old: &String| {
            self.files
                .keys()
                .any(|new| new.starts_with(&format!("{old}/")))
        };
        if self.files == self.committed || self.committed.keys().any(is_directory_now) {
            return;
        }
        self.stashed.extend(self.uncommitted_steps.iter().cloned());
        self.work.git("stash -q --include-untracked");
        self.agent.prompt(&self.work);
        self.agent.answer(&self.work);
        self.work.git("stash pop -q");
    }
}

pub fn commit_all(repo: &Repo, subject: &str) {
    repo.git("add -A");
    let mut command = repo.command("git", "commit -q --allow-empty -F -");
    output(&mut command, subject);
}
