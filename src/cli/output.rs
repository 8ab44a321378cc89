//! Standard output: the pager, colour, paths as git shows them, and the one place where stored text is made harmless.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anyhow::Result;
use owo_colors::Style;
use unicode_width::UnicodeWidthStr;

use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::text::{is_unsafe, printable};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Colour {
    Auto,
    Always,
    Never,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Id,
    Added,
    Removed,
    Accent,
    Faint,
    Strong,
}

const STYLES: [Style; 7] = [
    Style::new(),
    Style::new().yellow(),
    Style::new().green(),
    Style::new().red(),
    Style::new().cyan(),
    Style::new().dimmed(),
    Style::new().bold(),
];

/// Tones travel inside a line as Unicode noncharacters, so that the whole line can be made harmless before any
/// escape sequence is put in it.
const FIRST_MARK: u32 = 0xfdd0;

fn style_of(mark: char) -> Option<&'static Style> {
    STYLES.get((mark as u32).checked_sub(FIRST_MARK)? as usize)
}

pub fn paint(tone: Tone, text: impl Display) -> String {
    let mark = |tone: Tone| char::from_u32(FIRST_MARK + tone as u32).unwrap_or_default();
    format!("{}{text}{}", mark(tone), mark(Tone::Plain))
}

fn width(text: &str) -> usize {
    printable(text)
        .split(|c| style_of(c).is_some())
        .map(UnicodeWidthStr::width)
        .sum()
}

pub struct Out {
    sink: BufWriter<Box<dyn Write>>,
    pager: Option<Child>,
    colour: bool,
    /// A person is reading, not a program.
    pub is_terminal: bool,
    prefix: RepoPath,
    quote_non_ascii: bool,
}

impl Out {
    pub fn new(repo: Option<&Repo>, flag: Option<Colour>) -> Self {
        let is_terminal =
            io::stdout().is_terminal() || std::env::var_os("GIT_PAGER_IN_USE").is_some();
        let configured = repo.and_then(|repo| {
            repo.config_text("color.checkpoint")
                .or_else(|| repo.config_text("color.ui"))
        });
        let configured = configured.map(|value| match value.to_lowercase().as_str() {
            "always" => Colour::Always,
            "never" | "false" | "no" | "off" | "0" => Colour::Never,
            _ => Colour::Auto,
        });
        let is_set = |name, unwanted: fn(&str) -> bool| {
            std::env::var(name).is_ok_and(|value| unwanted(&value))
        };
        let colour = match flag.or(configured).unwrap_or(Colour::Auto) {
            Colour::Auto => {
                is_terminal
                    && !is_set("NO_COLOR", |value| !value.is_empty())
                    && !is_set("TERM", |term| term == "dumb")
            }
            choice => choice == Colour::Always,
        };
        let sink: Box<dyn Write> = if colour {
            Box::new(anstream::AutoStream::always(io::stdout()))
        } else {
            Box::new(io::stdout())
        };
        Self {
            sink: BufWriter::with_capacity(64 << 10, sink),
            pager: None,
            colour,
            is_terminal,
            prefix: repo.map(|repo| repo.prefix.clone()).unwrap_or_default(),
            quote_non_ascii: repo
                .is_none_or(|repo| repo.config_flag("core.quotePath", true).unwrap_or(true)),
        }
    }

    pub fn paged(mut self, repo: &Repo) -> Self {
        let wanted = io::stdout().is_terminal()
            && repo.config_flag("pager.checkpoint", true).unwrap_or(true);
        let Some(pager) = wanted.then(|| repo.pager()).flatten() else {
            return self;
        };
        // The default pager need not be installed.
        if pager.chars().all(char::is_alphanumeric) && !crate::platform::is_installed(&pager) {
            return self;
        }
        let mut command = Command::new("sh");
        command.args(["-c", &pager]).stdin(Stdio::piped());
        command.envs(
            [("LESS", "FRX"), ("LV", "-c")]
                .into_iter()
                .filter(|(name, _)| std::env::var_os(name).is_none()),
        );
        self.pager = command.spawn().ok();
        if let Some(input) = self.pager.as_mut().and_then(|pager| pager.stdin.take()) {
            self.sink = BufWriter::new(Box::new(input));
        }
        self
    }

    pub fn line(&mut self, text: impl AsRef<str>) -> Result<()> {
        let harmless = printable(text.as_ref());
        let mut rest = harmless.as_ref();
        while let Some((at, mark, style)) = rest
            .char_indices()
            .find_map(|(at, c)| Some((at, c, style_of(c)?)))
        {
            self.sink.write_all(&rest.as_bytes()[..at])?;
            match (self.colour, style.is_plain()) {
                (true, true) => self.sink.write_all(b"\x1b[m")?,
                (true, false) => write!(self.sink, "{}", style.prefix_formatter())?,
                (false, _) => {}
            }
            rest = &rest[at + mark.len_utf8()..];
        }
        Ok(writeln!(self.sink, "{rest}")?)
    }

    /// Rows with their columns aligned. A column that is empty throughout takes no room.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
        let rows = Vec::from_iter(rows);
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns)
            .map(|at| {
                rows.iter()
                    .filter_map(|row| row.get(at))
                    .map(|cell| width(cell))
                    .max()
                    .unwrap_or(0)
            })
            .collect();
        for row in &rows {
            let cells = row
                .iter()
                .zip(&widths)
                .filter(|(_, wide)| **wide > 0)
                .map(|(cell, wide)| format!("{cell}{}", " ".repeat(wide - width(cell))));
            self.line(cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }

    /// From the current directory, and quoted as git would.
    pub fn path(&self, path: &RepoPath) -> String {
        let is_absolute = crate::platform::to_path(path.as_bytes()).is_absolute();
        if is_absolute {
            path.clone()
        } else {
            path.relative_to(&self.prefix)
        }
        .quoted(self.quote_non_ascii)
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        self.json_part(&(serde_json::to_string_pretty(value)? + "\n"))
    }

    /// JSON leaves some characters that a terminal obeys unescaped, so they are escaped here.
    pub fn json_part(&mut self, json: &str) -> Result<()> {
        for piece in json.split_inclusive(is_unsafe) {
            match piece.chars().next_back().filter(|last| is_unsafe(*last)) {
                Some(last) => write!(
                    self.sink,
                    "{}\\u{:04x}",
                    &piece[..piece.len() - last.len_utf8()],
                    last as u32
                )?,
                None => self.sink.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }

    /// One line of a patch: exact for a program, and coloured and harmless for a person.
    pub fn patch_line(&mut self, line: &[u8], in_header: bool) -> Result<()> {
        if !self.colour && !self.is_terminal {
            return Ok(self.sink.write_all(line)?);
        }
        let text = String::from_utf8_lossy(line);
        let tone = match line.first() {
            _ if in_header => Tone::Strong,
            Some(b'+') => Tone::Added,
            Some(b'-') => Tone::Removed,
            Some(b'@') => Tone::Accent,
            _ => return self.line(text.trim_end_matches(['\n', '\r'])),
        };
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
        let _ = self.pager.as_mut().map(Child::wait);
    }
}

struct Exact<'a>(&'a mut Out);

impl Write for Exact<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.is_terminal {
            true => self.0.sink.write_all(
                printable(String::from_utf8_lossy(bytes).trim_end_matches('\r')).as_bytes(),
            ),
            false => self.0.sink.write_all(bytes),
        }
        .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.sink.flush()
    }
}
