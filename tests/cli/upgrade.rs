//! What a release left in the state directory, this build carries on from.

use crate::support::*;

/// `make-interrupted-restore.sh` wrote the archive, with release 0.1.0.
#[test]
fn a_restore_that_the_release_left_half_done_is_finished_and_can_be_undone() {
    let p = Project::outside();
    let archive = std::fs::read(fixture("interrupted-restore-0.1.0.tar.gz")).unwrap();
    let mut tar = p.command("tar");
    finish(tar.args(["-xzpf", "-", "--no-same-owner"]), &archive).ok();
    assert_eq!(p.read("a.txt"), "first\n");
    assert_eq!(p.read("z.txt"), "second\n");

    has(&p.run("list").ok().err, "finished an interrupted restore");
    for path in ["a.txt", "env", "gone/x", "z.txt"] {
        assert_eq!(p.read(path), "first\n", "{path}");
    }
    assert!(!p.exists(".gitignore"));
    assert_eq!(
        column(&p.json("list"), "kind"),
        ["restore", "safety", "manual"]
    );

    p.ok("undo");
    assert_eq!(p.read("z.txt"), "second\n");
    assert_eq!(p.read("gone"), "a file\n");
    assert_eq!(p.read("env"), "rescued\n");
    p.ok("doctor");
}
