//! Whole installers, on reconstructions of each documented layout.

use cudaup::model::text::listed;
use cudaup::model::{Family, Platform};
use testkit::installer::{self, UNWANTED};
use testkit::release::{Artifact, library};
use testkit::sandbox::fake_tool;
use testkit::{Files, Sandbox, files_below};

use crate::{runtime_file, text_of};

fn artifact(release: &str, name: &str, bytes: Vec<u8>) -> Artifact {
    let holds =
        listed(Family::in_installer(&release.parse().unwrap(), &Platform::host())).replace(',', "");
    Artifact::new(&holds, "nvidia", &format!("cuda/{release}/{name}"), bytes)
}

/// This platform's installer of each generation.
fn generations() -> Vec<(&'static str, Vec<u8>)> {
    if cfg!(windows) {
        let exe = |release, compiler, library: fn(&str) -> String| {
            (
                release,
                installer::exe(&installer::windows_layout(release, fake_tool(), compiler, library)),
            )
        };
        return vec![
            exe("9.0.176", "compiler", str::to_owned),
            exe("10.1.243", "nvcc", str::to_owned),
            exe("11.2.2", "cuda_nvcc/nvcc", |name| format!("lib{name}/{name}")),
        ];
    }
    let toolkit = |release| installer::linux_toolkit(release, fake_tool());
    vec![
        ("9.0.176", installer::nested(&toolkit("9.0.176"), &installer::old_runfile)),
        ("10.1.243", installer::one_level(&toolkit("10.1.243"), &installer::old_runfile)),
        ("11.2.2", installer::per_component(&toolkit("11.2.2"), &installer::new_runfile)),
    ]
}

fn installer_of(release: &str) -> Vec<u8> {
    if cfg!(windows) {
        installer::exe(&installer::windows_layout(release, fake_tool(), "compiler", str::to_owned))
    } else {
        installer::nested(&installer::linux_toolkit(release, fake_tool()), &installer::old_runfile)
    }
}

#[test]
fn locks_of_one_installer_with_other_components_get_other_prefixes() {
    let sandbox = Sandbox::new();
    sandbox
        .publish_artifacts("9.0.176", &[artifact("9.0.176", "installer", installer_of("9.0.176"))]);
    let has_cublas = |profile: &str| {
        sandbox.write(&format!("{profile}/.cuda-version"), format!("9.0\nprofile = {profile}"));
        sandbox.run_in(profile, "cudaup lock").ok();
        sandbox.run_in(profile, "cudaup install").ok();
        sandbox.run_in(profile, "cudaup show").ok().stdout.contains("cublas")
    };
    assert_eq!(["minimal", "default", "minimal"].map(has_cublas), [false, true, false]);
}

#[test]
fn each_generation_installs_by_component_and_is_fetched_once() {
    for (release, bytes) in generations() {
        let sandbox = Sandbox::new();
        sandbox.publish_artifacts(release, &[artifact(release, "installer", bytes)]);
        sandbox.ok(&format!("cudaup install {release} --profile minimal"));
        sandbox.ok("nvcc --version").prints(release);
        let prefix = sandbox.prefix(release);
        assert!(
            prefix.join("nvvm/libdevice/libdevice.10.bc").exists()
                && prefix.join("licenses/nvcc/EULA.txt").exists(),
            "{release}"
        );
        assert!(!prefix.join("include/cusparse.h").exists(), "{release}");

        sandbox.server.take_requests();
        sandbox.ok("cudaup component add cusparse-dev");
        assert_eq!(text_of(prefix.join("include/cusparse.h")), format!("cusparse {release}"));
        assert_eq!(
            text_of(prefix.join(runtime_file("cusparse", release))),
            format!("library {release}")
        );
        assert!(!prefix.join("lib64/libcusparse_static.a").exists());
        assert!(sandbox.server.take_requests().is_empty());

        let store = sandbox.home.join("store");
        assert!(
            files_below(&store)
                .iter()
                .all(|file| std::fs::read(store.join(file)).unwrap() != UNWANTED.as_bytes()),
            "{release}"
        );
    }
}

#[test]
fn old_releases_live_side_by_side() {
    let sandbox = Sandbox::new();
    let releases = [("7.5", "7.5.18"), ("8.0.44", "8.0.44"), ("8.0.61", "8.0.61")];
    for (pin, release) in releases {
        sandbox
            .publish_artifacts(release, &[artifact(release, "installer", installer_of(release))]);
        sandbox.run_in(pin, &format!("cudaup pin {pin}")).ok();
        sandbox.run_in(pin, "cudaup install").ok();
    }
    for (pin, release) in releases {
        sandbox.run_in(pin, "nvcc --version").ok().prints(release);
        let prefix = sandbox.run_in(pin, "cudaup prefix").ok().stdout;
        assert_eq!(
            text_of(format!("{}/include/cusparse.h", prefix.trim_end())),
            format!("cusparse {release}")
        );
    }
}

#[cfg(unix)]
#[test]
fn patches_are_applied_in_order() {
    let sandbox = Sandbox::new();
    let cublas = |version: &str| {
        Files::new()
            .program(&format!("libcublas.so.{version}"), version)
            .link("libcublas.so", &format!("libcublas.so.{version}"))
    };
    let in_place = cublas("9.0.282")
        .under("payload/lib64")
        .file("payload/include/cublas.h", "first")
        .program("install_patch.pl", UNWANTED);
    let by_manifest = cublas("9.0.480")
        .under("payload/cublas")
        .file("payload/install_manifest", "copy cublas/libcublas* CUDADIR lib64\n");
    let patch = |name, files| artifact("9.0.176", name, installer::old_runfile(files));
    sandbox.publish_artifacts(
        "9.0.176",
        &[
            artifact("9.0.176", "base", installer_of("9.0.176")),
            patch("one", &in_place),
            patch("two", &by_manifest),
        ],
    );
    sandbox.ok("cudaup install 9.0");
    let prefix = sandbox.prefix("9.0");
    assert_eq!(
        [text_of(prefix.join("include/cublas.h")), text_of(prefix.join("lib64/libcublas.so"))],
        ["first", "9.0.480"]
    );

    sandbox.ok("cudaup uninstall 9.0");
    sandbox
        .ok("cudaup install 9.0 --offline --from ../mirror/nvidia/cuda/9.0.176/base")
        .says("without NVIDIA's patches");
    assert_eq!(text_of(prefix.join("lib64/libcublas.so")), "library 9.0.176");
}

#[test]
fn an_installer_without_a_compiler_fails_with_a_listing() {
    let sandbox = Sandbox::new();
    let files =
        Files::new().file("surprise/tools/nvcc.bin", "?").file("builds/other/include/x.h", "");
    sandbox.publish_artifacts(
        "10.1.243",
        &[artifact("10.1.243", "installer", installer::old_runfile(&files))],
    );
    sandbox
        .run("cudaup install 10.1")
        .fails("found no bin/nvcc")
        .says("builds/other/include")
        .says("surprise/tools");
    assert!(sandbox.installed().is_empty());
}

#[test]
fn old_artifacts_may_have_no_size_an_md5_or_two_checksums() {
    let bytes = installer_of("9.1.85");
    let other = "0".repeat(64);
    for (checksums, is_right) in [
        (format!("checksum = \"{}\"", testkit::md5(&bytes)), true),
        (
            format!("checksum = \"{other}\", earlier-checksum = \"{}\"", testkit::sha256(&bytes)),
            true,
        ),
        (format!("checksum = \"{}\"", &other[..32]), false),
    ] {
        let sandbox = Sandbox::new();
        sandbox.publish_artifacts("9.1.85", &[artifact("9.1.85", "installer", bytes.clone())]);
        let manifest = sandbox.home.join("catalog/releases/9.1.85.toml");
        testkit::write(
            &manifest,
            text_of(&manifest).replace(
                &format!("size = {}, checksum = \"{}\"", bytes.len(), testkit::sha256(&bytes)),
                &checksums,
            ),
        );
        sandbox
            .run("cudaup install 9.1")
            .says(&format!("1 file, {}", indicatif::DecimalBytes(bytes.len() as u64)))
            .exits(i32::from(!is_right));
    }
}

#[test]
fn a_given_file_is_checked_against_the_manifest_or_the_users_checksum() {
    let sandbox = Sandbox::new();
    let (listed, unlisted) = (installer_of("8.0.61"), installer_of("8.0.27"));
    sandbox.publish_artifacts("8.0.61", &[artifact("8.0.61", "installer", listed.clone())]);
    let sha256 = testkit::sha256(&unlisted);
    sandbox.write("listed.run", listed);
    sandbox.write("unlisted.run", unlisted);

    sandbox.run("cudaup install 8.0 --from unlisted.run").fails("--sha256");
    sandbox
        .run(&format!("cudaup install 8.0.27 --from listed.run --sha256 {sha256}"))
        .fails("has the SHA-256");
    sandbox
        .run(&format!("cudaup install 9.0.5 --from unlisted.run --sha256 {sha256}"))
        .fails("holds CUDA 8.0, not 9.0.5");
    sandbox.ok("cudaup install 8.0 --from listed.run");
    sandbox.ok(&format!(
        "cudaup install 8.0.27 --profile minimal --from unlisted.run --sha256 {sha256}"
    ));
    assert_eq!(sandbox.installed(), ["8.0.27", "8.0.61"]);

    sandbox.ok("cudaup pin 8.0.27");
    sandbox.ok("cudaup install").says("already installed");
    sandbox.ok("cudaup component add cusparse");
    let cudnn = library("cudnn", "5.1").under("cuda").tar_gz();
    let add = format!("--from cudnn.tgz --sha256 {}", testkit::sha256(&cudnn));
    sandbox.write("cudnn.tgz", cudnn);
    sandbox.run(&format!("cudaup component add cudnn {add}")).fails("cudnn@VERSION");
    sandbox.run(&format!("cudaup component add cutensor@1 {add}")).fails("found no cutensor");
    sandbox.ok(&format!("cudaup component add cudnn@5.1 {add}"));
    assert_eq!(text_of(sandbox.prefix("8.0.27").join("include/cudnn.h")), "cudnn 5.1");
    assert!(sandbox.server.take_requests().is_empty());
}
