use serde_json::{Value, json};

use super::*;

/// Credentials are built here, so that no file of the project holds one.
fn filler(length: usize) -> String {
    "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7"
        .chars()
        .cycle()
        .take(length)
        .collect()
}

fn redactor() -> Redactor {
    Redactor::with(Some(Detector::new(Vec::new(), Vec::new())))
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

#[test]
fn every_pattern_compiles() {
    assert!(RULES.len() <= 64);
    for rule in RULES {
        RegexBuilder::new(rule.pattern)
            .unicode(false)
            .build()
            .unwrap();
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
        let redactor = redactor();
        let clean = redactor
            .text(&format!("see {before}{secret} here"))
            .into_inner();
        assert_eq!(clean, format!("see {before}[REDACTED:{kind}] here"));
        assert_eq!(
            (redactor.text(&clean).into_inner(), redactor.count()),
            (clean, 1)
        );
    }
    for declaration in ["API_KEY: str = ", "const API_KEY: &'static str = "] {
        let line = |value: &str| format!("{declaration}\"{value}\"");
        assert_eq!(
            redactor().text(&line(&filler(20))).into_inner(),
            line("[REDACTED:assigned-secret]")
        );
    }
    let url = |password: &str| format!("postgres://app:{password}@db/main");
    assert_eq!(
        redactor().text(&url(&filler(9))).into_inner(),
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
        assert_eq!(redactor().text(text).into_inner(), text);
    }
}

#[test]
fn json_is_redacted_on_decoded_strings_and_otherwise_untouched() {
    let token = format!("ghp_{}", filler(36));
    let record = format!(
        r#"{{ "a": "\u0067{}", "n": 1.50, "a": "caf\u00e9" }}"#,
        &token[1..]
    );
    let clean = redactor().record(record.as_bytes()).to_vec();
    assert_eq!(
        clean,
        br#"{ "a": "[REDACTED:github-token]", "n": 1.50, "a": "caf\u00e9" }"#
    );

    let arguments =
        json!({"content": format!("A=1\nDB_PASSWORD=\"{}\"\n", filler(9)), "api_key": filler(20)});
    let record = json!({"arguments": arguments.to_string(), "lines": key_lines()}).to_string();
    let clean = String::from_utf8(redactor().record(record.as_bytes()).to_vec()).unwrap();
    assert!(!clean.contains(&filler(9)), "{clean}");
    let inner: Value = serde_json::from_str(
        serde_json::from_str::<Value>(&clean).unwrap()["arguments"]
            .as_str()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        inner["content"],
        "A=1\nDB_PASSWORD=\"[REDACTED:assigned-secret]\"\n"
    );
}

#[test]
fn signed_reasoning_is_kept_or_dropped_whole() {
    let (token, seal) = (
        format!("ghp_{}", filler(36)),
        format!("x/AIza{}", filler(35)),
    );
    let thinking = |text: &str| json!({"type": "thinking", "thinking": text, "signature": seal});
    let record =
        json!({"content": [thinking("fine"), thinking(&token), {"type": "text", "text": token}]});
    let clean: Value =
        serde_json::from_slice(&redactor().record(record.to_string().as_bytes()).to_vec()).unwrap();
    assert_eq!(
        clean,
        json!({"content": [thinking("fine"), {"type": "text", "text": "[REDACTED:github-token]"}]})
    );
}
