use testkit::release::{from_conda, from_nvidia};
use testkit::{Reply, Sandbox, files_below};

use crate::{runtime_file, text_of, with_installed};

#[test]
fn the_first_toolkit_becomes_the_default() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.9.2");
    sandbox.publish("12.4.1");
    sandbox
        .ok("cudaup install 12.9")
        .says("Fetching CUDA 12.9.2: ")
        .says("licence")
        .says("now the default");
    sandbox.ok("cudaup install 12.4").says("Next: `cudaup pin 12.4.1`");
    sandbox.ok("nvcc --version").prints("12.9.2");
    assert_eq!(sandbox.installed(), ["12.4.1", "12.9.2"]);
    assert!(text_of(sandbox.prefix("12.4").join("licenses/nvcc/LICENSE")).contains("terms"));
}

#[test]
fn installing_again_contacts_nobody() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.server.take_requests();
    sandbox.ok("cudaup install 12.4").says("already installed");
    sandbox.ok("cudaup uninstall 12.4 --keep-cache");
    assert!(sandbox.installed().is_empty());
    sandbox.ok("cudaup install 12.4 --offline");
    sandbox.ok("nvcc --version").prints("12.4.1");
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn uninstall_returns_the_space_and_keeps_the_users_files() {
    let sandbox = with_installed(&["12.4.1"]);
    let prefix = sandbox.prefix("12.4");
    testkit::write(&prefix.join("include/mine.h"), "mine");
    sandbox.ok("cudaup uninstall 12.4").says("was the default");
    assert_eq!(files_below(&prefix), ["include/mine.h"]);
    assert!(files_below(&sandbox.home.join("store")).is_empty());
    sandbox.ok("cudaup install 12.4");
    assert_eq!(text_of(prefix.join("include/mine.h")), "mine");
}

#[test]
fn uninstall_does_not_guess() {
    let sandbox = with_installed(&["12.4.0", "12.4.1"]);
    sandbox.run("cudaup uninstall 12.4").fails("could mean 12.4.0, 12.4.1");
    assert_eq!(sandbox.installed().len(), 2);
}

#[test]
fn each_profile_holds_what_it_says() {
    let runtime = runtime_file("cusparse", "12.4.1");
    let nvcc = format!("bin/{}", testkit::exe("nvcc"));
    let files = [&*nvcc, "include/cusparse.h", &runtime, "lib64/libcusparse_static.a"];
    for artifacts in if cfg!(windows) {
        vec![from_nvidia("12.4.1")]
    } else {
        vec![from_conda("12.4.1"), from_nvidia("12.4.1")]
    } {
        for (profile, expected) in [
            ("minimal", [true, false, false, false]),
            ("build", [true, true, false, false]),
            ("default", [true, true, true, false]),
            ("complete", [true, true, true, cfg!(unix)]),
            ("runtime", [false, false, true, false]),
        ] {
            let sandbox = Sandbox::new();
            sandbox.publish_artifacts("12.4.1", &artifacts);
            sandbox.ok(&format!("cudaup install 12.4 --profile {profile}"));
            let prefix = sandbox.prefix("12.4");
            assert_eq!(
                files.map(|file| prefix.join(file).exists()),
                expected,
                "{profile} from {}",
                artifacts[0].source
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn both_sources_give_the_classic_layout() {
    for artifacts in [from_conda("12.4.1"), from_nvidia("12.4.1")] {
        let sandbox = Sandbox::new();
        sandbox.publish_artifacts("12.4.1", &artifacts);
        sandbox.ok("cudaup install 12.4");
        let prefix = sandbox.prefix("12.4");
        let target = format!("targets/{}", cudaup::model::Platform::host().target_folder());
        for folder in ["lib64".into(), "lib".into(), format!("{target}/lib")] {
            assert_eq!(text_of(prefix.join(folder).join("libcusparse.so")), "library 12.4.1");
        }
        assert_eq!(text_of(prefix.join(target).join("include/cuda.h")), "12.4.1");
        assert!(text_of(prefix.join("bin/nvcc.profile")).starts_with("TOP = $(_HERE_)/..\n"));
        assert!(text_of(prefix.join("version.json")).contains("12.4.1"));
    }
}

#[test]
fn a_wrong_checksum_names_the_file_and_installs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.server.script(|request| {
        if request.path.contains("cccl") { Reply::Corrupt } else { Reply::Normal }
    });
    sandbox.run("cudaup install 12.4").fails("cccl-").says("has the checksum");
    assert!(sandbox.installed().is_empty());
    assert!(
        files_below(&sandbox.home.join("toolkits")).is_empty()
            && files_below(&sandbox.home.join("staging")).is_empty()
    );
    sandbox.server.script(|_| Reply::Normal);
    sandbox.ok("cudaup install 12.4");
}

#[test]
fn unknown_names_get_the_nearest_valid_ones() {
    let sandbox = Sandbox::new();
    sandbox.run("cudaup install 12.7").fails("12.6.3, 12.8.0");
    sandbox.run("cudaup install 12.4.7").fails("12.4.1, 12.5.0");
    sandbox.run("cudaup install 12.4 -c cusprase").fails("did you mean cusparse");
    sandbox.run("cudaup install 10.1 -c cudnn@9").fails("these versions fit: 7.");
    sandbox.run("cudaup install 12,4").exits(2).says("a version such as 12.4");
    sandbox.run("cudaup install").fails("no .cuda-version");
}

#[test]
fn a_dry_run_needs_no_network_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let plan = sandbox
        .ok("cudaup install 12.9 --profile build --dry-run --json --platform linux-x86_64")
        .json();
    assert_eq!(plan["release"], "12.9.2");
    let artifacts = plan["artifacts"].as_array().unwrap();
    for artifact in artifacts {
        assert_eq!(
            artifact["url"],
            [
                &sandbox.server.url(),
                artifact["source"].as_str().unwrap(),
                artifact["path"].as_str().unwrap()
            ]
            .join("/")
        );
        assert_eq!(artifact["sha256"].as_str().unwrap().len(), 64);
    }
    assert!((50_000_000..110_000_000).contains(
        &artifacts.iter().map(|artifact| artifact["size"].as_u64().unwrap()).sum::<u64>()
    ));
    assert!(sandbox.server.take_requests().is_empty() && !sandbox.home.exists());
}

#[test]
fn too_little_space_is_found_before_any_download() {
    let sandbox = Sandbox::new();
    // More than any disk: 4,000 files of 30 GB each.
    let entry = |number: u32| {
        format!(
            r#"{{ holds = ["nvcc"], source = "nvidia", path = "{number}", size = 30000000000, checksum = "{number:064}" }}"#
        )
    };
    let manifest = format!(
        "[artifacts]\n{} = [{}]",
        testkit::release::PLATFORM,
        (0..4000).map(entry).collect::<Vec<_>>().join(",")
    );
    testkit::write(&sandbox.home.join("catalog/releases/12.4.1.toml"), manifest);
    sandbox.run("cudaup install 12.4").fails("this needs about 360.00 TB");
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn a_mirror_can_be_a_folder_and_a_setting() {
    let mut sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    // A closed port, so that a setting that is ignored reaches no real host either.
    sandbox.set("ALL_PROXY", "http://127.0.0.1:1");
    sandbox.variables.remove("CUDAUP_MIRROR");
    sandbox.ok("cudaup config set mirror ../mirror");
    sandbox.run_in("elsewhere", "cudaup install 12.4").ok();
    sandbox.ok("cudaup config").prints("mirror");
    sandbox.ok("cudaup config unset mirror");
    sandbox.run("cudaup config get mirror").fails("not set");
    sandbox.run("cudaup config set auto-install maybe").fails("true or false");
}

#[test]
fn the_empty_profile_holds_only_what_is_named() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.run("cudaup install 12.4 --profile empty").fails("holds nothing by itself");
    let line = "cudaup install 12.4 --profile empty -c cusparse-runtime";
    sandbox.ok(line);
    let prefix = sandbox.prefix("12.4");
    assert!(!prefix.join("include").exists());
    assert!(testkit::files_below(&prefix).iter().any(|file| file.contains("cusparse")));
    sandbox.ok(line).says("already installed");
}
