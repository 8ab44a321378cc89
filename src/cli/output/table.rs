//! Aligning rows in columns.

use super::line::Line;

pub(super) const GAP: &str = "  ";

/// A row of a table, made of strings and lines: `cells![paint(Tone::Id, id), &summary]`.
macro_rules! cells {
    ($($cell:expr),+ $(,)?) => {
        vec![$($crate::cli::output::Line::from($cell)),+]
    };
}
pub(in crate::cli) use cells;

/// One line for each row. A column that is empty throughout takes no room.
pub fn align(rows: Vec<Vec<Line>>) -> Vec<Line> {
    let widths = column_widths(&rows);
    let mut lines = Vec::with_capacity(rows.len());
    for row in rows {
        let mut line = Line::default();
        for (cell, &width) in row.into_iter().zip(&widths) {
            if width == 0 {
                continue;
            }
            let padding = " ".repeat(width - cell.width());
            line.push(cell);
            line.push(padding + GAP);
        }
        line.trim_end();
        lines.push(line);
    }
    lines
}

pub(super) fn column_widths(rows: &[Vec<Line>]) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; columns];
    for row in rows {
        for (cell, width) in row.iter().zip(&mut widths) {
            *width = cell.width().max(*width);
        }
    }
    widths
}
