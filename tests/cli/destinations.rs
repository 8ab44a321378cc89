//! Which remote and which URLs a push goes to, and what counts as published there.

use crate::support::*;

const SESSION: &str = "refs/checkpoints/s";

fn with_checkpoint() -> (Project, Project) {
    let p = Project::new();
    let origin = p.add_remote();
    p.write("work", "1").ok("create");
    (p, origin)
}

/// A bare repository that has our branch as it is now.
fn bare_copy(p: &Project, name: &str) -> Project {
    p.git(&format!("init -q --bare ../{name}"));
    p.git(&format!("push -q ../{name} main"));
    p.at(name)
}

fn url(repository: &Project) -> String {
    format!("file://{}", repository.dir.display())
}

fn add_push_urls(p: &Project, repositories: &[&Project]) {
    for repository in repositories {
        p.git(&format!(
            "config --add remote.origin.pushurl {}",
            url(repository)
        ));
    }
}

fn tip(repository: &Project) -> String {
    repository.git(&format!("for-each-ref --format=%(objectname) {SESSION}"))
}

#[test]
fn push_and_fetch_each_choose_the_remote_that_git_does() {
    let (p, _) = with_checkpoint();
    for name in ["default", "branch", "ours"] {
        p.git(&format!("remote add {name} {}", url(&bare_copy(&p, name))));
    }
    for (setting, pushed, fetched) in [
        ("remote.pushDefault default", "default", "origin"),
        ("branch.main.pushRemote branch", "branch", "origin"),
        ("checkpoint.remote ours", "ours", "ours"),
    ] {
        p.git(&format!("config {setting}"));
        let said = p.ok("push");
        assert_eq!(said.contains(&format!("fetch {pushed}")), pushed != fetched);
        assert_eq!(tip(&p.at(pushed)), tip(&p));
        assert_eq!(p.json("fetch")["remote"], fetched);
    }
    assert_eq!(tip(&p.at("remote.git")), "");
}

#[test]
fn the_only_remote_is_used_whatever_its_name() {
    let (p, origin) = with_checkpoint();
    p.git("remote rename origin hub");
    p.git("switch -q --detach");
    assert_eq!(p.json("push")["remote"], "hub");
    assert_eq!(tip(&origin), tip(&p));
    assert_eq!(p.json("fetch")["remote"], "hub");
}

#[test]
fn a_push_remote_that_does_not_exist_is_not_replaced_by_origin() {
    let (p, origin) = with_checkpoint();
    p.git("config remote.pushDefault gone");
    has(&p.refused("push"), "there is no remote 'gone'");
    assert_eq!(tip(&origin), "");
}

#[test]
fn every_url_is_checked_before_any_is_sent_to() {
    for key in ["pushurl", "url"] {
        let p = Project::new();
        let origin = p.add_remote();
        let mirror = bare_copy(&p, "mirror.git");
        p.write("settings", fake_token()).commit().git("push -q");
        p.git(&format!("config remote.origin.{key} {}", url(&origin)));
        p.git(&format!(
            "config --add remote.origin.{key} {}",
            url(&mirror)
        ));
        p.write("work", "1").ok("create");

        has(&p.refused("push"), "1 project commit");
        has(&p.refused("push --with-commits"), "settings:1");
        assert_eq!(tip(&origin), "");
        assert!(!mirror.stores(&fake_token()));
    }
}

#[test]
fn urls_that_stand_differently_are_each_brought_up_to_date() {
    let (p, origin) = with_checkpoint();
    let mirror = bare_copy(&p, "mir=ror.git");
    p.ok("push");
    add_push_urls(&p, &[&origin, &mirror]);
    assert_eq!(p.json("push")["sessions"][0]["state"], "new");
    assert_eq!(tip(&mirror), tip(&p));

    p.write("work", "2").write("extra", "x").ok("create");
    mirror.script("hooks/pre-receive", "exit 1");
    has(&p.refused("push"), "has reached only origin");
    mirror.remove("hooks/pre-receive");
    p.ok("forget extra");
    p.script(".git/hooks/pre-push", "echo $1 $2");
    let ran = p.run("push --rewrite").ok();
    for repository in [&origin, &mirror] {
        assert_eq!(tip(repository), tip(&p));
        has(&ran.err, &url(repository));
    }
    assert_eq!(ran.err.contains("origin file"), p.git_is_at_least(46));

    origin.git(&format!("update-ref -d {SESSION}"));
    p.ok("delete s --remote origin");
    assert_eq!(tip(&mirror), "");
}

#[test]
fn a_url_that_is_out_of_reach_is_named_and_fails_the_push() {
    let (p, origin) = with_checkpoint();
    add_push_urls(&p, &[&origin, &p.at("away.git")]);
    has(&p.refused("push"), "away.git");
    assert_eq!(tip(&origin), "");
}

#[test]
fn a_session_is_compared_with_the_push_url_and_fetched_from_the_other() {
    let (p, origin) = with_checkpoint();
    let fork = bare_copy(&p, "fork.git");
    p.ok("fork s shared");
    p.ok("push --session shared");
    p.git(&format!(
        "config url.{}.pushInsteadOf {}",
        url(&fork),
        url(&origin)
    ));
    p.ok("push");
    assert_eq!((tip(&fork), tip(&origin)), (tip(&p), String::new()));
    p.ok("fetch --session shared");

    p.at("").ok(&format!("clone {} other", url(&fork)));
    let other = p.at("other");
    other.ok("resume origin/s");
    other.write("work", "2").ok("create");
    other.ok("push");
    assert_eq!(p.json("push")["sessions"][0]["state"], "behind");
    p.ok("delete s --remote origin");
    assert_eq!(tip(&fork), "");
}

#[test]
fn a_url_is_rewritten_only_once() {
    let p = Project::new();
    let origin = p.add_remote();
    let fork = bare_copy(&p, "fork.git");
    p.write("private", "1").commit().git("push -q");
    p.git("config remote.origin.pushurl short:");
    p.git(&format!("config url.{}.insteadOf short:", url(&fork)));
    p.git(&format!(
        "config url.{}.insteadOf {}",
        url(&origin),
        url(&fork)
    ));
    p.ok("create");
    has(&p.refused("push"), "1 project commit");
}

#[test]
fn a_commit_that_the_remote_has_purged_is_not_published() {
    let p = Project::new();
    let origin = p.add_remote();
    p.write("leak", fake_token()).commit().git("push -q");
    p.write("work", "1").ok("create");
    let admin = p.clone_as("admin");
    admin.git("reset -q --hard HEAD~");
    admin.commit().git("push -q --force");

    let said = p.refused("push");
    has(&said, "1 project commit");
    has(&said, "leak:1");
    assert_eq!(tip(&origin), "");
}

#[test]
fn a_commit_is_published_if_a_branch_that_we_have_not_fetched_holds_it() {
    for push in ["main", "main:renamed +main~2:refs/heads/main"] {
        let p = Project::new();
        let origin = p.add_remote();
        p.write("shared", "1").commit().git("push -q");
        p.write("work", "1").ok("create");
        let other = p.clone_as("other");
        other.commit().git(&format!("push -q origin {push}"));

        let branches = p.git("for-each-ref refs/heads refs/remotes");
        p.ok("push");
        assert_eq!(tip(&origin), tip(&p));
        assert_eq!(p.git("for-each-ref refs/heads refs/remotes"), branches);
    }
}
