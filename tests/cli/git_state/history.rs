//! Undoing through a history that has restores in it, or has been thinned out.

use super::scene::*;
use crate::support::*;

/// Two turns, each of which overwrites `.env` and makes a branch.
fn after_two_turns() -> Project {
    let p = busy(Project::new());
    turn(&p, "echo one >.env; git branch one; echo 1 >draft.txt");
    turn(&p, "echo two >.env; git branch two; echo 2 >draft.txt");
    p
}

#[test]
fn several_steps_across_restores_end_where_single_ones_do() {
    let cases = [
        (vec!["undo", "redo"], 2),
        (vec!["undo 2", "redo"], 2),
        (vec!["undo 2", "redo"], 1),
        (vec!["restore --git @t2^"], 3),
        (vec!["restore --git 1"], 2),
        (vec!["restore --git @t1", "restore --git 1"], 2),
        (vec!["revert"], 3),
        (vec!["restore --rebase 1"], 3),
    ];
    for (commands, steps) in cases {
        let p = after_two_turns();
        for command in &commands {
            p.ok(command);
        }
        let before = (state(&p), p.read(".env"));
        p.ok(&format!("undo {steps}"));
        let (env, branches) = match (commands[0], steps) {
            ("undo 2", 1) | ("restore --git 1", 2) => ("one\n", "main\none\nside"),
            ("restore --git @t1", _) => ("two\n", "main\none\nside\ntwo"),
            _ => (PRIVATE, "main\nside"),
        };
        assert_eq!(p.read(".env"), env, "{commands:?}, undo {steps}");
        assert_eq!(p.git("branch --format=%(refname:short)"), branches);
        p.ok("redo");
        assert_eq!((state(&p), p.read(".env")), before, "{commands:?}, redo");
    }
}

#[test]
fn a_turn_whose_tool_calls_were_dropped_is_still_undone() {
    let p = busy(Project::new());
    let before = (state(&p), p.files());
    let agent = StandInAgent(p.clone());
    agent.prompt("Tidy up");
    tool(&p, RAMPAGE);
    tool(&p, "echo x >x");
    agent.answer();

    p.ok("delete s@2");
    p.ok("undo");
    assert_eq!((state(&p), p.files()), before);
}

#[test]
fn the_users_branch_stays_when_the_start_of_the_turn_was_dropped() {
    let p = Project::new();
    turn(&p, "echo 1 >x");
    p.git("branch mine");
    turn(&p, "git branch theirs; echo 2 >x");

    p.ok("delete @t2^");
    has(&p.run("undo").ok().err, "restore --git s@3");
    assert_eq!(p.read("x"), "1\n");
    assert_eq!(p.git("branch --list mine"), "  mine");
}

#[test]
fn undo_does_not_offer_git_for_another_worktrees_checkpoint() {
    let p = Project::new();
    p.git("worktree add -q ../linked");
    turn(&p, "echo 1 >x");
    lacks(&p.at("linked").refused("undo"), "--git");
}

#[test]
fn a_redo_keeps_what_the_user_did_after_the_undo() {
    let p = busy(Project::new());
    turn(&p, "git branch -qD side; git stash clear; git add -A");
    p.ok("undo");
    p.sh("git branch mine; echo mine >src/b.txt; git stash store -m mine $(git commit-tree -p HEAD -p HEAD~ -m mine 'HEAD^{tree}')");

    p.ok("redo");
    assert_eq!(p.git("branch --format=%(refname:short)"), "main\nmine");
    assert_eq!(p.git("stash list --format=%gs"), "mine");
}
