//! Which build of an add-on locks, mirrors and offline installs take.

use testkit::Sandbox;
use testkit::release::{library, nvidia_archive};

use crate::text_of;

/// cuDNN 9.11 and later do not run on a V100.
fn with_two_cudnns() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    let build =
        |version| (version, "12", nvidia_archive("cudnn", version, library("cudnn", version)));
    sandbox.publish_addon("cudnn", &["9.10.2", "9.14.0"].map(build));
    sandbox
}

#[test]
fn a_lock_and_a_mirror_go_by_the_pins_architectures() {
    let sandbox = with_two_cudnns();
    #[cfg(unix)]
    sandbox.add_script("nvidia-smi", "echo '550.54.15, 7.0, Tesla V100'");
    for (arch, version) in [("", "9.14.0"), ("arch = 7.0, 9.0", "9.10.2")] {
        sandbox.write(".cuda-version", format!("12.4\ncomponents = cudnn\n{arch}"));
        sandbox.ok("cudaup lock").says("leaves out linux-sbsa");
        assert!(
            text_of(sandbox.work.join("cuda.lock")).contains(&format!("cudnn = \"{version}\""))
        );
    }
    sandbox.ok("cudaup mirror usb 12.4 -c cudnn");
    assert!(testkit::files_below(&sandbox.work.join("usb")).iter().any(|it| it.contains("9.14.0")));
}

#[test]
fn an_offline_install_takes_a_fitting_build_that_the_mirror_has_or_names_the_one_to_add() {
    let mut sandbox = with_two_cudnns();
    sandbox.ok("cudaup mirror old 12.4 -c cudnn@9.10");
    sandbox.ok("cudaup mirror new 12.4 -c cudnn");
    sandbox.set("CUDAUP_MIRROR", sandbox.work.join("new"));
    sandbox.write(".cuda-version", "12.4\ncomponents = cudnn\narch = 7.0");
    sandbox.run("cudaup install --offline").fails("cudaup mirror DIR 12.4.1 -c cudnn@9.10.2");
    sandbox.set("CUDAUP_MIRROR", sandbox.work.join("old"));
    sandbox.ok("cudaup install 12.4 -c cudnn --offline").says("taking cudnn 9.10.2");
}

#[test]
fn another_source_never_brings_another_version() {
    let sandbox = with_two_cudnns();
    let mut newer = nvidia_archive("cudnn", "9.14.0", library("cudnn", "9.14.0"));
    newer.source = "bootlin";
    let older = nvidia_archive("cudnn", "9.10.2", library("cudnn", "9.10.2"));
    sandbox.publish_addon("cudnn", &[("9.14.0", "12", newer), ("9.10.2", "12", older)]);
    std::fs::remove_dir_all(sandbox.mirror.join("bootlin")).unwrap();
    sandbox.run("cudaup install 12.4 -c cudnn").fails("404");
}

#[test]
fn a_dry_run_of_an_unknown_release_writes_nothing() {
    let sandbox = Sandbox::new();
    crate::sources::publish_index(&sandbox, "14.1.0");
    sandbox.ok("cudaup install 14.1.0 --dry-run").prints("nvcc");
    assert!(!sandbox.home.exists());
}
