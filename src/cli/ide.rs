use std::path::PathBuf;

use anyhow::Result;

use super::output::{note, say};
use crate::context::Context;
use crate::environment::Entry;
use crate::environment::ide::{Setup, presets, props, write_for_editors};
use crate::select;

/// Set editors up: a CMake user preset, and .clangd or, on Windows, a .props file
#[derive(clap::Args)]
#[allow(clippy::doc_markdown, reason = "this is help text")]
pub struct Args {
    /// Where to write them, for the toolkit that applies there [default: the pinned project's folder, else the working folder]
    folder: Option<PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let env = args.folder.iter().try_fold(context.env.clone(), |env, it| env.for_project(it))?;
    let context = &Context::load(&env)?;
    let selection = context.selection(None)?;
    let toolkit = select::required(&context.home, selection.as_ref())?;
    toolkit.installed_program("nvcc")?;

    let pinned = selection.as_ref().and_then(|selection| Some(selection.project()?.folder.clone()));
    let folder = args
        .folder
        .clone()
        .or(pinned)
        .map_or_else(|| context.env.working_folder().map(Into::into), Ok)?;
    let (written, rest) = if cfg!(windows) {
        let setup = Setup::of(&toolkit, context.machine.toolsets())?;
        let rest = format!(
            "in a .vcxproj, import {} and $(CudaupTargets) in place of NVIDIA's two files, and choose the toolset {}",
            props::FILE,
            setup.msvc
        );
        (setup.write(&folder)?, rest)
    } else {
        let entry =
            Entry { context, toolkit: &toolkit, selection: selection.as_ref(), program: None };
        if !toolkit.layout().includes().iter().any(|it| it.join("curand_mtgp32_kernel.h").exists())
        {
            note(format_args!(
                "clangd needs cuRAND's headers: `{}`",
                toolkit.command_to_add(&"curand-headers".parse()?)
            ));
        }
        (write_for_editors(entry, &folder)?, "clangd reads the commands that it writes".into())
    };
    for path in written {
        say(format_args!("Wrote {}", path.display()));
    }
    note(format_args!("with CMake, choose the preset `{}`; {rest}", presets::NAME));
    note("both files hold this machine's paths: keep them out of version control");
    Ok(())
}
