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

#[cfg(unix)]
#[test]
fn a_pin_of_several_series_means_the_newest() {
    let sandbox = pinned();
    for request in ["latest", "12"] {
        let code = format!(
            r#"echo 12.4 > .cuda-version; eval "$(cuda-env)"; echo {request} > .cuda-version; make"#
        );
        sandbox.shell(&code).fails("CUDA 12.4.1").says("CUDA 12.9.2 is selected");
    }
}

#[cfg(unix)]
#[test]
fn a_script_stops_at_an_eval_with_wrong_arguments() {
    let sandbox = pinned();
    for arguments in ["+", "+12,4", "--arch nine", "--unknown"] {
        let ran =
            sandbox.shell(&format!(r#"set -e; eval "$(cuda-env {arguments})"; echo went on"#));
        assert!(ran.status != Some(0) && ran.stdout.is_empty(), "{ran}");
    }
    assert_eq!(sandbox.run("cuda-env --arch nine make").exits(2).stdout, "");
}

#[cfg(unix)]
#[test]
fn a_script_named_like_pip_is_no_installer() {
    let sandbox = pinned();
    sandbox.write("legacy/.cuda-version", "12.9");
    sandbox.add_script("pipeline.sh", "(cd legacy && nvcc --version); true");
    sandbox.ok("pipeline.sh").prints("12.9.2");
}

#[test]
fn the_working_folder_is_readied_whichever_project_is_named() {
    let sandbox = pinned();
    sandbox.write("other/.cuda-version", "12.9");
    sandbox.ok("cuda-env make");
    sandbox.write("a.o", "x");
    sandbox.add_program(&sandbox.tools.join(testkit::exe("build")));
    sandbox.ok("cuda-env --project other build");
    assert!(time(&sandbox, "a.o") < time(&sandbox, "Makefile"));
}

#[test]
fn only_a_make_that_builds_nothing_goes_unchecked() {
    let sandbox = pinned();
    sandbox.write("meson-info/intro-dependencies.json", "[]");
    let compilers = r#"{ "host": { "cuda": { "id": "nvcc", "version": "11.8.89" } } }"#;
    sandbox.write("meson-info/intro-compilers.json", compilers);
    sandbox.ok("cuda-env make -j 4 -C . clean V=1");
    sandbox.run("cuda-env make clean app").fails("configured for CUDA 11.8");
}
