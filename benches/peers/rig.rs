//! Scratch repositories, and running whole processes in them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::measure::milliseconds;
use crate::program::Program;

/// A repository that only one build of git-checkpoint works in.
pub struct Repo {
    pub dir: PathBuf,
    binary: PathBuf,
    home: tempfile::TempDir,
}

/// What one run of a command took.
pub struct Cost {
    pub milliseconds: f64,
    /// The peak of its resident memory.
    pub megabytes: f64,
}

impl Repo {
    pub fn new(program: &Program) -> Self {
        let home = tempfile::tempdir().unwrap();
        let repo = Self {
            dir: home.path().join("repo"),
            binary: program.0.clone(),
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
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn append(&self, path: &str, content: &str) {
        let path = self.dir.join(path);
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap();
        file.write_all(content.as_bytes()).unwrap();
    }

    pub fn size_of(&self, path: &str) -> f64 {
        self.dir.join(path).metadata().unwrap().len() as f64
    }

    pub fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("HOME", self.home.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn run(&self, program: impl AsRef<OsStr>, line: &str) -> String {
        output(&mut self.command(program, line), "")
    }

    pub fn git(&self, line: &str) -> String {
        self.run("git", line)
    }

    pub fn checkpoint_command(&self, line: &str) -> Command {
        self.command(&self.binary, line)
    }

    pub fn checkpoint(&self, line: &str) -> String {
        self.run(&self.binary, line)
    }

    /// Runs git-checkpoint, and returns the milliseconds.
    pub fn time(&self, line: &str) -> f64 {
        milliseconds(|| self.checkpoint(line))
    }

    /// Runs git-checkpoint under GNU time.
    pub fn cost(&self, line: &str) -> Cost {
        let mut command = self.command("time", "-f %M -o ../peak");
        command
            .arg(&self.binary)
            .args(line.split_whitespace())
            .stdout(Stdio::null());
        let milliseconds =
            milliseconds(|| assert!(command.status().expect("GNU time is needed").success()));
        let peak = fs::read_to_string(self.dir.join("../peak")).unwrap();
        let kibibytes: f64 = peak.trim().parse().unwrap();
        Cost {
            milliseconds,
            megabytes: kibibytes * 1024.0 / 1e6,
        }
    }

    /// Adds every file without making loose objects.
    pub fn add_all(&self) {
        self.git("-c core.bigFileThreshold=0 add -A");
    }

    /// Commits every file, into one pack.
    pub fn commit_all(&self) {
        self.add_all();
        self.git("commit -qm first");
        self.pack();
    }

    pub fn pack(&self) {
        self.git("repack -adq --window=0");
    }

    /// Makes an empty bare repository the remote `origin`.
    pub fn add_remote(&self) {
        self.git("init -q --bare ../remote");
        self.git("remote add origin ../remote");
    }

    /// The usual way to snapshot with git alone.
    pub fn recipe(&self) {
        let index = self.dir.join(".git/copy");
        fs::copy(self.dir.join(".git/index"), &index).unwrap();
        let git = |line: &str| output(self.command("git", line).env("GIT_INDEX_FILE", &index), "");
        git("add -A");
        let tree = git("write-tree");
        let commit = git(&format!("commit-tree -p HEAD -m snapshot {tree}"));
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
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// About `bytes` of text that looks like code, the same for the same `seed`.
pub fn text(seed: u64, bytes: usize) -> String {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut text = String::new();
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
