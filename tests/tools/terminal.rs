//! A terminal under tmux.

use crate::support::*;

/// A real terminal, which ends with the test.
pub struct Terminal(Project);

impl Terminal {
    pub fn open(p: &Project, program: &str) -> Self {
        Self::of_size(p, program, [150, 40])
    }

    pub fn of_size(p: &Project, program: &str, [columns, rows]: [u16; 2]) -> Self {
        let terminal = Self(p.env("TERM", "xterm").env("LC_ALL", "C.UTF-8"));
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            &columns.to_string(),
            "-y",
            &rows.to_string(),
            program,
        ]);
        terminal
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        finish(
            self.0
                .command("tmux")
                .arg("-S")
                .arg(self.0.root.join("tmux"))
                .args(arguments),
            b"",
        )
        .out
    }

    pub fn press(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat());
        self
    }

    /// Waits until the screen has `text`, and returns it.
    pub fn shows(&self, text: &str) -> String {
        self.waits_until(text, |screen| screen.contains(text))
    }

    pub fn hides(&self, text: &str) -> String {
        self.waits_until(text, |screen| !screen.contains(text))
    }

    fn waits_until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        let found = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            eventually(what, || {
                screen = self.tmux(&["capture-pane", "-p"]);
                holds(&screen)
            });
        }));
        assert!(found.is_ok(), "{screen}");
        screen
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
