//! `rename`.

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::{Tone, paint, spans};
use crate::service::maintain::rename::{self, RenameRequest};

/// Give a session a title
///
/// The title takes the place of the first prompt in 'sessions', and travels with push. It also selects the session,
/// unless something else has that name. The session keeps its own name, and no file changes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint rename claude-4f2a 'Fix the login'
  git checkpoint rename claude-4f2a login && git checkpoint resume login")]
pub struct Rename {
    /// The session, or a unique start of its name
    #[arg(value_name = "SESSION", add = completion::sessions())]
    target: String,
    /// Its new title, which may be any text
    name: String,
}

impl Rename {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = RenameRequest {
            session: self.target,
            title: self.name,
        };
        let report = rename::rename(&repository, request)?;
        cx.report(cx.output(&repository), &report, |out, report| {
            let session = paint(Tone::Id, &report.session);
            out.line(spans!["The title of ", session, " is now: ", &report.title])
        })
    }
}
