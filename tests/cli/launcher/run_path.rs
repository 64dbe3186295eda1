use super::arguments;
use crate::with_installed;

#[test]
fn only_links_of_a_shared_library_get_a_run_path_and_a_setting_turns_it_off() {
    let sandbox = with_installed(&["12.4.1"]);
    let run_path = format!("-rpath={}", sandbox.prefix("12.4").join("lib64").display());
    let has_run_path = |line: &str| arguments(sandbox.run(line)).last() == Some(&run_path);
    for line in [
        "nvcc k.cu -cudart shared",
        "nvcc -shared k.o -lcublas -Xlinker -rpath=mine",
        "nvcc k.o -Xlinker -lcublas",
        "nvcc k.o x/libcublas.so",
    ] {
        assert!(has_run_path(line), "{line}");
    }
    for line in [
        "nvcc k.cu -lm -lcuda",
        "nvcc -c k.cu -lcublas",
        "nvcc -dlink k.o",
        "nvcc --lib k.o",
        "nvcc k.cu -lcublas -Xcompiler -static-pie",
    ] {
        assert!(!has_run_path(line), "{line}");
    }
    sandbox.ok("cudaup config set run-path false");
    assert!(!has_run_path("nvcc k.cu -lcublas"));
}

#[test]
fn a_link_against_a_stub_names_the_component() {
    let sandbox = testkit::Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile build -c cublas");
    let ran = sandbox.ok("nvcc k.cu -lcublas,cusparse").says("cudaup component add cusparse");
    assert!(!ran.stderr.contains("cublas"), "{ran}");
    assert_eq!(sandbox.ok("nvcc -c k.cu -lcusparse").stderr, "");
}
