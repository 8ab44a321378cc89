//! Credentials in the forms that tools print, from the transcript to the remote.

use serde_json::{Value, json};

use crate::support::*;

/// Random-looking text with no provider's prefix.
fn plain_secret() -> String {
    fake_token().split_off("ghp_".len())
}

fn with_tool_output(output: &str) -> String {
    let messages = [
        json!({"role": "user", "content": "Look"}),
        json!({"role": "tool", "content": output}),
        json!({"role": "assistant", "content": "Done"}),
    ];
    Value::from(messages).to_string()
}

fn stored_output(p: &Project) -> String {
    let messages: Value = serde_json::from_str(&p.ok("show --conversation")).unwrap();
    messages[1]["content"].as_str().unwrap().to_owned()
}

#[test]
fn output_that_is_all_json_is_redacted_by_its_names() {
    let output = |value: &str| {
        let key = json!({"UserName": "walrus", "clientSecret": value});
        let variables = json!([{"name": "DB_PASSWORD", "value": value}]);
        format!(
            "{:#}\n",
            json!({"Key": key, "Env": variables, "Quoted": key.to_string()})
        )
    };
    let p = Project::new();
    let made = p.save(with_tool_output(&output(&plain_secret())));
    assert_eq!(made["redacted"], 3);
    assert_eq!(stored_output(&p), output("[REDACTED:assigned-secret]"));
    assert!(!p.stores(&plain_secret()));
}

#[test]
fn masks_and_placeholders_do_not_stop_a_push() {
    let text = "TOKEN=VALUE\ncurl -u ci:VALUE https://ci:VALUE@example.com\nGH_TOKEN=ghp_your_token_here\n";
    let p = Project::new();
    p.add_remote();
    let made = p.save(with_tool_output(&text.replace("VALUE", &plain_secret())));
    assert_eq!(made["redacted"], 3);
    has(&stored_output(&p), "ghp_your_token_here");

    // A model that resumes may copy the masks into a file.
    p.write("notes.txt", stored_output(&p));
    p.ok("create");
    p.ok("push");
}

#[test]
fn a_pattern_that_matches_its_own_mask_does_not_stop_a_push() {
    let p = Project::new();
    p.add_remote();
    p.sh("git config checkpoint.secretPattern 'pin=([^ ]+)'");
    assert_eq!(p.save(with_tool_output("pin=4711 set"))["redacted"], 1);
    assert_eq!(stored_output(&p), "pin=[REDACTED:custom] set");
    p.ok("push");
}

#[test]
fn a_pattern_sees_a_name_and_its_value_in_output_that_is_all_json() {
    let p = Project::new();
    p.sh(r#"git config checkpoint.secretPattern '"pin": *"?([0-9]+)'"#);
    p.save(with_tool_output(r#"[{"pin": "4711"}, {"pin": 4712}]"#));
    // A mask in the place of a number would not be JSON.
    assert_eq!(
        stored_output(&p),
        r#"[{"pin": "[REDACTED:custom]"}, {"pin": 4712}]"#
    );
}
