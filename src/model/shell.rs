//! Writing commands that the user is to paste into a shell.

use std::borrow::Cow;
use std::env;

/// PowerShell takes each of these as a single quote.
const POWERSHELL_QUOTES: &str = "'\u{2018}\u{2019}\u{201a}\u{201b}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    Posix,
    Windows,
}

impl Shell {
    /// On Windows that is PowerShell, unless Git Bash or the like has set `SHELL`.
    pub fn of_user() -> Self {
        if cfg!(windows) && env::var_os("SHELL").is_none() {
            return Self::Windows;
        }
        Self::Posix
    }

    /// `word`, quoted if it needs to be.
    pub fn word(self, word: &str) -> Cow<'_, str> {
        let harmless = match self {
            Self::Posix => "@%+=:,./_-",
            Self::Windows => "+=:./_-\\",
        };
        let needs_no_quotes = |c: char| c.is_alphanumeric() || harmless.contains(c);
        if !word.is_empty() && word.chars().all(needs_no_quotes) {
            return Cow::Borrowed(word);
        }
        Cow::Owned(self.quoted(word))
    }

    fn quoted(self, word: &str) -> String {
        if self == Self::Posix {
            return format!("'{}'", word.replace('\'', r"'\''"));
        }
        let mut escaped = String::new();
        for c in word.chars() {
            if POWERSHELL_QUOTES.contains(c) {
                escaped.push(c);
            }
            escaped.push(c);
        }
        format!("'{escaped}'")
    }

    /// Runs `second` if `first` succeeds. The PowerShell that comes with Windows has no `&&`.
    pub fn and_then(self, first: &str, second: &str) -> String {
        match self {
            Self::Posix => format!("{first} && {second}"),
            Self::Windows => format!("{first}; if ($?) {{ {second} }}"),
        }
    }

    pub fn in_directory(self, directory: &str, command: &str) -> String {
        let change = match self {
            Self::Posix => format!("cd -- {}", self.word(directory)),
            Self::Windows => format!("cd -LiteralPath {}", self.quoted(directory)),
        };
        self.and_then(&change, command)
    }
}

#[cfg(test)]
mod tests {
    use super::Shell;

    #[test]
    fn each_shell_gets_its_own_syntax() {
        assert_eq!(
            Shell::Posix.in_directory("it's", "go"),
            r"cd -- 'it'\''s' && go"
        );
        assert_eq!(
            Shell::Windows.in_directory("it's ’", "go"),
            "cd -LiteralPath 'it''s ’’'; if ($?) { go }"
        );
        assert_eq!(Shell::Windows.word(r"C:\a\b.json"), r"C:\a\b.json");
        assert_eq!(Shell::Windows.word("@a,b"), "'@a,b'");
    }
}
