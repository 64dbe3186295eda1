use anyhow::Result;

use super::output;
use crate::env::Env;
use crate::home::programs;
use crate::shell::Shell;

/// Print shell code that switches toolkits as you change folders
#[derive(clap::Args)]
#[command(after_help = setup())]
pub struct Args {
    /// One of those below
    shell: Shell,
}

fn setup() -> String {
    let lines = Shell::all()
        .filter_map(|shell| shell.hook)
        .map(|hook| format!("\n  {:29}{}", hook.setup[0], hook.setup[1]));
    lines.fold("Add the line for your shell to its start-up file:".into(), |text: String, line| {
        text + &line
    })
}

pub fn run(env: &Env, args: &Args) -> Result<()> {
    output::bytes(&args.shell.hook_script(&programs::beside_running(env, programs::CUDA_ENV)?)?)
}
