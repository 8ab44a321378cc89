//! An encrypted session needs nothing of ours: the age program and plain git recover it.

use crate::support::*;

#[test]
fn the_documented_script_recovers_a_session_with_age_and_git_alone() {
    let p = Project::new();
    p.add_remote();
    p.ok("enable --encrypt");
    p.write("draft", "one").save(chat(&["one"]));
    p.ok("push");
    // This key can read only from the next push on.
    p.sh(
        "age-keygen -o ../key 2>/dev/null; git config checkpoint.recipient $(age-keygen -y ../key)",
    );
    p.write("unpushed", "commit").commit();
    for text in ["two", "three"] {
        p.write("draft", text).save(chat(&["one", text]));
        p.ok("push");
    }

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/examples/recover.sh");
    let own_key = p.home.join(".config/git-checkpoint/identity.txt");
    for (name, key) in [("owner", own_key), ("teammate", p.root.join("key"))] {
        p.git(&format!(
            "clone -q {} ../{name}",
            p.git("remote get-url origin")
        ));
        let clone = p.at(name);
        clone.sh(&format!("sh {script} {}", key.display()));
        let refs = "for-each-ref refs/checkpoints/ refs/notes/checkpoints/";
        assert_eq!(clone.git(refs), p.git(refs));
        assert_eq!(clone.git("show refs/checkpoints/s:draft"), "three");
        clone.fsck();
    }
}

#[test]
fn a_key_from_age_keygen_is_used_and_no_other_is_made() {
    let p = Project::new();
    let recipient = p.sh("age-keygen -o ../key 2>/dev/null; age-keygen -y ../key");
    p.git("config checkpoint.identity ../key");
    assert_eq!(p.json("enable --encrypt")["recipient"], recipient.trim());
    assert!(!p.home.join(".config/git-checkpoint").exists());
}
