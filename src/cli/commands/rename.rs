//! `rename`.

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::{Tone, paint, spans};
use crate::service::maintain::rename::{self, RenameRequest};

/// Give a session a title
///
/// 'git checkpoint sessions' shows the title instead of the first prompt, and push sends it. You can also select the
/// session by its title, unless something else has that name. The session keeps its name, and no file changes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint rename claude-4f2a 'Fix the login'
  git checkpoint rename claude-4f2a login && git checkpoint resume login")]
pub struct Rename {
    /// The session, or a unique prefix of its name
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
