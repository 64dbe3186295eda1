use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, anyhow};
use serde_json::{Value, json};

use super::{fix, output};
use crate::diagnose::{Finding, Severity, Workspace, explain};
use crate::env::Env;
use crate::files;
use crate::launch::watch;
use crate::model::Hint;
use crate::model::text::{excerpt, sanitized};
use crate::shell::{Shell, Step};

/// Name the cause of a failed build, and its cure
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cudaup explain --fix -- make\n  cudaup explain build.log")]
pub struct Args {
    /// The build's log, with its standard error [default: standard input]
    file: Option<PathBuf>,
    /// Carry out the steps that are cudaup's own; with a command, then run it again
    #[arg(long, conflicts_with = "json")]
    fix: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// A build to run, whose failure is to be explained
    #[arg(last = true, conflicts_with = "file")]
    command: Vec<OsString>,
}

/// One cure may uncover the next fault.
const MOST_CURES: usize = 5;

pub fn run(env: &Env, args: &Args) -> Result<ExitCode> {
    const USAGE: &str = "give the build, as in `cudaup explain -- make`, or name its log's file";
    if !args.command.is_empty() {
        return run_build(env, args);
    }
    let reading = match &args.file {
        None if std::io::stdin().is_terminal() => {
            return Err(anyhow!("no log was given").hint(USAGE));
        }
        Some(file) if file.as_os_str() != "-" => fs_err::File::open(file).and_then(explain::read),
        _ => explain::read(std::io::stdin().lock()),
    };
    let reading = reading.context("cannot read the log").hint(USAGE)?;
    let findings = reading.findings(&Workspace::here(env)?);
    report(env, &findings, args.json)?;
    if findings.is_empty() && !args.json {
        match reading.other_log() {
            Some(other) => output::say(format_args!(
                "It points to {}. Give the build after `--`, and cudaup reads that too.",
                excerpt(other)
            )),
            None => output::say(
                "If it lacks the errors, add `2>&1` to the build. `cudaup doctor` examines this machine.",
            ),
        }
    }
    if args.fix {
        fix::carry_out(env, &findings, false)?.say_what_is_left(env);
    }
    Ok(ExitCode::SUCCESS)
}

fn run_build(env: &Env, args: &Args) -> Result<ExitCode> {
    let (mut env, mut words) = (env.clone(), args.command.clone());
    let (mut tried, mut left) = (Vec::new(), Vec::<fix::Fixed>::new());
    let status = loop {
        let started = SystemTime::now();
        let mut command = fix::own_program(&env, &words[0])?;
        command.args(&words[1..]).env(crate::env::variables::FIXING, "1");
        let (status, log) = watch::watch(command, args.json)?;
        if status.success() {
            if args.json {
                report(&env, &[], true)?;
            } else if !tried.is_empty() {
                let line = Step::Run(words.iter().map(|it| it.to_string_lossy().into()).collect());
                output::say(format_args!(
                    "It passes now, as `{}`",
                    Shell::for_cures(&env).0.render(&line)
                ));
            }
            break status;
        }
        let mut reading = explain::read(log)?;
        // Only a file that this very build has written.
        let is_new = |file: &PathBuf| {
            file.metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|it| it + Duration::from_secs(2) >= started)
        };
        if let Some(text) = reading
            .other_log()
            .map(PathBuf::from)
            .filter(is_new)
            .and_then(|it| files::read_text(&it).ok()?)
        {
            reading.add_other_log(&text)?;
        }
        let findings = reading.findings(&Workspace::of_build(&env, &words)?);
        report(&env, &findings, args.json)?;
        let Some(finding) = findings
            .last()
            .filter(|it| args.fix && !tried.contains(&it.fix) && tried.len() < MOST_CURES)
        else {
            break status;
        };
        tried.push(finding.fix.clone());
        if finding.fix.iter().any(Step::is_pinning) {
            // Those were for the toolkit that now goes.
            for earlier in &mut left {
                earlier
                    .left
                    .retain(|it| !matches!(it, Step::AppendInPrefix(..) | Step::SetInPrefix(..)));
            }
        }
        let fixed = fix::carry_out(&env, &findings, true)?;
        let again = finding.rerun.clone().filter(|_| !finding.is_users);
        let again = again.or(fixed.has_changed.then(|| words.clone()));
        env = fixed.variables.result();
        left.push(fixed);
        let Some(again) = again else { break status };
        words = again;
    };
    for fixed in left {
        fixed.say_what_is_left(&env);
    }
    Ok(watch::exit_code(status))
}

fn report(env: &Env, findings: &[Finding], is_json: bool) -> Result<()> {
    if is_json {
        return output::json(&json!({ "findings": as_json(env, findings)? }));
    }
    if findings.is_empty() {
        output::data("This log shows no problem with the CUDA toolkit.")?;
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
    let Finding { cause, severity, summary, evidence, fix, advice, .. } = finding;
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
