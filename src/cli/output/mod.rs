//! Standard output: lines of coloured spans, tables, JSON and the pager.

mod colour;
mod line;
mod out;
mod pager;
mod table;

pub use colour::Colour;
pub(super) use line::spans;
pub use line::{Line, Tone, paint};
pub use out::Out;
pub(super) use table::cells;
