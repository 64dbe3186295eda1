//! Finds the toolkit inside a whole installer by its contents.
//!
//! Every generation wraps the same tree (`bin`, `include`, ...) in other folders: `builds/cuda-toolkit/`,
//! `builds/libcublas/`, `cuda_nvcc/nvcc/`, an inner runfile. So the wrappers' names are never relied on.

use crate::model::InnerPath;

const TOOLKIT_FOLDERS: &[&str] = &[
    "bin",
    "include",
    "lib",
    "lib64",
    "targets",
    "nvvm",
    "nvvmx",
    "extras",
    "share",
    "src",
    "pkgconfig",
    "pkg-config",
    "compute-sanitizer",
    "Sanitizer",
];
const TOOLKIT_FILES: &[&str] = &["EULA.txt"];
const MAX_WRAPPERS: usize = 3;

/// The driver, samples, manuals and IDEs, by a name in their path, in lower case.
const UNWANTED: &[&str] = &[
    "*sample*",
    "{doc,docs,jre,nvi2,nodejs,ppc,msvcrt}",
    "*{nsight,nvvp,visual_profiler,documentation,demo_suite,uninstall}*",
    "{nvidia-linux,nvidia-fs,nvidia_fs,display.,hdaudio,physx,nv3dvision,gfexperience,shadowplay,shield,update.,frameview}*",
    "*.src.tar.gz",
    "nv{backend,camera,container,moduletracker,telemetry,vad,vhci}*",
];

/// The file in a patch that says where its payload goes.
pub const PATCH_MANIFEST: &str = "payload/install_manifest";

/// The path within the toolkit, for a path within the installer.
pub fn within_toolkit(path: &str) -> Option<&str> {
    let mut rest = path;
    for _ in 0..=MAX_WRAPPERS {
        let Some((folder, inside)) = rest.split_once('/') else {
            // `include` and `lib64` may be links, which other links lead through.
            return (TOOLKIT_FILES.contains(&rest) || TOOLKIT_FOLDERS.contains(&rest))
                .then_some(rest);
        };
        // A wrapper may be named as the folder inside it is: `libnvvm/nvvm/nvvm/bin`.
        if TOOLKIT_FOLDERS.contains(&folder) && !rest.starts_with("nvvm/nvvm/") {
            return Some(rest);
        }
        rest = inside;
    }
    None
}

pub(super) fn is_worth_keeping(path: &InnerPath) -> bool {
    (path.starts_with("payload/") || within_toolkit(path).is_some()) && !is_unwanted(path)
}

/// Up to 10.0 the toolkit is a runfile inside the runfile, beside the driver's and the samples'.
pub(super) fn is_inner_runfile(path: &InnerPath) -> bool {
    fast_glob::glob_match("**/*.run", &**path)
        && within_toolkit(path).is_none()
        && !is_unwanted(path)
}

fn is_unwanted(path: &str) -> bool {
    // A header may be called anything.
    let mut names =
        path.split('/').take_while(|name| *name != "include").map(str::to_ascii_lowercase);
    names.any(|name| UNWANTED.iter().any(|pattern| fast_glob::glob_match(pattern, &name)))
}
