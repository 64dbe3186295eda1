//! Development tasks: `cargo xtask --help`.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "these tasks report to a developer")]

#[cfg(target_os = "linux")]
mod bench;
mod dist;
mod manifests;
mod micromamba;
mod mirror;
mod owners;
mod pip;
mod trial;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    #[cfg(target_os = "linux")]
    Bench(bench::Args),
    Dist(dist::Args),
    Manifests(manifests::Args),
    Mirror(mirror::Args),
    Trial(trial::Args),
    /// Generate the table of header and library owners from real archives
    Owners,
    /// Install programs from conda-forge into the cache, and print their `bin` folder
    Tools {
        /// Such as cmake=3.18
        #[arg(required = true)]
        specs: Vec<String>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        #[cfg(target_os = "linux")]
        Task::Bench(args) => bench::run(&args),
        Task::Dist(args) => dist::run(&args),
        Task::Manifests(args) => manifests::run(&args),
        Task::Trial(args) => trial::run(&args),
        Task::Owners => owners::run(),
        Task::Mirror(args) => mirror::run(&args),
        Task::Tools { specs } => {
            println!(
                "{}",
                micromamba::tools(&specs.iter().map(String::as_str).collect::<Vec<_>>())?.display()
            );
            Ok(())
        }
    }
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the repository")
}

/// Returns the folder of the package's programs.
fn release_build(package: &str) -> Result<PathBuf> {
    output_of(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--package", package])
            .current_dir(repository()),
    )?;
    Ok(dist::target().join("release"))
}

/// Runs a command, and returns what it printed.
fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}
