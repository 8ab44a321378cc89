//! What a name such as `DB_PASSWORD` or `accessToken` says about its value.

use super::randomness::has_lower_case;
use super::text::{ends_with_any_case, is_one_of, words};

/// One of these is in every telling name, in some case.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "pass", "pwd", "secret", "token", "key", "auth", "credential", "salt", "psk", "_pat",
];

/// Words before `key` or `token` that make it a credential.
#[rustfmt::skip]
const SECRET_QUALIFIERS: &[&str] = &[
    "api", "secret", "private", "priv", "access", "auth", "oauth", "refresh", "bearer", "bot", "signing", "encryption",
    "master", "preshared", "hmac", "jwt", "personal",
];

/// Words before `key` that make it a credential if its value looks generated.
#[rustfmt::skip]
const LIKELY_QUALIFIERS: &[&str] = &[
    "license", "licence", "app", "application", "account", "shared", "subscription", "consumer", "admin", "role",
    "service", "server", "client", "deploy", "security", "functions", "webhook", "write", "ingest", "integration",
];

/// Words before `key` or `token` that make it something else.
#[rustfmt::skip]
const HARMLESS_QUALIFIERS: &[&str] = &[
    "public", "pub", "publishable", "site", "host", "gpg", "pgp", "verifying", "verify", "primary", "foreign", "sort",
    "cache", "partition", "row",  "object", "s3", "file", "idempotency", "dedup", "dedupe", "lookup", "index",
    "unique", "hash", "map", "query", "routing", "project", "issue", "message", "request", "correlation", "trace",
    "page", "next", "prev", "previous", "pagination", "paging", "continuation", "cursor", "start", "starting", "sync",
    "delta", "resume", "change", "cancel", "cancellation", "progress", "lock", "eos", "bos", "pad", "unk", "websocket",
    "socket", "kms",
];

/// Words after the telling one that make the value a fact about the credential.
#[rustfmt::skip]
const HARMLESS_SUFFIXES: &[&str] = &[
    "id", "ids", "uuid", "sid", "arn", "name", "names", "ref", "file", "filename", "path", "dir", "url", "uri",
    "endpoint", "host", "type", "kind", "format", "version", "algorithm", "alg", "method", "mode", "length", "len",
    "size", "count", "limit", "usage", "ttl", "expiry", "expires", "expiration", "at", "hash", "hashed", "digest", "sha",
    "md", "checksum", "fingerprint", "thumbprint", "signature", "prefix", "suffix", "hint", "label", "field", "param",
    "env", "var", "regex", "pattern", "chars", "alphabet", "address", "mint", "public", "pub", "command", "cmd", "error",
    "message", "stdin", "user", "username", "encoding", "hasher", "policy", "certificate", "chain",
];

/// Whole names that AWS gives to ids.
const HARMLESS_NAMES: &[&str] = &["ClientToken", "--client-token", "S3Key", "s3_key"];

/// How many words may follow the telling one.
const MAX_SUFFIX_WORDS: usize = 3;

/// The sort of value that a name announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A person may have chosen it, so it can be any word.
    Password,
    /// `client_secret`, `apiKey`
    Secret,
    /// `token`, `auth`: often a credential, but parsers and models have tokens too.
    Token,
    /// `STRIPE_KEY`: some sort of key.
    QualifiedKey,
    /// `key`, which is nearly always the key of a map.
    BareKey,
}

pub struct Name<'a> {
    pub text: &'a [u8],
    pub meaning: Meaning,
    /// Whether words follow the telling one, as in `DB_PASSWORD_PROD`.
    pub has_suffix: bool,
}

impl<'a> Name<'a> {
    /// `None` if the name does not announce a credential.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let mut name = None;
        let mut previous: &[u8] = b"";
        let mut suffix_words = 0;
        for word in words(text) {
            if let Some(meaning) = meaning_of(word, previous) {
                name = if is_harmless(word, previous) {
                    None
                } else {
                    Some(meaning)
                };
                suffix_words = 0;
            } else if name.is_some() {
                suffix_words += 1;
                if suffix_words > MAX_SUFFIX_WORDS || is_one_of(word, HARMLESS_SUFFIXES) {
                    name = None;
                }
            }
            previous = word;
        }
        let meaning = name?;
        if is_one_of(text, HARMLESS_NAMES) {
            return None;
        }
        Some(Self {
            text,
            meaning,
            has_suffix: suffix_words > 0,
        })
    }

    /// Whether it is written as a constant or an environment variable is.
    pub fn is_upper_case(&self) -> bool {
        !has_lower_case(self.text)
    }

    /// Whether the name ends with these words, in any style.
    pub fn ends_with(&self, ending: &str) -> bool {
        let joined: Vec<u8> = words(self.text).flatten().copied().collect();
        ends_with_any_case(&joined, ending)
    }
}

/// Whether `word` is one that names a credential. A value with such a word in it is likely a name itself.
pub fn is_telling(word: &[u8]) -> bool {
    meaning_of(word, b"").is_some()
}

fn is_harmless(word: &[u8], previous: &[u8]) -> bool {
    if is_one_of(word, &["key", "keys", "token", "tokens"]) {
        return is_one_of(previous, HARMLESS_QUALIFIERS);
    }
    // Kubernetes refers to its secrets by name, as in `existingSecret`.
    is_one_of(word, &["secret"]) && is_one_of(previous, &["existing", "pull", "use"])
}

fn meaning_of(word: &[u8], previous: &[u8]) -> Option<Meaning> {
    let ends = |ending| ends_with_any_case(word, ending);
    let is = |list| is_one_of(word, list);
    // Most words are ruled out by their last letter, which matters since every field of a transcript comes here.
    match word.last()?.to_ascii_lowercase() {
        b'd' if ends("password") || ends("passwd") => Some(Meaning::Password),
        // On its own, `PWD` is the working directory. Its value is then a path, which is never a credential.
        b'd' if is(&["pwd"]) => Some(Meaning::Password),
        b'e' if is(&["passphrase", "passcode"]) => Some(Meaning::Password),
        b's' if is(&[
            "pass",
            "sshpass",
            "requirepass",
            "storepass",
            "keypass",
            "dbpass",
        ]) =>
        {
            Some(Meaning::Password)
        }
        b's' if is(&["secrets", "credentials"]) => Some(Meaning::Token),
        b's' if is(&["keys", "tokens"]) && is_one_of(previous, SECRET_QUALIFIERS) => {
            Some(Meaning::Token)
        }
        b't' if ends("secret") => Some(Meaning::Secret),
        b't' if is(&["pat", "salt"]) && !previous.is_empty() => Some(Meaning::Token),
        b'k' if is(&["psk"]) => Some(Meaning::Secret),
        b'l' if is(&["credential"]) => Some(Meaning::Token),
        b'h' if is(&["auth", "masterauth"]) => Some(Meaning::Token),
        b'n' if is(&["authorization"]) => Some(Meaning::Token),
        b'n' if ends("token") => {
            let qualifier = qualifier(word, "token", previous);
            if is_one_of(qualifier, SECRET_QUALIFIERS) {
                Some(Meaning::Secret)
            } else if word.len() > "token".len() && is_one_of(qualifier, HARMLESS_QUALIFIERS) {
                None
            } else {
                Some(Meaning::Token)
            }
        }
        b'y' if ends("key") => {
            let qualifier = qualifier(word, "key", previous);
            if is_one_of(qualifier, SECRET_QUALIFIERS) || ends("apikey") {
                Some(Meaning::Secret)
            } else if is_one_of(qualifier, LIKELY_QUALIFIERS) {
                Some(Meaning::Token)
            } else if !is(&["key"]) {
                None
            } else if previous.is_empty() {
                Some(Meaning::BareKey)
            } else {
                Some(Meaning::QualifiedKey)
            }
        }
        _ => None,
    }
}

/// What stands before `ending`: the start of `word`, as in `apikey`, or else the previous word.
fn qualifier<'a>(word: &'a [u8], ending: &str, previous: &'a [u8]) -> &'a [u8] {
    match &word[..word.len() - ending.len()] {
        [] => previous,
        start => start,
    }
}
