//! Making the planned checkpoints, on every core.
//!
//! Writing objects needs the worktree's lock. It is taken for one batch at a time, so that hooks get their turn.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context, Result};

use super::plan::Planned;
use crate::agents;
use crate::agents::event::{Transcript, TranscriptSource};
use crate::conversation::Input;
use crate::conversation::readers::Readers;
use crate::engine::import::{Import, Importer, Origin};
use crate::engine::{self, Access, Workspace};
use crate::git::{ObjectBuffer, Repo};
use crate::model::note::MAIN;
use crate::model::{Checkpoint, Observer, Uid};
use crate::platform::parallel;
use crate::secrets::Redactor;

const BATCH_BYTES: u64 = 48 << 20;
const BATCH_SESSIONS: usize = 200;
const STAGE: &str = "Importing";

/// What became of one planned checkpoint.
pub struct Written<'a> {
    pub planned: &'a Planned,
    /// `None` if there was nothing new after all, or the main transcript could not be stored.
    pub checkpoint: Option<Checkpoint>,
    pub errors: Vec<anyhow::Error>,
}

pub fn write<'a>(workspace: &Workspace, all: &'a [Planned]) -> Result<Vec<Written<'a>>> {
    let repo = workspace.repo();
    let mut written = Vec::new();
    while written.len() < all.len() {
        let mut transaction = engine::begin(workspace)?;
        let state = transaction.state_mut();
        let digest_key = *state.digest_key.get_or_insert_with(Uid::random);
        transaction.save_state()?;

        let mut planned = next_batch(&all[written.len()..]);
        // The largest go first, so that no thread is left alone with one at the end.
        planned.sort_by_key(|planned| Reverse(planned.extent.bytes));
        let threads = parallel::workers().min(planned.len());
        let batch = Batch {
            root: repo.root(),
            observer: &repo.observer,
            digest_key,
            planned,
            next: AtomicUsize::new(0),
            done: AtomicUsize::new(written.len()),
            total: all.len(),
        };
        written.extend(batch.run(threads)?);
    }
    written.sort_by_key(|written| written.planned.time);
    Ok(written)
}

/// The first of `rest`, with no session twice: a transcript and its copy must be stored in their order.
fn next_batch(rest: &[Planned]) -> Vec<&Planned> {
    let mut batch = Vec::new();
    let mut sessions = HashSet::new();
    let mut bytes = 0;
    for planned in rest.iter().take(BATCH_SESSIONS) {
        let is_full = bytes >= BATCH_BYTES && batch.len() >= parallel::workers();
        if is_full || !sessions.insert(planned.session.as_str()) {
            break;
        }
        bytes += planned.extent.bytes;
        batch.push(planned);
    }
    batch
}

struct Batch<'a, 'w> {
    root: &'w Path,
    observer: &'w Arc<dyn Observer>,
    digest_key: Uid,
    planned: Vec<&'a Planned>,
    /// The place in `planned` of the first that no thread has taken.
    next: AtomicUsize,
    /// How many of the `total` in all batches are done.
    done: AtomicUsize,
    total: usize,
}

impl<'a> Batch<'a, '_> {
    fn run(&self, threads: usize) -> Result<Vec<Written<'a>>> {
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| self.work())).collect();
            let mut written = Vec::new();
            for worker in workers {
                match worker.join() {
                    Ok(result) => written.extend(result?),
                    Err(panic) => std::panic::resume_unwind(panic),
                }
            }
            Ok(written)
        })
    }

    fn work(&self) -> Result<Vec<Written<'a>>> {
        let repo = Repo::discover(self.root, self.observer.clone())?;
        // This comes after the lock, which may have been held by a command that has just forgotten a text.
        let redactor = Redactor::configured(&repo)?;
        let objects = ObjectBuffer::durable_for_thread(Rc::new(repo));
        let importer = Importer {
            objects: &objects,
            redactor: &redactor,
            digest_key: self.digest_key,
        };
        let mut written = Vec::new();
        while let Some(planned) = self.planned.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            let mut errors = Vec::new();
            let checkpoint = store(&importer, planned, &mut errors).unwrap_or_else(|error| {
                errors.push(error);
                None
            });
            written.push(Written {
                planned,
                checkpoint,
                errors,
            });
            let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
            self.observer.progress(STAGE, done, self.total);
        }
        Ok(written)
    }
}

/// A transcript other than the main one that cannot be stored is added to `errors`, and does not stop the rest.
fn store(
    importer: &Importer,
    planned: &Planned,
    errors: &mut Vec<anyhow::Error>,
) -> Result<Option<Checkpoint>> {
    let past = &planned.past;
    let origin = Origin {
        native_id: &past.native_id,
        root: &past.root,
        extent: planned.extent,
        time: planned.time,
    };
    let mut import = Import::begin(importer, &planned.session, origin)?;
    let readers = agents::readers().preferring(Some(past.agent.reader()));
    let mut bases = Vec::new();
    for transcript in past.transcripts() {
        let transcript = transcript?;
        let name = &transcript.name;
        let stored = ingest(&mut import, &transcript, &readers);
        if name == MAIN {
            stored?;
        } else if let Err(error) = stored.with_context(|| format!("'{name}' was left out")) {
            errors.push(error);
            import.set_incomplete();
        } else if transcript.is_base() {
            bases.insert(0, transcript.name);
        }
    }
    import.continue_from(&bases)?;
    import.finish(&planned.first_prompt)
}

fn ingest(import: &mut Import, transcript: &Transcript, readers: &Readers) -> Result<()> {
    let input = match &transcript.source {
        TranscriptSource::File(path) => Input::open(path)?,
        TranscriptSource::Inline(json) => Input::from_stream("the transcript", json.as_slice())?,
    };
    let input = input.up_to(transcript.limit.unwrap_or(u64::MAX));
    if input.is_empty() {
        return Ok(());
    }
    import.ingest(&transcript.name, &input, readers)
}
