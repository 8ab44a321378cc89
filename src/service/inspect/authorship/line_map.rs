//! Which line of an old version each line of a new one is: kept, moved, reformatted, or none.

use std::collections::HashMap;
use std::ops::Range;

use gix::diff::blob::Diff;

use super::text::Text;
use crate::git::diff;

/// A block of less weight that turns up in another place counts as written anew.
const MOVED_WEIGHT: usize = 30;
/// How many earlier places of one line are tried as the start of a moved block.
const MAX_PLACES: usize = 16;
/// Changes that are no further apart are compared as one: a formatter leaves short lines between them.
const MAX_GAP: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WhiteSpace {
    #[default]
    Counts,
    /// A line that has only been reformatted is still the old line.
    Ignored,
}

/// What a line of the new version is. The numbers are indexes of old lines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Kept(usize),
    /// The same but for white space, line breaks, commas and the kind of quotes.
    Reformatted(usize),
    Added,
}

impl Link {
    pub fn old_line(self) -> Option<usize> {
        match self {
            Self::Kept(old) | Self::Reformatted(old) => Some(old),
            Self::Added => None,
        }
    }
}

/// One link for each line of `new`.
pub fn links(old: &Text, new: &Text, white_space: WhiteSpace) -> Vec<Link> {
    if white_space == WhiteSpace::Counts {
        return equal_lines(old, new, &diff::lines(old.content(), new.content()));
    }
    // Once the indentation has changed, the lines that are still equal are a poor guide to the rest.
    let bare_old = old.without_white_space();
    let bare_new = new.without_white_space();
    let difference = diff::lines(bare_old.content(), bare_new.content());
    let mut links = equal_lines(&bare_old, &bare_new, &difference);
    for (line, link) in links.iter_mut().enumerate() {
        if let Link::Kept(old_line) = *link
            && old.line(old_line) != new.line(line)
        {
            *link = Link::Reformatted(old_line);
        }
    }
    for change in changes(&difference) {
        let old_tokens = Tokens::of(old, change.old);
        link_reformatted(&old_tokens, &Tokens::of(new, change.new), &mut links);
    }
    links
}

/// The runs of lines that follow each other in both versions.
pub fn runs(links: &[Link]) -> Vec<Range<usize>> {
    let follows = |a: &Link, b: &Link| match (*a, *b) {
        (Link::Kept(line), Link::Kept(next)) => line + 1 == next,
        (Link::Added, _) | (_, Link::Added) => false,
        _ => a.old_line() <= b.old_line(),
    };
    let mut runs = Vec::new();
    let mut start = 0;
    for run in links.chunk_by(follows) {
        if run[0] != Link::Added {
            runs.push(start..start + run.len());
        }
        start += run.len();
    }
    runs
}

/// Links the lines that have stayed, and the blocks that have moved.
fn equal_lines(old: &Text, new: &Text, difference: &Diff) -> Vec<Link> {
    let mut links = vec![Link::Added; new.len()];
    let mut is_removed = vec![true; old.len()];
    let old_lines = (0..old.len()).filter(|line| !difference.is_removed(*line as u32));
    let new_lines = (0..new.len()).filter(|line| !difference.is_added(*line as u32));
    for (old_line, new_line) in old_lines.zip(new_lines) {
        links[new_line] = Link::Kept(old_line);
        is_removed[old_line] = false;
    }
    link_moved(old, new, &mut links, &mut is_removed);
    links
}

fn changes(difference: &Diff) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for hunk in difference.hunks() {
        let old = hunk.before.start as usize..hunk.before.end as usize;
        let new = hunk.after.start as usize..hunk.after.end as usize;
        match changes.last_mut() {
            Some(last) if new.start - last.new.end <= MAX_GAP => {
                last.old.end = old.end;
                last.new.end = new.end;
            }
            _ => changes.push(Change { old, new }),
        }
    }
    changes
}

struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

fn link_moved(old: &Text, new: &Text, links: &mut [Link], is_removed: &mut [bool]) {
    let mut places: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for line in (0..old.len()).filter(|line| is_removed[*line]) {
        places.entry(old.line(line)).or_default().push(line);
    }
    for start in 0..new.len() {
        if links[start] != Link::Added {
            continue;
        }
        let length_from = |place: usize| {
            let pairs = (place..old.len()).zip(start..new.len());
            let is_moved = |&(from, to): &(usize, usize)| {
                is_removed[from] && links[to] == Link::Added && old.line(from) == new.line(to)
            };
            pairs.take_while(is_moved).count()
        };
        let candidates = places.get(new.line(start)).into_iter().flatten();
        let candidates = candidates.copied().take(MAX_PLACES);
        let Some(place) = candidates.max_by_key(|place| length_from(*place)) else {
            continue;
        };
        let length = length_from(place);
        if new.weight_of(start..start + length) >= MOVED_WEIGHT {
            for offset in 0..length {
                links[start + offset] = Link::Kept(place + offset);
                is_removed[place + offset] = false;
            }
        }
    }
}

/// Words and single signs, without what a formatter changes.
struct Tokens {
    /// One token to a line, so that they can be compared as lines are.
    listing: Vec<u8>,
    /// The line that each is from.
    lines: Vec<usize>,
}

impl Tokens {
    fn of(text: &Text, lines: Range<usize>) -> Self {
        let is_in_word =
            |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let mut tokens = Self {
            listing: Vec::new(),
            lines: Vec::new(),
        };
        for line in lines {
            for token in text
                .line(line)
                .chunk_by(|a, b| is_in_word(a) && is_in_word(b))
            {
                let token = match token {
                    [byte] if byte.is_ascii_whitespace() || *byte == b',' => continue,
                    b"'" => b"\"",
                    _ => token,
                };
                tokens.listing.extend_from_slice(token);
                tokens.listing.push(b'\n');
                tokens.lines.push(line);
            }
        }
        tokens
    }
}

/// A new line is reformatted if all its tokens are old ones, from lines that have lost none.
fn link_reformatted(old: &Tokens, new: &Tokens, links: &mut [Link]) {
    let difference = diff::lines(&old.listing, &new.listing);
    let is_removed = |token: &usize| difference.is_removed(*token as u32);
    let edited_lines: Vec<usize> = (0..old.lines.len())
        .filter(is_removed)
        .map(|token| old.lines[token])
        .collect();
    let mut kept_tokens = (0..old.lines.len()).filter(|token| !is_removed(token));

    let mut token = 0;
    for same_line in new.lines.chunk_by(|a, b| a == b) {
        let mut sources = Vec::new();
        for _ in same_line {
            if !difference.is_added(token) {
                sources.extend(kept_tokens.next().map(|kept| old.lines[kept]));
            }
            token += 1;
        }
        let is_whole = |line: &usize| edited_lines.binary_search(line).is_err();
        let link = &mut links[same_line[0]];
        if *link == Link::Added && sources.len() == same_line.len() && sources.iter().all(is_whole)
        {
            *link = Link::Reformatted(sources[0]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Link::{Added, Kept, Reformatted};
    use super::*;

    fn between(old: &str, new: &str, white_space: WhiteSpace) -> Vec<Link> {
        links(&Text::new(old.into()), &Text::new(new.into()), white_space)
    }

    #[test]
    fn a_moved_block_is_kept_and_a_short_line_is_not() {
        let long = "let walrus = find_the_walrus(on_the_ice_floe);";
        let moved = between(
            &format!("{long}\na\nb\n"),
            &format!("a\nb\n{long}\n"),
            WhiteSpace::Counts,
        );
        assert_eq!(moved, [Kept(1), Kept(2), Kept(0)]);
        assert_eq!(
            between("x\na\nb\n", "a\nb\nx\n", WhiteSpace::Counts)[2],
            Added
        );
    }

    #[test]
    fn a_line_that_is_wrapped_is_reformatted_and_one_that_is_shortened_is_not() {
        let old = "call(a, 'b')\n";
        let wrapped = "call(\n  a,\n  \"b\",\n)\n";
        assert_eq!(
            between(old, wrapped, WhiteSpace::Ignored),
            [Reformatted(0); 4]
        );
        assert_eq!(between(old, wrapped, WhiteSpace::Counts), [Added; 4]);
        assert_eq!(
            between("x = a + b\n", "x = a\n", WhiteSpace::Ignored),
            [Added]
        );
    }
}
