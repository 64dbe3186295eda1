use std::path::Path;

use testkit::Sandbox;

use super::{add_torch, fix_of};
use crate::environment::classic_toolkit;
use crate::with_installed;

/// Each finding as `severity cause: commands`, less those that depend on this machine's GPU or MSVC.
#[track_caller]
fn findings(sandbox: &Sandbox) -> Vec<String> {
    let ran = sandbox.run("cudaup doctor --no-compile --json");
    let report = ran.json();
    let findings = report["findings"].as_array().unwrap();
    ran.exits(findings.iter().any(|finding| finding["severity"] == "problem").into());
    let lines = findings.iter().map(|finding| {
        let text = |key: &str| finding[key].as_str().unwrap();
        format!("{} {}: {}", text("severity"), text("cause"), fix_of(finding))
    });
    let is_of_machine = |line: &String| {
        line.contains("driver-too-old") || (cfg!(windows) && line.contains("no-host-compiler"))
    };
    lines.filter(|line| !is_of_machine(line)).collect()
}

#[track_caller]
fn assert_finds(sandbox: &Sandbox, start: &str) {
    let findings = findings(sandbox);
    assert!(matches!(&findings[..], [only] if only.starts_with(start)), "{findings:?}");
}

fn put_first(sandbox: &mut Sandbox, folder: &Path) {
    let rest = std::env::split_paths(&sandbox.variables["PATH"]);
    sandbox.set("PATH", std::env::join_paths([folder.to_owned()].into_iter().chain(rest)).unwrap());
}

#[test]
fn a_sound_setup_has_no_finding_and_the_report_holds_no_credential() {
    let mut sandbox = with_installed(&["12.9.2"]);
    assert_eq!(findings(&sandbox), [""; 0]);
    sandbox.set("CUDAUP_MIRROR", "http://me:hunter2@127.0.0.1:1/");
    sandbox.set("CUDA_HOME", "http://me:hunter2@127.0.0.1:1/");
    let ran = sandbox.run("cudaup doctor").prints("12.9.2 (the default)").prints("[bad-env]");
    assert!(!ran.to_string().contains("hunter2"), "{ran}");
}

#[test]
fn a_selection_that_cannot_be_used_is_a_finding() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.write(".cuda-version", "12.4\n");
    assert_finds(&sandbox, "problem not-installed: cudaup install");
    sandbox.write(".cuda-version", "12.9\ncolour = red\n");
    assert_finds(&sandbox, "problem bad-selection");
    sandbox.run("cudaup doctor").exits(1).prints(".cuda-version:2");
}

#[test]
fn settings_that_cannot_be_read_are_a_finding_of_doctor_and_explain() {
    let sandbox = with_installed(&["12.9.2"]);
    testkit::write(&sandbox.home.join("settings.toml"), "colour = 'red'\n");
    assert_finds(&sandbox, "problem bad-settings");
    sandbox
        .run("cudaup doctor")
        .prints("settings.toml")
        .prints("`colour`")
        .prints("correct that line");
    sandbox.write("log", "a.cu:1:10: fatal error: cusparse.h: No such file or directory\n");
    let found = &sandbox.ok("cudaup explain --json log").json()["findings"];
    assert_eq!([&found[0]["cause"], &found[1]["cause"]], ["bad-settings", "missing-header"]);
}

#[cfg(unix)]
#[test]
fn a_shim_is_known_by_what_it_is_and_not_by_its_folder() {
    let mut sandbox = with_installed(&["12.9.2"]);
    // As in Cargo's folder, where a user may also keep a real nvcc.
    let nvcc = sandbox.write("cargo/cudaup-shim", "shim").with_file_name("nvcc");
    sandbox.add_program(&nvcc);
    put_first(&mut sandbox, nvcc.parent().unwrap());
    assert_finds(&sandbox, "problem shadowed-shim");
    sandbox.ok("cudaup show").says("hides the shim");

    std::fs::remove_file(&nvcc).unwrap();
    std::os::unix::fs::symlink(sandbox.home.join("bin/nvcc"), &nvcc).unwrap();
    assert_eq!(findings(&sandbox), [""; 0]);
    let own = sandbox.prefix("12.9").join("bin");
    put_first(&mut sandbox, &own);
    assert_eq!(sandbox.ok("cudaup show").stderr, "");
}

#[cfg(unix)]
#[test]
fn an_nvcc_that_cmake_would_prefer_to_the_shim_is_found() {
    let mut sandbox = with_installed(&["12.9.2"]);
    sandbox.add_program(&sandbox.tools.join("nvcc"));
    assert_finds(&sandbox, "warning shadowed-shim: export CUDACXX=");
    sandbox.write("CMakeLists.txt", "");
    assert_finds(&sandbox, "problem shadowed-shim: export CUDACXX=");
    sandbox.set("CUDACXX", "nvcc");
    assert_eq!(findings(&sandbox), [""; 0]);
}

#[test]
fn a_visual_studio_folder_that_got_no_toolset_is_found() {
    let sandbox = with_installed(&["12.9.2"]);
    let cache = [
        "CMAKE_GENERATOR:INTERNAL=Visual Studio 17 2022",
        "CMAKE_GENERATOR_TOOLSET:INTERNAL=host=x64",
        "CMAKE_CACHE_MAJOR_VERSION:INTERNAL=3",
        "CMAKE_CACHE_MINOR_VERSION:INTERNAL=31",
        "CMAKE_CACHE_PATCH_VERSION:INTERNAL=6",
    ];
    sandbox.write("build/CMakeCache.txt", cache.join("\r\n"));
    assert_eq!(findings(&sandbox), [""; 0]);
    let facts = "set(CMAKE_CUDA_COMPILER_VERSION \"13.0.88\")\r\n";
    sandbox.write("build/CMakeFiles/3.31.6-msvc6/CMakeCUDACompiler.cmake", facts);
    assert_finds(&sandbox, "problem stale-cmake-cache");
    sandbox.run("cudaup doctor --no-compile").prints("CUDA 13.0").prints("cuda-env cmake");
}

#[cfg(unix)]
#[test]
fn the_host_compiler_that_nvcc_would_take_is_the_one_examined() {
    let mut sandbox = with_installed(&["12.1.1"]);
    sandbox.add_compiler("-14", "14.2.0");
    sandbox.set("CUDAHOSTCXX", "g++");
    sandbox.set("NVCC_CCBIN", "g++-14");
    assert_finds(&sandbox, "problem host-compiler-too-new: unset NVCC_CCBIN");
}

#[test]
fn another_nvcc_is_offered_for_adoption_or_reported_as_hiding_the_shim() {
    let mut sandbox = Sandbox::new();
    let other = classic_toolkit(&sandbox, "work/other", "12.8");
    put_first(&mut sandbox, &other.join("bin"));
    assert_finds(&sandbox, "warning unmanaged-toolkit: cudaup link local-12.8 ");
    sandbox.ok("cudaup link local-12.8 other");
    sandbox.ok("cudaup pin local-12.8");
    assert_eq!(findings(&sandbox), [""; 0]);

    sandbox.publish("12.9.2");
    sandbox.ok("cudaup install 12.9");
    sandbox.ok("cudaup pin 12.9");
    assert_finds(&sandbox, "problem shadowed-shim");
}

#[test]
fn variables_that_lead_elsewhere_are_found() {
    let mut sandbox = with_installed(&["12.9.2"]);
    let other = classic_toolkit(&sandbox, "work/other", "12.8");
    for (name, value, finding) in [
        ("CUDA_HOME", other.join("gone"), "problem bad-env"),
        ("CUDA_HOME", sandbox.prefix("12.9").join("bin"), "problem bad-env"),
        ("CUDA_PATH", other.clone(), "problem mixed-toolkits"),
        ("NVCC_CCBIN", other.join("gone"), "problem bad-env"),
        ("CPATH", other.join("include"), "problem mixed-toolkits"),
    ] {
        sandbox.set(name, value);
        assert_finds(&sandbox, finding);
        sandbox.variables.remove(name);
    }
}

#[cfg(unix)]
#[test]
fn stubs_belong_on_the_linkers_path_only() {
    let mut sandbox = with_installed(&["12.9.2"]);
    let stubs = sandbox.prefix("12.9").join("lib64/stubs");
    sandbox.set("LIBRARY_PATH", &stubs);
    assert_eq!(findings(&sandbox), [""; 0]);
    for folder in [stubs.with_file_name("link"), stubs] {
        sandbox.set("LD_LIBRARY_PATH", format!("{}:/my libraries", folder.display()));
        assert_finds(&sandbox, "problem driver-unusable: export LD_LIBRARY_PATH='/my libraries'");
    }
}

#[test]
fn a_file_that_a_power_cut_emptied_is_found_and_repaired() {
    let sandbox = with_installed(&["12.9.2"]);
    let header = sandbox.prefix("12.9").join("include/cusparse.h");
    cudaup::files::remove_file(&header).unwrap();
    std::fs::write(&header, "").unwrap();
    assert_finds(&sandbox, "problem damaged-toolkit: cudaup verify 12.9.2 --repair");
    sandbox.ok("cudaup verify 12.9.2 --repair");
    assert_eq!(findings(&sandbox), [""; 0]);
}

#[test]
fn the_framework_and_the_pins_architectures_are_held_against_the_toolkit() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.add_compiler("", "11.4.0");
    add_torch(&sandbox, ".venv", "'11.8'");
    assert_finds(
        &sandbox,
        "problem framework-mismatch: cudaup pin 11.8 --profile default; cudaup install",
    );
    add_torch(&sandbox, ".venv", "'12.8'");
    assert_finds(&sandbox, "warning framework-mismatch");
    add_torch(&sandbox, ".venv", "'12.9'");
    sandbox.write(".cuda-version", "12.9\narch = 3.5\n");
    sandbox
        .run("cudaup doctor --no-compile")
        .prints("PyTorch 2.6.0 needs CUDA 12, but architecture 3.5");
    std::fs::remove_dir_all(sandbox.work.join(".venv")).unwrap();
    assert_finds(&sandbox, "problem arch-unsupported: cudaup pin 11.8");
}

#[test]
fn build_files_that_name_another_toolkit_are_found() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.write("Makefile", "# /usr/local/cuda-9.0\nCUDA_HOME ?= /usr/local/cuda-9.0\n");
    let cache = |prefix: &Path| {
        let nvcc = prefix.join("bin").join(testkit::exe("nvcc"));
        sandbox.write(
            "build/CMakeCache.txt",
            format!("CMAKE_CUDA_COMPILER:FILEPATH={}\n", nvcc.display()),
        );
    };
    cache(&classic_toolkit(&sandbox, "work/other", "12.8"));
    assert_finds(&sandbox, "problem stale-cmake-cache");
    cache(&sandbox.prefix("12.9"));
    assert_eq!(findings(&sandbox), [""; 0]);
    let clang = sandbox.write("other/bin/clang++", "");
    sandbox.write(
        "build/CMakeCache.txt",
        format!("CMAKE_CUDA_COMPILER:STRING={};-O2", clang.display()),
    );
    assert_eq!(findings(&sandbox), [""; 0]);
    sandbox.write("Makefile", "NVCC = /usr/local/cuda-9.0/bin/nvcc\n");
    assert_finds(&sandbox, "warning hard-coded-path");
}
