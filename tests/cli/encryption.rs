//! Sessions that a remote has only as ciphertext.

mod damage;
mod keys;
mod plaintext;

use crate::support::*;

const KEY: &str = ".config/git-checkpoint/identity.txt";

/// A repository whose session `s` is at `origin`, encrypted, and that remote.
fn shared() -> (Project, Project) {
    shared_from(Project::new())
}

fn shared_from(p: Project) -> (Project, Project) {
    let remote = p.add_remote();
    p.ok("enable --encrypt");
    p.write("walrus.txt", "tusks")
        .save(chat(&["feed the walrus"]));
    p.ok("push");
    (p, remote)
}

fn go_on(p: &Project, text: &str) {
    p.write("walrus.txt", text).ok("create");
    p.ok("push");
}

fn encrypted_refs(remote: &Project) -> Vec<String> {
    let listed = remote.git("for-each-ref --format=%(refname) refs/checkpoint-encrypted/");
    listed.lines().map(str::to_owned).collect()
}

fn hand_off_there_and_back(p: Project) {
    let (p, remote) = shared_from(p);
    p.write("unpushed", "a narwhal").commit();
    go_on(&p, "whiskers");
    p.session("named-for-an-otter").ok("create");
    p.ok("push --all");

    let laptop = p.other_machine("laptop");
    laptop.ok("enable --encrypt");
    has(&laptop.ok("sessions"), "origin/named-for-an-otter");
    laptop.ok("resume s --branch");
    assert_eq!(laptop.files(), p.files());
    assert_eq!(laptop.git("rev-parse HEAD"), p.git("rev-parse HEAD"));
    assert_eq!(laptop.ok("show --conversation"), chat(&["feed the walrus"]));

    let before = remote.git("rev-parse --glob=refs/checkpoint-encrypted/*");
    go_on(&laptop, "flippers");
    let states = column(&p.json("fetch")["sessions"], "state");
    assert_eq!(states, ["advanced", "unchanged"]);
    p.ok("resume s");
    assert_eq!(p.read("walrus.txt"), "flippers");

    for old_tip in before.lines() {
        assert_ne!(
            remote.git(&format!("for-each-ref --contains {old_tip}")),
            ""
        );
    }
    assert_eq!(remote.git("for-each-ref").lines().count(), 3);
    for word in [
        "walrus", "tusks", "narwhal", "unpushed", "flippers", "otter",
    ] {
        assert!(!remote.stores(word), "{word}");
        lacks(&remote.git("for-each-ref"), word);
    }
    for repository in [&p, &laptop, &remote] {
        repository.fsck();
    }
    laptop.ok("doctor");
}

#[test]
fn a_session_goes_there_and_back_and_the_remote_can_read_none_of_it() {
    hand_off_there_and_back(Project::new());
}

#[test]
fn it_works_with_sha_256() {
    hand_off_there_and_back(Project::unborn("--object-format=sha256").with_first_commit());
}

#[test]
fn a_session_outlives_the_branch_that_it_was_made_on() {
    let (p, remote) = shared();
    p.git("switch -qc feature");
    p.write("feature", "published, then squashed").commit();
    p.git("push -q origin feature");
    go_on(&p, "on the branch");
    p.git("push -q origin :feature");
    remote.git("gc -q --prune=now");

    let laptop = p.other_machine("laptop");
    laptop.ok("resume s");
    assert_eq!(laptop.files(), p.files());
}

#[test]
fn an_unpushed_commit_never_becomes_a_parent_of_the_ciphertext() {
    let (p, remote) = shared();
    p.write("first", "a narwhal").commit();
    go_on(&p, "one");
    p.write("second", "a beluga").commit();
    go_on(&p, "two");
    p.git("reset -q --hard HEAD^");
    go_on(&p, "three");
    assert!(!remote.stores("narwhal") && !remote.stores("beluga"));
    p.other_machine("laptop").ok("resume s@3");
}

#[test]
fn a_file_that_goes_back_to_what_it_was_is_read_in_one_fetch() {
    let (p, _) = shared();
    let long = "a line that is long enough to be worth a delta\n".repeat(50);
    let early = p.other_machine("early");
    // The first few objects become loose ones, and many become a pack.
    for (name, rounds) in [("few", 1), ("many", 4)] {
        for ending in ["a", "b", "a", "c", "a", "b"].repeat(rounds) {
            go_on(&p, &format!("{long}{ending}"));
        }
        let laptop = p.other_machine(name);
        laptop.ok("resume s");
        assert_eq!(laptop.files(), p.files());
        laptop.fsck();
    }
    early.git("config transfer.fsckObjects true");
    early.ok("fetch");
    early.sh("git verify-pack .git/objects/pack/*.idx");
    early.fsck();
    let tips = "rev-parse refs/remote-checkpoints/origin/sessions/s";
    assert_eq!(early.git(tips), p.git(tips));
}

#[test]
fn plain_git_in_between_loses_nothing() {
    let (p, _) = shared();
    let laptop = p.other_machine("laptop");
    go_on(&p, "later");
    laptop.git("pull -q --prune");
    laptop.git("gc -q --prune=now");
    assert_eq!(laptop.json("sessions")[0]["checkpoints"], 2);

    go_on(&p, "later still");
    laptop.git("fetch -q --depth 1");
    laptop.remove(".git/checkpoint");
    laptop.git("remote rename origin hub");
    laptop.ok("fetch");
    laptop.ok("resume s");
    assert_eq!(laptop.read("walrus.txt"), "later still");
    lacks(&laptop.git("for-each-ref"), "origin");
}

#[test]
fn shallow_and_partial_clones_read_it() {
    let (p, remote) = shared();
    remote.git("config uploadpack.allowFilter true");
    go_on(&p, "later");
    p.write("moved", "on").git("add moved");
    p.git("commit -qm moved");
    p.git("push -q");
    let url = p.git("remote get-url origin");
    for (name, option) in [("shallow", "--depth 1"), ("partial", "--filter=blob:none")] {
        p.at("").ok(&format!("clone {url} {name} -- {option}"));
        let clone = p.at(name);
        clone.ok("resume s");
        assert_eq!(clone.read("walrus.txt"), "later");
    }
}

#[test]
fn two_clones_that_both_went_on_never_overwrite_each_other() {
    let (p, remote) = shared();
    let laptop = p.other_machine("laptop");
    laptop.ok("enable --encrypt");
    laptop.ok("resume s");
    go_on(&p, "here");
    let before = remote.git("for-each-ref");
    laptop.write("walrus.txt", "there").ok("create");
    for line in ["push", "push --rewrite"] {
        has(&laptop.refused(line), "diverged");
    }
    assert_eq!(remote.git("for-each-ref"), before);

    has(
        &laptop.run("resume").ok().err,
        "origin/s has 1 checkpoint that yours lacks",
    );
    laptop.ok("fork s mine");
    laptop.ok("push --session mine");
    assert_eq!(
        column(&p.json("fetch")["sessions"], "session"),
        ["mine", "s"]
    );
}

#[test]
fn a_push_that_loses_a_race_changes_nothing() {
    let (p, _) = shared();
    let laptop = p.other_machine("laptop");
    laptop.ok("enable --encrypt");
    laptop.ok("resume s");
    laptop.write("walrus.txt", "there").ok("create");
    let other_push = format!("cd '{}' && git checkpoint push", laptop.dir.display());
    p.script(".git/hooks/pre-push", &other_push);
    p.write("walrus.txt", "here").ok("create");
    has(&p.refused("push"), "someone else has just pushed");
    let third = p.other_machine("third");
    third.ok("resume s");
    assert_eq!(third.read("walrus.txt"), "there");
}

#[test]
fn two_sessions_of_one_name_are_both_kept() {
    let (p, _) = shared();
    let mate = p.clone_as("mate").session("s");
    mate.ok("enable --encrypt");
    let recipient = p.json("enable --encrypt")["recipient"].clone();
    mate.git(&format!(
        "config checkpoint.recipient {}",
        recipient.as_str().unwrap()
    ));
    // The teammate cannot read the first, and so cannot know that its name is taken.
    go_on(&mate, "another session");

    p.ok("fetch");
    assert_eq!(
        p.git("show refs/remote-checkpoints/origin/sessions/s:walrus.txt"),
        "tusks"
    );
    let copies =
        p.git("for-each-ref --format=%(refname) refs/remote-checkpoints/origin/*/sessions/s");
    assert_eq!(
        p.git(&format!("show {copies}:walrus.txt")),
        "another session"
    );
    go_on(&p, "still mine");

    let third = p.other_machine("third").session("s");
    third.ok("enable --encrypt");
    third.ok("create");
    has(&third.refused("push"), "diverged");
}

#[test]
fn a_rewrite_takes_the_old_ciphertext_off_the_remote() {
    let (p, remote) = shared();
    let laptop = p.other_machine("laptop");
    let old = remote.git(&format!("rev-parse {}", encrypted_refs(&remote)[0]));
    p.ok("forget walrus.txt");
    has(&p.refused("push"), "--rewrite");
    p.ok("push --rewrite");
    assert_eq!(remote.git(&format!("for-each-ref --contains {old}")), "");
    assert_eq!(
        column(&laptop.json("fetch")["sessions"], "state"),
        ["rewritten"]
    );
    assert!(!p.other_machine("third").stores("tusks"));
}

#[test]
fn a_deleted_session_goes_from_the_remote_and_from_the_copies() {
    let (p, remote) = shared();
    let laptop = p.other_machine("laptop");
    laptop.ok("delete origin/s");
    assert_eq!(laptop.json("sessions"), serde_json::json!([]));
    laptop.ok("fetch --session s");

    p.ok("delete s --remote origin --dry-run");
    assert_eq!(encrypted_refs(&remote).len(), 1);
    p.ok("delete s --remote origin");
    assert!(encrypted_refs(&remote).is_empty());
    assert_eq!(
        column(&laptop.json("fetch")["sessions"], "state"),
        ["deleted"]
    );
    for clone in [&p, &laptop] {
        assert_eq!(clone.git("for-each-ref refs/remote-checkpoints/"), "");
    }
}

#[test]
fn many_sessions_go_in_one_push_and_to_every_push_url() {
    let (p, remote) = shared();
    let mirror = p.at("mirror.git");
    p.git(&format!("init -q --bare {}", mirror.dir.display()));
    for url in [&remote.dir, &mirror.dir] {
        p.git(&format!(
            "remote set-url --add --push origin file://{}",
            url.display()
        ));
    }
    for number in 0..17 {
        p.session(&format!("s{number}")).ok("create");
    }
    p.ok("push --all");
    assert_eq!(encrypted_refs(&mirror), encrypted_refs(&remote));
    assert_eq!(p.json("push --all")["pushed"], false);
    assert!(!mirror.stores("first"));
    p.at("").ok("clone mirror.git from-mirror");
    assert_eq!(
        p.at("from-mirror")
            .json("sessions")
            .as_array()
            .unwrap()
            .len(),
        18
    );
}

#[test]
fn a_large_session_goes_in_parts_of_at_most_50_mb() {
    if !is_full_run() {
        return;
    }
    let (p, remote) = shared();
    p.git("config checkpoint.maxFileSize 100m");
    p.sh("head -c 51000000 /dev/urandom >large");
    p.ok("create");
    p.ok("push");
    let parts = remote.git(&format!("ls-tree --long {}", encrypted_refs(&remote)[0]));
    assert_eq!(parts.lines().count(), 2);
    has(&parts, " 50000000\tpart-0000");
    let laptop = p.other_machine("laptop");
    laptop.ok("resume s");
    assert_eq!(laptop.git("hash-object large"), p.git("hash-object large"));
}
