//! Runs contenders in turn, and reports their medians.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use wait4::Wait4;

/// The name of the contender that does only the work that nobody can avoid. It is no rival.
pub const FLOOR: &str = "floor";

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub time: Duration,

    pub peak_memory: u64,
}

impl From<Duration> for Sample {
    fn from(time: Duration) -> Self {
        Self { time, ..Self::default() }
    }
}

/// A name, and what prepares and times one run.
pub type Contender<'a> = (&'a str, &'a dyn Fn() -> Result<Sample>);

/// Times a command that has to succeed.
pub fn time(command: &mut Command) -> Result<Sample> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?);
    let started = Instant::now();
    let usage = command.spawn()?.wait4()?;
    let time = started.elapsed();
    let mut said = String::new();
    log.rewind()?;
    log.read_to_string(&mut said)?;
    ensure!(usage.status.success(), "{command:?} failed:\n{said}");
    Ok(Sample { time, peak_memory: usage.rusage.maxrss })
}

/// Times a shell script.
pub fn script(folder: &Path, text: &str) -> Result<Sample> {
    time(Command::new("bash").args(["-euo", "pipefail", "-c", text]).current_dir(folder))
}

/// Gives a contender the same start as every other: its earlier files gone, nothing waiting for
/// the disk, the `served` files in memory, and enough memory that has been in use just now. A virtual
/// machine hands idle memory back to its host, and getting it again would cost more than the install.
pub fn fresh_start(earlier: &[PathBuf], served: &Path) -> Result<()> {
    for folder in earlier {
        cudaup::files::remove_all(folder)?;
    }
    crate::output_of(&mut Command::new("sync"))?;
    let mut bytes = 0;
    for file in testkit::files_below(served) {
        bytes += std::io::copy(&mut fs_err::File::open(served.join(file))?, &mut std::io::sink())?;
    }
    let block = format!("bs={}", (bytes * 5).clamp(1 << 30, 10 << 30));
    crate::output_of(Command::new("dd").args([
        "if=/dev/zero",
        "of=/dev/null",
        "count=1",
        "iflag=fullblock",
        &block,
    ]))
    .map(drop)
}

/// Each contender's median time and highest memory. They take turns, so drift hits all alike.
pub fn race(runs: usize, contenders: &[Contender]) -> Result<Vec<Sample>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    for _ in 0..runs {
        for ((_, run), samples) in contenders.iter().zip(&mut samples) {
            samples.push(run()?);
        }
    }
    let summary = |mut samples: Vec<Sample>| {
        samples.sort_by_key(|sample| sample.time);
        let peak_memory = samples.iter().map(|sample| sample.peak_memory).max().unwrap_or(0);
        Sample { peak_memory, ..samples[samples.len() / 2] }
    };
    Ok(samples.into_iter().map(summary).collect())
}

pub fn print_header() {
    println!(
        "| Case | cudaup | Its memory | Floor | Others | Against the fastest |\n|---|---|---|---|---|---|"
    );
}

/// Races cudaup, which comes first, against the rest.
pub fn compare(case: &str, runs: usize, contenders: &[Contender]) -> Result<()> {
    let samples = race(runs, contenders)?;
    let others: Vec<_> = contenders
        .iter()
        .zip(&samples)
        .skip(1)
        .map(|((name, _), sample)| (*name, sample.time))
        .collect();
    print_row(case, samples[0], &others);
    Ok(())
}

pub fn print_row(case: &str, own: Sample, others: &[(&str, Duration)]) {
    let (floor, others): (Vec<_>, Vec<_>) = others.iter().partition(|(name, _)| *name == FLOOR);
    let floor =
        floor.first().map(|(_, time): &(_, Duration)| format!("{time:.2?}")).unwrap_or_default();
    let shown: Vec<String> =
        others.iter().map(|(name, time)| format!("{name} {time:.2?}")).collect();
    let fastest = others.iter().map(|(_, time)| *time).min();
    let ratio = fastest
        .map(|fastest| format!("{:.2}x", fastest.div_duration_f64(own.time)))
        .unwrap_or_default();
    println!(
        "| {case} | {:.2?} | {} MB | {floor} | {} | {ratio} |",
        own.time,
        own.peak_memory / 1_000_000,
        shown.join(", ")
    );
}
