//! Takes other toolkits out of the environment: their entries, flags and roots, and nothing else.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{ADDON_ROOTS, Changes, LOADER_PATH, ROOTS, flags};
use crate::host::toolkits::{self, holds_driver, holds_stubs};

pub(super) const SEARCH_PATHS: &[&str] = &[
    "PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    LOADER_PATH,
    "LD_RUN_PATH",
    "PKG_CONFIG_PATH",
    "CMAKE_PREFIX_PATH",
    "CMAKE_INCLUDE_PATH",
    "CMAKE_LIBRARY_PATH",
    "INCLUDE",
    "LIB",
];

/// Variables that cudaup does not set, but that would lead a build to the toolkit they name.
const POINTERS: &[&str] = &[
    "CUDA_TOOLKIT_ROOT",
    "CUDATOOLKIT_ROOT",
    "CUDA_BIN_PATH",
    "CUDA_INC_PATH",
    "CUDA_LIB_PATH",
    "CUDA_INSTALL_PATH",
    "CUDA_DIR",
    "TF_CUDA_PATHS",
    // In NVIDIA's MSBuild files it beats the folder that CMake's toolset names.
    "CudaToolkitDir",
    "CUDNN_INCLUDE_DIR",
    "CUDNN_LIB_DIR",
    "CUDNN_LIBRARY",
];

/// The same for its compiler. A bare name is left alone, since PATH decides what it means.
const COMPILERS: &[&str] = &["CUDACXX", "NVCC", "PYTORCH_NVCC", "CUDA_NVCC_EXECUTABLE"];

/// Removes every toolkit but the one at `kept`, and any link stubs from the loader's path.
pub(super) fn remove_all_but(changes: &mut Changes, kept: Option<&Path>) -> Result<()> {
    remove(changes, &|path| toolkits::root_of(path).is_some_and(|root| Some(root) != kept))?;
    remove_entries(changes, LOADER_PATH, &|entry| {
        let is_compat = entry.ends_with("compat") && toolkits::is_cudaups(entry);
        is_compat || holds_stubs(entry)
    })?;
    for name in COMPILERS {
        let is_other = |path: &Path| {
            path.is_absolute()
                && path.file_stem().is_some_and(|it| it == "nvcc")
                && path.ancestors().nth(2) != kept
        };
        if changes.get(name).map(Path::new).is_some_and(is_other) {
            changes.remove(name);
        }
    }
    Ok(())
}

/// Removes only the toolkits that cudaup installed.
pub(super) fn remove_cudaups(changes: &mut Changes) -> Result<()> {
    remove(changes, &toolkits::is_cudaups)
}

fn remove(changes: &mut Changes, is_unwanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    for name in SEARCH_PATHS {
        let is_driver = |entry: &Path| *name == LOADER_PATH && holds_driver(entry);
        remove_entries(changes, name, &|entry| is_unwanted(entry) && !is_driver(entry))?;
    }
    let of_addons = ADDON_ROOTS.iter().flat_map(|(_, names)| *names);
    for name in ROOTS.iter().chain(of_addons).chain(POINTERS).chain(COMPILERS) {
        if changes.get(name).map(Path::new).is_some_and(is_unwanted) {
            changes.remove(name);
        }
    }
    flags::remove_paths(changes, is_unwanted);
    Ok(())
}

fn remove_entries(
    changes: &mut Changes,
    name: &str,
    is_unwanted: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    let (unwanted, kept): (Vec<PathBuf>, _) =
        changes.entries(name).into_iter().partition(|entry| is_unwanted(entry));
    if unwanted.is_empty() { Ok(()) } else { changes.set_entries(name, kept) }
}
