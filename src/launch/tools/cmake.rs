//! CMake. A build folder that was configured with another toolkit is moved over when it is
//! configured again, and cannot be built until then.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use log::info;

use super::cmake_arguments::Arguments;
use super::cmake_toolset::CmakeContext;
use super::{Start, cmake_presets};
use crate::environment::outputs::SourceTree;
use crate::environment::{Changes, guards, toolchain};
use crate::files;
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
    if cfg!(windows) && start.toolkit.program("nvcc").is_file() {
        add_toolset(start, parsed, &folder, kept, &mut command)?;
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

/// Those on this machine for which this CMake has no generator.
fn unknown_studios(start: &Start) -> Vec<u32> {
    let answer =
        Command::new(start.program).args(["-E", "capabilities"]).stdin(Stdio::null()).output();
    let answer = answer.map(|it| files::decoded(&it.stdout)).unwrap_or_default();
    let studios = start.context.machine.toolsets().iter().map(|it| it.studio.version.major());
    studios
        .filter(|it| {
            answer.contains("\"generators\"") && !answer.contains(&format!("Visual Studio {it} "))
        })
        .collect()
}

/// Without a toolset, a Visual Studio generator finds no CUDA or the machine's newest.
fn add_toolset(
    start: &Start,
    mut parsed: Arguments,
    folder: &Path,
    configured: Option<BuildFolder>,
    command: &mut Command,
) -> Result<()> {
    let Start { context, toolkit, .. } = start;
    let source = parsed.source_folder(start.folder);
    if let Some(preset) = &parsed.preset {
        let field = |pointers: &[&str]| cmake_presets::field(start, &source, preset, pointers);
        let is_external = field(&["/toolset/strategy"]).is_some_and(|it| it == "external");
        parsed.generator = parsed.generator.or_else(|| field(&["/generator"]));
        parsed.toolset = parsed
            .toolset
            .or_else(|| field(&["/toolset", "/toolset/value"]).filter(|_| !is_external));
        let names = [
            "/toolchainFile",
            "/cacheVariables/CMAKE_TOOLCHAIN_FILE",
            "/cacheVariables/CMAKE_TOOLCHAIN_FILE/value",
        ];
        parsed.toolchain = parsed.toolchain.or_else(|| field(&names));
    }
    // Conan's toolchain file forces a toolset of its own over any `-T`, so one of cudaup's has to include it.
    let own = parsed
        .toolchain
        .iter()
        .flat_map(|file| [folder.join(file), source.join(file)])
        .find(|it| it.is_file());
    let sets_toolset = |file: &PathBuf| {
        files::read_text(file)
            .is_ok_and(|it| it.is_some_and(|it| it.contains("CMAKE_GENERATOR_TOOLSET")))
    };
    if let Some(file) = own
        .filter(sets_toolset)
        .and_then(|it| toolchain::for_toolkit(&context.home, toolkit, Some(&it)))
    {
        command
            .args(start.arguments)
            .arg(format!("-D{TOOLCHAIN_VARIABLE}={}", file.display()).replace('\\', "/"));
        return Ok(());
    }
    let is_generator_open =
        configured.is_none() && parsed.generator.is_none() && !context.env.has("CMAKE_GENERATOR");
    let around = CmakeContext {
        configured,
        unknown_studios: if is_generator_open { unknown_studios(start) } else { Vec::new() },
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
