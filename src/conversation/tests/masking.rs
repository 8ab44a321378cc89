//! Masking the text of `.env` and the like, in message lists. `§` stands for a mask in what is expected.

use serde_json::{Value, json};

use super::fixture::Fixture;
use crate::secrets::FILE_MASK;

fn call(arguments: Value) -> Value {
    let function = json!({"name": "tool", "arguments": arguments.to_string()});
    json!({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
}

fn result(text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": "1", "content": text})
}

fn say(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

fn as_lines(messages: &[Value]) -> String {
    let prompt = json!({"role": "user", "content": "go"});
    let lines = [&prompt].into_iter().chain(messages);
    lines.map(|message| format!("{message}\n")).collect()
}

/// The messages as they are stored. Storing them one at a time, or storing the result again, must give the same.
fn stored(fixture: &Fixture, messages: &[Value]) -> Vec<Value> {
    let whole = fixture.store(as_lines(messages));
    let text = fixture.text(&whole);
    let mut grown = fixture.store(as_lines(&[]));
    for count in 1..=messages.len() {
        grown = fixture.update(&grown, as_lines(&messages[..count]));
    }
    assert_eq!(fixture.text(&grown), text);
    assert_eq!(fixture.text(&fixture.store(&text)), text);
    let text = text.replace(FILE_MASK, "§");
    let records = text.lines().skip(1);
    records
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
fn assert_output(fixture: &Fixture, arguments: Value, output: &str, expected: &str) {
    let records = stored(fixture, &[call(arguments.clone()), result(output)]);
    assert_eq!(records[1]["content"], expected, "{arguments}");
}

#[test]
fn a_file_that_is_read_keeps_its_names_and_loses_its_values() {
    let fixture = Fixture::new();
    for (path, text, expected) in [
        (
            ".env",
            "CUSTOMER=walrus\nPORT=3000\nEMPTY=\n",
            "CUSTOMER=§\nPORT=§\nEMPTY=\n",
        ),
        (
            "api/.env.local",
            "     1→A='b c' # d\r\n     2→export e=f\r\n",
            "     1→A=§\r\n     2→export e=§\r\n",
        ),
        (
            "prod.env",
            "# it is walrus\n#OLD=seal\n\nB = é",
            "# §\n#OLD=§\n\nB = §",
        ),
        (
            ".env",
            "1\tA=\"one\n2\ttwo=2\n3\tThree of them.\"\n4\tB=c",
            "1\tA=§\n2\t§\n3\t§\n4\tB=§",
        ),
        (
            "/home/u/.netrc",
            "machine api.env.acme.io login me password walrus",
            "§",
        ),
        (
            ".npmrc",
            "//npm.acme.io/:_auth=walrus\n@a:registry=x",
            "//npm.acme.io/:_auth=§\n@a:registry=§",
        ),
        (
            "~/.aws/credentials",
            "[default]\nregion = moon",
            "[default]\nregion = §",
        ),
        (
            "a.tfvars",
            "tags = {\n  owner = \"walrus\"\n}\nips = [\n  \"seal\",\n]",
            "tags = {\n  owner = §\n}\nips = [\n  §\n]",
        ),
        (
            "credentials.json",
            "{\n  \"user\": \"walrus\"\n}",
            "{\n  \"user\": §\n}",
        ),
        ("secrets.yaml", "db:\n  user: walrus", "db:\n  user: §"),
        ("config\\master.key", "d2FscnVz=\nV0FMUlVT==", "§\n§"),
        (".env", "1\tA=b\n2\t\n3: \n4\t", "1\tA=§\n2\t\n3: \n4\t"),
        (".env", "File does not exist.", "File does not exist."),
    ] {
        assert_output(&fixture, json!({"path": path}), text, expected);
    }
}

#[test]
fn examples_code_and_tracked_files_are_left_alone() {
    let fixture = Fixture::new();
    let text = "CUSTOMER=walrus";
    for path in [
        ".env.example",
        "sample.env",
        "src/.env.d.ts",
        ".env/bin/activate",
        "tracked/.env",
        "a/../tracked/.env",
    ] {
        assert_output(&fixture, json!({"path": path}), text, text);
    }
    for command in [
        "cd tracked && cat .env",
        "cp .env.example .env && cat Makefile",
        "echo .env >> .gitignore; cat Makefile",
        "grep -rn process.env src",
        "grep -r .env src",
        "grep -r CUSTOMER --exclude=.env",
        "jq .key data.json",
        "git check-ignore .env; make",
        "ssh -i server.pem host cat settings",
    ] {
        assert_output(&fixture, json!({"command": command}), text, text);
    }
    assert_output(
        &fixture,
        json!({"cmd": "cat .env", "workdir": "tracked"}),
        text,
        text,
    );
}

#[test]
fn the_output_of_a_command_is_masked_as_far_as_it_may_be_the_file() {
    let fixture = Fixture::new();
    for (command, output, expected) in [
        (json!("cat .env"), "# seal\nA=b", "# §\nA=§"),
        (
            json!(["bash", "-lc", "cd api && sed -n '1,9p' .env 2>/dev/null"]),
            "# seal\nA=b",
            "# §\nA=§",
        ),
        (json!(["head", "-n", "5", ".env"]), "A=b", "A=§"),
        (
            json!("grep ^A= < \"$PWD/.env\" | cut -d= -f2"),
            "walrus",
            "§",
        ),
        (
            json!("cat .env"),
            "cat: .env: No such file or directory",
            "cat: .env: No such file or directory",
        ),
        (
            json!("ls; cat .env*; npm test"),
            "src\nA=b\nport = 3000\nok: 3",
            "src\nA=§\nport = 3000\nok: 3",
        ),
        (json!("source .env && env"), "A=b", "A=§"),
        (json!("grep -n -A 2 3000 .env"), "1:A=3000", "1:A=§"),
        (json!("grep '' .env"), "A=b", "A=§"),
        (json!("docker exec web cat /root/.netrc"), "login me", "§"),
        (json!("echo \"$(cat .env)\""), "A=b", "A=§"),
        (json!("docker exec web sh -c 'cat /app/.env'"), "A=b", "A=§"),
        (
            json!("python -c \"print(open('.env').read())\""),
            "A=b",
            "A=§",
        ),
        (json!("find . -name .env | xargs cat"), "A=b", "A=§"),
        (json!("pwd && cat tls.key"), "/app\nd2FscnVz", "§\n§"),
        (
            json!("grep -rn -A1 A ."),
            "./my-app/.env:2:A=b\n./my-app/.env-3-C=d\na.sh:1:A=b",
            "./my-app/.env:2:A=§\n./my-app/.env-3-C=§\na.sh:1:A=b",
        ),
        (
            json!("grep -r A ."),
            ".env:A=b\n.env.example:A=c",
            ".env:A=§\n.env.example:A=c",
        ),
        (
            json!("rg --heading -nuu A"),
            ".env\n2:A=b\n\na.sh\n1:A=b",
            ".env\n2:A=§\n\na.sh\n1:A=b",
        ),
        (
            json!("head $FILES"),
            "==> .env <==\nA=b\n==> .flake <==\nA=b",
            "==> .env <==\nA=§\n==> .flake <==\nA=b",
        ),
    ] {
        assert_output(&fixture, json!({"command": command}), output, expected);
    }
}

#[test]
fn what_a_command_writes_to_such_a_file_is_masked() {
    let fixture = Fixture::new();
    for (command, expected) in [
        (
            "echo A=b >> .env && PORT=1 make",
            "echo A=§ >> .env && PORT=1 make",
        ),
        (
            "printf 'A=b\\nC=d e\\n' | tee -a .env",
            "printf 'A=§\\nC=§\\n' | tee -a .env",
        ),
        (
            "cat > .env <<'EOF'\nA=b\nEOF\ncat >x <<EOF\nA=b\nEOF",
            "cat > .env <<'EOF'\nA=§\nEOF\ncat >x <<EOF\nA=b\nEOF",
        ),
        (
            "{ echo A=b; echo \"C=d\"; } >.env",
            "{ echo A=§; echo \"C=§\"; } >.env",
        ),
        ("sed -i 's/walrus/seal/' .env", "sed -i '§' .env"),
        ("bash -c 'echo walrus > a.key'", "bash -c 'echo § > a.key'"),
        ("echo A=b >> .env.example", "echo A=b >> .env.example"),
    ] {
        let records = stored(&fixture, &[call(json!({"command": command}))]);
        assert_eq!(records[0], call(json!({"command": expected})));
    }
}

#[test]
fn a_value_that_comes_again_is_masked_unless_it_is_commonplace() {
    let fixture = Fixture::new();
    let file = "CUSTOMER=walrus\nPORT=3000\nDEBUG=true\nTENANT=7f3k9q2m8x1z\nPHRASE=\"two seals\"";
    for (said, expected) in [
        (
            "It has `CUSTOMER=walrus`, and PHRASE=\"two seals\".",
            "It has `CUSTOMER=§`, and PHRASE=\"§\".",
        ),
        ("- **CUSTOMER**: walrus.", "- **CUSTOMER**: §."),
        ("curl host/7f3k9q2m8x1z/list", "curl host/§/list"),
        (
            "DEBUG=true PORT=3000 make; a walrus; CUSTOMER=seal",
            "DEBUG=true PORT=3000 make; a walrus; CUSTOMER=seal",
        ),
    ] {
        let records = stored(
            &fixture,
            &[call(json!({"path": ".env"})), result(file), say(said)],
        );
        assert_eq!(records[2], say(expected));
    }
}

#[test]
fn a_result_belongs_to_the_latest_call_with_its_id() {
    let messages = [
        call(json!({"path": ".env"})),
        result("A=1"),
        call(json!({"path": "Makefile"})),
        result("A=1"),
    ];
    let records = stored(&Fixture::new(), &messages);
    assert_eq!([&records[1], &records[3]], [&result("A=§"), &result("A=1")]);
}

#[test]
fn a_message_that_shares_its_id_with_a_call_is_not_its_result() {
    let answer = json!({"id": "1", "role": "assistant", "content": "so it goes"});
    let messages = [call(json!({"path": ".env"})), result("A=1"), answer.clone()];
    assert_eq!(stored(&Fixture::new(), &messages)[2], answer);
}

#[test]
fn a_call_with_no_id_is_answered_by_the_next_result() {
    let function = json!({"name": "read", "arguments": r#"{"path": ".env"}"#});
    let messages = [
        json!({"role": "assistant", "function_call": function}),
        json!({"role": "function", "name": "read", "content": "A=1"}),
        json!({"role": "user", "content": "<bash-input>cat a.key</bash-input>"}),
        json!({"role": "user", "content": "<bash-stdout>seal</bash-stdout><bash-stderr></bash-stderr>"}),
    ];
    let records = stored(&Fixture::new(), &messages);
    assert_eq!(records[1]["content"], "A=§");
    assert_eq!(
        records[3]["content"],
        "<bash-stdout>§</bash-stdout><bash-stderr></bash-stderr>"
    );
}

#[test]
fn a_refusal_to_read_the_file_is_not_taken_for_its_text() {
    let refused = json!({"args": {"file_path": ".env"}, "status": "error", "resultDisplay": "Path not in workspace"});
    let messages = [json!({"role": "assistant", "toolCalls": [refused]})];
    assert_eq!(stored(&Fixture::new(), &messages), messages);
}

#[test]
fn of_two_results_in_one_message_only_that_of_the_file_is_masked() {
    let read =
        |id, path| json!({"type": "tool_use", "id": id, "name": "read", "input": {"path": path}});
    let answer = |id, text| json!({"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": text}]});
    let messages = [
        json!({"role": "assistant", "content": [read("1", "Makefile"), read("2", ".env")]}),
        json!({"role": "user", "content": [answer("1", "A=1"), answer("2", "A=1")]}),
    ];
    let records = stored(&Fixture::new(), &messages);
    assert_eq!(
        records[1]["content"],
        json!([answer("1", "A=1"), answer("2", "A=§")])
    );
}

#[test]
fn signed_reasoning_that_quotes_a_value_is_dropped_and_never_edited() {
    let thought = |text| json!({"type": "thinking", "thinking": text, "signature": "c2ln"});
    let messages = [
        call(json!({"path": ".env"})),
        result("CUSTOMER=walrus"),
        json!({"role": "assistant", "content": [thought("So CUSTOMER=walrus"), thought("Next")]}),
    ];
    let records = stored(&Fixture::new(), &messages);
    // The second block is stored, but its signature covers the masked result.
    let stand_in = json!({"type": "text", "text": "[reasoning left out]"});
    assert_eq!(records[2]["content"], json!([stand_in]));
}

#[test]
fn the_rest_of_a_masked_record_keeps_its_bytes() {
    let fixture = Fixture::new();
    let record = |value: &str| {
        format!(
            "{{\"role\": \"user\", \"n\": 1.50, \"s\": \"\\u00e9\", \"file\": {{\"path\": \".env\", \"text\": \"A={value}\"}}}}\n"
        )
    };
    assert_eq!(fixture.text(&fixture.store(record("b"))), record(FILE_MASK));
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 64,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn no_command_or_output_makes_it_fail(
        texts in proptest::collection::vec(r#"(cat |echo |sh -c |sed -i |\.env|a\.key|tools\.|A=|<<|\$\(|\\n|Output: |[0-9:é→'"`\\|;<>#=\n -]){0,24}"#, 40)
    ) {
        let mut messages = Vec::new();
        for pair in texts.chunks(2) {
            messages.push(call(json!({"command": pair[0], "input": pair[1], "description": pair[1]})));
            messages.push(result(&pair[1]));
        }
        let fixture = Fixture::new();
        let records = fixture.records(&fixture.store(as_lines(&messages))).unwrap();
        proptest::prop_assert_eq!(records.len(), messages.len() + 1);
    }
}

#[test]
fn globs_searches_and_reshaped_lines_are_masked() {
    let fixture = Fixture::new();
    for (command, output, expected) in [
        ("cat .e*", "CUSTOMER=walrus\n[*.rs]", "CUSTOMER=§\n[*.rs]"),
        ("head api/.??*", "CUSTOMER=walrus", "CUSTOMER=§"),
        ("cat ~/.aws/*", "region = moon", "region = §"),
        ("cat ~/.ssh/id_*", "walrus", "§"),
        ("cat *.json *", "CUSTOMER=walrus", "CUSTOMER=walrus"),
        ("cat .git*e", "CUSTOMER=walrus", "CUSTOMER=walrus"),
        (
            "grep -r CUST .",
            "./.env:CUSTOMER=walrus\n./a:CUSTOMER=x",
            "./.env:CUSTOMER=§\n./a:CUSTOMER=x",
        ),
        (
            r#"awk -F= '{print $1": "$2}' .env; ls"#,
            "CUSTOMER: walrus\na.txt",
            "CUSTOMER: §\n§",
        ),
        ("cat .env | cut -d= -f2; ls", "walrus", "§"),
        ("A=$(cut -d= -f2 .env); make", "built", "built"),
    ] {
        assert_output(&fixture, json!({"command": command}), output, expected);
    }
}
