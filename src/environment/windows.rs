//! The variables that only Windows has.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Changes, toolchain};
use crate::context::Context;
use crate::env::variables::{CMAKE_CUDA, CMAKE_MSVC};
use crate::host::msvc::integration::TOOLCHAIN_VARIABLE;
use crate::host::msvc::{self, MsvcLimits, Toolset, VCVARS_VERSION};
use crate::toolkit::Toolkit;

pub(super) fn extend(changes: &mut Changes, context: &Context, toolkit: &Toolkit) {
    let (prefix, release) = (&toolkit.prefix, toolkit.release());
    changes.choose(&format!("CUDA_PATH_V{}_{}", release.major(), release.minor()), prefix);

    if toolkit.program("nvcc").is_file() {
        changes.choose(CMAKE_CUDA, prefix);
        let users = changes.get(TOOLCHAIN_VARIABLE).map(Path::new);
        if let Some(file) = toolchain::for_toolkit(&context.home, toolkit, users) {
            changes.choose(TOOLCHAIN_VARIABLE, file);
        }
        steer_to_fitting_msvc(changes, &MsvcLimits::of(toolkit), context.machine.toolsets());
    }
}

/// Where nothing fits, nothing is set: the command may not compile at all, and nvcc will say so if it does.
fn steer_to_fitting_msvc(changes: &mut Changes, limits: &MsvcLimits, installed: &[Toolset]) {
    let studios: BTreeSet<u32> = installed.iter().map(|it| it.studio.version.major()).collect();
    let choices: Vec<(u32, &Toolset)> = studios
        .iter()
        .filter_map(|&studio| Some((studio, limits.choose(installed, Some(studio)).ok()?)))
        .collect();
    let Some(&(studio, toolset)) = choices.last() else { return };

    let fields = choices
        .iter()
        .map(|(studio, toolset)| format!("{studio}:{}", toolset.cmake_fields(installed)));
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
    // setuptools runs the set-up script of the newest Visual Studio, which takes its newest toolset.
    // The script fails on a version that its edition lacks.
    let siblings = || installed.iter().filter(|other| other.studio.version.major() == studio);
    let is_default = siblings().all(|other| other.version <= toolset.version);
    let is_in_every_edition = siblings().all(|other| {
        let is_same = |it: &Toolset| it.studio == other.studio && it.version == toolset.version;
        toolset.studio.version.major() != studio || installed.iter().any(is_same)
    });
    if !is_default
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
    fn the_set_up_script_is_steered_only_if_its_default_does_not_fit() {
        let installed = machine(&[(17, "14.39.1"), (17, "14.44.1")]);
        assert_eq!(steered("12.4.1", &installed, &[]), ["CUDAUP_CMAKE_MSVC=17:v143"]);
        let for_cmake = "CUDAUP_CMAKE_MSVC=17:v143,version=14.39";
        assert_eq!(steered("11.8.0", &installed, &[]), [for_cmake, "VCVARS_USER_VERSION=14.39.1"]);
        assert_eq!(steered("11.8.0", &installed, &[("VCToolsVersion", "14.29")]), [for_cmake]);
        assert!(steered("9.1.85", &installed, &[]).is_empty());
    }

    #[test]
    fn cmake_is_led_to_the_visual_studio_that_has_the_toolset() {
        let installed = machine(&[(15, "14.11.1"), (17, "14.44.1")]);
        let for_cmake = "CUDAUP_CMAKE_MSVC=15:v141";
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
