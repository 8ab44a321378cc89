//! HEAD, the index and branches. Only `--branch` and its undo change any of them.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::state::InProgress;

use super::Repo;
use super::refs::RefValue;
use crate::model::id::parse_object_id;
use crate::model::{Head, RepoPath, bad_usage, refuse};

impl Repo {
    pub fn head(&self) -> Result<Head> {
        let branch = |name: &str| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
        if self.reftable {
            let ask = |args: &[&str]| self.plumbing().args(args).text().ok();
            return Ok(Head {
                commit: ask(&["rev-parse", "-q", "--verify", "HEAD"]).and_then(parse_object_id),
                branch: ask(&["symbolic-ref", "-q", "HEAD"]).map(|name| branch(&name)),
            });
        }
        let head = self.gix.head()?;
        Ok(Head {
            commit: head.id().map(|id| id.detach()),
            branch: head
                .referent_name()
                .map(|name| branch(&name.as_bstr().to_str_lossy())),
        })
    }

    /// The tree of a project commit; the empty tree if there is none, or it is not here.
    pub fn tree_or_empty(&self, commit: Option<ObjectId>) -> ObjectId {
        commit
            .and_then(|commit| self.commit_tree(commit).ok())
            .unwrap_or(self.empty_tree())
    }

    /// The name of the git command that is waiting for the user to finish it.
    pub fn operation_in_progress(&self) -> Option<&'static str> {
        let pseudo_ref = |name| {
            self.plumbing()
                .args(["rev-parse", "-q", "--verify", name])
                .run()
                .is_ok()
        };
        match self.gix.state() {
            Some(InProgress::Merge) => Some("merge"),
            Some(
                InProgress::Rebase | InProgress::RebaseInteractive | InProgress::ApplyMailboxRebase,
            ) => Some("rebase"),
            Some(InProgress::ApplyMailbox) => Some("git am"),
            Some(InProgress::CherryPick | InProgress::CherryPickSequence) => Some("cherry-pick"),
            Some(InProgress::Revert | InProgress::RevertSequence) => Some("revert"),
            _ if self.reftable && pseudo_ref("CHERRY_PICK_HEAD") => Some("cherry-pick"),
            _ if self.reftable && pseudo_ref("REVERT_HEAD") => Some("revert"),
            _ => None,
        }
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        self.read_ref(&format!("refs/heads/{branch}"))
    }

    pub fn check_new_branch(&self, branch: &str) -> Result<()> {
        let full = format!("refs/heads/{branch}");
        if branch.starts_with('-')
            || branch == "HEAD"
            || gix::validate::reference::name(full.as_str().into()).is_err()
        {
            bail!(
                bad_usage(format!("'{branch}' is not a valid branch name"))
                    .hint("see 'git help check-ref-format'")
            );
        }
        let clashes = |other: &String| {
            *other == full
                || other.starts_with(&format!("{full}/"))
                || full.starts_with(&format!("{other}/"))
        };
        if let Some(other) = self.refs_below("refs/heads/")?.into_keys().find(clashes) {
            bail!(
                refuse(format!(
                    "a branch named '{}' already exists",
                    other.trim_start_matches("refs/heads/")
                ))
                .hint("choose another name with --branch=NAME")
            );
        }
        Ok(())
    }

    /// Paths whose staged content is neither in HEAD nor on disk, and which a switch of branch would lose.
    pub fn only_in_index(&self) -> Result<Vec<RepoPath>> {
        let args = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uno",
            "--ignore-submodules",
        ];
        let status = self.plumbing().args(args).run()?;
        let at_risk = |entry: &&[u8]| matches!(entry, [staged, on_disk, b' ', ..] if !b" D".contains(staged) && *on_disk != b' ');
        Ok(status
            .split_str("\0")
            .filter(at_risk)
            .map(|entry| RepoPath::new(&entry[3..]))
            .collect())
    }

    pub fn index_tree(&self) -> Result<Option<ObjectId>> {
        Ok(parse_object_id(
            self.plumbing().args(["write-tree"]).text()?,
        ))
    }

    /// Points HEAD and the index at `to`, creating its branch if need be, and leaves the files alone. `index` is
    /// what to stage, if not the commit's own tree. Running it again changes nothing.
    pub fn switch_head(&self, to: &Head, index: Option<ObjectId>) -> Result<()> {
        let reason = ["-m", "checkpoint: switch"];
        match (&to.branch, to.commit) {
            (Some(branch), commit) => {
                let full = format!("refs/heads/{branch}");
                if let (Some(commit), None) = (commit, self.read_ref(&full)?) {
                    self.plumbing()
                        .args(["update-ref"])
                        .args(reason)
                        .args([&full, &commit.to_string(), ""])
                        .run()?;
                }
                self.plumbing()
                    .args(["symbolic-ref"])
                    .args(reason)
                    .args(["HEAD", &full])
                    .run()?;
            }
            (None, Some(commit)) => {
                self.plumbing()
                    .args(["update-ref", "--no-deref"])
                    .args(reason)
                    .args(["HEAD", &commit.to_string()])
                    .run()?;
            }
            (None, None) => bail!("there is no branch or commit to switch to"),
        }
        let tree = index
            .filter(|tree| self.has_object(*tree))
            .unwrap_or(self.tree_or_empty(self.head()?.commit));
        // Unlike read-tree, reset keeps what the index knows of sparse and unchanged files.
        let git = self.plumbing().env("GIT_LITERAL_PATHSPECS", "0");
        git.args(["reset", "-q", "--no-refresh", &tree.to_string(), "--", ":/"])
            .run()
            .map(drop)
    }

    /// Deletes a branch if it is still at `commit`.
    pub fn delete_branch(&self, branch: &str, commit: ObjectId) -> Result<()> {
        self.swap_through_git(&format!("refs/heads/{branch}"), RefValue::At(commit), None)
            .map(drop)
    }

    /// Checks `tree` out in `directory`, through an index of its own there.
    pub fn check_out_copy(
        &self,
        tree: ObjectId,
        directory: &std::path::Path,
        index: &std::path::Path,
    ) -> Result<()> {
        let settings = [
            "core.sparseCheckout=false",
            "core.splitIndex=false",
            "index.sparse=false",
            "submodule.recurse=false",
        ];
        let mut git = self
            .plumbing()
            .args(settings.iter().flat_map(|setting| ["-c", setting]));
        git = git
            .args(["--work-tree"])
            .args([directory])
            .env("GIT_INDEX_FILE", index);
        git.0.current_dir(directory);
        git.args(["read-tree", "--reset", "-u", &tree.to_string()])
            .run()
            .map(drop)
    }
}
