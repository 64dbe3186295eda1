//! NVIDIA's and Kitware's real Windows programs, from the wheels that `.ci/windows-wheels` unpacks.

use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::release::nvidia_archive;
use testkit::{Files, Ran, Sandbox, files_below, write};

use super::toolsets::publish_installer;
use super::{MSBUILD_FOLDER, msbuild_files, studio};
use crate::environment::classic_toolkit;
use crate::text_of;

/// The folder with `cuda-X.Y`, `cmake-X.Y` and `ninja-X.Y`.
fn wheels() -> Option<PathBuf> {
    folder_in("CUDAUP_TEST_WHEELS")
}

/// CI under Wine has to provide it.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    let folder = std::env::var_os(variable);
    if folder.is_none() {
        let is_ci = std::env::var("CI").as_deref() == Ok("true");
        assert!(!is_ci || std::env::var_os("WINEPREFIX").is_none(), "run this through .ci/windows");
        testkit::say_skipped(variable);
    }
    folder.map(PathBuf::from)
}

/// Packs the wheels' files as NVIDIA's component zips. `programs` picks among the large ones.
fn publish(sandbox: &Sandbox, wheels: &Path, release: &str, programs: &[&str]) {
    let series = release.rsplit_once('.').unwrap().0;
    let root = wheels.join(format!(r"cuda-{series}\nvidia\cu13"));
    let (mut compiler, mut runtime) = (Files::new(), Files::new());
    for path in files_below(&root) {
        let bytes = || std::fs::read(root.join(&path)).unwrap();
        match path.strip_suffix(".exe") {
            Some(name) if !programs.contains(&&name["bin/".len()..]) => {}
            Some(_) => compiler = compiler.program(&path, bytes()),
            None if path.contains("crt/") || path == "bin/nvcc.profile" => {
                compiler = compiler.file(&path, bytes());
            }
            None => runtime = runtime.file(&path.replace("bin/x86_64", "bin/x64"), bytes()),
        }
    }
    let artifacts = [
        nvidia_archive("nvcc crt", release, compiler),
        nvidia_archive("cudart driver-stub", release, runtime),
        nvidia_archive("msbuild", release, msbuild_files(series)),
    ];
    sandbox.publish_artifacts(release, &artifacts);
}

pub fn cmake_folder(wheels: &Path, version: &str) -> PathBuf {
    wheels.join(format!(r"cmake-{version}\cmake\data\bin"))
}

#[test]
fn two_real_toolkits_serve_nvcc_ptxas_and_cmake() {
    let Some(wheels) = wheels() else { return };
    let mut sandbox = Sandbox::with_home("my home", None);
    sandbox.extend_path([
        cmake_folder(&wheels, "4.5"),
        wheels.join(r"ninja-1.13\ninja-1.13.2.data\scripts"),
    ]);
    publish(&sandbox, &wheels, "13.0.3", &["nvcc"]);
    publish(&sandbox, &wheels, "13.5.1", &["nvcc", "ptxas"]);
    sandbox.ok("cudaup install 13.0");
    sandbox.ok("cudaup install 13.5");
    sandbox.ok("cudaup pin 13.5");
    sandbox.ok("nvcc --version").prints("release 13.5, V13.5.");
    sandbox.run_in("..", "nvcc --version").ok().prints("release 13.0, V13.0.");

    // With a stand-in for cl.exe nothing compiles, but nvcc gets as far as listing its steps.
    let studio = studio::install(&mut sandbox, "18.0.1.1", &["14.44.35207", "14.60.1"]);
    sandbox.add_program(&studio::compilers(&studio, "14.44.35207").join("cl.exe"));
    for script in ["vcvarsall.bat", "vcvars64.bat"] {
        write(&studio.join(r"VC\Auxiliary\Build").join(script), "");
    }
    sandbox.set("TEMP", sandbox.root().to_owned());
    sandbox.set("ComSpec", std::env::var_os("ComSpec").unwrap());
    sandbox.write("k.cu", "");
    let top = format!(r"#$ TOP={}\bin/..", sandbox.prefix("13.5").display());
    sandbox
        .ok("nvcc -allow-unsupported-compiler --dryrun -c k.cu")
        .prints(&top)
        .prints("14.44.35207");

    sandbox.write(
        "k.ptx",
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n",
    );
    sandbox.ok("cuda-env ptxas -arch=sm_80 k.ptx -o k.cubin");
    assert!(std::fs::read(sandbox.work.join("k.cubin")).unwrap().starts_with(b"\x7fELF"));

    sandbox.write(
        "CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.17)
        project(p NONE)
        set(CMAKE_SIZEOF_VOID_P 8)
        find_package(CUDAToolkit REQUIRED)
        message(STATUS "${CUDA_CUDART} is ${CUDAToolkit_VERSION}")"#,
    );
    for series in ["13.0", "13.5"] {
        let prefix = with_slashes(&sandbox.prefix(series));
        sandbox
            .ok(&format!("cuda-env +{series} cmake -G Ninja -B build-{series}"))
            .prints(&format!("{prefix}/lib/x64/cudart.lib is {series}."));
    }
}

/// CUDA 9.1 and a project that reports what CMake's Visual Studio generator made of its toolset.
struct StudioProject {
    sandbox: Sandbox,
    cmake: PathBuf,
}

impl StudioProject {
    fn new(wheels: &Path, cmake: &str) -> Self {
        let mut sandbox = Sandbox::with_home("my home", None);
        let studio = studio::install(&mut sandbox, "15.9.28307.1", &["14.11.25503", "14.16.27023"]);
        // With these CMake takes a folder for Visual Studio without asking its installer.
        sandbox.set("EnterpriseWDK", "True");
        sandbox.set("DisableRegistryUse", "True");
        sandbox.set("VisualStudioVersion", "15.0");
        sandbox.set("VSINSTALLDIR", studio);
        sandbox.set("WindowsSdkDir_81", "none");
        sandbox.set("CMAKE_GENERATOR", "Visual Studio 15 2017");
        sandbox.extend_path([cmake_folder(wheels, cmake)]);
        sandbox.write(
            "CMakeLists.txt",
            r#"cmake_minimum_required(VERSION 3.16)
            # The one thing that CMake would ask MSBuild, where it remembers the answer.
            set(CMAKE_PLATFORM_INFO_INITIALIZED 1 CACHE INTERNAL "")
            file(WRITE "${CMAKE_BINARY_DIR}/CMakeFiles/${CMAKE_VERSION}/VCTargetsPath.txt" "${CMAKE_SOURCE_DIR}")
            project(p NONE)
            message(STATUS "MSVC ${CMAKE_VS_PLATFORM_TOOLSET} (${CMAKE_VS_PLATFORM_TOOLSET_VERSION}), "
                "CUDA ${CMAKE_VS_PLATFORM_TOOLSET_CUDA} in ${CMAKE_VS_PLATFORM_TOOLSET_CUDA_CUSTOM_DIR}")"#,
        );
        publish_installer(&sandbox, "9.1.85");
        sandbox.ok("cudaup install 9.1");
        Self { cmake: cmake_folder(wheels, cmake).join("cmake.exe"), sandbox }
    }

    fn directly(&self, line: &str, folder: &str) -> Ran {
        configure(self.sandbox.command("cuda-env").args(line.split(' ')), folder)
    }

    /// As `setup.py` would: cudaup never sees CMake's arguments.
    fn through_a_script(&self, line: &str, folder: &str) -> Ran {
        write(
            &self.sandbox.tools.join("setup.cmd"),
            format!("@\"{}\" %*\r\n", self.cmake.display()),
        );
        self.directly(line, folder)
    }

    fn report(&self, msvc: &str) -> String {
        format!(r"MSVC {msvc}, CUDA 9.1 in {}\", with_slashes(&self.sandbox.prefix("9.1")))
    }
}

fn with_slashes(path: &Path) -> String {
    path.display().to_string().replace('\\', "/")
}

fn configure(cmake: &mut Command, folder: &str) -> Ran {
    Ran::of(cmake.args(["-S", ".", "-B", folder]))
}

#[test]
fn cmake_3_18_accepts_the_toolset_and_finds_the_msbuild_files() {
    let Some(wheels) = wheels() else { return };
    let project = StudioProject::new(&wheels, "3.18");
    project.directly("cmake -Ax64", "b").ok().prints(&project.report("v141 (14.11)"));

    let forwarders =
        project.sandbox.prefix("9.1").join("CUDAVisualStudioIntegration").join(MSBUILD_FOLDER);
    let text = text_of(forwarders.join("CUDA 9.1.targets"));
    let import = text.split(r#"<Import Project="$(MSBuildThisFileDirectory)"#).nth(1).unwrap();
    let import =
        import.split('"').next().unwrap().replace("$(MSBuildThisFile)", "CUDA 9.1.targets");
    assert_eq!(text_of(forwarders.join(import)), "<Project />");
}

#[test]
fn current_cmake_gets_the_toolset_however_it_is_started() {
    let Some(wheels) = wheels() else { return };
    let project = StudioProject::new(&wheels, "4.5");
    let (sandbox, expected) = (&project.sandbox, project.report("v141 (14.11)"));
    sandbox.write("own.cmake", "message(STATUS own-toolchain)");
    // Twice each, because a build folder refuses a toolset that differs from its first.
    for _ in 0..2 {
        project
            .directly("cmake -Thost=x64 --toolchain own.cmake", "a")
            .ok()
            .prints(&expected)
            .prints("own-toolchain");
        project
            .through_a_script("setup -Thost=x64 -DCMAKE_CUDA_FLAGS:STRING=", "b")
            .ok()
            .prints(&expected);
    }
    project.through_a_script("setup -Tv141", "c").ok().prints(&project.report("v141 ()"));
    // Visual Studio configures again without cudaup's variables.
    configure(&mut sandbox.command("cmake"), "b").ok().prints(&expected);

    sandbox.ok("cudaup ide");
    configure(sandbox.command("cmake").arg("--preset=cudaup"), "d").ok().prints(&expected);

    publish_installer(sandbox, "9.2.148");
    sandbox.ok("cudaup install 9.2");
    project.directly("+9.2 cmake", "a").exits(1).says("was configured with the toolkit in");
    project.through_a_script("+9.2 setup", "b").exits(1).says("This build folder");
}

#[test]
fn a_script_gets_the_toolset_with_the_users_toolchain_file_or_a_linked_toolkit() {
    let Some(wheels) = wheels() else { return };
    let mut project = StudioProject::new(&wheels, "4.5");
    let expected = project.report("v141 (14.11)");
    let own = project.sandbox.write("a]=] b.cmake", "message(STATUS own-toolchain)");
    project.sandbox.set("CMAKE_TOOLCHAIN_FILE", own);
    project.through_a_script("setup", "a").ok().prints(&expected).prints("own-toolchain");
    project.directly("cmake", "b").ok().prints(&expected).prints("own-toolchain");
    assert!(!text_of(project.sandbox.work.join("b/CMakeCache.txt")).contains("toolchain.cmake"));
    project.sandbox.variables.remove("CMAKE_TOOLCHAIN_FILE");

    let (sandbox, with_cuda) = (&project.sandbox, "setup -DCMAKE_CUDA_FLAGS:STRING=");
    for name in ["whole", "bare"] {
        classic_toolkit(sandbox, &format!("work/{name}"), "9.1");
        sandbox.ok(&format!("cudaup link {name} {name}"));
    }
    let whole = sandbox.work.join("whole");
    write(&whole.join(MSBUILD_FOLDER).join("CUDA 9.1.props"), "<Project />");
    let in_whole = format!(r"CUDA 9.1 in {}\", with_slashes(&whole));
    project.through_a_script(&format!("+whole {with_cuda}"), "c").ok().prints(&in_whole);
    // Without NVIDIA's build rules it is named by its version, which rules out the machine's newest.
    for _ in 0..2 {
        let ran = project.through_a_script(&format!("+bare {with_cuda}"), "d").ok();
        assert!(ran.stdout.lines().any(|line| line.trim_end().ends_with("CUDA 9.1 in")), "{ran}");
    }
    for folder in ["c", "d"] {
        project.through_a_script("setup", folder).exits(1).says("This build folder");
    }
    project.directly("cmake", "c").exits(1).says("was configured with the toolkit in");
}
