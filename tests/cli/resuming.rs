//! `resume` loses nothing: not to a rewritten history, and not in a nested repository.

use serde_json::Value;

use crate::support::*;

fn session_names(p: &Project) -> Vec<String> {
    let refs = p.git("for-each-ref --format=%(refname:lstrip=2) refs/checkpoints/");
    refs.lines().map(str::to_owned).collect()
}

fn go_back(p: &Project, resumed: &Value) {
    p.ok(&format!(
        "resume {}",
        resumed["return_to"].as_str().unwrap()
    ));
}

/// A repository with a pushed session `s`, and a teammate who has resumed it.
fn with_teammate() -> (Project, Project) {
    let p = Project::new();
    p.add_remote();
    p.write("work", "precious").save(chat(&["one"]));
    p.ok("push");
    let mate = p.clone_as("mate");
    mate.ok("resume s");
    (p.session(""), mate)
}

#[test]
fn a_pruned_history_does_not_replace_the_only_copy() {
    let (p, mate) = with_teammate();
    mate.write("work", "other").save(chat(&["another"]));
    mate.ok("prune --keep 1");
    mate.ok("push --rewrite");
    p.ok("fetch");
    let before = p.files();

    let resumed = p.json("resume s");
    assert_eq!(p.read("work"), "other");
    let kept = resumed["kept"][0]["session"].as_str().unwrap();
    assert_eq!(resumed["return_to"], format!("{kept}@1"));

    p.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    go_back(&p, &resumed);
    assert_eq!(p.files(), before);
    assert_eq!(p.ok("show --conversation"), chat(&["one"]));
    p.ok("doctor");
    p.fsck();
}

#[test]
fn what_a_teammate_has_forgotten_is_kept_here_and_not_pushed_again() {
    let (p, mate) = with_teammate();
    mate.ok("forget work");
    mate.ok("push --rewrite");
    let remote = p.at("remote.git");
    remote.git("gc -q --prune=now");
    p.remove("work").ok("fetch");

    has(&p.ok("resume s"), "kept as old-s-");
    p.git("gc -q --prune=now");
    assert!(p.stores("precious"));
    has(&p.run("push --all").ok().err, "leaving out old-s-");
    assert!(!remote.stores("precious"));
}

#[test]
fn notes_that_the_remote_has_lost_stay_here() {
    let (p, mate) = with_teammate();
    mate.write("work", "other").save(chat(&["another"]));
    mate.sh("git notes --ref checkpoints/s remove refs/checkpoints/s^
        notes=$(git commit-tree -m lost refs/notes/checkpoints/s^{tree})
        git push -qf origin refs/checkpoints/s $notes:refs/notes/checkpoints/s");
    p.ok("fetch");
    let resumed = p.json("resume s");
    go_back(&p, &resumed);
    assert_eq!(p.ok("show --conversation"), chat(&["one"]));
}

#[test]
fn a_session_resumed_in_a_partial_clone_outlives_the_remotes() {
    for filter in ["blob:none", "tree:0"] {
        let p = Project::new();
        let remote = p.add_remote();
        remote.git("config uploadpack.allowFilter true");
        p.write("deep/work", "first").save(chat(&["one"]));
        p.write("deep/work", "second").save(chat(&["another"]));
        p.ok("push");
        let url = p.git("remote get-url origin");
        p.at("")
            .ok(&format!("clone {url} mate -- --filter={filter}"));
        let mate = p.at("mate");
        mate.ok("resume origin/s");

        p.ok("delete s --remote origin");
        remote.git("gc -q --prune=now");
        mate.ok("restore s@1");
        assert_eq!(mate.read("deep/work"), "first");
        assert_eq!(mate.ok("show s@1 --conversation"), chat(&["one"]));
    }
}

/// A project whose session `s` has work in the submodule `lib`, pushed from both, and a clone that has fetched only
/// the outer session.
fn with_submodule() -> (Project, Project) {
    let p = Project::new();
    p.add_remote();
    p.sh("git clone -q --bare . ../lib.git
        git submodule add -q \"$PWD/../lib.git\" lib
        git commit -qm lib
        git push -q
        git clone -q --recurse-submodules ../remote.git ../mate");
    p.write("lib/a.txt", "shared").ok("create");
    p.ok("push");
    inside(&p).ok("push");
    let mate = p.at("mate").session("");
    mate.ok("fetch");
    (p, mate)
}

fn inside(p: &Project) -> Project {
    p.at(p.dir.join("lib").to_str().unwrap())
}

#[track_caller]
fn assert_goes_on_with_the_shared_session(mate: &Project) {
    let lib = inside(mate);
    assert_eq!(lib.read("a.txt"), "shared");
    mate.write("lib/a.txt", "more").ok("create");
    assert_eq!(lib.json("push")["sessions"][0]["checkpoints"][0], "s@2");
    assert!(!mate.at("lib.git").stores("private"));
}

#[test]
fn unsaved_work_in_a_submodule_goes_in_another_session() {
    let (_, mate) = with_submodule();
    inside(&mate).ok("fetch");
    let before = mate.write("lib/mine", "private").files();
    let resumed = mate.json("resume origin/s");
    assert_goes_on_with_the_shared_session(&mate);
    go_back(&mate, &resumed);
    assert_eq!(mate.files(), before);
}

#[test]
fn a_submodules_unsaved_work_goes_in_the_current_session() {
    let (_, mate) = with_submodule();
    inside(&mate).ok("fetch");
    mate.ok("create --session mine");
    let before = mate.write("lib/mine", "private").files();
    let resumed = mate.json("resume origin/s");
    assert_eq!(session_names(&inside(&mate)), ["mine", "s"]);
    assert_eq!(
        inside(&mate).paths_in("mine"),
        ["a.txt", "mine", "src/b.txt"]
    );
    go_back(&mate, &resumed);
    assert_eq!(mate.files(), before);
}

#[test]
fn a_submodules_session_goes_back_and_forth_and_leaves_nothing_behind() {
    let (p, mate) = with_submodule();
    inside(&mate).ok("fetch");
    mate.ok("resume s");
    assert_goes_on_with_the_shared_session(&mate);
    mate.ok("push");

    p.ok("fetch");
    inside(&p).ok("fetch");
    p.ok("resume s");
    assert_eq!(p.read("lib/a.txt"), "more");
    has(&inside(&p).ok("push"), "up to date");
    for side in [&p, &mate] {
        assert_eq!(session_names(&inside(side)), ["s"]);
    }
}

#[test]
fn a_submodule_whose_session_was_not_fetched_is_named_with_the_remedy() {
    let (_, mate) = with_submodule();
    mate.write("lib/mine", "private");
    has(&mate.ok("resume s"), "git -C lib checkpoint fetch");
    assert_eq!(mate.read("lib/mine"), "private");

    mate.git("-C lib checkpoint fetch");
    let resumed = mate.json("resume s");
    assert_goes_on_with_the_shared_session(&mate);
    go_back(&mate, &resumed);
    assert_eq!(mate.read("lib/mine"), "private");
}

#[test]
fn a_submodule_that_is_not_checked_out_is_named_with_the_remedy() {
    let (p, _) = with_submodule();
    has(
        &p.clone_as("other").ok("resume s"),
        "git submodule update --init",
    );
}

#[test]
fn a_repository_inside_a_nested_one_is_resumed_too() {
    let p = Project::new();
    p.add_remote();
    p.sh("git clone -q --bare . ../lib.git
        git clone -q --bare . ../deep.git
        git clone -q ../remote.git ../mate
        for side in project mate; do
            git clone -q ../lib.git ../$side/lib
            git clone -q ../deep.git ../$side/lib/deep
        done");
    p.write("lib/deep/a.txt", "shared").ok("create");
    let mate = p.at("mate").session("");
    for directory in [".", "lib", "lib/deep"] {
        p.git(&format!("-C {directory} checkpoint push"));
        mate.git(&format!("-C {directory} checkpoint fetch"));
    }
    let before = mate.write("lib/deep/mine", "private").files();
    let resumed = mate.json("resume s");
    assert_eq!(mate.files(), p.files());
    for directory in ["lib", "lib/deep"] {
        let said = mate.git(&format!("-C {directory} checkpoint push"));
        has(&said, "s is up to date");
    }
    go_back(&mate, &resumed);
    assert_eq!(mate.files(), before);
}

#[test]
fn resume_warns_when_own_checkpoints_keep_it_from_taking_a_rewritten_session() {
    let p = Project::new();
    p.add_remote();
    p.write("private", "walrus").write("work", "1").ok("create");
    p.ok("push");
    let other = p.clone_as("other");
    other.ok("resume origin/s");
    other.write("mine", "1").ok("create --session s");
    p.ok("forget private");
    p.ok("push --rewrite");
    other.ok("fetch");
    for line in ["resume s", "resume origin/s"] {
        has(&other.run(line).ok().err, "origin/s has been rewritten");
    }
    other.ok("fork s mine");
    other.ok("delete s");
    lacks(&other.run("resume origin/s").ok().err, "rewritten");
    assert!(!other.paths_in("s").contains(&"private".to_owned()));
}
