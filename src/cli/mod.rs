//! The command line: one file per command, and the only place that prints.

// What the commands share.
mod advice;
mod arguments;
mod context;
pub mod logger;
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
mod install;
mod link;
mod list;
mod lock;
mod mirror;
mod pin;
mod prefix;
mod prune;
mod run;
mod self_update;
mod show;
mod uninstall;
mod update;
mod verify;
mod which;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::context::Context;
pub use self::output::{exit_with, note};
use crate::home::{Home, variables};
use crate::host::compiler::LEADS_TO_NVCC;
use crate::model::Hint;
use crate::resources;

/// Install CUDA toolkits without root, and give each project its own.
#[derive(Parser)]
#[command(name = "cudaup", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  cudaup install 12.9            install a toolkit; the first one becomes the default
  cudaup pin 12.4                use 12.4 in this folder and below
  cuda-env pip install .         run a whole build with the selected toolkit
  make 2>&1 | cudaup explain     name the cause of a failed build, and its cure";

#[derive(Subcommand)]
enum Command {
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
    Config(config::Args),
    Completions(completions::Args),
    #[command(name = "self")]
    SelfUpdate(self_update::Args),
}

pub fn main() -> ExitCode {
    completions::answer_if_asked();
    logger::init();
    let cli = Cli::try_parse().unwrap_or_else(|error| usage::with_tip(error).exit());
    dispatch(cli.command).unwrap_or_else(fail)
}

/// Ends a launcher that was started by a compiler which cudaup is asking for its version.
pub fn answer_probe() -> Option<ExitCode> {
    variables::get(variables::PROBING)?;
    Some(exit_with(output::data(LEADS_TO_NVCC).map(|()| ExitCode::FAILURE)))
}

/// Prints the error, and gives the exit status.
fn fail(mut error: anyhow::Error) -> ExitCode {
    // Whatever next step it had is beside the point.
    if let Some(next_step) = resources::shortage(&error) {
        error = anyhow::anyhow!("{error:#}").hint(next_step);
    } else if let Some(next_step) = Home::locate().ok().and_then(|home| home.denial(&error)) {
        error = anyhow::anyhow!("{error:#}").hint(next_step);
    }
    exit_with(Err(error))
}

fn dispatch(command: Command) -> Result<ExitCode> {
    // Loaded by each command that needs it: `self` has to work on a home that cannot be read.
    let context = Context::load;
    match command {
        Command::Doctor(args) => return doctor::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Hook(args) => hook::run(&args),
        Command::Ide(args) => ide::run(&context()?, &args),
        Command::Install(args) if args.dry_run => install::run(&context()?, &args),
        Command::Install(args) => install::run(&context()?.refreshed(), &args),
        Command::Uninstall(args) => uninstall::run(&context()?, &args),
        Command::List(args) => list::run(&context()?, &args),
        Command::Default(args) => default::run(&context()?.refreshed(), &args),
        Command::Pin(args) => pin::run(&context()?, &args),
        Command::Show(args) => show::run(&context()?, &args),
        Command::Which(args) => which::run(&context()?, &args),
        Command::Prefix(args) => prefix::run(&context()?, &args),
        Command::Run(args) => return run::run(&context()?, &args),
        Command::Component(args) => component::run(&context()?, &args),
        Command::Link(args) => link::run(&context()?.refreshed(), &args),
        Command::Update(args) => update::run(&context()?, &args),
        Command::Lock(args) => lock::run(&context()?, &args),
        Command::Mirror(args) => mirror::run(&context()?, &args),
        Command::Verify(args) => return verify::run(&context()?, &args),
        Command::Prune(args) => prune::run(&context()?, &args),
        Command::Config(args) => config::run(&Context::load_known()?, &args),
        Command::Completions(args) => completions::run(&args),
        Command::SelfUpdate(args) => self_update::run(&args),
    }
    .map(|()| ExitCode::SUCCESS)
}
