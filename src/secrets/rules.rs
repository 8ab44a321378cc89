//! The credentials that we recognise, by the formats that their providers publish. There is no entropy test: it
//! would also hit the ids and signatures that an agent needs in order to resume.

use std::ops::Range;

use gix::bstr::ByteSlice;
use regex::bytes::Captures;

use super::assignment;

/// Raised whenever a rule is added or changed. Notes record it.
pub const VERSION: u32 = 1;

pub struct Rule {
    pub kind: &'static str,
    /// One of these is in every match, in some case.
    pub keywords: &'static [&'static str],
    /// A quick look around a keyword, to spare compiling the pattern.
    pub promising: fn(&[u8], Range<usize>) -> bool,
    pub pattern: &'static str,
    /// The secret within a match, if it is one.
    pub locate: fn(&[u8], &Captures) -> Option<Range<usize>>,
}

const fn token(
    kind: &'static str,
    keywords: &'static [&'static str],
    pattern: &'static str,
) -> Rule {
    Rule {
        kind,
        keywords,
        promising: |text, keyword| starts_word(text, keyword.start),
        pattern,
        locate: whole_token,
    }
}

pub const RULES: &[Rule] = &[
    token(
        "github-token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}",
    ),
    token(
        "gitlab-token",
        &[
            "glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glft-", "glsoat-", "glimt-",
            "glagent-",
        ],
        r"gl(?:pat|dt|rt|ptt|cbt|oas|ft|soat|imt|agent)-[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?",
    ),
    token(
        "aws-access-key",
        &["AKIA", "ASIA", "ABIA", "ACCA"],
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    ),
    Rule {
        kind: "aws-secret-key",
        keywords: &[
            "secret_access_key",
            "secretaccesskey",
            "session_token",
            "sessiontoken",
        ],
        promising: |_, _| true,
        pattern: r#"(?i:secret_?access_?key|session_?token)[\\"']*\s*[:=]\s*[\\"']*([A-Za-z0-9/+]{40,}={0,2})"#,
        locate: first_group,
    },
    token(
        "google-credential",
        &["AIza", "GOCSPX-", "ya29.", "1//0"],
        r"AIza[\w-]{35,}|GOCSPX-[\w-]{28,}|ya29\.[\w.-]{30,}|1//0[\w-]{40,}",
    ),
    token(
        "anthropic-key",
        &["sk-ant-"],
        r"sk-ant-[a-z]{2,8}[0-9]{2}-[\w-]{20,}|sk-ant-[\w-]{40,}",
    ),
    token(
        "openai-key",
        &["sk-"],
        r"sk-(?:proj|svcacct|admin|None|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}",
    ),
    token(
        "slack-token",
        &["xox", "xapp-", "hooks.slack.com/"],
        r"(?:xox[abeoprs]|xapp)-[0-9]+-[A-Za-z0-9-]{10,}|hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{30,}",
    ),
    token(
        "stripe-key",
        &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"],
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{24,}",
    ),
    token("npm-token", &["npm_"], r"npm_[A-Za-z0-9]{36,}"),
    token("pypi-token", &["pypi-Ag"], r"pypi-Ag[\w-]{40,}"),
    token(
        "huggingface-token",
        &["hf_", "api_org_"],
        r"(?:hf|api_org)_[A-Za-z0-9]{34,}",
    ),
    token("sendgrid-key", &["SG."], r"SG\.[\w-]{22}\.[\w-]{43}"),
    token(
        "digitalocean-token",
        &["dop_v1_", "doo_v1_", "dor_v1_"],
        r"do[por]_v1_[0-9a-f]{64}",
    ),
    token(
        "age-key",
        &["AGE-SECRET-KEY-1"],
        r"AGE-SECRET-KEY-1[0-9A-Z]{58}",
    ),
    token("jwt", &["eyJ"], r"eyJ[\w-]{10,}\.eyJ[\w-]{4,}\.[\w-]{10,}"),
    Rule {
        kind: "private-key",
        keywords: &["PRIVATE KEY"],
        promising: |_, _| true,
        pattern: r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
        locate: private_key,
    },
    Rule {
        kind: "authorization",
        keywords: &["bearer ", "authorization"],
        promising: |_, _| true,
        pattern: r#"(?i:(authorization)[\\"']*\s*[:=,]\s*[\\"']*(?:bearer|basic|token)|bearer) +([\w.~+/-]{8,}=*)"#,
        locate: authorization,
    },
    Rule {
        kind: "url-password",
        keywords: &["://"],
        promising: |text, keyword| {
            text[keyword.end..]
                .iter()
                .take_while(|byte| !b"/ \n".contains(byte))
                .any(|byte| *byte == b'@')
        },
        pattern: r#"\w://[^\s:/?#"'`<>\\]*:([^\s/?#"'`<>\\]+)@[\w\[]"#,
        locate: |_, found| {
            found
                .get(1)
                .filter(|value| assignment::is_url_password(value.as_bytes()))
                .map(|value| value.range())
        },
    },
    Rule {
        kind: "assigned-secret",
        keywords: &[
            "password",
            "passwd",
            "secret",
            "_token",
            "_key",
            "apikey",
            "authtoken",
            "_pass",
            "_pwd",
        ],
        promising: assignment::promising,
        pattern: assignment::PATTERN,
        locate: assignment::locate,
    },
];

/// An escape such as `\n` also ends a word: tool arguments are often quoted twice.
fn starts_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [] | [.., b'\\', b'n' | b't' | b'r'] | [.., b'%', b'2' | b'3', _] => true,
        [.., b'[' | b';', b'0'..=b'9', b'm']
        | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

fn whole_token(text: &[u8], found: &Captures) -> Option<Range<usize>> {
    let token = found.get_match();
    (starts_word(text, token.start()) && !is_masked(token.as_bytes())).then(|| token.range())
}

fn first_group(_: &[u8], found: &Captures) -> Option<Range<usize>> {
    found
        .get(1)
        .filter(|secret| !is_masked(secret.as_bytes()))
        .map(|secret| secret.range())
}

/// Documentation writes tokens as `ghp_xxxxxxxx…`.
fn is_masked(token: &[u8]) -> bool {
    token.len() >= 16
        && token
            .iter()
            .rev()
            .take(16)
            .all(|byte| byte.eq_ignore_ascii_case(&b'x'))
}

/// "Bearer" is also an English word, so without the header's name the token must look like one.
fn authorization(_: &[u8], found: &Captures) -> Option<Range<usize>> {
    let token = found.get(2)?;
    let (bytes, in_header) = (token.as_bytes(), found.get(1).is_some());
    let mixed = bytes.iter().any(u8::is_ascii_digit) && bytes.iter().any(u8::is_ascii_alphabetic);
    let plausible = if in_header {
        mixed || bytes.len() >= 16
    } else {
        mixed && bytes.len() >= 16
    };
    (plausible && !assignment::is_placeholder(bytes)).then(|| token.range())
}

pub fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(byte)
}

/// From the header to the footer, or to the end of the encoded lines if the key is cut off. Lines may have a margin,
/// such as line numbers. A header with no encoded text after it is only code that handles keys.
fn private_key(text: &[u8], found: &Captures) -> Option<Range<usize>> {
    const MAX_GAP: usize = 200;
    let header = found.get_match().range();
    let window = &text[header.end..text.len().min(header.end + (32 << 10))];
    let footer = window
        .find("-----END")
        .filter(|footer| !window[..*footer].contains_str("-----BEGIN"));
    let (mut at, mut end) = (0, None);
    for run in window[..footer.unwrap_or(window.len())].split(|byte| !is_base64(byte)) {
        if at > end.unwrap_or(0) + MAX_GAP {
            return end.map(|end| header.start..header.end + end);
        }
        at += run.len() + 1;
        if run.len() >= 32 {
            end = Some(at - 1);
        }
    }
    let closed = |footer: usize| {
        window[footer + 5..]
            .find("-----")
            .filter(|rest| *rest < 64)
            .map(|rest| footer + rest + 10)
    };
    end.map(|end| header.start..header.end + footer.and_then(closed).unwrap_or(end))
}
