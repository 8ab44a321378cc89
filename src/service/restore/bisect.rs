//! `bisect`: finding the first checkpoint at which a test fails.

use std::path::Path;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::bisect_in_place::InPlace;
use crate::engine::Workspace;
use crate::git::{Repo, index};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::platform;
use crate::service::Repository;
use crate::service::inspect::diff;
use crate::store::Notes;
use crate::store::compare::Sides;
use crate::timeline::lineage::{Part, lineage};

/// The exit codes of a test, as for `git bisect run`. Any other up to 127 means bad.
const GOOD: i32 = 0;
const SKIP: i32 = 125;

#[derive(Clone, Default)]
pub struct BisectRequest {
    /// The oldest checkpoint to try. By default the first.
    pub good: Option<String>,
    /// The newest checkpoint to try. By default the newest.
    pub bad: Option<String>,
    /// Test in the working tree itself, and not in a temporary copy.
    pub in_place: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct BisectReport {
    pub first_bad: Checkpoint,
    /// There is none if the test fails at the session's first checkpoint.
    pub last_good: Option<Checkpoint>,
    /// The prompt behind the first bad checkpoint.
    pub prompt: Option<String>,
    /// Checkpoints between the two that could not be tested. Any of them may be the first bad one.
    pub skipped: Vec<String>,
    pub tested: Vec<Trial>,
    /// How much each file changed from the last good checkpoint to the first bad one.
    #[serde(skip)]
    pub stat: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Trial {
    pub checkpoint: String,
    pub exit_code: i32,
}

/// Tests a checkpoint, whose files are in the directory, and returns an exit code.
pub type Test<'a> = &'a mut dyn FnMut(&Checkpoint, &Path) -> Result<i32>;

pub fn bisect(repository: &Repository, request: BisectRequest, test: Test) -> Result<BisectReport> {
    let workspace = &repository.workspace;
    let states = states_to_test(workspace, &request)?;
    let search = if request.in_place {
        search_in_place(workspace, &states, test)?
    } else {
        search_in_copy(workspace.repo(), &states, test)?
    };
    report(workspace, &states, search)
}

/// The distinct states of the files from the good checkpoint to the bad one, oldest first.
fn states_to_test(workspace: &Workspace, request: &BisectRequest) -> Result<Vec<Checkpoint>> {
    let bad = workspace.resolve(request.bad.as_deref())?;
    bad.require_files()?;
    let mut oldest_number = 0;
    if let Some(good) = &request.good {
        let good = workspace.resolve(Some(good))?;
        good.require_files()?;
        if good.session_id != bad.session_id || good.number >= bad.number {
            let message = "the good checkpoint must come before the bad one, in the same session";
            bail!(Error::new(ErrorKind::InvalidInput, message).hint("check --good and --bad"));
        }
        oldest_number = good.number;
    }
    // What was undone is no part of how the files came to be as they are.
    let mut states: Vec<Checkpoint> = lineage(workspace.repo(), &bad, Part::Files)
        .take_while(|checkpoint| checkpoint.has_files() && checkpoint.number >= oldest_number)
        .collect();
    if states.is_empty() {
        let message = "the files have gone back to before the good checkpoint";
        bail!(Error::new(ErrorKind::InvalidInput, message).hint("leave out --good"));
    }
    states.reverse();
    states.dedup_by(|later, earlier| later.same_files(earlier));
    Ok(states)
}

fn search_in_place(workspace: &Workspace, states: &[Checkpoint], test: Test) -> Result<Search> {
    let directory = workspace.repo.on_disk(&workspace.repo.prefix)?;
    let mut in_place = InPlace::begin(workspace)?;
    let found = search(states, &mut |checkpoint| {
        let exit_code = in_place.visit(checkpoint, || test(checkpoint, &directory))?;
        Ok(exit_code.unwrap_or(SKIP))
    });
    in_place.end()?;
    found
}

fn search_in_copy(repo: &Repo, states: &[Checkpoint], test: Test) -> Result<Search> {
    let temporary = tempfile::Builder::new()
        .prefix("git-checkpoint-bisect-")
        .tempdir()
        .context("cannot make a temporary directory")?;
    let copy = temporary.path().join("tree");
    let index_file = temporary.path().join("index");
    let directory = copy.join(platform::to_path(repo.prefix.as_bytes()));
    search(states, &mut |checkpoint| {
        // The last test may have removed either directory.
        std::fs::create_dir_all(&copy)?;
        index::check_out_copy(repo, checkpoint.tree, &copy, &index_file)?;
        std::fs::create_dir_all(&directory)?;
        test(checkpoint, &directory)
    })
}

/// What a search has found. The numbers are places among the states.
#[derive(Default)]
struct Search {
    last_good: Option<usize>,
    first_bad: Option<usize>,
    tested: Vec<Trial>,
}

fn search(
    states: &[Checkpoint],
    test: &mut dyn FnMut(&Checkpoint) -> Result<i32>,
) -> Result<Search> {
    let mut search = Search::default();
    let mut candidates: Vec<usize> = (0..states.len()).collect();
    while !candidates.is_empty() {
        // The newest comes first: if it passes, there is nothing to find.
        let place = match search.first_bad {
            None => candidates.remove(candidates.len() - 1),
            Some(_) => candidates.remove(candidates.len() / 2),
        };
        let checkpoint = states[place].id();
        let exit_code = test(&states[place])?;
        match exit_code {
            SKIP => {}
            GOOD => {
                search.last_good = Some(place);
                candidates.retain(|other| *other > place);
            }
            1..=127 => {
                search.first_bad = Some(place);
                candidates.retain(|other| *other < place);
            }
            _ => {
                let message = format!(
                    "the command ended with {exit_code} at {checkpoint}, which stops the search"
                );
                bail!(
                    Error::new(ErrorKind::Interrupted, message)
                        .hint("it must exit with 0 for good, 125 to skip, and 1 to 127 for bad")
                );
            }
        }
        search.tested.push(Trial {
            checkpoint,
            exit_code,
        });
    }
    Ok(search)
}

fn report(workspace: &Workspace, states: &[Checkpoint], search: Search) -> Result<BisectReport> {
    let repo = workspace.repo();
    let last_good = search.last_good.map(|place| states[place].clone());
    let Some(bad_place) = search.first_bad else {
        let message = match last_good {
            Some(good) => format!(
                "the command passes at {}, the newest that it could test",
                good.id()
            ),
            None => "the command skipped every checkpoint".to_owned(),
        };
        bail!(Error::new(ErrorKind::NothingToDo, message).hint(
            "only checkpoints are tested; save the present files with 'git checkpoint create'"
        ));
    };
    let first_bad = states[bad_place].clone();
    let after_good = search.last_good.map_or(0, |place| place + 1);
    let sides = Sides::between(repo, last_good.as_ref(), &first_bad);
    Ok(BisectReport {
        prompt: prompt_of(repo, &first_bad),
        skipped: states[after_good..bad_place]
            .iter()
            .map(Checkpoint::id)
            .collect(),
        stat: diff::stat(workspace, &sides)?,
        tested: search.tested,
        first_bad,
        last_good,
    })
}

fn prompt_of(repo: &Repo, checkpoint: &Checkpoint) -> Option<String> {
    let note = Notes::of(repo, checkpoint).ok()?;
    if note.prompt.is_some() {
        return note.prompt;
    }
    note.conversation()?.stats.last_prompt.clone()
}
