//! The credentials that we recognise, by the formats that their providers publish. There is no entropy test: it
//! would also hit the ids and signatures that an agent needs in order to resume.

use std::ops::Range;

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::placeholder::{has_letters_and_digits, is_masked, is_placeholder};
use super::{assignment, private_key};

/// Raised whenever a rule is added or changed. Notes record it.
pub const VERSION: u32 = 1;

/// The shortest bearer token that is recognised without other evidence.
const LONG_TOKEN_LENGTH: usize = 16;

pub struct Rule {
    /// The name that the marker shows.
    pub kind: &'static str,
    /// One of these is in every match, in upper or lower case.
    pub keywords: &'static [&'static str],
    /// A quick look around a keyword, to spare compiling the pattern.
    pub promising: fn(&[u8], Range<usize>) -> bool,
    pub pattern: &'static str,
    /// The secret within a match, if it is one.
    pub locate: fn(&[u8], &Captures) -> Option<Range<usize>>,
}

impl Rule {
    pub fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(self.pattern).unicode(false).build()
    }
}

/// The rule for a token that a fixed prefix identifies.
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

/// Where two rules match the same text, the earlier one names its kind.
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
        kind: private_key::KIND,
        keywords: &["PRIVATE KEY"],
        promising: |_, _| true,
        pattern: private_key::HEADER_PATTERN,
        locate: private_key::locate,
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
        promising: has_user_info,
        pattern: r#"\w://[^\s:/?#"'`<>\\]*:([^\s/?#"'`<>\\]+)@[\w\[]"#,
        locate: url_password,
    },
    Rule {
        kind: assignment::KIND,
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

fn starts_word(text: &[u8], offset: usize) -> bool {
    match text[..offset] {
        [] => true,
        // An escape such as `\n` ends a word: tool arguments are often quoted twice.
        [.., b'\\', b'n' | b't' | b'r'] => true,
        // So does punctuation that is escaped in a URL, such as `%20` or `%3D`.
        [.., b'%', b'2' | b'3', _] => true,
        // And so does a terminal's colour code, such as `ESC[0m` or `ESC[1;32m`.
        [.., b'[' | b';', b'0'..=b'9', b'm'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

fn whole_token(text: &[u8], captures: &Captures) -> Option<Range<usize>> {
    let token = captures.get_match();
    if !starts_word(text, token.start()) || is_masked(token.as_bytes()) {
        return None;
    }
    Some(token.range())
}

fn first_group(_text: &[u8], captures: &Captures) -> Option<Range<usize>> {
    let secret = captures.get(1)?;
    if is_masked(secret.as_bytes()) {
        return None;
    }
    Some(secret.range())
}

/// "Bearer" is also an English word, so without the header's name the token must look like one.
fn authorization(_text: &[u8], captures: &Captures) -> Option<Range<usize>> {
    let has_header_name = captures.get(1).is_some();
    let token = captures.get(2)?;
    let looks_generated = has_letters_and_digits(token.as_bytes());
    let is_long = token.len() >= LONG_TOKEN_LENGTH;
    let is_plausible = if has_header_name {
        looks_generated || is_long
    } else {
        looks_generated && is_long
    };
    if !is_plausible || is_placeholder(token.as_bytes()) {
        return None;
    }
    Some(token.range())
}

/// Whether an `@` comes between the `://` of a URL and its path.
fn has_user_info(text: &[u8], separator: Range<usize>) -> bool {
    text[separator.end..]
        .iter()
        .take_while(|byte| !b"/ \n".contains(byte))
        .any(|byte| *byte == b'@')
}

fn url_password(_text: &[u8], captures: &Captures) -> Option<Range<usize>> {
    let password = captures.get(1)?;
    // Elsewhere a leading `%` marks a placeholder, but in a URL it may escape the first character.
    let starts_with_escape = match password.as_bytes() {
        [b'%', high, low, ..] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        _ => false,
    };
    if !starts_with_escape && is_placeholder(password.as_bytes()) {
        return None;
    }
    Some(password.range())
}
