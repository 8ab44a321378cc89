//! How long git's earlier states are kept.

use super::scene::*;
use crate::support::*;

fn has_copy(p: &Project) -> bool {
    !p.sh("grep -rl Zanzibar .git || true").is_empty()
}

#[test]
fn pruning_or_deleting_a_checkpoint_releases_its_part() {
    for removal in ["prune --keep 1", "delete s"] {
        let p = busy(Project::new());
        let side = p.git("rev-parse side");
        turn(&p, RAMPAGE);
        turn(&p, "git branch later; echo x >x");
        collect_garbage(&p);
        p.git(&format!("cat-file -e {side}"));
        assert!(has_copy(&p));

        p.ok(removal);
        collect_garbage(&p);
        assert_ne!(
            p.try_git(&format!("cat-file -e {side}")).code,
            0,
            "{removal}"
        );
        assert!(!has_copy(&p), "{removal}");
        p.fsck();
        if removal.starts_with("prune") {
            has(&p.ok("undo"), "branch later");
        }
    }
}

#[test]
fn forgetting_a_path_takes_its_staged_content_and_its_copies() {
    let p = busy(Project::new());
    p.write("token", "staged-walrus").git("add token");
    p.remove("token");
    turn(&p, RAMPAGE);
    let remaining = &p.json("forget --text walrus")["remaining"];
    assert_eq!(remaining["files"], serde_json::json!([".env", "token"]));

    p.ok("forget .env token");
    collect_garbage(&p);
    assert!(!p.stores("staged-walrus"));
    assert!(!has_copy(&p));
    p.ok("undo");
    assert_eq!(p.git("show :a.txt"), "staged");
}

#[test]
fn an_unchanged_state_is_not_stored_again() {
    let p = busy(Project::new());
    turn(&p, "echo 1 >draft.txt");
    let log = p.git("rev-parse refs/checkpoint-state/s");
    turn(&p, "echo 2 >draft.txt; git status; git pack-refs --all");
    assert_eq!(p.git("rev-parse refs/checkpoint-state/s"), log);
}

#[test]
fn a_lost_log_is_named_and_begun_again() {
    let p = busy(Project::new());
    turn(&p, "git branch -qD side; echo x >draft.txt");
    p.git("update-ref -d refs/checkpoint-state/s");
    collect_garbage(&p);
    has(&p.run("undo").ok().err, "cannot be brought back");
    assert_eq!(p.read("draft.txt"), "draft\n");

    assert_reversible(&p, "git tag -d v1");
}
