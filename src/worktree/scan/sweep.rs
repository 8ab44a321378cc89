//! Comparing the stat cache with the disk, which is most of the time of a checkpoint in a large tree.

use gix::bstr::ByteSlice;

use super::record::Record;
use crate::model::RepoPath;
use crate::platform::{Directory, parallel};

/// Below this many bytes of records, some 300 files, a second thread gains nothing.
const MIN_BYTES_FOR_THREADS: usize = 16 << 10;

/// Opening and closing a directory costs the system about as much as looking up this many more parts of paths.
const COST_OF_OPENING: usize = 24;

/// The directories among `records` that differ from the disk, themselves or in a file.
pub fn changed(root: &Directory, records: &[(&[u8], Record)]) -> Vec<RepoPath> {
    let bytes: usize = records.iter().map(|(_, record)| record.0.len()).sum();
    let threads = if bytes > MIN_BYTES_FOR_THREADS {
        parallel::workers()
    } else {
        1
    };
    let new_cursor = || DirCursor {
        root,
        open: None,
        path_buffer: Vec::new(),
    };
    let matches = parallel::map_with(records, threads, new_cursor, |cursor, (path, record)| {
        cursor.matches(path, *record)
    });
    let mut changed = Vec::new();
    for ((path, _), is_same) in records.iter().zip(matches) {
        if !is_same {
            changed.push(RepoPath::new(*path));
        }
    }
    changed
}

struct OpenDirectory {
    directory: Directory,
    path: Vec<u8>,
}

/// Looks files up from a nearby open directory, so that the system need not walk each whole path.
struct DirCursor<'a> {
    root: &'a Directory,
    open: Option<OpenDirectory>,
    /// It is reused, so that nothing is allocated for each file.
    path_buffer: Vec<u8>,
}

impl DirCursor<'_> {
    /// Whether the directory at `path`, and every file that its record names, is unchanged.
    fn matches(&mut self, path: &[u8], record: Record) -> bool {
        self.move_closer(path, record);
        let (base, relative) = nearest(self.root, self.open.as_ref(), path);
        let directory_stat = if relative.is_empty() {
            base.stat()
        } else {
            base.lstat(relative)
        };
        if !directory_stat.is_ok_and(|stat| stat.signature() == record.summary().signature) {
            return false;
        }

        self.path_buffer.clear();
        if !relative.is_empty() {
            self.path_buffer.extend_from_slice(relative);
            self.path_buffer.push(b'/');
        }
        let prefix_length = self.path_buffer.len();
        for (name, signature) in record.to_stat() {
            self.path_buffer.truncate(prefix_length);
            self.path_buffer.extend_from_slice(name);
            let stat = base.lstat(&self.path_buffer);
            if !stat.is_ok_and(|stat| stat.signature() == signature) {
                return false;
            }
        }
        true
    }

    /// Opens `path` or its parent, if the shorter lookups would save more than the opening costs.
    fn move_closer(&mut self, path: &[u8], record: Record) {
        let lookups = 1 + record.to_stat().take(COST_OF_OPENING).count();
        let (_, relative) = nearest(self.root, self.open.as_ref(), path);
        let depth = relative.split_str("/").count();
        if path.is_empty() || depth * lookups <= COST_OF_OPENING {
            return;
        }
        // A small directory is reached through its parent, which then serves its neighbours too.
        let chosen = match path.rsplit_once_str("/") {
            Some((parent, _)) if lookups <= COST_OF_OPENING => parent,
            _ => path,
        };
        let opened = self.root.open_below(chosen).ok();
        self.open = opened.map(|directory| OpenDirectory {
            directory,
            path: chosen.to_vec(),
        });
    }
}

/// The closest open directory at or above `path`, and the rest of the way from it.
fn nearest<'d, 'p>(
    root: &'d Directory,
    open: Option<&'d OpenDirectory>,
    path: &'p [u8],
) -> (&'d Directory, &'p [u8]) {
    let Some(open) = open else {
        return (root, path);
    };
    match path.strip_prefix(open.path.as_slice()) {
        Some([]) => (&open.directory, &[]),
        Some([b'/', rest @ ..]) => (&open.directory, rest),
        _ => (root, path),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::platform::{self, disk};
    use crate::worktree::scan::item::{EntryState, Item, Summary};

    fn signature_of(path: &Path) -> u64 {
        platform::lstat(path).unwrap().signature()
    }

    /// The record of a directory whose files are named 0, 1, 2 and so on.
    fn record_of(directory: &Path, files: usize) -> Vec<u8> {
        let mut items = Vec::new();
        for number in 0..files {
            let name = number.to_string();
            items.push(Item {
                signature: signature_of(&directory.join(&name)),
                name: name.into_bytes().into(),
                forced: false,
                state: EntryState::omitted(""),
            });
        }
        let summary = Summary {
            signature: signature_of(directory),
            ..Summary::default()
        };
        Record::encode(&summary, &items)
    }

    /// The sorted paths of a deep tree, in which some names begin with others.
    fn directory_paths() -> Vec<RepoPath> {
        let mut paths = vec![RepoPath::default()];
        for parent in 0..40 {
            for name in ["a", "a-b", "ab"] {
                paths.push(paths[parent].join(name.as_bytes()));
            }
        }
        paths.sort();
        paths
    }

    /// Directories are reached in several ways, by their size, depth and neighbours.
    #[test]
    fn exactly_the_directory_with_the_change_is_found_wherever_it_is() {
        let root = tempfile::tempdir().unwrap();
        let paths = directory_paths();
        let on_disk = |index: usize| root.path().join(platform::to_path(paths[index].as_bytes()));
        let file_count = |index: usize| [30, 1, 10, 0, 23, 24, 5][index % 7];
        for index in 0..paths.len() {
            fs::create_dir_all(on_disk(index)).unwrap();
            for number in 0..file_count(index) {
                fs::write(on_disk(index).join(number.to_string()), "").unwrap();
            }
        }
        let record = |index: usize| record_of(&on_disk(index), file_count(index));
        let mut records: Vec<Vec<u8>> = (0..paths.len()).map(record).collect();
        let open_root = Directory::open(root.path()).unwrap();

        for (index, path) in paths.iter().enumerate() {
            match file_count(index).checked_sub(1) {
                Some(last) => fs::write(on_disk(index).join(last.to_string()), "longer").unwrap(),
                None => disk::set_permissions(&on_disk(index), 0o711).unwrap(),
            }
            let cached: Vec<_> = paths
                .iter()
                .zip(&records)
                .map(|(path, record)| (path.as_bytes(), Record(record)))
                .collect();
            assert_eq!(changed(&open_root, &cached), std::slice::from_ref(path));
            records[index] = record(index);
        }
    }
}
