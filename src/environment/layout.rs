//! Which of a toolkit's folders go on which search path.

use std::path::{Path, PathBuf};

use super::LOADER_PATH;
use crate::home::Toolkit;
use crate::home::toolkit::LINK_FOLDER;
use crate::model::Platform;

/// The entries in the order in which they lead each path.
pub(super) fn search_paths(toolkit: &Toolkit) -> Vec<(&'static str, PathBuf)> {
    let prefix = &toolkit.prefix;
    // Every tool searches a distribution's folders already. In front, /usr/bin would hide a virtual
    // environment, and /usr/include would break the C++ library's `#include_next`.
    if prefix == Path::new("/usr") {
        return Vec::new();
    }
    let mut entries = vec![("PATH", prefix.join("bin"))];
    if cfg!(windows) {
        return entries;
    }
    let (include, libraries) = if toolkit.link.is_some() {
        let (include, libraries) = adopted_folders(prefix);
        entries.extend([libraries.clone(), libraries.join("stubs")].map(|it| ("LIBRARY_PATH", it)));
        (include, libraries)
    } else {
        entries.push(("LIBRARY_PATH", prefix.join(LINK_FOLDER)));
        (prefix.join("include"), prefix.join("lib64"))
    };
    // From CUDA 13 on, Thrust and CUB lie in `cccl`, which only nvcc searches unasked.
    let optional =
        [("CPATH", include.join("cccl")), ("PKG_CONFIG_PATH", libraries.join("pkgconfig"))];
    entries.extend([("CPATH", include), (LOADER_PATH, libraries)]);
    entries.extend(optional.into_iter().filter(|(_, folder)| folder.is_dir()));
    entries
}

/// `targets` comes before `lib`, which in a conda environment also holds a C++ library of its own.
fn adopted_folders(prefix: &Path) -> (PathBuf, PathBuf) {
    let target = prefix.join("targets").join(Platform::host().target_folder());
    let include = [prefix.join("include"), target.join("include")]
        .into_iter()
        .find(|folder| folder.join("cuda_runtime_api.h").is_file());
    let libraries = [prefix.join("lib64"), target.join("lib")].into_iter().find(|it| it.is_dir());
    (
        include.unwrap_or_else(|| prefix.join("include")),
        libraries.unwrap_or_else(|| prefix.join("lib")),
    )
}
