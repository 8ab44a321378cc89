//! `install-extras`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::cli::{completion, manual};
use crate::model::text::shell_word;
use crate::service::setup::extras::{
    ExtraFile, InstallExtrasReport, InstallExtrasRequest, install_extras,
};

/// Install the man pages and shell completions
///
/// 'git checkpoint --help' needs the man pages. They are installed next to the program's directory, where man finds
/// them. The completions go into the per-user directories of bash, zsh and fish.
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
    pub fn run(self, cx: &Context) -> Result<()> {
        let pages = manual::pages((cx.definition)())?
            .into_iter()
            .map(|page| ExtraFile {
                path: page.file_name.into(),
                content: page.roff.into_bytes(),
            });
        let completions = completion::SCRIPTS.map(|script| ExtraFile {
            path: script.path.into(),
            content: script.text.into(),
        });
        let request = InstallExtrasRequest {
            prefix: self.prefix,
            pages: pages.collect(),
            completions: completions.into(),
        };
        let report = install_extras(request)?;
        cx.report(cx.plain_output(), &report, describe)
    }
}

fn describe(out: &mut Out, report: &InstallExtrasReport) -> Result<()> {
    let page_count = report.written.len() - completion::SCRIPTS.len();
    let pages_directory = report.pages_directory.display();
    out.line(format!("Wrote {page_count} man pages to {pages_directory}"))?;
    for script in completion::SCRIPTS {
        let path = report.completions_root.join(script.path);
        out.line(format!(
            "Wrote the {} completion to {}",
            script.shell,
            path.display()
        ))?;
    }
    let zsh_functions = report.completions_root.join("zsh/site-functions");
    out.line(format!(
        "For zsh, put this before compinit in ~/.zshrc: fpath+=({})",
        shell_word(&zsh_functions.to_string_lossy())
    ))?;
    out.line(format!(
        "If 'git checkpoint --help' finds no page, add this to MANPATH: {}",
        report.man_root.display()
    ))
}
