//! Finding the first checkpoint at which a command fails.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::checkpoint::draft_for;
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::travel::{Destination, RestoreOptions};
use crate::model::{Checkpoint, Kind, Name, Scope, Uid, refuse};
use crate::platform;
use crate::service::maintain::prune;
use crate::store;
use crate::store::Notes;

/// The exit code by which a command says that a checkpoint cannot be tested.
const SKIP: i32 = 125;

pub struct Options<'a> {
    pub good: Option<&'a str>,
    pub bad: Option<&'a str>,
    pub in_place: bool,
}

#[derive(Serialize)]
pub struct Bisected {
    pub first_bad: Checkpoint,
    /// `None` if the command fails at the session's first checkpoint.
    pub last_good: Option<Checkpoint>,
    pub prompt: Option<String>,
    /// Checkpoints between the two that could not be tested, any of which may be the first bad one.
    pub skipped: Vec<String>,
    pub tested: Vec<Trial>,
}

#[derive(Serialize)]
pub struct Trial {
    pub checkpoint: String,
    pub exit_code: i32,
}

/// Runs the command for a checkpoint in a directory, and returns its exit code.
pub type Test<'a> = &'a mut dyn FnMut(&Checkpoint, &Path) -> Result<i32>;

pub fn bisect(workspace: &Workspace, options: &Options, test: Test) -> Result<Bisected> {
    let repo = &workspace.repo;
    let bad = workspace.resolve(options.bad)?;
    let good = options
        .good
        .map(|good| workspace.resolve(Some(good)))
        .transpose()?;
    if good
        .as_ref()
        .is_some_and(|good| good.session_id != bad.session_id || good.number >= bad.number)
    {
        bail!(
            refuse("the good checkpoint must come before the bad one, in the same session")
                .hint("check --good and --bad")
        );
    }
    // What was undone is no part of how the files came to be as they are.
    let mut states = Vec::from_iter(store::lineage(repo, &bad, |scope| {
        matches!(scope, Scope::All | Scope::Files)
    }));
    states.reverse();
    states.retain(|checkpoint| {
        good.as_ref()
            .is_none_or(|good| checkpoint.number >= good.number)
    });
    if states.is_empty() {
        bail!(
            refuse("the files have gone back to before the good checkpoint")
                .hint("leave out --good")
        );
    }
    states.dedup_by(|later, earlier| later.same_files(earlier));
    if options.in_place {
        let mut excursion = Excursion::begin(workspace)?;
        let found = search(workspace, &states, &mut |checkpoint| {
            excursion.visit(checkpoint, test)
        });
        return excursion.end().and(found);
    }
    let scratch = tempfile::Builder::new()
        .prefix("git-checkpoint-bisect-")
        .tempdir()
        .context("cannot make a temporary directory")?;
    let (copy, index) = (scratch.path().join("tree"), scratch.path().join("index"));
    search(workspace, &states, &mut |checkpoint| {
        std::fs::create_dir_all(&copy)?;
        crate::git::index::check_out_copy(repo, checkpoint.tree, &copy, &index)?;
        let directory = copy.join(platform::to_path(repo.prefix.as_bytes()));
        std::fs::create_dir_all(&directory)?;
        test(checkpoint, &directory)
    })
}

fn search(
    workspace: &Workspace,
    states: &[Checkpoint],
    run: &mut dyn FnMut(&Checkpoint) -> Result<i32>,
) -> Result<Bisected> {
    let (mut tested, mut open) = (Vec::new(), Vec::from_iter(0..states.len()));
    let (mut good, mut bad) = (None, None);
    while !open.is_empty() {
        // The newest first: if it passes, there is nothing to find.
        let at = open.remove(if bad.is_some() {
            open.len() / 2
        } else {
            open.len() - 1
        });
        let exit_code = run(&states[at])?;
        tested.push(Trial {
            checkpoint: states[at].id(),
            exit_code,
        });
        match exit_code {
            SKIP => {}
            0 => (good, ()) = (Some(at), open.retain(|other| *other > at)),
            1..128 => (bad, ()) = (Some(at), open.retain(|other| *other < at)),
            _ => bail!(
                refuse(format!(
                    "the command ended with {exit_code} at {}, which stops the search",
                    states[at].id()
                ))
                .hint("it must exit with 0 for good, 125 to skip, and 1 to 127 for bad")
            ),
        }
    }
    let Some(bad) = bad else {
        let why = good.map_or("skipped every checkpoint".to_owned(), |good| {
            format!(
                "passes at {}, the newest that it could test",
                states[good].id()
            )
        });
        bail!(refuse(format!("the command {why}")).hint(
            "only checkpoints are tested; save the present files with 'git checkpoint create'"
        ));
    };
    let first_bad = states[bad].clone();
    Ok(Bisected {
        prompt: Notes::of(&workspace.repo, &first_bad)
            .ok()
            .and_then(|note| {
                note.prompt
                    .or(note.conversations.into_values().next()?.stats.last_prompt)
            }),
        skipped: states[good.map_or(0, |good| good + 1)..bad]
            .iter()
            .map(Checkpoint::id)
            .collect(),
        last_good: good.map(|good| states[good].clone()),
        first_bad,
        tested,
    })
}

/// Visits to checkpoints in the working tree itself. They are recorded in a session of their own, so that a crash
/// loses nothing and the user's timeline stays as it is.
struct Excursion {
    workspace: Workspace,
    name: Name,
    home: Checkpoint,
    current: Option<Name>,
    away: bool,
    /// Files changed during a visit, and that session has the only copy.
    keep: bool,
}

impl Excursion {
    fn begin(workspace: &Workspace) -> Result<Self> {
        let name = workspace.fresh_name(Some("bisect"))?;
        let workspace = workspace.in_session(&name);
        let mut edit = Edit::begin(&workspace)?;
        let (current, mut log) = (edit.state.current.clone(), edit.session()?);
        let present = edit.capture(&log)?;
        let home = edit
            .save_present(&mut log, &present, "bisect")?
            .context("the present files were not saved")?;
        Ok(Self {
            workspace,
            name,
            home,
            current,
            away: false,
            keep: false,
        })
    }

    fn go(&mut self, target: &Checkpoint, reverses: Vec<Uid>) -> Result<Uid> {
        let (repo, mut edit) = (&self.workspace.repo, Edit::begin(&self.workspace)?);
        let mut log = edit.session()?;
        let (present, destination) = (edit.capture(&log)?, Destination::of(repo, target)?);
        let draft = draft_for(repo, &log, target, None, Kind::RESTORE, Scope::Files)?;
        let (uid, leg) = (
            draft.uid,
            edit.plan(
                &present,
                &destination,
                RestoreOptions {
                    reverses,
                    ..RestoreOptions::default()
                },
            )?,
        );
        let report = edit.travel(&mut log, &present, leg, draft)?;
        self.keep |= report.saved.is_some();
        self.away = target.uid != self.home.uid || !report.failed.is_empty();
        match report.failed.first() {
            Some(failure) => bail!("cannot restore '{}': {}", failure.path, failure.reason),
            None => Ok(uid),
        }
    }

    fn visit(&mut self, checkpoint: &Checkpoint, test: Test) -> Result<i32> {
        let visit = self.go(checkpoint, Vec::new())?;
        let code = test(
            checkpoint,
            &self.workspace.repo.on_disk(&self.workspace.repo.prefix)?,
        );
        self.go(&self.home.clone(), vec![visit]).and(code)
    }

    fn end(self) -> Result<()> {
        if self.away {
            bail!(
                refuse("the working tree could not be put back")
                    .hint(format!("run 'git checkpoint restore {}'", self.home.id()))
            );
        }
        let mut edit = Edit::begin(&self.workspace)?;
        edit.state.current = self.current;
        if self.keep {
            let name = &self.name;
            edit.repo.observer.notice(&format!(
                "files changed while the command ran; the session {name} has them, until 'git checkpoint delete {name}'"
            ));
            return edit.save_state();
        }
        prune::delete_session(&mut edit, &self.name)
    }
}
