//! The list of commands.

use std::ffi::OsString;

use anyhow::{Result, bail};

#[cfg(feature = "mcp")]
use super::mcp;
use super::{
    apply, bisect, blame, brief, browse, clone, compact, context, create, delete, diff, doctor,
    enable, export, extras, fetch, forget, fork, history, hook, import, list, prune, push, rename,
    restore, resume, revert, rewind, run, search, session_option, sessions, show, status, task,
    undo, why,
};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::{completion, failure};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Create(create::Create),
    List(list::List),
    Show(show::Show),
    Diff(diff::Diff),
    Restore(restore::Restore),
    Undo(undo::Undo),
    Redo(undo::Redo),
    Status(status::Status),
    Browse(browse::Browse),
    Enable(enable::Enable),
    Disable(enable::Disable),
    Import(import::Import),
    Run(run::Run),
    Watch(run::Watch),
    Revert(revert::Revert),
    Apply(apply::Apply),
    Blame(blame::Blame),
    Why(why::Why),
    Search(search::Search),
    Bisect(bisect::Bisect),
    Export(export::Export),
    Sessions(sessions::Sessions),
    Rename(rename::Rename),
    Push(push::Push),
    Fetch(fetch::Fetch),
    Clone(clone::CloneRepository),
    Resume(resume::Resume),
    Fork(fork::Fork),
    History(history::History),
    Rewind(rewind::Rewind),
    Compact(compact::Compact),
    Task(task::Task),
    Context(context::ContextUse),
    Brief(brief::Brief),
    Prune(prune::Prune),
    Delete(delete::Delete),
    Forget(forget::Forget),
    Doctor(doctor::Doctor),
    InstallExtras(extras::InstallExtras),
    Hook(hook::Hook),
    #[cfg(feature = "mcp")]
    Mcp(mcp::Mcp),
    /// Lists completions, for the shells' scripts
    #[command(hide = true)]
    Complete {
        #[arg(last = true)]
        words: Vec<OsString>,
    },
}

impl Command {
    /// Whether standard output belongs to an agent's protocol, so that `--json` must add nothing to it.
    pub fn speaks_a_protocol(&self) -> bool {
        match self {
            Self::Hook(_) => true,
            #[cfg(feature = "mcp")]
            Self::Mcp(_) => true,
            _ => false,
        }
    }

    /// Whether `--session` may be a title or a prefix. It may not if the command can make a session of that name, or
    /// removes something for good without asking.
    fn takes_short_session(&self) -> bool {
        matches!(
            self,
            Self::List(_)
                | Self::Show(_)
                | Self::Diff(_)
                | Self::Undo(_)
                | Self::Redo(_)
                | Self::Blame(_)
                | Self::Why(_)
                | Self::Search(_)
                | Self::Bisect(_)
                | Self::Export(_)
                | Self::Push(_)
                | Self::Resume(_)
                | Self::Fork(_)
                | Self::History(_)
                | Self::Rewind(_)
                | Self::Compact(_)
                | Self::Brief(_)
        )
    }

    pub fn run(self, cx: &Context) -> Result<()> {
        if cx.global.session.is_empty() || !self.takes_short_session() {
            return self.run_as_given(cx);
        }
        let cx = session_option::spell_out(cx)?;
        if let Err(error) = self.run_as_given(&cx) {
            // Only this context knows whether a JSON document has been printed.
            bail!(Exit(failure::report(&cx, &error)));
        }
        Ok(())
    }

    fn run_as_given(self, cx: &Context) -> Result<()> {
        match self {
            Self::Create(command) => command.run(cx),
            Self::List(command) => command.run(cx),
            Self::Show(command) => command.run(cx),
            Self::Diff(command) => command.run(cx),
            Self::Restore(command) => command.run(cx),
            Self::Undo(command) => command.run(cx),
            Self::Redo(command) => command.run(cx),
            Self::Status(command) => command.run(cx),
            Self::Browse(command) => command.run(cx),
            Self::Enable(command) => command.run(cx),
            Self::Disable(command) => command.run(cx),
            Self::Import(command) => command.run(cx),
            Self::Run(command) => command.run(cx),
            Self::Watch(command) => command.run(cx),
            Self::Revert(command) => command.run(cx),
            Self::Apply(command) => command.run(cx),
            Self::Blame(command) => command.run(cx),
            Self::Why(command) => command.run(cx),
            Self::Search(command) => command.run(cx),
            Self::Bisect(command) => command.run(cx),
            Self::Export(command) => command.run(cx),
            Self::Sessions(command) => command.run(cx),
            Self::Rename(command) => command.run(cx),
            Self::Push(command) => command.run(cx),
            Self::Fetch(command) => command.run(cx),
            Self::Clone(command) => command.run(cx),
            Self::Resume(command) => command.run(cx),
            Self::Fork(command) => command.run(cx),
            Self::History(command) => command.run(cx),
            Self::Rewind(command) => command.run(cx),
            Self::Compact(command) => command.run(cx),
            Self::Task(command) => command.run(cx),
            Self::Context(command) => command.run(cx),
            Self::Brief(command) => command.run(cx),
            Self::Prune(command) => command.run(cx),
            Self::Delete(command) => command.run(cx),
            Self::Forget(command) => command.run(cx),
            Self::Doctor(command) => command.run(cx),
            Self::InstallExtras(command) => command.run(cx),
            Self::Hook(command) => command.run(cx),
            #[cfg(feature = "mcp")]
            Self::Mcp(command) => command.run(cx),
            Self::Complete { words } => completion::complete((cx.definition)(), &words),
        }
    }
}
