//! Taking over the terminal, and giving it back as it was.

use std::io::{self, BufWriter, Stderr};
use std::panic;

use anyhow::Result;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::{Frame, Terminal};

/// Rust's own exit code for a panic.
const PANIC_EXIT_CODE: i32 = 101;

/// It draws on standard error, so that standard output has only what the command reports.
pub struct Screen(Terminal<CrosstermBackend<BufWriter<Stderr>>>);

impl Screen {
    pub fn open() -> Result<Self> {
        let report_panic = panic::take_hook();
        // A worker's panic must end the program too, or the screen would wait for it for ever.
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
            std::process::exit(PANIC_EXIT_CODE);
        }));
        let screen = Self(Terminal::new(CrosstermBackend::new(BufWriter::new(
            io::stderr(),
        )))?);
        enable_raw_mode()?;
        execute!(io::stderr(), EnterAlternateScreen, EnableMouseCapture)?;
        // Pasted text must not be taken for keys. An old Windows console cannot tell the two apart.
        let _ = execute!(io::stderr(), EnableBracketedPaste);
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        self.0.draw(draw)?;
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Each step is tried, since the terminal may be gone.
fn give_back() {
    let _ = execute!(io::stderr(), DisableBracketedPaste);
    let _ = execute!(
        io::stderr(),
        DisableMouseCapture,
        LeaveAlternateScreen,
        Show
    );
    let _ = disable_raw_mode();
}
