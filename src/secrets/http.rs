//! Credentials in HTTP: authorization headers, cookies and URLs.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::finding::Finding;
use super::literal::{Literal, SAMPLE_LENGTH};
use super::placeholder::is_placeholder;
use super::randomness::{has_both_cases, is_short_token, looks_generated, looks_random};
use super::text::{Alphabet, after, before, is_blank, is_one_of, is_quote, leading};

pub const AUTHORIZATION_KIND: &str = "authorization";
pub const COOKIE_KIND: &str = "cookie";

#[rustfmt::skip]
const SCHEMES: &[&str] = &[
    "bearer", "basic", "token", "bot", "apikey", "api-key", "key", "oauth", "ssws", "splunk", "negotiate", "ntlm",
    "deepl-auth-key", "geniekey",
];

/// No scheme is longer than this.
const MAX_SCHEME_LENGTH: usize = 16;

/// The shortest token that is recognised after a header's name and a scheme, and with less evidence.
const SHORT_TOKEN: usize = 8;
const TOKEN: usize = 16;

/// A shorter value in a URL is as likely a user's name or a product's code.
const LONG_TOKEN: usize = 20;

const MIN_PASSWORD_LENGTH: usize = 4;

/// How far the `@` of a URL is looked for.
const MAX_USER_INFO: usize = 2048;

const MAX_COOKIE_NAME: usize = 64;

/// Servers refuse a longer header.
const MAX_COOKIES_LENGTH: usize = 8192;

/// The token of a header's value such as `Basic …`, which starts at `offset`.
pub fn after_scheme(text: &[u8], offset: usize) -> Option<Finding> {
    let opening = after(text, offset, MAX_SCHEME_LENGTH);
    let scheme = &opening[..Alphabet::UrlSafe.leading(opening)];
    let blanks = leading(
        after(text, offset + scheme.len(), MAX_SCHEME_LENGTH),
        is_blank,
    );
    if blanks == 0 || !is_one_of(scheme, SCHEMES) {
        return None;
    }
    Some(Finding {
        kind: AUTHORIZATION_KIND,
        range: token_at(text, offset + scheme.len() + blanks, SHORT_TOKEN)?,
    })
}

/// "Bearer" is also an English word, so without the header's name the token must be longer.
pub fn bearer_token(text: &[u8], scheme: Range<usize>) -> Option<Range<usize>> {
    token_at(text, scheme.end, TOKEN)
}

fn token_at(text: &[u8], offset: usize, min_length: usize) -> Option<Range<usize>> {
    let token = Literal::word_at(text, offset);
    let sample = &text[token.sample.clone()];
    let is_token = looks_generated(sample, min_length) && !is_placeholder(sample);
    is_token.then(|| token.range(text))
}

/// The password in `scheme://user:password@host`, or the token in `scheme://token@host`.
pub fn url_password(text: &[u8], separator: Range<usize>) -> Option<Range<usize>> {
    let rest = after(text, separator.end, MAX_USER_INFO);
    let fits = |byte: u8| byte > b' ' && !b"/?#<>\\".contains(&byte) && !is_quote(byte);
    let authority = &rest[..leading(rest, fits)];
    let (user_info, host) = authority.rsplit_once_str("@")?;
    if !matches!(host, [first, ..] if Alphabet::Word.contains(*first) || b"[$".contains(first)) {
        return None;
    }
    // A mask has a colon too, which does not end the user's name.
    let user_length = match user_info.strip_prefix(b"[") {
        Some(masked) => masked.find_byte(b']')? + "[]".len(),
        None => leading(user_info, |byte| byte != b':'),
    };
    let user = &user_info[..user_length];
    let password = user_info.get(user_length + 1..).unwrap_or_default();
    if password.is_empty() || password == b"x-oauth-basic" {
        let is_token = looks_generated(user, LONG_TOKEN) && !is_placeholder(user);
        return is_token.then_some(separator.end..separator.end + user.len());
    }
    // Elsewhere a leading `%` marks a placeholder, but in a URL it may escape the first character.
    let starts_with_escape = match password {
        [b'%', high, low, ..] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        _ => false,
    };
    if password.len() < MIN_PASSWORD_LENGTH || (!starts_with_escape && is_placeholder(password)) {
        return None;
    }
    let end = separator.end + user_info.len();
    Some(end - password.len()..end)
}

/// The parameter, or the path of a webhook, that lets anybody use a URL.
pub fn url_signature(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let name_length = Alphabet::UrlSafe.trailing(before(text, keyword.start, MAX_COOKIE_NAME));
    let earlier = &text[..keyword.start - name_length];
    let is_in_url = !text[keyword.start].is_ascii_alphabetic()
        || matches!(
            earlier,
            [.., b'?' | b'&'] | [.., b'&', b'a', b'm', b'p', b';']
        )
        || text[earlier.len()..].starts_with(b"u0026");
    if !is_in_url {
        return None;
    }
    let value = Literal::word_at(text, keyword.end);
    let sample = &text[value.sample.clone()];
    let is_secret = sample.len() >= LONG_TOKEN && looks_random(sample) && !is_placeholder(sample);
    is_secret.then(|| value.range(text))
}

/// The values in `Cookie: a=…; b=…`, `Set-Cookie:`, `--cookie` and their like.
pub fn cookie_header(text: &[u8], keyword: Range<usize>) -> Vec<Range<usize>> {
    let fits_gap = |byte: u8| is_blank(byte) || is_quote(byte) || b"\\:=,[]".contains(&byte);
    let gap = leading(after(text, keyword.end, MAX_SCHEME_LENGTH), fits_gap);
    if gap == 0 {
        return Vec::new();
    }
    cookies(text, keyword.end + gap)
}

/// The generated values in the list of cookies at `offset`. Settings, such as a language or a path, stay.
pub fn cookies(text: &[u8], offset: usize) -> Vec<Range<usize>> {
    let text = after(text, 0, offset + MAX_COOKIES_LENGTH);
    let mut secrets = Vec::new();
    let mut start = offset;
    loop {
        let name = &text[start..][..Alphabet::Dotted.leading(after(text, start, MAX_COOKIE_NAME))];
        let value_start = start + name.len() + 1;
        if name.is_empty() || text.get(value_start - 1) != Some(&b'=') {
            return secrets;
        }
        let fits = |byte: u8| {
            byte > b' ' && byte.is_ascii() && !b";,\\".contains(&byte) && !is_quote(byte)
        };
        let value = value_start..value_start + leading(&text[value_start..], fits);
        let sample = after(&text[value.clone()], 0, SAMPLE_LENGTH);
        let is_attribute = is_one_of(name, &["path", "domain"]);
        let is_generated = looks_generated(sample, TOKEN) || is_short_token(sample);
        if !is_attribute && is_generated && !is_placeholder(sample) {
            secrets.push(value.clone());
        }
        if text.get(value.end) != Some(&b';') {
            return secrets;
        }
        start = value.end + 1 + leading(&text[value.end + 1..], is_blank);
    }
}

/// A cookie whose name says that it holds a session, such as `PHPSESSID`.
pub fn session_cookie(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let token = token_at(text, name.end, TOKEN)?;
    // Agents and terminals keep the UUID of their own session in a variable.
    let value = &text[token.clone()];
    let is_uuid = value.contains(&b'-') && !has_both_cases(value);
    (!is_uuid).then_some(token)
}
