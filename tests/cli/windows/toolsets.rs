//! The choice of MSVC, and what nvcc, CMake and the IDE are told.

use testkit::release::{Artifact, library, nvidia_archive, runtime_header};
use testkit::sandbox::fake_tool;
use testkit::{Files, Sandbox, installer};

use super::{MSBUILD_FOLDER, arguments, msbuild_files, studio};
use crate::{text_of, with_installed};

/// Offers a release as one installer, in the layout of 9.1 to 10.2.
pub fn publish_installer(sandbox: &Sandbox, release: &str) {
    let series = release.rsplit_once('.').unwrap().0;
    let compiler = Files::new()
        .program("bin/nvcc.exe", fake_tool())
        .file("include/cuda_runtime_api.h", runtime_header(release))
        .under("nvcc");
    let files = compiler
        .and(library("cudart", release).under("cudart"))
        .and(library("cublas", release).under("cublas"))
        .and(msbuild_files(series).under("CUDAVisualStudioIntegration/extras"));
    let holds = "nvcc crt nvvm cccl cudart driver-stub cublas msbuild";
    let path = format!("cuda_{release}_win10.exe");
    sandbox.publish_artifacts(
        release,
        &[Artifact::new(holds, "nvidia", &path, installer::exe(&files))],
    );
}

#[test]
fn cuda_9_1_takes_msvc_14_11_and_cmake_is_handed_both() {
    let mut sandbox = Sandbox::new();
    let studio = studio::install(&mut sandbox, "15.9.28307.1", &["14.11.25503", "14.16.27023"]);
    sandbox.add_program(&sandbox.tools.join("cmake.exe"));
    publish_installer(&sandbox, "9.1.85");
    sandbox.ok("cudaup install 9.1");
    let prefix = sandbox.prefix("9.1");
    assert!(prefix.join(MSBUILD_FOLDER).join("CUDA 9.1.props").is_file());
    assert!(!prefix.join("nvcc").exists());

    let toolset = format!("v141,version=14.11,cuda={}", prefix.display()).replace('\\', "/");
    assert_eq!(arguments(&sandbox.ok("cuda-env cmake ..").json()), ["..", "-T", &toolset]);
    assert_eq!(arguments(&sandbox.ok("cuda-env cmake -G Ninja").json()), ["-G", "Ninja"]);

    // The prefix's own nvcc is what PyTorch and CMake call.
    let compilers = studio::compilers(&studio, "14.11.25503");
    for nvcc in ["nvcc".into(), prefix.join(r"bin\nvcc.exe")] {
        let report = testkit::Ran::of(sandbox.command(nvcc).arg("a.cu")).ok().json();
        assert_eq!(arguments(&report), ["-ccbin", compilers.to_str().unwrap(), "a.cu"]);
        assert_eq!(report["variables"]["VCVARS_USER_VERSION"], "14.11.25503");
    }
    assert_eq!(arguments(&sandbox.ok("nvcc -ccbin=mine a.cu").json()), ["-ccbin=mine", "a.cu"]);
    assert_eq!(text_of(sandbox.tools.join("vswhere.log")).lines().count(), 1);
}

#[test]
fn cuda_10_1_with_cudnn_has_its_header_import_library_and_dll() {
    let sandbox = Sandbox::new();
    publish_installer(&sandbox, "10.1.243");
    let files = ["include/cudnn.h", "lib/x64/cudnn.lib", "bin/cudnn64_7.dll"];
    let zip =
        files.iter().fold(Files::new(), |zip, path| zip.file(path, *path)).under("cuda").zip();
    let cudnn = Artifact::new("cudnn", "nvidia", "cudnn-10.1-windows10-x64-v7.6.5.32.zip", zip);
    sandbox.publish_addon("cudnn", &[("7.6.5", "10.1", cudnn)]);
    sandbox.ok("cudaup install 10.1 -c cudnn");
    let prefix = sandbox.prefix("10.1");
    for path in files {
        assert_eq!(text_of(prefix.join(path)), path);
    }
}

#[test]
fn the_component_to_add_is_named_and_counts_once_it_is_there() {
    let mut sandbox = with_installed(&["11.8.0"]);
    let studio = studio::install(&mut sandbox, "17.14.1.1", &["14.44.35207"]);
    sandbox.add_program(&sandbox.tools.join("cmake.exe"));
    for line in ["nvcc a.cu", "cuda-env cmake .", "cudaup ide"] {
        sandbox.run(line).fails("has 14.44").says("Component.VC.14.38.17.8.x86.x64");
    }
    sandbox.write("log", sandbox.run("nvcc a.cu").stderr);
    sandbox.ok("cudaup explain log").prints("[no-host-compiler]");
    sandbox.ok("nvcc --version");
    studio::add_toolset(&studio, "14.38.33130");
    sandbox.ok("nvcc a.cu").prints("14.38.33130");
}

#[test]
fn the_installed_header_overrules_the_table() {
    let mut sandbox = Sandbox::new();
    studio::install(&mut sandbox, "17.14.1.1", &["14.38.33130", "14.44.35207"]);
    let nvcc = Files::new()
        .program("bin/nvcc.exe", fake_tool())
        .file("include/crt/host_config.h", "#if _MSC_VER < 1910 || _MSC_VER >= 1940\r\n");
    sandbox.publish_artifacts("12.4.1", &[nvidia_archive("nvcc crt", "12.4.1", nvcc)]);
    sandbox.ok("cudaup install 12.4");
    assert!(arguments(&sandbox.ok("nvcc a.cu").json())[1].contains("14.38.33130"));
}

#[test]
fn ide_adds_to_the_projects_files_or_writes_nothing() {
    let mut sandbox = with_installed(&["12.4.1"]);
    studio::install(&mut sandbox, "17.14.1.1", &["14.44.35207"]);
    sandbox.write(".cuda-version", "12.4\n");
    let props = sandbox.write("cudaup.props", "<Project><Mine /></Project>");
    let presets = sandbox.write("CMakeUserPresets.json", "{ broken");
    sandbox.run("cudaup ide").fails("nothing was written");
    assert_eq!(
        (&*text_of(&props), &*text_of(&presets)),
        ("<Project><Mine /></Project>", "{ broken")
    );

    sandbox.write(
        "CMakeUserPresets.json",
        r#"{ "version": 4, "configurePresets": [{ "name": "mine" }] }"#,
    );
    sandbox.run_in("src", "cudaup ide").ok();
    let (prefix, file) =
        (sandbox.prefix(""), text_of(presets).parse::<serde_json::Value>().unwrap());
    assert_eq!(file["configurePresets"][0]["name"], "mine");
    assert_eq!(
        file["configurePresets"][1]["toolset"],
        format!("v143,version=14.44,cuda={}", prefix.display()).replace('\\', "/")
    );
    let props = text_of(props);
    assert!(
        props.contains("<Mine />") && props.contains(&format!(r"PATH={}\bin;", prefix.display())),
        "{props}"
    );
}
