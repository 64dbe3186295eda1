use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use super::arguments::with_hint;
use super::cuda_env;
use crate::context::Context;
use crate::model::{Hint, Request};

/// Run a command in a toolkit's environment, like `cuda-env +REQUEST COMMAND`
#[derive(clap::Args)]
pub struct Args {
    /// A release such as 12.4, or a linked name
    #[arg(value_parser = with_hint::<Request>)]
    request: Request,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(context: &Context, args: &Args) -> Result<ExitCode> {
    if let Request::Linked(name) = &args.request
        && context.home.find_plain(&args.request)?.is_none()
    {
        return Err(anyhow!("no toolkit is called `{name}`").hint(format!(
            "name the toolkit first, as in `cudaup run 12.9 {name}`, or use the selected one with \
             `cuda-env {name}`"
        )));
    }
    cuda_env::run_command(context, Some(args.request.clone()), &args.command, false)
}
