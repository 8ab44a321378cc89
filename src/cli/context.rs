//! What every command is given: the common options, the repository, and somewhere to print.

use std::cell::Cell;
use std::env;
use std::io::{self, IsTerminal};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use serde::Serialize;

use super::completion;
use super::output::{Colour, Out};
use super::terminal::Terminal;
use crate::model::{Error, ErrorKind};
use crate::service::display::{self, Preferences};
use crate::service::{Repository, SESSION_VARIABLE};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Common options")]
pub struct Global {
    /// Use this session instead of the current one
    #[arg(long, global = true, value_name = "NAME", add = completion::sessions())]
    pub session: Vec<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "always")]
    pub color: Option<Colour>,
    /// The same as --color=never
    #[arg(long, global = true)]
    pub no_color: bool,
}

pub struct Context {
    pub global: Global,
    pub terminal: Arc<Terminal>,
    /// Builds the definition of the whole command line. It is passed in, since the commands are part of it.
    pub definition: fn() -> clap::Command,
    has_printed: Rc<Cell<bool>>,
}

impl Context {
    pub fn new(global: Global, terminal: Arc<Terminal>, definition: fn() -> clap::Command) -> Self {
        Self {
            global,
            terminal,
            definition,
            has_printed: Rc::default(),
        }
    }

    /// The session that `--session` or the environment names.
    pub fn requested_session(&self) -> Result<Option<String>> {
        match self.global.session.as_slice() {
            [] => Ok(session_in_environment()),
            [session] => Ok(Some(session.clone())),
            _ => bail!(
                Error::new(ErrorKind::Usage, "--session was given more than once")
                    .hint("only push and fetch take several")
            ),
        }
    }

    /// The repository of the current directory, opened afresh, with the requested session.
    pub fn repository(&self) -> Result<Repository> {
        self.repository_with(self.requested_session()?)
    }

    /// For the commands that take several sessions, and read `--session` themselves.
    pub fn repository_for_many(&self) -> Result<Repository> {
        if self.global.session.is_empty() {
            return self.repository();
        }
        self.repository_with(None)
    }

    fn repository_with(&self, session: Option<String>) -> Result<Repository> {
        let directory = env::current_dir().context("cannot find the current directory")?;
        Repository::discover(&directory, session, self.terminal.clone())
    }

    /// Standard output, with the repository's settings for colour and paths.
    pub fn output(&self, repository: &Repository) -> Out {
        self.output_with(display::preferences(repository))
    }

    /// Standard output, for a command that has no repository.
    pub fn plain_output(&self) -> Out {
        self.output_with(Preferences::default())
    }

    /// As `output`, but through the pager if a person is reading text.
    pub fn paged_output(&self, repository: &Repository) -> Out {
        let mut out = self.output(repository);
        if !self.global.json
            && io::stdout().is_terminal()
            && let Some(pager) = display::pager(repository)
        {
            out.page_with(&pager);
        }
        out
    }

    fn output_with(&self, preferences: Preferences) -> Out {
        let colour = if self.global.no_color {
            Some(Colour::Never)
        } else {
            self.global.color
        };
        Out::new(preferences, colour, self.has_printed.clone())
    }

    /// Whether any `Out` of this command has been written to.
    pub fn has_printed(&self) -> bool {
        self.has_printed.get()
    }

    /// Prints `report` as JSON if that was asked for, and else as `describe` words it.
    pub fn report<T: Serialize>(
        &self,
        mut out: Out,
        report: &T,
        describe: impl FnOnce(&mut Out, &T) -> Result<()>,
    ) -> Result<()> {
        if self.global.json {
            out.json(report)?;
        } else {
            describe(&mut out, report)?;
        }
        out.finish()
    }
}

fn session_in_environment() -> Option<String> {
    let name = env::var_os(SESSION_VARIABLE)?;
    if name.is_empty() {
        return None;
    }
    Some(name.to_string_lossy().into_owned())
}
