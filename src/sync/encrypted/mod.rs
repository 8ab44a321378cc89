//! Sessions that a remote has only as ciphertext.
//!
//! Each push appends one commit to the session's opaque ref, whose files are the parts of one encrypted git bundle.
//! `seal` writes such a commit, `open` reads them, and `copies` gives what was read the usual tracking refs. So the
//! rest of the program sees a fetched session like any other.

pub mod copies;
pub mod keys;
mod lfs;
mod open;
mod parts;
pub mod push;
mod record;
mod seal;
mod wire;
