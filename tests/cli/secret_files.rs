//! The text of `.env` and the like in conversations. The recordings are of the real agents, with a scripted model.

use serde_json::{Value, json};

use crate::support::*;

const MASK: &str = "[REDACTED:secret-file]";

/// The values that the recorded agents read, were given with `@`, and wrote.
const VALUES: [&str; 8] = [
    "walrus", "narwhal", "=3000", "manatee", "dugong", "beluga", "orca", "porpoise",
];

const TRANSCRIPTS: [&str; 4] = [
    "claude-code/secret-files.jsonl",
    "codex/secret-files.jsonl",
    "codex/secret-files-plain-tools.jsonl",
    "gemini-cli/secret-files.jsonl",
];
const EXPORT: &str = "opencode/secret-files.json";

/// A recording, as if it had been made in `p`.
pub fn recording(p: &Project, name: &str) -> String {
    fixture_text(&format!("agents/{name}")).replace("/home/dev/project", p.dir.to_str().unwrap())
}

#[track_caller]
fn assert_masked(p: &Project, name: &str) {
    let objects = p.git("cat-file --batch-all-objects --batch");
    for value in VALUES {
        assert!(!objects.contains(value), "{name} has {value}");
    }
    let stored = p.ok("show --conversation");
    assert!(!stored.contains(&format!("KIND={MASK}")), "{name}");
    for kept in [
        &format!("CUSTOMER={MASK}"),
        &format!("OWNER={MASK}"),
        "MODE=plainly",
    ] {
        assert!(stored.contains(kept), "{name} lacks {kept}");
    }
}

#[test]
fn no_copy_of_a_value_is_stored_whichever_records_each_checkpoint_sees() {
    for name in TRANSCRIPTS {
        let p = Project::new();
        let text = recording(&p, name);
        let mut so_far = String::new();
        for line in text.split_inclusive('\n') {
            so_far.push_str(line);
            p.save(&so_far);
        }
        assert_masked(&p, name);

        let at_once = p.session("at-once");
        assert!(at_once.save(&text)["redacted"].as_u64().unwrap() > 0);
        assert_eq!(
            at_once.ok("show --conversation"),
            p.ok("show --conversation"),
            "{name}"
        );
    }
}

#[test]
fn an_export_of_opencode_is_masked_as_it_grows() {
    let p = Project::new();
    let whole: Value = serde_json::from_str(&recording(&p, EXPORT)).unwrap();
    for count in 1..=whole["messages"].as_array().unwrap().len() {
        let mut export = whole.clone();
        export["messages"].as_array_mut().unwrap().truncate(count);
        p.save(format!("{export:#}"));
    }
    assert_masked(&p, EXPORT);
}

#[test]
fn losing_the_state_directory_between_a_call_and_its_result_changes_nothing() {
    let p = Project::new();
    let text = recording(&p, TRANSCRIPTS[0]);
    let before_result = text[..text.find("CUSTOMER=walrus").unwrap()]
        .rfind('\n')
        .unwrap();
    p.save(&text[..=before_result]);
    p.remove(".git/checkpoint");
    p.save(&text);
    assert_masked(&p, TRANSCRIPTS[0]);
    assert_eq!(p.note("s")["conversations"]["main"]["segment"], 1);
}

#[test]
fn a_tracked_file_is_not_masked_and_nothing_is_with_redaction_off() {
    let p = Project::new();
    p.write(".env", "")
        .link(".env.local", "../elsewhere")
        .commit();
    let text = recording(&p, TRANSCRIPTS[0]);
    p.save(&text);
    assert!(p.stores("walrus"));
    assert!(!p.stores("manatee"));

    p.git("config checkpoint.redact false");
    p.session("off").save(&text);
    assert_eq!(p.session("off").ok("show --conversation"), text);
}

#[test]
fn the_summary_of_a_tool_call_leaves_out_what_it_wrote() {
    let p = Project::new().session("");
    let agent = StandInAgent(p.clone());
    agent.prompt("Set it up");
    p.write("a.txt", "changed");
    let mut payload: Value = serde_json::from_str(&agent.payload("PostToolUse", "")).unwrap();
    payload["tool_input"] = json!({"command": "echo CUSTOMER=walrus >> .env; make"});
    p.feed("hook claude-code", payload.to_string()).ok();
    assert!(p.stores(&format!("echo CUSTOMER={MASK} >> .env")));
    assert!(!p.stores("walrus"));
}

#[test]
fn a_prompt_that_a_hook_hears_of_is_masked_as_its_record_is() {
    let p = Project::new().session("");
    let agent = StandInAgent(p.clone());
    let attached =
        "Content from @.env:\n# seal\nTENANT=7f3k9q2m8x1z\n\n--- End of content ---\nPORT=3000";
    agent.prompt(&format!("See @.env\n{attached}"));
    agent.answer();
    agent.prompt("Look 7f3k9q2m8x1z up");
    assert!(p.stores(&format!("Look {MASK} up")));
    assert!(p.stores("PORT=3000"));
    assert!(!p.stores("# seal"));
    assert!(!p.stores("7f3k9q2m8x1z"));
}

#[test]
fn the_briefing_explains_masks_only_if_there_are_any() {
    const WARNING: &str = "A mask is not the real value";
    let p = Project::new();
    p.save(chat(&["Say hello"]));
    assert!(!p.ok("brief").contains(WARNING));
    p.ok(&format!("task write --task 'Revoke {}'", fake_token()));
    assert!(p.ok("brief").contains(WARNING));

    let earlier_turn = p.session("earlier");
    earlier_turn.save(chat(&[&format!("Use {}", fake_token()), "Go on"]));
    assert!(earlier_turn.ok("brief").contains(WARNING));
    let resumed = p.session("").json("resume earlier");
    assert!(resumed["briefing"].as_str().unwrap().contains(WARNING));
}
