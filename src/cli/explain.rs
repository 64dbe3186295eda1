use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use serde_json::{Value, json};

use super::output;
use crate::diagnose::{Finding, Severity, Workspace, explain};
use crate::env::Env;
use crate::model::Hint;
use crate::model::text::sanitized;
use crate::shell::Shell;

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

pub fn run(env: &Env, args: &Args) -> Result<()> {
    const USAGE: &str = "name the log's file, or pipe the build in: `make 2>&1 | cudaup explain`";
    let reading = match &args.file {
        None if std::io::stdin().is_terminal() => {
            return Err(anyhow!("no log was given").hint(USAGE));
        }
        Some(file) if file.as_os_str() != "-" => fs_err::File::open(file).and_then(explain::read),
        _ => explain::read(std::io::stdin().lock()),
    };
    let reading = reading.context("cannot read the log").hint(USAGE)?;
    let findings = reading.findings(&Workspace::here(env)?);
    if args.json {
        return output::json(&json!({ "findings": as_json(env, &findings)? }));
    }
    if findings.is_empty() {
        output::data("This log shows no problem with the CUDA toolkit.")?;
        output::say(
            "If it lacks the errors, add `2>&1` to the build. `cudaup doctor` examines this machine.",
        );
    }
    findings.iter().try_for_each(|finding| print(env, finding))
}

/// Prints the cause of a build that ran in `env`, if the toolkit has a part in it.
pub fn say_cause(env: &Env, log: impl std::io::Read) -> Result<()> {
    explain::read(log)?
        .findings(&Workspace::here(env)?)
        .iter()
        .try_for_each(|finding| print(env, finding))
}

/// For programs, so the commands are those of this system's scripts, whatever the user's shell is.
pub fn as_json(env: &Env, findings: &[Finding]) -> Result<Vec<Value>> {
    let with_fix = |finding: &Finding| {
        let mut object = serde_json::to_value(finding)?;
        object["fix"] = finding.fix.iter().map(|step| Shell::usual(env).render(step)).collect();
        Ok(object)
    };
    findings.iter().map(with_fix).collect()
}

pub fn print(env: &Env, finding: &Finding) -> Result<()> {
    let Finding { cause, severity, summary, evidence, fix, advice } = finding;
    let kind = if *severity == Severity::Problem { "problem" } else { "warning" };
    output::data(format_args!("{kind}: {summary} [{cause}]\n  seen: {evidence}"))?;
    let (shell, is_users) = Shell::for_cures(env);
    if !is_users && !fix.is_empty() {
        output::data(format_args!("  in {}:", shell.name()))?;
    }
    for (index, step) in fix.iter().enumerate() {
        let command = sanitized(&shell.render(step));
        output::data(format_args!("  {:5} {command}", if index == 0 { "run:" } else { "" }))?;
    }
    advice.iter().try_for_each(|advice| output::data(format_args!("  note: {advice}")))
}
