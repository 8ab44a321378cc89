#![allow(dead_code, unused_imports)]
mod conversation;
mod git;
mod model;
mod platform;
mod secrets;
