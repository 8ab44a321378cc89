//! A three-way merge of lines that always has a result. It runs no merge driver, so a capture may use it.

use std::collections::HashMap;
use std::ops::Range;

use gix::bstr::ByteSlice;

use super::diff;

pub struct Blended {
    pub content: Vec<u8>,
    /// The two sides changed the same lines in different ways.
    pub overlaps: bool,
}

/// Lines that take the place of some of the base's.
#[derive(PartialEq)]
struct Hunk<'a> {
    replaces: Range<usize>,
    lines: Vec<&'a [u8]>,
}

impl Hunk<'_> {
    /// Unlike in git's merge, changes to neighbouring lines do not overlap.
    fn overlaps(&self, other: &Self) -> bool {
        self.replaces == other.replaces
            || (self.replaces.start < other.replaces.end
                && other.replaces.start < self.replaces.end)
    }

    fn covers(&self, other: &Self) -> bool {
        self.replaces.start <= other.replaces.start && other.replaces.end <= self.replaces.end
    }
}

/// `base` with the changes of both sides. Where `winner` has replaced all that `loser` did, its lines stand.
pub fn blend(base: &[u8], winner: &[u8], loser: &[u8]) -> Blended {
    let winning = hunks(base, winner);
    let mut overlaps = false;
    let mut kept = Vec::new();
    for hunk in hunks(base, loser) {
        let first = winning.partition_point(|other| other.replaces.end < hunk.replaces.start);
        let near = winning[first..]
            .iter()
            .take_while(|other| other.replaces.start <= hunk.replaces.end);
        let rivals: Vec<&Hunk> = near.filter(|other| other.overlaps(&hunk)).collect();
        overlaps |= rivals.iter().any(|rival| **rival != hunk);
        if !rivals.iter().any(|rival| rival.covers(&hunk)) {
            kept.push(hunk);
        }
    }
    kept.extend(winning);
    kept.sort_by_key(|hunk| (hunk.replaces.start, hunk.replaces.end));

    let base: Vec<&[u8]> = base.lines_with_terminator().collect();
    let mut content = Vec::new();
    let mut next = 0;
    for hunk in kept {
        append(&mut content, &base[next..hunk.replaces.start.max(next)]);
        append(&mut content, &hunk.lines);
        next = next.max(hunk.replaces.end);
    }
    append(&mut content, &base[next..]);
    Blended { content, overlaps }
}

fn hunks<'a>(base: &[u8], side: &'a [u8]) -> Vec<Hunk<'a>> {
    let lines: Vec<&[u8]> = side.lines_with_terminator().collect();
    let difference = diff::lines(base, side);
    let hunks = difference.hunks().map(|hunk| Hunk {
        replaces: hunk.before.start as usize..hunk.before.end as usize,
        lines: lines[hunk.after.start as usize..hunk.after.end as usize].to_vec(),
    });
    hunks.collect()
}

fn append(content: &mut Vec<u8>, lines: &[&[u8]]) {
    for line in lines {
        if content.last().is_some_and(|last| *last != b'\n') {
            content.push(b'\n');
        }
        content.extend_from_slice(line);
    }
}

/// How many lines the two have in common, as a percentage of the longer.
pub fn similarity(a: &[u8], b: &[u8]) -> usize {
    let mut unmatched: HashMap<&[u8], usize> = HashMap::new();
    for line in a.lines() {
        *unmatched.entry(line).or_default() += 1;
    }
    let mut common = 0;
    for line in b.lines() {
        if let Some(count @ 1..) = unmatched.get_mut(line) {
            *count -= 1;
            common += 1;
        }
    }
    common * 100 / a.lines().count().max(b.lines().count()).max(1)
}

pub fn has_conflict_markers(content: &[u8]) -> bool {
    let has_line = |marker: &[u8]| content.lines().any(|line| line.starts_with(marker));
    has_line(b"<<<<<<< ") && has_line(b">>>>>>> ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_changes_are_kept_unless_the_winner_replaces_the_other() {
        // Each letter is a line.
        let cases = [
            ("abc", "Abc", "abC", "AbC", false),
            ("abc", "Abc", "aBc", "ABc", false),
            ("abc", "aXc", "aXc", "aXc", false),
            ("abc", "aXc", "aYc", "aXc", true),
            ("abc", "abcX", "abcY", "abcX", true),
            ("abc", "abcX", "", "X", false),
            ("abc", "aXc", "", "X", true),
            ("abc", "", "aXc", "", true),
        ];
        let text = |letters: &str| {
            let lines = letters.bytes().flat_map(|letter| [letter, b'\n']);
            Vec::from_iter(lines)
        };
        for (base, winner, loser, expected, overlaps) in cases {
            let blended = blend(&text(base), &text(winner), &text(loser));
            assert_eq!(blended.content, text(expected), "{winner} {loser}");
            assert_eq!(blended.overlaps, overlaps, "{winner} {loser}");
        }
    }
}
