//! Against mock libraries. An NVML that answers "not loaded" keeps this machine's own out of it.

use testkit::Sandbox;

use crate::support::has;

const NOT_LOADED: &str = "9";

fn with_mock_nvml() -> Option<Sandbox> {
    let mut sandbox = has(&["gcc"]).then(Sandbox::new)?;
    compile(&sandbox, include_str!("mock_nvml.c"), "libnvidia-ml.so.1");
    sandbox.set("LD_LIBRARY_PATH", sandbox.work.clone());
    Some(sandbox)
}

fn compile(sandbox: &Sandbox, source: &str, library: &str) {
    let mut gcc = std::process::Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "-o"]).arg(sandbox.work.join(library));
    testkit::Ran::of(gcc.arg(sandbox.write("mock.c", source))).ok();
}

#[test]
fn auto_takes_the_newest_release_that_driver_and_gpu_support() {
    let Some(mut sandbox) = with_mock_nvml() else { return };
    for (nvml, series) in [
        ("0 580.178.04 13000 9 0", "13.0"),
        ("0 580.178.04 13000 6 1", "12.9"),
        ("0 535.104.05 12020 8 6", "12.2"),
        // With the forward-compatibility package, the driver's number understates what it runs.
        ("0 535.104.05 12040 8 6", "12.4"),
        ("0 470.256.02 11040 3 0", "10.2"),
    ] {
        sandbox.set("MOCK_NVML", nvml);
        sandbox.ok("cudaup pin auto").says(&format!("Chose CUDA {series}")).says("Mock GPU");
    }
}

#[test]
fn install_and_doctor_hold_the_toolkit_against_driver_and_gpu() {
    let Some(mut sandbox) = with_mock_nvml() else { return };
    sandbox.publish("13.0.3");
    sandbox.set("MOCK_NVML", "0 535.104.05 12020 8 6");
    sandbox
        .ok("cudaup install 13.0")
        .says("warning: driver 535.104.05 cannot run what CUDA 13.0 builds");
    let doctor = "cudaup doctor --no-compile";
    sandbox
        .run(doctor)
        .exits(1)
        .prints("Mock GPU (sm_86)")
        .prints("[driver-too-old]")
        .prints("cudaup pin 12.2");
    sandbox
        .write("log", "CUDA error: the provided PTX was compiled with an unsupported toolchain.");
    sandbox.ok("cudaup explain log").prints("cudaup pin 12.2");

    sandbox.set("MOCK_NVML", "0 580.178.04 13000 6 1");
    sandbox.run(doctor).exits(1).prints("[arch-unsupported]").prints("cudaup pin 12.9");
    sandbox.set("MOCK_NVML", "18");
    sandbox.run(doctor).exits(1).prints("[driver-unusable]").prints("reboot");
    sandbox.set("MOCK_NVML", "0 580.178.04 13000 9 0");
    sandbox.ok(doctor).prints("driver 580.178.04, for CUDA 13.0 and earlier");
}

#[test]
fn without_nvml_libcuda_is_asked_and_then_nvidia_smi() {
    let Some(mut sandbox) = with_mock_nvml() else { return };
    sandbox.set("MOCK_NVML", NOT_LOADED);
    compile(&sandbox, include_str!("mock_libcuda.c"), "libcuda.so.1");
    sandbox.ok("cudaup pin auto").says("Chose CUDA 12.2").says("Plain GPU 0 (sm_86)");

    compile(&sandbox, "int cuInit(unsigned flags) { return 34; }", "libcuda.so.1");
    let smi = "#include <stdio.h>\nint main() { puts(\"550.54.14, 8.9, Listed GPU\"); }";
    let mut gcc = std::process::Command::new("gcc");
    testkit::Ran::of(
        gcc.arg(sandbox.write("smi.c", smi)).arg("-o").arg(sandbox.tools.join("nvidia-smi")),
    )
    .ok();
    sandbox.ok("cudaup pin auto").says("Chose CUDA 12.4").says("Listed GPU (sm_89)");
}
