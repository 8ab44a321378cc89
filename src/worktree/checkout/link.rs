//! Telling whether a symbolic link that is about to be restored will lead to a directory.

use gix::ObjectId;
use gix::bstr::ByteSlice;

use crate::git::tree::{self, EntryKind};
use crate::git::{ObjectBuffer, Objects};
use crate::model::RepoPath;
use crate::platform::{self, LinkKind};

/// `tree` is what is being restored. It comes before the disk, where the link's target may not be yet.
pub fn kind(objects: &ObjectBuffer, tree: ObjectId, link: &RepoPath, target: &[u8]) -> LinkKind {
    if !platform::HAS_LINK_KINDS {
        return LinkKind::File;
    }
    let entry = destination(link, target)
        .and_then(|path| tree::entry_at(objects, tree, &path).ok().flatten());
    let is_directory = match entry {
        Some(entry) if entry.kind != EntryKind::Link => !entry.has_blob(),
        _ => {
            let directory = objects.repo().on_disk(&link.parent());
            directory.is_ok_and(|directory| directory.join(platform::to_path(target)).is_dir())
        }
    };
    if is_directory {
        return LinkKind::Directory;
    }
    LinkKind::File
}

/// The path that the link names, unless that is outside the working tree.
fn destination(link: &RepoPath, target: &[u8]) -> Option<RepoPath> {
    if target.starts_with(b"/") || target.contains(&b':') {
        return None;
    }
    let mut path = link.parent();
    for name in target.split_str("/") {
        match name {
            b"" | b"." => {}
            b".." if path.is_root() => return None,
            b".." => path = path.parent(),
            _ => path = path.join(name),
        }
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_starts_at_the_directory_of_its_link() {
        for (target, expected) in [
            ("lib", Some("a/lib")),
            ("./../b/c/", Some("b/c")),
            ("../../outside", None),
            ("/etc", None),
            ("C:/Users", None),
        ] {
            let found = destination(&RepoPath::new("a/link"), target.as_bytes());
            assert_eq!(found, expected.map(RepoPath::new), "{target}");
        }
    }
}
