//! Cargo's build script. It is no module of the program.

use std::env;

/// A hook starts the program for every tool call, and relocating it each time took a sixth of a small checkpoint.
/// So its own image has a fixed address. The heap, the stack and the shared libraries are still placed at random.
fn main() {
    println!("cargo::rerun-if-changed=src/cli/build_script.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if variable("TARGET") == "x86_64-unknown-linux-gnu" && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
