//! Comparing the stat cache with the disk, which is most of the time of a checkpoint in a large tree.

use gix::bstr::ByteSlice;

use super::record::Record;
use crate::model::RepoPath;
use crate::platform::{Directory, parallel};

/// Below this many bytes of records, some 300 files, a second thread gains nothing.
const WORTH_THREADS: usize = 16 << 10;

/// Opening and closing a directory costs the system about as much as looking up this many more parts of paths.
const COST_OF_OPENING: usize = 24;

/// The directories among `records` that differ from the disk, themselves or in a file.
pub fn changed(root: &Directory, records: &[(&[u8], Record)]) -> Vec<RepoPath> {
    let bytes: usize = records.iter().map(|(_, record)| record.0.len()).sum();
    let threads = if bytes > WORTH_THREADS {
        parallel::workers()
    } else {
        1
    };
    let start = || DirCursor {
        root,
        open: None,
        name: Vec::new(),
    };
    let same = parallel::map_with(records, threads, start, |cursor, (path, record)| {
        cursor.matches(path, *record)
    });
    records
        .iter()
        .zip(same)
        .filter(|(_, same)| !same)
        .map(|((path, _), _)| RepoPath::new(*path))
        .collect()
}

struct DirCursor<'a> {
    root: &'a Directory,
    /// The directory that was last opened, and its path.
    open: Option<(Directory, Vec<u8>)>,
    name: Vec<u8>,
}

impl DirCursor<'_> {
    fn matches(&mut self, path: &[u8], record: Record) -> bool {
        let lookups = 1 + record.to_stat().take(COST_OF_OPENING).count();
        let depth = nearest(self.root, &self.open, path)
            .1
            .split_str("/")
            .count();
        if depth * lookups > COST_OF_OPENING && !path.is_empty() {
            // A small directory is reached through its parent, which then serves its neighbours too.
            let parent = path
                .rsplit_once_str("/")
                .map(|(parent, _)| parent)
                .filter(|_| lookups <= COST_OF_OPENING);
            let chosen = parent.unwrap_or(path);
            self.open = self
                .root
                .open_below(chosen)
                .ok()
                .map(|directory| (directory, chosen.to_vec()));
        }
        let (base, rest) = nearest(self.root, &self.open, path);
        let own = if rest.is_empty() {
            base.stat()
        } else {
            base.lstat(rest)
        };
        self.name.clear();
        self.name.extend(rest);
        self.name.extend((!rest.is_empty()).then_some(b'/'));
        let prefix = self.name.len();
        own.is_ok_and(|stat| stat.signature() == record.summary().signature)
            && record.to_stat().all(|(name, signature)| {
                self.name.truncate(prefix);
                self.name.extend(name);
                base.lstat(&self.name)
                    .is_ok_and(|stat| stat.signature() == signature)
            })
    }
}

/// The closest open directory at or above `path`, and the rest of the way from it.
fn nearest<'d, 'p>(
    root: &'d Directory,
    open: &'d Option<(Directory, Vec<u8>)>,
    path: &'p [u8],
) -> (&'d Directory, &'p [u8]) {
    let below =
        open.as_ref()
            .and_then(|(directory, at)| match path.strip_prefix(at.as_slice())? {
                [] => Some((directory, &[][..])),
                [b'/', rest @ ..] => Some((directory, rest)),
                _ => None,
            });
    below.unwrap_or((root, path))
}

#[cfg(all(test, unix))]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::platform;
    use crate::worktree::scan::record::{EntryState, Item, Summary};

    fn record_of(directory: &Path, files: usize) -> Vec<u8> {
        let signature = |path: &Path| platform::lstat(path).unwrap().signature();
        let item = |number: usize| Item {
            name: number.to_string().into_bytes().into(),
            signature: signature(&directory.join(number.to_string())),
            forced: false,
            what: EntryState::Omitted("".into()),
        };
        let summary = Summary {
            signature: signature(directory),
            ..Summary::default()
        };
        Record::encode(&summary, &Vec::from_iter((0..files).map(item)))
    }

    /// Directories are reached in several ways, by their size, depth and neighbours.
    #[test]
    fn exactly_the_directory_with_the_change_is_found_wherever_it_is() {
        let root = tempfile::tempdir().unwrap();
        let mut paths = vec![String::new()];
        for at in 0..40 {
            paths.extend(["a", "a-b", "ab"].map(|name| {
                format!("{}/{name}", paths[at])
                    .trim_start_matches('/')
                    .into()
            }));
        }
        paths.sort();
        let files_in = |at: usize| [30, 1, 10, 0, 23, 24, 5][at % 7];
        for (at, path) in paths.iter().enumerate() {
            std::fs::create_dir_all(root.path().join(path)).unwrap();
            (0..files_in(at)).for_each(|file| {
                std::fs::write(root.path().join(path).join(file.to_string()), "").unwrap()
            });
        }
        let record = |at: usize| record_of(&root.path().join(&paths[at]), files_in(at));
        let (mut records, open) = (
            Vec::from_iter((0..paths.len()).map(record)),
            Directory::open(root.path()).unwrap(),
        );
        for (at, path) in paths.iter().enumerate() {
            let directory = root.path().join(path);
            match files_in(at).checked_sub(1) {
                Some(last) => std::fs::write(directory.join(last.to_string()), "longer").unwrap(),
                None => platform::disk::set_permissions(&directory, 0o711).unwrap(),
            }
            let cached = paths
                .iter()
                .zip(&records)
                .map(|(path, record)| (path.as_bytes(), Record(record)));
            assert_eq!(
                changed(&open, &Vec::from_iter(cached)),
                [RepoPath::new(path.as_str())]
            );
            records[at] = record(at);
        }
    }
}
