//! Work that is done while `bisect --in-place` has the working tree.

use super::edit;
use crate::support::*;

/// Bisects, and runs `meanwhile` during the first test. Returns what was said.
fn bisect_with(p: &Project, meanwhile: &str) -> Ran {
    let test =
        format!("[ -e ../done ] || {{ touch ../done; {meanwhile}; }}\ngrep -q 'version [12]' work");
    p.script("../test", &test);
    p.run("bisect --in-place -- ../test").ok()
}

fn four_versions() -> Project {
    let p = Project::new();
    edit(&p, 1..=4);
    p.session("")
}

#[test]
fn a_checkpoint_made_meanwhile_stays() {
    let p = four_versions();
    let ran = bisect_with(&p, "echo mine >notes; git checkpoint create --label mine");
    has(&ran.err, "that work is in bisect-");
    assert_eq!(p.json("status")["session"], "s");
    p.ok("restore mine -- notes");
    assert_eq!(p.read("notes"), "mine\n");
}

#[test]
fn files_made_or_edited_meanwhile_are_saved_and_the_user_is_told_where() {
    let p = four_versions();
    let said = bisect_with(&p, "echo mine >notes; echo edited >a.txt").err;
    let (_, rest) = said.split_once("that work is in ").unwrap();
    let (id, _) = rest.split_once(',').unwrap();
    p.ok(&format!("restore {id} -- notes a.txt"));
    assert_eq!(p.read("notes") + &p.read("a.txt"), "mine\nedited\n");
}

#[test]
fn a_session_that_is_written_and_pruned_meanwhile_does_not_spoil_the_search() {
    let p = Project::new();
    edit(&p, 0..=4);
    let meanwhile = "git checkpoint create --allow-empty --session s; git checkpoint delete s@1";
    let ran = bisect_with(&p.session(""), meanwhile);
    has(&ran.out, "s@4 is the first bad");
    has(&ran.err, "the session s made checkpoints during the search");
    lacks(&ran.err, "is missing");
    lacks(&p.git("for-each-ref"), "bisect");
}
