//! Bringing a turn's change into the files, the index or a commit.

use git_checkpoint::{Apply, Checkpoints, ErrorKind};
use serde_json::json;

use crate::api::with_scratch_home;
use crate::support::*;

/// An agent in a project that has committed `long`, with the lines 1 to 20.
fn agent() -> StandInAgent {
    let p = Project::new().session("");
    p.sh("seq 1 20 >long");
    p.commit();
    StandInAgent(p)
}

fn replace(from: &str, to: &str) -> String {
    format!("sed 's/^{from}$/{to}/' long >next; mv next long")
}

fn turn(agent: &StandInAgent, prompt: &str, script: &str) {
    agent.prompt(prompt);
    agent.shell(script);
    agent.answer();
}

/// The added and removed lines of the patch that git prints for `line`.
fn changed_lines(p: &Project, line: &str) -> Vec<String> {
    let patch = p.git(line);
    let is_change = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    patch.lines().filter(is_change).map(str::to_owned).collect()
}

/// HEAD, the index and what is on disk, without the times that the index file holds.
fn everything(p: &Project) -> String {
    p.sh(
        "git rev-parse -q --verify HEAD || true; git ls-files -s; git status --porcelain; git diff",
    )
}

/// Three turns in one file, between which the user stages one edit and leaves another unstaged.
fn mixed_work() -> StandInAgent {
    let agent = agent();
    let p = &agent.0;
    turn(&agent, "First", &replace("1", "one"));
    p.sh(&format!("{}; git add long", replace("5", "staged")));
    let script = format!("{}; echo new >new; rm a.txt", replace("10", "ten"));
    turn(&agent, "Second\n\nWith details", &script);
    turn(&agent, "Third", &replace("15", "fifteen"));
    p.sh(&replace("20", "unstaged"));
    agent
}

#[test]
fn one_turn_is_committed_out_of_the_present_work_and_undone() {
    let agent = mixed_work();
    let p = &agent.0;
    let files = p.files();
    let before = everything(p);
    let refs = p.git("for-each-ref");
    let preview = p.json("apply @t2 --commit --dry-run");
    assert_eq!(preview["committed"], json!(["a.txt", "long", "new"]));
    assert_eq!(p.git("for-each-ref"), refs);

    let report = p.json("apply @t2 --commit");
    assert_eq!(report["commit"], p.git("rev-parse HEAD"));
    assert_eq!(p.git("log -1 --format=%B"), "Second");
    assert_eq!(changed_lines(p, "show"), ["-a", "-10", "+ten", "+new"]);
    let staged = ["-1", "+one", "-5", "+staged"];
    assert_eq!(changed_lines(p, "diff --cached"), staged);
    assert!(p.files() == files);
    has(&p.refused("apply @t2 --commit"), "nothing to commit");

    let after = everything(p);
    for _ in 0..2 {
        p.ok("undo");
        assert_eq!(everything(p), before);
        p.ok("redo");
        assert_eq!(everything(p), after);
    }
    p.fsck();
}

#[test]
fn one_turn_is_staged_beside_what_is_staged() {
    let agent = mixed_work();
    let p = &agent.0;
    p.git("add -N new");
    let before = everything(p);
    has(&p.ok("apply @t2 --index"), "Staged:");
    assert_eq!(
        changed_lines(p, "diff"),
        ["-15", "+fifteen", "-20", "+unstaged"]
    );
    has(&p.ok("apply @t2 --index"), "Nothing is left");
    p.ok("undo");
    assert_eq!(everything(p), before);
}

#[test]
fn later_work_on_the_same_lines_stays_whether_or_not_it_is_staged() {
    for staging in ["true", "git add long"] {
        let agent = agent();
        let p = &agent.0;
        let both = format!("{}; {}", replace("3", "three"), replace("9", "nine"));
        turn(&agent, "First", &both);
        turn(&agent, "Second", &replace("three", "THREE"));
        p.sh(staging);
        let files = p.files();
        has(&p.run("apply @t1 --commit").ok().err, "changed again");
        assert_eq!(changed_lines(p, "show"), ["-3", "+three", "-9", "+nine"]);
        assert!(p.files() == files);
        p.ok("apply @t2 --commit");
        assert_eq!(p.git("status --porcelain"), "");
    }
}

#[test]
fn a_turn_is_committed_without_its_neighbour_but_not_without_what_it_builds_on() {
    let agent = agent();
    let p = &agent.0;
    turn(&agent, "First", "echo first >>long");
    turn(&agent, "Second", "echo second >>long");
    turn(&agent, "Third", &replace("first", "FIRST"));
    let before = everything(p);
    for line in ["apply @t3 --commit", "apply @t3 --index"] {
        has(&p.refused(line), "builds on uncommitted work");
    }
    assert_eq!(everything(p), before);
    p.ok("apply @t2 --commit");
    assert_eq!(changed_lines(p, "show"), ["+second"]);
    p.ok("undo");
    p.ok("apply @t1 @t2 @t3 --commit");
    assert_eq!(p.git("log -1 --format=%B"), "First\n\n- Second\n- Third");
    assert_eq!(p.git("status --porcelain"), "");
}

#[test]
fn a_fetched_turn_comes_without_the_other_work_of_its_session() {
    let agent = agent();
    let p = &agent.0;
    p.add_remote();
    turn(&agent, "First", &replace("1", "one"));
    agent.prompt("Second");
    agent.shell(&replace("10", "ten"));
    p.write("theirs", "by hand\n");
    agent.shell("echo true >tool; chmod +x tool; mv a.txt moved.txt");
    agent.answer();
    p.ok("push");
    let session = p.json("status")["session"].clone();
    let id = format!("origin/{}@t2", session.as_str().unwrap());

    let other = p.clone_as("other");
    other.sh(&replace("20", "mine"));
    let before = everything(&other);
    other.ok(&format!("apply {id}"));
    assert_eq!(
        changed_lines(&other, "diff long"),
        ["-10", "+ten", "-20", "+mine"]
    );
    assert!(!other.exists("theirs") && !other.exists("a.txt"));
    assert_eq!(other.git("diff --cached"), "");
    other.ok("undo");
    assert_eq!(everything(&other), before);

    other.ok(&format!("apply {id} --commit -m Subject -m Body"));
    assert_eq!(other.git("log -1 --format=%B"), "Subject\n\nBody");
    has(&other.git("ls-tree HEAD tool"), "100755");
    assert_eq!(other.git("status --porcelain"), " M long");
    other.ok("undo");
    assert_eq!(everything(&other), before);

    other.sh(&replace("10", "clash"));
    let before = everything(&other);
    for options in ["", " --index", " --commit"] {
        has(&other.refused(&format!("apply {id}{options}")), "long");
        assert_eq!(everything(&other), before);
    }
    assert_eq!(other.run(&format!("apply {id} --merge")).code, 1);
    has(&other.read("long"), "<<<<<<<");
    other.ok("undo");
    assert_eq!(everything(&other), before);
}

#[test]
fn a_stashed_turn_comes_back_at_the_paths_that_are_named() {
    let agent = mixed_work();
    let p = &agent.0;
    p.git("stash -q -u");
    p.ok("apply @t2 -- long");
    assert_eq!(changed_lines(p, "diff"), ["-10", "+ten"]);
    p.ok("apply @t1..@t3 --index");
    assert_eq!(p.git("status --porcelain"), "D  a.txt\nM  long\nA  new");
    has(&p.read("long"), "fifteen");
}

#[test]
fn a_failing_hook_leaves_head_and_the_index_alone() {
    let agent = mixed_work();
    let p = &agent.0;
    let hook = "echo sees $(git diff --cached --name-only); exit 1";
    p.script(".git/hooks/pre-commit", hook);
    let before = everything(p);
    let error = p.refused("apply @t2 --commit");
    has(&error, "sees a.txt long new");
    has(&error, "made no commit");
    assert_eq!(everything(p), before);
    p.ok("undo");
    assert_eq!(everything(p), before);
    p.ok("apply @t2 --commit --no-verify");
    assert_eq!(p.git("log -1 --format=%s"), "Second");
}

#[test]
fn hooks_may_change_the_commit_and_make_checkpoints() {
    let agent = agent();
    let p = &agent.0;
    turn(&agent, "First", "echo lower >new");
    p.remove("new");
    p.script(
        ".git/hooks/pre-commit",
        "tr a-z A-Z <new >next; mv next new; git add new",
    );
    p.script(".git/hooks/commit-msg", "echo Checked >>\"$1\"");
    p.script(".git/hooks/post-commit", "git checkpoint create");
    let before = everything(p);
    has(&p.run("apply @t1 --commit").ok().err, "a hook has changed");
    assert_eq!(changed_lines(p, "show"), ["+LOWER"]);
    has(&p.git("log -1 --format=%B"), "Checked");
    assert_eq!(p.git("status --porcelain"), "");
    p.ok("undo");
    assert_eq!(everything(p), before);
}

#[test]
fn the_commit_is_signed_as_the_user_has_configured() {
    let agent = mixed_work();
    let p = &agent.0;
    let signer = r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo stand-in signature";
    p.script(".git/signer", signer);
    p.git("config gpg.program .git/signer");
    p.git("config commit.gpgSign true");
    p.ok("apply @t3 --commit");
    has(&p.git("cat-file commit HEAD"), "gpgsig stand-in signature");
}

#[test]
fn a_pushed_commit_is_undone_only_by_force() {
    let agent = mixed_work();
    let p = &agent.0;
    p.add_remote();
    let before = everything(p);
    p.ok("apply @t3 --commit");
    p.git("push -q");
    has(&p.refused("undo"), "has been pushed");
    p.ok("undo --force");
    assert_eq!(everything(p), before);
}

#[test]
fn a_turn_can_be_the_first_commit() {
    let agent = StandInAgent(Project::unborn("").session(""));
    let p = &agent.0;
    p.write("mine", "mine\n");
    turn(&agent, "First", "touch empty; echo one >one");
    turn(&agent, "Second", "echo two >two");
    p.git("add -N empty");
    p.git("add mine");
    let before = everything(p);
    p.ok("apply @t1 --commit");
    assert_eq!(p.git("ls-tree --name-only HEAD"), "empty\none");
    assert_eq!(p.git("status --porcelain"), "A  mine\n?? two");
    p.ok("undo");
    assert_eq!(everything(p), before);
}

#[test]
fn a_merge_in_progress_is_never_concluded() {
    let agent = agent();
    let p = &agent.0;
    turn(&agent, "First", "echo new >new");
    p.remove("new");
    p.sh("git switch -qc side; echo side >a.txt; git commit -qam side; git switch -q main");
    p.git("merge -q --no-ff --no-commit side");
    let before = everything(p);
    for options in ["", " --index", " --commit", " --commit --force"] {
        let error = p.refused(&format!("apply @t1{options}"));
        has(&error, "merge is in progress");
        assert_eq!(everything(p), before);
    }
    p.ok("apply @t1 --force");
    assert!(p.exists("new") && p.exists(".git/MERGE_HEAD"));
}

#[test]
fn a_file_that_the_turn_could_not_save_is_named_and_not_deleted() {
    let p = Project::new();
    p.git("config checkpoint.maxFileSize 1k");
    p.write("always", "x".repeat(2000))
        .write("grows", "x")
        .ok("create");
    p.write("grows", "x".repeat(2000)).write("new", "new\n");
    p.ok("create");
    let report = p.json("apply 2 --commit");
    assert_eq!(report["committed"], json!(["new"]));
    assert_eq!(column(&report["left"], "path"), ["grows"]);
    assert_eq!(p.read("grows").len(), 2000);
}

#[test]
fn a_file_that_a_later_turn_deleted_stays_deleted() {
    let agent = agent();
    let p = &agent.0;
    turn(&agent, "First", "echo more >>long; echo new >new");
    turn(&agent, "Second", "rm long new");
    p.ok("apply @t1 --commit");
    assert_eq!(changed_lines(p, "show"), ["+more", "+new"]);
    assert_eq!(p.git("status --porcelain"), " D long\n D new");
}

#[test]
fn a_path_outside_a_sparse_checkout_is_named_or_goes_into_the_commit() {
    let p = Project::new();
    p.write("src/b.txt", "2\n").ok("create");
    p.git("stash -q");
    p.git("sparse-checkout set elsewhere");
    assert_eq!(column(&p.json("apply 1")["left"], "path"), ["src/b.txt"]);
    p.ok("apply 1 --commit");
    assert_eq!(changed_lines(&p, "show"), ["-b", "+2"]);
    assert_eq!(p.git("status --porcelain"), "");
    assert!(!p.exists("src"));
}

#[test]
fn options_that_cannot_be_combined_are_refused() {
    let p = Project::new();
    p.write("a.txt", "2\n").ok("create");
    has(&p.misused("apply 1 -m text"), "--commit");
    has(&p.misused("apply 1 --commit -m ' '"), "empty");
    has(&p.misused("apply 1 --index --merge"), "conflict markers");
    has(&p.refused("apply 7"), "no checkpoint 7");
}

#[test]
fn an_embedding_program_can_commit_a_checkpoint() {
    with_scratch_home(|| {
        let p = Project::new();
        p.git("config user.name Somebody");
        p.git("config user.email somebody@example.com");
        p.write("one", "1\n").ok("create");
        p.write("two", "2\n").ok("create");
        p.write("one", "changed\n").ok("create");
        let checkpoints = Checkpoints::open(&p.dir).unwrap().session("s");
        let conflict = checkpoints.apply(Apply::new("3").index()).unwrap_err();
        assert_eq!(conflict.kind(), ErrorKind::Conflict);
        let options = Apply::new("2").commit().message("Two");
        let applied = checkpoints.apply(options).unwrap();
        assert_eq!(applied.commit, Some(p.git("rev-parse HEAD")));
        assert_eq!(p.git("status --porcelain"), "?? one");
    });
}

#[test]
fn a_path_that_matches_nothing_is_refused() {
    let agent = mixed_work();
    for paths in ["nope", "long nope"] {
        let refusal = agent.0.refused(&format!("apply @t2 -- {paths}"));
        has(&refusal, "'nope' matches no file");
    }
    agent.0.ok("apply @t2 -- a.txt src");
}

#[test]
fn a_turn_that_adds_nothing_to_the_commit_is_not_in_its_message() {
    let agent = mixed_work();
    let p = &agent.0;
    p.ok("apply @t1 --commit");
    assert_eq!(p.json("apply @t1 @t3 --commit -n")["message"], "Third");
    assert_eq!(
        p.json("apply @t3 @t2 --commit -n -- new")["message"],
        "Second"
    );
}
