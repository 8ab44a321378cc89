//! A project's text files in memory, and the edits that are made to them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;

use gix::ObjectId;
use gix::diff::blob::{Algorithm, Diff, InternedInput};

use crate::program::PROGRAMS;
use crate::rig::Repo;

/// The text at each path.
pub type Files = BTreeMap<String, Rc<str>>;

/// The files of the first commits of `source`, along first parents. A commit that changes no text file is left out.
pub fn history(source: &Path, max_commits: usize) -> Vec<Files> {
    let objects = gix::open(source).expect("GIT_CHECKPOINT_HISTORY names no repository");
    let git_dir = objects.git_dir().canonicalize().unwrap();
    let scratch = Repo::new(&PROGRAMS[0]);
    let git = |line: &str| {
        let mut command = scratch.command("git", line);
        crate::rig::output(command.env("GIT_DIR", &git_dir), "")
    };
    let read_text = |id: &str| -> Option<Rc<str>> {
        let blob = objects.find_blob(ObjectId::from_hex(id.as_bytes()).ok()?);
        let text = String::from_utf8(blob.ok()?.take_data()).ok()?;
        (!text.contains('\0')).then(|| text.into())
    };

    let mut texts = HashMap::new();
    let mut history: Vec<Files> = Vec::new();
    for commit in git("rev-list --first-parent --reverse HEAD").lines() {
        let mut files = Files::new();
        for entry in git(&format!("ls-tree -r {commit}")).lines() {
            // A path with a space has more words, and is left out.
            let [mode, _, id, path] = entry.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            if !mode.starts_with("100") || is_quoted_or_configures_git(path) {
                continue;
            }
            if let Some(text) = texts.entry(id.to_owned()).or_insert_with(|| read_text(id)) {
                files.insert(path.to_owned(), text.clone());
            }
        }
        if !files.is_empty() && history.last() != Some(&files) {
            history.push(files);
        }
        if history.len() == max_commits {
            break;
        }
    }
    history
}

fn is_quoted_or_configures_git(path: &str) -> bool {
    let special = [".gitignore", ".gitattributes", ".gitmodules"];
    path.starts_with('"') || special.iter().any(|name| path.ends_with(name))
}

/// The paths that `new` adds or alters.
pub fn written<'a>(old: &Files, new: &'a Files) -> Vec<&'a String> {
    let differs = |path: &&String| old.get(*path) != new.get(*path);
    new.keys().filter(differs).collect()
}

pub fn removed<'a>(old: &'a Files, new: &Files) -> Vec<&'a String> {
    old.keys().filter(|path| !new.contains_key(*path)).collect()
}

/// Takes the working tree of `repo` from `old` to `new`.
pub fn check_out(repo: &Repo, old: &Files, new: &Files) {
    for path in removed(old, new) {
        std::fs::remove_file(repo.dir.join(path)).unwrap();
    }
    for path in written(old, new) {
        if repo.dir.join(path).is_dir() {
            std::fs::remove_dir_all(repo.dir.join(path)).unwrap();
        }
        repo.write(path, new[path].as_bytes());
    }
}

/// `old` with every second hunk of the way to `new`, so that two authors' lines lie side by side in one file.
pub fn halfway(old: &Files, new: &Files) -> Files {
    let mut files = old.clone();
    let mut is_taken = false;
    for path in written(old, new) {
        let Some(old_text) = old.get(path) else {
            continue;
        };
        let old_lines: Vec<&str> = old_text.split_inclusive('\n').collect();
        let new_lines: Vec<&str> = new[path].split_inclusive('\n').collect();
        let input = InternedInput::new(old_text.as_bytes(), new[path].as_bytes());
        let mut lines = Vec::new();
        let mut copied = 0;
        for hunk in Diff::compute(Algorithm::Histogram, &input).hunks() {
            is_taken = !is_taken;
            if is_taken {
                lines.extend_from_slice(&old_lines[copied..hunk.before.start as usize]);
                let added = hunk.after.start as usize..hunk.after.end as usize;
                lines.extend_from_slice(&new_lines[added]);
                copied = hunk.before.end as usize;
            }
        }
        lines.extend_from_slice(&old_lines[copied..]);
        files.insert(path.clone(), lines.concat().into());
    }
    files
}

/// `text` with a remark by `author` after every fortieth line.
pub fn with_remarks(text: &str, author: &str) -> String {
    let mut edited = String::new();
    for (index, line) in text.lines().enumerate() {
        edited.push_str(&format!("{line}\n"));
        if index % 40 == 7 {
            edited.push_str(&format!("// {author} has looked at line {index}.\n"));
        }
    }
    edited
}

/// `text` with a tab for every four spaces.
pub fn reformatted(text: &str) -> String {
    text.replace("    ", "\t")
}
