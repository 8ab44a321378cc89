//! The cost of files.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use crate::rig::*;

/// As its first argument, this makes the benchmark itself the bare `fstatat` that `create` is compared with.
pub const STAT_FLOOR: &str = "stat-floor";

/// Ten files of 2 KB in each directory, and ten directories in each above those.
fn path_of(number: usize, files: usize) -> String {
    let digits = format!("{number:0width$}", width = files.ilog10() as usize);
    digits
        .chars()
        .map(|digit| format!("n{digit}"))
        .collect::<Vec<_>>()
        .join("/")
        + ".rs"
}

struct Tree {
    repo: Repo,
    paths: Vec<String>,
    edits: Cell<usize>,
}

impl Tree {
    fn synthetic(files: usize) -> Self {
        let repo = Repo::new();
        for number in 0..files {
            repo.write(path_of(number, files), text(number as u64, 2000));
            // Adding straight to a pack takes git time as the square of the files, so it is done in parts.
            if (number + 1).is_multiple_of(100_000) {
                repo.add_all();
            }
        }
        Self::commit(repo)
    }

    fn commit(repo: Repo) -> Self {
        repo.commit_all();
        // Git reads a file again if it is as new as the index, which would be unfair to it.
        std::thread::sleep(Duration::from_millis(1100));
        repo.git("update-index --really-refresh --force-write-index");
        output(&mut repo.command("sync", ""), "");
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
        let round = self.edits.replace(self.edits.get() + 1);
        let path = |at: usize| &self.paths[self.paths.len() / (files + 1) * (at + 1)];
        (0..files).for_each(|at| {
            self.repo
                .write(path(at), text((round * 100 + at) as u64 + (1 << 32), 2000))
        });
        self.repo.write(
            format!("{}.new{round}", path(0)),
            text(round as u64 + (1 << 33), 2000),
        );
        let _ = std::fs::remove_file(self.repo.dir.join(format!(
            "{}.new{}",
            path(0),
            round.wrapping_sub(1)
        )));
    }

    fn after_edit<T>(&self, work: impl FnOnce(&Repo) -> T) -> f64 {
        self.edit(3);
        milliseconds(|| work(&self.repo))
    }

    fn race_create(&self, title: &str, rounds: usize) {
        let repo = &self.repo;
        println!(
            "  first checkpoint, no cache: {:.0} ms",
            milliseconds(|| repo.ours("create"))
        );
        repo.write("../paths", repo.git("ls-files"));
        let itself = std::env::current_exe()
            .unwrap()
            .to_string_lossy()
            .into_owned();
        let ours = || self.after_edit(|repo| repo.ours("create"));
        let recipe = || self.after_edit(Repo::recipe);
        let floor = || {
            self.after_edit(|repo| {
                output(
                    &mut repo.command(&itself, &format!("{STAT_FLOOR} ../paths")),
                    "",
                )
            })
        };
        let jj = || self.after_edit(|repo| output(&mut repo.command("jj", "util snapshot"), ""));
        let mut contenders: Vec<Contender> = vec![
            ("create", &ours),
            ("git recipe", &recipe),
            ("bare parallel fstatat", &floor),
        ];
        // With a git directory of its own, jj has no refs to import or export, which is its quickest.
        repo.git("clone -q --bare . ../for-jj.git");
        repo.append(".git/info/exclude", "/.jj\n");
        if repo
            .command(
                "jj",
                "git init --git-repo ../for-jj.git --config snapshot.max-new-file-size=0",
            )
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
        {
            contenders.push(("jj util snapshot", &jj));
        }
        race(title, rounds, &contenders);
    }
}

pub fn stat_all(list: &str) {
    use rustix::fs::{AtFlags, Mode, OFlags, open, statat};
    let list = std::fs::read_to_string(list).unwrap();
    let paths: Vec<(&str, &str)> = list
        .lines()
        .map(|path| path.rsplit_once('/').unwrap_or((".", path)))
        .collect();
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        for share in paths.chunks(paths.len().div_ceil(threads)) {
            scope.spawn(move || {
                for files in share.chunk_by(|a, b| a.0 == b.0) {
                    let Ok(directory) = open(files[0].0, OFlags::DIRECTORY, Mode::empty()) else {
                        continue;
                    };
                    files.iter().for_each(|(_, name)| {
                        _ = statat(&directory, *name, AtFlags::SYMLINK_NOFOLLOW)
                    });
                }
            });
        }
    });
}

pub fn create() {
    for (files, rounds) in [(1_000, 60), (10_000, 40)] {
        Tree::synthetic(files).race_create(&format!("{files} files"), rounds);
    }
    large_tree(100_000, 25);
}

pub fn million() {
    large_tree(1_000_000, 9);
}

fn large_tree(files: usize, rounds: usize) {
    let tree = Tree::synthetic(files);
    tree.race_create(&format!("{files} files"), rounds);
    let repo = &tree.repo;
    let (saved, commit) = (
        repo.ours("create --label start"),
        repo.git("rev-parse refs/recipe"),
    );
    assert!(saved.starts_with("Created"));
    let restoring = |work: &dyn Fn()| {
        tree.edit(9);
        milliseconds(work)
    };
    let ours = || restoring(&|| _ = repo.ours("restore start"));
    let theirs = || {
        restoring(&|| {
            (
                repo.recipe(),
                _ = repo.git(&format!("restore --source {commit} .")),
            )
                .0
        })
    };
    race(
        &format!("restore of 10 files in {files}"),
        rounds / 2,
        &[("restore", &ours), ("git recipe and git restore", &theirs)],
    );

    let mut watcher = repo
        .command(BINARY, "watch --no-auto")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    std::thread::sleep(Duration::from_secs(files as u64 / 50_000));
    let (ours, recipe) = (
        || tree.after_edit(|repo| repo.ours("create")),
        || tree.after_edit(Repo::recipe),
    );
    race(
        &format!("{files} files, while watch runs"),
        rounds,
        &[("create", &ours), ("git recipe", &recipe)],
    );
    watcher.kill().unwrap();
    watcher.wait().unwrap();

    tree.edit(3);
    let warm = repo.peak_memory("create");
    std::fs::remove_dir_all(repo.dir.join(".git/checkpoint")).unwrap();
    println!(
        "  peak memory at {files} files: {warm:.0} MB, and {:.0} MB with no cache",
        repo.peak_memory("create")
    );
}

/// The sources of the crates that cargo has downloaded. A push of them shows how often ordinary code looks like a credential.
pub fn real_tree() {
    let repo = Repo::new();
    let cargo = std::env::var_os("CARGO_HOME").map_or_else(
        || std::env::home_dir().unwrap().join(".cargo"),
        PathBuf::from,
    );
    for registry in cargo.join("registry/src").read_dir().unwrap() {
        output(
            repo.command("cp", "-R")
                .arg(registry.unwrap().path().join("."))
                .arg("."),
            "",
        );
    }
    let tree = Tree::commit(repo);
    let (repo, files) = (&tree.repo, tree.repo.git("ls-files").lines().count());
    tree.race_create(&format!("cargo's registry, {files} files"), 25);
    repo.git("init -q --bare ../remote");
    repo.git("remote add origin ../remote");
    let report: serde_json::Value =
        serde_json::from_str(&repo.ours("push --dry-run --json --with-commits --allow-secrets"))
            .unwrap();
    let sizes = repo.git("ls-tree -r --format=%(objectsize) HEAD");
    let bytes: u64 = sizes
        .lines()
        .filter_map(|size| size.parse::<u64>().ok())
        .sum();
    let hits = report["secrets"].as_array().unwrap();
    println!(
        "  credential rules: {} hits in {} MB",
        hits.len(),
        bytes / 1_000_000
    );
    hits.iter().for_each(|hit| {
        println!(
            "    {}:{} {}",
            hit["path"].as_str().unwrap_or_default(),
            hit["line"],
            hit["kind"]
        )
    });
}

pub fn large_file() {
    let repo = Repo::new();
    repo.write("large", "");
    repo.git("add large");
    repo.ours("create");
    (0..1000).for_each(|part| repo.append("large", &text(part, 1_000_000)));
    let mut peak = 0.0;
    let time = milliseconds(|| peak = repo.peak_memory("create"));
    println!("  a changed tracked file of 1 GB: create takes {time:.0} ms and {peak:.0} MB");
    for state in ["loose", "packed"] {
        repo.write("large", "");
        println!(
            "  restore of it, {state}: {:.0} MB",
            repo.peak_memory("restore 2")
        );
        repo.git("repack -adq --window=0");
    }
}

pub fn push() {
    let tree = Tree::synthetic(10_000);
    let repo = &tree.repo;
    for line in [
        "init -q --bare ../remote",
        "-C ../remote config receive.unpackLimit 1",
        "remote add origin ../remote",
        "push -q origin main",
    ] {
        repo.git(line);
    }
    let packs = || {
        repo.dir
            .join("../remote/objects/pack")
            .read_dir()
            .unwrap()
            .flatten()
            .filter(|file| {
                file.path()
                    .extension()
                    .is_some_and(|ending| ending == "pack")
            })
            .map(|pack| pack.metadata().unwrap().len())
            .sum::<u64>()
    };
    for which in ["the first checkpoint", "one more"] {
        let before = packs();
        tree.after_edit(|repo| repo.ours("create"));
        let report: serde_json::Value = serde_json::from_str(&repo.ours("push --json")).unwrap();
        println!(
            "  {which} of 10000 files: at most {} bytes sent, {} objects scanned",
            packs() - before,
            report["scanned_objects"]
        );
    }
}
