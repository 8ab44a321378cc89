//! Carrying a conversation to another agent, as plain text that any model can take.

mod collect;
mod entry;
mod exchanges;
mod fit;

pub use collect::collect;
pub use exchanges::{Exchange, exchanges};
pub use fit::fit;
