use std::process::ExitCode;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::arguments::with_hint;
use super::output::{self, counted, say};
use super::toolkit_name::ToolkitName;
use crate::context::Context;
use crate::download::Downloader;
use crate::install;
use crate::model::Hint;
use crate::prefix::{Damage, Prefix};
use crate::store::CheckDepth;
use crate::toolkit::Toolkit;

/// Check every installed file for damage, and optionally repair it
#[derive(clap::Args)]
pub struct Args {
    /// A release such as 12.4, or a name from `cudaup list` [default: all]
    #[arg(value_parser = with_hint::<ToolkitName>)]
    toolkit: Option<ToolkitName>,
    /// Restore what is damaged; changed files are kept beside, as NAME.saved-1
    #[arg(long)]
    repair: bool,
    /// With --repair: open no connection
    #[arg(long, requires = "repair")]
    offline: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<ExitCode> {
    let toolkits = match &args.toolkit {
        Some(name) => vec![name.find(context)?],
        None => context.home.installed()?,
    };
    let downloader = super::downloader(context, args.offline)?;
    let (mut entries, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for toolkit in &toolkits {
        // One toolkit's trouble must not hide another's, nor stand in the way of its repair.
        if let Err(error) = check(context, &downloader, toolkit, args, &mut entries) {
            status = super::fail(&context.env, error);
        }
    }
    if args.repair {
        install::tidy(&context.home);
    }
    if args.json {
        output::json(&entries)?;
    } else if toolkits.is_empty() {
        say("No toolkit is installed.");
    }
    Ok(status)
}

fn check(
    context: &Context,
    downloader: &Downloader,
    toolkit: &Toolkit,
    args: &Args,
    entries: &mut Vec<Value>,
) -> Result<()> {
    toolkit.managed_receipt()?;
    let (damage, name) = (Prefix::at(&toolkit.prefix).damage(CheckDepth::Full)?, toolkit.name());
    for (path, kind) in &damage {
        let path = path.below(&toolkit.prefix);
        if args.json {
            entries.push(json!({ "toolkit": name, "path": path, "damage": kind }));
        } else {
            let kind = if *kind == Damage::Missing { "missing" } else { "changed" };
            output::data(format_args!("{kind}  {}", path.display()))?;
        }
    }
    if damage.is_empty() {
        say(format_args!("CUDA {name} is intact"));
    } else if args.repair {
        install::repair(context, downloader, toolkit, &damage)?;
        say(format_args!("Repaired {} in CUDA {name}", counted(damage.len(), "file")));
    } else {
        return Err(anyhow!("found {} in CUDA {name}", counted(damage.len(), "damaged file"))
            .hint("run `cudaup verify --repair`"));
    }
    Ok(())
}
