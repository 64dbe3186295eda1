//! `explain -- COMMAND`, `--fix`, and what holds for every plan.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use proptest::prelude::*;
use testkit::Sandbox;

use super::{add_torch, fix_of};
use crate::{text_of, with_installed};

/// A build that passes once `$CUDA_HOME` has the header.
const NEEDS_CUSPARSE: &str = r#"echo compiling; [ -e "$CUDA_HOME/include/cusparse.h" ] && exit
echo 'a.cu:1:10: fatal error: cusparse.h: No such file or directory' >&2; exit 3"#;

#[test]
fn a_command_is_shown_explained_and_with_fix_run_again() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile minimal");
    sandbox.add_script("build", NEEDS_CUSPARSE);
    sandbox
        .run("cudaup explain -- build")
        .exits(3)
        .prints("compiling")
        .prints("component add cusparse")
        .prints("cuda-env build");
    assert!(!sandbox.prefix("").join("include/cusparse.h").exists());
    sandbox.ok("cudaup explain --fix -- build").says("passes now, as `cuda-env build`");
    assert!(testkit::files_below(&sandbox.work).is_empty());
}

#[test]
fn what_is_in_force_is_not_prescribed_and_an_unrelated_failure_changes_nothing() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.add_script("blind", &format!("CUDA_HOME=; {NEEDS_CUSPARSE}"));
    let ran = sandbox.run("cudaup explain --fix -- cuda-env blind").exits(3).prints("already has");
    assert!(!ran.stdout.contains("run:") && ran.stdout.matches("compiling").count() == 1, "{ran}");
    sandbox.add_script("typo", "echo \"a.c:3:1: error: expected ';'\"; exit 2");
    sandbox.run("cudaup explain --fix -- typo").exits(2).prints("no problem with the CUDA toolkit");
}

#[test]
fn the_log_that_a_configure_script_points_to_is_read() {
    let sandbox = with_installed(&["13.0.3", "12.9.2"]);
    let script = r#"nvcc --version >config.log; case $(nvcc --version) in *12.9*) exit;; esac
echo "nvcc fatal   : Unsupported gpu architecture 'compute_60'" >>config.log
echo 'configure: error: the compiler does not work'; echo "See \`config.log' for more details"; exit 1"#;
    sandbox.add_script("configure", script);
    sandbox.ok("cudaup explain --fix -- configure").prints("[arch-unsupported]");
    assert_eq!(text_of(sandbox.work.join(".cuda-version")), "12.9\n");
}

#[test]
fn two_needs_that_conflict_are_named() {
    let sandbox = with_installed(&["12.4.1"]);
    add_torch(&sandbox, ".venv", "'12.4'");
    sandbox.write("log", "a.cu(3): error: texture is not a template\n");
    let ran = sandbox
        .ok("cudaup explain --fix log")
        .prints("No toolkit can cure it")
        .prints("PyTorch 2.6.0 needs CUDA 12");
    assert!(!sandbox.work.join(".cuda-version").exists(), "{ran}");
}

#[test]
fn doctor_carries_out_its_own_steps() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.add_compiler("", "11.4.0");
    sandbox.publish("11.8.0");
    add_torch(&sandbox, ".venv", "'11.8'");
    sandbox.ok("cudaup doctor --no-compile --fix").prints("No problem was found");
    sandbox.write("Makefile", "NVCC = /usr/local/cuda/bin/nvcc\n");
    let ran = sandbox.ok("cudaup doctor --no-compile").prints("cuda-env --usr-local make");
    assert!(!ran.stdout.contains("No problem"), "{ran}");
}

const RELEASES: [&str; 5] = ["11.8.0", "12.4.1", "12.8.2", "12.9.2", "13.0.3"];
const MACHINES: [&str; 6] = [
    "",
    "470.256.02, 3.7, K80",
    "535.104.05, 8.6, A10",
    "580.95.05, 6.1, GTX 1080",
    "580.95.05, 12.0, RTX 5090",
    "570.86.10, 9.0, H100",
];
const LOGS: [&str; 8] = [
    "a.cu:1:10: fatal error: cusparse.h: No such file or directory",
    "a.cu:1:10: fatal error: cuda_fp4.h: No such file or directory",
    "a.cu(3): error: texture is not a template",
    "nvcc fatal   : Unsupported gpu architecture 'compute_70'",
    "nvcc fatal   : Unsupported gpu architecture 'compute_120'",
    "OSError: libcublas.so.12: cannot open shared object file: No such file or directory",
    "arch_list[-1] += '+PTX'\nIndexError: list index out of range",
    "sh: 1: nvcc: not found",
];

fn machine(gpu: &str, torch: Option<&str>, installed: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.add_compiler("", "9.5.0");
    if !gpu.is_empty() {
        sandbox.add_script("nvidia-smi", &format!("echo {gpu}"));
    }
    sandbox.publish(installed);
    sandbox.ok(&format!("cudaup install {installed} --profile minimal"));
    if let Some(cuda) = torch {
        add_torch(&sandbox, ".venv", cuda);
    }
    sandbox
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..crate::properties::seeded() })]

    #[test]
    fn a_plan_is_neither_undone_by_doctor_nor_given_again(
        gpu in prop::sample::select(&MACHINES[..]),
        torch in prop::option::of(prop::sample::select(&["'11.8'", "'12.4'", "'12.8'", "'13.0'"][..])),
        installed in prop::sample::select(&RELEASES[..]),
        log in prop::sample::select(&LOGS[..]),
    ) {
        let sandbox = machine(gpu, torch, installed);
        sandbox.write("log", log);
        let plan = || {
            let report = sandbox.ok("cudaup explain --json log").json();
            let steps = fix_of(&report["findings"][0]);
            steps.split("; ").filter(|it| it.starts_with("cudaup ")).map(str::to_owned).collect::<Vec<_>>()
        };
        let first = plan();
        if let Some(series) = first.iter().find_map(|it| it.strip_prefix("cudaup pin ")?.split(' ').next()) {
            let known = cudaup::catalog::Catalog::built_in().releases().unwrap();
            let series: cudaup::model::Version = series.parse().unwrap();
            sandbox.publish(&known.iter().rfind(|it| series.covers(it)).unwrap().to_string());
        }
        sandbox.ok("cudaup explain --fix log");
        prop_assert_eq!(plan(), [""; 0], "after {:?}", first);

        let report = sandbox.run("cudaup doctor --no-compile --json").json();
        let repins = report["findings"].as_array().unwrap().iter().any(|it| fix_of(it).contains("cudaup pin"));
        prop_assert!(!repins || !first.iter().any(|it| it.contains(" pin ")), "{first:?}, then {}", report["findings"]);
    }
}

#[test]
fn a_cure_lasts_in_the_pin_and_says_what_rules_a_release_out() {
    let sandbox = Sandbox::new();
    sandbox.add_compiler("", "11.4.0");
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup init 12.4 --profile minimal --arch 8.0");
    sandbox.add_script("build", NEEDS_CUSPARSE);
    sandbox.ok("cudaup explain --fix -- build");
    assert!(text_of(sandbox.work.join(".cuda-version")).contains("components = cusparse"));

    add_torch(&sandbox, ".venv", "'12.4'");
    sandbox.ok("cudaup pin 11.8").says("PyTorch 2.6.0 needs CUDA 12");
    sandbox
        .run("cudaup explain -- cuda-env build")
        .prints("cudaup pin 12.4")
        .prints("rules out 11.8");
}

#[test]
fn a_pin_that_is_overridden_or_above_the_clone_is_left_to_the_user() {
    let sandbox = with_installed(&["12.9.2", "12.4.1", "11.8.0"]);
    let pin = sandbox.write(".cuda-version", "11.8");
    sandbox.add_script("build", &format!("echo \"{}\"; exit 1", LOGS[4]));
    sandbox
        .run("cudaup explain --fix -- cuda-env +12.4 build")
        .exits(1)
        .prints("is overridden here");
    sandbox.write("clone/.git/HEAD", "");
    let ran = sandbox.run_in("clone", "cudaup explain --fix -- cuda-env build");
    ran.exits(1).prints("above this clone").says("Left for you");
    assert_eq!(text_of(pin), "11.8");
}

#[test]
fn no_build_folder_is_emptied_or_reset_unasked() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.write("b/meson-info/intro-dependencies.json", "[]");
    let compilers = r#"{ "host": { "cuda": { "id": "nvcc", "version": "11.8.89" } } }"#;
    sandbox.write("b/meson-info/intro-compilers.json", compilers);
    sandbox.add_script("meson", "echo > wiped");
    sandbox.add_script("build", &format!("echo '{}'; exit 1", LOGS[7]));
    sandbox.run("cudaup explain --fix -- build b").says("Left for you: cuda-env meson");
    assert!(!sandbox.work.join("wiped").exists());

    let cache =
        sandbox.write("kept/CMakeCache.txt", "CMAKE_CUDA_COMPILER:FILEPATH=/gone/bin/nvcc\n");
    sandbox.run("cudaup doctor --no-compile --fix").prints("run:  cuda-env cmake");
    assert!(cache.exists());
}

#[test]
fn a_cure_installs_into_the_environment_that_the_command_named() {
    let sandbox = with_installed(&["12.4.1"]);
    add_torch(&sandbox, "other", "'12.4'");
    sandbox.write("other/pyvenv.cfg", "");
    sandbox.add_script("pip", "echo 'error: this isolated build has fetched torch 2.9'; exit 1");
    std::fs::create_dir(sandbox.work.join("other/bin")).unwrap();
    std::fs::rename(sandbox.tools.join("pip"), sandbox.work.join("other/bin/pip")).unwrap();
    let ran =
        sandbox.run("cudaup explain -- other/bin/pip install x").prints("cudaup pip install x");
    assert!(
        ran.stdout.lines().any(|it| it.contains("VIRTUAL_ENV=") && it.contains("other")),
        "{ran}"
    );
}
