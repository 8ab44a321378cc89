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
    let parts: [(&str, fn()); 9] = [
        ("create", trees::create),
        ("real", trees::real_tree),
        ("large-file", trees::large_file),
        ("push", trees::push),
        ("list", conversations::list),
        ("session", conversations::long_session),
        ("storage", conversations::storage),
        ("memory", conversations::memory),
        ("million", trees::million),
    ];
    for (name, part) in parts {
        // A million files take minutes to make, so that part runs only when it is named.
        if arguments.iter().any(|wanted| wanted == name) || (arguments.is_empty() && name != "million") {
            println!("\n{name}");
            part();
        }
    }
}
