use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::cli::{Context, completion, manual};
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
    /// The directory of the man pages, and the files for bash, zsh and fish.
    fn places(&self) -> Result<(PathBuf, [PathBuf; 3])> {
        let below = |share: &PathBuf| {
            [
                "bash-completion/completions/git-checkpoint",
                "zsh/site-functions/_git-checkpoint",
                "fish/vendor_completions.d/git-checkpoint.fish",
            ]
            .map(|file| share.join(file))
        };
        if let Some(share) = self.prefix.as_ref().map(|prefix| prefix.join("share")) {
            return Ok((share.join("man/man1"), below(&share)));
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
        Ok((prefix.map_or(data.clone(), |prefix| prefix.join("share")).join("man/man1"), below(&data)))
    }

    pub fn run(self, cx: &Context) -> Result<()> {
        let (man, scripts) = self.places()?;
        let pages: Vec<(PathBuf, Vec<u8>)> =
            manual::pages()?.into_iter().map(|(name, page)| (man.join(name), page)).collect();
        let completions = scripts.iter().cloned().zip(completion::SCRIPTS.map(|script| script.as_bytes().to_vec()));
        let mut written = Vec::new();
        for (path, content) in pages.iter().cloned().chain(completions) {
            disk::make_directories(path.parent().unwrap_or(&path))?;
            disk::replace_via(&disk::sibling(&path), &path, disk::ORDINARY, &content, false)?;
            written.push(path.to_string_lossy().into_owned());
        }
        cx.report(cx.out(None), &serde_json::json!({"written": written}), |out, _| {
            out.line(format!("Wrote {} man pages to {}", pages.len(), man.display()))?;
            ["bash", "zsh", "fish"].iter().zip(&scripts).try_for_each(|(shell, path)| {
                out.line(format!("Wrote the {shell} completion to {}", path.display()))
            })?;
            let [functions, pages] =
                [&scripts[1], &man].map(|path| path.parent().unwrap_or(path).display().to_string());
            out.line(format!(
                "For zsh, put this before compinit in ~/.zshrc: fpath+=({})",
                crate::model::text::shell_word(&functions)
            ))?;
            out.line(format!("If 'git checkpoint --help' finds no page, add this to MANPATH: {pages}"))
        })
    }
}
