//! Each input at a large size and at ten times that, to show any cost that grows faster than the job.
//!
//! Against a baseline, only the smaller size is run.

use serde_json::json;

use crate::baton::Baton;
use crate::conversations::Session;
use crate::measure::{Figure, in_step, milliseconds};
use crate::program::{PROGRAMS, Program, has_baseline};
use crate::rig::{Repo, output, text};

/// Ten times the input may take this many times as long before it is pointed out: sorting and caches add a little.
const TOLERATED: f64 = 15.0;

/// The times of one program in one run of a scenario.
struct Times<'a> {
    program: &'a Program,
    baton: &'a Baton,
    figures: Vec<Figure>,
}

impl Times<'_> {
    /// Times each of the command `lines` once. `when` says what has happened before them.
    fn of(&mut self, repo: &Repo, when: &str, lines: &[&str]) {
        // The other program gets as far as this, so that the two are timed one straight after the other.
        self.baton.pass();
        for line in lines {
            let name = format!("{when}: {line}");
            self.figures.push(Figure::time(&name, repo.time(line)));
            self.baton.pass();
        }
    }
}

struct Scenario {
    name: &'static str,
    /// The smaller size.
    count: usize,
    steps: fn(usize, &mut Times),
}

impl Scenario {
    const fn new(name: &'static str, count: usize, steps: fn(usize, &mut Times)) -> Self {
        Self { name, count, steps }
    }

    fn run(&self, program: &Program, baton: &Baton, count: usize) -> Vec<Figure> {
        let mut times = Times {
            program,
            baton,
            figures: Vec::new(),
        };
        (self.steps)(count, &mut times);
        times.figures
    }

    fn compare_sizes(&self) {
        println!("  {}: {} and {}", self.name, self.count, self.count * 10);
        let ours = &PROGRAMS[0];
        let small_run = self.run(ours, &Baton::alone(), self.count);
        let large_run = self.run(ours, &Baton::alone(), self.count * 10);
        for (small, large) in small_run.iter().zip(large_run) {
            let unit = small.unit;
            let growth = large.value / small.value;
            let flag = if growth > TOLERATED {
                "  grows faster than its input"
            } else {
                ""
            };
            println!(
                "    {:62}{:8.0} {unit}{:8.0} {unit}{growth:6.1}x{flag}",
                small.name, small.value, large.value
            );
        }
    }
}

const SCENARIOS: [Scenario; 18] = [
    Scenario::new("changed-files", 2000, changed_files),
    Scenario::new("files-in-one-directory", 2000, files_in_one_directory),
    Scenario::new("directories-in-one", 1000, directories_in_one),
    Scenario::new("files-with-case-ignored", 1000, files_with_case_ignored),
    Scenario::new("sparse-directories", 1000, sparse),
    Scenario::new("ignored-files-and-rules", 1000, ignored),
    Scenario::new("megabytes-in-a-file", 20, large_file),
    Scenario::new("nested-repositories", 10, nested),
    Scenario::new("checkpoints", 200, checkpoints),
    Scenario::new("undos-in-a-row", 30, undos),
    Scenario::new("sessions", 100, sessions),
    Scenario::new("sessions-with-uncommitted-work", 100, uncommitted_work),
    Scenario::new("pushed-sessions", 500, pushed_sessions),
    Scenario::new("hooks-among-sessions", 500, hooks_among_sessions),
    Scenario::new("status-of-history", 1000, status_of_history),
    Scenario::new("disk-with-keep", 150, disk_with_keep),
    Scenario::new("tags", 10_000, tags),
    Scenario::new("messages", 2000, messages),
];

pub fn all(only: Option<&str>) {
    for scenario in SCENARIOS {
        if only.is_some_and(|name| name != scenario.name) {
            continue;
        }
        if has_baseline() {
            let title = format!("{}: {}", scenario.name, scenario.count);
            in_step(&title, |program, baton| {
                scenario.run(program, baton, scenario.count)
            });
        } else {
            scenario.compare_sizes();
        }
    }
}

fn committed(program: &Program, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Repo {
    let repo = Repo::new(program);
    for (path, seed) in paths.into_iter().zip(0..) {
        repo.write(path.as_ref(), text(seed, 200));
    }
    repo.commit_all();
    repo
}

fn with_remote(repo: &Repo) {
    repo.add_remote();
    repo.git("push -q origin main");
}

fn changed_files(count: usize, times: &mut Times) {
    let paths: Vec<String> = (0..count)
        .map(|n| format!("d{}/e{}/f{n}", n / 400, n / 20))
        .collect();
    edits(&committed(times.program, &paths), &paths, times);
}

fn files_in_one_directory(count: usize, times: &mut Times) {
    let paths: Vec<String> = (0..count).map(|n| format!("d0/f{n}")).collect();
    edits(&committed(times.program, &paths), &paths, times);
}

fn directories_in_one(count: usize, times: &mut Times) {
    let paths: Vec<String> = (0..count).map(|n| format!("d0/e{n}/f")).collect();
    edits(&committed(times.program, &paths), &paths, times);
}

fn files_with_case_ignored(count: usize, times: &mut Times) {
    let paths: Vec<String> = (0..count).map(|n| format!("d0/f{n}")).collect();
    let repo = committed(times.program, &paths);
    repo.git("config core.ignoreCase true");
    edits(&repo, &paths, times);
}

fn edits(repo: &Repo, paths: &[String], times: &mut Times) {
    with_remote(repo);
    times.of(repo, "no cache", &["create"]);
    repo.append(&paths[0], "one more line\n");
    times.of(repo, "one edited", &["create"]);
    for (number, path) in paths.iter().enumerate() {
        repo.write(path, text((paths.len() + number) as u64, 200));
    }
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
    repo.run("chmod", "-R go-r d0");
    times.of(repo, "modes changed", &["status", "create", "undo"]);
    for path in paths {
        std::fs::rename(repo.dir.join(path), repo.dir.join(format!("{path}.new"))).unwrap();
    }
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

fn sparse(count: usize, times: &mut Times) {
    let repo = &committed(
        times.program,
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

fn ignored(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["kept"]);
    repo.checkpoint("create");
    repo.write(".gitignore", "*.log\n");
    for number in 0..count {
        repo.write(format!("logs/{number}.log"), "ignored");
    }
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
    for number in 0..100 {
        repo.write(format!("src/{number}.rs"), text(number, 200));
    }
    times.of(repo, "as many rules", &["create"]);
}

fn large_file(megabytes: usize, times: &mut Times) {
    let repo = &committed(times.program, ["large"]);
    with_remote(repo);
    repo.checkpoint("create");
    for part in 0..megabytes as u64 {
        repo.append("large", &text(part, 1_000_000));
    }
    times.of(
        repo,
        "written",
        &["status", "create", "push --dry-run", "undo", "redo"],
    );
    times.of(repo, "unchanged", &["create --allow-empty"]);
}

fn nested(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["kept"]);
    for number in 0..count {
        repo.git(&format!("clone -q . inner{number}"));
    }
    times.of(repo, "no cache", &["create"]);
    repo.append("inner0/kept", "one more line\n");
    times.of(repo, "one edited", &["status", "create", "diff", "undo"]);
}

fn checkpoints(count: usize, times: &mut Times) {
    let session = Session::new(times.program);
    session.grow(count, 5000);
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

fn undos(count: usize, times: &mut Times) {
    let repo = &Repo::new(times.program);
    for number in 0..count + 2 {
        repo.write("file", number.to_string());
        repo.checkpoint("create");
    }
    for _ in 0..count {
        repo.checkpoint("undo");
    }
    times.of(repo, "after them", &["list", "status", "undo", "redo"]);
}

fn sessions(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["file"]);
    with_remote(repo);
    for number in 0..count {
        repo.write("file", number.to_string());
        repo.checkpoint(&format!("create --session s{number}"));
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

/// Nothing is committed, so the first checkpoint of each session differs from its base in all that was edited so far.
fn uncommitted_work(count: usize, times: &mut Times) {
    let paths: Vec<String> = (0..1000)
        .map(|n| format!("d{}/e{}/f{n}", n / 100, n / 10))
        .collect();
    let repo = &committed(times.program, &paths);
    for number in 0..count {
        repo.append(&paths[number % paths.len()], "one more line\n");
        repo.checkpoint(&format!("create --session s{number}"));
    }
    times.of(repo, "local", &["search --code absent"]);
}

/// `push --all` beside plain git, which sends the same refs to another empty remote and checks nothing.
fn pushed_sessions(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["file"]);
    with_remote(repo);
    repo.git("clone -q --bare . ../plain");
    for when in ["first", "each has one more"] {
        for number in 0..count {
            repo.write("file", format!("{when} {number}"));
            repo.checkpoint(&format!("create --session s{number}"));
        }
        let wildcards = "refs/checkpoints/*:refs/checkpoints/* refs/notes/*:refs/notes/*";
        let plain = milliseconds(|| repo.git(&format!("push -q --atomic ../plain {wildcards}")));
        let name = format!("{when}: plain git push");
        times.figures.push(Figure::time(&name, plain));
        times.of(repo, when, &["push --all"]);
    }
    times.of(repo, "nothing new", &["push --all"]);
}

/// None of these should grow at all.
fn hooks_among_sessions(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["file"]);
    let hook = |id: usize, event: &str| {
        let payload = json!({"session_id": format!("{id:08}"), "cwd": repo.dir, "hook_event_name": event, "prompt": "go"});
        let mut command = repo.checkpoint_command("hook claude-code");
        milliseconds(|| output(&mut command, &payload.to_string()))
    };
    for id in 0..count {
        repo.write("file", id.to_string());
        hook(id, "UserPromptSubmit");
    }
    let settings = [
        "checkpoint.enabled true",
        "checkpoint.maxAge 30d",
        "checkpoint.keep 100",
    ];
    for (setting, id) in settings.into_iter().zip(count..) {
        repo.git(&format!("config {setting}"));
        for (what, event) in [("first", "UserPromptSubmit"), ("second", "PostToolUse")] {
            repo.write("file", format!("{id} {event}"));
            let name = format!("{setting}: a new session's {what} hook");
            times.figures.push(Figure::time(&name, hook(id, event)));
        }
        let (key, _) = setting.split_once(' ').unwrap();
        repo.git(&format!("config --unset {key}"));
    }
}

/// Only the first `status` after a repack should grow.
fn status_of_history(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["file"]);
    for number in 0..count {
        repo.write("file", number.to_string());
        repo.checkpoint("create");
    }
    times.of(repo, "loose", &["status"]);
    repo.pack();
    times.of(repo, "just packed", &["status"]);
    times.of(repo, "packed", &["status"]);
}

fn disk_with_keep(count: usize, times: &mut Times) {
    for keep in [None, Some(40)] {
        let repo = &committed(times.program, ["file"]);
        let mut policy = "keeping everything".to_owned();
        if let Some(keep) = keep {
            repo.git(&format!("config checkpoint.keep {keep}"));
            policy = format!("checkpoint.keep {keep}");
        }
        for number in 0..count as u64 {
            repo.write("file", text(number, 2000));
            repo.checkpoint("create");
        }
        let mut measure = |when: &str| {
            let printed = repo.run("du", "-sk .git");
            let kilobytes = printed.split_whitespace().next().unwrap().parse().unwrap();
            let name = format!("{policy}: the git directory {when}");
            times.figures.push(Figure::new(&name, kilobytes, "KB"));
        };
        measure("as it is");
        repo.git("gc -q");
        measure("after git gc");
    }
}

fn tags(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["file"]);
    repo.checkpoint("create");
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
fn messages(count: usize, times: &mut Times) {
    let repo = &committed(times.program, ["file"]);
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
