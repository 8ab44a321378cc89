//! A line leads to no turn that cannot have written it, and keeps the one that did.

use serde_json::Value;

use crate::support::*;

const WALRUS: &str = "let walrus = find_the_walrus_on_the_ice_floe();\n";
const HERD: &str = "let herd = count_the_animals(on_the_ice_floe);\nreport_to_the_station(herd, the_weather_today);\n";

fn turn(p: &Project, prompt: &str, text: &str) {
    let agent = StandInAgent(p.clone());
    agent.prompt(prompt);
    p.write("code.rs", text);
    agent.hook("PostToolUse");
    agent.answer();
}

fn prompt_of_first_line(p: &Project, options: &str) -> Value {
    p.json(&format!("blame code.rs {options}"))[0]["prompt"].clone()
}

fn minutes_on(p: &Project, minutes: u32) -> Project {
    p.env("GIT_CHECKPOINT_CLOCK_SHIFT", &(minutes * 60).to_string())
}

#[test]
fn a_later_turn_on_another_branch_does_not_take_a_persons_line() {
    let p = Project::new();
    p.git("switch -qc by-hand");
    p.write("code.rs", WALRUS).commit();
    p.git("switch -q main");
    p.write("a.txt", "moved on").commit();
    turn(&minutes_on(&p, 5), "later", &format!("{WALRUS}{HERD}"));
    assert_eq!(prompt_of_first_line(&p, "--at by-hand"), Value::Null);
}

#[test]
fn a_turn_whose_clock_was_ahead_keeps_its_line() {
    let p = Project::new();
    turn(&minutes_on(&p, 5), "ahead", WALRUS);
    p.commit();
    assert_eq!(prompt_of_first_line(&p, "--at HEAD"), "ahead");
}

#[test]
fn a_person_who_indents_a_line_back_has_it() {
    let p = Project::new();
    turn(&p, "first", &format!("{WALRUS}{HERD}"));
    p.commit();
    p.write("code.rs", format!("  {WALRUS}{HERD}")).commit();
    p.write("code.rs", format!("{WALRUS}{HERD}end\n")).commit();
    assert_eq!(prompt_of_first_line(&p, ""), Value::Null);
    assert_eq!(prompt_of_first_line(&p, "-w"), "first");
}

#[test]
fn a_short_line_keeps_its_turn_when_its_neighbours_are_reformatted() {
    let p = Project::new();
    turn(&p, "first", &format!("fn a() {{\n    {WALRUS}}}\n"));
    p.write("code.rs", format!("fn a() {{\n\t{WALRUS}}}\n"))
        .commit();
    assert_eq!(prompt_of_first_line(&p, ""), "first");
}

#[test]
fn a_checkpoint_does_not_take_the_lines_of_dropped_ones() {
    let p = Project::new();
    p.write("code.rs", WALRUS).ok("create -m first");
    p.write("a.txt", "edited").ok("create -m second");
    p.commit().ok("prune --keep 1");
    assert_eq!(p.json("blame code.rs")[0]["writer"], "unknown");
}
