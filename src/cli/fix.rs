//! `--fix`: carries out the steps of a cure that are cudaup's own.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};

use super::output::say;
use crate::context::Context;
use crate::diagnose::{Finding, Severity};
use crate::env::Env;
use crate::environment::Changes;
use crate::home::programs;
use crate::select;
use crate::shell::{Shell, Step};

/// They change only the pin, its lock, the binding and the home.
const OWN_COMMANDS: &[&str] = &["pin", "install", "lock", "component", "verify", "venv", "link"];

pub struct Fixed {
    pub has_changed: bool,
    /// The variables that the steps set, which reach only what cudaup runs.
    pub variables: Changes,
    /// The steps that only the user can take.
    pub left: Vec<Step>,
}

/// With `runs_build`, the user has named the project's own build, so its configure step may run too.
pub fn carry_out(env: &Env, findings: &[Finding], runs_build: bool) -> Result<Fixed> {
    let mut fixed = Fixed { has_changed: false, variables: Changes::to(env), left: Vec::new() };
    let mut seen: Vec<&Step> = Vec::new();
    for finding in findings.iter().filter(|it| it.severity == Severity::Problem) {
        let has_rerun = finding.rerun.as_ref().is_some_and(
            |it| matches!(finding.fix.last(), Some(Step::Run(words)) if words.len() == it.len()),
        );
        for step in &finding.fix[..finding.fix.len() - usize::from(has_rerun)] {
            if seen.contains(&step) {
                continue;
            }
            seen.push(step);
            if finding.is_users {
                fixed.left.push(step.clone());
            } else if take(&fixed.variables.result(), finding, step, runs_build)? {
                fixed.has_changed = true;
            } else {
                set(&mut fixed.variables, step)?;
                fixed.left.push(step.clone());
            }
        }
    }
    Ok(fixed)
}

/// Returns whether the step was cudaup's to take.
fn take(env: &Env, finding: &Finding, step: &Step, runs_build: bool) -> Result<bool> {
    let mut command =
        match (step.as_cudaups(), finding.stale.iter().find(|it| it.step() == *step), step) {
            (Some((words, folder)), ..) if OWN_COMMANDS.contains(&&*words[0]) => {
                let mut cudaup = own_program(env, &"cudaup".into())?;
                cudaup
                    .env(crate::env::variables::FIXING, "1")
                    .args(words)
                    .current_dir(folder.map_or(env.working_folder(), Ok)?);
                cudaup
            }
            (_, Some(stale), Step::Run(words)) if runs_build => {
                // Another tool's step deletes files of which no copy is kept.
                if !stale.set_cache_aside(true)? {
                    return Ok(false);
                }
                let mut configure = own_program(env, &words[0].clone().into())?;
                configure.args(&words[1..]);
                configure
            }
            (_, Some(stale), _) if runs_build => return stale.set_cache_aside(false),
            _ => return Ok(false),
        };
    let line = Shell::for_cures(env).0.render(step);
    say(format_args!("Running `{line}`"));
    let status = command.stdin(Stdio::null()).stdout(std::io::stderr()).status();
    ensure!(
        status.with_context(|| format!("cannot run `{line}`"))?.success(),
        "`{line}` failed, so the cure is not complete"
    );
    Ok(true)
}

/// A command with the variables of `env`. cudaup's own programs are those beside the running one.
pub fn own_program(env: &Env, program: &OsString) -> Result<Command> {
    let own = [programs::CUDAUP, programs::CUDA_ENV].into_iter().find(|it| program == it);
    let mut command = match own {
        Some(name) => Command::new(programs::beside_running(env, name)?),
        None => Command::new(crate::launch::locate(env, program)?),
    };
    command.env_clear().envs(env.iter());
    Ok(command)
}

fn set(variables: &mut Changes, step: &Step) -> Result<()> {
    let prefix = |env: &Env| {
        let context = Context::load(env)?;
        select::required(&context.home, context.selection(None)?.as_ref())
            .map(|it| it.prefix.display().to_string())
    };
    match step {
        Step::Set(name, value) => variables.set(name, value),
        Step::Unset(name) => variables.remove(name),
        Step::SetInPrefix(name, ending) => {
            variables.set(name, prefix(&variables.result())? + ending);
        }
        Step::AppendInPrefix(name, separator, start, ending) => {
            let before = variables
                .get(name)
                .map(|it| format!("{}{separator}", it.display()))
                .unwrap_or_default();
            variables.set(name, format!("{before}{start}{}{ending}", prefix(&variables.result())?));
        }
        _ => {}
    }
    Ok(())
}

impl Fixed {
    pub fn say_what_is_left(&self, env: &Env) {
        for step in &self.left {
            say(format_args!("Left for you: {}", Shell::for_cures(env).0.render(step)));
        }
    }
}
