//! Every key, what it does, and how `?` describes it.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::detail::Tab;

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Move(isize),
    Page(isize),
    Scroll(isize),
    Shift(i16),
    Hunk(isize),
    Focus(isize),
    Open,
    Back,
    Show(Tab),
    Zoom,
    Steps,
    Search,
    Mark,
    WithFiles,
    Restore,
    Revert,
    Undo,
    Redo,
    Fork,
    Resume,
    Help,
    Quit,
}

pub struct Section {
    pub title: &'static str,
    /// Each key, or pair of keys, with what it does.
    pub keys: &'static [[&'static str; 2]],
}

pub const HELP: [Section; 3] = [
    Section {
        title: "Move",
        keys: &[
            ["j k ↓ ↑", "down, up"],
            ["PgDn PgUp", "by a page"],
            ["g G", "first, last"],
            ["Tab l h → ←", "next, previous pane"],
            ["Enter Esc", "go in, go back"],
            ["J K", "scroll the right pane"],
            ["n p", "next, previous hunk"],
            ["> <", "scroll sideways"],
            ["mouse", "click, wheel"],
        ],
    },
    Section {
        title: "Look",
        keys: &[
            ["d c f", "diff, conversation, files"],
            ["z", "widen the right pane"],
            ["s", "every step, or turns"],
            ["/", "search all sessions"],
            ["m", "mark a point to compare from"],
            ["w", "compare with the present files"],
        ],
    },
    Section {
        title: "Act (each shows its plan first)",
        keys: &[
            ["r", "restore all, a file or a hunk"],
            ["v", "revert a turn, a file or a hunk"],
            ["u U", "undo, redo"],
            ["F", "fork a new session from here"],
            ["a", "resume from here in an agent"],
            ["? q", "these keys, quit"],
        ],
    },
];

/// How many columns one key scrolls sideways.
const SIDEWAYS: i16 = 8;

pub fn is_interrupt(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}

/// The character that the key types, unless it is held with Ctrl or Alt.
pub fn typed(key: KeyEvent) -> Option<char> {
    let held = key.modifiers - KeyModifiers::SHIFT;
    // Windows reports AltGr as both.
    let is_plain = held.is_empty() || held == KeyModifiers::CONTROL | KeyModifiers::ALT;
    match key.code {
        KeyCode::Char(character) if is_plain => Some(character),
        _ => None,
    }
}

pub fn command(key: KeyEvent) -> Option<Command> {
    if let Some(character) = typed(key) {
        return command_of(character);
    }
    let command = match key.code {
        KeyCode::Down => Command::Move(1),
        KeyCode::Up => Command::Move(-1),
        KeyCode::PageDown => Command::Page(1),
        KeyCode::PageUp => Command::Page(-1),
        KeyCode::End => Command::Move(isize::MAX),
        KeyCode::Home => Command::Move(isize::MIN),
        KeyCode::Tab | KeyCode::Right => Command::Focus(1),
        KeyCode::BackTab | KeyCode::Left => Command::Focus(-1),
        KeyCode::Enter => Command::Open,
        KeyCode::Esc => Command::Back,
        _ => return None,
    };
    Some(command)
}

fn command_of(character: char) -> Option<Command> {
    let command = match character {
        'j' => Command::Move(1),
        'k' => Command::Move(-1),
        ' ' => Command::Page(1),
        'G' => Command::Move(isize::MAX),
        'g' => Command::Move(isize::MIN),
        'l' => Command::Focus(1),
        'h' => Command::Focus(-1),
        'J' => Command::Scroll(1),
        'K' => Command::Scroll(-1),
        'n' => Command::Hunk(1),
        'p' => Command::Hunk(-1),
        '>' => Command::Shift(SIDEWAYS),
        '<' => Command::Shift(-SIDEWAYS),
        'd' => Command::Show(Tab::Diff),
        'c' => Command::Show(Tab::Conversation),
        'f' => Command::Show(Tab::Files),
        'z' => Command::Zoom,
        's' => Command::Steps,
        '/' => Command::Search,
        'm' => Command::Mark,
        'w' => Command::WithFiles,
        'r' => Command::Restore,
        'v' => Command::Revert,
        'u' => Command::Undo,
        'U' => Command::Redo,
        'F' => Command::Fork,
        'a' => Command::Resume,
        '?' => Command::Help,
        'q' => Command::Quit,
        _ => return None,
    };
    Some(command)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_help_lists_every_letter_that_does_something() {
        let entries = super::HELP.iter().flat_map(|section| section.keys);
        let listed: Vec<&str> = entries.flat_map(|[keys, _]| keys.split(' ')).collect();
        for character in '!'..='~' {
            let is_listed = listed.contains(&character.to_string().as_str());
            assert_eq!(
                super::command_of(character).is_some(),
                is_listed,
                "{character}"
            );
        }
    }
}
