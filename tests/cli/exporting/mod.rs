//! `export` of commits.

mod description;
mod notes;
mod other_tools;

use crate::support::*;

const PARSER: &str = "// Reads the walrus's settings.\nfn parse_settings(text: &str) -> Settings {\n    Settings::from_lines(text.lines())\n}\n";
const BY_HAND: &str = "const TYPED_BY_A_PERSON: usize = 4096;\n";
const PRINTER: &str =
    "def print_settings(settings):\n    return render_as_table(settings.entries)\n";

fn write_in_turn(p: &Project, prompt: &str, path: &str, content: &str) {
    let agent = StandInAgent(p.clone());
    agent.prompt(prompt);
    agent.hook("PreToolUse");
    p.write(path, content);
    agent.hook("PostToolUse");
    agent.answer();
}

/// A branch of two commits. In the first, a turn wrote lines 1 to 4 of `parse.rs` and a person line 5. In the second,
/// one turn overwrote what another had put in `my print.py`.
fn feature() -> Project {
    let p = Project::new();
    p.git("switch -qc feature");
    write_in_turn(&p, "Add a parser", "parse.rs", PARSER);
    p.write("parse.rs", format!("{PARSER}{BY_HAND}")).commit();
    let dead_end = "raise NotImplementedError('a dead end')\n";
    write_in_turn(&p, "Try a dead end", "my print.py", dead_end);
    write_in_turn(&p, "Add a printer", "my print.py", PRINTER);
    p.commit();
    p
}
