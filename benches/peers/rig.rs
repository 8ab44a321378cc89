//! Scratch repositories, and timing whole processes in turn.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-checkpoint");

pub struct Repo {
    pub dir: PathBuf,
    home: tempfile::TempDir,
}

impl Repo {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let repo = Self {
            dir: home.path().join("repo"),
            home,
        };
        repo.write(
            "../.gitconfig",
            "[user]\nname = B\nemail = b@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n",
        );
        repo.git("init -q -b main");
        repo
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn append(&self, path: &str, content: &str) {
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(self.dir.join(path))
            .unwrap()
            .write_all(content.as_bytes())
            .unwrap();
    }

    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap());
        command
            .env("HOME", self.home.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn git(&self, line: &str) -> String {
        output(&mut self.command("git", line), "")
    }

    pub fn ours(&self, line: &str) -> String {
        output(&mut self.command(BINARY, line), "")
    }

    /// Adds every file without making loose objects.
    pub fn add_all(&self) {
        self.git("-c core.bigFileThreshold=0 add -A");
    }

    /// Commits every file, into one pack.
    pub fn commit_all(&self) {
        self.add_all();
        self.git("commit -qm first");
        self.git("repack -adq --window=0");
    }

    /// Our peak memory in MB.
    pub fn peak_memory(&self, line: &str) -> f64 {
        let status = self
            .command("time", "-f %M -o ../peak")
            .arg(BINARY)
            .args(line.split_whitespace())
            .stdout(Stdio::null())
            .status();
        assert!(status.expect("GNU time is needed").success());
        std::fs::read_to_string(self.dir.join("../peak"))
            .unwrap()
            .trim()
            .parse::<f64>()
            .unwrap()
            * 1024.0
            / 1e6
    }

    /// The usual way to snapshot with git alone.
    pub fn recipe(&self) {
        let index = self.dir.join(".git/copy");
        std::fs::copy(self.dir.join(".git/index"), &index).unwrap();
        let git = |line: &str| output(self.command("git", line).env("GIT_INDEX_FILE", &index), "");
        git("add -A");
        let commit = git(&format!(
            "commit-tree -p HEAD -m snapshot {}",
            git("write-tree")
        ));
        git(&format!("update-ref refs/recipe {commit}"));
    }
}

pub fn output(command: &mut Command, input: &str) -> String {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

pub fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Something to time. It prepares its own run, and returns the milliseconds that count.
pub type Contender<'a> = (&'a str, &'a dyn Fn() -> f64);

/// Runs each once a round, in an order that rotates, and prints how each compares with the first: the median of
/// the rounds' own ratios, so that a slow spell of the machine falls on both sides.
pub fn race(title: &str, rounds: usize, contenders: &[Contender]) {
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..rounds + 2 {
        for at in (0..contenders.len()).map(|at| (at + round) % contenders.len()) {
            let time = contenders[at].1();
            times[at].extend((round >= 2).then_some(time));
        }
    }
    println!("  {title}");
    for ((name, _), own) in contenders.iter().zip(&times) {
        let ratio = median(
            own.iter()
                .zip(&times[0])
                .map(|(theirs, ours)| theirs / ours),
        );
        println!(
            "    {name:28}{:9.1} ms {ratio:7.2}x",
            median(own.iter().copied())
        );
    }
}

/// About `bytes` of text that looks like code, the same for the same `seed`.
pub fn text(seed: u64, bytes: usize) -> String {
    let (mut state, mut text) = (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1, String::new());
    while text.len() < bytes {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        text.push_str(&format!(
            "    let value_{:x} = table.get(\"key_{}\").map(parse_token);\n",
            state >> 40,
            state >> 54
        ));
    }
    text
}
