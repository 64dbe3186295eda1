use super::Case;
use crate::environment::python::{TORCH_FOR_13, with_torch};
use crate::support::{sandbox, tools};

const IS_12_8: &str = "--version | grep 'release 12.8'";

#[test]
fn doctor_compiles_a_kernel_and_its_cures_work() {
    let Some(mut sandbox) = sandbox(&["12.4; profile = build", "12.8; profile = build"]) else {
        return;
    };
    sandbox.extend_path([tools(&["cmake=3.18"])]);
    sandbox.ok("cudaup install 12.4 --profile minimal");
    let case = |name, setup| Case::new(&sandbox, name, "12.8; profile = minimal", setup);
    let nvcc = format!("nvcc {IS_12_8}");
    case("absent", "").is_doctored(&nvcc, "not-installed");
    case("sound", "").run("cudaup doctor").ok().prints("compiles");
    case("flags", "export NVCC_APPEND_FLAGS=--no-such-option")
        .run("cudaup doctor")
        .exits(1)
        .prints("[kernel-failed]");
    case("hidden", r#"export PATH="$(cudaup prefix 12.4)/bin:$PATH""#)
        .is_doctored(&nvcc, "shadowed-shim");
    case("stale", r#"export CUDA_HOME="$(cudaup prefix 12.4)""#)
        .is_doctored(&format!("$CUDA_HOME/bin/nvcc {IS_12_8}"), "mixed-toolkits");
    let written = case("written", "")
        .with("Makefile", &format!("all:\n\t/usr/local/cuda/bin/nvcc {IS_12_8}\n"));
    let report = written.run("cudaup doctor --no-compile --json").json();
    assert_eq!(report["findings"][0]["cause"], "hard-coded-path");
    written.run(&super::commands(&report["findings"][0])).ok();

    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(a CUDA)\n\
        if(NOT CMAKE_CUDA_COMPILER_VERSION MATCHES ^12.8)\nmessage(FATAL_ERROR old)\nendif()\n";
    let cached = case("cached", "").with("CMakeLists.txt", lists);
    cached.run("cuda-env +12.4 cmake -B build").exits(1);
    cached.is_doctored("cuda-env cmake --build build", "stale-cmake-cache");
    // Here the cache names only the shim.
    let shimmed = case("shimmed", "").with("CMakeLists.txt", lists);
    shimmed.run("CUDAUP_TOOLKIT=12.4 cmake -B build").exits(1);
    shimmed.run("cudaup doctor --no-compile").exits(1).prints("configured for CUDA 12.4");

    let adopted = Case::new(&sandbox, "adopted", "mine", "");
    adopted
        .run(r#"cudaup link mine "$(cudaup prefix 12.4)"; cudaup doctor"#)
        .ok()
        .prints("compiles");
}

#[test]
fn the_release_of_pytorch_is_taken() {
    let Some(mut sandbox) = sandbox(&["12.8; profile = build", "13.2; profile = build"]) else {
        return;
    };
    let Some(environment) = with_torch(TORCH_FOR_13) else { return };
    sandbox.ok("cudaup install 12.8 --profile minimal");
    sandbox.ok("cudaup install 13.2 --profile build");
    // These stand in for the wheels that were left out, in a folder that is no toolkit's.
    let libraries = sandbox.root().join("libraries");
    std::os::unix::fs::symlink(sandbox.prefix("13.2").join("lib64"), &libraries).unwrap();
    sandbox.set("LD_LIBRARY_PATH", libraries);
    sandbox.set("VIRTUAL_ENV", environment);
    let setup = "from setuptools import setup\n\
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension\n\
        setup(ext_modules=[CUDAExtension('a', ['a.cu'])], cmdclass={'build_ext': BuildExtension})\n";
    let build = r#"cuda-env "$VIRTUAL_ENV/bin/python" setup.py build_ext"#;
    Case::new(&sandbox, "extension", "12.8; profile = minimal; arch = 8.0", "")
        .with("setup.py", setup)
        .with("a.cu", "__global__ void kernel() {}\n")
        .is_explained(build, "framework-mismatch");
}
