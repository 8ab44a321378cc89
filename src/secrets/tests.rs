//! What is recognised as a credential, and what redaction leaves of it.

mod generator;
mod precision;
mod recall;

use serde_json::{Value, json};

use super::detector::Detector;
use super::keywords::OPENING_LENGTH;
use super::providers::FORMATS;
use super::redact::Redactor;
use super::rules::RULES;
use super::scan::{Hit, Scanner};

/// Credentials are built here, so that no file of the project holds one.
fn filler(length: usize) -> String {
    let alphabet = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7";
    alphabet.chars().cycle().take(length).collect()
}

fn github_token() -> String {
    format!("ghp_{}", filler(36))
}

fn key_lines() -> Vec<String> {
    let edge = |word: &str| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    vec![
        edge("BEGIN"),
        filler(64),
        filler(64),
        filler(20),
        edge("END"),
    ]
}

fn redact_text(text: &str) -> String {
    Redactor::built_in().text(text).into_inner()
}

fn redact_record(record: &str) -> String {
    let clean = Redactor::built_in().record(record.as_bytes());
    String::from_utf8(clean.to_vec()).unwrap()
}

fn scan(bytes: &[u8]) -> Vec<Hit> {
    let detector = Detector::built_in();
    let find = |text: &[u8]| detector.find(text);
    let mut scanner = Scanner::new(&find);
    scanner.add(bytes);
    scanner.finish()
}

#[test]
fn every_keyword_is_long_enough_to_be_found() {
    let prefixes = FORMATS.iter().flat_map(|format| format.prefixes);
    for keyword in RULES.iter().flat_map(|rule| rule.keywords).chain(prefixes) {
        assert!(keyword.len() >= OPENING_LENGTH, "{keyword}");
    }
}

#[test]
fn each_kind_is_found_and_replaced_once() {
    let upper = filler(16).to_uppercase();
    let cases = [
        ("github-token", "", format!("ghp_{}", filler(36))),
        (
            "github-token",
            "",
            format!("github_pat_{}_{}", filler(22), filler(59)),
        ),
        ("gitlab-token", "", format!("glpat-{}", filler(20))),
        ("aws-access-key", "", format!("AKIA{upper}")),
        ("aws-secret-key", "aws_secret_access_key = ", filler(40)),
        ("google-credential", "", format!("AIza{}", filler(35))),
        ("anthropic-key", "", format!("sk-ant-api03-{}", filler(95))),
        ("openai-key", "", format!("sk-proj-{}", filler(120))),
        ("openai-key", "", format!("sk-{}", filler(48))),
        (
            "slack-token",
            "",
            format!("xoxb-{0}-{0}-{1}", 1234567890, filler(24)),
        ),
        ("stripe-key", "", format!("sk_live_{}", filler(24))),
        ("npm-token", "", format!("npm_{}", filler(36))),
        (
            "pypi-token",
            "",
            format!("pypi-AgEIcHlwaS5vcmc{}", filler(70)),
        ),
        ("huggingface-token", "", format!("hf_{}", filler(34))),
        (
            "jwt",
            "",
            format!("eyJ{}.eyJ{}.{}", filler(17), filler(40), filler(43)),
        ),
        ("private-key", "", key_lines().join("\n")),
        ("authorization", "Authorization: Bearer ", filler(24)),
        (
            "assigned-secret",
            "export DB_PASSWORD=",
            format!("hunter{}", 2),
        ),
        (
            "assigned-secret",
            "APP_SECRET=",
            ["correct", "horse"].join("-"),
        ),
        ("assigned-secret", "DEPLOY_TOKEN=", filler(12)),
        ("assigned-secret", "SIGNING_KEY=", filler(32)),
        ("assigned-secret", "  POSTGRES_PASSWORD: ", filler(12)),
        ("github-token", r"first\n", format!("ghs_{}", filler(36))),
    ];
    for (kind, before, secret) in cases {
        let redactor = Redactor::built_in();
        let clean = redactor.text(&format!("see {before}{secret} here"));
        assert_eq!(*clean, format!("see {before}[REDACTED:{kind}] here"));
        assert_eq!(redactor.text(&clean), clean);
        assert_eq!(redactor.count(), 1);
    }
    for declaration in ["API_KEY: str = ", "const API_KEY: &'static str = "] {
        let line = |value: &str| format!("{declaration}\"{value}\"");
        assert_eq!(
            redact_text(&line(&filler(20))),
            line("[REDACTED:assigned-secret]")
        );
    }
    let url = |password: &str| format!("postgres://app:{password}@db/main");
    assert_eq!(
        redact_text(&url(&filler(9))),
        url("[REDACTED:url-password]")
    );
}

#[test]
fn ordinary_text_stays() {
    let texts = [
        "API_KEY=${API_KEY} DB_PASSWORD=$PASS GH_TOKEN=<token> A_SECRET= B_KEY=\"\" C_TOKEN={{ secrets.C }}",
        "API_KEY=os.environ[\"API_KEY\"]\nAUTH_TOKEN = get_token()\nSECRET_KEY=settings.SECRET_KEY",
        "let api_key = config.api_key; password: String, client(api_key=api_key) if MY_TOKEN==other",
        "const CACHE_KEY = \"user-profile\"; PRIMARY_KEY=account_id SSH_KEY=~/.ssh/id_ed25519 API_KEY=your-key-here",
        "pub const ACCESS_TOKEN: Win32Kind = 2i32; const AUTH_KEY: Vec<u8> = vec![1];",
        "commit 3f1c9a7be2d04c553f1c9a7be2d04c553f1c9a7b, id 9d355201-bacb-487a-ba62-efd932ea65fe",
        "https://example.com:8080/a@b ssh://git@host/x https://user:${TOKEN}@host http://user:password@host",
        "the bearer of responsibilities; Authorization: Bearer $TOKEN; task-management-and-disk-usage-reporting-tool",
        "if line == \"-----BEGIN RSA PRIVATE KEY-----\" { parse() }",
    ];
    for text in texts {
        assert_eq!(redact_text(text), text);
    }
}

#[test]
fn json_is_redacted_on_decoded_strings_and_otherwise_untouched() {
    let record = |value: &str| format!(r#"{{ "a": "{value}", "n": 1.50, "a": "caf\u00e9" }}"#);
    let escaped = github_token().replacen('g', r"\u0067", 1);
    assert_eq!(
        redact_record(&record(&escaped)),
        record("[REDACTED:github-token]")
    );

    let redactor = Redactor::built_in();
    assert!(redactor.json(record(&escaped).as_bytes()).was_changed());
    assert!(!redactor.json(record("plain").as_bytes()).was_changed());
}

#[test]
fn quoted_json_and_keys_split_into_lines_are_redacted() {
    let content = |password: &str| format!("A=1\nDB_PASSWORD=\"{password}\"\n");
    let arguments = json!({"content": content(&filler(9)), "api_key": filler(20)});
    let record = json!({"arguments": arguments.to_string(), "lines": key_lines()});
    let clean = redact_record(&record.to_string());
    assert!(!clean.contains(&filler(9)), "{clean}");

    let clean: Value = serde_json::from_str(&clean).unwrap();
    let arguments: Value = serde_json::from_str(clean["arguments"].as_str().unwrap()).unwrap();
    assert_eq!(arguments["content"], content("[REDACTED:assigned-secret]"));
}

#[test]
fn signed_reasoning_is_kept_or_dropped_whole() {
    let token = github_token();
    let seal = format!("x/AIza{}", filler(35));
    let thinking = |text: &str| json!({"type": "thinking", "thinking": text, "signature": seal});
    let plain = |text: &str| json!({"type": "text", "text": text});
    let record = json!({"content": [thinking("fine"), thinking(&token), plain(&token)]});
    let expected = json!({"content": [thinking("fine"), plain("[REDACTED:github-token]")]});
    assert_eq!(redact_record(&record.to_string()), expected.to_string());
}

#[test]
fn every_string_of_a_value_is_redacted() {
    let value = vec!["plain".to_owned(), github_token()];
    let clean = Redactor::built_in().value(&value).unwrap();
    assert_eq!(*clean, ["plain", "[REDACTED:github-token]"]);
}

#[test]
fn the_scan_reads_utf_16_and_utf_32_anywhere() {
    let characters: [fn(u8) -> Vec<u8>; 4] = [
        |byte| vec![byte, 0],
        |byte| vec![0, byte],
        |byte| vec![byte, 0, 0, 0],
        |byte| vec![0, 0, 0, byte],
    ];
    let ascii_lines = "plain text\n".repeat(100);
    let openings: [(&[u8], &str, u64); 4] = [
        (b"", "", 1),
        (b"\xff\xfe", "", 1),
        (b"", "one\ntwo\n", 3),
        (ascii_lines.as_bytes(), "appended\n", 102),
    ];
    for character in characters {
        for (opening, wide_opening, line) in openings {
            let text = format!("{wide_opening}{}", github_token());
            let mut bytes = opening.to_vec();
            bytes.extend(text.bytes().flat_map(character));
            bytes.extend(b"\xff\xff\xff");
            assert_eq!(scan(&bytes), [(line, "github-token")]);
        }
    }
}

#[test]
fn the_scan_does_not_join_words_that_a_nul_separates() {
    let text = github_token().replace('_', "_\0");
    assert_eq!(scan(text.as_bytes()), []);
}
