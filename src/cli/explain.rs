use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use serde_json::json;

use super::output;
use crate::diagnose::{Finding, Severity, Workspace, explain};
use crate::home::Home;
use crate::model::Hint;
use crate::model::text::sanitized;

/// Name the cause of a failed build, and its cure
#[derive(clap::Args)]
#[command(after_help = "Example:\n  make 2>&1 | cudaup explain")]
pub struct Args {
    /// The build's log, with its standard error [default: standard input]
    file: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    const USAGE: &str = "name the log's file, or pipe the build in: `make 2>&1 | cudaup explain`";
    let reading = match &args.file {
        None if std::io::stdin().is_terminal() => {
            return Err(anyhow!("no log was given").hint(USAGE));
        }
        Some(file) if file.as_os_str() != "-" => fs_err::File::open(file).and_then(explain::read),
        _ => explain::read(std::io::stdin().lock()),
    };
    let reading = reading.context("cannot read the log").hint(USAGE)?;
    let findings = reading.findings(&Workspace::here(&Home::locate()?)?);
    if args.json {
        return output::json(&json!({ "findings": findings }));
    }
    if findings.is_empty() {
        output::data("This log shows no problem with the CUDA toolkit.")?;
        output::say(
            "If it lacks the errors, add `2>&1` to the build. `cudaup doctor` examines this machine.",
        );
    }
    findings.iter().try_for_each(print)
}

pub fn print(finding: &Finding) -> Result<()> {
    let Finding { cause, severity, summary, evidence, fix, advice } = finding;
    let kind = if *severity == Severity::Problem { "problem" } else { "warning" };
    output::data(format_args!("{kind}: {summary} [{cause}]\n  seen: {evidence}"))?;
    for (index, command) in fix.iter().enumerate() {
        let command = sanitized(command);
        output::data(format_args!("  {:5} {command}", if index == 0 { "run:" } else { "" }))?;
    }
    advice.iter().try_for_each(|advice| output::data(format_args!("  note: {advice}")))
}
