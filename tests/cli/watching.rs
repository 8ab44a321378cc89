//! `run` and `watch`.

use crate::support::*;

#[test]
fn run_checkpoints_before_between_and_after_and_passes_everything_through() {
    let p = Project::new();
    let script = "read word; echo $word >one; until git cat-file -e refs/checkpoints/s:one 2>/dev/null; do sleep 0.1; done; echo 2 >two; echo said; exit 7";
    let ran = p.feed(&format!("run -- sh -c '{script}'"), "typed\n");
    assert_eq!(
        (ran.code, ran.out.as_str(), ran.err.as_str()),
        (7, "said\n", "")
    );
    assert_eq!(p.ids("list"), ["s@3", "s@2", "s@1"]);
    assert_eq!(
        p.git("show refs/checkpoints/s:one refs/checkpoints/s:two"),
        "typed\n2"
    );
    assert_eq!(p.run("run -- no-such-program").code, 127);
}

#[test]
fn run_passes_a_signal_on_and_still_checkpoints() {
    let p = Project::new();
    let mut running =
        p.spawn("run -- sh -c 'trap \"touch bye; exit 3\" TERM; touch ../ready; while :; do sleep 0.05; done'");
    eventually("the command runs", || p.exists("../ready"));
    running.signal("TERM");
    assert_eq!(running.0.wait().unwrap().code(), Some(3));
    assert!(p.paths_in("s").contains(&"bye".to_owned()));
}

#[test]
fn watch_follows_new_directories_and_no_ignored_one() {
    let p = Project::new();
    p.write(".gitignore", "build/\n").write("build/a/b/c", "x");
    let mut watcher = p.watcher("watch");
    for content in ["1", "2"] {
        p.write("new/deep/file", content);
        eventually("the edit is saved", || {
            p.try_git("show refs/checkpoints/s:new/deep/file").out == content
        });
    }
    if cfg!(target_os = "linux") {
        // The root, src, new, new/deep, and the directory of the cookies.
        assert_eq!(
            p.sh(&format!(
                "cat /proc/{}/fdinfo/* 2>/dev/null | grep -c ^inotify",
                watcher.0.id()
            )),
            "5\n"
        );
    }
    watcher.signal("INT");
    assert_eq!(
        (watcher.0.wait().unwrap().code(), p.ids("list").len()),
        (Some(0), 3)
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_watcher_never_costs_correctness() {
    let p = Project::new();
    p.write(".gitignore", "*.log\n")
        .write("src/x.log", "1")
        .sh("ln a.txt ../hard-link");
    p.ok("create");
    let watcher = p.watcher("watch --no-auto");
    assert_eq!(p.mode(".git/checkpoint/watcher"), 0o700);
    eventually("the socket is private", || {
        p.mode(".git/checkpoint/watcher/socket") == 0o600
    });
    let changes = |script: &str| {
        p.sh(&format!(
            "sleep 0.02; git checkpoint create; git checkpoint create; {script}"
        ));
        let made = p.json("create");
        assert_eq!(made["created"], true, "{script}");
        made["files_changed"].to_string()
    };
    assert_eq!(changes("echo 2 >../hard-link"), r#"["a.txt"]"#);
    assert_eq!(changes("git add -f src/x.log"), r#"["src/x.log"]"#);
    assert_eq!(changes("echo 2 >src/x.log"), r#"["src/x.log"]"#);
    changes("mv src old; mkdir src; echo 1 >src/b.txt");
    assert_eq!(
        changes("echo 2 >src/b.txt; echo 2 >old/b.txt"),
        r#"["old/b.txt","src/b.txt"]"#
    );
    assert_eq!(changes("echo >.gitignore"), r#"[".gitignore"]"#);
    assert_eq!(column(&p.json("status")["omitted"], "path"), ["old/x.log"]);
    let stop = format!("kill -STOP {}", watcher.0.id());
    let go_on = format!("kill -CONT {}", watcher.0.id());
    assert_eq!(
        changes(&format!("{stop}; echo 3 >src/b.txt")),
        r#"["src/b.txt"]"#
    );
    watcher.signal("CONT");
    let overflow = "i=$(cat /proc/sys/fs/inotify/max_queued_events); while [ $i -gt 0 ]; do : >flood; : >flood2; i=$((i-2)); done; rm flood flood2";
    assert_eq!(
        changes(&format!("{stop}; {overflow}; echo 3 >old/b.txt; {go_on}")),
        r#"["old/b.txt"]"#
    );
    assert_eq!(
        changes(&format!("kill -9 {}; echo 4 >src/b.txt", watcher.0.id())),
        r#"["src/b.txt"]"#
    );
}

/// Changes the first byte of a file through a memory map. That moves the file's times, so a sweep finds it, but inotify
/// reports nothing until the map is dropped.
#[cfg(target_os = "linux")]
fn write_through_a_map(p: &Project, path: &str) -> memmap2::MmapMut {
    // The stat cache does not trust the times of a file that changed in the same tick as the scan.
    std::thread::sleep(std::time::Duration::from_millis(20));
    p.ok("create");
    p.ok("create");
    let other_byte = p.read(path).as_bytes()[0] ^ 1;
    let file = std::fs::File::options()
        .read(true)
        .write(true)
        .open(p.dir.join(path))
        .unwrap();
    // SAFETY: nothing else writes to this file or truncates it.
    let mut map = unsafe { memmap2::MmapMut::map_mut(&file) }.unwrap();
    map[0] = other_byte;
    map
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_asks_the_watcher_instead_of_sweeping_the_tree() {
    let p = Project::new();
    let finds_a_change = || p.json("create")["created"] == true;

    let map = write_through_a_map(&p, "src/b.txt");
    assert!(finds_a_change(), "a sweep should see the write");
    drop(map);

    let _watcher = p.watcher("watch --no-auto");
    // A command sweeps if the watcher is slow to answer, as it may be on a busy machine.
    for _ in 0..20 {
        let map = write_through_a_map(&p, "src/b.txt");
        let has_swept = finds_a_change();
        drop(map);
        if !has_swept {
            eventually("the watcher reports the closed file", finds_a_change);
            return;
        }
    }
    panic!("every command swept the tree, although a watcher was running");
}

/// A watcher that commands rely on from now on.
#[cfg(target_os = "linux")]
fn trusted_watcher(p: &Project) -> Background {
    p.ok("create");
    let watcher = p.watcher("watch --no-auto");
    p.sh("sleep 0.02; git checkpoint create; git checkpoint create; git checkpoint create");
    watcher
}

#[test]
#[cfg(target_os = "linux")]
fn the_end_of_a_turn_and_a_restore_see_a_write_through_a_new_hard_link() {
    let p = Project::new();
    let _watcher = trusted_watcher(&p);
    p.sh("ln src/b.txt ../link; echo edited >../link");
    let event = serde_json::json!({"session_id": "1", "cwd": p.dir, "hook_event_name": "Stop"});
    p.feed("hook claude-code", event.to_string()).ok();
    assert_eq!(p.git("show refs/checkpoints/s:src/b.txt"), "edited");

    for line in ["restore 1", "undo"] {
        let p = Project::new();
        let _watcher = trusted_watcher(&p);
        p.sh("ln src/b.txt ../link; echo edited >../link");
        p.ok(line);
        assert_eq!(p.read("src/b.txt"), "b\n");
        assert!(p.stores("edited"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_new_hard_link_in_the_working_tree_shows_the_change_under_both_names() {
    let p = Project::new();
    let _watcher = trusted_watcher(&p);
    p.sh("ln src/b.txt link; echo edited >link");
    assert_eq!(
        p.json("create")["files_changed"],
        serde_json::json!(["link", "src/b.txt"])
    );
}

#[test]
#[cfg(target_os = "linux")]
fn run_works_when_the_system_refuses_to_watch() {
    let p = Project::new();
    // The limit is that of a user namespace of our own, so no other process is affected.
    let limited = |line: &str| {
        let script = format!("echo 0 >/proc/sys/user/max_inotify_instances && exec {line}");
        finish(p.command("unshare").args(["-Ur", "sh", "-c", &script]), b"")
    };
    if p.sh("unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_inotify_instances' || echo no") == "no\n"
    {
        // This system has no such namespaces.
        return;
    }
    let ran = limited("git checkpoint run -- sh -c 'echo two >a.txt'").ok();
    has(&ran.err, "max_user_instances");
    assert_eq!(p.git("show refs/checkpoints/s:a.txt"), "two");
    has(
        &limited("git checkpoint watch --no-auto").err,
        "refuses to watch",
    );
}

const NEW_REPOSITORY: &str =
    "git init -q; mkdir -p deep; echo 1 >deep/file; git add .; git commit -qm first";

/// Waits until a watcher has saved `content` as `deep/file` of the repository at `path`.
#[track_caller]
fn saved_inside(p: &Project, path: &str, content: &str) {
    let show = format!("-C {path} show refs/checkpoints/s:deep/file");
    eventually("the nested edit is saved", || {
        p.try_git(&show).out == content
    });
}

/// Waits for the scan that follows each new watch, so that only an event can lead to another.
fn let_the_watcher_settle() {
    std::thread::sleep(std::time::Duration::from_millis(800));
}

#[test]
fn watch_goes_into_nested_repositories_at_any_depth() {
    let p = Project::new();
    p.sh(&format!(
        "mkdir lib; cd lib; {NEW_REPOSITORY}; mkdir inner; cd inner; {NEW_REPOSITORY}"
    ));
    let _watcher = p.watcher("watch");
    saved_inside(&p, "lib/inner", "1\n");
    let_the_watcher_settle();
    p.write("lib/inner/deep/file", "2");
    saved_inside(&p, "lib/inner", "2");
}

#[test]
fn watch_goes_into_repositories_that_appear_while_it_runs() {
    let p = Project::new();
    p.sh(&format!("mkdir ../lib; cd ../lib; {NEW_REPOSITORY}"));
    p.git("submodule add -q ../lib sub");
    p.commit().git("submodule deinit -q sub");
    p.sh("mkdir -p unborn/deep; git -C unborn init -q");
    let _watcher = p.watcher("watch");
    eventually("it has begun", || p.run("show").code == 0);

    let_the_watcher_settle();
    p.git("submodule update -q --init");
    saved_inside(&p, "sub", "1\n");
    let_the_watcher_settle();
    p.sh("cd unborn; echo 1 >deep/file; git add .; git commit -qm first");
    saved_inside(&p, "unborn", "1\n");
}

#[test]
fn a_run_that_changed_only_a_nested_repository_is_a_step() {
    let p = Project::new();
    p.sh(&format!("mkdir lib; cd lib; {NEW_REPOSITORY}"));
    p.ok("run -- sh -c 'echo 2 >lib/deep/file'");
    assert_eq!(p.ids("list"), ["s@2", "s@1"]);
    p.ok("undo");
    assert_eq!(p.read("lib/deep/file"), "1\n");
    p.ok("redo");
    assert_eq!(p.read("lib/deep/file"), "2\n");
}

#[test]
fn watch_notices_that_an_omitted_directory_has_been_cleared_out() {
    let p = Project::new();
    p.git("config checkpoint.maxNewFiles 2");
    for name in ["main", "modules/1", "modules/2", "modules/3"] {
        p.write(format!("app/web/{name}"), "code");
    }
    let _watcher = p.watcher("watch");
    eventually("it has begun", || p.run("show").code == 0);
    let_the_watcher_settle();
    p.remove("app/web/modules");
    eventually("the rest is saved", || {
        p.try_git("show refs/checkpoints/s:app/web/main").out == "code"
    });
}
