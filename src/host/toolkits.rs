//! Toolkits that were installed by other means, and which paths belong to a toolkit.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::files;
use crate::model::Version;
use crate::toolkit::{LINK_FOLDER, RUNTIME_HEADER, prefix_in_a_home, release_of_folder};

/// The toolkits in the places that NVIDIA's installers and distributions use, by their real paths.
pub fn found(env: &Env) -> Vec<(Version, PathBuf)> {
    let folders_in = |parent: &Path, start: &str| {
        let entries = files::entries(parent).unwrap_or_default();
        entries
            .into_iter()
            .filter(|(name, _)| name.starts_with(start))
            .map(|(_, path)| path)
            .collect::<Vec<_>>()
    };
    let folders = match env.path("ProgramFiles").filter(|_| cfg!(windows)) {
        Some(programs) => {
            folders_in(&programs.join("NVIDIA GPU Computing Toolkit").join("CUDA"), "v")
        }
        None => {
            [folders_in(Path::new("/usr/local"), "cuda"), folders_in(Path::new("/opt"), "cuda")]
                .concat()
        }
    };
    let mut toolkits: Vec<_> = folders
        .iter()
        .filter_map(|folder| Some((release_of_folder(folder)?, dunce::canonicalize(folder).ok()?)))
        .collect();
    toolkits.sort();
    toolkits.dedup();
    toolkits
}

/// The toolkit that `path` is a folder of, if it holds nothing else that a user may need. So there is
/// none for /usr/bin or a conda environment's `lib`, though either may hold a toolkit's files.
pub fn root_of(path: &Path) -> Option<&Path> {
    if !path.is_absolute() {
        return None;
    }
    if let Some(prefix) = prefix_in_a_home(path) {
        return Some(prefix);
    }
    // conda's packages keep the toolkit's headers and libraries apart, in `targets`.
    let is_target = |folder: &Path| {
        name_of(folder).ends_with("-linux")
            && folder.parent().is_some_and(|parent| parent.ends_with("targets"))
            && has_headers(folder)
    };
    let mut root = path;
    while let Some(parent) = root.parent().filter(|_| is_inner_name(name_of(root))) {
        if is_target(root) {
            return parent.parent();
        }
        root = parent;
    }
    (is_usual_place(root) || holds_only_a_toolkit(root)).then_some(root)
}

/// Whether a folder has link stubs, which the loader would take for the real libraries.
pub fn holds_stubs(folder: &Path) -> bool {
    (folder.ends_with("stubs") || folder.ends_with(LINK_FOLDER))
        && (root_of(folder).is_some()
            || ["libcuda.so", "libcuda.so.1"].iter().any(|stub| folder.join(stub).exists()))
}

/// Containers sometimes keep the driver inside their toolkit. A prefix's `compat` does not count.
pub fn holds_driver(folder: &Path) -> bool {
    prefix_in_a_home(folder).is_none() && folder.join("libcuda.so.1").exists()
}

fn is_inner_name(name: &str) -> bool {
    const INNER: &[&str] = &[
        "bin",
        "nvcc",
        "nvcc.exe",
        "include",
        "cccl",
        "lib",
        "lib64",
        "stubs",
        "link",
        "pkgconfig",
        "cmake",
        "targets",
        "nvvm",
        "extras",
        "CUPTI",
        "libnvvp",
        "x64",
        "x86_64",
    ];
    INNER.contains(&name)
        || name
            .strip_suffix("-linux")
            .is_some_and(|processor| matches!(processor, "x86_64" | "sbsa" | "aarch64" | "ppc64le"))
}

/// By name alone: a start-up file often outlives the toolkit that it names.
fn is_usual_place(root: &Path) -> bool {
    let Some(parent) = root.parent() else { return false };
    let is_numbered = |rest: &str| rest.trim_start_matches('-').parse::<Version>().is_ok();
    if parent.ends_with("NVIDIA GPU Computing Toolkit/CUDA") {
        return name_of(root).strip_prefix('v').is_some_and(is_numbered);
    }
    ["/usr/local", "/opt", "/usr/lib"].map(Path::new).contains(&parent)
        && name_of(root)
            .strip_prefix("cuda")
            .is_some_and(|rest| rest.is_empty() || is_numbered(rest))
        && !is_shared(root)
}

fn holds_only_a_toolkit(root: &Path) -> bool {
    has_headers(root)
        && ["nvvm", "version.json", "version.txt"].iter().any(|name| root.join(name).exists())
        && !is_shared(root)
}

fn has_headers(root: &Path) -> bool {
    root.join("include").join(RUNTIME_HEADER).exists()
}

fn is_shared(root: &Path) -> bool {
    const SIGNS: &[&str] = &["conda-meta", "pyvenv.cfg", "bin/python3", "bin/gcc", ".profile"];
    ["/", "/usr", "/usr/local"].map(Path::new).contains(&root)
        || root.ends_with(".local")
        || root.iter().any(|part| part == "site-packages" || part == "dist-packages")
        || SIGNS.iter().any(|sign| root.join(sign).exists())
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
