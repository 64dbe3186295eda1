//! `cuda.lock` and mirrors.

use testkit::Sandbox;

use crate::{text_of, with_installed};

#[test]
fn a_lock_covers_linux_and_windows_and_is_stable() {
    let sandbox = Sandbox::new();
    sandbox.write(".cuda-version", "12.4\nprofile = build\ncudnn = 8.9\nnccl = 2.26\n");
    sandbox.ok("cudaup lock");
    let text = text_of(sandbox.work.join("cuda.lock"));
    let lock: toml::Table = text.parse().unwrap();
    assert_eq!(lock["release"].as_str(), Some("12.4.1"));
    for platform in ["linux-x86_64", "windows-x86_64"] {
        assert_eq!(lock["platforms"][platform]["addons"]["cudnn"].as_str(), Some("8.9.7.29"));
        assert!(lock["platforms"][platform]["artifacts"].as_array().unwrap().len() > 10);
    }
    sandbox.ok("cudaup lock --upgrade");
    assert_eq!(text_of(sandbox.work.join("cuda.lock")), text);
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn with_a_lock_newer_releases_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.7.0");
    sandbox.write(".cuda-version", "12.7");
    sandbox.run("cudaup install --locked").fails("run `cudaup lock`");
    sandbox.ok("cudaup lock");
    sandbox.publish("12.7.1");
    sandbox.ok("cudaup install 12.7");
    sandbox.run("nvcc --version").fails("cudaup install");
    sandbox.ok("cudaup install --locked");
    sandbox.ok("nvcc --version").prints("12.7.0");
    sandbox.run("cudaup component add cusparse-static").fails("cuda.lock decides");
    sandbox.run("cudaup component remove cusolver").fails("cuda.lock decides");
    sandbox.run("cudaup uninstall 12.7.0").fails("12.7.0-lock");
    sandbox.ok("cudaup lock --upgrade");
    sandbox.ok("cudaup install");
    sandbox.ok("nvcc --version").prints("12.7.1");
}

#[test]
fn a_lock_that_disagrees_with_its_pin_is_never_used() {
    let sandbox = with_installed(&["12.4.1", "12.9.2"]);
    sandbox.write(".cuda-version", "12.4");
    sandbox.ok("cudaup lock");
    sandbox.ok("cudaup install");
    sandbox.ok("cudaup pin 12.9");
    sandbox.run("nvcc --version").fails("now asks for `12.9");
    sandbox.run("cudaup install --locked").fails("run `cudaup lock`");
    sandbox.ok("cudaup install").says("updated");
    sandbox.ok("nvcc --version").prints("12.9.2");
}

#[test]
fn a_cloned_lock_cannot_name_anything_outside_the_catalogue() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.write(".cuda-version", "12.4");
    sandbox.ok("cudaup lock");
    let lock = text_of(sandbox.work.join("cuda.lock"));
    let checksum = lock.split("checksum = \"").nth(1).unwrap().get(..64).unwrap();
    for (forged, message) in [
        (lock.replace(checksum, &"0".repeat(64)), "catalogue does not have"),
        (lock.replacen("path = \"", "path = \"evil/", 1), "catalogue does not have"),
        (lock.replacen("path = \"", "path = \"../", 1), "leads outside"),
        (lock.replace("release = \"12.4.1\"", "release = \"../../x\""), "not a version"),
        (lock.replace("format = 1", "format = 2"), "newer cudaup"),
        (
            lock.split("[[")
                .filter(|entry| !entry.contains("/cccl-"))
                .collect::<Vec<_>>()
                .join("[["),
            "is incomplete",
        ),
    ] {
        sandbox.write("cuda.lock", forged);
        sandbox.run("cudaup install --locked").fails(message);
    }
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn a_mirror_is_topped_up_and_serves_offline() {
    let mut sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup mirror copy 12.4 --profile minimal");
    let copy = sandbox.work.join("copy");
    let damaged =
        testkit::files_below(&copy).into_iter().find(|file| file.contains("cccl")).unwrap();
    testkit::write(&copy.join(&damaged), "damaged");
    sandbox.server.take_requests();
    sandbox.ok("cudaup mirror copy 12.4");
    let fetched: Vec<_> =
        sandbox.server.take_requests().into_iter().map(|request| request.path).collect();
    assert!(
        fetched.contains(&damaged) && !fetched.iter().any(|path| path.contains("nvcc")),
        "{fetched:?}"
    );

    sandbox.set("CUDAUP_MIRROR", copy);
    sandbox.ok("cudaup install 12.4 --offline");
    sandbox.ok("nvcc --version").prints("12.4.1");
}

#[test]
fn a_mirror_can_be_filled_for_another_platform() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    let manifest = sandbox.home.join("catalog/releases/12.4.1.toml");
    testkit::write(
        &manifest,
        text_of(&manifest).replacen(testkit::release::PLATFORM, "linux-ppc64le", 1),
    );
    sandbox.ok("cudaup mirror copy 12.4.1 --platform linux-ppc64le");
    assert!(
        testkit::files_below(&sandbox.work.join("copy")).iter().any(|file| file.contains("nvcc"))
    );
    sandbox.run("cudaup install 12.4.1").fails("is known for linux-ppc64le");
}

#[test]
fn locking_keeps_the_release_in_use_and_system_needs_no_lock() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.write(".cuda-version", "12");
    sandbox.ok("cudaup lock").says("Locked CUDA 12.4.1");
    sandbox.ok("cudaup pin system");
    sandbox.ok("cudaup install").says("nothing to install");
}
