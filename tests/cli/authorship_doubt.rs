//! `blame`, `why` and the exports name no writer who did not write the line.

use serde_json::{Value, json};

use crate::support::*;

const START: &str = "1\n2\n3\n4\n5\n6\n";
const BOBS: &str = "let walrus = find_the_walrus_on_the_ice_floe();";
const AGENTS: &str = "report_to_the_station(herd, the_weather_today);";

fn agent() -> StandInAgent {
    let p = Project::new().session("");
    p.write("f", START).commit();
    StandInAgent(p)
}

fn turn(agent: &StandInAgent, prompt: &str, script: &str) {
    agent.prompt(prompt);
    agent.shell(script);
    agent.answer();
}

fn blamed(p: &Project, text: &str) -> Value {
    let lines = p.json("blame f");
    let mut lines = lines.as_array().unwrap().iter();
    lines.find(|line| line["text"] == text).unwrap().clone()
}

/// Bob has committed a line on `other`, and `main` has changed the same file since.
fn with_bobs_branch() -> StandInAgent {
    let agent = agent();
    agent.0.sh(&format!(
        "git switch -qc other; echo '{BOBS}' >>f; git commit -qam bob --author 'Bob <bob@example.com>'
        git switch -q main; sed -i 1d f; git commit -qam main"
    ));
    agent
}

#[test]
fn what_an_agent_has_git_bring_in_stays_a_persons() {
    let scripts = [
        "git cherry-pick other",
        "git cherry-pick -n other",
        "git merge --squash other",
        "git checkout other -- f",
        "git restore --source other f",
        "git show other:f >f",
        "sh ../pick",
    ];
    for script in scripts {
        println!("{script}");
        let agent = with_bobs_branch();
        let p = &agent.0;
        p.write("../pick", "git cherry-pick -n other");
        turn(&agent, "Bring it", script);
        assert_eq!(blamed(p, BOBS)["prompt"], Value::Null);
        p.sh("git commit -qam brought || true; git branch -qD other; rm -r .git/checkpoint/authorship");
        assert_eq!(blamed(p, BOBS)["writer"], "commit");
        assert_eq!(p.json("why HEAD"), json!([]));
        lacks(&p.ok("export HEAD --format agent-trace"), "\"ai\"");
    }
}

#[test]
fn a_line_that_git_brought_from_a_branch_that_is_not_here_is_unknown() {
    let agent = with_bobs_branch();
    let p = &agent.0;
    p.add_remote();
    turn(&agent, "Bring it", "git merge --squash other");
    p.commit().git("push -q");
    p.ok("push");
    assert_eq!(blamed(&p.clone_as("mate"), BOBS)["writer"], "unknown");
}

#[test]
fn a_picked_line_keeps_the_turn_that_wrote_it_and_a_new_one_gets_its_own() {
    let agent = agent();
    let p = &agent.0;
    p.git("switch -qc other");
    turn(
        &agent,
        "Write it",
        &format!("echo '{BOBS}' >>f; git commit -qam work"),
    );
    p.sh("git switch -q main; sed -i 1d f; git commit -qam main");
    turn(&agent, "Pick it", "git cherry-pick other");
    turn(
        &agent,
        "Add more",
        &format!("echo '{AGENTS}' >>f; git add f"),
    );
    assert_eq!(blamed(p, BOBS)["prompt"], "Write it");
    assert_eq!(blamed(p, AGENTS)["prompt"], "Add more");
}

#[test]
fn a_hand_edit_stays_one_when_an_agent_pops_it() {
    let agent = agent();
    let p = &agent.0;
    turn(&agent, "Look", "true");
    p.sh(&format!("echo '{BOBS}' >>f"));
    turn(&agent, "Stash", "git stash");
    turn(&agent, "Pop", "git stash pop");
    has(&p.ok("blame f -L 7"), "(edited between turns)");

    // No checkpoint sees this one before it is stashed.
    p.commit().sh("echo x >>f; git stash -q");
    turn(&agent, "Pop again", "git stash pop");
    has(&p.ok("blame f -L 8"), "(not committed)");
}

#[test]
fn lines_that_dropped_turns_may_have_written_are_unknown() {
    let afterwards = [
        "true",
        "git reset -q --soft HEAD~; git commit -qm squashed --date 2099-01-01T00:00:00Z",
    ];
    for script in afterwards {
        let p = Project::new().session("");
        p.write("f", START);
        p.env("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
            .env("GIT_AUTHOR_DATE", "2001-01-01T00:00:00Z")
            .commit();
        let agent = StandInAgent(p.clone());
        turn(&agent, "Write it", &format!("echo '{AGENTS}' >>f"));
        p.commit();
        turn(&agent, "Go on", "echo more >>a.txt");
        p.ok("prune --keep 1");
        p.sh(script);
        assert_eq!(blamed(&p, AGENTS)["writer"], "unknown");
        assert_eq!(blamed(&p, "1")["writer"], "commit");
        has(&p.ok("blame a.txt"), "turn 2: Go on");
        lacks(&p.ok("why HEAD"), "By hand");
        lacks(&p.ok("export HEAD --format agent-trace"), "\"human\"");
    }
}

#[test]
fn a_dropped_turn_on_another_branch_is_unknown_too() {
    let agent = agent();
    let p = &agent.0;
    p.git("switch -qc other");
    turn(&agent, "Write it", &format!("echo '{AGENTS}' >>f"));
    p.commit().git("switch -q main");
    turn(&agent, "Go on", "echo more >>a.txt");
    p.ok("prune --keep 1");
    lacks(&p.ok("why other"), "By hand");
}

#[test]
fn a_short_piece_of_a_file_that_a_person_has_split_is_unknown() {
    let agent = agent();
    let p = &agent.0;
    let long = "this_is_a_long_line_of_the_big_file";
    let script = format!("echo '{BOBS}' >big; seq -f '{long}%g' 20 >>big");
    turn(&agent, "Write it", &script);
    p.commit();
    p.sh("(head -n 1 big; echo new; sed -n 5,7p big) >part; rm big");
    turn(&agent, "Look", "true");
    let writers = column(&p.commit().json("blame part"), "writer");
    assert_eq!(writers, ["unknown", "commit", "agent", "agent", "agent"]);
}

#[test]
fn with_no_sessions_why_does_not_say_by_hand() {
    let p = agent().0;
    has(&p.ok("why HEAD"), "Unknown: 6 lines");
    has(&p.ok("why f:1"), "Unknown: 1 line");
    assert_eq!(blamed(&p, "1")["writer"], "commit");
}

#[test]
fn what_is_no_line_or_commit_gets_a_next_step_that_works() {
    let agent = agent();
    let p = &agent.0;
    turn(&agent, "Write it", "echo more >>f");
    has(
        &p.refused("why nope:1"),
        "'git checkpoint blame PATH --at ID'",
    );
    has(&p.refused("why HEAD..main"), "no commits in 'HEAD..main'");
    has(
        &p.misused("why claude-aaaaaaaa@2"),
        "checkpoint show claude-aaaaaaaa@2",
    );
    has(&p.refused("blame ."), "directory, not a file");
    has(&p.refused("blame src"), "'src' is a directory");
}
