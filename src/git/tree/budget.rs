//! How many paths a command holds in memory at once.
//!
//! A few small trees that name each other can expand into billions of paths. A real project has about as many objects,
//! or entries in its index, as it has files. So the limit is in proportion to those.

use std::fs::File;
use std::io::{self, Read};

use anyhow::{Result, bail};

use crate::git::repo::Repo;
use crate::model::{Error, ErrorKind, text};

/// Every repository may have this many. Restoring them takes about 500 MB.
const BASE_PATHS: usize = 250_000;
/// No repository may have more.
const MAX_PATHS: usize = 5_000_000;
/// A comparison meets a file under its old name and its new one, and meets its directories too.
const PATHS_PER_FILE: usize = 3;
const BYTES_PER_PATH: usize = 128;
/// About what the stat cache takes for a file.
const CACHE_BYTES_PER_FILE: u64 = 60;

/// Counts paths, and fails when there are too many for the repository.
pub struct PathBudget<'a> {
    repo: &'a Repo,
    paths: usize,
    bytes: usize,
    /// It is worked out only once the base has been used up, which is rare.
    raised_limit: Option<usize>,
}

impl<'a> PathBudget<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self {
            repo,
            paths: 0,
            bytes: 0,
            raised_limit: None,
        }
    }

    /// Counts `paths` more, which are `bytes` long together.
    pub fn spend(&mut self, paths: usize, bytes: usize) -> Result<()> {
        self.paths = self.paths.saturating_add(paths);
        self.bytes = self.bytes.saturating_add(bytes);
        let needed = self.paths.max(self.bytes / BYTES_PER_PATH);
        if needed <= BASE_PATHS {
            return Ok(());
        }
        let limit = *self
            .raised_limit
            .get_or_insert_with(|| limit_for(self.repo));
        if needed > limit {
            let size = text::size((limit * BYTES_PER_PATH) as u64);
            let message = format!(
                "the files are past this repository's limit of {limit} paths, or {size} of names"
            );
            let hint = "that is out of all proportion to the project; do not trust where the checkpoint came from";
            bail!(Error::new(ErrorKind::TooLarge, message).hint(hint));
        }
        Ok(())
    }
}

fn limit_for(repo: &Repo) -> usize {
    let tracked = entries_in_index(repo).unwrap_or(0);
    let scanned = files_scanned(repo).unwrap_or(0);
    let files = tracked.max(scanned).max(objects(repo));
    let raised = files.saturating_mul(PATHS_PER_FILE);
    raised.saturating_add(BASE_PATHS).min(MAX_PATHS)
}

/// The index starts with a signature, a version and the number of its entries, in four bytes each.
fn entries_in_index(repo: &Repo) -> io::Result<usize> {
    let mut header = [0; 12];
    File::open(repo.gix.index_path())?.read_exact(&mut header)?;
    let [.., a, b, c, d] = header;
    Ok(u32::from_be_bytes([a, b, c, d]) as usize)
}

/// Roughly how many files the last scan found. Untracked files with the same content add nothing to the other counts.
fn files_scanned(repo: &Repo) -> io::Result<usize> {
    let size = repo.paths().stat_cache().metadata()?.len();
    Ok((size / CACHE_BYTES_PER_FILE) as usize)
}

/// It stops counting where more would make no difference.
fn objects(repo: &Repo) -> usize {
    match repo.gix.objects.iter() {
        Ok(ids) => ids.take(MAX_PATHS / PATHS_PER_FILE).count(),
        Err(_) => 0,
    }
}
