//! The command line: one file per command, and the only place that prints.

// What the commands share.
mod advice;
mod arguments;
mod fix;
mod logger;
mod outcome;
mod output;
mod progress;
mod toolkit_name;
mod usage;

// The commands.
mod completions;
mod component;
mod config;
pub mod cuda_env;
mod default;
mod doctor;
mod explain;
mod hook;
mod ide;
mod init;
mod install;
mod link;
mod list;
mod lock;
mod mirror;
mod modulefiles;
mod pin;
mod pip;
mod prefix;
mod prune;
mod run;
mod self_update;
mod show;
mod uninstall;
mod update;
mod venv;
mod verify;
mod which;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::output::exit_with;
use crate::context::Context;
use crate::download::Downloader;
use crate::env::{Env, variables};
use crate::home::Home;
use crate::host::compiler::LEADS_TO_NVCC;
use crate::model::Hint;
use crate::{launch, resources};

/// Install CUDA toolkits without root, and give each project its own.
#[derive(Parser)]
#[command(name = "cudaup", version, override_usage = "cudaup [+REQUEST] <COMMAND>", after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  cudaup init                    choose, pin and install this project's toolkit
  cudaup pip install .           build a Python package with it
  cudaup install auto            install the toolkit that suits this machine; the first becomes the default
  cudaup pin 12.4                use 12.4 in this folder and below
  cuda-env make                  run a whole build with the selected toolkit
  cudaup explain --fix -- make   name the cause of a failed build, and cure it";

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Pip(pip::Args),
    Venv(venv::Args),
    Install(install::Args),
    Uninstall(uninstall::Args),
    List(list::Args),
    Default(default::Args),
    Pin(pin::Args),
    Show(show::Args),
    Which(which::Args),
    Prefix(prefix::Args),
    Run(run::Args),
    Component(component::Args),
    Link(link::Args),
    Update(update::Args),
    Lock(lock::Args),
    Mirror(mirror::Args),
    Verify(verify::Args),
    Prune(prune::Args),
    Doctor(doctor::Args),
    Explain(explain::Args),
    Hook(hook::Args),
    Ide(ide::Args),
    Modulefiles(modulefiles::Args),
    Config(config::Args),
    Completions(completions::Args),
    #[command(name = "self")]
    SelfUpdate(self_update::Args),
}

/// The command lines of `cudaup` and `cuda-env`, from which the manual's reference is made.
pub fn definitions() -> [clap::Command; 2] {
    [Cli::command(), cuda_env::Args::command()]
}

pub fn main() -> ExitCode {
    completions::answer_if_asked();
    let mut arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    match launch::take_request(&mut arguments) {
        Ok(Some(request)) if arguments.first().is_some_and(|it| it == "install") => {
            arguments.insert(1, request.to_string().into());
        }
        // SAFETY: there is no other thread yet. As a variable it also reaches the commands that this one runs.
        Ok(Some(request)) => unsafe { std::env::set_var(variables::TOOLKIT, request.to_string()) },
        Ok(None) => {}
        Err(error) => return exit_with(Err(error)),
    }
    let env = &Env::from_process();
    logger::init(env);
    let cli = Cli::try_parse_from(std::iter::once("cudaup".into()).chain(arguments));
    let command = cli.unwrap_or_else(|error| usage::with_tip(error).exit()).command;
    let may_change_default = command.may_change_default();
    let status = dispatch(env, command).unwrap_or_else(|error| fail(env, error));
    if may_change_default
        && let Err(error) = Home::locate(env).and_then(|home| crate::install::link_default(&home))
    {
        log::debug!("cannot link the default toolkit: {error:#}");
    }
    status
}

impl Command {
    fn may_change_default(&self) -> bool {
        match self {
            Self::Install(args) => !args.dry_run,
            other => matches!(
                other,
                Self::Init(_)
                    | Self::Uninstall(_)
                    | Self::Default(_)
                    | Self::Link(_)
                    | Self::Config(_)
                    | Self::Component(_)
            ),
        }
    }
}

pub fn shim_main() -> ExitCode {
    let env = &Env::from_process();
    // A compiler that cudaup is asking for its version has started this program.
    if env.has(variables::PROBING) {
        return exit_with(output::data(LEADS_TO_NVCC).map(|()| ExitCode::FAILURE));
    }
    logger::init(env);
    let mut arguments = std::env::args_os();
    let mut called_as = PathBuf::from(arguments.next().unwrap_or_default());
    // Windows finds the shim under any spelling, and passes on the one that was typed.
    if cfg!(windows) {
        called_as.as_mut_os_str().make_ascii_lowercase();
    }
    exit_with(launch::shim::run(env, &called_as, arguments.collect()))
}

/// For a command that downloads.
fn downloader(context: &Context, offline: bool) -> Result<Downloader<'_>> {
    Downloader::new(context, offline, progress::report)
}

/// After an upgrade by cargo or pip, renews the launchers along with the shims.
fn refreshed(context: Context) -> Context {
    if crate::install::shims::are_of_another_build(&context.env, &context.home) {
        // The command itself may need no write access, so a failure here must not stop it.
        let _ = crate::install::refresh_programs(&context);
    }
    context
}

/// Prints the error, and gives the exit status.
fn fail(env: &Env, mut error: anyhow::Error) -> ExitCode {
    // Whatever next step it had is beside the point.
    if let Some(next_step) = resources::shortage(&error) {
        error = anyhow::anyhow!("{error:#}").hint(next_step);
    } else if let Some(next_step) = Home::locate(env).ok().and_then(|home| home.denial(&error)) {
        error = anyhow::anyhow!("{error:#}").hint(next_step);
    }
    exit_with(Err(error))
}

fn dispatch(env: &Env, command: Command) -> Result<ExitCode> {
    // Loaded by each command that needs it: `self` has to work on a home that cannot be read.
    let context = || Context::load(env);
    match command {
        Command::Doctor(args) => return doctor::run(env, &args),
        Command::Explain(args) => return explain::run(env, &args),
        Command::Init(args) => init::run(&refreshed(context()?), &args),
        Command::Pip(args) => return pip::run(&context()?, &args),
        Command::Venv(args) => venv::run(&context()?, &args),
        Command::Hook(args) => hook::run(env, &args),
        Command::Ide(args) => ide::run(&context()?, &args),
        Command::Install(args) if args.dry_run => install::run(&context()?, &args),
        Command::Install(args) => install::run(&refreshed(context()?), &args),
        Command::Uninstall(args) => uninstall::run(&context()?, &args),
        Command::List(args) => list::run(&context()?, &args),
        Command::Default(args) => default::run(&refreshed(context()?), &args),
        Command::Pin(args) => pin::run(&context()?, &args),
        Command::Show(args) => show::run(&context()?, &args),
        Command::Which(args) => which::run(&context()?, &args),
        Command::Prefix(args) => prefix::run(&context()?, &args),
        Command::Run(args) => return run::run(&context()?, &args),
        Command::Component(args) => component::run(&context()?, &args),
        Command::Link(args) => link::run(&refreshed(context()?), &args),
        Command::Update(args) => update::run(&context()?, &args),
        Command::Lock(args) => lock::run(&context()?, &args),
        Command::Mirror(args) => mirror::run(&context()?, &args),
        Command::Verify(args) => return verify::run(&context()?, &args),
        Command::Modulefiles(args) => modulefiles::run(&context()?, &args),
        Command::Prune(args) => prune::run(&context()?, &args),
        Command::Config(args) => config::run(&Context::load_known(env, Home::locate(env)?)?, &args),
        Command::Completions(args) => completions::run(&args),
        Command::SelfUpdate(args) => self_update::run(env, &args),
    }
    .map(|()| ExitCode::SUCCESS)
}
