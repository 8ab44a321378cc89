//! Standard output: lines of coloured spans, tables, JSON and the pager.

mod colour;
mod fit;
mod line;
mod out;
mod pager;
mod table;

pub use colour::Colour;
pub use fit::{Cut, fit, terminal_width};
pub(super) use line::spans;
pub use line::{Line, Tone, paint};
pub use out::Out;
pub(super) use table::cells;
