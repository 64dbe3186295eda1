use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::output::{note, say};
use crate::context::Context;
use crate::environment::ide::{Setup, presets, props};
use crate::model::Hint;
use crate::select;

/// Write a CMake user preset and a .props file for Visual Studio (Windows only)
#[derive(clap::Args)]
#[allow(clippy::doc_markdown, reason = "this is help text")]
pub struct Args {
    /// Where to write them [default: the pinned project's folder, else the working folder]
    folder: Option<PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    if !cfg!(windows) {
        return Err(anyhow!("`cudaup ide` sets up Visual Studio, so it runs only on Windows")
            .hint("start the editor as `cuda-env EDITOR`, which gives it the selected toolkit"));
    }
    let selection = context.selection(None)?;
    let toolkit = select::required(&context.home, selection.as_ref())?;
    toolkit.installed_program("nvcc")?;
    let setup = Setup::of(&toolkit, context.machine.toolsets())?;
    let pinned = selection.as_ref().and_then(|selection| Some(selection.project()?.folder.clone()));
    let folder = args
        .folder
        .clone()
        .or(pinned)
        .map_or_else(|| context.env.working_folder().map(Into::into), Ok)?;
    for path in setup.write(&folder)? {
        say(format_args!("Wrote {}", path.display()));
    }
    note(format_args!(
        "with CMake, choose the preset `{}`; in a .vcxproj, import {} and $(CudaupTargets) in place \
         of NVIDIA's two files, and choose the toolset {}",
        presets::NAME,
        props::FILE,
        setup.msvc
    ));
    note("both files hold this machine's paths: keep them out of version control");
    Ok(())
}
