//! Git's identity, configuration, environment, permissions and rules for refs hold as under git itself.

mod configuration;
mod environment;
mod identity;
mod permissions;
mod refs;

use crate::support::*;

/// Whether the test must be left out, because git is older than 2.`minor`.
fn git_is_before(minor: u32) -> bool {
    let is_older = !Project::outside().git_is_at_least(minor);
    if is_older {
        println!("skipped: it needs git 2.{minor}");
    }
    is_older
}

/// Whether the test must be left out, because only root can act as several users.
fn lacks_root() -> bool {
    let lacks_root = !Project::outside().is_root();
    if lacks_root {
        println!("skipped: it needs root");
    }
    lacks_root
}
