use std::os::unix::fs::symlink;

use testkit::Sandbox;

use super::{start, write_project};
use crate::support::{all_of, has, prerequisite, sandbox};

const OLD: &str = "12.1; profile = minimal; gcc = 11";
const NEW: &str = "12.8; profile = minimal; gcc = 14";

/// Leaves on PATH all of the system's programs but its compilers and binutils.
fn hide_compilers(sandbox: &mut Sandbox) {
    for entry in std::fs::read_dir("/usr/bin").unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let is_hidden = ["gcc", "g++", "c++", "clang"].iter().any(|part| name.contains(part))
            || ["cc", "as", "ld"].contains(&&*name);
        if !is_hidden {
            symlink(entry.path(), sandbox.tools.join(name)).unwrap();
        }
    }
    let path = std::env::split_paths(&sandbox.variables["PATH"]);
    let path =
        path.filter(|folder| !["/usr/bin", "/bin"].iter().any(|it| folder.as_os_str() == *it));
    sandbox.set("PATH", std::env::join_paths(path).unwrap());
}

#[test]
fn cuda_12_1_builds_where_the_machines_gcc_is_14() {
    let Some(mut sandbox) = sandbox(&[OLD, NEW]).filter(|_| has(&["cmake", "ninja"])) else {
        return;
    };
    sandbox.ok("cudaup install 12.8 --profile minimal -c gcc@14 --into newer");
    hide_compilers(&mut sandbox);
    for name in ["gcc", "g++", "c++"] {
        symlink(sandbox.work.join("newer/gcc/bin").join(name), sandbox.tools.join(name)).unwrap();
    }
    sandbox.ok("gcc -dumpversion").prints("14");
    sandbox.ok("cudaup install 12.1 --profile minimal").says("gcc 11");
    write_project(&sandbox);
    let built = format!("{} gcc 11 zlib 1", all_of("12.1"));

    sandbox.ok("nvcc app/device.cu app/main.cpp -lz -o by-shim");
    start(&sandbox, "by-shim").ok().prints(&format!("{built} main 11"));
    sandbox.shell("$(cudaup prefix)/bin/nvcc -lib app/device.cu -o libdevice.a").ok();
    sandbox
        .shell(
            "g++ app/main.cpp libdevice.a -lz -L$(cudaup prefix)/lib64 -lcudart_static -o direct",
        )
        .ok();
    start(&sandbox, "direct").ok().prints(&format!("{built} main 14"));
    sandbox.shell("cmake -GNinja -S app -B build && ninja -C build").ok();
    start(&sandbox, "build/mixed").ok().prints(&format!("{built} main 14"));
    let refused = sandbox.run("nvcc -ccbin g++ -c kernel.cu");
    refused.fails("unsupported GNU version");
}

#[test]
fn an_addon_newer_than_the_systems_gcc_makes_programs_that_start_after_a_move() {
    let Some(sandbox) = sandbox(&[NEW]).filter(|_| has(&["cmake", "ninja", "shellcheck"])) else {
        return;
    };
    sandbox.ok("cudaup install 12.8 --profile minimal -c gcc@14 --into first");
    std::fs::rename(sandbox.work.join("first"), sandbox.work.join("a b,c")).unwrap();
    write_project(&sandbox);
    sandbox.shell("'a b,c/bin/nvcc' app/device.cu app/main.cpp -lz -o moved").ok();
    start(&sandbox, "moved").ok().prints(&format!("{} gcc 14 zlib 1 main 14", all_of("12.8")));

    // CMake links this with the system's g++.
    std::fs::rename(sandbox.work.join("a b,c"), sandbox.work.join("last")).unwrap();
    sandbox
        .shell("CUDACXX=$PWD/last/bin/nvcc cmake -GNinja -S app -B build && ninja -C build")
        .ok();
    start(&sandbox, "build/mixed").ok().prints(&format!("{} gcc 14", all_of("12.8")));

    sandbox.write(
        "threads.c",
        "#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n",
    );
    sandbox.shell("last/gcc/bin/gcc -fopenmp -fsanitize=undefined threads.c -o threads").ok();
    start(&sandbox, "threads").ok();
    sandbox.shell("last/gcc/bin/g++ -v && shellcheck last/gcc/bin/g++").ok();
}

#[test]
fn the_addon_needs_no_compiler_or_c_headers_on_the_machine() {
    let Some(mut sandbox) = sandbox(&[OLD]) else { return };
    if !prerequisite("a mount namespace", sandbox.shell("unshare -rm true").status == Some(0)) {
        return;
    }
    hide_compilers(&mut sandbox);
    sandbox.ok("cudaup install 12.1 --profile minimal").says("gcc 11");
    let hide = "mount -t tmpfs none /usr/include && mount -t tmpfs none /usr/lib/gcc";
    let build = "nvcc kernel.cu -Xcompiler -H -o kernel";
    sandbox
        .shell(&format!("unshare -rm sh -c '{hide} && {build}'"))
        .ok()
        .says("sysroot/usr/include/stdio.h");
    start(&sandbox, "kernel").ok().prints(&all_of("12.1"));
}

#[test]
fn the_oldest_addon_from_conda_forge_uses_the_systems_libraries() {
    let Some(sandbox) = sandbox(&["12.1; profile = minimal; gcc = 7"]) else { return };
    sandbox.ok("cudaup install 12.1 --profile minimal -c gcc@7");
    write_project(&sandbox);
    sandbox.ok("nvcc app/device.cu app/main.cpp -lz -Xcompiler -fopenmp -o old");
    start(&sandbox, "old").ok().prints(&format!("{} gcc 7 zlib 1 main 7", all_of("12.1")));
}
