//! Measures the release binary beside its peers, in repositories that it builds, and prints ratios.
//!
//! `cargo bench` runs all of it; `cargo bench -- create list` runs those parts. It needs GNU time, and uses `jj` if
//! that is on PATH.

mod conversations;
mod rig;
mod trees;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let [mode, list] = &arguments[..]
        && mode == trees::STAT_FLOOR
    {
        return trees::stat_all(list);
    }
    let parts: [(&str, fn()); 8] = [
        ("create", trees::create),
        ("real", trees::real_tree),
        ("large-file", trees::large_file),
        ("push", trees::push),
        ("list", conversations::list),
        ("session", conversations::long_session),
        ("storage", conversations::storage),
        ("memory", conversations::memory),
    ];
    for (name, part) in parts {
        if arguments.is_empty() || arguments.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            part();
        }
    }
}
