//! Starting the user's pager.

use std::env;
use std::process::{Child, Command, Stdio};

/// What git sets for a pager, unless the user has.
const DEFAULT_ENVIRONMENT: [(&str, &str); 2] = [("LESS", "FRX"), ("LV", "-c")];

/// Runs `shell_command` with a pipe as its standard input. `None` if it cannot be started.
pub fn start(shell_command: &str) -> Option<Child> {
    let mut command = Command::new("sh");
    command.args(["-c", shell_command]).stdin(Stdio::piped());
    for (name, value) in DEFAULT_ENVIRONMENT {
        if env::var_os(name).is_none() {
            command.env(name, value);
        }
    }
    command.spawn().ok()
}
