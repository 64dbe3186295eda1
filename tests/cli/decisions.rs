//! Every program follows the same decisions, and can show them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use cudaup::home::Home;
use cudaup::home::lock::{Access, Lock};
use testkit::Sandbox;

use crate::environment::classic_toolkit;
use crate::with_installed;

#[test]
fn the_log_gives_reasons_and_no_password() {
    let mut sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.set("CUDAUP_LOG", "debug");
    sandbox.set("CUDAUP_MIRROR", sandbox.server.url().replace("://", "://me:secret@"));
    let install = sandbox.ok("cudaup install 12.4").says("fetching http://127.0.0.1");
    assert!(!install.stderr.contains("secret"), "{install}");
    sandbox.write(".cuda-version", "12.4");
    sandbox.set("CUDA_BIN_PATH", classic_toolkit(&sandbox, "old", "11.8"));
    sandbox.ok("nvcc -c k.cu").says("CUDA 12.4 (pinned by").says("CUDA_BIN_PATH");
    sandbox.variables.remove("CUDAUP_LOG");
    assert_eq!(sandbox.ok("nvcc -c k.cu").stderr, "");
}

#[test]
fn bypass_adds_and_checks_nothing() {
    let mut sandbox = with_installed(&["12.4.1"]);
    classic_toolkit(&sandbox, "work/old", "11.8");
    sandbox.run("nvcc k.cu -Iold/include").fails("CUDA 11.8");
    sandbox.set("CUDAUP_BYPASS", "1");
    for nvcc in ["nvcc".into(), sandbox.prefix("12.4").join("bin/nvcc").display().to_string()] {
        let seen = sandbox.ok(&format!("{nvcc} k.cu -Iold/include")).json();
        assert_eq!(seen["arguments"], serde_json::json!(["k.cu", "-Iold/include"]));
        assert!(seen["variables"]["CUDA_HOME"].is_null());
    }
}

#[test]
fn a_process_that_waits_names_the_holder() {
    let sandbox = with_installed(&["12.4.1"]);
    let lock = Lock::store(&Home::at(&sandbox.home).unwrap(), Access::Exclusive).unwrap();
    let mut uninstall = sandbox.command("cudaup");
    let mut child = uninstall.args(["uninstall", "12.4"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let line = lines.next().unwrap().unwrap();
    drop(lock);
    assert!(line.contains(&format!("waiting for process {}", std::process::id())), "{line}");
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_addon_that_a_variant_fixes_stays() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.publish_cudnn();
    sandbox.write(".cuda-version", "12.4\ncudnn = 8.9");
    sandbox.ok("cudaup install");
    sandbox.run("cudaup component remove cudnn").fails(".cuda-version");
    sandbox.ok("cudaup component add cudnn");
    sandbox.ok("cudaup show").prints("cudnn 8.9");
}

#[cfg(unix)]
#[test]
fn doctor_reports_what_the_launcher_and_cuda_env_act_on() {
    let mut sandbox = with_installed(&["12.4.1"]);
    let old = classic_toolkit(&sandbox, "old", "11.8");
    sandbox.set("CXXFLAGS", format!("-I{}/include", old.display()));
    sandbox.set("CMAKE_PREFIX_PATH", &old);
    sandbox.set("CUDA_TOOLKIT_PATH", &old);
    sandbox.set("NVCC_CCBIN", "g++-99");
    sandbox.ok("nvcc -c k.cu").prints(r#""-ccbin","g++-99""#);
    let report = sandbox.run("cudaup doctor --no-compile").exits(1);
    ["CXXFLAGS", "CMAKE_PREFIX_PATH", "CUDA_TOOLKIT_PATH", "g++-99"]
        .into_iter()
        .fold(report, testkit::Ran::prints);
}

#[cfg(unix)]
#[test]
fn a_linked_toolkit_has_one_library_folder() {
    let sandbox = Sandbox::new();
    let root = classic_toolkit(&sandbox, "local", "12.4");
    let libraries = root.join(format!(
        "targets/{}-linux/lib",
        if cfg!(target_arch = "x86_64") { "x86_64" } else { "sbsa" }
    ));
    testkit::write(&libraries.join("libcudart.so"), "");
    sandbox.ok(&format!("cudaup link local {}", root.display()));
    let libraries = libraries.to_str().unwrap();
    assert_eq!(sandbox.ok("cuda-env +local --json").json()["LD_LIBRARY_PATH"], libraries);
    let arguments = sandbox.ok("nvcc +local k.cu -lcudart").json()["arguments"].to_string();
    assert!(arguments.contains(libraries), "{arguments}");
}
