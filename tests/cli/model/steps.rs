//! Choosing the next step.

use super::catalog::{Catalog, Limits};
use super::dice::Dice;
use super::git_lines;
use super::git_view::KEY_FILE;
use super::step::{Loss, Step, Tool, Turn};

/// Every command that a step may run.
pub const COMMANDS: &str = "create hook run restore undo redo revert rewind compact task fork resume bisect prune \
    delete forget push fetch doctor list show diff blame search export status sessions history brief context";

/// Commands that change nothing, and need no checkpoint's name.
pub const READS: [&str; 12] = [
    "list --steps",
    "blame a.txt",
    "search w1",
    "search --code w1",
    "status",
    "sessions",
    "history",
    "context status",
    "doctor",
    "undo --dry-run",
    "prune --keep 1 --dry-run",
    "bisect -- test ! -e notes.txt",
];

/// The files that a checkpoint may leave out: ignored, oversize, or held after `forget` or a rescue.
pub const MAY_BE_LEFT_OUT: [&str; 6] = [
    KEY_FILE,
    ".env",
    "debug.log",
    "big.dat",
    "notes.txt",
    "inner/big.dat",
];

const FILES: [&str; 12] = [
    "a.txt",
    "src/b.txt",
    "src/deep/c.txt",
    "notes.txt",
    "m.bin",
    "m.bin",
    "src/new.bin",
    ".env",
    "debug.log",
    "big.dat",
    "thing",
    "thing/part.txt",
];
const SESSIONS: [&str; 4] = ["red", "green", "blue", "grey"];
const BRANCHES: [&str; 3] = ["main", "topic", "side"];
const PUSH_ALL: &str = "push --with-commits --allow-secrets --rewrite --all";
const COMMIT: &str = "git add -A -- . ':!inner' && git commit -qm work";

pub struct Chooser<'a> {
    pub dice: &'a mut Dice,
    pub local: &'a Catalog,
    pub fetched: &'a Catalog,
    pub has_lfs: bool,
}

impl Chooser<'_> {
    pub fn step(&mut self) -> Step {
        let has_checkpoints = !self.local.0.is_empty() || !self.fetched.0.is_empty();
        if !has_checkpoints && self.dice.one_in(4) {
            return Step::Read("fetch".to_owned());
        }
        if self.local.0.is_empty() && (!has_checkpoints || self.dice.one_in(2)) {
            return self.create();
        }
        match self.dice.below(100) {
            0..4 => Step::User(self.edits()),
            4..12 => self.create(),
            12..26 => self.turn(),
            26..29 => Step::Run(self.tool_line()),
            29..53 => self.replace(),
            53..58 => self.append(),
            58..66 => self.remove(),
            66..75 => self.share(),
            75..79 => self.read(),
            79..87 => Step::User(self.git()),
            87..89 => Step::User(git_lines::by_user(self.dice)),
            89..95 => self.tidy(),
            _ => Step::Clock(self.dice.pick(&[-30, -2, -1, 1, 2, 2, 30])),
        }
    }

    /// Steps that mean little unless they follow `step` at once, and that chance would seldom put there.
    pub fn sequel(&mut self, step: &Step) -> Vec<Step> {
        let command = |arguments: &str| Step::Replace(arguments.to_owned());
        match (step, self.dice.below(7)) {
            (Step::Replace(_) | Step::Turn(_), 0) => vec![command("undo")],
            (Step::Replace(_) | Step::Turn(_), 1) => vec![command("undo"), command("redo")],
            (Step::Replace(_) | Step::Turn(_), 2) => vec![self.remove()],
            (Step::Replace(_), 3) => vec![Step::Clock(30), self.create(), self.tidy()],
            (Step::Turn(_), 3) => vec![self.tidy()],
            (Step::Turn(_), 4) => {
                let commands = ["undo 2 --force", "undo --git --force", "revert"];
                vec![command(self.dice.pick(&commands))]
            }
            (Step::Turn(_), 5) => {
                let own_git = Step::User(git_lines::by_user(self.dice));
                vec![command("undo --force"), own_git, command("redo")]
            }
            (Step::Create { word: Some(_), .. }, 0 | 1) => vec![self.append()],
            (Step::Remove { .. }, 0 | 1) => vec![Step::Read(PUSH_ALL.to_owned())],
            _ => Vec::new(),
        }
    }

    fn turn(&mut self) -> Step {
        let mut tools = Vec::new();
        for _ in 0..=self.dice.below(3) {
            let line = self.tool_line();
            let mut then_user = None;
            if self.dice.one_in(3) {
                then_user = Some(git_lines::by_user(self.dice));
            }
            tools.push(Tool { line, then_user });
        }
        Step::Turn(Turn {
            tools,
            is_interrupted: self.dice.one_in(6),
        })
    }

    fn tool_line(&mut self) -> String {
        if self.dice.one_in(3) {
            return self.edit();
        }
        git_lines::by_agent(self.dice)
    }

    pub fn edits(&mut self) -> String {
        let edits: Vec<String> = (0..=self.dice.below(3)).map(|_| self.edit()).collect();
        edits.join("; ")
    }

    /// A line of shell without single quotes. What it writes has never been written before.
    fn edit(&mut self) -> String {
        let word = self.dice.token();
        let file = self.dice.pick(&FILES);
        let in_nested = |line: &str| format!("if test -d inner/.git; then {line}; fi");
        match self.dice.below(20) {
            0 | 1 => format!("rm -rf {file}"),
            2 => format!("echo {word} >>a.txt"),
            3 => format!("ln -sfn {word} link"),
            4 => format!(
                "echo {word} >run.sh; chmod {} run.sh",
                self.dice.pick(&[755, 644, 600])
            ),
            5 | 6 => format!("printf %2000s {word} >big.dat"),
            7 | 8 => {
                let rules = self
                    .dice
                    .pick(&["", ".env", "debug.log", ".env debug.log big.dat"]);
                format!("printf \"%s\\n\" {rules} >.gitignore")
            }
            9 | 10 => in_nested(&format!(
                "echo {word} >inner/{}",
                self.dice.pick(&["n.txt", "o.txt"])
            )),
            11 => in_nested(&format!("printf %2000s {word} >inner/big.dat")),
            _ => match file.rsplit_once('/') {
                Some((parent, _)) => {
                    format!(
                        "test -d {parent} || rm -f {parent}; mkdir -p {parent}; echo {word} >{file}"
                    )
                }
                None => format!("test -f {file} || rm -rf {file}; echo {word} >{file}"),
            },
        }
    }

    fn git(&mut self) -> String {
        let branch = self.dice.pick(&BRANCHES);
        match self.dice.below(19) {
            0..3 => COMMIT.to_owned(),
            3 | 4 => format!(
                "{COMMIT}; git pull -q --rebase origin main && git push -q origin HEAD:main"
            ),
            5 => "git add -A -- . ':!inner'".to_owned(),
            6 => format!("{COMMIT} --amend"),
            7 => "git stash -qu".to_owned(),
            8 => "git stash pop -q".to_owned(),
            9 | 10 => format!("git switch -q {branch} || git switch -qc {branch}"),
            11 => format!(
                "git reset -q {}",
                self.dice.pick(&["--hard", "--hard HEAD^", "HEAD^"])
            ),
            12 => format!("git rebase -q --autostash {branch}"),
            13 => "git rebase --abort; git pull -q --rebase --autostash origin main".to_owned(),
            14 => "test -d inner/.git && git -C inner commit -qam work".to_owned(),
            17 => "rm -rf \"$(git rev-parse --git-dir)/checkpoint\"".to_owned(),
            15 | 16 => "git worktree add -q --detach ../linked".to_owned(),
            _ => "git worktree remove --force ../linked".to_owned(),
        }
    }

    fn tidy(&mut self) -> Step {
        let line = match self.dice.below(6) {
            0 | 1 if self.has_lfs => self.dice.pick(&["git lfs prune", "git lfs prune --force"]),
            0..3 => "git reflog expire --expire=now --all && git gc -q --prune=now",
            // Git's own repack leaves the commits that it drops in the commit graph.
            3 => "git repack -adq && git commit-graph write --reachable",
            4 => "git gc -q --cruft",
            _ => "git fetch -q --prune && git pack-refs --all",
        };
        Step::Tidy(line.to_owned())
    }

    fn create(&mut self) -> Step {
        let mut flags = String::new();
        // A session that the program names could not be named in a script.
        if self.local.0.is_empty() || self.dice.one_in(5) {
            flags += &format!(" --session {}", self.dice.pick(&SESSIONS));
        }
        match self.dice.below(10) {
            0 => flags += &format!(" --label {}", self.dice.token()),
            1 => flags += &format!(" --include {}", self.dice.pick(&[".env", "big.dat"])),
            2 => flags += " --allow-empty",
            _ => {}
        }
        let mut word = None;
        if self.dice.one_in(3) {
            word = Some(self.dice.token());
        }
        Step::Create { flags, word }
    }

    /// A checkpoint, which is now and then a fetched one.
    fn id(&mut self) -> String {
        let odds = 5;
        if !self.fetched.0.is_empty() && (self.local.0.is_empty() || self.dice.one_in(odds)) {
            return pick_id(self.dice, self.fetched);
        }
        pick_id(self.dice, self.local)
    }

    /// A checkpoint, now and then by its turn or as the one before another.
    fn selector(&mut self) -> String {
        let id = self.id();
        match self.dice.below(6) {
            0 => format!("{id}^"),
            1 => format!("@t{}", 1 + self.dice.below(2)),
            _ => id,
        }
    }

    /// The session of a checkpoint, with the remote's name if it is a fetched one.
    fn session_in(&mut self, catalog: &Catalog) -> String {
        let id = pick_id(self.dice, catalog);
        id.split('@').next().unwrap().to_owned()
    }

    fn replace(&mut self) -> Step {
        let id = self.selector();
        let file = self.dice.pick(&FILES);
        let word = self.dice.token();
        let force = self.dice.pick(&["", " --force"]);
        let arguments = match self.dice.below(37) {
            0..5 => format!("restore {id}{force}"),
            5 | 6 => format!(
                "restore {id} -- {file} {}",
                self.dice.pick(&["src", "inner", ".gitignore"])
            ),
            7 => format!("restore {id} --branch={word}{force}"),
            8 => {
                let flag = ["--keep-new", "--only files", "--conversation-out notes.txt"];
                format!("restore {id} {}", self.dice.pick(&flag))
            }
            9..14 => format!("undo{force}"),
            14 => format!("undo --steps{force}"),
            15..18 => format!("redo{force}"),
            18 | 19 => format!("revert {id}{}", self.dice.pick(&["", " --merge"])),
            20 => format!("resume {id}{force}"),
            21 => format!("resume {id} --branch={word}"),
            22 => format!("resume {}", self.session_in(self.local)),
            23..26 if self.fetched.0.is_empty() => format!("undo{force}"),
            23..26 => format!("resume {}", self.session_in(self.fetched)),
            26 | 27 => format!("undo {}{force}", 2 + self.dice.below(2)),
            28 => format!("undo --git{force}"),
            29..32 => format!("restore {id} --git{force}"),
            32 | 33 => format!("restore {id} --rebase{}", self.dice.pick(&["", " --merge"])),
            34 => "revert".to_owned(),
            _ => return Step::BisectInPlace { word },
        };
        Step::Replace(arguments)
    }

    fn append(&mut self) -> Step {
        let word = self.dice.token();
        let arguments = match self.dice.below(8) {
            0 => format!("task write --task {word}"),
            1 => format!("task update --step {word}"),
            2 | 3 => "rewind 1".to_owned(),
            4 | 5 => "compact --summary \"$HOME/.gitconfig\"".to_owned(),
            _ => format!("fork {} {word}", self.id()),
        };
        Step::Append(arguments)
    }

    fn remove(&mut self) -> Step {
        let id = pick_id(self.dice, self.local);
        let session = self.session_in(self.local);
        let path = self.dice.pick(&["notes.txt", ".env", "big.dat"]);
        let step = |arguments: String, asked| Step::Remove { arguments, asked };
        match self.dice.below(14) {
            0..3 => {
                let keep = self.dice.pick(&[1, 2, 4]);
                let limits = Limits {
                    keep: Some(keep),
                    hours: None,
                };
                step(format!("prune --keep {keep}"), Loss::Beyond(limits))
            }
            3 | 4 => {
                let limits = Limits {
                    keep: None,
                    hours: Some(12),
                };
                step("prune --older-than 12h".to_owned(), Loss::Beyond(limits))
            }
            5 => step("prune --drop-bases".to_owned(), Loss::Nothing),
            6 => step("prune --rescued".to_owned(), Loss::Rescued),
            7 => step(format!("delete {id}"), Loss::Checkpoint(id)),
            8 => step(format!("delete {session}"), Loss::Session(session)),
            9 => step(format!("delete {session} --remote origin"), Loss::Nothing),
            10 => step(
                format!("forget --all {path}"),
                Loss::Path {
                    path,
                    session: None,
                },
            ),
            11 => {
                let arguments = format!("forget --session {session} {path}");
                let session = Some(session);
                step(arguments, Loss::Path { path, session })
            }
            12 => step("forget --text Message".to_owned(), Loss::Nothing),
            _ => step("doctor --repair".to_owned(), Loss::Nothing),
        }
    }

    fn share(&mut self) -> Step {
        let arguments = self.dice.pick(&[
            "push",
            "push --with-commits --allow-secrets",
            "push --with-commits --allow-secrets --rewrite",
            PUSH_ALL,
            "fetch",
            "fetch",
        ]);
        Step::Read(arguments.to_owned())
    }

    fn read(&mut self) -> Step {
        let id = self.id();
        let arguments = match self.dice.below(20) {
            0 => format!("show {id}"),
            1 => format!("diff {id} --worktree"),
            2 => format!("diff {id} {}", self.id()),
            3 => format!("export {id}"),
            4 => format!("restore {id} --dry-run"),
            5 => format!("revert {id} --dry-run"),
            6 => format!("brief {id}"),
            _ => self.dice.pick(&READS).to_owned(),
        };
        Step::Read(arguments)
    }
}

/// Sessions that the program has named are passed over, since their names differ from run to run.
fn pick_id(dice: &mut Dice, catalog: &Catalog) -> String {
    let mut ids = Vec::new();
    for entry in &catalog.0 {
        let name = entry.session.as_str();
        let is_fork = name.starts_with('w') && name.ends_with('x');
        if SESSIONS.contains(&name) || is_fork || name.starts_with("claude-") {
            ids.push(entry.id.as_str());
        }
    }
    if ids.is_empty() {
        ids.push("red@1");
    }
    dice.pick(&ids).to_owned()
}
