//! Dry runs and the commands that only read: they see unsaved work, and store none of it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Files, Project, chat, column, has};

const MIB: usize = 1 << 20;

/// The files of a repository's object database, and all of its refs.
#[derive(Debug, PartialEq)]
struct Stored {
    objects: BTreeSet<String>,
    refs: String,
}

impl Stored {
    fn of(project: &Project) -> Self {
        let objects = project.sh("find .git/objects -type f");
        Self {
            objects: objects.lines().map(str::to_owned).collect(),
            refs: project.git("for-each-ref"),
        }
    }
}

/// Twenty numbered lines, with some of them replaced.
fn numbered(replaced: &[(usize, &str)]) -> String {
    let mut lines: Vec<String> = (1..=20).map(|number| format!("line {number}")).collect();
    for (number, text) in replaced {
        lines[number - 1] = (*text).to_owned();
    }
    lines.join("\n") + "\n"
}

/// Text of about `size` bytes that differs for each `word`.
fn filler(word: &str, size: usize) -> String {
    let line = format!("{word}\n");
    line.repeat(size / line.len())
}

/// `s@2` changes line 2 of `file` and `s@3` line 10. `s@4` has been undone, so that there is something to redo.
fn saved_session(project: &Project) {
    project.write("file", numbered(&[])).ok("create");
    project
        .write("file", numbered(&[(2, "second")]))
        .save(chat(&["change line 2"]));
    let both = numbered(&[(2, "second"), (10, "third")]);
    project.write("file", both).ok("create");
    project.write("undone", "undone\n").ok("create");
    project.ok("undo");
}

/// After this, `s@2` can be reverted only by merging with unsaved content, and `s@3` conflicts.
fn edit_without_saving(project: &Project) {
    let edited = numbered(&[(2, "second"), (10, "clash"), (19, "unsaved")]);
    project.write("file", edited).write("new", "unsaved\n");
}

/// Runs every preview in the first of `repositories`, and names all that changed any of them.
fn assert_previews_change_nothing(repositories: &[&Project]) {
    let succeeding = [
        "restore -n 1",
        "undo -n",
        "redo -n",
        "revert -n 2",
        "prune -n --keep 1",
        "delete -n s@2",
        "delete -n s",
        "forget -n file",
        "forget -n --text user",
        "forget -n --secrets",
        "status",
        "diff --worktree",
        "blame file",
        "blame new",
        "brief",
    ];
    let conflicting = ["revert -n 3", "revert -n --merge 3"];

    let project = repositories[0];
    let state = || -> (Vec<Stored>, Files) {
        let stored = repositories.iter().copied().map(Stored::of);
        (stored.collect(), project.files())
    };
    let mut before = state();
    let mut writers = Vec::new();
    for line in succeeding.into_iter().chain(conflicting) {
        let ran = project.run(&format!("--json {line}"));
        if conflicting.contains(&line) {
            assert_eq!(ran.json()["conflicts"][0], "file", "{line}");
        } else {
            assert_eq!(ran.code, 0, "{line}: {}", ran.err);
        }
        let after = state();
        if after != before {
            writers.push(line);
        }
        before = after;
    }
    assert!(writers.is_empty(), "these changed something: {writers:?}");
}

#[test]
fn previews_store_no_unsaved_work() {
    let project = Project::new();
    saved_session(&project);
    edit_without_saving(&project);
    assert_previews_change_nothing(&[&project]);
}

#[test]
fn previews_store_no_large_file_and_nothing_in_a_nested_repository() {
    let project = Project::new();
    project.git("init -q --template= inner");
    let inner = project.at("project/inner").with_first_commit();
    saved_session(&project);
    edit_without_saving(&project);
    inner.write("a.txt", "unsaved\n");
    // Past 8 MiB a file is streamed, not buffered. Past 10 MiB it would be omitted.
    project.write("large", filler("large", 9 * MIB));

    let unsaved = project.ok("diff --worktree --name-status");
    has(&unsaved, "large");
    assert_previews_change_nothing(&[&project, &inner]);
}

#[test]
fn a_dry_revert_reports_what_the_revert_then_does() {
    let project = Project::new();
    saved_session(&project);
    edit_without_saving(&project);
    // Enough unsaved content that not all of it stays in memory.
    write_many_unsaved_files(&project);

    let preview = project.json("revert -n 2");
    let real = project.json("revert 2");
    assert_eq!(column(&preview["changes"], "path"), ["file"]);
    for field in ["changes", "reverted", "conflicts", "applied"] {
        assert_ne!(real[field], Value::Null, "{field}");
        assert_eq!(preview[field], real[field], "{field}");
    }
    assert_eq!(
        project.read("file"),
        numbered(&[(10, "clash"), (19, "unsaved")])
    );
}

/// 20 MiB in all, where a buffer keeps 16 MiB in memory. Their names sort first, so they fill it first.
fn write_many_unsaved_files(project: &Project) {
    for number in 0..20 {
        let name = format!("bulk{number}");
        project.write(&name, filler(&name, MIB));
    }
}

#[test]
fn blame_reads_an_unsaved_file_among_many_others() {
    let project = Project::new();
    project.write(".gitattributes", "converted text eol=crlf\n");
    saved_session(&project);
    edit_without_saving(&project);
    project.write("converted", "one\r\ntwo\r\n");
    write_many_unsaved_files(&project);
    let before = Stored::of(&project);

    let lines = project.json("blame file");
    assert_eq!(lines[1]["checkpoint"], "s@2");
    assert_eq!(lines[18]["text"], "unsaved");
    assert_eq!(lines[18]["origin"], "unsaved");
    // Git would store other bytes for this one than are on disk.
    let lines = project.json("blame converted");
    assert_eq!(column(&lines, "text"), ["one", "two"]);
    assert_eq!(column(&lines, "origin"), ["unsaved", "unsaved"]);
    assert_eq!(Stored::of(&project), before);
}
