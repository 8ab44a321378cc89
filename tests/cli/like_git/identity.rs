//! Who our commits are by.

use crate::support::*;

const PLACEHOLDER: &str = "git-checkpoint <git-checkpoint@localhost>";
const FORMAT: &str = "'--format=%an <%ae>, %cn <%ce>'";

fn anonymous() -> Project {
    let p = Project::new();
    p.git("config --global --remove-section user");
    p
}

#[track_caller]
fn assert_next_is_by(p: &Project, expected: &str) {
    p.sh("echo more >>a.txt");
    p.ok("create");
    for name in ["refs/checkpoints/s", "refs/notes/checkpoints/s"] {
        assert_eq!(p.git(&format!("log -1 {FORMAT} {name}")), expected);
    }
}

#[track_caller]
fn assert_same_as_git(p: &Project) {
    let commit = p.git("commit-tree -m x HEAD^{tree}");
    assert_next_is_by(p, &p.git(&format!("log -1 {FORMAT} {commit}")));
}

#[test]
fn commits_name_whom_git_would() {
    let p = anonymous().env("EMAIL", "fallback@example.com");
    p.git("config user.name Zoë");
    assert_same_as_git(&p);
    p.git("config user.email user@example.com");
    assert_same_as_git(&p);
    p.sh("git config author.email author@example.com; git config committer.name Committer");
    assert_same_as_git(&p);
    let p = p.env("GIT_AUTHOR_NAME", " <A\nB>, ");
    assert_same_as_git(&p.env("GIT_COMMITTER_EMAIL", "<c@example.com>"));
    p.fsck();
}

#[test]
fn no_identity_is_needed() {
    let p = anonymous();
    let nobody = format!("{PLACEHOLDER}, {PLACEHOLDER}");
    assert_next_is_by(&p, &nobody);
    p.sh("git config user.name '<>'; git config user.email ''; git config user.useConfigOnly true");
    assert_next_is_by(&p.env("EMAIL", "guess@example.com"), &nobody);
    p.fsck();
}

#[test]
fn a_rewrite_keeps_each_author_and_replaces_the_placeholder() {
    let p = anonymous();
    let as_user = |name: &str| {
        let email = format!("{name}@example.com");
        p.env("GIT_AUTHOR_NAME", name)
            .env("GIT_COMMITTER_NAME", name)
            .env("EMAIL", &email)
    };
    for (user, content) in [(&p, "1"), (&p, "2"), (&p, "3"), (&as_user("ann"), "4")] {
        user.write("a.txt", content).ok("create");
    }
    let log = "log -2 '--format=%ae %ce' refs/checkpoints/s";
    as_user("bob").ok("delete 1");
    let expected = "ann@example.com bob@example.com\nbob@example.com bob@example.com";
    assert_eq!(p.git(log), expected);
    p.ok("delete 2");
    assert_eq!(p.git(log), expected);
}

#[test]
fn a_session_without_an_author_can_be_given_one_for_a_server_that_checks() {
    let p = Project::new();
    let check = "while read old new ref; do
        ! git log --format='%ae%n%ce' $new | grep -v @example.com || exit 1
    done";
    p.add_remote().script("hooks/pre-receive", check);
    let nobody = p.env("GIT_CONFIG_GLOBAL", "/dev/null");
    nobody.write("a.txt", "1").save(chat(&["go"]));
    p.write("a.txt", "2").ok("create");
    let before = p.ids("list");
    has(&p.refused("push"), "prune --set-author");
    has(&nobody.refused("prune --set-author"), "user.email");

    has(&p.ok("prune --set-author --dry-run"), "Would set");
    assert_eq!(p.json("prune --set-author")["authors_set"][0], "s");
    p.ok("push");
    p.ok("doctor");
    assert_eq!(p.ids("list"), before);
    has(&p.ok("prune --set-author"), "Nothing to prune");
}

#[test]
fn a_lock_that_we_left_is_known_whoever_made_the_commit() {
    let p = Project::new();
    p.ok("create");
    p.sh("cd .git; rm -r checkpoint
         for ref in refs/checkpoints/s refs/notes/checkpoints/s; do
             cp $ref $ref.lock; touch -t 202001010000 $ref.lock
         done");
    assert_next_is_by(&p, "Test <test@example.com>, Test <test@example.com>");
}
