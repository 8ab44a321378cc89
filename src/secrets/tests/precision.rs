//! What redaction must leave as it is.

use serde_json::{Value, json};

use super::generator::{CONTEXTS, Generator, MARKED, SETTINGS, UUID};
use super::{filler, github_token, redact_record, redact_text};

#[track_caller]
fn assert_stays(text: &str) {
    assert_eq!(redact_text(text), text);
    let record = json!({"content": text}).to_string();
    assert_eq!(redact_record(&record), record);
}

#[test]
fn placeholders_stay_in_every_context() {
    let placeholders = [
        "${API_TOKEN}",
        "$API_TOKEN",
        "$(pass)",
        "<your-token>",
        "sk-proj-<key1>",
        "{{secrets.TOKEN}}",
        "%API_TOKEN%",
        "YOUR_API_KEY",
        "your-api-key-here",
        "ghp_your_token_here",
        "github_pat_xxxx",
        "sk-ant-api03-...",
        "sk-proj-abc123…",
        "test-api-key-123",
        "changeme",
        "********",
        "[REDACTED:github-token]",
        "[REDACTED:assigned-secret]",
        &format!("ghp_{}", "x".repeat(36)),
        &format!("AKIA{}EXAMPLE", filler(9).to_uppercase()),
    ];
    let settings = SETTINGS.iter().map(|(context, _form)| context);
    for context in CONTEXTS.iter().chain(settings) {
        for placeholder in placeholders {
            assert_stays(
                &context
                    .replace("NAME", "API_TOKEN")
                    .replace("VALUE", placeholder),
            );
        }
    }
}

#[test]
fn code_and_prose_stay() {
    let texts = [
        "enum Factor { PASSWORD: \"passwordFactor\", ACCESS_TOKEN = 'access_token', API_KEY = 'x-api-key' }",
        "password: string;\ntoken: Option<Base64Token>,\nsecret: &'a [u8; 32],\napiKey?: ApiKeyV2",
        "    password: SecretStr\n    api_key: str = Field(...)\n    secret_key: Ed25519SecretKey,\n",
        "token = tokens[i2]; password = sha256(raw); secret = cfg.oauth2.secret; key = k8s_key2",
        "connect(password=password, token=self.token, api_key=args.api_key, passwd=db_pass1)",
        "password = $row['password']; $token = $this->token; secret: ${{ secrets.S3_SECRET }}",
        "    password: user_input\n    password: hashedPassword\n    password = candidate\n    existingSecret: pg-creds-v2\n",
        "\"API_KEY=\" + key + \"&v=2\"; \"WHERE password='$password'\"; PASSWORD=$db_pass2; password: 'required|min:8'",
        "pub const ERROR_PASSWORD_EXPIRED: u32 = 648u32; const BAD_PASSWORD = 0xC000006A; AUTH=CRAM-MD5",
        "    password: Incomplete\n    passwd: HTTPPasswordMgr\n--- PASS: TestFoo2 (0.00s)\narn:aws:ssm:*:*:secret:name",
        "arn:aws:secretsmanager:us-west-2:123456789012:secret:MySecret1-a1b2c3\n  key_pair: mlkem.MLKEM768PrivateKey,",
        "max_tokens=4096 MAX_TOKENS=200000 input_tokens: 1234567 TOKEN_LIMIT=100000 eos_token=\"</s>\"",
        "PASSWORD_MIN_LENGTH=12 PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://example.com/oauth2/token",
        "{ password: 'Password', confirmPassword: \"Confirm your password\", autocomplete: 'current-password' }",
        "The password is incorrect. A token is required. Pass --password to set it, or --token followed by one.",
        "Run `mysql -p` and type it. mysql -u root -p database; mkdir -p a/b; docker run --name mongo -p 27017:27017 mongo:7",
        "curl -u $USER:$PASS https://example.com; docker run -u 1000:1000 image; ssh -p 2222 host",
        "PWD=/home/me/app2 OLDPWD=/tmp SSH_AUTH_SOCK=/tmp/ssh-Xk2p9QzL/agent.1234 pass: 1234 passed=true",
        "daemon:*:1:1:System Services:/var/root:/usr/bin/false cpe:2.3:a:acme:app:*:*:*:*:*:*:*:*",
        "hf_hub_download npm_config_registry re_compile_pattern_with_all_the_flags sk-learn-is-a-library-for-python",
        "Cookie: theme=dark; lang=en-GB\nAuthorization: Bearer token\nBasic authentication is supported",
    ];
    for text in texts {
        assert_stays(text);
    }
}

#[test]
fn ids_hashes_and_signatures_stay() {
    let forms = [
        UUID,
        "toolu_01<A22>",
        "call_<A24>",
        "msg_01<A22>",
        "fc_<h48>",
        "re_3<A23>",
        "<h32>",
        "<h40>",
        "<h64>",
        "sha512-<b86>==",
        "gAAAAA<u900>",
        "<b900>",
    ];
    let contexts = [
        "see VALUE and go on",
        r#"{"id": "VALUE", "sessionId": "VALUE", "key": "VALUE", "input_tokens": 5, "signature": "VALUE"}"#,
        r#"{"nextPageToken": "VALUE", "NextToken": "VALUE", "cacheKey": "VALUE", "idempotency_key": "VALUE"}"#,
        r#"{"password_hash": "VALUE", "apiKeyId": "VALUE", "publicKey": "VALUE", "author": "VALUE"}"#,
        r#"[{"name": "API_KEY"}, {"name": "BUILD", "value": "VALUE"}]"#,
        "https://example.com/items?page_token=VALUE&id=VALUE",
        r#"{"ClientToken": "VALUE", "S3Key": "VALUE", "WrappingKeyCertificate": "VALUE"}"#,
        "checksum =  \"VALUE\"\nsignature=VALUE\nthe cache key is VALUE\nSec-WebSocket-Key: VALUE",
        "VALUE Fix the token refresh\nVALUE  src/secret.rs\nVALUE  secret\nVALUE  b.txt",
    ];
    let mut generator = Generator(3);
    for form in forms {
        for context in contexts {
            for _ in 0..10 {
                assert_stays(&context.replace("VALUE", &generator.fill(form)));
            }
        }
    }
}

#[test]
fn the_other_bytes_of_a_redacted_string_stay() {
    let record = |value: &str| {
        format!(
            r#"{{"a": "caf\u00e9 \/ \ud83d\ude00 \ud83d {value}\n", "b": "{{\"c\": \"\\u00e9 {value}\"}}"}}"#
        )
    };
    assert_eq!(
        redact_record(&record(&github_token())),
        record("[REDACTED:github-token]")
    );
}

#[test]
fn any_mix_of_fragments_stays_valid_json_and_is_redacted_once() {
    let mut generator = Generator(4);
    let contexts: Vec<&str> = SETTINGS.iter().map(|(context, _form)| *context).collect();
    for _ in 0..3000 {
        let mut text = String::new();
        for _ in 0..4 {
            let (_name, form) = MARKED[generator.below(MARKED.len())];
            let context = contexts[generator.below(contexts.len())];
            let whole = context.replace("VALUE", &generator.fill(form));
            let start = generator.below(whole.len().min(20));
            let end = start + generator.below(whole.len() - start + 1);
            text.push_str(&whole[start..end]);
            text.push_str(["", "\\", "é", "\"", " "][generator.below(5)]);
        }
        let clean = redact_text(&text);
        assert_eq!(redact_text(&clean), clean);

        let record = json!({"arguments": json!({"token": text}).to_string()});
        let clean = redact_record(&record.to_string());
        assert_eq!(redact_record(&clean), clean);
        let parsed: Value = serde_json::from_str(&clean).unwrap();
        serde_json::from_str::<Value>(parsed["arguments"].as_str().unwrap()).unwrap();
    }
}

#[test]
fn a_text_may_end_anywhere() {
    let mut generator = Generator(5);
    for (context, form) in SETTINGS {
        let whole = context.replace("VALUE", &generator.fill(form));
        for end in 0..whole.len().min(200) {
            for last in ["", "\\"] {
                let clean = redact_text(&format!("{}{last}", &whole[..end]));
                assert_eq!(redact_text(&clean), clean);
            }
        }
    }
}

#[test]
fn hashes_of_types_and_commands_with_no_password_stay() {
    let hash = Generator(4).fill("<h32>");
    let record = json!({"AWS::ApiGateway::ApiKey": hash}).to_string();
    assert_eq!(redact_record(&record), record);
    assert_stays(&record);
    for text in [
        "echo \"$REGISTRY_PASSWORD\" | docker login --password-stdin",
        "echo ${{ secrets.TOKEN }} | docker login --password-stdin",
        "echo starting; cat token.txt | docker login --password-stdin",
        "echo whoami | sudo -s",
        "htpasswd -c users bob",
        "vault login -method=userpass username=bob",
        "ssh-keygen -N \"\" -f deploy",
        "jdbc:oracle:thin:@//db:1521/orders",
        "ENV DB_PASSWORD changes nothing",
        "password \x1b[32mrequired\x1b[0m",
    ] {
        assert_stays(text);
    }
}
