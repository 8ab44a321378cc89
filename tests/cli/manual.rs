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

/// `text` without what differs between runs: ids, dates, ages, and the padding that follows from them.
fn without_details_of_the_run(text: &str) -> String {
    let patterns = [
        r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        r"\b[0-9a-f]{7}\b",
        r"\d{4}-\d\d-\d\dT[0-9:.]+Z",
        r"just now|\d+ (second|minute)s? ago",
        r"\s+",
    ];
    let details = regex::Regex::new(&patterns.join("|")).unwrap();
    details.replace_all(text, "").into_owned()
}

#[test]
fn the_readmes_example_is_what_the_tour_prints() {
    let p = Project::outside();
    let script = source("docs/examples/tour.sh");
    let tour = p
        .env("GIT_CHECKPOINT_BIN", p.root.join("bin").to_str().unwrap())
        .sh(&format!("sh '{}'", script.display()));
    let readme = std::fs::read_to_string(source("README.md")).unwrap();
    let from_example = readme.split("```console\n").nth(1).unwrap();
    let example = from_example.split("```").next().unwrap();
    has(example, "$ git checkpoint undo\n");
    has(
        &without_details_of_the_run(&tour),
        &without_details_of_the_run(example),
    );
    // The tour ends by showing the commit, the ignored file and the new file that the undo brought back.
    has(&tour, "Retry failed requests\nStart the client\n");
    has(
        &tour,
        "API_URL=http://localhost:8000\nassert client.MAX_RETRIES == 3",
    );
}
