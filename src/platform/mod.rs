//! The operating system: all platform code, and the one seam through which files are changed.

pub mod disk;
mod environment;
#[cfg(feature = "fault-injection")]
mod faults;
mod lookup;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
pub mod parallel;
mod pool;
pub mod process;
pub mod sharing;
mod stat;

pub use environment::{
    cache_home, config_home, directory_in, find_program, home, is_home, is_installed, profile,
};
pub use lookup::{is_directory, is_missing, signature_of, try_lstat, without_links};
pub use os::*;
pub use stat::{Contents, FileKind, LinkKind, SECOND, Stat};
