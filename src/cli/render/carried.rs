//! What the conversations of a push carry besides talk.

use anyhow::Result;

use super::lists::section;
use crate::cli::output::Out;
use crate::model::text::{count, listing};
use crate::service::share::carried::Carried;

const MAX_LISTED_HOMES: usize = 3;

/// It prints nothing if there is only talk.
pub fn carried(out: &mut Out, carried: &Carried) -> Result<()> {
    let mut lines = Vec::new();
    if carried.images > 0 {
        let images = count(carried.images, "image");
        lines.push(format!("{images}, not checked for credentials"));
    }
    match carried.email_addresses {
        0 => {}
        1 => lines.push("1 e-mail address".to_owned()),
        many => lines.push(format!("{many} e-mail addresses")),
    }
    if carried.home_paths > 0 {
        let paths = count(carried.home_paths, "home path");
        let homes = listing(&carried.home_directories, MAX_LISTED_HOMES);
        lines.push(format!("{paths}, in {homes}"));
    }
    if carried.environment_dumps > 0 {
        lines.push(count(carried.environment_dumps, "environment dump"));
    }
    section(out, "Besides talk, the conversation carries:", lines)?;

    let mut files = Vec::new();
    for file in &carried.ignored_files {
        let state = if file.masked {
            "masked where recognised"
        } else {
            "not masked"
        };
        files.push(format!("{} ({state})", file.path));
    }
    let heading = "The conversation has the contents of these ignored files:";
    section(out, heading, files)?;
    if carried.ignored_files.iter().any(|file| file.masked) {
        out.line("A value that was printed without its file's name, as by 'grep -rh' or a program, may not be masked")?;
    }
    Ok(())
}
