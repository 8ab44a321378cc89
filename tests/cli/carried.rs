//! What `push --dry-run` says that a conversation carries besides talk.

use git_checkpoint::{Checkpoints, Push};
use serde_json::{Value, json};

use crate::api::with_scratch_home;
use crate::secret_files::recording;
use crate::support::*;

fn project() -> Project {
    let p = Project::new();
    p.write(".gitignore", ".env*\n*.tfvars\n*.log\n").commit();
    p.add_remote();
    p
}

fn carried(p: &Project) -> Value {
    p.json("push --dry-run")["carried"].take()
}

fn lines(messages: &[Value]) -> String {
    messages.iter().map(|line| format!("{line}\n")).collect()
}

fn run(id: &str, command: &str) -> Value {
    let call =
        json!({"type": "tool_use", "id": id, "name": "shell", "input": {"command": command}});
    json!({"role": "assistant", "content": [call]})
}

fn output(id: &str, text: &str) -> Value {
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": text});
    json!({"role": "user", "content": [result]})
}

fn file(path: &str, masked: bool) -> Value {
    json!({"path": path, "masked": masked})
}

#[test]
fn each_kind_is_counted_once_and_only_while_the_remote_lacks_it() {
    let p = project();
    let png = format!("iVBORw0KGgo{}", "A".repeat(60));
    let mut messages = vec![
        json!({"role": "user", "content": [
            {"type": "text", "text": "Ask ann@acme.io, Ann@acme.io and bo@acme.io about /home/ann/notes"},
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": png}},
            {"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{png}")}},
            {"inlineData": {"mimeType": "image/heic", "data": "AAAA"}},
        ]}),
        run("1", "env"),
        output("1", "HOME=/home/ann\nPATH=/bin\nUSER=ann"),
        run("2", "source .env && cat a.txt"),
        output("2", "a"),
        run("3", "cat .env"),
        output("3", "CUSTOMER=walrus"),
        run("4", "ls old.log"),
        output("4", "old.log"),
        run("5", "tail build.log"),
    ];
    p.save(lines(&messages));
    let expected = json!({
        "images": 2,
        "email_addresses": 2,
        "home_paths": 2,
        "home_directories": ["/home/ann"],
        "environment_dumps": 1,
        "ignored_files": [file(".env", true)],
    });
    assert_eq!(carried(&p), expected);
    let text = p.ok("push --dry-run");
    for line in [
        "2 images",
        "2 e-mail addresses",
        "2 home paths, in /home/ann",
        "1 environment dump",
        ".env (masked where recognised)",
        "may not be masked",
    ] {
        assert!(text.contains(line), "{text}");
    }

    assert_eq!(p.json("push")["carried"], Value::Null);
    assert!(!p.ok("push --dry-run").contains("carries"));
    messages.push(output("5", "mailed cy@acme.io"));
    p.save(lines(&messages));
    let expected = json!({
        "images": 0,
        "email_addresses": 1,
        "home_paths": 0,
        "home_directories": [],
        "environment_dumps": 0,
        "ignored_files": [file("build.log", false)],
    });
    assert_eq!(carried(&p), expected);
}

#[test]
fn the_ignored_files_that_each_agent_read_are_named() {
    let variables = vec![".env", ".env.local", ".env.new"];
    for (name, secret_files) in [
        ("claude-code/secret-files.jsonl", variables.clone()),
        ("codex/secret-files.jsonl", variables.clone()),
        ("codex/secret-files-plain-tools.jsonl", variables.clone()),
        ("opencode/secret-files.json", variables),
        (
            "gemini-cli/secret-files.jsonl",
            vec![".env", "dev.tfvars", "new.tfvars", "prod.tfvars"],
        ),
    ] {
        let p = project();
        for is_masked in [true, false] {
            p.git(&format!("config checkpoint.redact {is_masked}"));
            let p = p.session(&format!("masked-{is_masked}"));
            p.save(recording(&p, name));
            let mut expected: Vec<Value> = secret_files
                .iter()
                .map(|path| file(path, is_masked))
                .collect();
            expected.push(file("notes.log", false));
            expected.sort_by_key(|file| file["path"].to_string());
            assert_eq!(carried(&p)["ignored_files"], json!(expected), "{name}");
        }
    }
}

#[test]
fn subagents_earlier_segments_and_rewound_turns_count_too() {
    let p = project();
    p.save(chat(&["Hello", "Write to ann@acme.io"]));
    p.ok("rewind 1");
    p.save(chat(&["Write to bo@acme.io"]));
    p.save(chat(&["Start again"]));
    assert_eq!(carried(&p)["email_addresses"], 2);

    let p = p.session("");
    let agent = StandInAgent(p.clone());
    agent.turn("Delegate it");
    let transcript = p.root.join("subagent.jsonl");
    p.write(&transcript, chat(&["Write to cy@acme.io"]));
    let mut payload: Value = serde_json::from_str(&agent.payload("SubagentStop", "")).unwrap();
    payload["agent_id"] = json!("a1");
    payload["agent_type"] = json!("general-purpose");
    payload["agent_transcript_path"] = json!(transcript);
    p.feed("hook claude-code", payload.to_string()).ok();
    assert_eq!(
        p.json("push --all --dry-run")["carried"]["email_addresses"],
        3
    );
}

#[test]
fn a_credential_in_a_path_is_not_printed() {
    let p = project();
    p.git("config checkpoint.redact false");
    let token = fake_token();
    p.save(lines(&[
        run("1", &format!("cat {token}.log")),
        output("1", &format!("/home/{token}")),
    ]));
    let ran = p.run("push --dry-run");
    assert!(ran.out.contains(".log (not masked)"), "{}", ran.out);
    assert!(!format!("{}{}", ran.out, ran.err).contains(&token));
}

#[test]
fn an_embedding_program_is_told_by_a_dry_run() {
    with_scratch_home(|| {
        let p = project();
        p.save(lines(&[run("1", "cat .env"), output("1", "A=b")]));
        let checkpoints = Checkpoints::open(&p.dir).unwrap().session("s");
        let previewed = checkpoints.push(Push::new().dry_run()).unwrap();
        let files = previewed.carried.unwrap().ignored_files;
        assert_eq!(files.len(), 1);
        assert_eq!(files[0].path, ".env");
        assert!(files[0].masked);
        assert_eq!(checkpoints.push(Push::new()).unwrap().carried, None);
    });
}

#[test]
fn outside_the_working_tree_only_secret_files_are_named_and_each_once() {
    let p = project();
    p.save(lines(&[
        run("1", "cd /srv && cat ./.env /srv/.env a.log"),
        output("1", "A=b"),
    ]));
    assert_eq!(
        carried(&p)["ignored_files"],
        json!([file("/srv/.env", true)])
    );
}
