//! Wrappers that lead back to nvcc.

use testkit::Sandbox;

use crate::{text_of, with_installed};

/// Counts its calls, and gives up after 40, so that a fault here cannot take the machine down.
fn add_wrapper(sandbox: &Sandbox, name: &str, command: &str) {
    let calls = sandbox.write("calls", "");
    let calls = calls.display();
    sandbox.add_script(name, &format!("printf x >>{calls}; read -r seen <{calls}; [ ${{#seen}} -lt 40 ] && exec {command} \"$@\""));
}

#[test]
fn a_compiler_that_wraps_nvcc_stays_and_is_not_followed() {
    let mut sandbox = with_installed(&["12.4.1"]);
    for (name, most_calls) in [("nvcc_wrapper", 0), ("mpicxx", 2)] {
        add_wrapper(&sandbox, name, "nvcc -ccbin g++");
        sandbox.set("CXX", name);
        assert_eq!(sandbox.ok("cuda-env g++").json()["variables"]["CXX"], name);
        assert_eq!(text_of(sandbox.work.join("calls")).len(), most_calls);
    }
}

#[test]
fn a_compiler_that_starts_cuda_env_is_not_asked_again() {
    let mut sandbox = with_installed(&["12.4.1"]);
    add_wrapper(&sandbox, "my++", "cuda-env g++");
    sandbox.set("CXX", "my++");
    sandbox.ok("cuda-env g++");
    assert_eq!(text_of(sandbox.work.join("calls")).len(), 2);
}

#[test]
fn any_other_loop_ends_with_a_message() {
    let sandbox = with_installed(&["12.4.1"]);
    let other = crate::environment::classic_toolkit(&sandbox, "work/other", "11.8");
    add_wrapper(&sandbox, "loop", &sandbox.home.join("bin/nvcc").display().to_string());
    std::fs::rename(sandbox.tools.join("loop"), other.join("bin/nvcc")).unwrap();
    sandbox.ok("cudaup link other other");
    sandbox.ok("cudaup default other");
    sandbox.run("nvcc a.cu").fails("keeps leading back to itself");
    assert!(text_of(sandbox.work.join("calls")).len() < 10);
}
