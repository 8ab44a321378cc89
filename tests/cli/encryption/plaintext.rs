//! A session that has travelled encrypted never falls back to plain text.

use super::{encrypted_refs, go_on, shared};
use crate::support::*;

/// Adds the remote `public`, which has the project's branch.
fn add_public(p: &Project) -> Project {
    let public = p.at("public.git");
    p.git(&format!("init -q --bare {}", public.dir.display()));
    p.git(&format!("remote add public {}", public.dir.display()));
    p.git("push -q public main");
    public
}

#[test]
fn it_is_refused_once_encryption_is_off_unless_the_flag_says_so() {
    let (p, _) = shared();
    let public = add_public(&p);
    p.ok("disable");
    assert_eq!(p.json("status")["encrypted"], true);
    p.ok("disable --encrypt");
    p.remove(".git/checkpoint").git("gc -q --prune=now");
    for line in [
        "push",
        "push public",
        "push public --all --allow-secrets --rewrite",
    ] {
        has(&p.refused(line), "--plaintext");
    }
    assert!(!public.stores("tusks"));
    p.session("afterwards").ok("create");
    p.session("afterwards").ok("push public --dry-run");
    p.ok("push public --plaintext");
    assert!(public.stores("tusks"));
}

#[test]
fn it_is_refused_from_a_clone_that_fetched_it_and_under_any_other_name() {
    let (p, remote) = shared();
    let laptop = p.other_machine("laptop");
    let public = add_public(&laptop);
    laptop.ok("fork origin/s forked");
    laptop.ok("fork forked twice");
    laptop.session("restored").ok("restore origin/s");
    laptop.ok("resume s");
    laptop.ok("prune --keep 1");
    laptop.session("next").ok("create");
    for session in ["s", "forked", "twice", "restored", "next"] {
        for to in ["origin", "public"] {
            let line = format!("push {to} --session {session}");
            has(&laptop.refused(&line), "as plain text");
        }
    }
    assert!(!remote.stores("tusks") && !public.stores("tusks"));
}

#[test]
fn it_is_refused_from_a_clone_of_a_clone() {
    let (p, _) = shared();
    let public = add_public(&p);
    p.at("").ok("clone project by-clone");
    p.git("clone -q . ../by-fetch");
    p.at("by-fetch").ok("fetch");
    for name in ["by-clone", "by-fetch"] {
        let clone = p.at(name);
        clone.git(&format!("remote add public {}", public.dir.display()));
        clone.ok("resume origin/s");
        has(&clone.refused("push public"), "as plain text");
    }
}

#[test]
fn a_session_that_went_plain_first_is_named_and_cannot_go_on_so() {
    let p = Project::new();
    let remote = p.add_remote();
    go_on(&p, "in the open");
    let mate = p.clone_as("mate");
    mate.ok("resume s");

    p.ok("enable --encrypt");
    p.write("walrus.txt", "tusks").ok("create");
    has(
        &p.run("push").ok().err,
        "also has a session s as plain text",
    );
    mate.write("walrus.txt", "the teammate's").ok("create");
    has(&mate.refused("push"), "as plain text");

    // Plain git brings the older copy, which must not hide the newer.
    let laptop = p.other_machine("laptop");
    laptop.ok("fetch");
    laptop.git("fetch -q");
    laptop.ok("resume s");
    assert_eq!(laptop.read("walrus.txt"), "tusks");

    p.ok("delete s --remote origin");
    assert_eq!(p.run("push").ok().err, "");
    assert_eq!(remote.git("for-each-ref").lines().count(), 2);
}

#[test]
fn plain_and_encrypted_sessions_share_a_remote() {
    let (p, remote) = shared();
    let mate = p.clone_as("mate").session("open");
    go_on(&mate, "in the open");
    assert_eq!(
        column(&p.json("fetch")["sessions"], "session"),
        ["open", "s"]
    );
    mate.ok("delete open --remote origin");
    assert_eq!(
        column(&p.json("fetch")["sessions"], "state"),
        ["unchanged", "deleted"]
    );
    assert_eq!(encrypted_refs(&remote).len(), 1);
}

#[test]
fn naming_a_recipient_is_enough_to_stop_plain_pushes() {
    let p = Project::new();
    p.add_remote();
    p.git("config checkpoint.recipient age1somebody");
    p.ok("create");
    has(&p.refused("push"), "you have no key");
}

#[test]
fn credentials_still_stop_a_push() {
    let (p, _) = shared();
    p.write("config", fake_token()).ok("create");
    has(&p.refused("push"), "credential");
}
