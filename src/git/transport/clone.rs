//! `git clone`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, bail};

use super::run::{failure_text, is_watched, with_prompts_if_attended};
use crate::git::command::Git;
use crate::model::{Error, ErrorKind};

/// `git clone` with more fetch refspecs for `origin`. Returns the directory.
pub fn clone(
    url: &str,
    directory: Option<&Path>,
    refspecs: &[String],
    options: &[OsString],
) -> Result<PathBuf> {
    let directory = directory.map_or_else(|| directory_for(url), Path::to_owned);
    let mut git = with_prompts_if_attended(Git::anywhere())
        .args(["clone", "--origin", "origin"])
        .args(options);
    for refspec in refspecs {
        git = git.arg("-c").arg(format!("remote.origin.fetch={refspec}"));
    }
    // Git then decides by the user's options whether to show progress.
    if is_watched() {
        git = git.stderr(Stdio::inherit());
    }
    let output = git.args(["--", url]).arg(&directory).output()?;
    if !output.status.success() {
        let message = format!("cannot clone: {}", failure_text(&output));
        bail!(Error::new(ErrorKind::Remote, message).hint("check that 'git clone' of it works"));
    }
    Ok(directory)
}

/// The directory that `git clone` would choose.
fn directory_for(url: &str) -> PathBuf {
    let path = url.trim_end_matches('/').trim_end_matches("/.git");
    let name = path.rsplit(['/', ':']).next().unwrap_or(url);
    let name = name.trim_end_matches(".git").trim_end_matches(".bundle");
    PathBuf::from(name)
}
