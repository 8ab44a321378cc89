//! The public Rust interface.

use std::path::Path;

use git_checkpoint::{Checkpoints, Create, Restore};

use crate::support::*;

#[test]
fn an_embedding_program_can_do_the_main_job() {
    let p = Project::new();
    let checkpoints = Checkpoints::open(p.dir.join("src")).unwrap().session("s");
    assert!(checkpoints.list(10).unwrap().is_empty());
    let first = checkpoints
        .create(
            Create::new()
                .conversation(chat(&["one"]))
                .usage("input", 3)
                .label("start"),
        )
        .unwrap()
        .unwrap();
    assert_eq!(
        (
            first.checkpoint.summary.as_str(),
            first.total_usage["input"]
        ),
        ("one", 3)
    );
    assert!(checkpoints.create(Create::new()).unwrap().is_none());
    p.write("src/b.txt", "edited\n");
    assert_eq!(
        checkpoints.status().unwrap().unsaved,
        [Path::new("src/b.txt")]
    );
    has(
        &String::from_utf8(checkpoints.diff_worktree("start").unwrap()).unwrap(),
        "+edited",
    );
    assert_eq!(
        checkpoints
            .restore("start", Restore::new().path("b.txt"))
            .unwrap()
            .written,
        [Path::new("src/b.txt")]
    );
    assert_eq!(p.read("src/b.txt"), "b\n");
    std::thread::scope(|scope| scope.spawn(|| checkpoints.undo().unwrap()).join().unwrap());
    assert_eq!(p.read("src/b.txt"), "edited\n");
    checkpoints.write_task(r#"{"task": "embed it"}"#).unwrap();
    has(&checkpoints.brief().unwrap(), "embed it");
    assert_eq!(
        checkpoints.conversation("1").unwrap(),
        chat(&["one"]).as_bytes()
    );
    assert_eq!(
        Vec::from_iter(checkpoints.list(10).unwrap().into_iter().map(|one| one.id)),
        p.ids("list")
    );
    let error = checkpoints.show("9").unwrap_err();
    assert!(error.to_string().contains("no checkpoint 9") && !error.hints().is_empty());
}
