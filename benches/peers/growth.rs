//! Each input at a large size and at ten times that, to show any cost that grows faster than the job.

use std::cell::RefCell;

use serde_json::json;

use crate::conversations::Session;
use crate::rig::*;

/// Ten times the input may take this many times as long before it is pointed out: sorting and caches add a little.
const TOLERATED: f64 = 15.0;

#[derive(Default)]
struct Times(RefCell<Vec<(String, f64)>>);

impl Times {
    /// Times each of the command `lines` once. `when` says what has happened before them.
    fn of(&self, repo: &Repo, when: &str, lines: &[&str]) {
        for line in lines {
            self.0
                .borrow_mut()
                .push((format!("{when}: {line}"), milliseconds(|| repo.ours(line))));
        }
    }
}

type Scenario = fn(usize, &Times);

pub fn all(only: Option<&str>) {
    let scenarios: [(&str, usize, Scenario); 13] = [
        ("changed-files", 2000, |count, times| {
            edits(
                count,
                times,
                |n| format!("d{}/e{}/f{n}", n / 400, n / 20),
                "",
            )
        }),
        ("files-in-one-directory", 2000, |count, times| {
            edits(count, times, |n| format!("d0/f{n}"), "")
        }),
        ("directories-in-one", 1000, |count, times| {
            edits(count, times, |n| format!("d0/e{n}/f"), "")
        }),
        ("files-with-case-ignored", 1000, |count, times| {
            edits(count, times, |n| format!("d0/f{n}"), "ignoreCase")
        }),
        ("sparse-directories", 1000, sparse),
        ("ignored-files-and-rules", 1000, ignored),
        ("megabytes-in-a-file", 20, large_file),
        ("nested-repositories", 10, nested),
        ("checkpoints", 200, checkpoints),
        ("undos-in-a-row", 30, undos),
        ("sessions", 100, sessions),
        ("tags", 10_000, tags),
        ("messages", 2000, messages),
    ];
    for (name, count, scenario) in scenarios
        .into_iter()
        .filter(|(name, ..)| only.is_none_or(|only| only == *name))
    {
        println!("  {name}: {count} and {}", count * 10);
        let [small, large] = [count, count * 10].map(|count| {
            let times = Times::default();
            scenario(count, &times);
            times.0.into_inner()
        });
        for ((what, small), (_, large)) in small.iter().zip(large) {
            let flag = if large / small > TOLERATED {
                "  grows faster than its input"
            } else {
                ""
            };
            println!(
                "    {what:62}{small:8.0} ms{large:8.0} ms{:6.1}x{flag}",
                large / small
            );
        }
    }
}

fn committed(paths: impl Iterator<Item = String>) -> Repo {
    let repo = Repo::new();
    paths
        .zip(0..)
        .for_each(|(path, seed)| repo.write(path, text(seed, 200)));
    repo.commit_all();
    repo
}

fn with_remote(repo: &Repo) {
    for line in [
        "init -q --bare ../remote",
        "remote add origin ../remote",
        "push -q origin main",
    ] {
        repo.git(line);
    }
}

fn edits(count: usize, times: &Times, path: fn(usize) -> String, core_setting: &str) {
    let repo = &committed((0..count).map(path));
    with_remote(repo);
    if !core_setting.is_empty() {
        repo.git(&format!("config core.{core_setting} true"));
    }
    times.of(repo, "no cache", &["create"]);
    repo.append(&path(0), "one more line\n");
    times.of(repo, "one edited", &["create"]);
    (0..count).for_each(|number| repo.write(path(number), text((count + number) as u64, 200)));
    times.of(
        repo,
        "all edited",
        &[
            "status",
            "create",
            "diff --stat",
            "show",
            "revert 3",
            "undo",
            "restore 1",
            "push",
        ],
    );
    output(&mut repo.command("chmod", "-R go-r d0"), "");
    times.of(repo, "modes changed", &["status", "create", "undo"]);
    (0..count).for_each(|n| {
        std::fs::rename(repo.dir.join(path(n)), repo.dir.join(path(n) + ".new")).unwrap()
    });
    times.of(repo, "all renamed", &["create", "restore 1"]);
    std::fs::remove_dir_all(repo.dir.join("d0")).unwrap();
    repo.write("d0", "a file where a directory was");
    times.of(
        repo,
        "replaced by a file",
        &[
            "create --label file",
            "restore 1",
            "restore file --keep-new",
        ],
    );
    times.of(repo, "afterwards", &["doctor", "forget d0"]);
}

fn sparse(count: usize, times: &Times) {
    let repo = &committed(
        (0..count).flat_map(|number| ["in", "out"].map(|name| format!("d{number}/{name}"))),
    );
    repo.git("sparse-checkout set --no-cone in");
    times.of(repo, "no cache", &["create"]);
    repo.append("d0/in", "one more line\n");
    times.of(repo, "one edited", &["create", "undo"]);
    repo.git("commit -q --allow-empty -m again");
    repo.git("update-index --force-write-index");
    times.of(repo, "a new index", &["create --allow-empty"]);
}

fn ignored(count: usize, times: &Times) {
    let repo = &committed(["kept".to_owned()].into_iter());
    repo.ours("create");
    repo.write(".gitignore", "*.log\n");
    (0..count).for_each(|number| repo.write(format!("logs/{number}.log"), "ignored"));
    times.of(repo, "ignored by one rule", &["create", "restore 1"]);
    times.of(
        repo,
        "held",
        &["create --allow-empty", "status", "restore 2"],
    );
    repo.write(
        ".gitignore",
        (0..count)
            .map(|number| format!("build-{number}/*.o\n"))
            .collect::<String>(),
    );
    std::fs::remove_dir_all(repo.dir.join("logs")).unwrap();
    (0..100).for_each(|number| repo.write(format!("src/{number}.rs"), text(number, 200)));
    times.of(repo, "as many rules", &["create"]);
}

fn large_file(megabytes: usize, times: &Times) {
    let repo = &committed(["large".to_owned()].into_iter());
    with_remote(repo);
    repo.ours("create");
    (0..megabytes as u64).for_each(|part| repo.append("large", &text(part, 1_000_000)));
    times.of(
        repo,
        "written",
        &["status", "create", "push --dry-run", "undo", "redo"],
    );
    times.of(repo, "unchanged", &["create --allow-empty"]);
}

fn nested(count: usize, times: &Times) {
    let repo = &committed(["kept".to_owned()].into_iter());
    for number in 0..count {
        repo.git(&format!("clone -q . inner{number}"));
    }
    times.of(repo, "no cache", &["create"]);
    repo.append("inner0/kept", "one more line\n");
    times.of(repo, "one edited", &["status", "create", "undo"]);
}

fn checkpoints(count: usize, times: &Times) {
    let session = Session::new();
    (0..count).for_each(|_| _ = session.step(5000, false));
    let repo = &session.repo;
    with_remote(repo);
    let reading = [
        "status",
        "list",
        "list -- src/1.rs",
        "show 1",
        "show --conversation",
        "history",
        "brief",
    ];
    times.of(repo, "reading", &reading);
    times.of(
        repo,
        "reading",
        &[
            "blame src/0.rs",
            "search value_abc",
            "export -o ../page.html",
            "doctor",
        ],
    );
    let writing = [
        "create --label here",
        "undo",
        "restore 1",
        "undo",
        "fork s@2 early",
        "fork s late",
        "push --all",
    ];
    times.of(repo, "writing", &writing);
    times.of(
        repo,
        "rewriting",
        &["delete s@3", "forget src/1.rs", "prune --keep 50"],
    );
}

fn undos(count: usize, times: &Times) {
    let repo = &Repo::new();
    for number in 0..count + 2 {
        repo.write("file", number.to_string());
        repo.ours("create");
    }
    (0..count).for_each(|_| _ = repo.ours("undo"));
    times.of(repo, "after them", &["list", "status", "undo", "redo"]);
}

fn sessions(count: usize, times: &Times) {
    let repo = &committed(["file".to_owned()].into_iter());
    with_remote(repo);
    for number in 0..count {
        repo.write("file", number.to_string());
        repo.ours(&format!("create --session s{number}"));
    }
    repo.write("file", "last");
    times.of(
        repo,
        "local",
        &[
            "create",
            "undo",
            "create --session new",
            "list",
            "doctor",
            "push --all",
        ],
    );
    times.of(
        repo,
        "pushed",
        &[
            "status",
            "sessions",
            "list",
            "push --all",
            "fetch",
            "resume s0",
            "prune --keep 1",
        ],
    );
    times.of(repo, "elsewhere", &["clone ../remote ../clone"]);
}

fn tags(count: usize, times: &Times) {
    let repo = &committed(["file".to_owned()].into_iter());
    repo.ours("create");
    repo.git("pack-refs --all");
    let head = repo.git("rev-parse HEAD");
    repo.append(
        ".git/packed-refs",
        &(0..count)
            .map(|n| format!("{head} refs/tags/v{n:07}\n"))
            .collect::<String>(),
    );
    repo.write("file", "edited");
    times.of(
        repo,
        "packed",
        &["create", "create --session new", "list", "status"],
    );
}

/// One JSON document, as a program that keeps its messages in a list saves them, with a credential in each.
fn messages(count: usize, times: &Times) {
    let repo = &committed(["file".to_owned()].into_iter());
    let message = |number: usize| {
        let content = format!(
            "{}DB_PASSWORD={}",
            text(number as u64, 1000),
            format_args!("a{number}b2c3d4")
        );
        json!({"role": if number.is_multiple_of(2) { "user" } else { "assistant" }, "content": content})
    };
    for (when, range) in [
        ("new", 0..count),
        ("two more", 0..count + 2),
        ("the first two dropped", 2..count + 2),
    ] {
        repo.write(
            "../chat",
            json!(Vec::from_iter(range.map(message))).to_string(),
        );
        times.of(repo, when, &["create --conversation ../chat"]);
    }
    times.of(
        repo,
        "stored",
        &["history", "export -o ../page.html", "rewind last"],
    );
    let whole: Vec<_> = (0..count / 4)
        .map(|number| message(number)["content"].take())
        .collect();
    repo.write(
        "../chat",
        json!([{"role": "user", "content": json!(whole).to_string().replace('[', "(")}])
            .to_string(),
    );
    times.of(
        repo,
        "one long message",
        &["create --session one --conversation ../chat"],
    );
}
