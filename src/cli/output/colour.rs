//! Whether to use colour, and which.

use std::env;

use owo_colors::Style;

use super::line::Tone;

/// The escape sequence that ends a style.
pub const RESET: &str = "\x1b[m";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Colour {
    Auto,
    Always,
    Never,
}

impl Colour {
    /// Reads a value of `color.ui`. As in git, `true` means `auto`.
    pub(super) fn from_config(value: &str) -> Self {
        match value.to_lowercase().as_str() {
            "always" => Self::Always,
            "never" | "false" | "no" | "off" | "0" => Self::Never,
            _ => Self::Auto,
        }
    }
}

/// Whether `auto` may use colour on a terminal.
pub fn is_allowed_by_environment() -> bool {
    let no_color = env::var("NO_COLOR").is_ok_and(|value| !value.is_empty());
    let is_dumb = env::var("TERM").is_ok_and(|term| term == "dumb");
    !no_color && !is_dumb
}

pub fn style(tone: Tone) -> Style {
    let plain = Style::new();
    match tone {
        Tone::Plain => plain,
        Tone::Id => plain.yellow(),
        Tone::Added => plain.green(),
        Tone::Removed => plain.red(),
        Tone::Accent => plain.cyan(),
        Tone::Faint => plain.dimmed(),
        Tone::Strong => plain.bold(),
    }
}
