//! Finding some hundred keywords in one pass, by their first three bytes.
//!
//! An Aho-Corasick automaton does the same, but building one of this size takes longer than redacting a usual turn.

use std::cmp::Reverse;
use std::ops::Range;

use super::text::starts_with_any_case;

/// No keyword is shorter than this.
pub const OPENING_LENGTH: usize = 3;

/// The size of the hash table. A keyword's opening has its slot nearly to itself.
const SLOT_BITS: u32 = 13;

/// Setting this bit makes an ASCII letter lower case. Here it is set in each of three bytes.
const LOWER_CASE: u32 = 0x20_2020;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Sensitive,
    Insensitive,
}

pub struct Keyword<T> {
    pub text: &'static str,
    pub case: Case,
    pub meaning: T,
}

pub struct Keywords<T> {
    /// By slot, and then with the longest first.
    keywords: Vec<Keyword<T>>,
    /// For each slot, the keywords that hash to it.
    slots: Vec<Range<u16>>,
}

impl<T> Keywords<T> {
    pub fn new(mut keywords: Vec<Keyword<T>>) -> Self {
        keywords.sort_by_cached_key(|keyword| (keyword.slot(), Reverse(keyword.text.len())));
        let mut slots = vec![0..0; 1 << SLOT_BITS];
        for (index, keyword) in (0..).zip(&keywords) {
            let slot = &mut slots[keyword.slot()];
            if slot.end == 0 {
                slot.start = index;
            }
            slot.end = index + 1;
        }
        Self { keywords, slots }
    }

    /// Calls `visit` with each keyword in `text`, in order, even if they overlap.
    pub fn search(&self, text: &[u8], mut visit: impl FnMut(&T, Range<usize>)) {
        let mut window = 0;
        for (index, byte) in text.iter().enumerate() {
            window = shift_in(window, *byte);
            let slot = &self.slots[slot_of(window)];
            if slot.end == 0 {
                continue;
            }
            let Some(start) = (index + 1).checked_sub(OPENING_LENGTH) else {
                continue;
            };
            for keyword in &self.keywords[slot.start.into()..slot.end.into()] {
                if keyword.opens(&text[start..]) {
                    visit(&keyword.meaning, start..start + keyword.text.len());
                }
            }
        }
    }
}

impl<T> Keyword<T> {
    fn slot(&self) -> usize {
        slot_of(self.text.bytes().take(OPENING_LENGTH).fold(0, shift_in))
    }

    fn opens(&self, text: &[u8]) -> bool {
        match self.case {
            Case::Sensitive => text.starts_with(self.text.as_bytes()),
            Case::Insensitive => starts_with_any_case(text, self.text),
        }
    }
}

fn shift_in(window: u32, byte: u8) -> u32 {
    window << 8 | u32::from(byte)
}

/// A multiplicative hash of the last three bytes of `window`, in any case.
fn slot_of(window: u32) -> usize {
    let opening = (window | LOWER_CASE) << 8;
    (opening.wrapping_mul(0x9E37_79B1) >> (u32::BITS - SLOT_BITS)) as usize
}
