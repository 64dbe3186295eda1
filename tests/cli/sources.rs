//! NVIDIA as a source: falling back to it, and learning releases from its indexes.

use serde_json::json;
use testkit::release::{PLATFORM, from_nvidia, library, nvidia_archive};
use testkit::{Files, Sandbox};

use crate::text_of;

#[cfg(unix)]
#[test]
fn nvidia_steps_in_when_conda_forge_is_unreachable_and_not_forced() {
    let mut sandbox = Sandbox::new();
    sandbox.publish_artifacts(
        "12.4.1",
        &[testkit::release::from_conda("12.4.1"), from_nvidia("12.4.1")].concat(),
    );
    sandbox.set("CUDAUP_CONDA_FORGE_MIRROR", "http://127.0.0.1:1");
    sandbox.run("cudaup install 12.4 --source conda-forge").fails("no connection");
    sandbox.ok("cudaup install 12.4").says("going on from nvidia instead of conda-forge");
    sandbox.ok("nvcc --version").prints("12.4.1");
}

#[cfg(unix)]
#[test]
fn a_library_comes_whole_from_the_first_source_that_has_it() {
    let sandbox = Sandbox::new();
    let mut artifacts = [testkit::release::from_conda("12.4.1"), from_nvidia("12.4.1")].concat();
    artifacts.retain(|artifact| artifact.holds != ["cusolver-headers"]);
    sandbox.publish_artifacts("12.4.1", &artifacts);
    sandbox.ok("cudaup install 12.4");
    let requests = sandbox.server.take_requests();
    assert!(requests.iter().all(|request| request.path.starts_with("nvidia/") == request.path.contains("cusolver")), "{requests:?}");

    sandbox.ok("cudaup install 12.4 --source nvidia");
    assert_eq!(
        text_of(sandbox.prefix("12.4").join("licenses/cublas/LICENSE")),
        "terms of cublas 12.4.1"
    );
    sandbox.ok("cudaup verify");
}

/// Puts a release on the mirror with an index that has things no cudaup has heard of.
pub fn publish_index(sandbox: &Sandbox, release: &str) {
    let mut artifacts = from_nvidia(release);
    artifacts.push(nvidia_archive(
        "warpdrive",
        release,
        Files::new().file("include/warpdrive.h", "new"),
    ));
    sandbox.upload(&artifacts);
    let mut index = json!({ "release_label": release, "new_key": [1] });
    for artifact in &artifacts {
        let leaf = json!({ "relative_path": artifact.path.strip_prefix("cuda/redist/"), "sha256": testkit::sha256(&artifact.bytes), "size": artifact.bytes.len().to_string() });
        index[format!("cuda_{}", artifact.holds[0])] =
            json!({ "version": "13.3.5.0.6", PLATFORM: leaf, "plan9-riscv": leaf, "odd": null });
    }
    let folder = sandbox.mirror.join("nvidia/cuda/redist");
    testkit::write(&folder.join(format!("redistrib_{release}.json")), index.to_string());
    let listing = ["11.0.3", "12.9.2", release, "99.9.9"]
        .map(|version| format!("<a href='redistrib_{version}.json'>x</a>"));
    testkit::write(&folder.join("index.html"), listing.concat());
}

#[test]
fn an_exact_release_that_no_manifest_knows_is_read_from_its_index() {
    let sandbox = Sandbox::new();
    publish_index(&sandbox, "14.5.0");
    sandbox.run("cudaup install 14.5 --dry-run").fails("cudaup update");
    sandbox.ok("cudaup install 14.5.0 -c warpdrive");
    sandbox.ok("nvcc --version").prints("14.5.0");
    assert_eq!(text_of(sandbox.prefix("14").join("include/warpdrive.h")), "new");
    sandbox.ok("cudaup install 14 --offline --dry-run --platform plan9-riscv");
}

#[test]
fn update_learns_from_the_listing_and_a_mirror_passes_it_on() {
    let sandbox = Sandbox::new();
    publish_index(&sandbox, "14.5.0");
    assert_eq!(sandbox.ok("cudaup update").says("redistrib_99.9.9.json").stdout, "cuda 14.5.0\n");
    sandbox.ok("cudaup list --available").prints("14.5.0");
    assert!(sandbox.installed().is_empty());
    sandbox.ok("cudaup mirror offline latest");

    let server = testkit::Server::serve(&sandbox.work.join("offline"));
    for mirror in [server.url().into(), sandbox.work.join("offline").into_os_string()] {
        let mut inside = Sandbox::new();
        inside.set("CUDAUP_MIRROR", mirror);
        inside.ok("cudaup update").prints("14.5.0");
        inside.ok("cudaup install latest");
        inside.ok("nvcc --version").prints("14.5.0");
    }
}

#[test]
fn an_addon_with_a_folder_per_release_gives_the_one_that_fits() {
    let sandbox = crate::with_installed(&["12.4.1"]);
    let (name, placed) = if cfg!(windows) {
        ("cutensor.dll", "bin/cutensor.dll")
    } else {
        ("libcutensor.so.2", "lib64/libcutensor.so.2")
    };
    let files = ["11", "11.0", "12"]
        .iter()
        .fold(Files::new().file("include/cutensor.h", ""), |files, cuda| {
            files.file(&format!("lib/{cuda}/{name}"), *cuda)
        });
    sandbox
        .publish_addon("cutensor", &[("2.2.0", "12", nvidia_archive("cutensor", "2.2.0", files))]);
    sandbox.publish_addon(
        "cusparselt",
        &[("0.7.1", "12", nvidia_archive("cusparselt", "0.7.1", library("cusparseLt", "0.7.1")))],
    );
    sandbox.ok("cudaup component add cutensor libcusparse_lt");
    assert_eq!(text_of(sandbox.prefix("12.4").join(placed)), "12");
    assert!(sandbox.prefix("12.4").join("include/cusparseLt.h").exists());
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_toolkit_installs_even_if_the_gcc_chosen_for_it_cannot_be_had() {
    let sandbox = Sandbox::new();
    sandbox.add_compiler("", "14.2.0");
    for release in ["9.0.176", "12.1.1"] {
        sandbox.publish(release);
        sandbox.run(&format!("cudaup install {release} -c gcc")).fails("404");
        sandbox
            .ok(&format!("cudaup install {release}"))
            .says("going on without that gcc")
            .says("CUDAHOSTCXX");
    }
}

#[test]
fn latest_asks_for_newer_releases_once_a_day_and_never_in_a_dry_run() {
    let sandbox = Sandbox::new();
    publish_index(&sandbox, "14.5.0");
    testkit::write(&sandbox.mirror.join("nvidia/cuda/redist/index.html"), "redistrib_14.5.0.json");
    sandbox.ok("cudaup install latest --dry-run").says("`cudaup update` does");
    assert!(sandbox.server.take_requests().is_empty());
    sandbox.ok("cudaup install latest").says("Installed CUDA 14.5.0");
    sandbox.server.take_requests();
    sandbox.ok("cudaup install latest");
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn without_the_index_an_install_says_what_it_could_not_know() {
    let sandbox = Sandbox::new();
    sandbox.publish("14.0.0");
    sandbox.ok("cudaup install latest").says("there may be a newer release than 14.0.0");
    sandbox.ok("cudaup install latest --offline").says("there may be a newer release than 14.0.0");
    let plan =
        sandbox.ok("cudaup install 13.5.1 --profile complete --dry-run --platform linux-x86_64");
    plan.says("left out").says("gdb");
}

#[test]
fn a_mirror_from_before_the_newest_patch_serves_the_one_that_it_has() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.9.1");
    sandbox.run("cudaup install 12.9.2").fails("404");
    sandbox.ok("cudaup install 12.9").says("lacks files of CUDA 12.9.2");
    assert_eq!(sandbox.installed(), ["12.9.1"]);
}
