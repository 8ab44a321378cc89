//! `diff` with git's revisions and options. Git is the judge.

use serde_json::json;

use crate::support::*;

/// `main` and `side` have parted, and `s@1` has uncommitted work on `side`.
fn project() -> Project {
    let p = Project::new();
    p.sh("seq 1 30 >long; seq 40 70 >old; echo 'a  b' >spaces");
    p.commit();
    p.sh("git branch side; echo main >a.txt; git commit -qam main; git switch -q side");
    p.sh("sed 's/^9$/nine words/' long >next; mv next long; mv old new; echo 71 >>new");
    p.sh("echo 'a b' >spaces; rm src/b.txt; echo added >added");
    p.commit();
    p.write("added", "again\n").ok("create");
    p
}

#[test]
fn each_option_gives_what_git_gives() {
    let p = project();
    let options = [
        "--name-only",
        "--name-only -z",
        "--name-status -M",
        "--name-status -M --diff-filter=R",
        "--numstat",
        "--numstat -z --no-renames",
        "--shortstat -w",
        "--raw",
        "--dirstat",
        "--compact-summary",
        "--summary",
        "--numstat -p",
        "-U0",
        "-U7 -W",
        "-w",
        "-b",
        "--word-diff",
        "--word-diff=porcelain",
        "--find-renames=100%",
        "-C --histogram",
        "-R",
        "-R --name-only --diff-filter=A",
        "--diff-filter=m",
        "-Snine",
        "-Gadd --no-prefix --full-index",
        "-w -- spaces long",
    ];
    for option in options {
        let line = format!("diff main side {option}");
        assert_eq!(p.ok(&line), p.try_git(&line).ok().out, "{option}");
    }
}

#[test]
fn revisions_and_ranges_mix_with_checkpoints() {
    let p = project();
    p.write("long", "unsaved\n").git("add long");
    let saved = "refs/checkpoints/s";
    let hash = p.git("rev-parse --short=10 main");
    let cases = [
        ("HEAD", "HEAD".to_owned()),
        ("HEAD^ HEAD", "HEAD^ HEAD".to_owned()),
        ("HEAD@{1} @", "HEAD@{1} @".to_owned()),
        ("main..side", "main..side".to_owned()),
        ("main...side", "main...side".to_owned()),
        ("main...", "main...".to_owned()),
        ("..main", "..main".to_owned()),
        ("--cached", "--cached".to_owned()),
        ("--staged main", "--staged main".to_owned()),
        (&format!("{hash} 1"), format!("main {saved}")),
        ("1..main", format!("{saved} main")),
        ("main...s@1", format!("main^ {saved}")),
    ];
    for (ours, gits) in cases {
        let expected = p.try_git(&format!("diff {gits}")).ok().out;
        assert!(!expected.is_empty(), "{gits}");
        assert_eq!(p.ok(&format!("diff {ours}")), expected, "{ours}");
    }
    has(&p.refused("diff nowhere"), "no such revision");
    has(&p.misused("diff main..side 1"), "both sides");
}

#[test]
fn a_checkpoints_name_wins_over_a_branchs() {
    let p = project();
    p.session("main").write("only", "here\n").ok("create");
    assert_eq!(p.json("diff main")["to"], "main@1");
    let report = p.json("diff heads/main side");
    assert_eq!(report["from"], p.git("rev-parse refs/heads/main"));
    has(&p.refused("diff 'main@{2001-01-01}'"), "as old as");
}

#[test]
fn the_exit_code_and_the_json_follow_the_options() {
    let p = project();
    let cases = [
        ("main side --quiet", 1),
        ("side side --quiet", 0),
        ("main side --quiet -- spaces", 1),
        ("main side --quiet -w -- spaces", 0),
        ("main side --quiet --diff-filter=T", 0),
        ("nowhere --quiet", 128),
    ];
    for (arguments, code) in cases {
        let ran = p.run(&format!("diff {arguments}"));
        assert_eq!((ran.code, ran.out.as_str()), (code, ""), "{arguments}");
    }
    let ran = p.run("diff 1 --exit-code");
    assert_eq!(ran.code, 1);
    has(&ran.out, "+again");

    let report = p.json("diff main side -R --diff-filter=A");
    assert_eq!(
        report["files"],
        json!([{"path": "src/b.txt", "status": "A"}])
    );
    assert_eq!(report["to"], p.git("rev-parse main"));
    has(report["patch"].as_str().unwrap(), "+b\n");
}
