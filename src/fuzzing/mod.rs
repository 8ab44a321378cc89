//! Ways in for a fuzzer, to each parser of our own. Only the tests turn this on, and it is not a supported interface.
//!
//! A target may refuse its input. It panics only if the parser does, or if what was read cannot be written and read
//! again unchanged.

mod records;
mod target;
mod transcript;

pub use target::{Fuzzer, Target};
