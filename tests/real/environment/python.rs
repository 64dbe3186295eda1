use std::path::PathBuf;

use testkit::Sandbox;

use super::{Project, wheels};
use crate::support::{self, has};

/// What importing any PyTorch and its extension builder takes.
const BUILD_TOOLS: &[&str] = &[
    "--no-deps",
    "setuptools==80.9.0",
    "typing-extensions",
    "filelock",
    "packaging",
    "wheel",
    "ninja",
];

/// With the libraries that the toolkit of `default` profile lacks.
pub const TORCH_FOR_12: &[&str] = &[
    "torch==2.8.0",
    "nvidia-cuda-cupti-cu12==12.8.90",
    "nvidia-cudnn-cu12==9.10.2.21",
    "nvidia-cufile-cu12==1.13.1.3",
    "nvidia-cusparselt-cu12==0.7.1",
    "nvidia-nccl-cu12==2.27.3",
];

pub const TORCH_FOR_13: &[&str] = &[
    "torch==2.16.0",
    "nvidia-cublas==13.4.3.11",
    "nvidia-cuda-cupti==13.2.*",
    "nvidia-cuda-nvrtc==13.2.*",
    "nvidia-cuda-runtime==13.2.*",
    "nvidia-cudnn-cu13==9.28.1.4",
    "nvidia-cufft==12.2.*",
    "nvidia-cufile==1.17.*",
    "nvidia-cusparse==12.7.*",
    "nvidia-cusparselt-cu13==0.8.1.post1",
    "nvidia-nccl-cu13==2.32.3",
    "nvidia-nvjitlink==13.2.*",
    "nvidia-nvshmem-cu13==3.8.0",
];

/// A virtual environment with one of the sets above.
pub fn with_torch(torch: &[&str]) -> Option<PathBuf> {
    wheels("torch", &[torch, BUILD_TOOLS].concat())
}

/// 12.9's libraries stand in for the largest wheels of `TORCH_FOR_12`, in a folder that is no toolkit's.
pub fn supply_libraries(sandbox: &mut Sandbox) {
    support::xtask(&["mirror", "12.9"]);
    sandbox.ok("cudaup install 12.9");
    let libraries = sandbox.root().join("libraries");
    std::os::unix::fs::symlink(sandbox.prefix("12.9").join("lib64"), &libraries).unwrap();
    sandbox.set("LD_LIBRARY_PATH", libraries);
}

#[test]
fn cmake_finds_torch_with_the_build_profile_of_wheels() {
    let Some(project) = Project::new("13.5").filter(|_| has(&["ninja"])) else { return };
    let Some(environment) = with_torch(TORCH_FOR_13) else { return };
    let torch = cudaup::host::python::site_packages(&environment)[0].join("torch");
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX CUDA)\nfind_package(Torch REQUIRED)\n\
        add_library(versions SHARED ../extension/versions.cu)\ntarget_link_libraries(versions ${TORCH_LIBRARIES})\n";
    project.sandbox.write("with-torch/CMakeLists.txt", lists);
    project
        .ok(&format!(
            "{}/cmake -GNinja -S with-torch -B build -DCMAKE_PREFIX_PATH={}",
            support::tools(&["cmake", "meson"]).display(),
            torch.display()
        ))
        .prints("CUDA detected: 13.5");
    project.ok("ninja -C build");
    project.check_linked_runtime();
}

#[test]
fn pytorch_has_a_jit_folder_for_each_toolkit() {
    let Some(mut project) = Project::new("12.8").filter(|_| has(&["ninja"])) else { return };
    let Some(environment) = with_torch(TORCH_FOR_12) else { return };
    supply_libraries(&mut project.sandbox);
    let python = environment.join("bin/python").display().to_string();

    for series in ["12.8", "12.9"] {
        project
            .ok(&format!("+{series} {python} extension/jit.py"))
            .prints(&format!("compiler {series} headers {series}"))
            .prints(&format!("/torch_extensions/cudaup-{series}."));
    }
}

#[test]
fn newer_wheels_load_under_an_older_toolkit() {
    let specs = ["--no-deps", "nvidia-cusparse-cu12==12.5.8.93", "nvidia-nvjitlink-cu12==12.8.93"];
    let Some(environment) = wheels("cusparse", &specs) else { return };
    let Some(mut sandbox) = support::sandbox(&["12.4; profile = minimal; components = nvjitlink"])
    else {
        return;
    };
    sandbox.ok("cudaup install 12.4 --profile minimal -c nvjitlink");
    let site = &cudaup::host::python::site_packages(&environment)[0];
    let library = site.join("nvidia/cusparse/lib/libcusparse.so.12");
    sandbox.write("load.py", "import ctypes, sys\nctypes.CDLL(sys.argv[1])\n");
    let load = format!("load.py {}", library.display());
    let python = environment.join("bin/python").display().to_string();

    let plain = format!("env LD_LIBRARY_PATH={}/lib64", sandbox.prefix("12.4").display());
    sandbox.run(&format!("{plain} {python} {load}")).fails("nvJitLink");
    sandbox.ok(&format!("cuda-env {python} {load}"));
    sandbox.set("VIRTUAL_ENV", &environment);
    super::put_first(&mut sandbox, &environment.join("bin"));
    sandbox.ok(&format!("cuda-env python {load}"));
}

#[test]
fn pip_reuses_a_built_wheel_only_for_the_toolkit_that_built_it() {
    let Some(project) = Project::new("12.4").filter(|_| has(&["python3"])) else { return };
    project.ok("tar czf built-1.0.tar.gz sdist");
    for (series, is_cached) in [("12.4", false), ("13.2", false), ("12.4", true)] {
        let pip = "python3 -m pip --disable-pip-version-check install --no-index --find-links . --upgrade --target site built";
        let ran = project.ok(&format!("+{series} {pip}"));
        assert_eq!(ran.stdout.contains("Using cached"), is_cached, "{ran}");
        project.ok("python3 site/built.py").prints(&format!("release {series}"));
    }
}
