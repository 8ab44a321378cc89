//! Small inputs, from a file or from standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Result, bail};

use crate::model::text::size;
use crate::model::{Error, ErrorKind, encoding};

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

fn name_of(path: &Path) -> String {
    if is_standard_input(path) {
        "standard input".to_owned()
    } else {
        format!("'{}'", path.display())
    }
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if is_standard_input(path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut data = Vec::new();
    source.take(limit).read_to_end(&mut data)?;
    Ok(data)
}

/// `-` is standard input. `what` names the input in an error.
pub fn bytes(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let name = name_of(path);
    let data = read_at_most(path, limit + 1).map_err(|error| {
        let message = format!("cannot read the {what} from {name}: {error}");
        Error::new(ErrorKind::Io, message).hint("name a file, or '-' for standard input")
    })?;
    if data.len() as u64 > limit {
        let message = format!("the {what} in {name} is larger than {}", size(limit));
        bail!(Error::new(ErrorKind::TooLarge, message).hint("nothing was changed; shorten it"));
    }
    Ok(data)
}

/// Text in UTF-8 or UTF-16, with its line endings made LF.
pub fn text(path: &Path, what: &str, limit: u64) -> Result<String> {
    let bytes = bytes(path, what, limit)?;
    if let Ok(text) = str::from_utf8(&encoding::decode(&bytes))
        && !text.contains('\0')
    {
        return Ok(text.replace("\r\n", "\n"));
    }
    let message = format!("the {what} in {} is not text", name_of(path));
    bail!(Error::new(ErrorKind::InvalidInput, message).hint("save it as UTF-8"))
}

/// Whether there is a person to ask.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}
