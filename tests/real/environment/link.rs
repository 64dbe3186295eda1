use std::path::Path;

use testkit::Ran;

use super::{Project, wheels};
use crate::support::{has, tools};

/// Every path below `folder`, with its size, mode and times.
fn state_of(folder: &Path) -> String {
    Ran::of(std::process::Command::new("find").arg(folder).args(["-printf", "%p %s %m %T@ %C@\n"]))
        .ok()
        .stdout
}

#[test]
fn nvidias_wheels_are_adopted_unchanged_and_build() {
    let specs = [
        "--no-deps",
        "nvidia-cuda-nvcc==13.2.*",
        "nvidia-cuda-crt==13.2.*",
        "nvidia-nvvm==13.2.*",
        "nvidia-cuda-runtime==13.2.*",
        "nvidia-cuda-cccl==13.2.*",
    ];
    let Some(environment) = wheels("nvcc", &specs).filter(|_| has(&["ninja"])) else { return };
    let Some(mut project) = Project::new("13.2") else { return };
    let root = cudaup::host::python::site_packages(&environment)[0].join("nvidia/cu13");
    let before = state_of(&root);

    project.sandbox.ok(&format!("cudaup link wheels {}", root.display())).says("CUDA 13.2");
    project.sandbox.ok("cudaup pin wheels");
    project.prefix = std::fs::canonicalize(&root).unwrap();
    project.ok("nvcc kernel.cu -o kernel");
    project.check_kernel("./kernel");
    project.ok(&format!(
        "{}/cmake -GNinja -S cmake -B build -DWAY=language",
        tools(&["cmake", "meson"]).display()
    ));
    project.ok("ninja -C build");
    project.check_kernel("build/program");

    project.sandbox.ok("cudaup uninstall wheels");
    assert_eq!(state_of(&root), before);
}
