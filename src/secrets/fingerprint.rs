//! Recognising a text without keeping it.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::Uid;

/// A search compares a rolling checksum at every position, and the digest only where that matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// In bytes.
    length: usize,
    salt: Uid,
    checksum: u32,
    digest: [u8; 32],
}

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        let salt = Uid::random();
        Self {
            length: text.len(),
            salt,
            checksum: checksum(multiplier(salt), text.as_bytes()),
            digest: digest(salt, text.as_bytes()),
        }
    }

    pub fn is_of(&self, text: &[u8]) -> bool {
        text.len() == self.length && digest(self.salt, text) == self.digest
    }

    /// Where the text is in `haystack`, in order and not overlapping.
    pub fn find(&self, haystack: &[u8]) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        if self.length == 0 || haystack.len() < self.length {
            return found;
        }
        let multiplier = multiplier(self.salt);
        let weight_of_first = multiplier.wrapping_pow(self.length as u32 - 1);
        let mut rolling = checksum(multiplier, &haystack[..self.length - 1]);
        for (start, window) in haystack.windows(self.length).enumerate() {
            rolling = add_byte(rolling, multiplier, window[self.length - 1]);
            if rolling == self.checksum
                && found.last().is_none_or(|last| last.end <= start)
                && self.is_of(window)
            {
                found.push(start..start + self.length);
            }
            rolling = rolling.wrapping_sub(weight_of_first.wrapping_mul(window[0].into()));
        }
        found
    }
}

/// It is odd, since an even one would shift the earlier bytes out of the checksum.
fn multiplier(salt: Uid) -> u32 {
    salt.0 as u32 | 1
}

fn checksum(multiplier: u32, bytes: &[u8]) -> u32 {
    let mut sum = 0;
    for byte in bytes {
        sum = add_byte(sum, multiplier, *byte);
    }
    sum
}

fn add_byte(sum: u32, multiplier: u32, byte: u8) -> u32 {
    sum.wrapping_mul(multiplier).wrapping_add(byte.into())
}

fn digest(salt: Uid, text: &[u8]) -> [u8; 32] {
    let hasher = Sha256::new().chain_update(salt.0.to_le_bytes());
    hasher.chain_update(text).finalize().into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::Fingerprint;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_finds_what_a_plain_search_finds(text in "[aé]{1,4}", haystack in "[aéb]{0,40}") {
            let expected: Vec<_> = haystack
                .match_indices(&text)
                .map(|(start, _)| start..start + text.len())
                .collect();
            prop_assert_eq!(Fingerprint::of(&text).find(haystack.as_bytes()), expected);
        }
    }
}
