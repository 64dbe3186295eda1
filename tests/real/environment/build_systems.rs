//! Every test starts with another toolkit on PATH, CPATH, `CUDA_HOME` and the flags.

use std::path::Path;

use testkit::sandbox::programs;

use super::{Project, SERIES, put_first};
use crate::support::{has, tools};

fn on_each_series(programs: &[&str], test: impl Fn(&mut Project)) {
    if has(programs) {
        SERIES.into_iter().filter_map(Project::new).for_each(|mut project| test(&mut project));
    }
}

fn newest_tools() -> std::path::PathBuf {
    tools(&["cmake", "meson"])
}

#[test]
fn cmake_finds_the_toolkit_in_each_of_its_three_ways() {
    on_each_series(&["ninja"], |project| {
        for (index, bin) in
            [tools(&["cmake=3.18"]), tools(&["cmake=3.25"]), newest_tools()].iter().enumerate()
        {
            for way in ["language", "toolkit", "legacy"] {
                let (cmake, build) = (bin.join("cmake"), format!("build-{index}-{way}"));
                let configured = project
                    .ok(&format!("{} -GNinja -S cmake -B {build} -DWAY={way}", cmake.display()));
                project.ok(&format!("ninja -C {build}"));
                if way == "toolkit" {
                    configured.prints(&format!("found {}", project.series));
                    project.check_host(&format!("{build}/program"));
                } else {
                    project.check_kernel(&format!("{build}/program"));
                }
            }
        }
    });
}

#[test]
fn a_distributions_nvcc_beside_the_compiler_loses() {
    let Some(mut project) = Project::new("12.4").filter(|_| has(&["ninja"])) else { return };
    let (bin, theirs) =
        (project.sandbox.tools.clone(), project.sandbox.prefix("13.2").join("bin/nvcc"));
    for name in ["cc", "gcc", "g++"] {
        std::os::unix::fs::symlink(Path::new("/usr/bin").join(name), bin.join(name)).unwrap();
    }
    // Debian's /usr/bin/nvcc is such a script.
    project.sandbox.add_script("nvcc", &format!("exec '{}' \"$@\"", theirs.display()));
    put_first(&mut project.sandbox, &bin);

    let configure =
        format!("{}/cmake -GNinja -S cmake -DWAY=language -B", newest_tools().display());
    project.sandbox.run(&format!("cuda-env env -u CUDACXX {configure} unguarded"));
    let cache =
        std::fs::read_to_string(project.sandbox.work.join("unguarded/CMakeCache.txt")).unwrap();
    assert!(
        cache.contains(&format!("CMAKE_CUDA_COMPILER:FILEPATH={}/nvcc", bin.display())),
        "{cache}"
    );

    project.ok(&format!("{configure} build"));
    project.ok("ninja -C build");
    project.check_kernel("build/program");

    // With the shims alone: under the hook outside a project, and after doctor's cure.
    let sandbox = &mut project.sandbox;
    sandbox.variables.retain(|name, _| name.starts_with("CUDAUP") || name == "HOME");
    let path = [sandbox.home.join("bin"), bin, programs(), "/usr/bin".into()];
    sandbox.set("PATH", std::env::join_paths(path).unwrap());
    sandbox.ok("rm -r unguarded");
    sandbox.ok("cudaup default 12.4");
    std::fs::remove_file(sandbox.work.join(".cuda-version")).unwrap();
    let report = sandbox.run("cudaup doctor --no-compile --json").json();
    let cure = report["findings"][0]["fix"][0].as_str().unwrap();
    let ways = [("true", "13.2"), (cure, "12.4"), (r#"eval "$(cuda-env --hook bash)""#, "12.4")];
    for cmake in [tools(&["cmake=3.18"]), newest_tools()] {
        for (setup, series) in ways {
            let configure = format!("{}/cmake -GNinja -S cmake -DWAY=language", cmake.display());
            sandbox
                .shell(&format!("{setup}; rm -rf shims; {configure} -B shims"))
                .ok()
                .prints(&format!("identification is NVIDIA {series}"));
        }
    }
}

#[test]
fn make_gcc_and_pkg_config() {
    on_each_series(&["make", "pkg-config"], |project| {
        project.ok("make");
        project.check_kernel("./by-make");

        project.ok("gcc host.c -lcudart -lcuda -o by-gcc");
        project.check_host("./by-gcc");

        project.ok("g++ thrust.cpp -o thrust");
        project.ok("./thrust").prints(if project.series == "13.5" {
            "thrust 3.5"
        } else {
            "thrust 2.3"
        });

        project.ok("pkg-config --modversion cudart").prints(project.series);
        // Without the search paths, only pkg-config's flags can find the toolkit.
        let bare = "env -u CPATH -u LIBRARY_PATH";
        let flags = project.ok(&format!("{bare} pkg-config --cflags --libs cudart")).stdout;
        project.ok(&format!("{bare} gcc host.c {flags} -o by-pkg-config"));
        project.check_host("./by-pkg-config");
    });
}

#[test]
fn meson() {
    on_each_series(&["ninja"], |project| {
        project.ok(&format!("{}/meson setup build", newest_tools().display()));
        project.ok("ninja -C build kernel");
        project.check_kernel("build/kernel");
        project.ok("ninja -C build host");
        project.check_host("build/host");
    });
}

#[test]
fn clang() {
    on_each_series(&[], |project| {
        let clang = format!(
            "{}/clang++ --no-default-config --sysroot=/ --gcc-toolchain=/usr",
            tools(&["clangxx"]).display()
        );
        // clang is the compiler here, and takes the assembler and headers from the toolkit.
        let versions = "-D__CUDACC_VER_MAJOR__=0 -D__CUDACC_VER_MINOR__=0";
        let linker = format!("--ld-path={}/ld", project.sandbox.tools.display());
        project
            .ok(&format!(
                "{clang} {versions} {linker} -v --no-offload-new-driver --offload-arch=sm_80 kernel.cu -lcudart -o by-clang"
            ))
            .says(&format!("\"{}/bin/ptxas\"", project.prefix.display()));
        project.check_host("./by-clang");
    });
}

#[test]
fn rusts_cc_crate() {
    on_each_series(&[], |project| {
        let (sandbox, cargo) = (&mut project.sandbox, Path::new(env!("CARGO")));
        // Under its own name, the manifest would make cargo treat the folder as a package here too.
        std::fs::rename(
            sandbox.work.join("rust/Cargo.toml.in"),
            sandbox.work.join("rust/Cargo.toml"),
        )
        .unwrap();
        // Building cudaup has fetched `cc` already.
        let cargo_home = std::env::var_os("CARGO_HOME").map(Into::into);
        sandbox.set(
            "CARGO_HOME",
            cargo_home.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cargo")),
        );
        sandbox.set("RUSTC", cargo.with_file_name("rustc"));
        if cfg!(target_arch = "x86_64") {
            sandbox.set("RUSTFLAGS", "-Clinker-features=-lld");
        }
        project.ok(&format!("{} build --offline --manifest-path rust/Cargo.toml", cargo.display()));
        project.check_kernel("rust/target/debug/consumer");
    });
}
