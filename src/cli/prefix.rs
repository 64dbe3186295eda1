use anyhow::Result;

use super::arguments::with_hint;
use super::output;
use super::toolkit_name::ToolkitName;
use crate::context::Context;
use crate::select;

/// Print a toolkit's folder
#[derive(clap::Args)]
pub struct Args {
    /// A release such as 12.4, or a name from `cudaup list` [default: the selected toolkit]
    #[arg(value_parser = with_hint::<ToolkitName>)]
    toolkit: Option<ToolkitName>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let toolkit = match &args.toolkit {
        Some(name) => name.find(context)?,
        None => select::required(&context.home, context.selection(None)?.as_ref())?,
    };
    output::data(toolkit.prefix.display())
}
