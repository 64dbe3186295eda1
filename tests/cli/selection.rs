use testkit::{Ran, Sandbox, exe};

use crate::{text_of, with_installed};

#[test]
fn argument_beats_variable_beats_nearest_pin_beats_default() {
    let mut sandbox = with_installed(&["11.8.0", "12.1.1", "12.4.1", "12.9.2"]);
    sandbox.write("project/.cuda-version", "12.9\n");
    sandbox.run_in("project/inner", "cudaup pin 12.1").ok();
    sandbox.ok("nvcc --version").prints("11.8.0");
    sandbox.run_in("project/other", "nvcc --version").prints("12.9.2");
    sandbox.run_in("project/inner/deep", "nvcc --version").prints("12.1.1");
    sandbox.run_in("project/inner", "cudaup show").ok().prints("pinned by");
    sandbox.set("CUDAUP_TOOLKIT", "cu124");
    sandbox.run_in("project/inner", "nvcc --version").prints("12.4.1");
    sandbox.run_in("project/inner", "nvcc +11 --version").prints("11.8.0");
    sandbox.ok("cuobjdump +latest --version").prints("12.9.2");
}

#[test]
fn a_partial_request_takes_the_newest_installed_match() {
    let sandbox = with_installed(&["12.4.0", "12.1.1"]);
    sandbox.ok("nvcc +12 --version").prints("12.4.0");
    sandbox.ok("cudaup pin 12.4 --exact");
    assert_eq!(text_of(sandbox.work.join(".cuda-version")), "12.4.0\n");
}

#[test]
fn what_is_not_installed_is_an_error_unless_auto_install_is_set() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup pin 12.4").says("Next: `cudaup install`");
    sandbox.run("nvcc --version").fails("run `cudaup install`");
    sandbox.run("nvcc +11.8 --version").fails("run `cudaup install 11.8`");
    sandbox.ok("cudaup config set auto-install true");
    assert_eq!(sandbox.ok("nvcc --version").stdout, "CUDA Version 12.4.1\n");
}

#[test]
fn a_pin_that_asks_for_more_is_not_met_in_silence() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile minimal");
    sandbox.write(".cuda-version", "12.4\nprofile = build\ncomponents = cusparse\n");
    sandbox.run("nvcc --version").fails("lacks the build profile, cusparse");
    sandbox.ok("cudaup install");
    sandbox.ok("nvcc --version");
}

#[test]
fn pin_keeps_the_other_lines_and_refuses_what_does_not_exist() {
    let sandbox = Sandbox::new();
    let pin =
        sandbox.write(".cuda-version", "# for the cluster\n11.8  # see CI\nprofile = build\n");
    sandbox.ok("cudaup pin 12.4");
    sandbox.run("cudaup pin 12.7").fails("not a known release");
    sandbox.run("cudaup pin lastest").fails("neither a CUDA version nor a linked toolkit");
    assert_eq!(text_of(pin), "# for the cluster\n12.4  # see CI\nprofile = build\n");
}

#[test]
fn default_installs_if_needed() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup default 12.4");
    sandbox.ok("cudaup default").prints("12.4");
    sandbox.ok("nvcc --version").prints("12.4.1");
}

#[test]
fn with_no_selection_or_system_the_next_nvcc_runs() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.ok("cudaup default none");
    sandbox.run("nvcc --version").fails("no CUDA toolkit is selected");
    let system = sandbox.tools.join(exe("nvcc"));
    sandbox.add_program(&system);
    assert_eq!(sandbox.ok("nvcc x.cu").json()["program"], system.to_str().unwrap());
    sandbox.ok("cudaup default 12.4");
    assert_eq!(sandbox.ok("nvcc +system x.cu").json()["program"], system.to_str().unwrap());
}

#[test]
fn shims_pass_arguments_and_status_through() {
    let sandbox = with_installed(&["12.4.1"]);
    let arguments = ["-E", "a b", "", "&^%PATH%", "\"q\" 'é' \\", "+12"];
    let called = Ran::of(sandbox.command("nvcc").args(arguments)).ok().json();
    assert!(
        called["arguments"].as_array().unwrap().ends_with(&arguments.map(Into::into)),
        "{called}"
    );
    sandbox.run("nvcc --exit 42").exits(42);
    sandbox.run("cuda-env nvcc --exit 7").exits(7);
    sandbox.run("compute-sanitizer x").fails("cudaup component add sanitizer");
    sandbox.run("cudaup which nvc").fails("check the name");
    sandbox.run("cudaup-shim --version").fails("only under the name of a tool");
}

#[test]
fn commands_run_in_one_toolkits_environment() {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    sandbox.add_program(&sandbox.tools.join(exe("build")));
    let prefix = sandbox.prefix("12.4");
    for line in ["cuda-env +12.4 build --flag", "cudaup run 12.4 build --flag"] {
        let called = sandbox.ok(line).json();
        let variable = |name: &str| called["variables"][name].as_str().unwrap();
        assert_eq!([variable("CUDA_HOME"), variable("CUDA_PATH")], [prefix.to_str().unwrap(); 2]);
        assert_eq!(std::env::split_paths(variable("PATH")).next().unwrap(), prefix.join("bin"));
        assert_eq!(called["arguments"][0], "--flag");
    }
    sandbox.ok("cuda-env +12.4 nvcc --version").prints("12.4.1");
    assert_eq!(sandbox.ok("cuda-env +12.4 --json").json()["CUDA_HOME"], prefix.to_str().unwrap());
    assert_eq!(
        sandbox.ok("cudaup which nvcc --toolkit 12.4").stdout.trim_end(),
        prefix.join("bin").join(exe("nvcc")).to_str().unwrap()
    );
}
