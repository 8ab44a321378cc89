//! What becomes of a feature's commits before somebody asks about them. Each scenario has a branch of its own.

use super::files;
use super::replay::{BY_HAND, Feature, Pair, Replay, commit_all};
use crate::rig::Repo;

#[derive(Clone, Copy, PartialEq)]
pub enum WhiteSpace {
    Counts,
    Ignored,
}

/// Files to blame at one commit.
pub struct Question {
    pub scenario: &'static str,
    pub at: Pair,
    /// Only the lines that were written after this shadow commit count.
    pub since: Option<String>,
    pub paths: Vec<String>,
    pub white_space: WhiteSpace,
}

struct Scenarios<'a> {
    replay: &'a Replay,
    feature: &'a Feature,
    number: usize,
    end: Pair,
    /// The files that the feature wrote.
    paths: Vec<String>,
}

/// It leaves both repositories on `main`, as they were.
pub fn all(replay: &Replay, feature: &Feature, number: usize) -> Vec<Question> {
    let written = files::written(&feature.files_before, &feature.files_after);
    let scenarios = Scenarios {
        replay,
        feature,
        number,
        end: replay.head(),
        paths: written.into_iter().cloned().collect(),
    };
    let questions = vec![
        scenarios.as_committed(),
        scenarios.rebase(),
        scenarios.squash(),
        scenarios.cherry_pick(),
        scenarios.amend(),
        scenarios.rename(),
        scenarios.reformat("reformat", WhiteSpace::Counts),
        scenarios.reformat("reformat, with -w", WhiteSpace::Ignored),
    ];
    replay.work.git("switch -q main");
    replay.shadow.git("switch -q main");
    questions
}

pub fn at_the_end(replay: &Replay) -> Question {
    Question {
        scenario: "every file at the end",
        at: replay.head(),
        since: None,
        paths: replay.files.keys().cloned().collect(),
        white_space: WhiteSpace::Counts,
    }
}

impl Scenarios<'_> {
    fn as_committed(&self) -> Question {
        self.branch("committed", &self.end);
        self.question("as committed")
    }

    fn rebase(&self) -> Question {
        self.rebase_onto_upstream("rebase");
        self.question("rebase")
    }

    /// As a server squashes a pull request onto a branch that has moved on.
    fn squash(&self) -> Question {
        let upstream = self.rebase_onto_upstream("squash");
        let work = &self.replay.work;
        work.git(&format!("reset -q --soft {upstream}"));
        commit_all(work, "squashed");
        self.question("squash")
    }

    /// Picks two commits in every three, and passes over those that conflict.
    fn cherry_pick(&self) -> Question {
        let Replay { work, shadow, .. } = self.replay;
        self.branch("cherry-pick", &self.feature.start);
        let mut previous = &self.feature.start;
        for (index, commit) in self.feature.commits.iter().enumerate() {
            let steps = format!("{}..{}", previous.shadow, commit.shadow);
            previous = commit;
            if index % 3 == 0 {
                continue;
            }
            let before = self.replay.head();
            let is_picked = pick(work, &commit.work) && pick(shadow, &steps);
            if !is_picked || tree(work) != tree(shadow) {
                work.git(&format!("reset -q --hard {}", before.work));
                shadow.git(&format!("reset -q --hard {}", before.shadow));
            }
        }
        let start = &self.feature.start.work;
        let changed = work.git(&format!("diff --name-only --diff-filter=d {start} HEAD"));
        Question {
            paths: changed.lines().map(str::to_owned).collect(),
            ..self.question("cherry-pick")
        }
    }

    fn amend(&self) -> Question {
        self.branch("amend", &self.end);
        self.edit_each_file(|text| files::with_remarks(text, "The author"));
        let work = &self.replay.work;
        work.git("commit -qa --amend --allow-empty --no-edit");
        commit_all(&self.replay.shadow, BY_HAND);
        self.question("amend")
    }

    /// The files are renamed before the feature is squashed, so no commit has the lines at their first paths.
    fn rename(&self) -> Question {
        let Replay { work, shadow, .. } = self.replay;
        self.branch("rename", &self.end);
        let mut paths = Vec::new();
        for path in &self.paths {
            let renamed = format!("moved/{path}.new");
            for repo in [work, shadow] {
                std::fs::remove_file(repo.dir.join(path)).unwrap();
                repo.write(&renamed, self.feature.files_after[path].as_bytes());
            }
            paths.push(renamed);
        }
        commit_all(shadow, BY_HAND);
        commit_all(work, "renamed");
        self.replay.squash_since(&self.feature.start);
        Question {
            paths,
            ..self.question("rename")
        }
    }

    /// The formatter runs before the feature is squashed, so no commit has the lines as they were written.
    fn reformat(&self, scenario: &'static str, white_space: WhiteSpace) -> Question {
        self.branch(&scenario.replace([',', ' '], ""), &self.end);
        self.edit_each_file(files::reformatted);
        commit_all(&self.replay.shadow, BY_HAND);
        commit_all(&self.replay.work, "reformatted");
        self.replay.squash_since(&self.feature.start);
        Question {
            white_space,
            ..self.question(scenario)
        }
    }

    /// Returns the upstream commit, in which a colleague has edited the feature's files.
    fn rebase_onto_upstream(&self, name: &str) -> String {
        let Replay { work, shadow, .. } = self.replay;
        self.branch(name, &self.feature.start);
        for path in &self.paths {
            if let Some(text) = self.feature.files_before.get(path) {
                work.write(path, files::with_remarks(text, "A colleague"));
            }
        }
        commit_all(work, "upstream");
        let upstream = work.git("rev-parse HEAD");
        work.git(&format!("reset -q --hard {}", self.end.work));
        let mut is_done = succeeds(work, &format!("rebase -q -X theirs {upstream}"));
        // What is left to settle is a file that one side has deleted. It stays as git left it.
        for _ in &self.feature.commits {
            if !is_done {
                work.git("add -A");
                is_done = succeeds(work, "-c core.editor=true rebase --continue");
            }
        }
        assert!(is_done, "the rebase of {name} is stuck");

        // Whatever differs from the feature now is the colleague's.
        shadow.git(&format!("reset -q --hard {}", self.end.shadow));
        for path in &self.paths {
            if let Ok(text) = std::fs::read(work.dir.join(path)) {
                shadow.write(path, text);
            }
        }
        commit_all(shadow, BY_HAND);
        upstream
    }

    fn branch(&self, name: &str, from: &Pair) {
        let switch = format!("switch -qc {name}-{}", self.number);
        self.replay.work.git(&format!("{switch} {}", from.work));
        self.replay.shadow.git(&format!("{switch} {}", from.shadow));
    }

    fn edit_each_file(&self, edit: impl Fn(&str) -> String) {
        for path in &self.paths {
            let text = edit(&self.feature.files_after[path]);
            self.replay.work.write(path, &text);
            self.replay.shadow.write(path, &text);
        }
    }

    fn question(&self, scenario: &'static str) -> Question {
        let mut paths = self.paths.clone();
        paths.retain(|path| self.replay.work.dir.join(path).is_file());
        Question {
            scenario,
            at: self.replay.head(),
            since: Some(self.feature.start.shadow.clone()),
            paths,
            white_space: WhiteSpace::Counts,
        }
    }
}

fn succeeds(repo: &Repo, line: &str) -> bool {
    let output = repo.command("git", line).output().unwrap();
    output.status.success()
}

fn pick(repo: &Repo, commits: &str) -> bool {
    let is_picked = succeeds(repo, &format!("cherry-pick {commits}"));
    if !is_picked {
        repo.git("cherry-pick --quit");
    }
    is_picked
}

fn tree(repo: &Repo) -> String {
    repo.git("rev-parse HEAD^{tree}")
}
