//! The watcher that hooks start by themselves.

use serde_json::json;

use crate::support::*;

const SOCKET: &str = ".git/checkpoint/watcher/socket";

#[test]
#[cfg(target_os = "linux")]
fn hooks_start_one_watcher_in_a_large_repository_and_it_ends_by_itself() {
    let agent = StandInAgent(Project::new().session("").env("SOME_API_KEY", "private"));
    let p = &agent.0;
    let has_watcher = || p.exists(SOCKET);
    agent.turn("small");
    // Links are much quicker to make than files.
    for directory in 0..20 {
        let first = p.dir.join(format!("d{directory}/0"));
        p.write(&first, "");
        for file in 1..1001 {
            std::fs::hard_link(&first, first.with_file_name(file.to_string())).unwrap();
        }
    }
    p.git("config checkpoint.watch false");
    agent.turn("switched off");
    assert!(!p.exists(".git/checkpoint/watcher"));

    p.git("config --unset checkpoint.watch");
    agent.prompt("large");
    eventually("the watcher listens", has_watcher);
    let holder = || p.read(".git/checkpoint/watcher/lock");
    let first = holder();
    let process = first.split_whitespace().next().unwrap();
    lacks(&p.read(format!("/proc/{process}/environ")), "private");
    agent.shell("echo new >d3/new");
    agent.answer();
    assert_eq!(p.json("show")["files_changed"], json!(["d3/new"]));
    assert_eq!(holder(), first);

    let long_ago = json!({"at": "2001-01-01T00:00:00Z", "event": "Stop"});
    p.write(".git/checkpoint/hook-claude-code.ok", long_ago.to_string());
    eventually("the idle watcher ends", || !has_watcher());
}
