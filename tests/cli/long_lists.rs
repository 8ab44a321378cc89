//! Notes stay small however many paths are held, omitted or rescued.

use crate::support::*;

const FILES: usize = 400;

fn many_paths(directory: &str) -> Vec<String> {
    let path = |number| format!("{directory}/{number:0>200}.png");
    (0..FILES).map(path).collect()
}

fn note_size(p: &Project) -> usize {
    p.note("s").to_string().len()
}

/// A restore has rolled back the rule that ignored many files in `src`.
fn with_many_held() -> Project {
    let p = Project::new();
    p.ok("create");
    for path in many_paths("src") {
        p.write(path, "private");
    }
    p.write(".gitignore", "*.png\n").ok("restore 1");
    p
}

#[test]
fn held_files_stay_held_after_a_rewrite_and_without_the_state_directory() {
    let p = with_many_held();
    p.write("a.txt", "2").ok("create");
    assert!(note_size(&p) < 20_000);
    p.ok("prune --keep 1");
    p.sh("git gc -q --prune=now; rm -r .git/checkpoint");
    let created = p.write("a.txt", "3").json("create");
    assert_eq!(column(&created["omitted"], "path"), many_paths("src"));
    assert_eq!(p.json("create")["created"], false);
    assert!(!p.stores("private"));
    p.ok("doctor");
}

#[test]
fn a_checkpoint_removes_none_of_the_many_that_it_omitted_even_if_the_list_is_lost() {
    let p = with_many_held();
    let list = p.note("s")["own"]["omitted"]["attachments"][0].clone();
    p.git("add -A");
    let before = p.files();
    p.write("a.txt", "2").ok("restore 3");
    assert_eq!(p.files(), before);

    let list = list.as_str().unwrap();
    p.git(&format!("notes --ref checkpoints/s remove {list}"));
    let ran = p.write("a.txt", "2").run("restore 3").ok();
    has(&ran.err, "no file is removed");
    assert_eq!(p.files(), before);
}

#[test]
fn many_rescued_files_come_back() {
    let p = Project::new();
    p.write(".gitignore", "*.png\n").ok("create");
    p.remove("a.txt");
    for path in many_paths("a.txt") {
        p.write(path, "");
    }
    let before = p.files();
    p.ok("restore 1");
    assert!(note_size(&p) < 20_000);
    let rescued = column(&p.json("show")["rescued"], "path");
    assert_eq!(rescued, many_paths("a.txt"));
    p.ok("undo");
    assert_eq!(p.files(), before);
}

#[test]
fn a_restore_whose_note_might_not_fit_is_refused_before_any_change() {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "2").ok("create");
    let mut note = p.note("s");
    note["padding"] = "x".repeat(25 << 20).into();
    p.set_note("s", note.to_string());
    has(&p.refused("restore 1"), "would be larger");
    assert_eq!(p.read("a.txt"), "2");
    assert!(!p.exists(".git/checkpoint/journal.json"));
}
