//! Variables that lead a build to another toolkit than the selected one, or to none.
//!
//! `cuda-env` and the launcher resolve them, and `doctor` prints them.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use super::changes::SEARCH_PATHS;
use super::{Changes, LOADER_PATH, ROOTS, flags};
use crate::home::cache::is_guards_folder;
use crate::host::toolkits::{self, holds_driver, holds_stubs};
use crate::model::{ADDON_VARIABLES, Version};
use crate::toolkit::{Toolkit, prefix_in_a_home, release_around, release_of_folder};

/// Variables that cudaup does not set, but that would lead a build to the toolkit they name.
const POINTERS: &[&str] = &[
    "CUDA_TOOLKIT_ROOT",
    "CUDATOOLKIT_ROOT",
    "CUDA_BIN_PATH",
    "CUDA_INC_PATH",
    "CUDA_LIB_PATH",
    "TF_CUDA_PATHS",
    // In NVIDIA's MSBuild files it beats the folder that CMake's toolset names.
    "CudaToolkitDir",
    "CudaToolkitCustomDir",
];

/// The same for its compiler. A bare name is left alone, since PATH decides what it means.
const COMPILERS: &[&str] = &["CUDACXX", "NVCC", "PYTORCH_NVCC", "CUDA_NVCC_EXECUTABLE"];

/// One variable that has to change.
#[derive(Debug)]
pub struct Conflict {
    pub variable: &'static str,
    role: Role,
    /// What in it is in the way.
    pub paths: Vec<PathBuf>,
    /// Its value without that.
    pub rest: Option<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// It has to be the toolkit's top folder.
    Root,
    /// It names one folder or program.
    Pointer,
    /// It is a search path, or holds flags.
    List,
}

/// What a conflict does to a build that runs outside `cuda-env`.
#[derive(Debug, PartialEq, Eq)]
pub enum Harm {
    /// It leads to this other series.
    OtherRelease(Version),
    /// The same, but the libraries of another major version have other names, so the loader cannot confuse them.
    OtherMajorRelease(Version),
    Missing,
    NotTopFolder,
    /// Programs load link stubs in place of real libraries.
    Stubs,
}

/// Everything that leads elsewhere than to the toolkit at `kept`, and link stubs on the loader's path.
pub fn with(changes: &Changes, kept: Option<&Path>) -> Vec<Conflict> {
    find(changes, |variable, path| {
        if ROOTS.contains(&variable) && kept.is_some() {
            return Some(path) != kept;
        }
        let is_nvcc = path.is_absolute() && path.file_stem().is_some_and(|it| it == "nvcc");
        if COMPILERS.contains(&variable) && is_nvcc {
            return path.ancestors().nth(2) != kept;
        }
        let is_compat = path.ends_with("compat") && prefix_in_a_home(path).is_some();
        toolkits::root_of(path).is_some_and(|root| Some(root) != kept)
            || is_guards_folder(path)
            || variable == LOADER_PATH && (is_compat || holds_stubs(path))
    })
}

/// Every variable that can conflict.
pub(super) fn variables() -> impl Iterator<Item = &'static str> {
    pointers().chain(SEARCH_PATHS.iter().chain(flags::VARIABLES).copied())
}

fn pointers() -> impl Iterator<Item = &'static str> {
    let of_addons =
        ADDON_VARIABLES.iter().flat_map(|(_, roots, others)| roots.iter().chain(*others));
    ROOTS.iter().chain(COMPILERS).chain(POINTERS).chain(of_addons).copied()
}

/// Everything that leads to a toolkit that cudaup installed.
pub(super) fn with_system(changes: &Changes) -> Vec<Conflict> {
    find(changes, |_, path| prefix_in_a_home(path).is_some() || is_guards_folder(path))
}

pub(super) fn resolve(changes: &mut Changes, conflicts: Vec<Conflict>) {
    for conflict in conflicts {
        log::debug!("taking {conflict}");
        changes.put(conflict.variable, conflict.rest);
    }
}

fn find(changes: &Changes, is_unwanted: impl Fn(&str, &Path) -> bool) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    for variable in pointers() {
        if let Some(path) =
            changes.get(variable).map(PathBuf::from).filter(|it| is_unwanted(variable, it))
        {
            let role = if ROOTS.contains(&variable) { Role::Root } else { Role::Pointer };
            conflicts.push(Conflict { variable, role, paths: vec![path], rest: None });
        }
    }
    for &variable in SEARCH_PATHS {
        let is_driver =
            |entry: &Path| variable == LOADER_PATH && !holds_stubs(entry) && holds_driver(entry);
        let (paths, kept): (Vec<_>, Vec<_>) = changes
            .entries(variable)
            .into_iter()
            .partition(|it| is_unwanted(variable, it) && !is_driver(it));
        let rest = std::env::join_paths(kept).ok().filter(|rest| !rest.is_empty());
        conflicts.push(Conflict { variable, role: Role::List, paths, rest });
    }
    for &variable in flags::VARIABLES {
        let Some(text) = changes.get(variable).and_then(|value| value.to_str()) else { continue };
        let (rest, paths) =
            flags::without(text, flags::WITH_PATH, &|path| is_unwanted(variable, path));
        conflicts.push(Conflict { variable, role: Role::List, paths, rest });
    }
    conflicts.retain(|conflict| !conflict.paths.is_empty());
    conflicts
}

impl Conflict {
    /// The gravest harm, and the path that does it. There is none in another copy of the same series,
    /// or in a list's entry that leads nowhere.
    pub fn harm(&self, toolkit: &Toolkit) -> Option<(Harm, &Path)> {
        let series = toolkit.release().series();
        let of_path = |path: &Path| {
            if self.variable == LOADER_PATH && holds_stubs(path) {
                return Some(Harm::Stubs);
            }
            if !path.exists() {
                return (self.role != Role::List).then_some(Harm::Missing);
            }
            match release_around(path).filter(|release| *release != series) {
                Some(other) if self.variable == LOADER_PATH && other.major() != series.major() => {
                    Some(Harm::OtherMajorRelease(other))
                }
                Some(other) => Some(Harm::OtherRelease(other)),
                None => {
                    let is_top =
                        release_of_folder(path).is_some() || path.join("bin/nvcc").exists();
                    // Some crates take the folder of the libraries in this one.
                    let needs_top = self.role == Role::Root && self.variable != "CUDA_LIBRARY_PATH";
                    (needs_top && !is_top).then_some(Harm::NotTopFolder)
                }
            }
        };
        // Which nvcc PATH leads to is a question of its order.
        let paths = self.paths.iter().filter(|_| self.variable != "PATH");
        let harms = paths.filter_map(|path| Some((of_path(path)?, path.as_path())));
        harms.min_by_key(|(harm, _)| matches!(harm, Harm::OtherMajorRelease(_)))
    }

    pub fn is_list(&self) -> bool {
        self.role == Role::List
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths = crate::model::text::listed(self.paths.iter().map(|path| path.display()));
        write!(f, "{paths} out of {}", self.variable)
    }
}
