//! Making keys, and who can read a session.

use super::{KEY, go_on, shared};
use crate::support::*;

fn recipient_of(p: &Project) -> String {
    let enabled = p.json("enable --encrypt");
    enabled["recipient"].as_str().unwrap().to_owned()
}

#[test]
fn a_key_is_made_once_and_only_its_owner_can_read_it() {
    let p = Project::new();
    let said = p.ok("enable --encrypt");
    has(&said, "Back it up");
    lacks(&said, "AGE-SECRET");
    let path = p.home.join(KEY);
    let key = p.read(&path);
    assert_eq!(p.mode(path.to_str().unwrap()), 0o600);
    has(&said, &recipient_of(&p));
    assert_eq!(p.read(&path), key);
    assert_eq!(p.git("status --porcelain --ignored"), "");
}

#[test]
fn without_a_key_fetch_counts_what_it_could_not_read() {
    let (p, _) = shared();
    p.session("second").ok("create");
    p.ok("push --all");
    let mate = p.clone_as("mate");
    for _ in 0..2 {
        let ran = mate.run("fetch --json").ok();
        assert_eq!(ran.json()["unreadable"], 2);
        has(&ran.err, "2 encrypted sessions at origin could not be read");
        has(&mate.refused("fetch --session s"), "checkpoint.recipient");
        mate.ok("enable --encrypt");
    }
    assert!(!mate.stores("tusks"));

    mate.write(mate.home.join("keys/old"), p.read(p.home.join(KEY)));
    mate.git("config checkpoint.identity ~/keys/old");
    mate.ok("resume s");
    assert_eq!(mate.read("walrus.txt"), "tusks");
}

#[test]
fn a_new_recipient_reads_it_all_and_a_removed_one_keeps_what_they_had() {
    let (p, _) = shared();
    go_on(&p, "before they came");
    let mate = p.clone_as("mate");
    let recipient = recipient_of(&mate);
    p.git(&format!("config checkpoint.recipient {recipient}"));
    has(&p.ok("push"), &recipient);
    go_on(&p, "while they were here");
    mate.ok("fetch");
    mate.ok("resume s@1");
    assert_eq!(mate.read("walrus.txt"), "tusks");

    p.git("config --unset checkpoint.recipient");
    p.write("walrus.txt", "after they left").ok("create");
    let said = p.ok("push");
    has(&said, "they keep what they had");
    has(&said, &recipient);
    let fetched = mate.json("fetch");
    assert_eq!(fetched["unreadable"], 1);
    assert_eq!(fetched["sessions"][0]["newest"]["number"], 3);
    assert!(!mate.stores("after they left"));
    has(&mate.refused("push"), "none of your keys opens");
    assert_eq!(
        p.other_machine("laptop").json("sessions")[0]["checkpoints"],
        4
    );
}

#[test]
fn a_bad_key_or_recipient_stops_the_push_and_is_not_repeated() {
    let (p, remote) = shared();
    p.write("walrus.txt", "later").ok("create");
    let before = remote.git("for-each-ref");
    let path = p.home.join(KEY);
    let key = p.read(&path);
    let secret = key.lines().last().unwrap();

    p.git(&format!("config checkpoint.recipient {secret}"));
    let said = p.refused("push");
    has(&said, "checkpoint.recipient");
    lacks(&said, secret);
    p.git("config --unset checkpoint.recipient");

    let damaged = &key[..key.len() - 5];
    p.write(&path, damaged);
    for line in ["push", "fetch", "enable --encrypt"] {
        let said = p.refused(line);
        has(&said, "cannot use the key file");
        lacks(&said, &secret[..30]);
    }
    assert_eq!(p.read(&path), damaged);

    std::fs::remove_file(&path).unwrap();
    has(&p.refused("push"), "you have no key");
    has(&p.run("doctor").out, "you have no key");
    p.git("config checkpoint.encrypt perhaps");
    has(&p.refused("push"), "checkpoint.encrypt");
    assert_eq!(remote.git("for-each-ref"), before);
}

#[test]
fn a_clone_that_still_lists_a_removed_recipient_does_not_add_them_again() {
    let (p, _) = shared();
    let laptop = p.other_machine("laptop");
    let mate = p.clone_as("mate");
    let add = format!("config checkpoint.recipient {}", recipient_of(&mate));
    p.git(&add);
    laptop.git(&add);
    p.ok("push");
    p.git("config --unset checkpoint.recipient");
    go_on(&p, "not for them");
    go_on(&p, "nor this");

    laptop.ok("fetch");
    laptop.ok("resume s");
    has(&laptop.refused("push"), "--allow-former-recipients");
    mate.ok("fetch");
    assert!(!mate.stores("not for them"));
    // Here it is deliberate.
    p.git(&add);
    p.ok("push --dry-run");
    laptop.ok("push --allow-former-recipients");
    mate.ok("fetch");
    assert!(mate.stores("not for them"));
}

#[test]
fn a_session_that_only_a_replaced_key_opens_is_a_fault() {
    let (p, _) = shared();
    p.remove(p.home.join(KEY).to_str().unwrap());
    p.ok("enable --encrypt");
    has(
        &p.run("status").err,
        "none of the keys that you have now opens s",
    );
    assert_eq!(p.run("doctor").code, 1);
    p.ok("push --all");
    p.ok("doctor");
    p.other_machine("laptop").ok("resume s");
}
