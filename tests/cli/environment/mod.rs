//! What `cuda-env` and the hook compute. Real shells and build tools are in the real suite.

mod builds;
mod commands;
#[cfg(target_os = "linux")]
mod properties;
mod python;
#[cfg(target_os = "linux")]
mod variables;

use std::path::{Path, PathBuf};

use testkit::Sandbox;

/// Makes the changes that a `cuda-env` command line reports.
fn apply(sandbox: &mut Sandbox, line: &str) {
    for (name, value) in sandbox.ok(&format!("{line} --json")).json().as_object().unwrap() {
        match value.as_str() {
            Some(value) => sandbox.set(name, value),
            None => drop(sandbox.variables.remove(name)),
        }
    }
}

/// A toolkit as NVIDIA's installer leaves it, in a folder of the sandbox.
pub fn classic_toolkit(sandbox: &Sandbox, folder: &str, release: &str) -> PathBuf {
    let root = sandbox.root().join(folder);
    let header = testkit::release::runtime_header(release);
    testkit::write(&root.join("include/cuda_runtime_api.h"), header);
    testkit::write(&root.join("version.txt"), format!("CUDA Version {release}\n"));
    testkit::write(&root.join("lib64/stubs/libcuda.so"), "stub");
    sandbox.add_program(&root.join("bin").join(testkit::exe("nvcc")));
    root
}

fn value<'a>(sandbox: &'a Sandbox, name: &str) -> Option<&'a Path> {
    sandbox.variables.get(name).map(Path::new)
}

fn entries(sandbox: &Sandbox, name: &str) -> Vec<PathBuf> {
    value(sandbox, name).into_iter().flat_map(std::env::split_paths).collect()
}
