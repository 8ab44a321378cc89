//! A scratch directory in which git and the program run with a cleared environment.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use tempfile::TempDir;

use super::checks::{column, eventually};
use super::files::{Files, Template, files_below};
use super::process::{Background, Ran, finish, words};

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-checkpoint");
const NOBODY: u32 = 65534;

/// A directory to run commands in.
#[derive(Clone)]
pub struct Project {
    pub dir: PathBuf,
    pub home: PathBuf,
    pub root: PathBuf,
    /// The directory that holds the program.
    bin: PathBuf,
    variables: Vec<(String, String)>,
    user: Option<u32>,
    _sandbox: Arc<TempDir>,
}

impl Project {
    /// A directory that is no repository. The session is `s`, unless a test says otherwise.
    pub fn outside() -> Self {
        let sandbox = tempfile::tempdir().unwrap();
        let root = sandbox.path().canonicalize().unwrap();
        let project = Self {
            dir: root.join("project"),
            home: root.join("home"),
            bin: root.join("bin"),
            root,
            variables: Vec::new(),
            user: None,
            _sandbox: sandbox.into(),
        };
        for directory in [&project.dir, &project.bin] {
            fs::create_dir(directory).unwrap();
        }
        symlink(BINARY, project.bin.join("git-checkpoint")).unwrap();
        project.with_home("home").env("GIT_CHECKPOINT_SESSION", "s")
    }

    pub fn with_home(&self, name: &str) -> Self {
        let home = self.root.join(name);
        fs::create_dir_all(&home).unwrap();
        let config = "[init]\ndefaultBranch = main\n[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n";
        fs::write(home.join(".gitconfig"), config).unwrap();
        Self {
            home,
            ..self.clone()
        }
    }

    pub fn unborn(init_options: &str) -> Self {
        let project = Self::outside();
        project.git(&format!("init -q --template= {init_options}"));
        project
    }

    /// A repository with one commit. It is copied from a template, which is quicker than having git make it.
    pub fn new() -> Self {
        static TEMPLATE: LazyLock<Template> =
            LazyLock::new(|| Template::read(&Project::unborn("").with_first_commit().dir));
        let project = Self::outside();
        TEMPLATE.write(&project.dir);
        // The index still has the inodes and times of the template's files.
        project.git("update-index --refresh");
        project
    }

    pub fn with_first_commit(self) -> Self {
        self.write("a.txt", "a\n")
            .write("src/b.txt", "b\n")
            .commit();
        self
    }

    /// A sibling directory, or with a relative path such as `project/src`, one inside another.
    pub fn at(&self, name: &str) -> Self {
        Self {
            dir: self.root.join(name),
            ..self.clone()
        }
    }

    pub fn env(&self, key: &str, value: &str) -> Self {
        let mut project = self.clone();
        project.variables.push((key.to_owned(), value.to_owned()));
        project
    }

    /// An empty name leaves the choice to the program.
    pub fn session(&self, name: &str) -> Self {
        self.env("GIT_CHECKPOINT_SESSION", name)
    }

    /// The same directory, with another build of the program first on `PATH`.
    pub fn with_binary(&self, binary: &Path) -> Self {
        let bin = tempfile::tempdir_in(&self.root).unwrap().keep();
        symlink(binary, bin.join("git-checkpoint")).unwrap();
        Self {
            bin,
            ..self.clone()
        }
    }

    pub fn is_root(&self) -> bool {
        fs::metadata(&self.bin).unwrap().uid() == 0
    }

    /// Root may read and write anything, so as root the commands run as another user.
    pub fn unprivileged(self) -> Self {
        if !self.is_root() {
            return self;
        }
        let binary = self.bin.join("git-checkpoint");
        fs::remove_file(&binary).unwrap();
        // In a child, so that no thread of this process holds the copy open for writing while another runs it.
        assert!(
            Command::new("cp")
                .arg(BINARY)
                .arg(&binary)
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(&self.root, fs::Permissions::from_mode(0o777)).unwrap();
        Self {
            user: Some(NOBODY),
            ..self
        }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", self.bin.display(), std::env::var("PATH").unwrap());
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", path)
            .env("HOME", &self.home);
        command
            .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C"), ("TZ", "UTC")])
            .env("GIT_CEILING_DIRECTORIES", &self.root);
        command.envs(self.variables.iter().cloned());
        if let Some(user) = self.user {
            assert!(
                Command::new("chown")
                    .args(["-hR", &format!("{user}:{user}")])
                    .args([&self.dir, &self.home])
                    .status()
                    .unwrap()
                    .success()
            );
            command.uid(user).gid(user);
        }
        command
    }

    /// The words of `line` are split at spaces, except within single quotes.
    pub fn checkpoint(&self, line: &str) -> Command {
        let mut command = self.command(self.bin.join("git-checkpoint"));
        command.args(words(line));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.feed(line, "")
    }

    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        finish(&mut self.checkpoint(line), input.as_ref())
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).ok().out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).ok().json()
    }

    /// Expects exit code 1, and returns what was said.
    #[track_caller]
    pub fn refused(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 1, "{line}: {}{}", ran.out, ran.err);
        ran.err
    }

    #[track_caller]
    pub fn misused(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 2, "{line}: {}{}", ran.out, ran.err);
        ran.err
    }

    /// Makes a checkpoint with a conversation.
    #[track_caller]
    pub fn save(&self, conversation: impl AsRef<[u8]>) -> Value {
        self.feed("create --json --conversation -", conversation)
            .ok()
            .json()
    }

    /// Starts the MCP server, calls one tool, and returns the structured result.
    #[track_caller]
    pub fn call_tool(&self, name: &str, arguments: Value) -> Value {
        super::mcp_client::call(&mut self.checkpoint("mcp"), name, arguments)
    }

    pub fn ids(&self, line: &str) -> Vec<String> {
        column(&self.json(line), "id")
    }

    pub fn spawn(&self, line: &str) -> Background {
        Background(
            self.checkpoint(line)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// A watcher that other commands can ask.
    pub fn watcher(&self, line: &str) -> Background {
        let watcher = self.spawn(line);
        eventually("the watcher listens", || {
            !cfg!(target_os = "linux") || self.exists(".git/checkpoint/watcher/socket")
        });
        watcher
    }

    pub fn try_git(&self, line: &str) -> Ran {
        finish(self.command("git").args(words(line)), b"")
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        self.try_git(line).ok().out.trim_end().to_owned()
    }

    #[track_caller]
    pub fn git_with(&self, line: &str, input: impl AsRef<[u8]>) -> String {
        finish(self.command("git").args(words(line)), input.as_ref())
            .ok()
            .out
            .trim_end()
            .to_owned()
    }

    pub fn git_is_at_least(&self, minor: u32) -> bool {
        let version = self.git("version");
        let mut numbers = version
            .split([' ', '.'])
            .filter_map(|part| part.parse::<u32>().ok());
        (numbers.next().unwrap(), numbers.next().unwrap()) >= (2, minor)
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        finish(self.command("sh").args(["-ec", script]), b"")
            .ok()
            .out
    }

    pub fn commit(&self) -> &Self {
        self.git("add -A");
        self.git("commit -q --allow-empty -m work");
        self
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Written by a child, since a file that any thread holds open for writing cannot be run.
    pub fn script(&self, path: &str, body: &str) -> &Self {
        let write = "mkdir -p \"$(dirname \"$0\")\" && cat >\"$0\" && chmod +x \"$0\"";
        finish(
            self.command("sh").args(["-c", write, path]),
            format!("#!/bin/sh\n{body}\n").as_bytes(),
        )
        .ok();
        self
    }

    pub fn chmod(&self, path: &str, mode: u32) -> &Self {
        fs::set_permissions(self.dir.join(path), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    pub fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.dir.join(path)).unwrap().mode() & 0o777
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        symlink(target, self.dir.join(path)).unwrap();
        self
    }

    pub fn remove(&self, path: &str) -> &Self {
        let path = self.dir.join(path);
        if path.symlink_metadata().unwrap().is_dir() {
            fs::remove_dir_all(path).unwrap();
        } else {
            fs::remove_file(path).unwrap();
        }
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.dir.join(path).symlink_metadata().is_ok()
    }

    /// Every byte and mode outside `.git` directories.
    pub fn files(&self) -> Files {
        files_below(&self.dir)
    }

    /// HEAD, the branches, the stash and the index.
    pub fn git_state(&self) -> (String, Vec<Option<Vec<u8>>>) {
        let git_dir = self.dir.join(self.git("rev-parse --git-dir"));
        (
            self.git("for-each-ref refs/heads refs/stash"),
            ["HEAD", "index", "MERGE_HEAD"]
                .map(|name| fs::read(git_dir.join(name)).ok())
                .to_vec(),
        )
    }

    /// Checkpoint, `change`, restore, compare, undo, compare; and git's own state never changes.
    #[track_caller]
    pub fn round_trip(&self, change: impl FnOnce(&Self)) {
        let before = self.files();
        let state = self.git_state();
        let id = self.json("create")["id"].as_str().unwrap().to_owned();
        assert_eq!(
            (self.files(), self.git_state()),
            (before.clone(), state),
            "create changed something"
        );
        change(self);
        let after = self.files();
        let state = self.git_state();
        assert_ne!(before, after, "the test changed nothing");
        self.ok(&format!("restore {id}"));
        assert_eq!(self.files(), before, "after restore");
        self.ok("undo");
        assert_eq!(self.files(), after, "after undo");
        assert_eq!(self.git_state(), state);
        self.fsck();
    }

    #[track_caller]
    pub fn fsck(&self) {
        let ran = self.try_git("fsck --strict --no-dangling").ok();
        assert!(
            ran.err
                .lines()
                .all(|line| line.starts_with("notice:") || line.starts_with("hint:"))
                && ran.out.is_empty(),
            "{}{}",
            ran.out,
            ran.err
        );
    }

    /// Whether any object, reachable or not, holds `text`.
    pub fn stores(&self, text: &str) -> bool {
        self.try_git("cat-file --batch-all-objects --batch")
            .ok()
            .out
            .contains(text)
    }

    pub fn paths_in(&self, session: &str) -> Vec<String> {
        self.git(&format!(
            "ls-tree -r --name-only refs/checkpoints/{session}"
        ))
        .lines()
        .map(str::to_owned)
        .collect()
    }

    pub fn object_file(&self, name: &str) -> PathBuf {
        let id = self.git(&format!("rev-parse {name}"));
        self.dir.join(".git/objects").join(&id[..2]).join(&id[2..])
    }

    pub fn note(&self, session: &str) -> Value {
        serde_json::from_str(&self.git(&format!(
            "notes --ref checkpoints/{session} show refs/checkpoints/{session}"
        )))
        .unwrap()
    }

    pub fn set_note(&self, session: &str, note: impl AsRef<[u8]>) {
        let blob = self.git_with("hash-object -w --stdin", note);
        self.git(&format!(
            "notes --ref checkpoints/{session} add -f -C {blob} refs/checkpoints/{session}"
        ));
    }

    /// Attaches a blob with `text` to the newest note of `session`, and lists it in the note's `object`.
    pub fn attach(&self, session: &str, object: &str, text: &str) {
        let blob = self.git_with("hash-object -w --stdin", text);
        self.git(&format!(
            "notes --ref=checkpoints/{session} add -C {blob} {blob}"
        ));
        let mut note = self.note(session);
        note.pointer_mut(object).unwrap()["attachments"] = serde_json::json!([blob]);
        self.set_note(session, note.to_string());
    }

    /// A bare repository as `origin`, which has our branch.
    pub fn add_remote(&self) -> Self {
        let remote = self.at("remote.git");
        self.git(&format!(
            "init -q --bare --object-format={} {}",
            self.git("rev-parse --show-object-format"),
            remote.dir.display()
        ));
        self.git(&format!(
            "remote add origin file://{}",
            remote.dir.display()
        ));
        self.git("push -q -u origin main");
        remote
    }

    /// Another clone of `origin`, with its checkpoints, for someone with another home directory.
    pub fn clone_as(&self, name: &str) -> Self {
        let other = self.with_home(&format!("home-{name}")).session("");
        other.at("").ok(&format!(
            "clone {} {name}",
            self.git("remote get-url origin")
        ));
        other.at(name)
    }

    /// As `clone_as`, for the same user, who has copied their key there.
    pub fn other_machine(&self, name: &str) -> Self {
        let home = self.with_home(&format!("home-{name}")).home;
        let key = ".config/git-checkpoint/identity.txt";
        self.write(home.join(key), self.read(self.home.join(key)));
        self.clone_as(name)
    }
}
