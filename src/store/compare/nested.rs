//! Finding the files that a nested repository had on one side of a comparison.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::side::{Side, Sides};
use crate::git::tree::{self, Entry, EntryKind};
use crate::git::{ObjectBuffer, Objects, Repo, commit};
use crate::model::note::Link;
use crate::model::{Checkpoint, Error, ErrorKind, History, Name, RepoPath, Uid};
use crate::store::address::Address;

/// What one side has at the path of a nested repository.
struct Pointer {
    entry: Option<Entry>,
    link: Option<Link>,
}

impl Pointer {
    /// The commit that the repository's HEAD was at.
    fn head(&self) -> Option<ObjectId> {
        let gitlink = self.entry.filter(|entry| entry.kind == EntryKind::Commit)?;
        Some(gitlink.id)
    }
}

/// A nested repository whose files differ between two sides.
pub struct NestedChange {
    pub path: RepoPath,
    old: Pointer,
    new: Pointer,
}

impl NestedChange {
    /// A repository that comes or goes is one change to its gitlink. Only its uncommitted work is a change inside it.
    fn changes_files(&self) -> bool {
        let only_link = match (&self.old.link, &self.new.link) {
            (Some(old), Some(new)) => return old.files != new.files,
            (Some(link), None) | (None, Some(link)) => link,
            (None, None) => return false,
        };
        match (self.old.head(), self.new.head()) {
            (Some(old), Some(new)) if old != new => true,
            _ => only_link.uncommitted,
        }
    }
}

/// The repositories directly inside this one whose files differ, in order. It fails if a note cannot be read.
pub fn nested_changes(objects: &dyn Objects, sides: &Sides) -> Result<Vec<NestedChange>> {
    let Sides { old, new } = sides;
    // The details cover the files of every nested repository.
    if old.details == new.details {
        return Ok(Vec::new());
    }
    let mut old_links = links_by_path(objects.repo(), old)?;
    let mut new_links = links_by_path(objects.repo(), new)?;
    let mut paths: BTreeSet<RepoPath> = old_links.keys().chain(new_links.keys()).cloned().collect();
    paths.retain(|path| match (old_links.get(path), new_links.get(path)) {
        (Some(old), Some(new)) => old.files != new.files,
        _ => true,
    });

    let mut changes = Vec::new();
    for path in paths {
        let change = NestedChange {
            old: Pointer {
                entry: tree::entry_at(objects, old.tree, &path)?,
                link: old_links.remove(&path),
            },
            new: Pointer {
                entry: tree::entry_at(objects, new.tree, &path)?,
                link: new_links.remove(&path),
            },
            path,
        };
        if change.changes_files() {
            changes.push(change);
        }
    }
    Ok(changes)
}

fn links_by_path(repo: &Repo, side: &Side) -> Result<BTreeMap<RepoPath, Link>> {
    let links = side.links(repo)?.into_iter();
    Ok(links.map(|link| (link.path.clone(), link)).collect())
}

/// The two sides of a change inside a nested repository.
pub struct Inside {
    pub sides: Sides,
    repo: Rc<Repo>,
    /// It is set if the new side is the working tree.
    unsaved: Option<ObjectBuffer>,
}

impl Inside {
    pub fn objects(&self) -> &dyn Objects {
        match &self.unsaved {
            Some(unsaved) => unsaved,
            None => &self.repo,
        }
    }
}

/// The innermost repository that a path is in, with its files at one time.
pub struct Place {
    pub repo: Rc<Repo>,
    /// Where that repository is in the outermost one.
    pub root: RepoPath,
    pub tree: ObjectId,
    /// The commit that its HEAD was at, if it is a nested repository.
    pub head: Option<ObjectId>,
}

impl Place {
    /// What it has at `path`, which is from the root of the outermost repository.
    pub fn entry(&self, path: &RepoPath) -> Result<Option<Entry>> {
        tree::entry_at(&self.repo, self.tree, &path.relative_to(&self.root))
    }
}

/// It opens each nested repository once, and reads each of its checkpoints once.
#[derive(Default)]
pub struct NestedReader {
    /// By the root of the working tree.
    opened: RefCell<HashMap<PathBuf, Rc<Opened>>>,
}

impl NestedReader {
    /// Goes into the repository of `change`. `outer` is the one around it, and `sides` are what is compared there.
    pub fn enter(&self, outer: &Repo, sides: &Sides, change: &NestedChange) -> Result<Inside> {
        let NestedChange { path, old, new } = change;
        for pointer in [old, new] {
            if pointer.entry.is_some() && pointer.head().is_none() {
                let message = "it is a nested repository on one side only";
                bail!(Error::new(ErrorKind::Unsupported, message));
            }
        }
        let opened = self.open(outer, path)?;
        let old_side = opened.side(old.link.as_ref(), old.head().or(new.head()))?;
        let mut unsaved = None;
        let new_side = if let Some(scan) = sides.new.scan
            && let Some(link) = &new.link
        {
            let scanned = scan(opened.repo.clone(), &link.session)?;
            unsaved = Some(scanned.objects);
            scanned.side
        } else {
            opened.side(new.link.as_ref(), new.head().or(old.head()))?
        };
        Ok(Inside {
            sides: Sides {
                old: old_side,
                new: new_side,
            },
            repo: opened.repo.clone(),
            unsaved,
        })
    }

    /// Follows `path` from `side`, which is saved in `repo`, into the nested repositories that it leads through.
    pub fn locate(&self, repo: &Rc<Repo>, mut side: Side, path: &RepoPath) -> Result<Place> {
        let mut place = Place {
            repo: repo.clone(),
            root: RepoPath::default(),
            tree: side.tree,
            head: None,
        };
        while let Some(gitlink) = gitlink_above(&place, path)? {
            let root = place.root.join(gitlink.path.as_bytes());
            let describe = || format!("in '{root}'");
            let link = links_by_path(&place.repo, &side)?.remove(&gitlink.path);
            let opened = self
                .open(&place.repo, &gitlink.path)
                .with_context(describe)?;
            side = opened
                .side(link.as_ref(), Some(gitlink.commit))
                .with_context(describe)?;
            place = Place {
                repo: opened.repo.clone(),
                root,
                tree: side.tree,
                head: Some(gitlink.commit),
            };
        }
        Ok(place)
    }

    fn open(&self, outer: &Repo, path: &RepoPath) -> Result<Rc<Opened>> {
        let root = outer.on_disk(path).map_err(|_| not_here())?;
        if let Some(opened) = self.opened.borrow().get(&root) {
            return Ok(opened.clone());
        }
        // A fetched note may name any path, and must not lead to a repository outside the working tree.
        let mut names = path.as_bytes().split_str("/");
        let is_plain = names.all(|name| !matches!(name, b"" | b"." | b".."));
        if !is_plain || !root.join(".git").exists() {
            bail!(not_here());
        }
        let repo = outer.open_nested(path)?;
        let is_inside = repo.root().starts_with(outer.root()) && repo.root() != outer.root();
        // One with another hash function is never linked, so this is not the one that was.
        if !is_inside || repo.hash() != outer.hash() {
            bail!(not_here());
        }
        let opened = Rc::new(Opened {
            repo: Rc::new(repo),
            read: RefCell::default(),
            unread: RefCell::default(),
        });
        self.opened.borrow_mut().insert(root, opened.clone());
        Ok(opened)
    }
}

fn not_here() -> Error {
    Error::new(ErrorKind::NotFound, "the nested repository is not here")
        .hint("clone it there, or run 'git submodule update --init'")
}

struct Gitlink {
    /// From the root of the repository that has it.
    path: RepoPath,
    commit: ObjectId,
}

fn gitlink_above(place: &Place, path: &RepoPath) -> Result<Option<Gitlink>> {
    for directory in path.relative_to(&place.root).ancestors() {
        let path = RepoPath::new(directory);
        let Some(entry) = tree::entry_at(&place.repo, place.tree, &path)? else {
            break;
        };
        if entry.kind == EntryKind::Commit {
            let commit = entry.id;
            return Ok(Some(Gitlink { path, commit }));
        }
    }
    Ok(None)
}

struct Opened {
    repo: Rc<Repo>,
    read: RefCell<HashMap<Uid, Checkpoint>>,
    /// For each session, the newest checkpoint that has not been looked at in each copy of it.
    unread: RefCell<HashMap<Name, Vec<Checkpoint>>>,
}

impl Opened {
    /// The checkpoint that `link` names. The commit `head` stands in for it if there was no uncommitted work.
    fn side(&self, link: Option<&Link>, head: Option<ObjectId>) -> Result<Side> {
        if let Some(link) = link {
            if let Some(checkpoint) = self.find(link) {
                return Ok(Side::of(&checkpoint));
            }
            if link.uncommitted {
                let message = "the nested repository lacks that checkpoint";
                let hint = "if the session was fetched, run 'git checkpoint fetch' there too";
                bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
            }
        }
        let Some(Ok(tree)) = head.map(|head| commit::tree(&self.repo, head)) else {
            let message = "the nested repository lacks the commit that it was at";
            bail!(Error::new(ErrorKind::NotFound, message).hint("run 'git fetch' there"));
        };
        Ok(Side::committed(tree))
    }

    /// Reads on from where the last search of that session stopped.
    fn find(&self, link: &Link) -> Option<Checkpoint> {
        let mut read = self.read.borrow_mut();
        let mut unread = self.unread.borrow_mut();
        let unread = unread
            .entry(link.session.clone())
            .or_insert_with(|| self.tips(&link.session));
        while !read.contains_key(&link.id) {
            let checkpoint = unread.pop()?;
            if let Ok(Some(previous)) = self.repo.previous(&checkpoint) {
                unread.push(previous);
            }
            read.entry(checkpoint.uid).or_insert(checkpoint);
        }
        read.get(&link.id).cloned()
    }

    /// The newest checkpoint of each fetched copy of a session, and then of the local one.
    fn tips(&self, session: &Name) -> Vec<Checkpoint> {
        let remotes = self.repo.remotes();
        let copies = remotes.iter().map(|remote| Address::at(remote, session));
        let addresses = copies.chain([Address::local(session)]);
        addresses
            .filter_map(|address| address.tip(&self.repo).ok()?)
            .collect()
    }
}
