//! Taking the steps of one seed, and judging each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::agent;
use super::catalog::{Catalog, Entry, Limits};
use super::dice::Dice;
use super::git_view::{Expectation, GitView};
use super::ledger::{Cause, Debt, Ledger, Remover, WayBack, has_bytes};
use super::replacement::{Surroundings, named_holder};
use super::shell::{Checked, Output, Shell};
use super::step::{Loss, Step, Turn};
use super::steps::{Chooser, MAY_BE_LEFT_OUT, READS};
use super::world::{self, CLONES, Formats, Place};
use crate::support::*;

const KEEP: [Option<u64>; 5] = [None, None, Some(1), Some(3), Some(6)];
const MAX_AGE_HOURS: [Option<i64>; 3] = [None, None, Some(36)];

/// How many debts are collected after a clean-up. At the end, all are.
const SAMPLE: usize = 1;

/// What is known of one clone.
#[derive(Default)]
struct Books {
    local: Catalog,
    fetched: Catalog,
    ledger: Ledger,
}

pub struct Model {
    shell: Shell,
    dice: Dice,
    retention: Limits,
    formats: Formats,
    /// Where the user is.
    place: Place,
    books: [Books; CLONES.len()],
}

impl Model {
    pub fn new(seed: u64) -> Self {
        let shell = Shell::new();
        let mut dice = Dice::new(seed);
        let retention = Limits {
            keep: dice.pick(&KEEP),
            hours: dice.pick(&MAX_AGE_HOURS),
        };
        let formats = Formats::of_seed(&shell, seed);
        Self {
            shell,
            dice,
            retention,
            formats,
            place: Place::main(0),
            books: Default::default(),
        }
    }

    pub fn script(&self) -> String {
        self.shell.script()
    }

    pub fn tally(self) -> BTreeMap<String, usize> {
        self.shell.tally
    }

    pub fn run(&mut self, steps: usize) -> Checked {
        world::set_up(&mut self.shell, self.retention, self.formats)?;
        for _ in 0..steps {
            self.wander();
            let step = self.chooser().step();
            // Most commands are of interest only when there is unsaved work.
            if matches!(step, Step::Create { .. } | Step::Replace(_)) && self.dice.one_in(2) {
                let edits = self.chooser().edits();
                self.take(Step::User(edits))?;
            }
            let sequel = self.chooser().sequel(&step);
            self.take(step)?;
            for step in sequel {
                self.take(step)?;
            }
        }
        // The dice alone leave some of these out of all the seeds.
        for arguments in READS.iter().chain(&["show", "diff", "export", "brief"]) {
            self.read(arguments)?;
        }
        for clone in 0..CLONES.len() {
            self.place = Place::main(clone);
            self.settle()?;
        }
        world::check_remote_has_nothing_private(&mut self.shell)?;
        world::fsck(&mut self.shell, "remote.git")
    }

    /// The user mostly stays in one worktree, so that the steps there build on each other.
    fn wander(&mut self) {
        if self.dice.one_in(9) {
            self.place = Place::main(self.dice.pick(&[0, 0, 1, 2]));
        }
        if self.dice.one_in(5) {
            self.place.is_linked = !self.place.is_linked;
        }
        if !self.place.exists(&self.shell) {
            self.place.is_linked = false;
        }
    }

    fn chooser(&mut self) -> Chooser<'_> {
        let books = &self.books[self.place.clone];
        Chooser {
            dice: &mut self.dice,
            local: &books.local,
            fetched: &books.fetched,
            has_lfs: self.formats.has_lfs,
        }
    }

    fn books(&mut self) -> &mut Books {
        &mut self.books[self.place.clone]
    }

    fn files(&self) -> Files {
        self.place.files(&self.shell)
    }

    fn take(&mut self, step: Step) -> Checked {
        let directory = self.place.directory();
        match step {
            Step::User(line) => {
                self.books().ledger.way_back = None;
                self.shell.run(&directory, &line)?;
            }
            Step::Tidy(line) => {
                self.shell.must(&directory, &line)?;
                self.audit(SAMPLE)?;
            }
            Step::Clock(days) => self.shell.set_day(self.shell.day() + days),
            Step::Read(arguments) => self.read(&arguments)?,
            Step::Append(arguments) => {
                self.leave_way_back_elsewhere();
                self.invisible_command(&arguments)?;
                self.review(&Loss::Nothing)?;
            }
            Step::Create { flags, word } => self.create(&flags, word)?,
            Step::Turn(turn) => self.turn(&turn)?,
            Step::Run(edit) => self.run_command(&edit)?,
            Step::Replace(arguments) => self.replace(&arguments)?,
            Step::BisectInPlace { word } => self.bisect_in_place(&word)?,
            Step::Remove { arguments, asked } => self.remove(&arguments, &asked)?,
        }
        let clone = self.place.clone;
        self.books[clone].ledger.check_rescued(&self.shell, clone)
    }

    /// Runs a command that must change no file, and none of git's own state.
    fn invisible_command(&mut self, arguments: &str) -> Checked<Output> {
        let place = self.place;
        world::invisibly(&mut self.shell, place, |shell| {
            command(shell, place, arguments)
        })
    }

    /// A checkpoint of another worktree's files is a new step in the session.
    fn leave_way_back_elsewhere(&mut self) {
        let place = self.place;
        self.books()
            .ledger
            .way_back
            .take_if(|way| way.place != place);
    }

    /// Reads the clone's checkpoints again, and forgives what those held that were allowed to go.
    fn review(&mut self, asked: &Loss) -> Checked {
        let after = Catalog::local(&self.shell, self.place)?;
        let books = &mut self.books[self.place.clone];
        let day = self.shell.day();
        let is_beyond =
            |limits: Limits, entry: &Entry| limits.let_go(entry, &books.local, &after, day);
        let may_go = |entry: &Entry| match asked {
            Loss::Session(name) => entry.session == *name,
            Loss::Checkpoint(id) => entry.id == *id,
            Loss::Beyond(limits) => is_beyond(*limits, entry),
            _ => is_beyond(self.retention, entry),
        };
        let remover = match asked {
            Loss::Session(_) | Loss::Checkpoint(_) | Loss::Beyond(_) => Remover::User,
            _ => Remover::Setting,
        };
        for entry in &books.local.0 {
            if after.by_uid(&entry.uid).is_none() && may_go(entry) {
                books.ledger.forgive(entry, remover);
            }
        }
        books.local = after;
        books.ledger.check_holders(&mut self.shell, &books.local)
    }

    /// Collects the way back, and `count` of the debts.
    fn audit(&mut self, count: usize) -> Checked {
        let books = &self.books[self.place.clone];
        books.ledger.check_way_back(&mut self.shell)?;
        let debts = &books.ledger.debts;
        let first = self.dice.below(debts.len().max(1));
        for debt in debts
            .iter()
            .cycle()
            .skip(first)
            .take(count.min(debts.len()))
        {
            debt.collect(&mut self.shell, &books.local)?;
        }
        world::fsck(&mut self.shell, &self.place.directory())
    }

    /// The harshest clean-ups that git has, and then every debt.
    fn settle(&mut self) -> Checked {
        if self.books().local.0.is_empty() {
            return Ok(());
        }
        let main = self.place.directory();
        let mut repositories = vec![main.clone()];
        if self.place.on_disk(&self.shell).join("inner/.git").exists() {
            repositories.push(format!("{main}/inner"));
        }
        for repository in &repositories {
            let gc = "git reflog expire --expire=now --all && git gc -q --prune=now";
            self.shell.must(repository, gc)?;
        }
        if self.formats.has_lfs {
            self.shell.must(&main, "git lfs prune --force")?;
        }
        self.audit(usize::MAX)?;
        self.invisible_command("doctor")?;
        for nested in &repositories[1..] {
            world::fsck(&mut self.shell, nested)?;
        }
        Ok(())
    }

    fn read(&mut self, arguments: &str) -> Checked {
        self.invisible_command(arguments)?;
        if arguments.starts_with("push") || arguments.starts_with("fetch") {
            self.books().fetched = Catalog::fetched(&self.shell, self.place)?;
        }
        self.review(&Loss::Nothing)
    }

    fn create(&mut self, flags: &str, word: Option<String>) -> Checked {
        let mut arguments = format!("create{flags}");
        if let Some(word) = &word {
            let message = |role, content| json!({"role": role, "content": content});
            let turn = |prompt| [message("user", prompt), message("assistant", "Done")];
            let chat = json!([turn("Begin"), turn(word.as_str())].concat());
            self.shell.must("", &format!("echo '{chat}' >chat.json"))?;
            arguments += " --conversation \"$ROOT/chat.json\"";
        }
        self.leave_way_back_elsewhere();
        // To include a file changes what the checkpoint has, which makes it a step for undo.
        if flags.contains("--include") {
            self.books().ledger.way_back = None;
        }
        let output = self.invisible_command(&arguments)?;
        self.review(&Loss::Nothing)?;
        if !output.succeeded() && flags.contains("--include") {
            return Ok(());
        }

        let id = output.json()["id"].as_str().unwrap_or_default().to_owned();
        let Some(holder) = self.books().local.by_id(&id).cloned() else {
            return Err(output.fault(&arguments));
        };
        let debt = Debt {
            holder,
            place: self.place,
            files: always_saved(self.files()),
            word,
            cause: Cause::Saved,
        };
        self.books().ledger.debts.push(debt);
        Ok(())
    }

    fn turn(&mut self, turn: &Turn) -> Checked {
        let before = self.files();
        self.books().ledger.way_back = None;
        let authorship = agent::turn(&mut self.shell, self.place, turn)?;
        let session = agent::session(self.place);
        self.review(&Loss::Nothing)?;
        let Some(end) = self.books().local.tip(&session).cloned() else {
            return Err("the turn made no checkpoint".to_owned());
        };
        self.expect_undo(before, authorship.undone(), end, Cause::Replaced)?;
        // Whatever comes next may count as the work of the interrupted tool.
        if turn.is_interrupted {
            self.books().ledger.way_back = None;
        }
        Ok(())
    }

    fn run_command(&mut self, edit: &str) -> Checked {
        let before = self.files();
        self.books().ledger.way_back = None;
        let git_before = GitView::read(&self.shell, self.place)?;
        let line = format!("git-checkpoint run --session grey -- sh -c '{edit}; true'");
        self.shell.must(&self.place.directory(), &line)?;
        self.shell.count("run");
        self.review(&Loss::Nothing)?;
        // A command under `run` is no turn, so `keep` may have dropped the state before it already.
        let local = &self.books().local;
        let end = local.tip("grey").map_or(1, |end| end.number);
        let Some(start) = local.by_id(&format!("grey@{}", end - 1)).cloned() else {
            return Ok(());
        };
        let git = Expectation::back_to(&git_before, &GitView::read(&self.shell, self.place)?);
        self.expect_undo(before, git, start, Cause::Saved)
    }

    /// One undo must take back what was done since `before`.
    fn expect_undo(
        &mut self,
        before: Files,
        git: Expectation,
        needs: Entry,
        cause: Cause,
    ) -> Checked {
        let before = always_saved(before);
        let after = always_saved(self.files());
        if before == after && git.is_empty() {
            return Ok(());
        }
        self.expect_way_back(WayBack {
            place: self.place,
            arguments: format!("undo --force --session {}", needs.session),
            added: added(&before, &after),
            files: before,
            git,
            needs,
            cause,
        })
    }

    fn expect_way_back(&mut self, way: WayBack) -> Checked {
        let ledger = &mut self.books[self.place.clone].ledger;
        ledger.way_back = Some(way);
        ledger.check_way_back(&mut self.shell)
    }

    fn replace(&mut self, arguments: &str) -> Checked {
        let start = Surroundings::read(&self.shell, self.place)?;
        let catalog_before = self.books().local.clone();
        let name = arguments.split(' ').next().unwrap();
        let mut head = None;
        if name == "resume" {
            head = Some(
                self.shell
                    .look(&self.place.directory(), "git rev-parse HEAD")?
                    .out,
            );
        }
        let report = command(&mut self.shell, self.place, arguments)?.json();
        let end = Surroundings::read(&self.shell, self.place)?;
        start.check_change(&end, arguments, &report)?;
        let git = Expectation::back_to(&start.git, &end.git);
        let before = start.files;
        let after = end.files;
        if report["error"].is_null() {
            self.books().ledger.way_back = None;
        }
        self.review(&Loss::Nothing)?;

        let mut replaced = before.clone();
        replaced.retain(|path, node| !has_bytes(&after, path, node));
        // A resume makes no checkpoint of files that are all committed.
        if let Some(head) = head
            && report["return_to"].is_null()
        {
            let committed =
                world::files_after_git_restore(&mut self.shell, self.place, head.trim())?;
            replaced.retain(|path, node| !has_bytes(&committed, path, node));
        }
        let books = &mut self.books[self.place.clone];
        let named = named_holder(&report, &catalog_before, &books.local);
        books
            .ledger
            .owe(&mut self.shell, self.place, &books.local, named, replaced)?;

        // One undo may go less far than the redo has come.
        if name == "redo"
            && !git.is_empty()
            && let Some(needs) = named.cloned()
        {
            if report["saved"].is_null() {
                return self.try_restoring_git(needs, git.and_anything_else());
            }
            return self.try_restoring_git(needs, git);
        }
        let reverse = match name {
            "restore" | "revert" => "undo",
            "undo" => "redo",
            _ => return Ok(()),
        };
        let Some(id) = report["checkpoint"]["id"].as_str() else {
            return Ok(());
        };
        let Some(needs) = self.books().local.by_id(id).cloned() else {
            return Err(format!("there is no checkpoint {id}"));
        };
        self.expect_way_back(WayBack {
            place: self.place,
            arguments: format!("{reverse} --force --session {}", needs.session),
            added: added(&before, &after),
            files: before,
            git,
            needs,
            cause: Cause::Replaced,
        })
    }

    fn try_restoring_git(&mut self, needs: Entry, git: Expectation) -> Checked {
        self.expect_way_back(WayBack {
            place: self.place,
            arguments: format!("restore {} --git --force", needs.id),
            added: Vec::new(),
            files: Files::new(),
            git,
            needs,
            cause: Cause::Replaced,
        })?;
        // It would take back a later clean-up too.
        self.books().ledger.way_back = None;
        Ok(())
    }

    fn bisect_in_place(&mut self, word: &str) -> Checked {
        let before = self.files();
        let made = PathBuf::from(format!("{word}.txt"));
        let test = format!("echo {word} | tee {word}.txt >\"$ROOT/{word}\"; test ! -e notes.txt");
        self.books().ledger.way_back = None;
        let arguments = format!("bisect --in-place -- sh -c '{test}'");
        command(&mut self.shell, self.place, &arguments)?;
        self.review(&Loss::Nothing)?;

        let after = self.files();
        if before
            .iter()
            .any(|(path, node)| after.get(path) != Some(node))
        {
            return Err("bisect did not put the files back".to_owned());
        }
        let has_run = self.shell.root().join(word).exists();
        if has_run {
            // It ends with 1 when it finds no bad checkpoint, which is no refusal.
            self.shell.count("bisect");
        }
        if !has_run || after.contains_key(&made) {
            return Ok(());
        }
        let made = Files::from([(made, Node::File(format!("{word}\n").into(), 0o644))]);
        let books = &mut self.books[self.place.clone];
        books
            .ledger
            .owe(&mut self.shell, self.place, &books.local, None, made)
    }

    fn remove(&mut self, arguments: &str, asked: &Loss) -> Checked {
        self.invisible_command(arguments)?;
        let ledger = &mut self.books().ledger;
        match asked {
            Loss::Rescued => ledger.forgive_rescued(),
            Loss::Path { path, session } => ledger.forgive_path(path, session.as_deref()),
            _ => {}
        }
        if !matches!(asked, Loss::Nothing | Loss::Beyond(_)) {
            ledger.way_back = None;
        }
        self.review(asked)?;
        self.audit(SAMPLE)
    }
}

/// Any command may refuse, except that `doctor` must never find a fault.
fn command(shell: &mut Shell, place: Place, arguments: &str) -> Checked<Output> {
    let output = shell.checkpoint(&place.directory(), arguments)?;
    let name = arguments.split(' ').next().unwrap();
    if output.succeeded() {
        shell.count(name);
    } else if name == "doctor" {
        return Err(output.fault(arguments));
    }
    Ok(output)
}

fn added(before: &Files, after: &Files) -> Vec<PathBuf> {
    let new = after.keys().filter(|path| !before.contains_key(*path));
    new.cloned().collect()
}

fn always_saved(mut files: Files) -> Files {
    for path in MAY_BE_LEFT_OUT {
        files.remove(Path::new(path));
    }
    files
}
