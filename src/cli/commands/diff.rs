use std::ffi::OsString;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::{completion, render};
use crate::git::patch::PatchStyle;
use crate::model::Checkpoint;
use crate::service::inspect::diff;

/// Show what a checkpoint changed, or compare two
///
/// With one checkpoint, shows its own change; for the end of an agent's turn, that is the whole turn's. The output
/// is a patch that 'git apply' takes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint diff
  git checkpoint diff 2 5 --stat
  git checkpoint diff 2 --worktree -- src/")]
pub struct Diff {
    /// The checkpoint; by default the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// The checkpoint to compare it with
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    other: Option<String>,
    /// Compare it with the working tree
    #[arg(long, conflicts_with = "other")]
    worktree: bool,
    /// Show how much each file changed
    #[arg(long, conflicts_with = "name_status")]
    stat: bool,
    /// Show only the name and status of each file
    #[arg(long)]
    name_status: bool,
    /// End each name with NUL, and do not quote it
    #[arg(short = 'z', requires = "name_status")]
    nul: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
}

impl Diff {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let (repo, paths) = (&workspace.repo, workspace.repo.pathspec(&self.paths)?);
        let comparison = diff::compare(
            &workspace,
            self.id.as_deref(),
            self.other.as_deref(),
            self.worktree,
        )?;
        let mut out = cx.paged(repo);
        let style = match (self.stat, self.name_status) {
            (true, _) => PatchStyle::Stat,
            (_, true) if self.nul => PatchStyle::NameStatusNul,
            (_, true) => PatchStyle::NameStatus,
            _ if out.is_terminal && !cx.global.json => PatchStyle::Readable,
            _ => PatchStyle::Appliable,
        };
        if cx.global.json {
            let patch = (style == PatchStyle::Appliable)
                .then(|| {
                    comparison
                        .objects()
                        .patch_text(comparison.trees, style, &paths, usize::MAX)
                })
                .transpose()?;
            out.json(&serde_json::json!({
                "from": comparison.from.as_ref().map(Checkpoint::id),
                "to": comparison.to.as_ref().map(Checkpoint::id),
                "files": comparison.files(&workspace, &paths)?,
                "patch": patch.map(|(text, _)| text),
            }))?;
        } else {
            render::patch(
                &mut out,
                comparison.objects(),
                comparison.trees,
                style,
                &paths,
            )?;
        }
        out.finish()
    }
}
