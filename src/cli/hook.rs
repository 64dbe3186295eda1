use anyhow::Result;

use super::output;
use crate::environment::hook;
use crate::environment::shell::Shell;
use crate::home::programs;

/// Print shell code that switches toolkits as you change folders
#[derive(clap::Args)]
#[command(after_help = SETUP)]
pub struct Args {
    #[arg(ignore_case = true, hide_possible_values = true, help = "bash, zsh, fish or powershell")]
    shell: Shell,
}

const SETUP: &str = r#"Add the line for your shell to its start-up file:
  ~/.bashrc                    eval "$(cudaup hook bash)"
  ~/.zshrc                     eval "$(cudaup hook zsh)"
  ~/.config/fish/config.fish   cudaup hook fish | source
  $PROFILE                     cudaup hook powershell | Out-String | Invoke-Expression"#;

pub fn run(args: &Args) -> Result<()> {
    let cuda_env = programs::beside_running(programs::CUDA_ENV)?;
    output::bytes(&hook::script(args.shell, &cuda_env)?)
}
