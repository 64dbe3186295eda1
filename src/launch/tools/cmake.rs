//! CMake. A build folder that was configured with another toolkit is moved over when it is
//! configured again, and cannot be built until then.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use log::info;

use super::cmake_arguments::Arguments;
use super::cmake_toolset::CmakeContext;
use super::{Start, cmake_presets};
use crate::environment::outputs::SourceTree;
use crate::environment::{Changes, guards};
use crate::host::build_folder;
use crate::host::cmake::BuildFolder;
use crate::host::msvc::MsvcLimits;
use crate::host::msvc::integration::TOOLCHAIN_VARIABLE;

pub(super) fn command(start: &Start) -> Result<Command> {
    let mut command = Command::new(start.program);
    // CMake would keep a guard's path as its make program.
    command.env("PATH", guards::path_without(start.context.env.paths("PATH")));
    let Some(parsed) = Arguments::parse(start.arguments) else {
        built_folder(start).map_or(Ok(()), |folder| start.enter(&folder))?;
        command.args(start.arguments);
        return Ok(command);
    };
    let of_preset = || {
        cmake_presets::binary_dir(
            start,
            &parsed.source_folder(start.folder),
            "configure",
            parsed.preset.as_deref()?,
        )
    };
    let folder = parsed.build_folder(start.folder, of_preset());
    start.claim(&folder)?;
    let mut kept = BuildFolder::at(&folder);
    if let Some(build) = &kept
        && let Some(other) = build_folder::of_cmake(build, start.toolkit)
    {
        info!(
            "{} was configured for {other}; it will be rebuilt with CUDA {}, and keeps its options unless you add --fresh",
            folder.display(),
            start.toolkit.name()
        );
        // Not even `--fresh` removes objects.
        SourceTree::at(&folder).outdate()?;
        command.args(build.detected_entries(&start.toolkit.prefix).map(|name| format!("-U{name}")));
    }
    kept.take_if(|_| parsed.is_fresh);
    if cfg!(windows) && parsed.preset.is_none() && start.toolkit.program("nvcc").is_file() {
        add_toolset(start, parsed, kept, &mut command)?;
    } else {
        command.args(start.arguments);
    }
    Ok(command)
}

/// The folder that `--build` or `--workflow` is for.
fn built_folder(start: &Start) -> Option<PathBuf> {
    let mut words = start
        .words()
        .flat_map(|word| word.splitn(2, '='))
        .skip_while(|word| !["--build", "--workflow"].contains(word));
    let (kind, rest): (_, Vec<&str>) = (&words.next()?[2..], words.collect());
    let first = rest.first().filter(|word| !word.starts_with('-'));
    match rest.iter().position(|word| *word == "--preset") {
        _ if kind == "build" && first.is_some() => Some(start.folder.join(Path::new(first?))),
        Some(index) => cmake_presets::binary_dir(start, start.folder, kind, rest.get(index + 1)?),
        None => cmake_presets::binary_dir(start, start.folder, kind, first?),
    }
}

/// Without a toolset, a Visual Studio generator finds no CUDA or the machine's newest.
fn add_toolset(
    start: &Start,
    parsed: Arguments,
    configured: Option<BuildFolder>,
    command: &mut Command,
) -> Result<()> {
    let Start { context, toolkit, .. } = start;
    let around = CmakeContext {
        configured,
        generator: context.env.text("CMAKE_GENERATOR"),
        toolset: context.env.text("CMAKE_GENERATOR_TOOLSET"),
        installed: context.machine.toolsets().to_vec(),
        linked: context.home.linked()?.into_iter().map(|(_, prefix)| prefix).collect(),
    };
    let toolset = around.toolset_for(&parsed, &toolkit.prefix, &MsvcLimits::of(toolkit))?;
    command.args(parsed.with_toolset(toolset));
    // cudaup's has nothing left to do, and would displace one that the project sets for itself.
    match Changes::to(&context.env).users_value(TOOLCHAIN_VARIABLE)? {
        Some(file) => command.env(TOOLCHAIN_VARIABLE, file),
        None => command.env_remove(TOOLCHAIN_VARIABLE),
    };
    Ok(())
}
