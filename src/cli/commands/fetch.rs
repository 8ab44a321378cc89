//! `fetch`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, cells};
use crate::cli::{completion, render};
use crate::model::text::count;
use crate::service::share::fetch::{self, FetchReport, FetchRequest, FetchState};

/// Download a remote's sessions
///
/// Updates your copies of the remote's sessions, which are named like origin/fix-login. Your own sessions do not
/// change. Encrypted sessions are decrypted, and it says how many none of your keys can open. --session may be
/// repeated.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint fetch
  git checkpoint fetch upstream --session fix-login")]
pub struct Fetch {
    /// By default checkpoint.remote, else the remote that 'git fetch' would use
    #[arg(add = completion::remotes())]
    remote: Option<String>,
}

impl Fetch {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository_for_many()?;
        let request = FetchRequest {
            remote: self.remote,
            sessions: cx.global.session.clone(),
        };
        let report = fetch::fetch(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &FetchReport) -> Result<()> {
    if report.sessions.is_empty() && report.unreadable > 0 {
        let sessions = count(report.unreadable, "encrypted session");
        return out.line(format!(
            "{} has only {sessions} that you cannot read",
            report.remote
        ));
    }
    if report.sessions.is_empty() {
        return out.line(format!("{} has no sessions", report.remote));
    }
    let mut rows = Vec::new();
    for fetched in &report.sessions {
        if fetched.state != FetchState::Unchanged {
            rows.push(cells![
                fetched.state.to_string(),
                render::id(&fetched.newest),
                fetched.newest.summary.clone(),
            ]);
        }
    }
    if rows.is_empty() {
        return out.line(format!("Nothing new at {}", report.remote));
    }
    out.table(rows)
}
