use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::cells;
use crate::cli::{completion, render};
use crate::git::Repo;
use crate::model::text::count;
use crate::service::share::fetch;
use crate::store;
use crate::sync::refspecs;

/// Get a remote's sessions
///
/// Updates only the copies of the remote's sessions, which are named like origin/fix-login; your own are not
/// touched. --session may be repeated.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint fetch
  git checkpoint fetch upstream --session fix-login")]
pub struct Fetch {
    /// By default checkpoint.remote, else the branch's remote, else origin
    #[arg(add = completion::remotes())]
    remote: Option<String>,
}

impl Fetch {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace_for_many()?;
        let report = fetch::fetch(&workspace, self.remote.as_deref(), &cx.global.session)?;
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            let news: Vec<_> = report
                .sessions
                .iter()
                .filter(|one| one.state != "unchanged")
                .collect();
            match (news.is_empty(), report.sessions.is_empty()) {
                (true, true) => out.line(format!("{} has no sessions", report.remote)),
                (true, false) => out.line(format!("Nothing new at {}", report.remote)),
                _ => out.table(news.iter().map(|one| {
                    cells![
                        one.state.to_owned(),
                        render::id(&one.newest),
                        one.newest.summary.clone(),
                    ]
                })),
            }
        })
    }
}

/// Clone a repository with its checkpoints
///
/// This is 'git clone', with the refspecs set that make it, and each later 'git fetch', bring checkpoints.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint clone https://example.com/team/app.git
  git checkpoint clone ../app.git app -- --filter=blob:none")]
pub struct CloneRepository {
    /// The repository
    url: String,
    /// Where to put it
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// More options for 'git clone'
    #[arg(last = true, value_name = "GIT-OPTION")]
    options: Vec<OsString>,
}

impl CloneRepository {
    pub fn run(self, cx: &Context) -> Result<()> {
        let directory = refspecs::clone(&self.url, self.directory.as_deref(), &self.options)?;
        let sessions = store::tips(
            &Repo::open(&std::path::absolute(&directory)?, cx.terminal.clone())?,
            store::TRACKING,
        )?;
        let report =
            serde_json::json!({"directory": directory.to_string_lossy(), "sessions": sessions});
        cx.report(cx.out(None), &report, |out, _| {
            out.line(format!(
                "Cloned into '{}', with {}",
                directory.display(),
                count(sessions.len(), "session")
            ))?;
            sessions.first().map_or(Ok(()), |newest| {
                out.line(format!(
                    "To take up the newest, run there: git checkpoint resume {}",
                    newest.session_label()
                ))
            })
        })
    }
}
