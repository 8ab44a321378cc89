//! `export --write-notes`.

use super::{BY_HAND, PRINTER, feature};
use crate::support::*;

fn outcomes(p: &Project, revisions: &str) -> Vec<String> {
    let report = p.json(&format!("export {revisions} --write-notes"));
    column(&report["commits"], "outcome")
}

#[test]
fn notes_are_written_once_and_git_reads_them() {
    let p = feature();
    p.write("hand.rs", BY_HAND).commit();
    p.git("notes --ref=ai add -m Elsewhere main");
    assert_eq!(
        outcomes(&p, "main..HEAD"),
        ["written", "written", "no_agent_lines"]
    );
    let note = p.ok("export HEAD^ --format git-ai");
    assert_eq!(p.git("notes --ref=ai show HEAD^").trim(), note.trim());
    assert_eq!(p.git("notes --ref=ai show main").trim(), "Elsewhere");
    p.fsck();

    // Git lays the tree out afresh when it adds a note.
    p.git("notes --ref=ai add -f -m Again main");
    let before = p.git("rev-parse refs/notes/ai");
    has(
        &p.ok("export main..HEAD --format git-ai --write-notes"),
        "Wrote 0 notes",
    );
    assert_eq!(outcomes(&p, "main..HEAD^"), ["unchanged", "unchanged"]);
    assert_eq!(p.git("rev-parse refs/notes/ai"), before);
}

#[test]
fn a_note_that_something_else_wrote_or_changed_is_kept() {
    let p = feature();
    let ours = p.ok("export HEAD^ --format git-ai");
    let of_git_ai = "---\n{\"schema_version\": \"authorship/3.0.0\", \"base_commit_sha\": \"\", \"prompts\": {}}\n";
    for foreign in [
        of_git_ai,
        &ours.replace(" 1-4", " 1-3"),
        &format!("{ours}\nMore\n"),
    ] {
        p.git_with("notes --ref=ai add -f -F - HEAD^", foreign);
        assert_eq!(outcomes(&p, "main..HEAD")[0], "kept_foreign");
        assert_eq!(p.git("notes --ref=ai show HEAD^").trim(), foreign.trim());
    }
    has(&p.git("notes --ref=ai show HEAD"), "my print.py");
}

#[test]
fn our_note_is_replaced_when_git_has_copied_it_to_an_amended_commit() {
    let p = feature();
    p.git("config notes.rewriteRef refs/notes/ai");
    assert_eq!(outcomes(&p, "HEAD"), ["written"]);
    p.write(
        "my print.py",
        format!("import a_module_typed_by_hand\n{PRINTER}"),
    );
    p.git("commit -qa --amend --no-edit");
    has(&p.git("notes --ref=ai show HEAD"), " 1-2\n");
    assert_eq!(outcomes(&p, "HEAD"), ["written"]);
    let note = p.git("notes --ref=ai show HEAD");
    has(&note, " 2-3\n");
    lacks(&note, " 1-2\n");
}

#[test]
fn our_note_outlives_the_sessions_that_it_was_made_from() {
    let p = feature();
    assert_eq!(outcomes(&p, "HEAD"), ["written"]);
    p.sh("git for-each-ref --format='delete %(refname)' refs/checkpoints refs/notes/checkpoints | git update-ref --stdin");
    assert_eq!(outcomes(&p, "HEAD"), ["kept_fuller"]);
    has(&p.git("notes --ref=ai show HEAD"), "my print.py");
}

#[test]
fn only_git_ai_goes_into_notes() {
    let p = Project::new();
    has(
        &p.misused("export --write-notes --format html"),
        "only the format git-ai",
    );
    has(&p.misused("export --write-notes -o file"), "--output");
}
