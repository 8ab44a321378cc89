//! Telling generated text from words. Ids and hashes are generated too, so this alone never makes a credential.

use super::text::{Alphabet, after};

/// For each letter from a to z, the letters that often follow it in English and in identifiers.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy",
    "aeijlorsuy",
    "acehikloprstuy",
    "abdeilorsuy",
    "abcdefgilmnopqrstvwxy",
    "aefilorstuy",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "eos",
    "eins",
    "adeilopstuvy",
    "abeimopsuy",
    "acdefgiklnopstuvy",
    "abcdfgiklmnoprstuvwx",
    "adehiloprstuy",
    "u",
    "acdefgiklmnoprstuvy",
    "acehiklmopstuwy",
    "acehilmoprstuwy",
    "abcdefgilmnprst",
    "aeio",
    "aehinors",
    "aceipt",
    "inops",
    "e",
];

/// Only the start of a long value is judged.
const SAMPLE_LENGTH: usize = 256;

/// In words, up to a fifth of the neighbouring characters are an odd pair. In random text, over half are.
const MIN_ODD_PERCENT: usize = 30;

/// With fewer odd pairs, a value may be an abbreviation such as `utf8` or `k8s`.
const MIN_ODD_PAIRS: usize = 4;

/// Generated text has a stretch this long without punctuation, which `x86_64-pc-w64` has not.
const MIN_UNBROKEN: usize = 8;

/// A short value is told from an identifier only if it has this length, and this share of odd pairs.
const MIN_SHORT_TOKEN: usize = 12;
const MIN_ODD_PERCENT_IF_SHORT: usize = 45;

/// Whether `value` has too many pairs of characters that words do not have.
pub fn looks_random(value: &[u8]) -> bool {
    has_odd_pairs(value, MIN_ODD_PERCENT)
}

/// Whether `value` is plainly generated, though it may be too short for `looks_generated` to be trusted.
pub fn is_short_token(value: &[u8]) -> bool {
    value.len() >= MIN_SHORT_TOKEN
        && Alphabet::Alphanumeric.spells(value)
        && has_both_cases(value)
        && has_odd_pairs(value, MIN_ODD_PERCENT_IF_SHORT)
}

fn has_odd_pairs(value: &[u8], min_percent: usize) -> bool {
    let sample = after(value, 0, SAMPLE_LENGTH);
    let mut odd = 0;
    let mut ordinary = 0;
    for index in 1..sample.len() {
        match Pair::starting(&sample[index - 1..]) {
            Pair::Odd => odd += 1,
            Pair::Ordinary => ordinary += 1,
            Pair::Neutral => {}
        }
    }
    odd >= MIN_ODD_PAIRS && odd * 100 >= (odd + ordinary) * min_percent
}

/// Whether `value` looks like a token of at least `min_length` characters.
pub fn looks_generated(value: &[u8], min_length: usize) -> bool {
    let sample = after(value, 0, SAMPLE_LENGTH);
    let fits = |byte: &u8| Alphabet::Base64.contains(*byte) || b".~:%|!".contains(byte);
    value.len() >= min_length
        && sample.iter().all(fits)
        && longest_unbroken(sample) >= MIN_UNBROKEN
        && looks_random(sample)
}

/// The length of the longest stretch of letters and digits.
pub fn longest_unbroken(value: &[u8]) -> usize {
    let stretches = value.split(|byte| !byte.is_ascii_alphanumeric());
    stretches.map(<[u8]>::len).max().unwrap_or(0)
}

pub fn has_digit(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
}

pub fn has_letters_and_digits(value: &[u8]) -> bool {
    has_digit(value) && value.iter().any(u8::is_ascii_alphabetic)
}

pub fn has_lower_case(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_lowercase)
}

/// Hashes and UUIDs are written in one case.
pub fn has_both_cases(value: &[u8]) -> bool {
    has_lower_case(value) && value.iter().any(u8::is_ascii_uppercase)
}

/// What two neighbouring characters say about the text that they are in.
enum Pair {
    Ordinary,
    Odd,
    Neutral,
}

impl Pair {
    fn starting(text: &[u8]) -> Self {
        match *text {
            [b'0'..=b'9', b'0'..=b'9', ..] => Self::Neutral,
            // A new word in camel case.
            [b'a'..=b'z', b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..] => Self::Neutral,
            [b'a'..=b'z', b'A'..=b'Z', ..] => Self::Odd,
            [first, second, ..] if first.is_ascii_alphabetic() && second.is_ascii_alphabetic() => {
                let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
                if followers.as_bytes().contains(&second.to_ascii_lowercase()) {
                    Self::Ordinary
                } else {
                    Self::Odd
                }
            }
            [first, second, ..] if Alphabet::Alphanumeric.spells(&[first, second]) => Self::Odd,
            _ => Self::Neutral,
        }
    }
}
