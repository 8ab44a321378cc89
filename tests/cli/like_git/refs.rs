//! Refs that are in the way of ours.

use super::git_is_before;
use crate::support::*;

const OBSTACLES: [&str; 3] = [
    "refs/checkpoints",
    "refs/notes/checkpoints",
    "refs/notes/checkpoints/s/old",
];

/// `create` names the obstacle and leaves it, and works once the commands of its hint have been run.
#[track_caller]
fn assert_named(p: &Project, obstacle: &str) {
    let said = p.refused("create");
    has(&said, &format!("the ref {obstacle} is in the way"));
    assert_eq!(
        p.git(&format!("rev-parse {obstacle}")),
        p.git("rev-parse HEAD")
    );
    p.fsck();
    for command in said.split('\'').filter(|part| part.starts_with("git ")) {
        p.sh(command);
    }
    p.ok("create");
}

#[test]
fn a_loose_or_packed_ref_in_the_way_is_named() {
    for obstacle in OBSTACLES {
        for then in ["version", "pack-refs --all"] {
            let p = Project::new();
            p.git(&format!("update-ref {obstacle} HEAD"));
            p.git(then);
            assert_named(&p, obstacle);
        }
    }
}

#[test]
fn a_ref_in_the_way_is_named_in_a_reftable() {
    if git_is_before(45) {
        return;
    }
    for obstacle in [OBSTACLES[1], OBSTACLES[2]] {
        let p = Project::unborn("--ref-format=reftable").with_first_commit();
        p.git(&format!("update-ref {obstacle} HEAD"));
        assert_named(&p, obstacle);
    }
}

#[test]
fn empty_directories_are_no_obstacle() {
    let p = Project::new();
    p.sh("mkdir -p .git/refs/checkpoints/s/a/b .git/refs/notes/checkpoints/s");
    p.ok("create");
    assert_eq!(p.ids("list").len(), 1);
}
