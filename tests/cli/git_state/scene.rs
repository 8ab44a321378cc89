//! What these tests share.

use crate::support::*;

pub const PRIVATE: &str = "CUSTOMER=walrus-of-Zanzibar\n";
pub const RAMPAGE: &str = "git reset -q --hard origin/main; git branch -qD side; git tag -d v1; git stash clear; git clean -qfdx";

/// The stand-in's hooks, around a line of shell.
pub fn tool(p: &Project, script: &str) {
    let agent = StandInAgent(p.clone());
    agent.hook("PreToolUse");
    p.sh(script);
    agent.hook("PostToolUse");
}

pub fn turn(p: &Project, script: &str) {
    let agent = StandInAgent(p.clone());
    agent.prompt("Tidy up");
    tool(p, script);
    agent.answer();
}

/// All that git itself says of its state.
pub fn state(p: &Project) -> String {
    p.sh("git symbolic-ref -q HEAD || git rev-parse HEAD
        git for-each-ref --format='%(refname) %(objectname) %(upstream)' refs/heads refs/tags
        git stash list --format='%H %gs'
        git ls-files --stage -t
        git status --porcelain=v2 --ignored")
}

pub fn collect_garbage(p: &Project) {
    p.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
}

/// Work of every kind that only this repository has.
pub fn busy(p: Project) -> Project {
    p.write(".gitignore", ".env\nbuild/\n").commit();
    p.add_remote();
    p.sh("git switch -qc side --track origin/main; echo side >side.txt; git add .; git commit -qm side
        git tag -a v1 -m 'First version'; git switch -q main
        for n in 1 2; do echo $n >c$n.txt; git add .; git commit -qm c$n; done
        for n in 1 2; do echo stash$n >a.txt; git stash push -qm stash$n; done
        echo staged >a.txt; git add a.txt; echo unstaged >a.txt
        echo later >later.txt; git add -N later.txt; echo draft >draft.txt");
    p.write(".env", PRIVATE).chmod(".env", 0o640);
    p
}

/// The turn is undone, redone and undone again, exactly.
#[track_caller]
pub fn assert_reversible(p: &Project, script: &str) {
    let before = (state(p), p.files());
    turn(p, script);
    let after = (state(p), p.files());
    assert_ne!(before, after, "the turn changed nothing");
    for (command, expected) in [("undo", &before), ("redo", &after), ("undo", &before)] {
        p.ok(command);
        assert_eq!(state(p), expected.0, "after {command} of: {script}");
        assert_eq!(p.files(), expected.1, "after {command} of: {script}");
    }
    p.fsck();
}
