//! CUDA 13.5 from NVIDIA's real wheels, in the mirror that `.ci/windows` fills.

use std::path::{Path, PathBuf};

use testkit::{Sandbox, write};

use super::real::{cmake_folder, folder_in};
use super::studio;
use crate::text_of;

fn installed(home: &str, options: &str) -> Option<(Sandbox, PathBuf)> {
    let (mirror, tools) = folder_in("CUDAUP_TEST_MIRROR").zip(folder_in("CUDAUP_TEST_WHEELS"))?;
    let mut sandbox = Sandbox::with_home(home, Some(&mirror));
    sandbox.set("TEMP", sandbox.root().to_owned());
    sandbox.set("ProgramData", sandbox.tools.clone());
    sandbox.set("ComSpec", std::env::var_os("ComSpec").unwrap());
    sandbox.extend_path([
        cmake_folder(&tools, "4.5"),
        tools.join(r"ninja-1.13\ninja-1.13.2.data\scripts"),
    ]);
    sandbox.extend_path([Path::new(&std::env::var_os("SystemRoot").unwrap()).join("System32")]);
    sandbox.ok(&format!("cudaup install 13.5 {options}"));
    Some((sandbox, tools.join(r"zig\ziglang\zig.exe")))
}

fn add_studio(sandbox: &mut Sandbox, zig: &Path) {
    // Under Wine, nvcc cannot run the set-up script from a folder named as the real one is.
    let studio = studio::install_in(sandbox, "studio", "17.14.1.1", &["14.44.35207"]);
    let cl = studio::compilers(&studio, "14.44.35207").join("cl.exe");
    sandbox.add_program(&cl);
    write(&cl.with_extension("clang"), zig.to_str().unwrap());
    for script in ["vcvarsall.bat", "vcvars64.bat"] {
        write(&studio.join(r"VC\Auxiliary\Build").join(script), "");
    }
}

const KERNEL: &str = r#"extern "C" __declspec(__global__) void twice(int *x) { *x = 2 * *x; }"#;

#[test]
fn nvcc_compiles_and_cmake_knows_it_from_homes_with_any_name() {
    for home in ["张三", "Łukasz"] {
        let Some((mut sandbox, zig)) = installed(home, "--profile minimal") else { return };
        add_studio(&mut sandbox, &zig);
        sandbox.write("k.cu", KERNEL);
        sandbox.ok("nvcc -cubin -arch=sm_90 k.cu --keep");
        assert!(text_of(sandbox.work.join("k.ptx")).contains(".entry twice"));
        assert!(std::fs::read(sandbox.work.join("k.cubin")).unwrap().starts_with(b"\x7fELF"));

        // CMake goes on to link a program, which takes a real MSVC.
        let lists = "cmake_minimum_required(VERSION 3.20)\nfunction(say name access value)\nmessage(STATUS \"${name}=${value}.\")\nendfunction()\n\
            variable_watch(CMAKE_CUDA_COMPILER_TOOLKIT_VERSION say)\nproject(p CUDA)\n";
        sandbox.write("CMakeLists.txt", lists);
        sandbox.run("cuda-env cmake -G Ninja -B build").prints("TOOLKIT_VERSION=13.5.");
    }
}

#[test]
fn a_program_linked_to_a_written_import_library_calls_the_real_dll() {
    let Some((mut sandbox, zig)) = installed("home", "--profile build") else { return };
    let source = "int curandGetProperty(int, int *);\nint start(void) { int major = 0; curandGetProperty(0, &major); return major; }\n";
    sandbox.write("a.c", source);
    sandbox.extend_path([zig.with_file_name("")]);
    sandbox.ok("zig clang --target=x86_64-pc-windows-msvc -c a.c -o a.obj");
    let library = sandbox.prefix("").join(r"lib\x64\curand.lib");
    sandbox.ok(&format!(
        "zig lld-link a.obj {} -entry:start -subsystem:console -out:a.exe",
        library.display()
    ));
    assert_ne!(sandbox.run("cuda-env a").status, Some(10));
    sandbox.ok("cudaup component add curand");
    sandbox.run("cuda-env a").exits(10);
}
