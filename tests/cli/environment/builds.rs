//! What keeps one toolkit's work from ending up in another's build. Real tools are in the real suite.

use std::time::SystemTime;

use testkit::Sandbox;

use super::classic_toolkit;
use crate::with_installed;

fn pinned() -> Sandbox {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    sandbox.write(".cuda-version", "12.4");
    sandbox.add_program(&sandbox.tools.join(testkit::exe("make")));
    sandbox.write("Makefile", "");
    sandbox
}

fn time(sandbox: &Sandbox, file: &str) -> SystemTime {
    sandbox.work.join(file).metadata().unwrap().modified().unwrap()
}

#[test]
fn only_compiled_files_are_back_dated_and_only_until_their_toolkit_returns() {
    let sandbox = pinned();
    sandbox.ok("cuda-env make");
    let files = [
        "a.o",
        "sub/b.so",
        "a.cu",
        "venv/c.so",
        ".hidden/d.o",
        "clone/e.o",
        "venv/pyvenv.cfg",
        "clone/.git/HEAD",
    ];
    let before = files.map(|file| (sandbox.write(file, "x"), time(&sandbox, file)).1);
    let changed = || {
        files
            .iter()
            .zip(before)
            .filter(|(file, was)| time(&sandbox, file) != *was)
            .map(|it| *it.0)
            .collect::<Vec<_>>()
    };
    sandbox.ok("cuda-env +12.9 make");
    assert_eq!(changed(), ["a.o", "sub/b.so"]);
    sandbox.ok("cuda-env make");
    assert_eq!(changed(), [""; 0]);
}

#[test]
fn architectures_and_pytorch_key_the_caches_and_setuptools_folder() {
    let mut sandbox = pinned();
    sandbox.set("VIRTUAL_ENV", sandbox.work.join(".venv"));
    sandbox.set("PIP_CACHE_DIR", sandbox.root().join("pip"));
    let mut folders = std::collections::BTreeSet::new();
    for (arch, torch) in [("8.0", "'12.4'"), ("8.6", "'12.4'"), ("8.6", "'12.1'")] {
        sandbox.write(".cuda-version", format!("12.4\narch = {arch}"));
        crate::diagnose::add_torch(&sandbox, ".venv", torch);
        let module =
            sandbox.write("build/lib.linux/m.so", "x").metadata().unwrap().modified().unwrap();
        folders.insert(sandbox.ok("cuda-env --json").json()["PIP_CACHE_DIR"].to_string());
        assert_eq!(time(&sandbox, "build/lib.linux/m.so") < module, folders.len() > 1);
    }
    assert_eq!(folders.len(), 3);
}

#[test]
fn a_link_of_another_toolkits_device_code_stops() {
    let sandbox = pinned();
    sandbox.ok("nvcc -c k.cu");
    sandbox.write("k.o", ".nv_fatbin");
    sandbox.write("host.o", "text");
    sandbox
        .run("nvcc +12.9 k.o")
        .fails("k.o was compiled for CUDA 12.4.1, but is linked with CUDA 12.9.2");
    sandbox.ok("nvcc +12.9 host.o");
    sandbox.ok("nvcc k.o");
}

#[test]
fn a_program_brings_its_projects_pin_to_a_folder_that_has_none() {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    sandbox.write("job/.cuda-version", "12.4");
    sandbox.add_program(&sandbox.work.join("job/build").join(testkit::exe("program")));
    let toolkit = || {
        sandbox.run_in("scratch", "cuda-env ../job/build/program").ok().json()["variables"]["CUDA_HOME"].take()
    };
    assert_eq!(toolkit(), sandbox.prefix("12.4").to_str().unwrap());
    sandbox.write("scratch/.cuda-version", "12.9");
    assert_eq!(toolkit(), sandbox.prefix("12.9").to_str().unwrap());
}

#[test]
fn outside_a_project_the_hook_leaves_the_users_toolkit_alone() {
    let mut sandbox = with_installed(&["12.9.2"]);
    let site = classic_toolkit(&sandbox, "site", "12.4");
    sandbox.ok("cuda-env --hook bash").prints("CUDA_HOME");
    sandbox.set("CUDA_HOME", &site);
    assert_eq!(sandbox.ok("cuda-env --hook bash").stdout, "");
    sandbox.variables.remove("CUDA_HOME");
    let path = [site.join("bin")].into_iter().chain(super::entries(&sandbox, "PATH"));
    sandbox.set("PATH", std::env::join_paths(path).unwrap());
    assert_eq!(sandbox.ok("cuda-env --hook bash").stdout, "");
}

#[test]
fn the_sites_profiler_serves_a_toolkit_that_has_none() {
    let sandbox = pinned();
    sandbox.run("nsys profile").fails("component add nsight-systems");
    for tool in ["nsys", "nvprune"] {
        sandbox.add_program(&sandbox.tools.join(testkit::exe(tool)));
    }
    sandbox.ok("nsys profile").prints("profile");
    sandbox.run("nvprune a").fails("has no nvprune");
}

#[test]
fn a_build_that_takes_the_home_for_the_toolkit_stops() {
    let sandbox = pinned();
    let headers = sandbox.home.join("include");
    sandbox.run(&format!("nvcc -c k.cu -I{}", headers.display())).fails("under `cuda-env`");
    assert!(crate::text_of(headers.join("cuda_runtime_api.h")).starts_with("#error"));
}

#[cfg(unix)]
#[test]
fn a_shell_whose_pin_has_changed_cannot_build() {
    let sandbox = pinned();
    sandbox
        .shell(r#"eval "$(cuda-env)"; make; echo 12.9 > .cuda-version; make"#)
        .fails("CUDA 12.4.1")
        .says("CUDA 12.9 is selected");
}

#[cfg(unix)]
#[test]
fn a_prompt_yields_to_a_running_build() {
    let sandbox = pinned();
    let code = "echo x > a.o; /usr/bin/env -u CUDAUP_TOOLKIT cuda-env --hook bash; /usr/bin/find a.o -mtime -1";
    sandbox.add_script("build", code);
    sandbox.ok("cuda-env +12.9 build").prints("\na.o");
    sandbox.ok("cuda-env --hook bash");
    assert!(time(&sandbox, "a.o") < time(&sandbox, "Makefile"));
}
