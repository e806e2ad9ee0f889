//! Where the workspace is, and how to build it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process;

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Dev,
    Release,
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// Cargo's target folder.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub fn cargo(subcommand: &str, profile: Profile) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root()).arg(subcommand).args((profile == Profile::Release).then_some("--release"));
    // `cargo run` describes this package in variables. Build scripts that watch them would run again, and rebuild
    // all that depends on them, whenever the developer switches between xtask and plain Cargo.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

/// Where Cargo puts the `rjvm` binary.
pub fn rjvm(profile: Profile) -> PathBuf {
    target().join(if profile == Profile::Release { "release/rjvm" } else { "debug/rjvm" })
}

/// Builds the `rjvm` binary and returns its path.
pub fn build_rjvm(profile: Profile, cargo_flags: &[&str]) -> Result<PathBuf> {
    process::check(cargo("build", profile).args(["--package", "rjvm-cli", "--bin", "rjvm"]).args(cargo_flags))?;
    Ok(rjvm(profile))
}
