//! Faults in an undo that changes git's own state.

use super::matrix::{FAULTS, Fault, Scene, at_every_step};
use crate::git_state::scene::{RAMPAGE, busy, state, turn};
use crate::support::*;

/// A repository just after a turn, and what it was before that.
struct AfterTurn {
    template: Template,
    state_before: String,
    files_before: Files,
}

impl AfterTurn {
    fn new(project: Project, script: &str) -> Self {
        let project = busy(project);
        let state_before = state(&project);
        let files_before = project.files();
        turn(&project, script);
        Self {
            template: Template::read(&project.dir),
            state_before,
            files_before,
        }
    }

    fn scene(&self) -> Scene {
        let project = Project::outside();
        self.template.write(&project.dir);
        let expected = self.files_before.clone();
        Scene { project, expected }
    }

    /// The agent's work is undone whole or not at all, or the command says what it could not change.
    fn undo_with(&self, fault: Fault) {
        let prepare = || self.scene();
        at_every_step("undo", fault, prepare, |trial| {
            let p = &trial.project;
            p.ok("list");
            if p.files() == trial.before {
                assert_ne!(trial.ran.code, 0);
                p.ok("undo");
            } else if trial.ran.out.contains("Could not be changed") {
                p.ok("restore --git 1");
            }
            assert_eq!(state(p), self.state_before);
            assert_eq!(p.files(), trial.expected);
        });
    }
}

#[test]
fn undoing_a_turn_that_changed_gits_state() {
    let after_turn = AfterTurn::new(Project::new(), RAMPAGE);
    for fault in FAULTS {
        after_turn.undo_with(fault);
    }
}

#[test]
fn undoing_it_with_reftable_and_sha256() {
    let mut formats = "--object-format=sha256".to_owned();
    if Project::outside().git_is_at_least(45) {
        formats.push_str(" --ref-format=reftable");
    }
    let project = Project::unborn(&formats).with_first_commit();
    AfterTurn::new(project, RAMPAGE).undo_with(Fault::Kill);
}

#[test]
fn what_the_user_does_with_git_after_the_crash_stays() {
    let script = "git switch -qc theirs; git add -A; git commit -qm theirs
        git branch -qD side; git stash drop -q 'stash@{1}'; rm .env";
    let after_turn = AfterTurn::new(Project::new(), script);
    let prepare = || after_turn.scene();
    at_every_step("undo", Fault::Kill, prepare, |trial| {
        let p = &trial.project;
        p.sh(
            // Git makes no stash while a path is only intended to be added.
            "git rm -qf --cached --ignore-unmatch later.txt
            echo 1 >mine; git add mine; git commit -qm mine; git tag mine
            echo 2 >mine; git stash push -qm mine -- mine",
        );
        let head = p.git("rev-parse HEAD --symbolic-full-name HEAD");
        // On a branch that the undo had deleted, the commit would have no history.
        p.git("rev-parse --verify HEAD^");

        p.ok("list");
        assert_eq!(p.git("rev-parse HEAD --symbolic-full-name HEAD"), head);
        assert_eq!(p.git("show stash:mine"), "2");
        has(&p.git("stash list"), "stash2");

        // Whether or not there is an undo to retrace, the tag and the stash are no part of it.
        p.run("redo --force");
        assert_eq!(p.git("tag --list mine"), "mine");
        assert_eq!(p.git("show stash:mine"), "2");

        let with_mine = state(p);
        p.ok("restore --git 1");
        assert_eq!(state(p), after_turn.state_before);
        p.ok("undo");
        assert_eq!(state(p), with_mine);
    });
}
