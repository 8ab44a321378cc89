//! Where each agent keeps its sessions.

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use super::*;

/// A real transcript, as if it had been written in the project.
fn sample(p: &Project, name: &str) -> String {
    let text = fixture_text(&format!("agents/{name}"));
    text.replace("/home/dev/project", p.dir.to_str().unwrap())
}

/// The connection is left open, so that what it has written is only in the log.
fn database(p: &Project, agent: &str) -> Connection {
    let directory = p.home.join(".local/share").join(agent);
    fs::create_dir_all(&directory).unwrap();
    let connection = Connection::open(directory.join(format!("{agent}.db"))).unwrap();
    let schema = "PRAGMA journal_mode = WAL;
        CREATE TABLE session (id, parent_id, directory, time_created, time_updated,
            slug DEFAULT '', project_id DEFAULT '', title DEFAULT '', version DEFAULT '');
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id, message_id, data);";
    connection.execute_batch(schema).unwrap();
    connection
}

fn insert_session(database: &Connection, export: &str, id: &str, parent: Option<&str>) {
    let export: Value = serde_json::from_str(export).unwrap();
    let directory = export["info"]["directory"].as_str();
    let row = "INSERT INTO session (id, parent_id, directory, time_created, time_updated)
        VALUES (?1, ?2, ?3, 0, (unixepoch() + 5) * 1000)";
    database
        .execute(row, params![id, parent, directory])
        .unwrap();
    for (number, message) in export["messages"].as_array().unwrap().iter().enumerate() {
        let message_id = format!("msg_{id}_{number:03}");
        let values = params![message_id, id, message["info"].to_string()];
        database
            .execute("INSERT INTO message VALUES (?1, ?2, 0, ?3)", values)
            .unwrap();
        for (place, part) in message["parts"].as_array().unwrap().iter().enumerate() {
            let values = params![
                format!("{message_id}_{place:03}"),
                message_id,
                part.to_string()
            ];
            database
                .execute("INSERT INTO part VALUES (?1, ?2, ?3)", values)
                .unwrap();
        }
    }
}

#[test]
fn the_sessions_of_all_nine_are_found_and_only_read() {
    let p = project();
    let slug = slug(&p.dir);
    let inner_slug = p.dir.to_str().unwrap()[1..].replace('/', "-");
    let places = [
        ("claude-code", format!(".claude/projects/{slug}/a.jsonl")),
        (
            "codex",
            ".codex/sessions/2026/12/25/rollout-b.jsonl".to_owned(),
        ),
        (
            "copilot-cli",
            ".copilot/session-state/c/events.jsonl".to_owned(),
        ),
        (
            "gemini-cli",
            ".gemini/tmp/project/chats/session-d.jsonl".to_owned(),
        ),
        ("pi", format!(".pi/agent/sessions/--{inner_slug}--/e.jsonl")),
        ("qwen-code", format!(".qwen/projects/{slug}/chats/f.jsonl")),
    ];
    for (agent, place) in places {
        p.write(
            p.home.join(place),
            sample(&p, &format!("{agent}/transcript.jsonl")),
        );
    }
    p.write(
        p.home.join(".gemini/tmp/project/.project_root"),
        p.dir.to_str().unwrap(),
    );
    let cursor = format!(
        ".cursor/projects/{}/agent-transcripts/g/g.jsonl",
        &slug[1..]
    );
    let record = json!({"role": "user", "message": {"content": "<user_query>hello</user_query>"}});
    p.write(p.home.join(cursor), format!("{record}\n"));
    let running = database(&p, "opencode");
    let export = sample(&p, "opencode/export.json");
    insert_session(&running, &export, "ses_main", None);
    insert_session(&running, &export, "ses_child", Some("ses_main"));
    insert_session(
        &running,
        &fixture_text("agents/opencode/export.json"),
        "ses_other",
        None,
    );
    insert_session(
        &database(&p, "kilo"),
        &sample(&p, "kilo/export.json"),
        "ses_kilo",
        None,
    );
    let home = home_of(&p).files();

    let report = p.json("import");
    let mut agents = Vec::new();
    for imported in report["imported"].as_array().unwrap() {
        let main = &p.note(imported["session"].as_str().unwrap())["conversations"]["main"];
        assert_eq!(main["agent"], imported["agent"]);
        assert!(main["stats"]["turns"].as_u64() > Some(0), "{imported}");
        agents.push(imported["agent"].as_str().unwrap());
    }
    agents.sort_unstable();
    assert_eq!(
        agents.join(" "),
        "claude-code codex copilot-cli cursor gemini-cli kilo opencode pi qwen-code"
    );
    assert!(p.note("opencode-main")["conversations"]["subagent-seschild"].is_object());
    assert!(home_of(&p).files() == home);
    assert_nothing_new(&p);
}

#[test]
fn a_codex_fork_has_its_base_and_its_subagent() {
    let p = project();
    let day = p.home.join(".codex/sessions/2026/12/25");
    let parent = "01a2ab87-7ad8-7330-a58e-0c80f8cf3d74";
    let fork = "01a2ab87-933f-7ba3-959b-a21e1fe1e058";
    let base = sample(&p, "codex/transcript.jsonl");
    let rollout =
        sample(&p, "codex/fork-transcript.jsonl").replace("82741", &base.len().to_string());
    p.write(day.join(format!("rollout-{parent}.jsonl")), base);
    p.write(day.join(format!("rollout-{fork}.jsonl")), rollout);
    let header = json!({"id": "child", "cwd": p.dir, "parent_thread_id": fork});
    let header = json!({"type": "session_meta", "payload": header});
    p.write(day.join("rollout-child.jsonl"), format!("{header}\n"));

    assert_eq!(import(&p, "").len(), 2);
    let note = p.note("codex-01a2ab87");
    assert!(note["conversations"]["base-1"].is_object());
    assert!(note["conversations"]["subagent-child"].is_object());
}

#[test]
fn an_older_gemini_cli_has_one_document_for_each_session() {
    let p = project();
    let digest = Sha256::digest(p.dir.to_str().unwrap());
    let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let document = json!({
        "sessionId": "older",
        "projectHash": hash,
        "lastUpdated": "2025-09-01T08:00:00.000Z",
        "messages": [
            {"id": "1", "type": "user", "content": "explain the parser"},
            {"id": "2", "type": "gemini", "content": "It has two passes"},
        ],
    });
    let path = format!(".gemini/tmp/{hash}/chats/session-older.json");
    p.write(p.home.join(path), format!("{document:#}"));
    assert_eq!(
        p.json("import")["imported"][0]["created_at"],
        "2025-09-01T08:00:00Z"
    );
    assert!(
        p.session("gemini-older")
            .ok("history")
            .contains("explain the parser")
    );
    assert_nothing_new(&p);
}

#[test]
fn turns_in_a_database_count_as_missed_until_they_are_imported() {
    for agent in ["opencode", "kilo"] {
        let p = project();
        p.ok(&format!("enable --agent {agent}"));
        let export = sample(&p, &format!("{agent}/export.json"));
        insert_session(&database(&p, agent), &export, "ses_main", None);
        let complaint = format!("The turns of {agent} are not being saved");
        assert!(p.ok("status").contains(&complaint));
        import(&p, "");
        assert!(!p.ok("status").contains(&complaint));
    }
}

#[test]
fn a_hook_that_sends_an_imported_conversation_again_does_not_double_it() {
    let p = project();
    let export = sample(&p, "opencode/export.json");
    let transcript: Value = serde_json::from_str(&export).unwrap();
    let id = transcript["info"]["id"].as_str().unwrap();
    insert_session(&database(&p, "opencode"), &export, id, None);
    let sessions = import(&p, "");
    let imported = p.session(&sessions[0]).json("status");

    let event = json!({"type": "session.idle", "properties": {"sessionID": id}});
    let payload = json!({"event": event, "cwd": p.dir, "transcript": transcript});
    p.feed("hook opencode", payload.to_string()).ok();
    let continued = p.json("status");
    assert_eq!(continued["newest"]["number"], 2);
    for field in ["session", "turns", "tool_calls", "total_usage"] {
        assert_eq!(continued[field], imported[field], "{field}");
    }
}
