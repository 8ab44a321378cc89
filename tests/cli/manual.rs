//! The manual says what the program does.

use std::path::Path;

use crate::support::*;

fn source(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn the_man_pages_and_completions_have_not_drifted() {
    let p = Project::outside();
    p.ok("install-extras --prefix .");
    let texts = |directory: &Path| {
        let files = directory.read_dir().unwrap().map(|file| file.unwrap());
        files
            .map(|file| (file.file_name(), std::fs::read(file.path()).unwrap()))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let advice = "run: cargo run -- install-extras --prefix target/extras && cp target/extras/share/man/man1/* man/";
    assert!(
        texts(&p.dir.join("share/man/man1")) == texts(&source("man")),
        "{advice}"
    );
    let installed = p.files();
    for script in texts(&source("completions")).into_values() {
        assert!(
            installed
                .values()
                .any(|file| matches!(file, Node::File(content, _) if *content == script))
        );
    }
    has(&p.ok("complete -- restore --conv"), "--conversation-out\t");
}

#[test]
fn every_setting_is_in_the_main_page() {
    let p = Project::outside();
    let keys = p.sh(&format!(
        r#"grep -rhoE '"checkpoint\.[a-zA-Z]+"' '{}'"#,
        source("src").display()
    ));
    let help = p.ok("help");
    assert!(keys.lines().count() > 10);
    keys.lines()
        .for_each(|key| has(&help, key.trim_matches('"')));
}

#[test]
fn the_readmes_tour_prints_what_it_shows() {
    let p = Project::unborn("").session("");
    p.write("main.rs", "fn main() {}\n").commit();
    let readme = std::fs::read_to_string(source("README.md")).unwrap();
    let tour = readme
        .split("```console\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let ages = regex::Regex::new(r"just now|\d+ seconds ago|\s+").unwrap();
    for example in format!("\n{tour}").split("\n$ ").skip(1) {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        assert_eq!(
            ages.replace_all(&p.sh(command), ""),
            ages.replace_all(shown, ""),
            "{command}"
        );
    }
    p.env("GIT_CHECKPOINT_BIN", p.root.join("bin").to_str().unwrap())
        .sh(&format!(
            "sh '{}'",
            source("docs/examples/tour.sh").display()
        ));
}
