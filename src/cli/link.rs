use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};

use super::advice;
use super::arguments::LocalPath;
use super::output::say;
use crate::context::Context;
use crate::install::shims;
use crate::model::{Hint, Request};
use crate::toolkit::release_of_folder;

/// Adopt a toolkit that was installed by other means, without changing it
#[derive(clap::Args)]
pub struct Args {
    /// The name to select it by, such as local-12.2
    name: String,
    /// Its folder, such as /usr/local/cuda-12.2
    #[arg(value_parser = LocalPath)]
    path: PathBuf,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let Ok(Request::Linked(name)) = args.name.parse() else {
        return Err(anyhow!("`{}` cannot name a linked toolkit", args.name).hint(
            "the name comes first and must not read as a version: `cudaup link local-12.2 PATH`",
        ));
    };
    let folder: PathBuf = std::path::absolute(&args.path)?.components().collect();
    let release = release_of_folder(&folder)
        .with_context(|| {
            format!(
                "{} is not a CUDA toolkit: it has no include/cuda_runtime_api.h",
                folder.display()
            )
        })
        .hint("give the folder that holds bin and include; `cudaup list` shows those it finds")?;
    crate::install::remove_default_link(&context.home)?;
    context.home.link(&name, &folder)?;
    shims::refresh(&context.env, &context.home)?;
    say(format_args!("Linked `{name}` to CUDA {release} in {}", folder.display()));
    if !advice::say_if_shims_are_off_path(&context.env, &context.home) {
        say(format_args!("Next: `cudaup pin {name}` in a project, or `cudaup default {name}`"));
    }
    Ok(())
}
