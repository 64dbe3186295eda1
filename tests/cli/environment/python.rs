//! `init`, `venv`, `pip install` and architectures. Real Pythons are in the real suite.

use testkit::Sandbox;

use crate::diagnose::{add_package_file, add_torch};
use crate::{text_of, with_installed};

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.add_compiler("", "11.4.0");
    sandbox.publish("12.4.1");
    add_torch(&sandbox, ".venv", "'12.4'");
    sandbox.write(".venv/pyvenv.cfg", "");
    sandbox.write("setup.py", "");
    sandbox
}

fn pin(sandbox: &Sandbox) -> String {
    text_of(sandbox.work.join(".cuda-version"))
}

fn is_trusted(sandbox: &Sandbox) -> bool {
    !sandbox.ok("cuda-env --json").json()["CUDAUP_FRAMEWORK"].is_null()
}

#[test]
fn init_writes_its_choices_installs_and_binds() {
    let sandbox = project();
    sandbox.run("cudaup init").fails("--arch");
    assert!(!sandbox.work.join(".cuda-version").exists());
    sandbox
        .ok("cudaup init --arch 8.0+PTX")
        .says("build profile")
        .says("Next: `cudaup pip install .`");
    assert_eq!(pin(&sandbox), "12.4\nprofile = build\narch = 8.0+PTX\n");
    assert!(is_trusted(&sandbox));
    sandbox.ok("cudaup component add cusparse").says("cudaup init -c cusparse");
    sandbox.ok("cudaup init -c cusparse");
    assert!(pin(&sandbox).ends_with("components = cusparse\n"));
    sandbox.ok("cudaup venv --remove");
    assert!(!is_trusted(&sandbox));
    assert!(testkit::files_below(&sandbox.work).iter().all(|it| !it.contains("cudaup")));
}

#[test]
fn another_tools_pin_stays_as_it_is() {
    let sandbox = project();
    sandbox.write(".cuda-version", "cu124");
    sandbox.ok("cudaup pin auto");
    sandbox.ok("cudaup init").says("build profile");
    assert_eq!(pin(&sandbox), "cu124");
    sandbox.write(".cuda-version", "cpu");
    sandbox.ok("cudaup init").says("`system`");
}

#[test]
fn a_framework_gets_the_libraries_that_no_wheel_has() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.9.2");
    add_package_file(&sandbox, ".venv", "cupy_cuda12x-13.3.0.dist-info/METADATA", "");
    add_package_file(&sandbox, ".venv", "nvidia/cusolver/lib/libcusolver.so.11", "");
    sandbox.ok("cudaup init --arch 9.0");
    assert!(
        pin(&sandbox).contains("components = cublas-runtime, cusparse-runtime\n"),
        "{}",
        pin(&sandbox)
    );
}

#[cfg(unix)]
#[test]
fn init_takes_the_gpu_and_a_gcc_that_pytorch_accepts() {
    let sandbox = project();
    sandbox.add_script("nvidia-smi", "echo 580.95.05, 12.0, RTX 5090");
    sandbox.add_compiler("", "8.5.0");
    // The gcc is not on the mirror.
    sandbox.run("cudaup init").says("PyTorch does not work with gcc 8.5.0");
    assert_eq!(pin(&sandbox), "12.4\nprofile = build\ngcc = 11\narch = 9.0+PTX\n");
}

#[cfg(unix)]
#[test]
fn an_environment_that_may_have_come_with_a_clone_is_bound_only_by_name() {
    let mut sandbox = project();
    sandbox.extend_path(["/usr/bin".into()]);
    for make_suspect in
        ["git init -q && git add -f .venv", "rm -rf .git; mv .venv real; ln -s real .venv"]
    {
        sandbox.shell(make_suspect).ok();
        sandbox.ok("cudaup init --arch 8.0").says("was not bound");
        assert!(!is_trusted(&sandbox));
        sandbox.run("cudaup venv").fails("was not bound");
        sandbox.run("cudaup pip install .").fails("neither active nor bound");
    }
    sandbox.ok("cudaup venv .venv");
    assert!(is_trusted(&sandbox));
}

#[test]
fn uvs_lines_are_shown_and_written_only_with_consent() {
    let sandbox = project();
    let before = "[project]\nname = 'mine' # kept\n";
    let file = sandbox.write("pyproject.toml", before);
    sandbox.write("setup.py", "import torch.utils.cpp_extension");
    sandbox.write(
        "uv.lock",
        "[[package]]\nname = 'torch'\n[[package]]\nname = 'mine'\nsource = { editable = '.' }",
    );
    sandbox.ok("cudaup init --arch 8.0").says("match-runtime = true");
    assert_eq!(text_of(&file), before);
    sandbox.ok("cudaup init --yes");
    assert!(
        text_of(&file).starts_with(before)
            && text_of(&file).contains("[tool.uv.extra-build-variables]")
    );
    assert!(!sandbox.ok("cudaup init").stderr.contains("uv sync"));
}

#[test]
fn architectures_reach_nvcc_and_the_packages_variables() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.write(".cuda-version", "12.9\narch = 8.6, 12.0f+PTX");
    sandbox.ok("nvcc -c k.cu").prints("code=sm_86").prints("code=compute_120f");
    let variables = sandbox.ok("cuda-env --json").json();
    let seen = ["TORCH_CUDA_ARCH_LIST", "FLASH_ATTN_CUDA_ARCHS", "FORCE_CUDA"]
        .map(|name| variables[name].clone());
    assert_eq!(seen, ["8.6;12.0+PTX", "80;120", "1"]);
    let ran = sandbox.ok("cuda-env --arch 9.0 nvcc -c k.cu -arch=sm_75");
    assert!(
        ran.json()["arguments"].to_string().contains("sm_90") && !ran.stdout.contains("sm_75"),
        "{ran}"
    );
    sandbox.run("cuda-env --arch fast make").exits(2);
}

#[test]
fn an_isolated_build_with_another_pytorch_stops() {
    let sandbox = project();
    add_package_file(&sandbox, ".venv", "torch-2.6.0.dist-info/METADATA", "");
    sandbox.ok("cudaup init --arch 8.0");
    sandbox.write("pip-build-env-x/torch-2.16.0.dist-info/METADATA", "");
    sandbox
        .run("cuda-env nvcc -c k.cu -Ipip-build-env-x/torch/include")
        .fails("torch 2.16.0")
        .says("torch 2.6.0");
}

#[test]
fn a_venv_that_sees_the_systems_packages_has_their_framework() {
    let sandbox = Sandbox::new();
    add_torch(&sandbox, "system", "'11.8'");
    add_package_file(&sandbox, ".venv", "other.py", "");
    let programs = sandbox.work.join(if cfg!(windows) { "system" } else { "system/bin" });
    for (is_seen, chosen) in [(false, "no framework"), (true, "CUDA 11.8")] {
        sandbox.write(
            ".venv/pyvenv.cfg",
            format!("home = {}\ninclude-system-site-packages = {is_seen}\n", programs.display()),
        );
        sandbox.ok("cudaup pin auto").says(chosen);
    }
}

#[test]
fn another_projects_environment_is_taken_only_by_name() {
    let mut sandbox = project();
    sandbox.ok("cudaup init --arch 8.0");
    sandbox.set("VIRTUAL_ENV", sandbox.work.join(".venv"));
    sandbox.write("second/.cuda-version", "12.4");
    sandbox.run_in("second", "cudaup init").ok().says("since it is bound to");
    sandbox.run_in("second", "cudaup venv ../.venv").ok().says("no longer bound to");
}
