//! The content of LFS files arrives with the session, or the push is refused.

use crate::support::*;

/// An LFS file that only a checkpoint has, in a repository that has none of the hooks of git-lfs.
fn with_lfs_checkpoint() -> (Project, Project) {
    let p = Project::new();
    let remote = p.add_remote();
    p.git("lfs install --skip-repo");
    p.write(".gitattributes", "*.bin filter=lfs -text\n")
        .write("model.bin", "precious")
        .ok("create");
    assert!(!p.exists(".git/hooks/pre-push"));
    (p, remote)
}

fn has_content(remote: &Project) -> bool {
    !remote.sh("grep -rl precious . || true").is_empty()
}

#[test]
fn the_content_arrives_without_the_hook_of_git_lfs() {
    for line in ["push", "push --no-verify"] {
        let (p, _) = with_lfs_checkpoint();
        p.ok(line);
        let mate = p.clone_as("mate");
        mate.git("lfs install --skip-repo");
        mate.ok("resume s");
        assert_eq!(mate.read("model.bin"), "precious");
    }
}

#[test]
fn the_users_hook_runs_once_and_before_any_content_leaves() {
    let (p, remote) = with_lfs_checkpoint();
    p.script(
        ".git/hooks/pre-push",
        "echo ran >>../runs; test -e ../allowed",
    );
    p.refused("push");
    assert!(!has_content(&remote));
    p.write("../allowed", "").ok("push");
    assert!(has_content(&remote));
    assert_eq!(p.read("../runs"), "ran\nran\n");
}

#[test]
fn a_session_whose_content_cannot_be_uploaded_is_not_pushed() {
    let (p, remote) = with_lfs_checkpoint();
    remote.write("lfs", "a file where the directory should be");
    has(&p.refused("push"), "LFS");
    assert_eq!(remote.git("for-each-ref refs/checkpoints/"), "");
}

#[test]
fn with_encryption_the_content_travels_inside_the_ciphertext() {
    let (p, remote) = with_lfs_checkpoint();
    p.git("lfs install");
    p.ok("enable --encrypt");
    p.ok("push");
    p.write("model.bin", "precious, and later").ok("create");
    p.ok("push");
    assert!(!has_content(&remote));
    assert!(!remote.stores("precious"));

    let laptop = p.other_machine("laptop");
    laptop.git("lfs install --skip-repo");
    laptop.ok("resume s");
    assert_eq!(laptop.read("model.bin"), "precious, and later");
    laptop.ok("restore s@1");
    assert_eq!(laptop.read("model.bin"), "precious");
}
