//! `browse`, in a real terminal.

use serde_json::json;

use crate::support::*;
use crate::terminal::Terminal;

const SMALL: [u16; 2] = [80, 24];

/// Thirty lines, with other words in the place of some.
fn poem(replaced: &[(usize, &str)]) -> String {
    let mut lines: Vec<String> = (1..=30).map(|number| format!("line {number}\n")).collect();
    for (number, text) in replaced {
        lines[number - 1] = format!("{text}\n");
    }
    lines.concat()
}

fn turn(agent: &StandInAgent, prompt: &str, path: &str, content: &str) {
    agent.prompt(prompt);
    agent.0.write(path, content);
    agent.hook("PostToolUse");
    agent.answer();
}

/// The newest turn changes two places of `poem.txt`.
fn with_three_turns() -> StandInAgent {
    let agent = StandInAgent(Project::new().session(""));
    turn(&agent, "write a poem", "poem.txt", &poem(&[]));
    turn(
        &agent,
        "add some code",
        "code.rs",
        "fn walrus() -> u8 { 1 } // tusks\n",
    );
    turn(
        &agent,
        "improve both ends",
        "poem.txt",
        &poem(&[(2, "apple"), (28, "cherry")]),
    );
    agent
}

fn browsing(p: &Project) -> Terminal {
    let terminal = Terminal::of_size(p, "sh", SMALL);
    terminal.press(&[
        "stty -g >../before; git checkpoint browse; echo ended $?; stty -g >../after",
        "Enter",
    ]);
    terminal.shows("Sessions");
    terminal
}

/// Waits for the plan, which must have `part`, and carries it out.
fn confirm(terminal: &Terminal, part: &str) {
    has(&terminal.shows("Enter do it"), part);
    terminal.press(&["Enter"]).shows("Done: ");
}

fn is_as_it_was_found(terminal: &Terminal, p: &Project) {
    terminal.hides("Sessions");
    eventually("the shell", || {
        p.exists("../after") && !p.read("../after").is_empty()
    });
    assert_eq!(p.read("../after"), p.read("../before"));
    let modes = terminal.tmux(&[
        "display",
        "-p",
        "#{alternate_on} #{mouse_any_flag} #{cursor_flag}",
    ]);
    assert_eq!(modes.trim(), "0 0 1");
}

#[test]
fn it_shows_the_diff_conversation_and_files_of_the_selected_turn() {
    let agent = with_three_turns();
    let terminal = browsing(&agent.0);
    let screen = terminal.shows("+ apple");
    for part in [
        "t3 improve both ends",
        "t1 write a poem",
        "- line 2",
        "r restore",
        "? keys",
    ] {
        has(&screen, part);
    }
    terminal.press(&["j"]).shows("fn walrus");
    terminal.press(&["c"]).shows("Done");
    terminal.press(&["f"]).shows("A code.rs");
    let help = terminal.press(&["?"]).shows("resume from here in an agent");
    lacks(&help, "more below");
    terminal.press(&["q"]).hides("Keys");
    terminal.press(&["q"]).shows("ended 0");
    is_as_it_was_found(&terminal, &agent.0);
}

#[test]
fn the_terminal_is_given_back_after_ctrl_c_and_after_a_signal() {
    let agent = with_three_turns();
    let p = &agent.0;
    let terminal = browsing(p);
    terminal.press(&["/", "a", "C-c"]);
    is_as_it_was_found(&terminal, p);
    drop(terminal);

    let p = with_three_turns().0;
    let terminal = Terminal::of_size(&p, "sh", SMALL);
    let line = "stty -g >../before; sh -c 'echo $$ >../pid; exec git-checkpoint browse'; stty -g >../after";
    terminal.press(&[line, "Enter"]).shows("+ apple");
    p.sh("kill -TERM $(cat ../pid)");
    is_as_it_was_found(&terminal, &p);
}

#[test]
fn each_action_shows_its_plan_and_can_be_undone() {
    let agent = with_three_turns();
    let p = &agent.0;
    let start = p.write("unsaved", "mine").files();
    let terminal = browsing(p);
    terminal.shows("+ apple");
    terminal.press(&["j", "j"]).shows("+ line 1");
    has(
        &terminal.press(&["r"]).shows("Enter do it"),
        "removed  code.rs",
    );
    terminal.press(&["Escape"]).hides("Enter do it");
    assert_eq!(p.files(), start);

    confirm(terminal.press(&["r"]), "modified poem.txt");
    assert_eq!(p.read("poem.txt"), poem(&[]));
    terminal.shows("claude --resume");
    confirm(terminal.press(&["Enter", "u"]), "added    unsaved");
    assert_eq!(p.files(), start);

    terminal.press(&["/", "some code"]).shows("1 of 1 ┛");
    terminal.shows("fn walrus");
    terminal.press(&["Enter"]).shows("Turns of");
    terminal.shows("fn walrus");
    confirm(terminal.press(&["v"]), "removed  code.rs");
    assert!(!p.exists("code.rs") && p.exists("unsaved"));
    confirm(terminal.press(&["u"]), "added    code.rs");
    confirm(terminal.press(&["U"]), "removed  code.rs");
    has(
        &terminal.press(&["q"]).shows("ended 0"),
        "To continue in claude-code",
    );
}

#[test]
fn one_hunk_or_one_file_goes_back_and_the_rest_stays() {
    let agent = with_three_turns();
    let p = &agent.0;
    let later = poem(&[(2, "apple"), (15, "mine"), (28, "cherry")]);
    p.write("poem.txt", &later);
    let terminal = browsing(p);
    terminal.shows("+ apple");
    terminal.press(&["n", "v"]).shows("this hunk, at line 28");
    confirm(terminal.press(&["h"]), "+ line 28");
    assert_eq!(p.read("poem.txt"), poem(&[(2, "apple"), (15, "mine")]));
    // The cursor stays on the turn, so that its other hunk can go too.
    terminal.shows("Revert a hunk of poem");
    confirm(terminal.press(&["p", "v", "h"]), "+ line 2");
    assert_eq!(p.read("poem.txt"), poem(&[(15, "mine")]));
    for _ in 0..2 {
        confirm(terminal.press(&["u"]), "modified poem.txt");
    }
    assert_eq!(p.read("poem.txt"), later);

    p.write("poem.txt", poem(&[(2, "pear"), (15, "mine"), (28, "plum")]));
    terminal.press(&["/", "both ends"]).shows("1 of 1 ┛");
    terminal.shows("+ apple");
    terminal
        .press(&["Tab", "v", "h"])
        .shows("later changes conflict");
    confirm(terminal.press(&["Enter", "r", "h"]), "+ apple");
    assert_eq!(
        p.read("poem.txt"),
        poem(&[(2, "apple"), (15, "mine"), (28, "plum")])
    );
    p.write("code.rs", "edited");
    confirm(terminal.press(&["r", "f"]), "modified poem.txt");
    assert_eq!(p.read("poem.txt"), poem(&[(2, "apple"), (28, "cherry")]));
    assert_eq!(p.read("code.rs"), "edited");
}

#[test]
fn a_plan_that_has_changed_is_shown_again() {
    let agent = with_three_turns();
    let p = &agent.0;
    let terminal = browsing(p);
    terminal.shows("+ apple");
    terminal.press(&["j", "r"]).shows("Enter do it");
    for number in 0..40 {
        p.write(format!("more/{number}"), "new");
    }
    p.write("meanwhile", "new");
    has(
        &terminal.press(&["Enter"]).shows("has changed meanwhile"),
        "removed  meanwhile",
    );
    terminal.shows("more below");
    terminal.press(&["G"]).shows("'u' brings it back");
    assert!(p.exists("meanwhile"));
}

#[test]
fn it_compares_two_points_or_one_with_the_files() {
    let agent = with_three_turns();
    agent.0.write("a.txt", "by hand\n");
    let terminal = browsing(&agent.0);
    terminal.shows("+ apple");
    terminal.press(&["w"]).shows("+ by hand");
    has(
        &terminal.press(&["Enter", "v"]).shows("this hunk"),
        "not what is shown",
    );
    terminal.press(&["q", "h"]).hides("this hunk");
    let screen = terminal
        .press(&["j", "j", "m", "g", "f"])
        .shows("M poem.txt");
    has(&screen, "A code.rs");
    has(&screen, "From claude-aaaaaaaa@3 to here");
}

#[test]
fn a_search_finds_an_answer_in_another_session_as_it_is_typed() {
    let agent = with_three_turns();
    let talk = json!([
        {"role": "user", "content": "what swims?"},
        {"role": "assistant", "content": "A narwhal does."},
    ]);
    agent.0.session("other").save(talk.to_string());
    agent.turn("and on");
    let terminal = browsing(&agent.0);
    terminal.press(&["/", "narw"]).shows("1 of 1 ┛");
    terminal.press(&["x"]).shows("Nothing matches");
    terminal.press(&["BSpace"]).shows("1 of 1 ┛");
    terminal.press(&["Enter"]).shows("Turns of other");
    terminal.press(&["c"]).shows("A narwhal does.");
}

#[test]
fn a_fork_can_be_taken_back_and_a_resume_prints_its_command() {
    let agent = with_three_turns();
    let p = &agent.0;
    let terminal = browsing(p);
    terminal.shows("+ apple");
    confirm(
        terminal.press(&["F", "second-try", "Enter"]),
        "as second-try",
    );
    assert_eq!(p.json("status")["session"], "second-try");
    confirm(terminal.press(&["u"]), "Take back the fork");
    assert_eq!(column(&p.json("sessions"), "name"), ["claude-aaaaaaaa"]);
    assert_eq!(p.json("status")["session"], "claude-aaaaaaaa");

    terminal.press(&["j", "a"]).shows("2  codex");
    has(
        &terminal.press(&["2"]).shows("Enter do it"),
        "modified poem.txt",
    );
    terminal.press(&["Enter"]).shows("codex resume");
    assert_eq!(p.read("poem.txt"), poem(&[]));
    is_as_it_was_found(&terminal, p);
}

#[test]
fn it_follows_a_running_agent_from_an_empty_repository_on() {
    let agent = StandInAgent(Project::new().session(""));
    let terminal = browsing(&agent.0);
    terminal.shows("No checkpoints yet");
    agent.prompt("work for a while");
    agent.shell("echo first >one");
    has(&terminal.shows("+ first"), "work for a while");
    agent.shell("echo second >two");
    has(&terminal.shows("+ second"), "+ first");
    terminal.shows("live");
}

#[test]
fn it_takes_the_mouse_and_any_size() {
    let agent = with_three_turns();
    let terminal = browsing(&agent.0);
    let screen = terminal.shows("+ apple");
    let row = screen
        .lines()
        .position(|line| line.contains("t2 add some code"))
        .unwrap()
        + 1;
    let mouse = |button: u8| terminal.press(&["-l", &format!("\x1b[<{button};8;{row}M")]);
    mouse(0).shows("fn walrus");
    mouse(65).shows("+ line 1");

    for [columns, rows] in [["1", "1"], ["12", "4"], ["40", "10"], ["200", "50"]] {
        terminal.tmux(&["resize-window", "-x", columns, "-y", rows]);
        terminal.press(&["?", "q", "Tab", "c", "Tab", "d", "Tab"]);
    }
    has(&terminal.shows("+ line 30"), "claude-code");
}

#[test]
fn stored_text_stays_text_and_no_color_is_obeyed() {
    let agent = StandInAgent(Project::new().session(""));
    let evil = "\x1b]2;pwned\x07\x1b[41mred";
    turn(
        &agent,
        evil,
        &format!("{evil}.rs"),
        &format!("fn walrus() {{}} {evil}\n"),
    );
    for (p, has_colour) in [
        (agent.0.clone(), true),
        (agent.0.env("NO_COLOR", "1"), false),
    ] {
        let terminal = browsing(&p);
        terminal.shows("{} \\x1b]2;pwned");
        let coloured = || terminal.tmux(&["capture-pane", "-p", "-e"]);
        if has_colour {
            eventually("the syntax colours", || coloured().contains("38;5;5m"));
        } else {
            lacks(&coloured(), "38;5;");
        }
        terminal.press(&["c"]).shows("Agent");
        lacks(&coloured(), "[41m\x1b");
        lacks(&terminal.tmux(&["display", "-p", "#{pane_title}"]), "pwned");
    }
}

#[test]
fn restore_opens_it_to_choose_and_keeps_its_options() {
    let agent = with_three_turns();
    let p = &agent.0;
    let terminal = Terminal::of_size(p, "sh", SMALL);
    terminal
        .press(&[
            "git checkpoint restore -i --json >../out; echo ended $?",
            "Enter",
        ])
        .shows("+ apple");
    terminal.press(&["q"]).shows("ended 1");
    has(&p.read("../out"), "interrupted");

    terminal
        .press(&["git checkpoint restore -i -- poem.txt", "Enter"])
        .shows("+ apple");
    lacks(
        &terminal.press(&["j", "j", "Enter"]).shows("Enter do it"),
        "removed  code.rs",
    );
    terminal
        .press(&["Enter"])
        .shows("Restored claude-aaaaaaaa@3");
    assert_eq!(p.read("poem.txt"), poem(&[]));
    assert!(p.exists("code.rs"));
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    let ran = Project::new().run("browse");
    assert_eq!(ran.code, 2);
    has(&ran.err, "git checkpoint list");
}
