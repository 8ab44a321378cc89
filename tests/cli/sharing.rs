//! Push, fetch, clone, resume and fork, between real clones.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;

use serde_json::json;

use crate::support::*;

/// A repository whose session `s` is at `origin`.
fn shared() -> (Project, Project) {
    let p = Project::new();
    let remote = p.add_remote();
    p.write("draft", "1\n").save(chat(&["one"]));
    p.ok("push");
    (p, remote)
}

fn hand_off_there_and_back(p: &Project) {
    p.write("draft", "uncommitted")
        .write("key", "k")
        .chmod("key", 0o600)
        .save(chat(&["one"]));
    p.ok("task write --task 'finish the draft'");
    p.session("private").ok("create");
    p.ok("push");
    let other = p.clone_as("other");
    assert_eq!(other.ids("list"), ["origin/s@2", "origin/s@1"]);
    has(&other.ok("resume origin/s"), "git checkpoint brief s");
    has(&other.ok("brief s"), "Task (in_progress): finish the draft");
    assert_eq!(
        (other.files(), other.ok("show --conversation")),
        (p.files(), chat(&["one"]))
    );
    other.write("draft", "finished").save(chat(&["one", "two"]));
    other.ok("push");
    assert_eq!(column(&p.json("fetch")["sessions"], "state"), ["advanced"]);
    has(&p.ok("sessions"), "1 behind origin");
    assert_eq!(p.ids("list --session origin/s")[0], "origin/s@3");
    assert_eq!(p.json("resume s")["id"], "origin/s@3");
    assert_eq!(
        (p.files(), p.ok("show --conversation")),
        (other.files(), chat(&["one", "two"]))
    );
    assert_eq!(p.ids("list"), ["s@3", "private@1", "s@2", "s@1"]);
    p.fsck();
}

/// Serves each connection on a loopback port with `handle`, and returns the address.
fn serve(handle: impl Fn(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().flatten().for_each(handle));
    address
}

#[test]
fn hand_off_over_file() {
    let p = Project::new();
    p.add_remote();
    hand_off_there_and_back(&p);
}

#[test]
fn hand_off_over_git_daemon() {
    let p = Project::new();
    let remote = p.add_remote();
    let root = p.root.clone();
    let template = remote.command("git");
    let environment: Vec<_> = template
        .get_envs()
        .map(|(key, value)| (key.to_owned(), value.unwrap().to_owned()))
        .collect();
    let address = serve(move |stream| {
        let mut daemon = std::process::Command::new("git");
        daemon.env_clear().envs(environment.clone()).args([
            "daemon",
            "--inetd",
            "--export-all",
            "--enable=receive-pack",
            "--log-destination=none",
        ]);
        daemon
            .arg(format!("--base-path={}", root.display()))
            .stdin(OwnedFd::from(stream.try_clone().unwrap()))
            .stdout(OwnedFd::from(stream));
        daemon.status().unwrap();
    });
    p.git(&format!("remote set-url origin git://{address}/remote.git"));
    hand_off_there_and_back(&p);
}

#[test]
fn hand_off_over_smart_http() {
    let p = Project::new();
    let root = p.add_remote().root;
    let address = serve(move |stream| {
        let mut reader = BufReader::new(&stream);
        let head: Vec<String> = reader
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let header = |name: &str| {
            head.iter()
                .find_map(|line| line.strip_prefix(name))
                .unwrap_or_default()
        };
        let request: Vec<&str> = head[0].split(' ').collect();
        let (path, query) = request[1].split_once('?').unwrap_or((request[1], ""));
        let mut body = vec![0; header("Content-Length: ").parse().unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let mut backend = std::process::Command::new("git");
        backend
            .arg("http-backend")
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("GIT_PROJECT_ROOT", &root);
        backend.envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "test"),
            ("REQUEST_METHOD", request[0]),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
        ]);
        backend.envs([
            ("CONTENT_TYPE", header("Content-Type: ")),
            ("HTTP_CONTENT_ENCODING", header("Content-Encoding: ")),
            ("GIT_PROTOCOL", header("Git-Protocol: ")),
        ]);
        let _ = (&stream).write_all(
            &[
                b"HTTP/1.0 200 OK\r\n",
                finish(&mut backend, &body).bytes.as_slice(),
            ]
            .concat(),
        );
    });
    p.git(&format!(
        "remote set-url origin http://{address}/remote.git"
    ));
    hand_off_there_and_back(&p);
}

#[test]
fn a_dry_run_shows_what_would_leave_and_a_push_scans_only_what_is_new() {
    let (p, remote) = shared();
    let refs = remote.git("for-each-ref");
    p.write("notes.md", "n").write("a.txt", "2").ok("create");
    let report = p.json("push --dry-run");
    assert_eq!(
        [
            &report["sessions"][0]["checkpoints"],
            &report["sessions"][0]["untracked_files"]
        ],
        [&json!(["s@2"]), &json!(["notes.md"])]
    );
    assert_eq!(
        (
            remote.git("for-each-ref"),
            report["scanned_objects"].as_u64()
        ),
        (refs, Some(5))
    );
    p.git("tag -am tag v1");
    p.git("-c push.followTags=true checkpoint push");
    assert_eq!(remote.git("tag"), "");
    has(&p.ok("push"), "up to date");
}

#[test]
fn sessions_pushed_together_are_each_checked_and_reported_as_their_own() {
    let (p, _) = shared();
    p.write("draft", "2").ok("create");
    p.session("t")
        .remove("draft")
        .write("only-t", fake_token())
        .ok("create");
    // A checkpoint of `s` that has become HEAD, and that `s` then drops, is a project commit like any other.
    p.remove("only-t").git("reset -q refs/checkpoints/s");
    p.write("only-u", "u")
        .session("u")
        .save(chat(&["one", "two"]));
    p.ok("delete s@2");
    let ran = p.run("push --all --rewrite --dry-run --json").json();
    let mut sessions = ran["sessions"].as_array().unwrap().clone();
    sessions.sort_by_key(|session| session["session"].to_string());
    let brought =
        |session: &serde_json::Value| json!([session["checkpoints"], session["untracked_files"]]);
    assert_eq!(
        Vec::from_iter(sessions.iter().map(brought)),
        [
            json!([["s@1"], []]),
            json!([["t@1"], ["only-t"]]),
            json!([["u@1"], ["only-u"]])
        ]
    );
    assert!(
        sessions[2]["conversation_bytes"].as_u64() > sessions[1]["conversation_bytes"].as_u64()
    );
    assert_eq!(column(&ran["secrets"], "checkpoint"), ["t@1"]);
    assert_eq!(
        column(&ran["project_commits"], "commit"),
        [p.git("rev-parse HEAD")]
    );
    p.ok("push --session s --session t --session t --session u --rewrite --with-commits --allow-secrets");
    assert_eq!(
        column(&p.json("fetch")["sessions"], "state"),
        ["unchanged"; 3]
    );
}

#[test]
fn the_remote_is_never_a_fallback() {
    let (p, remote) = shared();
    p.write("a.txt", "2").ok("create");
    let refs = remote.git("for-each-ref");
    p.sh("git remote add broken file:///nowhere; git config checkpoint.remote broken");
    has(&p.refused("push"), "cannot reach 'broken'");
    has(&p.refused("push typo"), "there is no remote 'typo'");
    assert_eq!(remote.git("for-each-ref"), refs);
}

#[test]
fn a_credential_in_any_outgoing_object_stops_the_push_until_it_is_forgotten() {
    let ((p, remote), token) = (shared(), fake_token());
    p.write("config/.env", format!("A=1\nGITHUB={token}\n"))
        .ok("create");
    p.write("config/.env", "A=1\n")
        .write("draft", "2")
        .ok("create");
    let said = p.refused("push");
    has(&said, "s@2  config/.env:2  github-token");
    has(&said, "git checkpoint forget :/config/.env");
    lacks(&(said + &p.run("push --json").out), &token);
    p.ok("forget config/.env");
    p.write("draft", "3").ok("create");
    assert_eq!(p.ids("list"), ["s@4", "s@3", "s@2", "s@1"]);
    has(&p.refused("push"), "--rewrite");
    p.ok("push --rewrite");
    p.ok("restore 2");
    p.git("gc -q --prune=now");
    assert!(p.exists("config/.env") && !remote.stores(&token) && !p.stores(&token));
}

#[test]
fn credentials_in_base_commits_wide_text_and_unredacted_conversations_are_found() {
    let ((p, remote), token) = (shared(), fake_token());
    p.write("old", &token)
        .commit()
        .remove("old")
        .commit()
        .git("config checkpoint.redact false");
    p.write(
        "wide",
        format!("\u{feff}a\n{token}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    );
    p.write(
        "large",
        format!("{}{token}", "filler line\n".repeat(800_000)),
    )
    .save(chat(&["one", &token, "three"]));
    let secrets = p.run("push --with-commits --json").json()["secrets"].clone();
    let mut found: Vec<_> = column(&secrets, "place")
        .into_iter()
        .zip(column(&secrets, "line"))
        .map(|(place, line)| format!("{place} {line}"))
        .collect();
    found.sort();
    assert_eq!(
        found,
        [
            "commit 1",
            "conversation 2",
            "conversation 3",
            "file 2",
            "file 800001"
        ]
    );
    assert!(!remote.stores(&token));
    p.ok("push --with-commits --allow-secrets");
}

#[test]
fn project_commits_do_not_leave_unasked() {
    let (p, remote) = shared();
    p.write("abandoned", "second thoughts")
        .commit()
        .ok("create");
    p.git("reset -q --hard HEAD~");
    p.ok("create");
    has(&p.refused("push"), "1 project commit");
    p.ok("delete 2");
    p.write("a.txt", "unpublished")
        .commit()
        .write("a.txt", "3")
        .ok("create");
    p.ok("prune --drop-bases");
    p.ok("push --rewrite");
    assert!(!remote.stores("second thoughts") && !remote.stores("unpublished"));
    let other = p.clone_as("other");
    has(&other.ok("resume s"), "--branch");
    assert_eq!(other.files(), p.files());
}

#[test]
fn resume_saves_unsaved_work_elsewhere_and_says_how_to_return() {
    let (p, _) = shared();
    let other = p.clone_as("other");
    let mine = other.write("mine", "my own work").files();
    let resumed = other.json("resume origin/s");
    assert!(!other.exists("mine"));
    assert_eq!(
        other
            .json("sessions")
            .as_array()
            .unwrap()
            .iter()
            .find(|session| session["name"] == "s")
            .unwrap()["remotes"][0]["state"],
        "up_to_date"
    );
    other.write("draft", "edited in s").ok(&format!(
        "resume {}",
        resumed["return_to"].as_str().unwrap()
    ));
    assert_eq!(other.files(), mine);
    other.ok("resume s@1");
    assert_eq!(
        (other.json("show")["id"].clone(), other.read("draft")),
        (json!("s@3"), "1\n".to_owned())
    );
}

#[test]
fn resume_offers_a_branch_when_the_base_is_not_head() {
    let (p, _) = shared();
    let other = p.clone_as("other");
    other.write("later", "l").commit();
    has(&other.ok("resume s"), "git checkpoint resume s@1 --branch");
    other.ok("resume s@1 --branch");
    assert_eq!(
        (other.git("status --porcelain"), other.git("rev-parse HEAD")),
        ("?? draft".to_owned(), p.git("rev-parse HEAD"))
    );
}

#[test]
fn of_two_racing_pushers_one_is_told_to_fork_and_both_stay_whole() {
    let (p, remote) = shared();
    let other = p.clone_as("other");
    other.ok("resume s");
    let sides = [&p, &other];
    for (at, side) in sides.iter().enumerate() {
        side.write("draft", format!("side {at}"))
            .save(chat(&["one", &format!("side {at}")]));
    }
    let codes = std::thread::scope(|scope| {
        sides
            .map(|side| scope.spawn(|| side.run("push").code))
            .map(|push| push.join().unwrap())
    });
    assert_eq!(codes.iter().sum::<i32>(), 1, "{codes:?}");
    let lost = codes.iter().position(|code| *code == 1).unwrap();
    let loser = sides[lost];
    for line in ["push", "push --rewrite", "resume origin/s"] {
        has(&loser.refused(line), "git checkpoint fork");
    }
    has(&loser.ok("sessions"), "diverged");
    assert_eq!(loser.json("fork s@2 mine")["parent"], "s@2");
    loser.ok("push --session mine");
    for (session, at) in [("s", 1 - lost), ("mine", lost)] {
        assert_eq!(
            remote.ok(&format!("show {session} --conversation")),
            chat(&["one", &format!("side {at}")])
        );
    }
}

#[test]
fn a_rewrite_never_overwrites_what_someone_added_meanwhile() {
    let (p, remote) = shared();
    let other = p.clone_as("other");
    other.ok("resume s");
    other.write("draft", "theirs").ok("create");
    other.ok("push");
    for content in ["2", "3", "4"] {
        p.write("draft", content).ok("create");
    }
    p.ok("prune --keep 1");
    p.ok("fetch");
    has(&p.refused("push --rewrite"), "diverged");
    assert_eq!(remote.git("show refs/checkpoints/s:draft"), "theirs");
}

#[test]
fn a_rejected_or_interrupted_push_changes_nothing_and_can_be_repeated() {
    let (p, remote) = shared();
    let refs = remote.git("for-each-ref");
    p.write("draft", "2").ok("create");
    remote.script(
        "hooks/update",
        "case $1 in refs/notes/*) echo no notes here >&2; exit 1;; esac",
    );
    has(&p.refused("push"), "no notes here");
    remote
        .remove("hooks/update")
        .script("hooks/pre-receive", "kill -9 $PPID");
    p.refused("push");
    assert_eq!(remote.git("for-each-ref"), refs);
    has(&p.ok("sessions"), "1 ahead of origin");
    remote
        .remove("hooks/pre-receive")
        .script("hooks/update", "echo $1 >>order")
        .git("config receive.advertiseAtomic false");
    p.ok("push");
    assert_eq!(
        remote.read("order"),
        "refs/notes/checkpoints/s\nrefs/checkpoints/s\n"
    );
}

#[test]
fn an_interrupted_fetch_can_be_repeated() {
    let (p, _) = shared();
    p.git("clone -q --no-local ../remote.git ../plain");
    let plain = p.at("plain");
    plain
        .script("../home/cut", "\"$@\" | head -c 200")
        .git("config --global uploadpack.packObjectsHook $HOME/cut");
    plain.refused("fetch");
    plain.git("config --global --unset uploadpack.packObjectsHook");
    plain.fsck();
    plain.ok("fetch");
    assert_eq!(plain.ok("show origin/s --conversation"), chat(&["one"]));
}

#[test]
fn plain_fetch_carries_checkpoints_and_prunes_no_local_session() {
    let (p, _) = shared();
    p.git("clone -q ../remote.git ../plain");
    let plain = p.at("plain");
    let config = plain.read(".git/config");
    assert!(plain.ids("list").is_empty());
    plain.ok("enable --remote origin");
    has(&plain.ok("enable --remote origin"), "already");
    plain.session("unpushed").ok("create");
    plain.git("fetch -q --prune");
    assert_eq!(plain.ids("list"), ["unpushed@1", "origin/s@1"]);
    plain.ok("restore origin/s@1 --session unpushed");
    p.ok("delete s --remote origin");
    plain.sh("git pull -q --prune; git gc -q --prune=now");
    assert_eq!(column(&plain.json("sessions"), "name"), ["unpushed"]);
    assert_eq!(
        (plain.ok("show unpushed --conversation"), p.ids("list")),
        (chat(&["one"]), vec!["s@1".to_owned()])
    );
    plain.ok("disable");
    assert_eq!(plain.read(".git/config"), config);
}

#[test]
fn plain_clone_carries_checkpoints_once_enabled_for_its_url() {
    let (p, _) = shared();
    let url = p.git("remote get-url origin");
    let global = p.read("../home/.gitconfig");
    for _ in 0..2 {
        has(
            &p.ok(&format!("enable --clones {url}")),
            "brings checkpoints",
        );
    }
    p.git(&format!("clone -q {url} ../plain"));
    p.at("plain").git("fetch -q");
    assert_eq!(p.at("plain").ids("list"), ["origin/s@1"]);
    p.ok("disable");
    assert_eq!(p.read("../home/.gitconfig"), global);
}

#[test]
fn a_renamed_remote_is_followed() {
    let other = shared().0.clone_as("other");
    other.git("remote rename origin upstream");
    other.ok("fetch");
    other.git("fetch -q");
    assert_eq!(other.ids("list"), ["upstream/s@1"]);
    lacks(&other.git("for-each-ref"), "origin");
}

#[test]
fn a_file_that_is_ignored_now_does_not_leave_unasked() {
    let (p, remote) = shared();
    p.write("private", "in no known form").ok("create");
    p.write(".gitignore", "private\n").ok("create");
    has(
        &p.refused("push"),
        "ignored now, and may be private: private",
    );
    p.ok("fork 2 copy");
    assert_eq!(p.json("forget :/private")["also_in"], json!(["copy"]));
    p.ok("push --rewrite");
    assert!(!remote.stores("in no known form"));
}

#[test]
fn what_one_clone_has_forgotten_another_is_told_to_forget() {
    let (p, remote) = shared();
    let other = p.clone_as("other");
    other.ok("resume s");
    other.write("more", "m").ok("create");
    p.ok("forget draft");
    p.ok("push --rewrite");
    has(
        &other.refused("push --rewrite"),
        "git checkpoint forget :/draft",
    );
    other.ok("forget :/draft");
    other.ok("push --rewrite");
    assert_eq!(remote.paths_in("s"), ["a.txt", "more", "src/b.txt"]);
}
