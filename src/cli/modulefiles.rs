use std::path::PathBuf;

use anyhow::Result;

use super::arguments::LocalPath;
use super::output::{self, say};
use crate::context::Context;
use crate::environment::modulefiles;

/// Write a module for each toolkit, for Lmod and Environment Modules
#[derive(clap::Args)]
pub struct Args {
    /// A folder on MODULEPATH; the modules are DIR/cuda/RELEASE
    #[arg(value_name = "DIR", value_parser = LocalPath)]
    #[allow(clippy::doc_markdown, reason = "this is help text")]
    folder: PathBuf,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let folder = std::path::absolute(&args.folder)?;
    let written = modulefiles::write(context, &folder)?;
    written.iter().try_for_each(|path| output::data(path.display()))?;
    say(format_args!("Next: `module use {}`, then `module load cuda`", folder.display()));
    Ok(())
}
