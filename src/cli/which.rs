use anyhow::{Context as _, Result};

use super::arguments::with_hint;
use super::output;
use super::toolkit_name::ToolkitName;
use crate::context::Context;
use crate::launch::next;
use crate::model::Hint;

/// Print the path of a tool in the selected toolkit
#[derive(clap::Args)]
pub struct Args {
    /// nvcc, ptxas, cuobjdump, ...
    tool: String,
    /// Look in this toolkit instead: a release such as 12.4, or a name from `cudaup list`
    #[arg(long, value_parser = with_hint::<ToolkitName>)]
    toolkit: Option<ToolkitName>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let tool = args.tool.strip_suffix(".exe").unwrap_or(&args.tool);
    let selected = |request| match context.selection(request)? {
        Some(selection) => selection.toolkit(&context.home),
        None => Ok(None),
    };
    let toolkit = match &args.toolkit {
        None => selected(None)?,
        Some(ToolkitName::Request(request)) => selected(Some(request.clone()))?,
        Some(variant) => Some(variant.find(context)?),
    };
    let path = match toolkit {
        Some(toolkit) => toolkit.installed_program(tool)?,
        None => next::on_path(&context.env, tool)
            .with_context(|| format!("no toolkit of cudaup's is selected, and PATH has no {tool}"))
            .hint("run `cudaup init` in a project, or `cudaup install auto`")?,
    };
    output::data(path.display())
}
