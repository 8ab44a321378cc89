//! Tokens that have no prefix to search for, and are known by their shape.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::placeholder::is_made_up;
use super::randomness::{has_both_cases, has_digit, looks_generated};
use super::text::Alphabet::{Alphanumeric, Dotted, Hex, UrlSafe};
use super::text::{after, before, leading, starts_word, trailing, without_escape};

/// Every shape has a word of at least this many URL-safe characters.
const LONG_WORD: usize = 24;

pub struct Shape {
    pub kind: &'static str,
    /// The token that has this long word in it, if there is one.
    locate: fn(&[u8], Range<usize>) -> Option<Range<usize>>,
}

#[rustfmt::skip]
pub const SHAPES: &[Shape] = &[
    Shape { kind: "telegram-token", locate: telegram },
    Shape { kind: "discord-token", locate: discord },
    Shape { kind: "airtable-token", locate: airtable },
    Shape { kind: "terraform-token", locate: terraform },
    Shape { kind: "twilio-key", locate: twilio },
    Shape { kind: "mailchimp-key", locate: mailchimp },
    Shape { kind: "mailgun-key", locate: mailgun },
    Shape { kind: "new-relic-key", locate: new_relic_licence },
    Shape { kind: "vault-token", locate: old_vault },
    Shape { kind: "azure-key", locate: azure_service },
];

impl Shape {
    pub fn locate(&self, text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
        let token = (self.locate)(text, word.clone())?;
        let is_real = looks_generated(&text[word], 0) && !is_made_up(&text[token.clone()]);
        is_real.then_some(token)
    }
}

/// The words of `text` that are long enough to be a part of a shape. Most bytes of other text are never looked at.
pub fn long_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            let fitting = UrlSafe.trailing(text.get(start..start + LONG_WORD)?);
            if fitting == LONG_WORD {
                let word = start..start + UrlSafe.leading(&text[start..]);
                start = word.end;
                return Some(without_escape(text, word));
            }
            start += LONG_WORD - fitting;
        }
    })
}

/// The word that a dot joins to the text at `offset`.
fn part_before(text: &[u8], offset: usize) -> Option<Range<usize>> {
    let earlier = text[..offset].strip_suffix(b".")?;
    let part = earlier.len() - UrlSafe.trailing(earlier)..earlier.len();
    Some(without_escape(text, part))
}

/// The bot's number, a colon, and 35 characters. The number stays, since it is public.
fn telegram(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let earlier = text[..word.start].strip_suffix(b":")?;
    let digits = trailing(earlier, |byte| byte.is_ascii_digit());
    let fits = (8..=12).contains(&digits)
        && (33..=36).contains(&word.len())
        && has_both_cases(&text[word.clone()]);
    fits.then_some(word)
}

/// The bot's number in base64, a time, and a signature, with dots between them.
fn discord(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let time = part_before(text, word.start)?;
    let bot = part_before(text, time.start)?;
    let fits = (22..=30).contains(&bot.len())
        && (6..=7).contains(&time.len())
        && looks_generated(&text[bot.clone()], 0)
        && has_both_cases(&text[word.clone()]);
    fits.then_some(bot.start..word.end)
}

/// `pat`, 14 characters, a dot, and 64 more.
fn airtable(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let id = part_before(text, word.start)?;
    let fits = id.len() == 17 && text[id.start..].starts_with(b"pat") && word.len() >= 40;
    fits.then_some(id.start..word.end)
}

/// An id, `.atlasv1.`, and the secret.
fn terraform(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let marker = part_before(text, word.start)?;
    if text[marker.clone()] != *b"atlasv1" {
        return None;
    }
    Some(part_before(text, marker.start)?.start..word.end)
}

/// `SK` and 32 hexadecimal digits.
fn twilio(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let digits = text[word.clone()].strip_prefix(b"SK")?;
    (digits.len() == 32 && Hex.spells(digits)).then_some(word)
}

/// 32 hexadecimal digits and a data centre, such as `-us12`.
fn mailchimp(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let (digits, rest) = text[word.clone()].split_at_checked(32)?;
    let centre = rest.strip_prefix(b"-us")?;
    (centre.len() <= 2 && has_digit(centre) && Hex.spells(digits)).then_some(word)
}

/// Groups of 32, 8 and 8 hexadecimal digits.
fn mailgun(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    if word.len() != 50 {
        return None;
    }
    let groups = text[word.clone()].split_str("-");
    let lengths = groups.map(|group| Hex.leading(group));
    lengths.eq([32, 8, 8]).then_some(word)
}

/// 40 characters that end in `NRAL`.
fn new_relic_licence(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    (word.len() == 40 && text[word.clone()].ends_with(b"NRAL")).then_some(word)
}

/// `s.` and 24 characters. A member of a variable named `s` has no digit, or does not look random.
fn old_vault(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let prefix = part_before(text, word.start)?;
    let secret = &text[word.clone()];
    let fits = text[prefix.clone()] == *b"s"
        && secret.len() == 24
        && Alphanumeric.spells(secret)
        && has_digit(secret);
    fits.then_some(prefix.start..word.end)
}

/// 84 characters, with a fixed mark after the first 52.
fn azure_service(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    (word.len() == 84 && text[word.start + 52..].starts_with(b"JQQJ99")).then_some(word)
}

/// An application's secret in Microsoft Entra: three characters, the `mark` of a digit and `Q~`, and over 30 more.
pub fn azure_client_secret(text: &[u8], mark: Range<usize>) -> Option<Range<usize>> {
    let fits = |byte: u8| Dotted.contains(byte) || byte == b'~';
    let opening = trailing(before(text, mark.start, 5), fits);
    let rest = leading(after(text, mark.end, 41), fits);
    let full_stop = usize::from(text[..mark.end + rest].ends_with(b"."));
    let secret = without_escape(text, mark.start - opening..mark.end + rest - full_stop);
    let is_secret = opening <= 4 && (28..=40).contains(&rest);
    (is_secret && looks_generated(&text[secret.clone()], 0)).then_some(secret)
}

/// A JSON Web Token, given the dot and the opening of its second part.
pub fn jwt(text: &[u8], payload_opening: Range<usize>) -> Option<Range<usize>> {
    let payload_start = payload_opening.start + 1;
    let word = part_before(text, payload_start)?;
    let mut openings = text[word.clone()].find_iter("eyJ");
    let start = word.start + openings.find(|offset| starts_word(text, word.start + offset))?;
    let payload_end = payload_start + UrlSafe.leading(&text[payload_start..]);
    let rest = text[payload_end..].strip_prefix(b".")?;
    let signature = &rest[..UrlSafe.leading(rest)];
    let is_signed = signature.len() >= 10 && !is_made_up(signature);
    (word.end - start >= 13 && is_signed).then_some(start..payload_end + 1 + signature.len())
}
