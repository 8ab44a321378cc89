//! One request and one report for each command. Every front end goes through here.

pub mod inspect;
pub mod maintain;
pub mod restore;
pub mod save;
pub mod share;
