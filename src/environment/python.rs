//! The Python environment in use, and its NVIDIA wheels, which an older toolkit must not hide.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Changes, Targets};
use crate::env::Env;
use crate::files;
use crate::home::{Home, cache};
use crate::host::frameworks;
use crate::host::python::{self, site_packages, visible_packages};
use crate::model::{ADDON_VARIABLES, Version};
use crate::project::Project;
use crate::toolkit::{Receipt, Toolkit};

/// Wheels whose version starts with that of the release they are from.
const NUMBERED_AS_CUDA: &[&str] =
    &["cuda_runtime", "cuda_nvrtc", "cuda_cupti", "nvjitlink", "cublas"];

/// The environment that `program` is in, or else the one that `python` is. One that only lies in a
/// project does not count: its libraries would be loaded into every program.
pub(super) fn environment(
    env: &Env,
    home: &Home,
    project: Option<&Project>,
    program: Option<&OsStr>,
) -> Option<PathBuf> {
    let folders = Vec::from_iter(project.map(|it| it.folder.as_path()));
    let named = program.and_then(|program| python::environment_of(Path::new(program)));
    named.or_else(|| {
        let mut all = python::environments(&folders, env, home);
        all.find(|(state, _)| state.is_trusted()).map(|(_, it)| it)
    })
}

/// Lets builds use the environment's own cuDNN, NCCL and so on, where those are what its framework will load.
pub(super) fn offer_addons(
    changes: &mut Changes,
    home: &Home,
    environment: &Path,
    receipt: Option<&Receipt>,
) -> Result<()> {
    for site in
        visible_packages(environment).iter().map(|it| it.join("nvidia")).filter(|it| it.is_dir())
    {
        for (addon, roots, _) in ADDON_VARIABLES {
            let (headers, libraries) =
                (site.join(addon).join("include"), site.join(addon).join("lib"));
            let is_hidden = receipt.is_some_and(|it| it.addons.contains_key(*addon))
                && !changes.entries(super::LOADER_PATH).contains(&libraries);
            if is_hidden || !headers.is_dir() {
                continue;
            }
            let Ok(prefix) = with_link_names(home, &headers, &libraries) else { continue };
            log::debug!("building with the {addon} in {}", site.display());
            let paths = [
                ("CPATH", headers),
                ("LIBRARY_PATH", prefix.join("lib")),
                ("CMAKE_PREFIX_PATH", prefix.clone()),
                (super::LOADER_PATH, libraries),
            ];
            for (name, folder) in paths {
                changes.note_choice(name);
                changes.prepend(name, folder)?;
            }
            for name in *roots {
                if receipt.is_some_and(|it| it.addons.contains_key(*addon))
                    || changes.get(name).is_none()
                {
                    changes.choose(name, &prefix);
                }
            }
        }
    }
    Ok(())
}

/// Gives Triton a ptxas for GPUs that its own is too old for, and XLA a libdevice if it has none.
pub(super) fn offer_compiler(
    changes: &mut Changes,
    environment: &Path,
    toolkit: &Toolkit,
    targets: &Targets,
) {
    const XLA_OPTION: &str = "--xla_gpu_cuda_data_dir=";
    for site in visible_packages(environment) {
        let is_beyond = |own: Version| {
            let mut ranges = targets.list.iter().filter_map(|it| it.releases());
            ranges.any(|it| {
                it.contains(toolkit.release()) && it.since.is_some_and(|since| own < since)
            })
        };
        if changes.get("TRITON_PTXAS_PATH").is_none()
            && site.join("triton").is_dir()
            && frameworks::torch_release(&site).is_some_and(is_beyond)
        {
            changes.choose("TRITON_PTXAS_PATH", toolkit.program("ptxas"));
        }
        let has = |folders: [&str; 2]| folders.iter().any(|it| site.join(it).is_dir());
        let flags = changes.get("XLA_FLAGS").unwrap_or_default().to_string_lossy().into_owned();
        let prefix = toolkit.prefix.to_string_lossy();
        if has(["tensorflow", "jaxlib"])
            && !has(["nvidia/cuda_nvcc", "nvidia/cu13/nvvm"])
            && !flags.contains(XLA_OPTION)
            && !prefix.contains(' ')
        {
            changes.choose("XLA_FLAGS", format!("{flags} {XLA_OPTION}{prefix}").trim());
        }
    }
}

/// A prefix of links. Wheels have only `libcudnn.so.9`, and the linker looks for `libcudnn.so`.
fn with_link_names(home: &Home, headers: &Path, libraries: &Path) -> Result<PathBuf> {
    let files = files::entries(libraries)?;
    let prefix = home.cache().join(cache::WHEELS).join(cache::key(format!("{files:?}").as_bytes()));
    if prefix.join("include").is_symlink() {
        return Ok(prefix);
    }
    home.create_folder(&prefix.join("lib"))?;
    for (name, file) in &files {
        let bare = name.split_once(".so.").map(|(stem, _)| format!("{stem}.so"));
        for name in bare.iter().chain([name]) {
            let _ = files::link_folder(file, &prefix.join("lib").join(name));
        }
    }
    let _ = files::link_folder("lib".as_ref(), &prefix.join("lib64"));
    let _ = files::link_folder(headers, &prefix.join("include"));
    Ok(prefix)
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
