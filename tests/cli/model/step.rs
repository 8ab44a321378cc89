//! What a step is, and so what it may do.

use super::catalog::Limits;

pub enum Step {
    /// A line of shell by the user, with or without git. It may fail, and what it overwrites is the user's affair.
    User(String),
    /// A git command that only tidies up. It must succeed.
    Tidy(String),
    /// The clock jumps by this many days.
    Clock(i64),
    /// The arguments of a command that changes no file and no checkpoint.
    Read(String),
    /// The arguments of a command that changes no file and may add a checkpoint.
    Append(String),
    /// `create`, with a conversation that holds `word` if there is one.
    Create { flags: String, word: Option<String> },
    /// An agent's turn, with what the user does during it.
    Turn(Turn),
    /// A line of shell under `run`.
    Run(String),
    /// The arguments of a command that replaces files.
    Replace(String),
    /// `bisect --in-place`, with a test that writes `word` to a file.
    BisectInPlace { word: String },
    /// The arguments of a clean-up, with the loss that they ask for.
    Remove { arguments: String, asked: Loss },
}

pub struct Turn {
    pub tools: Vec<Tool>,
    /// The user presses Esc in the last tool, so no hook comes after it.
    pub is_interrupted: bool,
}

/// Both are lines of shell.
pub struct Tool {
    pub line: String,
    /// What the user does when the tool has ended.
    pub then_user: Option<String>,
}

#[derive(Clone)]
pub enum Loss {
    Nothing,
    Beyond(Limits),
    Rescued,
    Session(String),
    Checkpoint(String),
    /// The file, in the session, or else in all of them.
    Path {
        path: &'static str,
        session: Option<String>,
    },
}
