//! The MCP server, through the official client and through the agents' recorded messages.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_official_client_can_use_every_tool() {
    let p = Project::new()
        .session("")
        .env("CLAUDE_CODE_SESSION_ID", "1a2b3c4d-0000");
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let client =
            ().serve(TokioChildProcess::new(tokio::process::Command::from(p.checkpoint("mcp"))).unwrap())
                .await
                .unwrap();
        let hints = |tool: &rmcp::model::Tool| {
            tool.annotations
                .as_ref()
                .map(|hints| (hints.read_only_hint.unwrap(), hints.destructive_hint.unwrap()))
                .unwrap()
        };
        let adds = (false, false);
        let reads = (true, false);
        let overwrites = (false, true);
        assert_eq!(
            Vec::from_iter(client.list_all_tools().await.unwrap().iter().map(hints)),
            [adds, adds, reads, reads, reads, overwrites, overwrites, overwrites, overwrites, reads, reads, reads]
        );
        let call = async |name: &'static str, arguments: Value| {
            let result = client
                .call_tool(CallToolRequestParams::new(name).with_arguments(arguments.as_object().unwrap().clone()))
                .await
                .unwrap();
            let content = result.structured_content.unwrap();
            assert_eq!(content["success"], result.is_error != Some(true));
            content
        };
        for (name, arguments, complaint) in [
            ("checkpoint", json!({"action": "read"}), "no task"),
            ("checkpoint", json!({"action": "write", "task": "t", "statis": "x"}), "statis"),
            ("checkpoint", json!({}), "'action'"),
            ("checkpoint_list", json!({"limit": "many"}), "invalid arguments"),
            ("checkpoint_restore", json!({"id": "1", "dryrun": true}), "no argument 'dryrun'"),
            ("nothing", json!({}), "no tool"),
        ] {
            has(call(name, arguments).await["error"].as_str().unwrap(), complaint);
        }
        assert_eq!(
            call("checkpoint", json!({"action": "write", "task": "the task"})).await["checkpoint"],
            "claude-1a2b3c4d@1"
        );
        call("checkpoint", json!({"action": "update", "progress": [{"step": "open step"}]})).await;
        p.write("a.txt", "edited\n");
        assert_eq!(call("checkpoint_create", json!({"message": "edit"})).await["files_changed"], json!(["a.txt"]));
        assert_eq!(column(&call("checkpoint_list", json!({})).await["checkpoints"], "number"), ["3", "2", "1"]);
        has(call("checkpoint_diff", json!({})).await["patch"].as_str().unwrap(), "+edited");
        call("checkpoint_restore", json!({"id": 1})).await;
        assert_eq!(p.read("a.txt"), "a\n");
        has(call("checkpoint_brief", json!({})).await["briefing"].as_str().unwrap(), "open step");
        assert_eq!(call("checkpoint", json!({"action": "clear"})).await["success"], true);
        client.cancel().await.unwrap();
    });
}

#[test]
fn each_agents_opening_messages_are_answered() {
    for agent in ["claude-code", "codex", "gemini-cli", "opencode"] {
        let p = Project::new().session("");
        let mut server = Background(
            p.checkpoint("mcp")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let mut input = server.0.stdin.take().unwrap();
        let mut output = BufReader::new(server.0.stdout.take().unwrap()).lines();
        let call = json!({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "checkpoint_create", "_meta": {"x-codex-turn-metadata": {"session_id": "0123abcd-1"}}}});
        for line in fixture_text(&format!("agents/{agent}/mcp-client.jsonl"))
            .lines()
            .chain([call.to_string().as_str()])
        {
            writeln!(input, "{line}").unwrap();
            if let Some(id) = serde_json::from_str::<Value>(line).unwrap().get("id") {
                let answer: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
                assert!(
                    answer["id"] == *id && answer["result"].is_object(),
                    "{agent}: {line}: {answer}"
                );
            }
        }
        drop(input);
        assert!(server.0.wait().unwrap().success());
        assert_eq!(p.ids("list"), ["codex-0123abcd@1"]);
    }
}

/// Sends one request to a new server, and returns its result.
fn request(p: &Project, method: &str, params: Value) -> Value {
    let mut server = p.checkpoint("mcp");
    server.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = Background(server.spawn().unwrap());
    let mut input = server.0.stdin.take().unwrap();
    for line in fixture_text("agents/claude-code/mcp-client.jsonl").lines() {
        writeln!(input, "{line}").unwrap();
    }
    let request = json!({"jsonrpc": "2.0", "id": "ours", "method": method, "params": params});
    writeln!(input, "{request}").unwrap();
    for line in BufReader::new(server.0.stdout.take().unwrap()).lines() {
        let answer: Value = serde_json::from_str(&line.unwrap()).unwrap();
        if answer["id"] == "ours" {
            return answer["result"].clone();
        }
    }
    panic!("the server did not answer");
}

#[test]
fn the_input_schemas_use_only_what_every_provider_accepts() {
    let listed = request(&Project::new(), "tools/list", json!({}));
    let mut required = Vec::new();
    for tool in listed["tools"].as_array().unwrap() {
        let schema = &tool["inputSchema"];
        for unwanted in [
            "$ref", "$schema", "$defs", "null", "anyOf", "oneOf", "allOf", "format", "default",
        ] {
            lacks(&schema.to_string(), &format!("\"{unwanted}\""));
        }
        assert_eq!(schema["additionalProperties"], false);
        required.push(&schema["required"]);
    }
    assert_eq!(
        json!(required),
        json!([
            ["action"],
            [],
            [],
            [],
            [],
            ["id"],
            [],
            [],
            [],
            ["query"],
            ["session", "turn"],
            ["subject"]
        ])
    );
}

#[test]
fn a_server_in_a_subdirectory_takes_paths_as_it_gives_them() {
    let p = Project::new();
    p.ok("create");
    for name in ["src/[id].txt", "src/i.txt", "\"quoted\"", ":colon"] {
        p.write(name, "new\n");
    }
    p.ok("create");
    let call = |name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments});
        request(&p.at("project/src"), "tools/call", params)["structuredContent"].clone()
    };
    let given = column(&call("checkpoint_diff", json!({}))["files"], "path");
    assert_eq!(given.len(), 4);
    for path in given {
        let diff = call("checkpoint_diff", json!({"paths": [path]}));
        assert_eq!(column(&diff["files"], "path"), [path.as_str()]);
        has(diff["patch"].as_str().unwrap(), "+new");
        let arguments = json!({"id": 1, "paths": [path], "dry_run": true});
        assert_eq!(
            column(&call("checkpoint_restore", arguments)["changes"], "path"),
            [path]
        );
    }
    let mistaken = call("checkpoint_diff", json!({"paths": ["i.txt"]}));
    has(mistaken["hint"].as_str().unwrap(), "from the root");
}

#[test]
fn null_means_left_out_and_a_failure_has_a_kind() {
    let p = Project::new();
    p.ok("create");
    let call = |name: &str, arguments: Value| {
        let result = request(
            &p,
            "tools/call",
            json!({"name": name, "arguments": arguments}),
        );
        result["structuredContent"].clone()
    };
    let listed = call(
        "checkpoint_list",
        json!({"limit": null, "steps": null, "unknown": null}),
    );
    assert_eq!(column(&listed["checkpoints"], "id"), ["s@1"]);
    assert_eq!(
        call("checkpoint_diff", json!({"id": 9}))["kind"],
        "not_found"
    );
    assert_eq!(call("checkpoint_restore", json!({}))["kind"], "usage");
    assert_eq!(
        call("checkpoint", json!({"action": "write"}))["kind"],
        "invalid_input"
    );
}

#[test]
fn a_turn_is_reverted_and_a_restore_keeps_what_was_pulled() {
    let p = crate::own_changes::behind_remote("");
    p.ok("run -- touch first");
    p.ok("run -- touch second");
    p.git("pull -q");
    let changed_by = |name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments});
        let result = request(&p, "tools/call", params);
        column(&result["structuredContent"]["changes"], "path")
    };
    assert_eq!(changed_by("checkpoint_revert", json!({})), ["second"]);
    let arguments = json!({"id": 1, "rebase": true});
    assert_eq!(changed_by("checkpoint_restore", arguments), ["first"]);
}
