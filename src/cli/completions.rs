//! The shell's code calls cudaup at each Tab, so the candidates are always those of that moment.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use clap::{Command, CommandFactory};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::{Cli, output};
use crate::catalog::Catalog;
use crate::context::Context;
use crate::env::Env;
use crate::env::variables::COMPLETE;
use crate::model::{Component, Family};
use crate::toolkit::Toolkit;

/// Print shell code that completes commands, versions and components
#[derive(clap::Args)]
#[command(after_help = SETUP)]
pub struct Args {
    /// The shell that is to run it
    #[arg(ignore_case = true, value_parser = ["bash", "zsh", "fish", "powershell", "elvish"])]
    shell: String,
}

const SETUP: &str = r#"Add the line for your shell to its start-up file:
  ~/.bashrc                    eval "$(cudaup completions bash)"
  ~/.zshrc, after compinit     eval "$(cudaup completions zsh)"
  ~/.config/fish/config.fish   cudaup completions fish | source
  $PROFILE                     cudaup completions powershell | Out-String | Invoke-Expression"#;

pub fn run(args: &Args) -> Result<()> {
    let shells = Shells::builtins();
    let shell = shells.completer(&args.shell.to_lowercase()).context("an unknown shell")?;
    let mut code = Vec::new();
    // By name: the code goes on working when cudaup moves, and no path has to be quoted.
    shell.write_registration(COMPLETE, "cudaup", "cudaup", "cudaup", &mut code)?;
    output::bytes(&code)
}

/// Prints the candidates and ends the process, if the shell is asking for them.
pub fn answer_if_asked() {
    CompleteEnv::with_factory(|| with_candidates(Cli::command())).var(COMPLETE).complete();
}

type Names = fn(&Context) -> Result<Vec<String>>;

fn with_candidates(command: Command) -> Command {
    let name = command.get_name().to_owned();
    command.mut_subcommands(with_candidates).mut_args(|argument| {
        let names: Names = match (name.as_str(), argument.get_id().as_str()) {
            ("install" | "mirror", "request" | "requests") => releases,
            ("pin" | "default", "request") => |it| Ok([selectable(it)?, releases(it)?].concat()),
            (_, "request") => selectable,
            (_, "toolkit" | "toolkits") => nameable,
            ("remove", "components") => installed_components,
            (_, "components") => |_| Ok(components()),
            _ => return argument,
        };
        argument.add(ArgValueCandidates::new(move || {
            // An error has no place in the middle of a command line.
            let mut names =
                Context::load(&Env::from_process()).and_then(|it| names(&it)).unwrap_or_default();
            let mut seen = BTreeSet::new();
            names.retain(|name| seen.insert(name.clone()));
            names.into_iter().map(CompletionCandidate::new).collect::<Vec<_>>()
        }))
    })
}

fn releases(context: &Context) -> Result<Vec<String>> {
    let releases = Catalog::of(&context.home).releases()?;
    let series = releases.iter().rev().map(|release| release.series().to_string());
    let exact = releases.iter().rev().map(ToString::to_string);
    Ok(std::iter::once("latest".into()).chain(series).chain(exact).collect())
}

fn selectable(context: &Context) -> Result<Vec<String>> {
    toolkits(context, |toolkit| toolkit.release().to_string())
}

/// Variants too, which no request names.
fn nameable(context: &Context) -> Result<Vec<String>> {
    toolkits(context, Toolkit::name)
}

fn toolkits(context: &Context, name: fn(&Toolkit) -> String) -> Result<Vec<String>> {
    let linked = context.home.linked()?.into_iter().map(|(name, _)| name);
    Ok(context.home.installed()?.iter().rev().map(name).chain(linked).collect())
}

fn components() -> Vec<String> {
    let wholes = Family::all().iter().map(|family| Component::whole(&family.name));
    wholes.flat_map(|whole| whole.all_parts()).map(|part| part.to_string()).collect()
}

fn installed_components(context: &Context) -> Result<Vec<String>> {
    let selection = context.selection(None)?.context("nothing is selected")?;
    let toolkit = selection.toolkit_as_it_is(&context.home)?.context("no toolkit is selected")?;
    let receipt = toolkit.receipt()?.context("the toolkit is linked")?;
    Ok(receipt.components().iter().map(ToString::to_string).collect())
}
