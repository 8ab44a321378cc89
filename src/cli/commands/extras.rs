use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::cli::context::Context;
use crate::cli::{completion, manual};
use crate::model::text::shell_word;
use crate::platform::{self, disk};

/// Install the man pages and shell completions
///
/// 'git checkpoint --help' needs the man pages. They go beside the directory that holds the program, where man looks
/// for them, and the completions go where bash, zsh and fish look for a user's own.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint install-extras
  sudo git checkpoint install-extras --prefix /usr/local")]
pub struct InstallExtras {
    /// Put everything below DIR/share, as a package would
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

impl InstallExtras {
    /// The `share` directories for the man pages, and for the completions.
    fn places(&self) -> Result<(PathBuf, PathBuf)> {
        if let Some(prefix) = &self.prefix {
            return Ok((prefix.join("share"), prefix.join("share")));
        }
        let data = platform::directory_in("XDG_DATA_HOME")
            .or_else(|| Some(platform::home()?.join(".local/share")))
            .context("there is no home directory")?;
        let program = std::env::current_exe()?;
        let prefix = program
            .parent()
            .filter(|bin| bin.ends_with("bin"))
            .and_then(|bin| bin.parent())
            .filter(|prefix| platform::is_writable(prefix));
        Ok((
            prefix.map_or(data.clone(), |prefix| prefix.join("share")),
            data,
        ))
    }

    pub fn run(self, cx: &Context) -> Result<()> {
        let ((for_man, for_shells), pages, mut written) = (
            self.places()?,
            manual::pages((cx.definition)())?,
            Vec::new(),
        );
        let man = for_man.join("man/man1");
        let scripts = completion::SCRIPTS
            .map(|script| (for_shells.join(script.path), script.text.as_bytes()));
        for (path, content) in pages
            .iter()
            .map(|page| (man.join(&page.file_name), page.roff.as_bytes()))
            .chain(scripts)
        {
            disk::make_directories(path.parent().unwrap_or(&path))?;
            disk::replace_via(
                &disk::sibling(&path),
                &path,
                disk::ORDINARY,
                content,
                disk::Durability::Unflushed,
            )?;
            written.push(path.to_string_lossy().into_owned());
        }
        cx.report(
            cx.out(None),
            &serde_json::json!({"written": written}),
            |out, _| {
                out.line(format!(
                    "Wrote {} man pages to {}",
                    pages.len(),
                    man.display()
                ))?;
                for completion::Script {
                    shell, path: place, ..
                } in completion::SCRIPTS
                {
                    out.line(format!(
                        "Wrote the {shell} completion to {}",
                        for_shells.join(place).display()
                    ))?;
                }
                let functions = for_shells.join("zsh/site-functions");
                out.line(format!(
                    "For zsh, put this before compinit in ~/.zshrc: fpath+=({})",
                    shell_word(&functions.to_string_lossy())
                ))?;
                out.line(format!(
                    "If 'git checkpoint --help' finds no page, add this to MANPATH: {}",
                    for_man.join("man").display()
                ))
            },
        )
    }
}
