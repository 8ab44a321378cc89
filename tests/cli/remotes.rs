//! Nothing that `enable` or `clone` sets up makes plain git fail, or lose anything.

use crate::support::*;

/// A repository whose session `s`, of three checkpoints, is at `origin`.
fn shared() -> Project {
    let p = Project::new();
    p.add_remote();
    for content in ["1", "2", "3"] {
        p.write("work", content).ok("create");
    }
    p.ok("push");
    p
}

fn url(p: &Project) -> String {
    p.git("remote get-url origin")
}

fn fetched(p: &Project) -> String {
    p.git("for-each-ref --format=%(refname:lstrip=2) refs/remote-checkpoints/*/sessions/*")
}

/// With this, git dies if there is also an include by `hasconfig`.
fn include_a_remote_url(p: &Project) {
    p.write(
        "../home/work.inc",
        "[remote \"work\"]\nurl = ../remote.git\n",
    )
    .git("config --global includeIf.gitdir:**.path work.inc");
}

/// What `enable --clones` of the first release did.
fn enable_clones_as_released(p: &Project) {
    let file = p.home.join("checkpoint-clones.config");
    let refspec = "+refs/checkpoints/*:refs/remote-checkpoints/origin/sessions/*";
    p.write(&file, format!("[remote \"origin\"]\nfetch = {refspec}\n"));
    let key = format!("includeIf.hasconfig:remote.*.url:{}.path", url(p));
    p.git(&format!("config --global {key} {}", file.display()));
}

#[test]
fn a_plain_clone_brings_sessions_whatever_its_remote_is_called() {
    let p = shared();
    p.ok(&format!("enable --clones file://{}/**", p.root.display()));
    p.git(&format!("clone -q -o up {} ../plain", url(&p)));
    let plain = p.at("plain");
    assert_eq!(fetched(&plain), "up/sessions/s");
    assert_eq!(plain.git("remote"), "up");
    plain.sh("git fetch -q --all --prune; git remote rename up other; git remote remove other");
    assert!(!plain.exists(".git/hooks/post-index-change"));
}

#[test]
fn other_new_repositories_are_as_git_makes_them() {
    let p = shared();
    p.git("clone -q ../remote.git ../before");
    p.ok("enable --clones https://example.com/**");
    p.git("clone -q ../remote.git ../after");
    let describe = "cat .git/config .git/info/exclude; ls .git .git/hooks";
    assert_eq!(p.at("after").sh(describe), p.at("before").sh(describe));
}

#[test]
fn git_works_with_an_include_that_has_a_url_whichever_came_first() {
    for include_comes_first in [true, false] {
        let p = shared();
        if include_comes_first {
            include_a_remote_url(&p);
        }
        p.ok(&format!("enable --clones {}", url(&p)));
        if !include_comes_first {
            include_a_remote_url(&p);
        }
        p.git(&format!("clone -q {} ../plain", url(&p)));
        assert_eq!(fetched(&p.at("plain")), "origin/sessions/s");
    }
}

#[test]
fn the_include_of_the_first_release_is_removed_even_if_git_dies_of_it() {
    for line in ["disable", "disable --clones", "enable --clones other"] {
        let p = Project::new();
        p.add_remote();
        enable_clones_as_released(&p);
        include_a_remote_url(&p);
        assert_eq!(p.try_git("status").code, 128);
        p.ok(line);
        p.git("status");
    }
}

#[test]
fn doctor_replaces_the_include_of_the_first_release() {
    let p = shared();
    enable_clones_as_released(&p);
    has(&p.run("doctor").out, "can make git commands fail");
    p.ok("doctor --repair");
    lacks(&p.read("../home/.gitconfig"), "hasconfig");
    has(&p.read(".git/config"), "refs/checkpoints/*");
    p.git(&format!("clone -q {} ../plain", url(&p)));
    assert_eq!(fetched(&p.at("plain")), "origin/sessions/s");
}

#[test]
fn the_users_own_template_is_used_and_left_as_it_was() {
    let p = shared();
    let template = p.at("template");
    let before = template.write("hooks/mine", "mine").files();
    let directory = template.dir.display();
    p.git(&format!("config --global init.templateDir {directory}"));
    let config = p.read("../home/.gitconfig");

    p.ok(&format!("enable --clones {}", url(&p)));
    p.git(&format!("clone -q {} ../plain", url(&p)));
    assert_eq!(p.at("plain").read(".git/hooks/mine"), "mine");
    assert_eq!(fetched(&p.at("plain")), "origin/sessions/s");
    p.ok("disable --clones");
    assert_eq!(template.files(), before);
    assert_eq!(p.read("../home/.gitconfig"), config);
}

#[test]
fn a_hook_for_clones_that_would_not_run_is_reported() {
    let p = Project::new();
    p.ok("enable --clones one");
    p.git("config --global core.hooksPath /elsewhere");
    has(&p.run("doctor").out, "do not run our hook");
    has(&p.refused("enable --clones two"), "core.hooksPath");
}

#[test]
fn clone_brings_whole_sessions_whatever_its_options() {
    let p = shared();
    p.commit().commit().git("push -q");
    for (directory, options) in [
        ("shallow", "--depth 1"),
        ("wide", "--depth 1 --no-single-branch"),
        ("single", "--single-branch"),
        ("named", "-o up"),
    ] {
        let line = format!("clone {} {directory} -- {options}", url(&p));
        has(&p.at("").ok(&line), "with 1 session");
        let clone = p.at(directory);
        clone.sh("git fetch -q --all; git gc -q --prune=now");
        clone.ok("resume s@1");
        assert_eq!(clone.read("work"), "1");
    }
    assert_eq!(p.at("shallow").git("rev-list --count HEAD"), "1");
}

#[test]
fn a_fetch_brings_back_what_a_shallow_fetch_and_gc_took() {
    let p = shared();
    p.commit().git("push -q");
    p.ok("enable --remote origin");
    p.sh("git fetch -q --depth 1; git gc -q --prune=now");
    has(&p.refused("restore s@1"), "git checkpoint fetch");
    p.ok("fetch");
    p.git("gc -q --prune=now");
    p.ok("restore s@1");
    assert_eq!(p.read("work"), "1");
    assert_eq!(p.git("rev-list --count HEAD"), "1");
    p.ok("push");
    p.fsck();
}

#[test]
fn a_session_cut_by_a_shallow_fetch_survives_its_deletion_at_the_remote() {
    let p = shared();
    p.ok("enable --remote origin");
    p.git("fetch -q --depth 2");
    p.ok("delete s --remote origin");
    p.git("gc -q --prune=now");
    p.ok("restore s@1");
    assert_eq!(p.read("work"), "1");
}

#[test]
fn doctor_finds_and_mends_a_cut_before_a_gc_takes_anything() {
    let p = shared();
    p.ok("enable --remote origin");
    p.git("fetch -q --depth 1");
    has(&p.run("doctor").out, "a shallow fetch has cut");
    p.ok("doctor --repair");
    p.git("gc -q --prune=now");
    p.ok("restore s@1");
    assert_eq!(p.read("work"), "1");
}

#[test]
fn a_submodule_commit_that_would_break_a_teammates_pull_does_not_leave() {
    let p = Project::new();
    p.add_remote();
    p.sh("git clone -q --bare . ../lib.git
        git submodule add -q \"$PWD/../lib.git\" vendor
        git commit -qm vendor
        git push -q
        git clone -q --recurse-submodules ../remote.git ../mate");
    let mate = p.at("mate");
    mate.ok("enable --remote origin");
    // The commit is in an earlier checkpoint only, and on no branch.
    p.git("-C vendor commit -q --allow-empty -m only-here");
    p.ok("create");
    p.git("-C vendor reset -q --hard HEAD~");
    p.ok("create");
    has(&p.refused("push"), "vendor at ");
    p.ok("push --dry-run --allow-unpushed-submodules");

    p.git("-C vendor checkpoint push --with-commits");
    p.ok("push");
    mate.git("pull -q");
    assert_eq!(fetched(&mate), "origin/sessions/s");
}

#[test]
fn a_renamed_remote_does_not_share_its_copies_with_the_next_of_that_name() {
    let mate = shared().clone_as("mate");
    mate.sh("git remote rename origin upstream
        git init -q --bare ../fork.git
        git remote add origin ../fork.git");
    mate.ok("enable --remote origin");
    mate.sh("git fetch -q --prune upstream; git fetch -q --prune origin");
    assert_eq!(fetched(&mate), "upstream/sessions/s");
}

#[test]
fn a_remote_that_would_have_only_our_refspecs_is_refused() {
    let p = shared();
    p.git("config remote.bare.url ../remote.git");
    has(&p.refused("enable --remote bare"), "no fetch refspec");
    lacks(&p.read(".git/config"), "refs/checkpoints");
}

#[test]
fn a_damaged_session_at_the_remote_can_be_deleted_so_that_pull_works_again() {
    let p = Project::new();
    let remote = p.add_remote();
    let mate = p.clone_as("mate");
    p.write("work", "lost").ok("create");
    p.ok("push");
    let blob = remote.git("rev-parse refs/checkpoints/s:work");
    remote.remove(&format!("objects/{}/{}", &blob[..2], &blob[2..]));
    has(&mate.refused("fetch"), "delete SESSION --remote origin");
    mate.ok("delete s --remote origin");
    mate.git("pull -q");
}
