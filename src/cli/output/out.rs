//! The writer for standard output, and the one place where stored text is made harmless to a terminal.

use std::cell::Cell;
use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::Child;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::colour::{self, Colour};
use super::line::{Line, Tone, paint};
use super::{pager, table};
use crate::model::RepoPath;
use crate::model::text::{is_unsafe, printable};
use crate::service::display::Preferences;

const BUFFER_SIZE: usize = 64 << 10;

pub struct Out {
    sink: BufWriter<Box<dyn Write>>,
    pager: Option<Child>,
    uses_colour: bool,
    /// A person is reading, not a program.
    pub is_terminal: bool,
    preferences: Preferences,
    has_printed: Rc<Cell<bool>>,
}

impl Out {
    /// `flag` is `--color`. `has_printed` is set as soon as anything is written.
    pub fn new(
        preferences: Preferences,
        flag: Option<Colour>,
        has_printed: Rc<Cell<bool>>,
    ) -> Self {
        let is_terminal = io::stdout().is_terminal() || env::var_os("GIT_PAGER_IN_USE").is_some();
        let configured = preferences.colour.as_deref().map(Colour::from_config);
        let uses_colour = match flag.or(configured).unwrap_or(Colour::Auto) {
            Colour::Auto => is_terminal && colour::is_allowed_by_environment(),
            Colour::Always => true,
            Colour::Never => false,
        };
        let sink: Box<dyn Write> = if uses_colour {
            Box::new(anstream::AutoStream::always(io::stdout()))
        } else {
            Box::new(io::stdout())
        };
        Self {
            sink: BufWriter::with_capacity(BUFFER_SIZE, sink),
            pager: None,
            uses_colour,
            is_terminal,
            preferences,
            has_printed,
        }
    }

    pub fn uses_colour(&self) -> bool {
        self.uses_colour
    }

    /// Sends all output to a pager, if it can be started.
    pub fn page_with(&mut self, shell_command: &str) {
        self.pager = pager::start(shell_command);
        if let Some(pager) = &mut self.pager
            && let Some(input) = pager.stdin.take()
        {
            self.sink = BufWriter::new(Box::new(input));
        }
    }

    fn write(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let bytes = bytes.as_ref();
        if !bytes.is_empty() {
            self.has_printed.set(true);
        }
        self.sink.write_all(bytes)
    }

    pub fn line(&mut self, line: impl Into<Line>) -> Result<()> {
        for span in line.into().spans() {
            let text = printable(&span.text);
            if self.uses_colour && span.tone != Tone::Plain {
                let style = colour::style(span.tone);
                self.write(format!(
                    "{}{text}{}",
                    style.prefix_formatter(),
                    colour::RESET
                ))?;
            } else {
                self.write(text.as_bytes())?;
            }
        }
        Ok(self.write("\n")?)
    }

    /// Rows with their columns aligned. A column that is empty throughout takes no room.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Vec<Line>>) -> Result<()> {
        for line in table::align(rows.into_iter().collect()) {
            self.line(line)?;
        }
        Ok(())
    }

    /// `path` from the current directory, and quoted as git would.
    pub fn path(&self, path: &RepoPath) -> String {
        self.preferences.path(path)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.json_part(&serde_json::to_string_pretty(value)?)?;
        Ok(self.write("\n")?)
    }

    /// JSON leaves some characters that a terminal obeys unescaped, so they are escaped here.
    pub fn json_part(&mut self, json: &str) -> Result<()> {
        let mut written = 0;
        for (offset, character) in json.char_indices() {
            if is_unsafe(character) {
                self.write(&json[written..offset])?;
                self.write(format!("\\u{:04x}", u32::from(character)))?;
                written = offset + character.len_utf8();
            }
        }
        Ok(self.write(&json[written..])?)
    }

    /// One line of a patch: exact for a program, and coloured and harmless for a person.
    pub fn patch_line(&mut self, line: &[u8], tone: Tone) -> Result<()> {
        if !self.uses_colour && !self.is_terminal {
            return Ok(self.write(line)?);
        }
        let text = String::from_utf8_lossy(line);
        self.line(paint(tone, text.trim_end_matches(['\n', '\r'])))
    }

    /// For what must reach a program byte for byte. A person gets it made harmless.
    pub fn exact(&mut self) -> impl Write {
        Exact(self)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.sink.flush()?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()
    }
}

impl Drop for Out {
    fn drop(&mut self) {
        // Closing its input tells the pager that there is no more.
        self.sink = BufWriter::with_capacity(0, Box::new(io::sink()));
        if let Some(pager) = &mut self.pager {
            let _ = pager.wait();
        }
    }
}

struct Exact<'a>(&'a mut Out);

impl Write for Exact<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.is_terminal {
            let text = String::from_utf8_lossy(bytes);
            self.0
                .write(printable(text.trim_end_matches('\r')).as_bytes())?;
        } else {
            self.0.write(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.sink.flush()
    }
}
