//! Git LFS. A checkpoint has only the pointer of an LFS file, and git-lfs has the content.
//!
//! `git lfs prune` does not look at our refs, so it deletes content that only a checkpoint names. We therefore *keep*
//! a hard link to that content, or else a copy, in a directory of our own.

mod pointer;
mod store;

pub use pointer::{Pointer, is_pointer_file};
pub use store::{Store, put_back, upstream_tree};
