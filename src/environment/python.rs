//! The Python environment in use, and its NVIDIA wheels, which an older toolkit must not hide.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::files;
use crate::host::python::{self, site_packages};
use crate::model::{ADDON_VARIABLES, Version};
use crate::toolkit::{Receipt, Toolkit};

/// Wheels whose version starts with that of the release they are from.
const NUMBERED_AS_CUDA: &[&str] =
    &["cuda_runtime", "cuda_nvrtc", "cuda_cupti", "nvjitlink", "cublas"];

/// The environment that `program` is in, or else the one that `python` is. One that only lies in a
/// project does not count: its libraries would be loaded into every program.
pub(super) fn environment(env: &Env, program: Option<&OsStr>) -> Option<PathBuf> {
    let named = program.and_then(|program| python::environment_of(Path::new(program)));
    named.or_else(|| {
        python::environments(&[], env).find(|(state, _)| state.is_trusted()).map(|(_, it)| it)
    })
}

/// The library folders of wheels that are newer than the toolkit's libraries of the same name.
///
/// The loader prefers its search path to a wheel's run path. A newer library of one major version
/// serves programs built for an older one, but not the other way round, so the newer goes first.
pub(super) fn newer_wheels(
    env: &Env,
    environment: Option<&Path>,
    toolkit: &Toolkit,
    receipt: Option<&Receipt>,
) -> Vec<PathBuf> {
    let home = env.get("HOME").map(Path::new);
    let places = environment.map(|it| python::import_prefixes(it, home)).unwrap_or_default();
    let sites = places.iter().flat_map(|place| site_packages(place));
    sites.flat_map(|site| newer_in(&site, toolkit.release(), receipt)).collect()
}

fn newer_in(site: &Path, release: &Version, receipt: Option<&Receipt>) -> Vec<PathBuf> {
    let folders = files::entries(&site.join("nvidia")).unwrap_or_default();
    if folders.is_empty() {
        return Vec::new();
    }
    let installed = files::entries(site).unwrap_or_default();
    let wheels: Vec<_> = installed.iter().filter_map(|(name, _)| wheel(name)).collect();
    let is_cuda_newer = wheels.iter().any(|(name, version)| {
        NUMBERED_AS_CUDA.contains(name)
            && version.major() == release.major()
            && version.minor() > release.minor()
    });
    let is_newer = |folder: &str| {
        if ADDON_VARIABLES.iter().all(|(addon, ..)| *addon != folder) {
            return is_cuda_newer;
        }
        let ours = receipt.and_then(|receipt| receipt.addons.get(folder));
        wheels
            .iter()
            .any(|(name, version)| *name == folder && ours.is_some_and(|ours| version > ours))
    };
    let newer = folders.into_iter().filter(|(name, _)| is_newer(name));
    newer.map(|(_, folder)| folder.join("lib")).filter(|folder| folder.is_dir()).collect()
}

/// Reads `nvidia_cuda_runtime_cu12-12.8.90.dist-info` as `cuda_runtime` and its version.
fn wheel(record: &str) -> Option<(&str, Version)> {
    let (name, version) =
        record.strip_prefix("nvidia_")?.strip_suffix(".dist-info")?.split_once('-')?;
    let name = match name.rsplit_once("_cu") {
        Some((name, major)) if major.parse::<u32>().is_ok() => name,
        _ => name,
    };
    Some((name, version.split(".post").next()?.parse().ok()?))
}
