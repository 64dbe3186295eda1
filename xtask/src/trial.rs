//! Installs releases from wherever cudaup would take them, and compiles with each.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

/// Install releases from NVIDIA's server, or from CUDAUP_MIRROR, and compile a program with each
#[derive(clap::Args)]
#[allow(clippy::doc_markdown, reason = "this is help text")]
pub struct Args {
    /// Such as 9.0 10.1 latest
    #[arg(required = true)]
    requests: Vec<String>,
    /// The folder of the programs to try [default: a fresh release build]
    #[arg(long)]
    programs: Option<PathBuf>,
    /// The home to install into [default: a temporary one for each release]
    #[arg(long)]
    home: Option<PathBuf>,
}

const SOURCE: &str = "#include <iostream>\n#include <tuple>\n#include <cusparse.h>\n\
    __global__ void kernel(int *x) { *x = 1; }\n\
    int main() { std::cout << std::get<2>(std::make_tuple(1, 2.0, CUDART_VERSION)) << std::endl; }\n";

pub fn run(args: &Args) -> Result<()> {
    let programs = std::path::absolute(
        args.programs.clone().map_or_else(|| crate::release_build("cudaup"), Ok)?,
    )?;
    let mut failed = Vec::new();
    for request in &args.requests {
        let scratch = tempfile::tempdir()?;
        let home =
            std::path::absolute(args.home.clone().unwrap_or_else(|| scratch.path().join("home")))?;
        let command = |program: &str, line: &str| {
            let mut command = Command::new(programs.join(program));
            command
                .args(line.split(' '))
                .current_dir(&scratch)
                .env("CUDAUP_HOME", &home)
                .env("CUDAUP_TOOLKIT", request);
            command
        };
        let passes = |program: &str, line: &str| {
            command(program, line).status().is_ok_and(|it| it.success())
        };
        fs_err::write(scratch.path().join("trial.cu"), SOURCE)?;
        let lacks_compiler = || -> Result<bool> {
            let report = String::from_utf8(
                command("cudaup", "doctor --no-compile --json").output()?.stdout,
            )?;
            Ok(["no-host-compiler", "host-compiler-too-new"]
                .iter()
                .any(|cause| report.contains(cause)))
        };
        let outcome =
            if !passes("cudaup", &format!("install {request}")) || !passes("cudaup", "verify") {
                Err("does not install")
            } else if cfg!(windows) && lacks_compiler()? {
                Ok("installs; this machine has no MSVC for it")
            } else if passes("cuda-env", "nvcc -std=c++14 trial.cu -lcusparse -o trial")
                && passes("cuda-env", "./trial")
            {
                Ok("installs, and builds a program that runs")
            } else {
                passes("cudaup", "doctor");
                Err("installs, but does not build")
            };
        println!("CUDA {request} {}", outcome.unwrap_or_else(|it| it));
        failed.extend(outcome.is_err().then_some(request));
    }
    ensure!(failed.is_empty(), "these failed: {failed:?}");
    Ok(())
}
