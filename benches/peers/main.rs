//! Measures the release binary beside its peers, in repositories that it builds, and prints ratios.
//!
//! `cargo bench` runs all but `million`, which takes long; `cargo bench -- create list` runs those parts, and
//! `growth:tags` one scenario of `growth`. It needs GNU time, and uses `jj` if that is on PATH.

mod conversations;
mod growth;
mod rig;
mod trees;

fn main() {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    if let [mode, list] = &arguments[..]
        && mode == trees::STAT_FLOOR
    {
        return trees::stat_all(list);
    }
    let parts: [(&str, fn()); 10] = [
        ("create", trees::create),
        ("real", trees::real_tree),
        ("large-file", trees::large_file),
        ("push", trees::push),
        ("list", conversations::list),
        ("session", conversations::long_session),
        ("storage", conversations::storage),
        ("memory", conversations::memory),
        ("growth", || growth::all(None)),
        ("million", trees::million),
    ];
    for (name, part) in parts {
        if (arguments.is_empty() && name != "million")
            || arguments.iter().any(|wanted| wanted == name)
        {
            println!("\n{name}");
            part();
        }
    }
    arguments
        .iter()
        .filter_map(|word| word.strip_prefix("growth:"))
        .for_each(|name| growth::all(Some(name)));
}
