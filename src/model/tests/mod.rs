//! Tests of the model that span several of its files.

mod commit;
mod encoding;
mod extension;
mod input;
