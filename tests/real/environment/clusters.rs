//! Modules, shared homes, hard-coded paths and editors.

use testkit::manual::examples;
use testkit::{Ran, Sandbox};

use crate::support::{self, all_of, as_nobody, give_to_nobody, has, prerequisite, tools};

fn with_two_toolkits() -> Option<Sandbox> {
    let sandbox = support::sandbox(&["12.4; profile = build", "12.8; profile = build"])?;
    sandbox.ok("cudaup install 12.4 12.8 --profile minimal");
    Some(sandbox)
}

/// Puts the programs where any user can run them, and hands all over to one without root.
fn hand_over(sandbox: &Sandbox) -> bool {
    sandbox
        .shell(&format!("cp {}/cuda[u-]*[pvm] ../tools", testkit::sandbox::programs().display()))
        .ok();
    give_to_nobody(sandbox)
}

/// A login shell sets PATH anew.
const OWN_PATH: &str = "PATH=$CUDAUP_HOME/../tools:$PATH";

#[test]
fn a_script_that_names_usr_local_cuda_builds_with_each_pin() {
    let Some(sandbox) = with_two_toolkits() else { return };
    sandbox.write(
        "build.sh",
        "/usr/local/cuda/bin/nvcc -I/usr/local/cuda/include kernel.cu -o kernel && ./kernel",
    );
    sandbox.write("third/cuda/version.txt", "CUDA Version 9.0.176");
    if !hand_over(&sandbox) {
        return;
    }
    let script = format!(
        "{OWN_PATH}; for pin in 12.4 12.8; do echo $pin >.cuda-version; cuda-env --usr-local sh build.sh; done; id -un"
    );
    let check =
        |ran: Ran| ran.ok().prints(&all_of("12.4")).prints(&all_of("12.8")).prints("nobody");
    check(as_nobody(&sandbox, &script));

    let with_third = r#"mount --bind third /usr/local; exec setpriv --reuid nobody --regid nogroup --clear-groups sh -ec "$0; cat /usr/local/cuda/version.txt""#;
    check(Ran::of(sandbox.command("unshare").args(["--mount", "sh", "-ec", with_third, &script])))
        .prints("9.0.176");
}

#[test]
fn modules_load_swap_and_unload() {
    let Some(mut sandbox) = with_two_toolkits().filter(|_| has(&["tcsh"])) else { return };
    sandbox.ok("cudaup modulefiles modules");
    sandbox.write(".cuda-version", "11.8");
    sandbox.set("CUDA_HOME", "/opt/earlier");
    sandbox.set("PATH", "/usr/bin:/bin");
    sandbox.variables.remove("CUDAUP_HOME");
    let compile = "nvcc kernel.cu -o kernel && ./kernel && cuda-env nvcc --version";
    let steps = format!(
        "module use $PWD/modules\nenv > before\nmodule load cuda/12.4.1\n{compile}\nmodule swap cuda/12.4.1 cuda/12.8.2\n{compile}\nmodule unload cuda\nenv > after\n"
    );
    let variables = |file: &str| {
        let text = std::fs::read_to_string(sandbox.work.join(file)).unwrap();
        // The module systems' own records.
        let is_theirs =
            |line: &&str| ["_", "LOADEDMODULES", "LMOD"].iter().any(|it| line.starts_with(it));
        text.lines()
            .filter(|it| !is_theirs(it))
            .map(str::to_owned)
            .collect::<std::collections::BTreeSet<_>>()
    };
    for (package, init) in [("lmod", "lmod/lmod/init"), ("environment-modules", "init")] {
        let init = tools(&[package]).with_file_name(init).display().to_string();
        for shell in ["bash", "tcsh"] {
            sandbox.write("script", format!("source {init}/{shell}\n{steps}"));
            let ran = sandbox
                .ok(&format!("{shell} script"))
                .prints(&all_of("12.4"))
                .prints(&all_of("12.8"));
            let ran = ran.prints("release 12.4").prints("release 12.8");
            assert_eq!(variables("before"), variables("after"), "{init}: {ran}");
        }
    }
}

#[test]
fn a_second_user_pays_only_for_what_they_add() {
    let Some(mut sandbox) = support::sandbox(&["12.9; components = nvptxcompiler"]) else { return };
    sandbox.ok("cudaup install 12.9");
    sandbox
        .shell(&format!(
            "cp {}/cuda[u-]*[pvm] ../tools; strip ../tools/*",
            testkit::sandbox::programs().display()
        ))
        .ok();
    if !prerequisite("root, to become another user", support::is_root()) {
        return;
    }
    sandbox.shell("chmod 755 ..; chown nobody . ../user").ok();
    sandbox.set("CUDAUP_SHARED", sandbox.home.clone());
    let own = format!("{OWN_PATH}; export CUDAUP_HOME=$HOME/own");
    // This one adds 15 MB, and the second a pin's own toolkit.
    for step in [
        "cudaup component add cuxxfilt nvprune nvptxcompiler",
        "cudaup pin 12.9; cudaup lock; cudaup install",
    ] {
        let size =
            || as_nobody(&sandbox, "du -sm $HOME | cut -f1").stdout.trim().parse::<u32>().unwrap();
        let before = size();
        as_nobody(
            &sandbox,
            &format!(
                "{own}; {step}; cudaup verify; cuda-env nvcc sparse.cu -lcusparse -o sparse; ./sparse"
            ),
        );
        assert!(size() - before < 50, "{step}: {before} MB, then {} MB", size());
    }
}

#[test]
fn clangd_finds_no_error_in_a_cmake_projects_kernel() {
    let [commands] = examples("docs/cpp.md#editors");
    let Some(sandbox) =
        support::sandbox(&["12.4; profile = build"]).filter(|_| has(&["cmake", "make"]))
    else {
        return;
    };
    sandbox.ok("cudaup init 12.4 --profile build --arch 8.0");
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(app CUDA)\nadd_executable(app kernel.cu)\n\
        target_compile_options(app PRIVATE --expt-relaxed-constexpr -lineinfo)\n";
    sandbox.write("CMakeLists.txt", lists);
    let check = format!(
        "{}/clangd --check=kernel.cu --check-lines=1",
        tools(&["clang-tools=22", "clang=22"]).display()
    );
    assert_ne!(sandbox.run(&check).status, Some(0));
    sandbox.shell(&commands).ok();
    sandbox.ok(&check).says("All checks completed, 0 errors");
}
