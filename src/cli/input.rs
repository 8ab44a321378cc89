//! Small inputs, from a file or from standard input.

use std::io::{IsTerminal, Read};
use std::path::Path;

use anyhow::{Result, bail};

use crate::model::{encoding, refuse, text};

fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        "standard input".to_owned()
    } else {
        format!("'{}'", path.display())
    }
}

/// `-` is standard input. `what` names the input in an error.
pub fn bytes(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let unreadable = |error| {
        refuse(format!(
            "cannot read the {what} from {}: {error}",
            name_of(path)
        ))
        .hint("name a file, or '-' for standard input")
    };
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).map_err(unreadable)?)
    };
    let mut data = Vec::new();
    source
        .take(limit + 1)
        .read_to_end(&mut data)
        .map_err(unreadable)?;
    if data.len() as u64 > limit {
        bail!(
            refuse(format!(
                "the {what} in {} is larger than {}",
                name_of(path),
                text::size(limit)
            ))
            .hint("nothing was changed; shorten it")
        );
    }
    Ok(data)
}

/// Text in UTF-8 or UTF-16, with its line endings made LF.
pub fn text(path: &Path, what: &str, limit: u64) -> Result<String> {
    let bytes = bytes(path, what, limit)?;
    match str::from_utf8(&encoding::decode(&bytes)) {
        Ok(text) if !text.contains('\0') => Ok(text.replace("\r\n", "\n")),
        _ => bail!(
            refuse(format!("the {what} in {} is not text", name_of(path))).hint("save it as UTF-8")
        ),
    }
}

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}
