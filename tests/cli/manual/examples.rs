//! The examples for which generated archives are enough.

use testkit::Sandbox;
use testkit::manual::{examples, repository, session};

use crate::text_of;

#[test]
fn the_pin_resolves() {
    let [pin] = examples("docs/projects.md#cuda-version");
    let sandbox = Sandbox::new();
    sandbox.write(".cuda-version", pin);
    let plan = sandbox.ok("cudaup install --dry-run --json --platform linux-x86_64").json();
    assert_eq!([&plan["addons"]["cudnn"], &plan["addons"]["gcc"]], ["8.9.7.29", "11.4.0"]);
}

#[test]
fn the_manifest_is_an_excerpt_of_a_real_one() {
    let [excerpt] = examples("docs/manifests.md#the-format");
    excerpt.parse::<toml::Table>().unwrap();
    let manifest = text_of(repository("manifests/releases/12.9.1.toml"));
    let mut lines = manifest.lines();
    for shown in excerpt.lines() {
        let pattern = format!("^{}$", regex::escape(shown).replace('…', "[^\"]+"));
        let pattern = regex::Regex::new(&pattern).unwrap();
        assert!(lines.any(|line| pattern.is_match(line)), "{shown}");
    }
}

/// On any platform, with stand-ins for CMake and pip and no Visual Studio, for want of which the
/// last command has to stop. `windows::toolsets` gives these commands a stand-in for that too.
#[test]
fn the_windows_session_runs_as_far_as_it_can_without_visual_studio() {
    let [block] = examples("docs/windows.md#windows");
    let sandbox = Sandbox::new();
    sandbox.publish("12.9.2");
    for tool in ["cmake", "pip"] {
        sandbox.add_program(&sandbox.tools.join(testkit::exe(tool)));
    }
    for (line, _) in session(&block) {
        match line.split_once(' ').unwrap() {
            ("cudaup", "ide") if cfg!(windows) => sandbox.run(line).fails("Visual Studio"),
            ("cudaup", _) => sandbox.ok(line),
            // The stand-ins print their own path and variables.
            _ => sandbox.ok(line).prints("12.9.2"),
        };
    }
}

#[cfg(unix)]
mod in_a_shell {
    use testkit::installer;
    use testkit::release::{Artifact, from_nvidia, library};
    use testkit::sandbox::{fake_tool, programs};

    use super::*;

    fn sandbox() -> Sandbox {
        let mut sandbox = Sandbox::new();
        sandbox.extend_path(["/usr/bin".into(), "/bin".into()]);
        sandbox.publish("12.9.2");
        sandbox
    }

    /// A stand-in for cargo hands over the programs under test, and does not run this suite again.
    #[test]
    fn the_readme_installs_from_a_checkout() {
        let [install] = examples("README.md#cudaup");
        let mut sandbox = sandbox();
        for name in ["install.sh", "Cargo.toml"] {
            sandbox.write(name, text_of(repository(name)));
        }
        let cargo = r#"[ "$1" = install ] || exit 0
            for root; do :; done; mkdir "$root/bin"; ln -s "$BUILT"/cuda* "$root/bin""#;
        sandbox.add_script("cargo", cargo);
        sandbox.set("BUILT", programs());
        sandbox.set("PATH", format!("{}:/usr/bin:/bin", sandbox.tools.display()));
        sandbox.shell(&install).ok();
        sandbox
            .shell(". ~/.profile; cudaup install 12.9; nvcc --version")
            .ok()
            .prints("CUDA Version 12.9");
    }

    #[test]
    fn a_mirror_is_filled_and_carried_to_another_machine() {
        let [fill, install] = examples("docs/clusters.md#mirrors");
        let (online, offline) = (sandbox(), sandbox());
        for machine in [&online, &offline] {
            machine.publish_cudnn();
        }
        let manifest = online.home.join("catalog/releases/12.9.2.toml");
        let windows = online.upload(&from_nvidia("12.9.2"));
        testkit::write(&manifest, format!("{}windows-x86_64 = {windows}", text_of(&manifest)));
        online.write(".cuda-version", "12.9");

        let stick = online.root().join("media").display().to_string();
        online.shell(&fill.replace("/media", &stick)).ok();
        offline.shell(&install.replace("/media", &stick)).ok().says("cudnn 9.1.0");
        offline.ok("nvcc --version").prints("12.9.2");
        assert!(offline.server.take_requests().is_empty());
    }

    /// Only NVIDIA has these files, so they are reconstructions.
    #[test]
    fn files_at_hand_are_installed() {
        let [commands] = examples("docs/old-releases.md#a-file-you-already-have");
        let sandbox = sandbox();
        let toolkit = |release| installer::linux_toolkit(release, fake_tool());
        let known = installer::one_level(&toolkit("10.1.243"), &installer::old_runfile);
        let cudnn = |version| library("cudnn", version).under("cuda").tar_gz();
        let holds = "nvcc crt nvvm cudart driver-stub cublas cusparse";
        sandbox
            .publish_artifacts("10.1.243", &[Artifact::new(holds, "nvidia", "a", known.clone())]);
        let addon = Artifact::new("cudnn", "nvidia", "b", cudnn("7.6.5"));
        sandbox.publish_addon("cudnn", &[("7.6.5", "10.1", addon)]);

        let unknown = installer::nested(&toolkit("8.0.27"), &installer::old_runfile);
        let files = [known, cudnn("7.6.5"), unknown, cudnn("5.1")];
        assert_eq!(commands.lines().count(), files.len());
        for (line, bytes) in commands.lines().zip(files) {
            let name = line.split(' ').skip_while(|word| *word != "--from").nth(1).unwrap();
            sandbox.write(name, &bytes);
            sandbox.shell(&line.replace("HEX", &testkit::sha256(&bytes))).ok();
        }
        for (release, header) in [("10.1", "cudnn 7.6.5"), ("8.0", "cudnn 5.1")] {
            assert_eq!(text_of(sandbox.prefix(release).join("include/cudnn.h")), header);
        }
        assert!(sandbox.server.take_requests().is_empty());
    }

    #[test]
    fn a_cluster_shares_one_home() {
        let [administrators, users] = examples("docs/clusters.md#one-home-for-everybody");
        let sandbox = sandbox();
        sandbox.publish("12.4.1");
        sandbox.shell("mkdir -p apps/cudaup; cp -r ../home/catalog apps/cudaup").ok();
        let in_sandbox = |commands: String| commands.replace("/apps/", "$PWD/apps/");
        sandbox.shell(&in_sandbox(administrators)).ok().prints("modulefiles/cuda/12.4.1");
        sandbox
            .shell(&(in_sandbox(users) + "cudaup list; nvcc --version"))
            .ok()
            .prints("shared")
            .prints("CUDA Version 12.9.2");
    }
}
