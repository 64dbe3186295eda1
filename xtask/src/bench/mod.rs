//! Times cudaup beside its peers on the same files. Only ratios within one run mean anything.

mod archives;
mod commands;
mod conda_peers;
mod install;
mod launch;
mod measure;
mod projects;
mod scale;
mod wheels;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use cudaup::mirror::place_of;
use cudaup::model::Artifact;
use testkit::Server;

use self::measure::Sample;
use crate::release_build;

/// Time the release build beside pixi, micromamba, uv and rustup, and print a Markdown table
#[derive(clap::Args)]
pub struct Args {
    /// Run only the cases whose name contains one of these, such as install, wheels, archive, launch, command, project or scale
    filters: Vec<String>,
    /// How often each install is timed; launches are timed 40 times as often
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// The folder of the programs to time [default: a fresh release build]
    #[arg(long)]
    programs: Option<PathBuf>,
}

/// What every case needs.
pub struct Bench<'a> {
    args: &'a Args,
    programs: PathBuf,
    floor: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let programs = match &args.programs {
        Some(programs) => std::path::absolute(programs)?,
        None => release_build("cudaup")?,
    };
    let bench = Bench { args, programs, floor: release_build("floor")?.join("floor") };
    measure::print_header();
    install::run(&bench)?;
    wheels::run(&bench)?;
    archives::run(&bench)?;
    launch::run(&bench)?;
    commands::run(&bench)?;
    projects::run(&bench)?;
    scale::run(&bench)
}

impl Bench<'_> {
    /// Times the bare program in `xtask/floor` on `artifacts`, which `server` has from `mirror`.
    fn floor(
        &self,
        scratch: &Path,
        mirror: &Path,
        server: &Server,
        artifacts: &[Artifact],
    ) -> Result<Sample> {
        let folder = scratch.join("floor");
        measure::fresh_start(std::slice::from_ref(&folder), mirror)?;
        fs_err::create_dir(&folder)?;
        let mut largest_first = artifacts.to_vec();
        largest_first.sort_by_key(|artifact| std::cmp::Reverse(artifact.size));
        let paths = largest_first.iter().map(|it| format!("{}/{}", it.source, it.path));
        let mut floor = Command::new(&self.floor);
        measure::time(
            floor.arg(server.url().trim_start_matches("http://")).args(paths).current_dir(folder),
        )
    }

    fn wants(&self, case: &str) -> bool {
        self.args.filters.is_empty() || self.args.filters.iter().any(|filter| case.contains(filter))
    }

    fn compare(&self, case: &str, runs: usize, contenders: &[measure::Contender]) -> Result<()> {
        if self.wants(case) { measure::compare(case, runs, contenders) } else { Ok(()) }
    }

    /// `cudaup` with the words of `line`.
    fn cudaup(&self, scratch: &Path, mirror: &str, line: &str) -> Command {
        let mut command = self.command("cudaup", scratch, mirror);
        command.args(line.split(' '));
        command
    }

    /// One of cudaup's programs, with its home in `scratch`.
    fn command(&self, program: &str, scratch: &Path, mirror: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command
            .env("CUDAUP_HOME", scratch.join("home"))
            .env("CUDAUP_MIRROR", mirror)
            .current_dir(scratch);
        // cargo sets this for its children; a user's shell does not have it.
        command.env_remove("LD_LIBRARY_PATH");
        command
    }
}

/// 100 Mbit/s, in bytes per second.
const USUAL_RATE: u32 = 12_500_000;

fn time_for(bytes: u64, rate: u32) -> Duration {
    Duration::from_micros(bytes * 1_000_000 / u64::from(rate))
}

/// Makes `served` a mirror that has just `artifacts`.
fn fill(served: &Path, artifacts: &[Artifact]) -> Result<()> {
    let mirror = crate::mirror::fill(artifacts)?;
    for artifact in artifacts {
        let whole = Artifact { offset: None, ..artifact.clone() };
        let kept = if place_of(&mirror, &whole).exists() { &whole } else { artifact };
        let place = place_of(served, kept);
        if !place.exists() {
            fs_err::create_dir_all(place.with_file_name(""))?;
            fs_err::hard_link(place_of(&mirror, kept), place)?;
        }
    }
    Ok(())
}

/// On the same file system as the cache, since `/tmp` may be memory.
fn scratch() -> Result<tempfile::TempDir> {
    fs_err::create_dir_all(testkit::cache())?;
    Ok(tempfile::Builder::new().prefix("bench").tempdir_in(testkit::cache())?)
}
