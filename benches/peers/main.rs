//! Measures the release binary beside its peers, in repositories that it builds, and prints ratios.
//!
//! `cargo bench` runs all but `million`, which takes long; `cargo bench -- create list` runs those parts, and
//! `growth:tags` one scenario of `growth`. It needs GNU time and ripgrep, and uses `jj` if that is on PATH.
//!
//! If `GIT_CHECKPOINT_BASELINE` is the absolute path of another build, that build takes the place of the peers. Each
//! row then has both figures and the ratio ours/baseline, and the run ends with the rows past 1.10. What is otherwise
//! measured once on a very large input is measured three times on a smaller one, and the best figure counts.

mod authorship;
mod baton;
mod blaming;
mod conversations;
mod encryption;
mod growth;
mod import;
mod measure;
mod program;
mod rig;
mod searching;
mod trees;

const PARTS: [(&str, fn()); 17] = [
    ("create", trees::create),
    ("hooks", trees::hooks),
    ("git-state", trees::git_state),
    ("real", trees::real_tree),
    ("large-file", trees::large_file),
    ("push", trees::push),
    ("encryption", encryption::against_plain),
    ("list", conversations::list),
    ("session", conversations::long_session),
    ("storage", conversations::storage),
    ("memory", conversations::memory),
    ("search", searching::against_ripgrep),
    ("import", import::past_sessions),
    ("authorship", authorship::accuracy),
    ("blame", blaming::against_git_blame),
    ("growth", || growth::all(None)),
    ("million", trees::million),
];

fn main() {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    if let [mode, list] = &arguments[..]
        && mode == trees::STAT_FLOOR
    {
        trees::stat_all(list);
        return;
    }
    for (name, part) in PARTS {
        let is_named = arguments.iter().any(|wanted| wanted == name);
        if is_named || (arguments.is_empty() && name != "million") {
            println!("\n{name}");
            part();
        }
    }
    for argument in &arguments {
        if let Some(scenario) = argument.strip_prefix("growth:") {
            growth::all(Some(scenario));
        }
    }
    if program::has_baseline() {
        measure::print_regressions();
    }
}
