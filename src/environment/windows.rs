//! The variables that only Windows has.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Changes, Entry, toolchain};
use crate::env::variables::{CMAKE_CUDA, CMAKE_MSVC};
use crate::home::cache;
use crate::host::msvc::integration::{self, TOOLCHAIN_VARIABLE};
use crate::host::msvc::{self, MsvcLimits, Toolset, VCVARS_VERSION};

pub(super) fn extend(changes: &mut Changes, &Entry { context, toolkit, program, .. }: &Entry) {
    let (prefix, release) = (&toolkit.prefix, toolkit.release());
    changes.choose(&format!("CUDA_PATH_V{}_{}", release.major(), release.minor()), prefix);

    if toolkit.program("nvcc").is_file() {
        changes.choose(CMAKE_CUDA, prefix);
        // MSBuild takes variables as properties. With this one, the build rules of any release that
        // NVIDIA's installer has registered use this toolkit.
        changes.choose("CudaToolkitCustomDir", prefix.join(""));
        let users = changes.get(TOOLCHAIN_VARIABLE).map(Path::new);
        let would_displace = users.is_none()
            && context.env.working_folder().is_ok_and(integration::has_own_toolchain);
        if let Some(file) =
            toolchain::for_toolkit(&context.home, toolkit, users).filter(|_| !would_displace)
        {
            changes.choose(TOOLCHAIN_VARIABLE, file);
        }
        let (limits, installed) = (MsvcLimits::of(toolkit), context.machine.toolsets());
        steer_to_fitting_msvc(changes, &limits, installed);
        let name = Path::new(program.unwrap_or_default())
            .file_stem()
            .unwrap_or_default()
            .to_ascii_lowercase();
        if ["python", "python3", "py", "pip", "pip3", "uv"].iter().any(|it| name == *it) {
            enter_prompt_for_setuptools(changes, &limits, installed);
        }
    }
}

/// setuptools takes the newest Visual Studio, and PyTorch refuses a developer prompt, unless they are
/// told to use the prompt that they are in.
fn enter_prompt_for_setuptools(changes: &mut Changes, limits: &MsvcLimits, installed: &[Toolset]) {
    const USE_PROMPT: &str = "DISTUTILS_USE_SDK";
    let Ok(toolset) = limits.choose(installed, None) else { return };
    let (env, is_in_prompt) = (changes.result(), changes.get("VSCMD_ARG_TGT_ARCH").is_some());
    let is_newest = msvc::newest_studio(installed) == Some(toolset.studio.version.major());
    if env.has(USE_PROMPT) || is_newest && !is_in_prompt {
        return;
    }
    if !is_in_prompt || !env.programs("cl").next().is_some_and(|cl| limits.admit_compiler(&cl)) {
        let Some(variables) = toolset.developer_variables(&env) else { return };
        log::debug!("setting up MSVC {} for setuptools", toolset.version);
        for (name, value) in
            variables.iter().filter(|(name, value)| env.get(name) != Some(value.as_ref()))
        {
            changes.choose(name, value);
        }
        // Visual Studio's own CMake and ninja now come first, in front of the guards.
        let mut path = env.paths("PATH");
        path.truncate(
            path.iter().position(|it| cache::is_guards_folder(it)).map_or(0, |at| at + 1),
        );
        path.into_iter().rev().for_each(|folder| drop(changes.prepend("PATH", folder)));
    }
    changes.choose(USE_PROMPT, "1");
}

/// Where nothing fits, nothing is set: the command may not compile at all, and nvcc will say so if it does.
fn steer_to_fitting_msvc(changes: &mut Changes, limits: &MsvcLimits, installed: &[Toolset]) {
    let studios: BTreeSet<u32> = installed.iter().map(|it| it.studio.version.major()).collect();
    let choices: Vec<(u32, &Toolset)> = studios
        .iter()
        .filter_map(|&studio| Some((studio, limits.choose(installed, Some(studio)).ok()?)))
        .collect();
    let Some(&(studio, toolset)) = choices.last() else { return };

    let fields =
        choices.iter().map(|(studio, toolset)| format!("{studio}:{}", toolset.cmake_fields()));
    changes.choose(CMAKE_MSVC, fields.collect::<Vec<_>>().join(" "));
    for (studio, toolset) in &choices {
        let is_rival = |other: &Toolset| {
            other.studio != toolset.studio
                && other.studio.version.major() == toolset.studio.version.major()
        };
        // Of two editions of one version, CMake takes the one that this variable leads to.
        if installed.iter().any(is_rival) {
            changes.choose(
                &format!("VS{studio}0COMNTOOLS"),
                toolset.studio.folder.join("Common7").join("Tools"),
            );
        }
    }

    if studios.last() != Some(&studio) {
        // By default CMake takes the newest Visual Studio, in which nothing fits.
        if let Some(generator) =
            msvc::generator_of(studio).filter(|_| changes.get("CMAKE_GENERATOR").is_none())
        {
            changes.choose("CMAKE_GENERATOR", generator);
            if changes.get("CMAKE_GENERATOR_PLATFORM").is_none() {
                changes.choose("CMAKE_GENERATOR_PLATFORM", "x64");
            }
        }
        return;
    }
    // setuptools runs the set-up script of the newest Visual Studio, whose default may be any of its toolsets.
    // The script fails on a version that its edition lacks.
    let siblings = || installed.iter().filter(|other| other.studio.version.major() == studio);
    let is_only_one = siblings().all(|other| other.version == toolset.version);
    let is_in_every_edition = siblings().all(|other| {
        let is_same = |it: &Toolset| it.studio == other.studio && it.version == toolset.version;
        toolset.studio.version.major() != studio || installed.iter().any(is_same)
    });
    if !is_only_one
        && is_in_every_edition
        && [VCVARS_VERSION, "VCToolsVersion"].iter().all(|name| changes.get(name).is_none())
    {
        changes.choose(VCVARS_VERSION, toolset.version.to_string());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::msvc::tests::{limits, machine};

    fn steered(release: &str, installed: &[Toolset], before: &[(&str, &str)]) -> Vec<String> {
        let mut changes = Changes::to(&crate::env::Env::new(before.iter().copied()));
        steer_to_fitting_msvc(&mut changes, &limits(release), installed);
        changes.iter().map(|(name, value)| format!("{name}={}", value.unwrap().display())).collect()
    }

    #[test]
    fn the_set_up_script_is_steered_to_the_chosen_toolset() {
        let installed = machine(&[(17, "14.39.1"), (17, "14.44.1")]);
        assert_eq!(
            steered("12.4.1", &installed, &[]),
            ["CUDAUP_CMAKE_MSVC=17:v143,version=14.44", "VCVARS_USER_VERSION=14.44.1"]
        );
        let for_cmake = "CUDAUP_CMAKE_MSVC=17:v143,version=14.39";
        assert_eq!(steered("11.8.0", &installed, &[]), [for_cmake, "VCVARS_USER_VERSION=14.39.1"]);
        assert_eq!(steered("11.8.0", &installed, &[("VCToolsVersion", "14.29")]), [for_cmake]);
        assert!(steered("9.1.85", &installed, &[]).is_empty());
    }

    #[test]
    fn cmake_is_led_to_the_visual_studio_that_has_the_toolset() {
        let installed = machine(&[(15, "14.11.1"), (17, "14.44.1")]);
        let for_cmake = "CUDAUP_CMAKE_MSVC=15:v141,version=14.11";
        assert_eq!(
            steered("9.1.85", &installed, &[]),
            ["CMAKE_GENERATOR=Visual Studio 15 2017", "CMAKE_GENERATOR_PLATFORM=x64", for_cmake]
        );
        assert_eq!(steered("9.1.85", &installed, &[("CMAKE_GENERATOR", "Ninja")]), [for_cmake]);

        let mut editions = machine(&[(17, "14.39.1"), (17, "14.44.1")]);
        editions[0].studio.folder = "BuildTools".into();
        let set = steered("11.8.0", &editions, &[]);
        assert!(set.iter().any(|line| line.starts_with("VS170COMNTOOLS=BuildTools")), "{set:?}");
        assert!(!set.iter().any(|line| line.starts_with(VCVARS_VERSION)), "{set:?}");
    }
}
