use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};

use super::output::say;
use super::{cuda_env, explain};
use crate::context::Context;
use crate::environment::Changes;
use crate::host::python::{self, EnvState};
use crate::launch::pip::Installer;
use crate::launch::{self, watch};
use crate::model::Hint;
use crate::project::Project;
use crate::toolkit::Toolkit;

/// Install Python packages, building them with this toolkit and the environment's own PyTorch
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cudaup pip install .")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run the environment's `pip install`, or `uv pip install`
    Install {
        /// What pip or uv takes
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

/// How often a build is tried again with a tool that it turned out to need.
const MOST_TRIES: usize = 5;

pub fn run(
    context: &Context,
    Args { action: Action::Install { arguments } }: &Args,
) -> Result<ExitCode> {
    let environment = environment(context)?;
    let python = python::interpreter(&environment);
    let given: Vec<OsString> = [python.clone().into(), "pip".into()]
        .into_iter()
        .chain(arguments.iter().cloned())
        .collect();
    let (mut changes, toolkit) = cuda_env::changes_for(context, None, &given)?;
    // As activating it would, so that a build finds its ninja.
    changes.append_before_tools(python.parent().context("a program has a folder")?)?;
    if let Some(toolkit) = toolkit.filter(|_| cfg!(unix) && context.settings.run_path()) {
        record_run_path(&mut changes, &toolkit)?;
    }
    let run = |words: Vec<OsString>| {
        watch::watch(launch::command(context, &words[0], &words[1..], &changes)?, false)
    };

    let installer = Installer::of(&context.env, &environment)?;
    let (mut tools, mut tried) =
        (installer.missing_tools(context.env.working_folder()?, arguments), Vec::new());
    loop {
        if !tools.is_empty() {
            say(format_args!(
                "Installing build tools into {}: {}",
                environment.display(),
                tools.join(" ")
            ));
            if !run(installer.for_tools(&tools, arguments))?.0.success() {
                say("note: going on without them");
            }
        }
        let (status, mut log) = run(installer.for_packages(&context.home, arguments)?)?;
        if status.success() {
            return Ok(ExitCode::SUCCESS);
        }
        let mut start = Vec::new();
        log.by_ref().take(1 << 24).read_to_end(&mut start)?;
        tools = Vec::from_iter(
            installer
                .tool_missed_in(&String::from_utf8_lossy(&start))
                .filter(|it| !tried.contains(it)),
        );
        tried.extend(tools.clone());
        if tools.is_empty() || tried.len() > MOST_TRIES {
            log.rewind()?;
            if !context.env.has(crate::env::variables::FIXING) {
                explain::say_cause(&changes.result(), log)?;
            }
            return Ok(watch::exit_code(status));
        }
    }
}

/// The environment that the user has activated or bound.
fn environment(Context { env, home, .. }: &Context) -> Result<PathBuf> {
    let project = Project::find(home, env.working_folder()?)?;
    let folders: Vec<_> = project.iter().map(|it| it.folder.as_path()).collect();
    // A project's own, unbound environment must not lose to whatever Python is on PATH.
    let first = python::environments(&folders, env, home)
        .find(|(state, path)| state.is_trusted() || python::is_separate(path));
    match first {
        Some((state, path)) if !state.is_trusted() => {
            Err(anyhow!("the project's {} is neither active nor bound", path.display())
                .hint("activate it, or give its path to `cudaup venv`"))
        }
        Some((state, path)) if state != EnvState::Ambient || python::is_separate(&path) => Ok(path),
        _ => Err(anyhow!("no Python environment is active here, or bound to this project")
            .hint("activate one, or create a .venv and run `cudaup init`")),
    }
}

/// Lets a module that links the toolkit's libraries load them in any Python.
fn record_run_path(changes: &mut Changes, toolkit: &Toolkit) -> Result<()> {
    let flag = format!("-Wl,-rpath,{}", toolkit.layout().libraries.display());
    if flag.matches(',').count() == 2 && !toolkit.layout().is_systems() {
        let users = changes.get("LDFLAGS").unwrap_or_default().to_string_lossy();
        changes.set("LDFLAGS", format!("{users} {}", shlex::try_quote(&flag)?).trim());
    }
    Ok(())
}
