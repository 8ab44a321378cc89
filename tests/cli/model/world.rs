//! The remote, its three clones, and what can be seen of them from outside.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::catalog::Limits;
use super::git_lines::{self, PRECIOUS_MARK, PRIVATE_MARK};
use super::shell::{Checked, Shell};
use super::snapshot::Snapshot;
use crate::support::*;

pub const CLONES: [&str; 3] = ["ann", "bob", "eve"];

const GLOBAL_CONFIG: &str = r#"printf '%s\n' '[init]' 'defaultBranch = main' 'templateDir =' \
'[user]' 'name = Test' 'email = test@example.com' '[gc]' 'auto = 0' '[maintenance]' 'auto = false' \
'[core]' 'excludesFile = ~/.gitignore' '[checkpoint]' 'maxFileSize = 1k' >"$HOME/.gitconfig"; \
echo '*.key' >"$HOME/.gitignore""#;

const FIRST_COMMIT: &str = "mkdir src; seq 12 >a.txt; echo b >src/b.txt; echo m >m.bin; \
printf '*.log\\n.env\\n' >.gitignore; echo '*.bin filter=lfs -text' >.gitattributes; \
git add . && git commit -qm first && git push -qu origin main";

const NESTED_REPOSITORY: &str =
    "git init -q inner && cd inner && echo n >n.txt && git add . && git commit -qm first";

/// How the repositories are stored.
#[derive(Clone, Copy)]
pub struct Formats {
    pub has_sha256: bool,
    pub has_reftable: bool,
    /// Without LFS, its files are ordinary ones.
    pub has_lfs: bool,
}

impl Formats {
    pub fn of_seed(shell: &Shell, seed: u64) -> Self {
        Self {
            has_sha256: seed % 3 == 1,
            has_reftable: seed % 4 == 2 && shell.project("").git_is_at_least(45),
            // git-lfs makes every command several times slower.
            has_lfs: seed % 6 == 5 && shell.look("", "git lfs version").unwrap().succeeded(),
        }
    }

    /// `line`, which makes a repository, with the variables that choose its formats.
    fn applied_to(self, line: &str) -> String {
        let hash = if self.has_sha256 { "sha256" } else { "sha1" };
        let refs = if self.has_reftable {
            "reftable"
        } else {
            "files"
        };
        format!("GIT_DEFAULT_HASH={hash} GIT_DEFAULT_REF_FORMAT={refs} {line}")
    }
}

/// One worktree of one clone.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    /// Its position in `CLONES`.
    pub clone: usize,
    pub is_linked: bool,
}

impl Place {
    pub fn main(clone: usize) -> Self {
        Self {
            clone,
            is_linked: false,
        }
    }

    pub fn linked(clone: usize) -> Self {
        Self {
            clone,
            is_linked: true,
        }
    }

    /// From the root.
    pub fn directory(self) -> String {
        let worktree = if self.is_linked { "linked" } else { "main" };
        format!("{}/{worktree}", CLONES[self.clone])
    }

    pub fn on_disk(self, shell: &Shell) -> PathBuf {
        shell.root().join(self.directory())
    }

    pub fn exists(self, shell: &Shell) -> bool {
        self.on_disk(shell).join(".git").exists()
    }

    /// With those of the nested repository. There are none if the worktree has been removed.
    pub fn files(self, shell: &Shell) -> Files {
        if !self.exists(shell) {
            return Files::new();
        }
        shell.project(&self.directory()).files()
    }

    /// The files behind HEAD, the index, the branches, the tags and the stash, here and in the nested repository.
    pub fn git_state(self, shell: &Shell) -> BTreeMap<PathBuf, Vec<u8>> {
        let main = Self::main(self.clone).on_disk(shell);
        let mut paths = Vec::new();
        for git_dir in [".git", ".git/worktrees/linked", "inner/.git"] {
            let git_dir = main.join(git_dir);
            paths.extend(["HEAD", "index", "refs/stash"].map(|name| git_dir.join(name)));
            let branches = Snapshot::take(&git_dir.join("refs/heads"));
            paths.extend(branches.files().keys().cloned());
            let tags = Snapshot::take(&git_dir.join("refs/tags"));
            paths.extend(tags.files().keys().cloned());
        }
        let mut state = BTreeMap::new();
        for path in paths {
            if let Ok(content) = fs::read(&path) {
                state.insert(path, content);
            }
        }
        // Our own refs are in the same files there, so git must be asked.
        let tables = main.join(".git/reftable");
        if tables.exists() {
            let line = "git for-each-ref --format='%(HEAD) %(refname) %(objectname)' refs/heads refs/tags refs/stash";
            let refs = shell.look(&self.directory(), line).unwrap().out;
            state.insert(tables, refs.into_bytes());
        }
        state
    }

    /// Whether a restore has moved a file like this aside, to where the manual says that it is.
    pub fn has_rescued(self, shell: &Shell, path: &Path, node: &Node) -> bool {
        let mut repository = Self::main(self.clone).on_disk(shell);
        let mut path = path;
        if let Ok(inside) = path.strip_prefix("inner") {
            repository.push("inner");
            path = inside;
        }
        let rescued = Snapshot::take(&repository.join(".git/checkpoint-rescued"));
        let mut files = rescued.files().iter();
        files.any(|(file, found)| file.ends_with(path) && same_bytes(found, node))
    }
}

/// Modes are passed over, since another worktree's usual ones are not restored.
pub fn same_bytes(first: &Node, second: &Node) -> bool {
    match (first, second) {
        (Node::File(first, _), Node::File(second, _)) => first == second,
        _ => first == second,
    }
}

/// Tries something in a clone, and takes it back unless it finds a fault.
pub fn probe<T>(
    shell: &mut Shell,
    place: Place,
    attempt: impl FnOnce(&mut Shell) -> Checked<T>,
) -> Checked<T> {
    let snapshot = Snapshot::take(&shell.root().join(CLONES[place.clone]));
    let mark = shell.mark();
    let found = attempt(shell)?;
    snapshot.roll_back();
    shell.back_to(mark);
    Ok(found)
}

/// Fails if `action` changes a file, HEAD, the index, a branch or the stash.
pub fn invisibly<T>(
    shell: &mut Shell,
    place: Place,
    action: impl FnOnce(&mut Shell) -> Checked<T>,
) -> Checked<T> {
    let files = place.files(shell);
    let git_state = place.git_state(shell);
    let result = action(shell)?;
    if place.files(shell) != files {
        return Err("the last command changed a file".to_owned());
    }
    if place.git_state(shell) != git_state {
        return Err("the last command changed git's own state".to_owned());
    }
    Ok(result)
}

/// What plain git would put on disk from `commit`.
pub fn files_after_git_restore(shell: &mut Shell, place: Place, commit: &str) -> Checked<Files> {
    probe(shell, place, |shell| {
        shell.run(
            &place.directory(),
            &format!("git restore --source={commit} ."),
        )?;
        Ok(place.files(shell))
    })
}

/// Makes the remote and the clones.
pub fn set_up(shell: &mut Shell, retention: Limits, formats: Formats) -> Checked {
    shell.must("", GLOBAL_CONFIG)?;
    if let Some(keep) = retention.keep {
        shell.must("", &format!("git config --global checkpoint.keep {keep}"))?;
    }
    if let Some(age) = retention.age() {
        shell.must("", &format!("git config --global checkpoint.maxAge {age}"))?;
    }
    if formats.has_lfs {
        shell.must("", "git lfs install --skip-repo")?;
    }
    shell.must("", &formats.applied_to("git init -q --bare remote.git"))?;
    for clone in 0..CLONES.len() {
        let directory = Place::main(clone).directory();
        let git_clone = format!("git clone -q \"file://$ROOT/remote.git\" {directory}");
        shell.must("", &formats.applied_to(&git_clone))?;
        if clone == 0 {
            shell.must(&directory, FIRST_COMMIT)?;
            shell.must(&directory, &formats.applied_to(NESTED_REPOSITORY))?;
            shell.must(&directory, &git_lines::first_work())?;
        }
    }
    Ok(())
}

/// Fails if the remote has something of a clone's stashes, tags or precious files.
pub fn check_remote_has_nothing_private(shell: &mut Shell) -> Checked {
    let line = format!(
        "{{ git for-each-ref; git cat-file --batch-all-objects --batch; }} | grep -a -e checkpoint-state -e {PRIVATE_MARK} -e {PRECIOUS_MARK}"
    );
    let found = shell.look("remote.git", &line)?.out;
    if !found.is_empty() {
        return Err(format!("the remote has {found}"));
    }
    Ok(())
}

/// `directory` is a repository, from the root.
pub fn fsck(shell: &mut Shell, directory: &str) -> Checked {
    let line = "git fsck --strict --no-dangling";
    let output = shell.look(directory, line)?;
    let is_remark = |line: &str| line.starts_with("notice:") || line.starts_with("hint:");
    if !output.succeeded() || !output.out.is_empty() || !output.err.lines().all(is_remark) {
        return Err(format!("in {directory}, {}", output.fault(line)));
    }
    shell.count("check: fsck");
    Ok(())
}
