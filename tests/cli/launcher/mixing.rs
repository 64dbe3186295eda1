use testkit::{Ran, Sandbox, exe};

use super::program;
use crate::with_installed;

/// 12.9 is the default. `app` pins 12.4, and its dependency 12.1.
fn projects() -> Sandbox {
    let sandbox = with_installed(&["12.9.2", "12.4.1", "12.1.1"]);
    sandbox.write("app/.cuda-version", "12.4");
    sandbox.write("app/dep/.cuda-version", "12.1");
    sandbox
}

#[track_caller]
fn assert_ran(sandbox: &Sandbox, ran: Ran, release: &str) {
    let program = program(ran);
    assert!(
        program.starts_with(sandbox.prefix(release)),
        "{} is not of {release}",
        program.display()
    );
}

fn own_nvcc(sandbox: &Sandbox, release: &str, folder: &str, line: &str) -> std::process::Command {
    let mut command = sandbox.command(sandbox.prefix(release).join("bin").join(exe("nvcc")));
    command.args(line.split(' ')).current_dir(sandbox.work.join(folder));
    command
}

#[test]
fn outside_a_project_the_pin_above_the_inputs_holds_up_to_the_link() {
    let sandbox = projects();
    for (line, release) in [
        ("nvcc -c ../app/k.cu -o k.o", "12.4"),
        ("nvcc -lib k.o -o k.a", "12.4"),
        ("nvcc k.a -o app", "12.4"),
        ("nvcc ../app/dep/d.cu ../app/k.cu", "12.4"),
        ("nvcc -c ../app/dep/../../k.cu -o k.a", "12.9"),
        ("nvcc k.a -o app", "12.9"),
        ("nvcc +12.1 -c ../app/k.cu", "12.1"),
    ] {
        assert_ran(&sandbox, sandbox.run_in("build", line), release);
    }
    assert_ran(&sandbox, sandbox.run_in("app", "nvcc -c dep/d.cu"), "12.4");
    sandbox.write("other/.cuda-version", "12.1");
    sandbox.run("nvcc app/k.cu other/k.cu").fails("CUDA 12.4").says("CUDA 12.1");
}

#[test]
fn a_prefixs_nvcc_stops_where_another_toolkit_is_selected() {
    let sandbox = projects();
    let own = |release, folder, line| own_nvcc(&sandbox, release, folder, line);
    Ran::of(&mut own("12.9", "app", "-c k.cu")).fails("CUDA 12.9.2").says("CUDA 12.4 is selected");
    Ran::of(&mut own("12.9", "", "-c app/k.cu")).fails("CUDA 12.9.2").says("CUDA 12.4 is selected");
    Ran::of(own("12.4", "app", "-c k.cu").env("CUDAUP_TOOLKIT", "12.1"))
        .fails("CUDA 12.1 is selected");
    Ran::of(&mut own("12.9", "app", "--version")).ok();
    assert_ran(&sandbox, Ran::of(&mut own("12.4", "app", "-c dep/d.cu")), "12.4");
    assert_ran(&sandbox, Ran::of(&mut own("12.1", "", "-c temporary.cu")), "12.1");
    assert_ran(&sandbox, sandbox.run_in("app", "cuda-env +12.9 nvcc -c k.cu"), "12.9");
    assert_ran(&sandbox, sandbox.run_in("app", "cuda-env nvcc +12.1 -c k.cu"), "12.1");
}

#[cfg(unix)]
#[test]
fn a_command_under_cuda_env_builds_its_dependencies_with_its_own_toolkit() {
    let sandbox = projects();
    let mut command = sandbox.command("cuda-env");
    command.args(["/bin/sh", "-c", "cd dep && nvcc -c d.cu"]).current_dir(sandbox.work.join("app"));
    assert_ran(&sandbox, Ran::of(&mut command), "12.4");
}

#[test]
fn a_cmake_folder_goes_by_its_top_project_and_keeps_its_toolkit() {
    let sandbox = projects();
    let source = sandbox.work.join("app");
    let cache = format!(
        "#\nCUDA_VERSION:STRING=12.4\nCMAKE_HOME_DIRECTORY:INTERNAL={}\n",
        source.display()
    );
    sandbox.write("build/CMakeCache.txt", cache);
    let compile = || sandbox.run_in("build/dep", "nvcc -c ../../app/dep/d.cu -o CMakeFiles/d.o");
    assert_ran(&sandbox, compile(), "12.4");
    sandbox.write("app/.cuda-version", "12.9");
    compile().fails("configured for CUDA 12.4").says("CUDA 12.9.2");
    assert_ran(&sandbox, sandbox.run_in("build", "nvcc typed.cu"), "12.9");
}

#[test]
fn flags_for_another_toolkit_stop_the_build() {
    let sandbox = with_installed(&["12.4.1"]);
    for (folder, release) in [("other", "12.9"), ("same", "12.4")] {
        let header = testkit::release::runtime_header(release);
        sandbox.write(&format!("{folder}/include/cuda_runtime_api.h"), header);
        for library in ["libcudart.so", "cudart.lib", "stubs/libcuda.so"] {
            sandbox.write(&format!("{folder}/lib64/{library}"), "");
        }
    }
    sandbox.write("includes.rsp", "-I\"other/include\"");
    for flags in [
        "-Iother/include",
        "-I .,other/include",
        "-isystem=other/include",
        "-Xcompiler -Iother/include",
        "--options-file includes.rsp",
        "-Lother/lib64",
    ] {
        sandbox.run(&format!("nvcc k.cu {flags}")).fails("CUDA 12.9").says("CUDA 12.4.1");
    }
    sandbox.ok("nvcc k.cu -Isame/include -Lsame/lib64 -Lother/lib64/stubs");
}
