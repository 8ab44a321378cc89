//! HEAD, branches, tags and the stash.

use super::scene::*;
use crate::support::*;

#[test]
fn one_undo_gives_everything_back_after_git_has_collected_it() {
    let mut formats = vec!["", "--object-format=sha256"];
    if Project::outside().git_is_at_least(45) {
        formats.push("--ref-format=reftable");
    }
    for format in formats {
        let p = busy(Project::unborn(format).with_first_commit());
        let before = (state(&p), p.files());
        p.write("build/out", "made");
        turn(
            &p,
            &format!("{RAMPAGE}; git reflog expire --expire=now --all; git gc -q --prune=now"),
        );
        collect_garbage(&p);
        p.remove(".git/checkpoint");
        let after = (state(&p), p.files());

        let preview = p.ok("undo --dry-run");
        assert_eq!(state(&p), after.0);
        let said = p.ok("undo");
        assert_eq!((state(&p), p.files()), before, "{format}");
        for part in [
            "branch main",
            "branch side",
            "tag v1",
            "stash1",
            "stash2",
            "index: a.txt",
            ".env",
            "gone",
            "build",
        ] {
            has(&said, part);
            has(&preview, part);
        }
        assert_eq!(p.git("reflog -1 --format=%gs main"), "checkpoint: undo");
        p.fsck();

        p.ok("redo");
        assert_eq!((state(&p), p.files()), after, "{format}");
        collect_garbage(&p);
        p.ok("undo");
        assert_eq!((state(&p), p.files()), before, "{format}");
        p.ok("doctor");
    }
}

#[test]
fn each_kind_of_change_is_a_step_of_its_own() {
    let p = busy(Project::new());
    for script in [
        "git branch -qD side",
        "git branch -m side side/renamed",
        "git tag -f v1 HEAD; git tag -a v2 -m nested v1",
        "git stash drop -q 'stash@{1}'",
        "git reset -q; git stash -qu",
        "git switch -qc feature",
        "git switch -q --detach",
        "git add -A; git commit -qm work; git commit -q --amend -m better",
        "git reset -q --hard; git switch -q side; git rebase -q main",
        "git reset -q --soft HEAD~2",
    ] {
        assert_reversible(&p, script);
    }
}

#[test]
fn the_first_commit_can_be_undone() {
    let p = Project::unborn("");
    p.write("a.txt", "a");
    assert_reversible(&p, "git add .; git commit -qm first");
}

#[test]
fn what_the_user_did_before_during_and_after_the_turn_stays() {
    let p = busy(Project::new());
    let agent = StandInAgent(p.clone());
    agent.prompt("Tidy up");
    tool(
        &p,
        "git branch theirs; git branch shared; git branch -qD side; git stash drop -q",
    );
    p.git("branch during");
    tool(&p, "git tag theirs");
    agent.answer();
    p.sh("git branch after; git branch -f shared HEAD~; git stash store -m mine $(git commit-tree -p HEAD -p HEAD~ -m mine 'HEAD^{tree}')");

    let said = p.ok("undo");
    assert_eq!(
        p.git("branch --format=%(refname:short)"),
        "after\nduring\nmain\nshared\nside"
    );
    assert_eq!(p.git("tag"), "v1");
    assert_eq!(
        p.git("stash list --format=%gs"),
        "mine\nOn main: stash2\nOn main: stash1"
    );
    has(&said, "branch shared (it has changed since)");
}

#[test]
fn git_puts_back_what_the_user_did_too() {
    let p = busy(Project::new());
    let before = (state(&p), p.files());
    turn(&p, "echo more >>draft.txt");
    p.sh("git branch mine; git branch -qD side; git add -A; git commit -qm mine; echo other >.env");
    let after = (state(&p), p.files());

    has(&p.refused("undo"), "undo --git");
    for (there, back) in [("undo --git", "redo"), ("restore --git 1", "undo")] {
        p.ok(there);
        assert_eq!((state(&p), p.files()), before, "{there}");
        p.ok(back);
        assert_eq!((state(&p), p.files()), after, "{back}");
    }
}

#[test]
fn a_session_of_create_alone_leaves_git_as_it_is() {
    let p = busy(Project::new());
    p.ok("create");
    p.sh("git branch -qD side");
    has(&p.refused("undo"), "undo --git");
    p.sh("git add -A; echo more >>draft.txt");
    p.ok("create");
    let git_state = p.git_state();
    p.ok("undo");
    p.ok("redo");
    assert_eq!(p.git_state(), git_state);

    p.ok("undo --git");
    p.git("rev-parse side");
}

#[test]
fn a_command_under_run_is_undone_like_a_turn() {
    let p = busy(Project::new());
    let before = state(&p);
    p.ok("run -- git branch -qD side");
    p.ok("undo");
    assert_eq!(state(&p), before);
}

#[test]
fn a_pushed_commit_needs_force_and_a_pulled_one_does_not() {
    let p = Project::new();
    p.add_remote();
    let teammate = p.clone_as("teammate");
    teammate.write("theirs", "x").commit().git("push -q");
    let before = state(&p);
    turn(&p, "git pull -q");
    p.ok("undo");
    assert_eq!(state(&p), before);

    p.git("pull -q");
    let before = p.git("rev-parse HEAD");
    turn(
        &p,
        "echo x >ours; git add .; git commit -qm ours; git push -q",
    );
    collect_garbage(&p);
    let pushed = p.git("rev-parse HEAD");
    has(&p.refused("undo"), "has been pushed");
    assert_eq!(p.git("rev-parse HEAD"), pushed);
    p.ok("undo --force");
    assert_eq!(p.git("rev-parse HEAD"), before);
    assert_eq!(p.git("rev-parse origin/main"), pushed);
}

#[test]
fn the_users_commit_on_top_of_the_agents_keeps_head_and_the_index() {
    let p = busy(Project::new());
    turn(
        &p,
        "git branch -qD side; echo x >ours; git add -A; git commit -qm ours",
    );
    p.git("commit -q --allow-empty -m mine");
    let head = p.git("rev-parse HEAD");

    has(&p.refused("undo"), "a change of HEAD");
    has(&p.ok("undo --force"), "branch main");
    assert_eq!(p.git("rev-parse HEAD"), head);
    assert_eq!(p.git("diff --cached --name-only"), "");
    p.git("rev-parse side");
}

#[test]
fn what_another_worktree_did_meanwhile_stays() {
    let p = Project::new();
    p.git("worktree add -q -b other ../other");
    turn(&p, "echo x >ours");
    let meanwhile = "cd ../other; echo 1 >a.txt; git commit -qam one; git branch saved; git switch -qc visited
        git commit -q --allow-empty -m two; git tag theirs; git switch -q other; echo 2 >a.txt; git stash -q";
    turn(&p, meanwhile);
    let refs = p.git("for-each-ref refs/heads refs/tags refs/stash");

    // That turn did nothing itself, so it is no step.
    p.ok("undo");
    assert!(!p.exists("ours"));
    assert_eq!(p.git("for-each-ref refs/heads refs/tags refs/stash"), refs);

    turn(&p, "git branch taken");
    p.at("other").git("switch -q taken");
    has(&p.ok("undo"), "in use by the worktree");
    p.git("rev-parse taken");
}

#[test]
fn thousands_of_tags_are_stored_once_and_come_back() {
    let p = Project::new();
    let head = p.git("rev-parse HEAD");
    let lines = (0..3000).map(|number| format!("{head} refs/tags/v{number:04}\n"));
    p.write(".git/packed-refs", lines.collect::<String>());
    p.ok("create");
    let objects = || {
        p.git("rev-list --objects refs/checkpoint-state/s")
            .lines()
            .count()
    };
    let first = objects();
    p.git("tag one-more");
    p.write("a.txt", "edited").ok("create");
    assert!(
        objects() <= first + 6,
        "{first} objects became {}",
        objects()
    );

    // Editing one bucket must give what reading them all does.
    p.git("tag -a annotated -m text");
    p.write("a.txt", "annotated").ok("create");
    p.git("tag -d one-more");
    p.write("a.txt", "deleted").ok("create");
    let log = p.git("rev-parse refs/checkpoint-state/s");
    p.remove(".git/checkpoint");
    p.write("a.txt", "afresh").ok("create");
    assert_eq!(p.git("rev-parse refs/checkpoint-state/s"), log);

    assert_reversible(&p, "git tag -d $(git tag) >/dev/null");
}
