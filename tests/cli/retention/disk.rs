//! The disk that `checkpoint.keep` gives back, and the warning when checkpoints are large.

use super::{edit, hook};
use crate::support::*;

fn kilobytes(p: &Project) -> u64 {
    let counted = p.git("count-objects -v");
    let sizes = counted.lines().filter_map(|line| {
        let (name, value) = line.split_once(": ")?;
        name.starts_with("size")
            .then(|| value.parse::<u64>().unwrap())
    });
    sizes.sum()
}

/// Bytes that do not compress.
fn noise(seed: u64, length: u64) -> Vec<u8> {
    let word =
        |place: u64| xxhash_rust::xxh3::xxh3_64_with_seed(&place.to_le_bytes(), seed).to_le_bytes();
    (0..length / 8).flat_map(word).collect()
}

#[test]
fn keep_takes_less_disk_than_keeping_everything_and_the_next_gc_frees_the_rest() {
    let everything = Project::new();
    let kept = Project::new();
    kept.git("config checkpoint.keep 4");
    for p in [&everything, &kept] {
        edit(p, 1..=26);
    }
    assert!(kilobytes(&kept) < kilobytes(&everything));
    kept.git("gc -q");
    assert!(!kept.stores("version 5."));
    assert_eq!(kept.ids("list").len(), 4);
    kept.ok("doctor");
    kept.fsck();
}

#[test]
fn keep_frees_nothing_that_git_or_the_user_may_need() {
    let p = Project::new();
    edit(&p, [1]);
    p.git("branch saved refs/checkpoints/s");
    p.write("staged", "only in the index").git("add staged");
    edit(&p, [2]);
    p.remove("staged");
    edit(&p, 3..=4);
    // Some other program is about to refer to this one.
    p.git_with("hash-object -w --stdin", "version 3.");
    p.git("config checkpoint.keep 1");
    edit(&p, 5..=30);
    p.git("gc -q");
    assert_eq!(p.git("show saved:work"), "version 1.");
    assert_eq!(p.git("show :staged"), "only in the index");
    assert!(p.stores("version 3.") && !p.stores("version 6."));
    p.fsck();
}

#[test]
fn the_size_warning_is_given_once_and_again_after_space_was_freed() {
    let p = Project::new();
    p.git("config checkpoint.warnSize 200k");
    let save = |seed| p.write("big", noise(seed, 140_000)).run("create").ok().err;
    assert_eq!(save(1), "");
    has(&save(2), "checkpoint.warnSize");
    assert_eq!(save(3), "");
    has(&p.ok("status"), "checkpoint.warnSize");

    p.remove("big").ok("create");
    p.ok("prune --keep 1");
    lacks(&p.ok("status"), "checkpoint.warnSize");
    assert_eq!(save(4), "");
    has(&save(5), "checkpoint.warnSize");
}

#[test]
fn a_hook_shows_the_size_warning_to_the_user_and_not_to_the_model() {
    let p = Project::new();
    p.git("config checkpoint.warnSize 100k");
    assert_eq!(hook(&p, "UserPromptSubmit"), "");
    let reply = hook(p.write("big", noise(1, 140_000)), "PostToolUse");
    let reply: serde_json::Value = serde_json::from_str(&reply).unwrap();
    has(
        reply["systemMessage"].as_str().unwrap(),
        "checkpoint.warnSize",
    );
    assert!(reply["hookSpecificOutput"].is_null());
    assert_eq!(hook(&p, "Stop"), "");
}

#[test]
fn status_walks_a_long_history_only_after_it_has_been_repacked() {
    let p = Project::new();
    p.ok("create");
    // A session that has had many checkpoints.
    p.sh("git update-ref refs/checkpoints/long $(git cat-file commit refs/checkpoints/s | sed 's/Number: 1/Number: 900/; s/Session: s/Session: long/' | git hash-object -w -t commit --stdin)");
    p.write("big", noise(1, 140_000)).ok("create");
    let traced = p.env("GIT_TRACE", p.root.join("trace").to_str().unwrap());
    let walks = || {
        let status = traced.write("../trace", "").json("status");
        assert!((130_000..220_000).contains(&status["disk_bytes"].as_u64().unwrap()));
        p.read("../trace").contains("rev-list")
    };
    assert!(!walks());
    p.git("repack -adq");
    assert!(walks());
    assert!(!walks());
}
