//! Arguments and next steps of single commands.

use testkit::Sandbox;

use crate::{runtime_file, with_installed};

#[test]
fn every_name_in_the_list_can_be_given_to_a_command() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.publish_cudnn();
    sandbox.write("project/.cuda-version", "12.4\ncudnn = 8.9\n");
    sandbox.run_in("project", "cudaup install").ok();
    let [_, variant] = &sandbox.installed()[..] else { panic!("there are two toolkits") };

    let prefix = sandbox.prefix(variant);
    assert!(prefix.join("include/cudnn.h").exists());
    sandbox.ok(&format!("cudaup which nvcc --toolkit {variant}")).prints(prefix.to_str().unwrap());
    sandbox.ok(&format!("cudaup component list --installed --toolkit {variant}")).prints("8.9.7");
    sandbox.ok(&format!("cudaup verify {variant}")).says(&format!("{variant} is intact"));
    sandbox
        .run(&format!("cudaup component remove cudnn --toolkit {variant}"))
        .fails("that project");
    sandbox.run("cudaup prefix 12.4.1-cudnn9").fails(&format!("one of 12.4.1, {variant}"));

    let ran = sandbox.ok(&format!("cudaup uninstall 12.4 {variant} 12.4.1"));
    assert_eq!(ran.stderr.matches("Uninstalled").count(), 2, "{ran}");
}

#[test]
fn uninstall_clears_only_a_default_that_it_removed() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.ok("cudaup config set default 12.9");
    sandbox.ok("cudaup uninstall 12.4");
    sandbox.ok("cudaup default").prints("12.9");
}

#[test]
fn default_installs_without_advising_to_run_itself() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.publish("12.9.2");
    let ran = sandbox.ok("cudaup default 12.9").says("The default is 12.9, at present CUDA 12.9.2");
    assert!(!ran.stderr.contains("cudaup default"), "{ran}");
}

#[test]
fn verify_reports_every_toolkit_that_is_in_trouble() {
    let sandbox = with_installed(&["11.8.0", "12.4.1", "12.9.2"]);
    std::fs::remove_file(sandbox.prefix("12.4").join("include/cuda.h")).unwrap();
    testkit::write(&sandbox.prefix("11.8").join(".cudaup/receipt.json"), "");
    sandbox
        .run("cudaup verify")
        .fails("receipt.json")
        .says("1 damaged file in CUDA 12.4.1")
        .says("CUDA 12.9.2 is intact");
}

#[test]
fn a_profile_beside_the_pins_is_never_dropped_in_silence() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.write(".cuda-version", "12.4\nprofile = minimal\n");
    sandbox.run("cudaup install --profile runtime").fails("the pin asks for the minimal profile");
    sandbox.ok("cudaup install --profile runtime --into image").says("runtime profile");
    let image = sandbox.work.join("image");
    assert!(image.join(runtime_file("cublas", "12.4.1")).exists());
    assert!(!image.join("include/cuda.h").exists());
    sandbox.ok("cudaup install --profile build").says("build profile");
}

#[test]
fn a_mistaken_command_line_gets_its_next_step() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.write("file", "");
    for (line, status, step) in [
        ("use 12.4", 2, "cudaup pin"),
        ("12.4", 2, "cudaup pin"),
        ("+11.8 prefix", 1, "cudaup install 11.8"),
        ("remove cudnn", 2, "cudaup component remove"),
        ("instal", 2, "'install'"),
        ("install 12.4 cudnn", 1, "-c cudnn"),
        ("run make all", 1, "cuda-env make"),
        ("lock", 1, "cudaup pin"),
        ("mirror file/copy 12.4", 1, "a folder that you can write to"),
        ("config set run-path maybe", 1, "cudaup config set --help"),
        ("uninstall mine", 1, "name one of 12.4.1"),
    ] {
        sandbox.run(&format!("cudaup {line}")).exits(status).says(step);
    }
}

#[test]
fn a_faulty_mirror_setting_stops_nothing_that_fetches_nothing() {
    let mut sandbox = with_installed(&["12.4.1"]);
    sandbox.set("CUDAUP_MIRROR", "ftp://127.0.0.1");
    for line in ["component list", "prune", "uninstall 12.4"] {
        sandbox.ok(&format!("cudaup {line}"));
    }
}
