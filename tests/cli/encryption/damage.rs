//! Ciphertext that the remote has changed.

use super::{encrypted_refs, go_on, shared};
use crate::support::*;

/// Replaces the part of the newest commit of `ref_name` by what `filter` makes of it.
fn change_part(remote: &Project, ref_name: &str, filter: &str) {
    remote.sh(&format!(
        "part=$(git cat-file blob {ref_name}:part-0000 | ({filter}) | git hash-object -w --stdin)
        tree=$(printf '100644 blob %s\\tpart-0000\\n' $part | git mktree)
        commit=$(git log -1 --format=%B {ref_name} | git commit-tree -p {ref_name}^ $tree)
        git update-ref {ref_name} $commit"
    ));
}

fn is_refused_after(damage: impl FnOnce(&Project, &str), cause: &str) {
    let (p, remote) = shared();
    let laptop = p.other_machine("laptop");
    go_on(&p, "the second");
    go_on(&p, "the third");
    damage(&remote, &encrypted_refs(&remote)[0]);

    let before = laptop.git("for-each-ref");
    let said = laptop.refused("fetch");
    has(&said, "the encrypted session s at origin is refused");
    has(&said, cause);
    assert_eq!(laptop.git("for-each-ref"), before);
    assert!(!laptop.stores("the second"));

    // Nothing is appended to what others cannot read, and the hint mends it.
    p.write("walrus.txt", "the fourth").ok("create");
    has(
        &p.refused("push"),
        "git checkpoint delete s --remote origin",
    );
    p.ok("delete s --remote origin");
    p.ok("push");
    laptop.ok("fetch");
    laptop.ok("resume s");
    assert_eq!(laptop.read("walrus.txt"), "the fourth");
}

#[test]
fn a_truncated_part_is_refused() {
    is_refused_after(|remote, name| change_part(remote, name, "head -c -20"), "");
}

#[test]
fn an_altered_part_is_refused() {
    let filter = "head -c -20; printf 'twenty other letters'";
    is_refused_after(|remote, name| change_part(remote, name, filter), "");
}

#[test]
fn an_oversize_part_is_refused() {
    let filter = "head -c 50000001 /dev/zero";
    is_refused_after(|remote, name| change_part(remote, name, filter), "50 MB");
}

#[test]
fn a_missing_bundle_is_refused() {
    let drop_middle = |remote: &Project, name: &str| {
        remote.sh(&format!(
            "git update-ref {name} $(git log -1 --format=%B {name} | git commit-tree -p {name}^^ {name}^{{tree}})"
        ));
    };
    is_refused_after(drop_middle, "one of its bundles is missing");
}

#[test]
fn one_bad_session_does_not_keep_the_others_away() {
    let (p, remote) = shared();
    let laptop = p.at("laptop");
    p.git(&format!(
        "clone -q {} ../laptop",
        p.git("remote get-url origin")
    ));
    let wrong_name = "0123456789abcdef0123456789abcdef";
    let ciphertext = &encrypted_refs(&remote)[0];
    remote.git(&format!(
        "update-ref refs/checkpoint-encrypted/{wrong_name} {ciphertext}"
    ));
    has(&laptop.refused("fetch"), "it holds another session");
    lacks(&laptop.git("for-each-ref"), wrong_name);
    laptop.ok("resume s");

    laptop.ok(&format!("delete {wrong_name} --remote origin"));
    laptop.ok("fetch");
}

#[test]
fn a_later_layout_asks_for_an_upgrade() {
    let (p, remote) = shared();
    let name = &encrypted_refs(&remote)[0];
    remote.sh(&format!(
        "git update-ref {name} $(git commit-tree -m Later -m 'Checkpoint-Encryption: 2' -p {name} {name}^{{tree}})"
    ));
    has(&p.refused("fetch"), "upgrade git-checkpoint");
}
