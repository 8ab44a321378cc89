//! Tables that fit the terminal.

use std::{env, io};

use terminal_size::{Width, terminal_size_of};

use super::line::Line;
use super::table::{GAP, column_widths};

/// The width when no terminal gives one.
const USUAL_WIDTH: usize = 80;

/// A column whose cells may be cut short, though not to less than `to`.
#[derive(Clone, Copy)]
pub struct Cut {
    pub column: usize,
    pub to: usize,
}

/// As in git, `COLUMNS` comes first.
pub fn terminal_width() -> usize {
    let given = env::var("COLUMNS").ok().and_then(|text| text.parse().ok());
    let measured = || {
        let (Width(columns), _) = terminal_size_of(io::stdout())?;
        Some(usize::from(columns))
    };
    let width = given.filter(|width| *width > 0).or_else(measured);
    width.unwrap_or(USUAL_WIDTH)
}

/// Makes `cuts`, in order and no more than is needed, so that the rows fit `width`. Returns whether they do.
pub fn fit(rows: &mut [Vec<Line>], width: usize, cuts: &[Cut]) -> bool {
    let mut widths = column_widths(rows);
    for cut in cuts {
        let excess = total(&widths).saturating_sub(width);
        if let Some(column) = widths.get_mut(cut.column) {
            *column -= excess.min(column.saturating_sub(cut.to));
        }
    }
    for row in rows {
        for (cell, &limit) in row.iter_mut().zip(&widths) {
            cell.shorten(limit);
        }
    }
    total(&widths) <= width
}

fn total(widths: &[usize]) -> usize {
    let shown = widths.iter().filter(|width| **width > 0);
    let with_gaps: usize = shown.map(|width| width + GAP.len()).sum();
    with_gaps.saturating_sub(GAP.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::output::cells;
    use crate::cli::output::table::align;

    #[test]
    fn columns_are_cut_in_order_and_wide_characters_count_twice() {
        let cuts = [Cut { column: 1, to: 6 }, Cut { column: 0, to: 3 }];
        let cases = [
            (30, "abcdef  日本語の題名  end"),
            (21, "abcdef  日本語…  end"),
            (17, "abc…  日本…  end"),
        ];
        for (width, expected) in cases {
            let mut rows = vec![cells!["abcdef", "日本語の題名", "end"]];
            assert!(fit(&mut rows, width, &cuts));
            assert_eq!(align(rows), [Line::from(expected)]);
        }
        assert!(!fit(&mut [cells!["abcdef", "g", "end"]], 5, &cuts));
    }
}
