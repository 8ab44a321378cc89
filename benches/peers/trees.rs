//! The cost of files.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::fs::{AtFlags, Mode, OFlags, open, statat};
use serde_json::{Value, json};

use crate::measure::{Figure, Race, milliseconds, once, repeated};
use crate::program::{PROGRAMS, Program, for_each_program, has_baseline};
use crate::rig::{Repo, output, text};

/// As its first argument, this makes the benchmark itself the bare `fstatat` that `create` is compared with.
pub const STAT_FLOOR: &str = "stat-floor";

const FILE_BYTES: usize = 2000;
/// Seeds from these on give text that no file of a new tree has.
const EDITED_SEEDS: u64 = 1 << 32;
const ADDED_SEEDS: u64 = 1 << 33;

/// Ten files in each directory, and ten directories in each above those.
fn path_of(number: usize, files: usize) -> String {
    let digits = format!("{number:0width$}", width = files.ilog10() as usize);
    let parts: Vec<String> = digits.chars().map(|digit| format!("n{digit}")).collect();
    parts.join("/") + ".rs"
}

struct Tree {
    repo: Repo,
    paths: Vec<String>,
    edits: Cell<usize>,
}

impl Tree {
    fn synthetic(program: &Program, files: usize) -> Self {
        let repo = Repo::new(program);
        for number in 0..files {
            repo.write(path_of(number, files), text(number as u64, FILE_BYTES));
            // Adding straight to a pack takes git time as the square of the files, so it is done in parts.
            if (number + 1).is_multiple_of(100_000) {
                repo.add_all();
            }
        }
        Self::commit(repo)
    }

    /// The sources of the crates that cargo has downloaded.
    fn cargo_registry(program: &Program) -> Self {
        let repo = Repo::new(program);
        let cargo_home = match std::env::var_os("CARGO_HOME") {
            Some(path) => PathBuf::from(path),
            None => std::env::home_dir().unwrap().join(".cargo"),
        };
        for registry in cargo_home.join("registry/src").read_dir().unwrap() {
            let contents = registry.unwrap().path().join(".");
            output(repo.command("cp", "-R").arg(contents).arg("."), "");
        }
        Self::commit(repo)
    }

    fn commit(repo: Repo) -> Self {
        repo.commit_all();
        // Git reads a file again if it is as new as the index, which would be unfair to it.
        std::thread::sleep(Duration::from_millis(1100));
        repo.git("update-index --really-refresh --force-write-index");
        repo.run("sync", "");
        let paths = repo
            .git("ls-files")
            .lines()
            .filter(|path| path.ends_with(".rs"))
            .map(str::to_owned)
            .collect();
        Self {
            repo,
            paths,
            edits: Cell::new(0),
        }
    }

    /// Rewrites some files, adds one, and removes the one added before.
    fn edit(&self, files: usize) {
        let round = self.edits.get();
        self.edits.set(round + 1);
        let spacing = self.paths.len() / (files + 1);
        for index in 0..files {
            let seed = EDITED_SEEDS + (round * 100 + index) as u64;
            let path = &self.paths[spacing * (index + 1)];
            self.repo.write(path, text(seed, FILE_BYTES));
        }
        let added_in = |round: usize| format!("{}.new{round}", self.paths[spacing]);
        let content = text(ADDED_SEEDS + round as u64, FILE_BYTES);
        self.repo.write(added_in(round), content);
        if let Some(previous) = round.checked_sub(1) {
            // A restore may have removed it already.
            let _ = fs::remove_file(self.repo.dir.join(added_in(previous)));
        }
    }

    fn time_after_edit<T>(&self, work: impl FnOnce(&Repo) -> T) -> f64 {
        self.edit(3);
        milliseconds(|| work(&self.repo))
    }

    fn time_create(&self) -> f64 {
        self.time_after_edit(|repo| repo.checkpoint("create"))
    }

    /// False if jj is not installed.
    fn start_jj(&self) -> bool {
        // With a git directory of its own, jj has no refs to import or export, which is its quickest.
        self.repo.git("clone -q --bare . ../for-jj.git");
        self.repo.append(".git/info/exclude", "/.jj\n");
        let line = "git init --git-repo ../for-jj.git --config snapshot.max-new-file-size=0";
        let status = self.repo.command("jj", line).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    }

    fn start_watcher(&self) -> Child {
        let mut command = self.repo.checkpoint_command("watch --no-auto");
        command.stderr(Stdio::null()).spawn().unwrap()
    }

    fn remove_cache(&self) {
        let state = self.repo.dir.join(".git/checkpoint");
        if state.exists() {
            fs::remove_dir_all(state).unwrap();
        }
    }
}

fn race_create(title: &str, trees: &[Tree], rounds: usize) {
    repeated(title, trees, |tree| {
        // An earlier round has left a checkpoint.
        tree.remove_cache();
        for name in tree
            .repo
            .git("for-each-ref --format=%(refname) refs/checkpoints refs/notes")
            .lines()
        {
            tree.repo.git(&format!("update-ref -d {name}"));
        }
        vec![Figure::time(
            "first checkpoint, no cache",
            tree.repo.time("create"),
        )]
    });

    let tree = &trees[0];
    tree.repo.write("../paths", tree.repo.git("ls-files"));
    let itself = std::env::current_exe().unwrap();
    let stat_line = format!("{STAT_FLOOR} ../paths");
    let mut race = Race::new(title)
        .ours("create", trees, Tree::time_create)
        .peer("git recipe", || tree.time_after_edit(Repo::recipe))
        .peer("bare parallel fstatat", || {
            tree.time_after_edit(|repo| repo.run(&itself, &stat_line))
        });
    if !has_baseline() && tree.start_jj() {
        race = race.peer("jj util snapshot", || {
            tree.time_after_edit(|repo| repo.run("jj", "util snapshot"))
        });
    }
    race.run(rounds);
}

/// Calls `fstatat` for each path in the file `list`, on every core.
pub fn stat_all(list: &str) {
    let list = fs::read_to_string(list).unwrap();
    let paths: Vec<(&str, &str)> = list
        .lines()
        .map(|path| path.rsplit_once('/').unwrap_or((".", path)))
        .collect();
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        for share in paths.chunks(paths.len().div_ceil(threads)) {
            scope.spawn(move || stat_each(share));
        }
    });
}

/// Each path is a directory and a name. Neighbours in one directory share one `open`.
fn stat_each(paths: &[(&str, &str)]) {
    for files in paths.chunk_by(|a, b| a.0 == b.0) {
        let Ok(directory) = open(files[0].0, OFlags::DIRECTORY, Mode::empty()) else {
            continue;
        };
        for (_, name) in files {
            let _ = statat(&directory, *name, AtFlags::SYMLINK_NOFOLLOW);
        }
    }
}

pub fn create() {
    for (files, rounds) in [(1_000, 60), (10_000, 40)] {
        let trees = for_each_program(|program| Tree::synthetic(program, files));
        race_create(&format!("{files} files"), &trees, rounds);
    }
    large_tree(100_000, 25);
}

/// What it costs to save git's own state, when that has not changed and when it has.
pub fn git_state() {
    let trees = for_each_program(|program| Tree::synthetic(program, 1_000));
    for tree in &trees {
        let head = tree.repo.git("rev-parse HEAD");
        let tag = |number| {
            format!("tag v{number}\nfrom {head}\ntagger A <a@example.com> 0 +0000\ndata 0\n")
        };
        let tags: String = (0..10_000).map(tag).collect();
        output(&mut tree.repo.command("git", "fast-import --quiet"), &tags);
        tree.repo.append(".git/info/exclude", ".env\n");
        tree.repo.write(".env", "PORT=3000\n");
    }
    let after = |line: &'static str| {
        move |tree: &Tree| {
            tree.edit(3);
            tree.repo.git(line);
            tree.repo.time("create")
        }
    };
    for storage in ["loose", "packed"] {
        let title = format!("1000 files and 10000 annotated tags, {storage}");
        Race::new(&title)
            .ours("create", &trees, Tree::time_create)
            .run(60);
        Race::new(&title)
            .ours("create after git add", &trees, after("add -A"))
            .ours("create after git commit", &trees, after("commit -qam work"))
            .ours("create after git tag", &trees, after("tag -fam moved v0"))
            .run(15);
        for tree in &trees {
            tree.repo.git("pack-refs --all");
        }
    }
}

pub fn million() {
    large_tree(1_000_000, 9);
}

fn large_tree(files: usize, rounds: usize) {
    let trees = for_each_program(|program| Tree::synthetic(program, files));
    race_create(&format!("{files} files"), &trees, rounds);
    race_restore(&trees, files, rounds / 2);
    race_while_watched(&trees, files, rounds);
    repeated(&format!("peak memory at {files} files"), &trees, |tree| {
        tree.edit(3);
        let with_cache = tree.repo.cost("create");
        tree.remove_cache();
        let without = tree.repo.cost("create");
        vec![
            Figure::memory("create", with_cache.megabytes),
            Figure::memory("create, no cache", without.megabytes),
        ]
    });
}

pub fn hooks() {
    let trees = for_each_program(|program| Tree::synthetic(program, 100_000));
    race_hooks(&trees, 100_000, 25);
}

/// Both hooks of one tool call, with no watcher but the one that they start themselves.
fn race_hooks(trees: &[Tree], files: usize, rounds: usize) {
    let hook = |tree: &Tree, event: &str| {
        let payload = json!({
            "session_id": "bench",
            "hook_event_name": event,
            "cwd": tree.repo.dir,
            "prompt": "Edit some files",
            "tool_name": "Bash",
        });
        let mut command = tree.repo.checkpoint_command("hook claude-code");
        milliseconds(|| output(&mut command, &payload.to_string()))
    };
    let tool_call = |tree: &Tree| {
        let before = hook(tree, "PreToolUse");
        tree.edit(3);
        before + hook(tree, "PostToolUse")
    };
    for tree in trees {
        hook(tree, "UserPromptSubmit");
    }
    // A model takes longer than this to call its first tool.
    std::thread::sleep(Duration::from_secs(2));
    let title = format!("one tool call at {files} files");
    Race::new(&title)
        .ours("both hooks", trees, tool_call)
        .peer("git recipe", || trees[0].time_after_edit(Repo::recipe))
        .run(rounds);
    let state = trees[0].repo.dir.join(".git/checkpoint");
    let lock = fs::read_to_string(state.join("watcher/lock")).unwrap_or_default();
    if let Some(process) = lock.split_whitespace().next()
        && let Ok(status) = fs::read_to_string(format!("/proc/{process}/status"))
        && let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))
    {
        println!("{title}: the watcher's peak memory is {}", peak.trim());
    }
    for tree in trees {
        // The watcher ends when its socket is gone.
        let _ = fs::remove_file(tree.repo.dir.join(".git/checkpoint/watcher/socket"));
    }
}

fn race_restore(trees: &[Tree], files: usize, rounds: usize) {
    for tree in trees {
        tree.edit(3);
        let said = tree.repo.checkpoint("create --label start");
        assert!(said.starts_with("Created"));
    }
    let first = &trees[0];
    first.repo.recipe();
    let start = first.repo.git("rev-parse refs/recipe");
    Race::new(&format!("restore of 10 files in {files}"))
        .ours("restore", trees, |tree| {
            tree.edit(9);
            tree.repo.time("restore start")
        })
        .peer("git recipe and git restore", || {
            first.edit(9);
            milliseconds(|| {
                first.repo.recipe();
                first.repo.git(&format!("restore --source {start} ."));
            })
        })
        .run(rounds);
}

fn race_while_watched(trees: &[Tree], files: usize, rounds: usize) {
    let watchers: Vec<Child> = trees.iter().map(Tree::start_watcher).collect();
    std::thread::sleep(Duration::from_secs(files as u64 / 50_000));
    Race::new(&format!("{files} files, while watch runs"))
        .ours("create", trees, Tree::time_create)
        .peer("git recipe", || trees[0].time_after_edit(Repo::recipe))
        .run(rounds);
    for mut watcher in watchers {
        watcher.kill().unwrap();
        watcher.wait().unwrap();
    }
}

/// A push of real sources also shows how often ordinary code looks like a credential.
pub fn real_tree() {
    let trees = for_each_program(Tree::cargo_registry);
    let files = trees[0].repo.git("ls-files").lines().count();
    race_create(&format!("cargo's registry, {files} files"), &trees, 25);

    let sizes = trees[0].repo.git("ls-tree -r --format=%(objectsize) HEAD");
    let bytes: u64 = sizes
        .lines()
        .filter_map(|size| size.parse::<u64>().ok())
        .sum();
    let title = format!("credential rules, on {} MB", bytes / 1_000_000);
    once(&title, &trees, |tree| {
        tree.repo.add_remote();
        let line = "push --dry-run --json --with-commits --allow-secrets";
        let report: Value = serde_json::from_str(&tree.repo.checkpoint(line)).unwrap();
        let hits = report["secrets"].as_array().unwrap();
        if !has_baseline() {
            for hit in hits {
                let path = hit["path"].as_str().unwrap_or_default();
                println!("    {path}:{} {}", hit["line"], hit["kind"]);
            }
        }
        vec![Figure::new("found", hits.len() as f64, "hits")]
    });
}

pub fn large_file() {
    let megabytes = if has_baseline() { 200 } else { 1000 };
    let title = format!("a changed tracked file of {megabytes} MB");
    repeated(&title, &PROGRAMS, |program| {
        let repo = Repo::new(program);
        repo.write("large", "");
        repo.git("add large");
        repo.checkpoint("create");
        for part in 0..megabytes {
            repo.append("large", &text(part, 1_000_000));
        }
        let create = repo.cost("create");
        repo.write("large", "");
        let loose = repo.cost("restore 2");
        repo.pack();
        repo.write("large", "");
        let packed = repo.cost("restore 2");
        vec![
            Figure::time("create", create.milliseconds),
            Figure::memory("create", create.megabytes),
            Figure::memory("restore, loose", loose.megabytes),
            Figure::memory("restore, packed", packed.megabytes),
        ]
    });
}

pub fn push() {
    let trees = for_each_program(|program| {
        let tree = Tree::synthetic(program, 10_000);
        tree.repo.add_remote();
        tree.repo.git("-C ../remote config receive.unpackLimit 1");
        tree.repo.git("push -q origin main");
        tree
    });
    for which in ["the first checkpoint", "one more"] {
        once(&format!("{which} of 10000 files"), &trees, |tree| {
            let repo = &tree.repo;
            let before = bytes_in_remote_packs(repo);
            tree.edit(3);
            repo.checkpoint("create");
            let report: Value = serde_json::from_str(&repo.checkpoint("push --json")).unwrap();
            let sent = bytes_in_remote_packs(repo) - before;
            let scanned = report["scanned_objects"].as_f64().unwrap();
            vec![
                Figure::new("sent, at most", sent as f64, "bytes"),
                Figure::new("scanned", scanned, "objects"),
            ]
        });
    }
}

fn bytes_in_remote_packs(repo: &Repo) -> u64 {
    let mut bytes = 0;
    for entry in repo.dir.join("../remote/objects/pack").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "pack") {
            bytes += path.metadata().unwrap().len();
        }
    }
    bytes
}
