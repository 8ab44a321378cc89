//! Tests of conversations, with real objects in a temporary repository.

mod chains;
mod editing;
mod fixture;
mod growth;
mod inputs;
mod masking;
mod message_lists;
