//! What `browse` shows: the points of the timeline, and the differences between them.

pub mod comparison;
pub mod points;
