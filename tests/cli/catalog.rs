//! The built-in manifests.

use clap::ValueEnum;
use cudaup::catalog::{Available, Catalog, InstallSpec, Target};
use cudaup::model::{Component, ComponentSpec, Profile, Request, Source, Version};
use cudaup::toolkit::Receipt;

fn plan(release: &str, platform: &str, spec: &str, oldest_gpu: Option<u32>) -> Receipt {
    let (catalog, spec) = (Catalog::built_in(), spec.parse::<ComponentSpec>().unwrap());
    let available =
        catalog.newest(&release.parse().unwrap(), &platform.parse().unwrap(), None).unwrap();
    let spec = InstallSpec {
        profile: Some(Profile::Minimal),
        components: vec![spec],
        oldest_gpu,
        ..InstallSpec::default()
    };
    catalog.plan(&available, &spec, Target::default(), None).unwrap().receipt
}

#[test]
fn every_profile_of_every_manifest_resolves() {
    let catalog = Catalog::built_in();
    let releases = catalog.releases().unwrap();
    assert!(releases.len() >= 63);
    for release in releases {
        let manifest = catalog.manifest(&release).unwrap();
        for (platform, artifacts) in manifest.artifacts {
            let has_nvidia = artifacts.iter().any(|it| {
                it.source == Source::Nvidia && it.provides(&"cublas-headers".parse().unwrap())
            });
            let available = Available::new(release.clone(), platform.clone(), artifacts);
            let profiles = Profile::value_variants().iter().filter(|&&it| it != Profile::Empty);
            for (&profile, source) in profiles.flat_map(|profile| {
                [(profile, None), (profile, has_nvidia.then_some(Source::Nvidia))]
            }) {
                let spec = InstallSpec { profile: Some(profile), source, ..InstallSpec::default() };
                let plan = catalog.plan(&available, &spec, Target::default(), None).unwrap();
                let mut expected = match profile {
                    Profile::Runtime => vec!["cudart-runtime", "cublas-runtime"],
                    _ => vec![
                        "nvcc",
                        "nvvm",
                        "crt",
                        "cudart-headers",
                        "cudart-static",
                        "driver-stub",
                    ],
                };
                expected.extend(
                    profile
                        .covers(Profile::Build)
                        .then_some(["cusparse-headers", "cublas-headers"])
                        .into_iter()
                        .flatten(),
                );
                expected.extend(
                    (platform.is_windows() && profile != Profile::Runtime).then_some("msbuild"),
                );
                // Only NVIDIA's index has these, which an install then consults.
                let is_indexed = !manifest.lacks.contains_key(&platform);
                expected.retain(|name| is_indexed || *name != "msbuild");
                for name in expected {
                    assert!(
                        plan.receipt.has(&name.parse::<Component>().unwrap()),
                        "{release} {platform} {profile} lacks {name}"
                    );
                }
                // A checksum is a required field; only NVIDIA's old Windows files may go by their MD5.
                assert!(plan.receipt.picks.iter().all(|pick| !pick.artifact.checksum.is_md5()
                    || (platform.is_windows() && release.major() < 11)));
            }
        }
    }
}

#[test]
fn cudnn_fits_the_toolkit_and_the_gpu() {
    for (release, platform, spec, gpu, version) in [
        ("7.5", "linux-x86_64", "cudnn", None, "6.0"),
        ("7.5", "linux-x86_64", "cudnn@5", None, "5.0"),
        ("9.0", "windows-x86_64", "cudnn", None, "7.6.5"),
        ("10.1", "linux-x86_64", "cudnn", None, "8.0.5"),
        ("11.8", "linux-sbsa", "cudnn@8", None, "8.9.7"),
        ("11.8", "linux-x86_64", "cudnn", Some(35), "8.9.7"),
        ("12.9", "linux-x86_64", "cudnn", Some(90), "9.29"),
        ("12.9", "linux-x86_64", "cudnn", Some(70), "9.10.2"),
    ] {
        let chosen = &plan(release, platform, spec, gpu).addons["cudnn"];
        assert!(
            version.parse::<Version>().unwrap().covers(chosen),
            "{release} {spec} {gpu:?}: {chosen}"
        );
    }
}

#[test]
fn patches_follow_their_installer_and_patch_releases_differ() {
    let names = |release| {
        plan(release, "linux-x86_64", "cublas", None)
            .picks
            .iter()
            .map(|pick| pick.artifact.file_name().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("8.0.44"), ["cuda_8.0.44_linux-run"]);
    assert_eq!(names("8.0"), ["cuda_8.0.61_375.26_linux-run", "cuda_8.0.61.2_linux-run"]);
    assert_eq!(
        names("9.1")[1..],
        ["cuda_9.1.85.1_linux", "cuda_9.1.85.2_linux", "cuda_9.1.85.3_linux"]
    );
    assert_eq!(names("10.2").len(), 1, "its patches have no published checksum");
    let latest = |platform: &str| {
        Catalog::built_in()
            .newest(&Request::Latest, &platform.parse().unwrap(), None)
            .unwrap()
            .release
    };
    assert!(latest("windows-x86_64").at_least(&[13]) && latest("linux-sbsa").at_least(&[13]));
}

#[test]
fn the_build_profile_is_small_on_every_platform() {
    let (sandbox, mut excess) = (testkit::Sandbox::new(), Vec::new());
    let mut check = |line: String, counted: &str, limit: u64| {
        let plan = sandbox.ok(&format!("cudaup install --dry-run --json {line}")).json();
        let size: u64 = plan["artifacts"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| fast_glob::glob_match(counted, it["path"].as_str().unwrap()))
            .map(|it| it["size"].as_u64().unwrap())
            .sum();
        excess.extend((size > limit).then(|| format!("{line}: {size}")));
    };
    for platform in ["linux-x86_64", "linux-sbsa", "windows-x86_64"] {
        for series in "11.7 11.8 12.1 12.4 12.6 12.8 12.9 13.0 13.1 13.2 13.3 13.4 13.5".split(' ')
        {
            // NVIDIA has no wheels of these for Arm.
            if platform != "linux-sbsa" || !["11.7", "12.1"].contains(&series) {
                check(format!("{series} --platform {platform} --profile build"), "**", 150_000_000);
            }
        }
        for series in ["12.9", "13.5"] {
            let nccl = if platform.starts_with("linux") { ",nccl-headers" } else { "" };
            check(
                format!("{series} --platform {platform} --profile empty -c cudnn-headers{nccl}"),
                "*{cudnn,nccl}*/*",
                2_000_000,
            );
        }
    }
    assert_eq!(excess, [""; 0]);
}

#[test]
fn a_source_without_the_compiler_is_refused_for_a_profile_with_it() {
    let sandbox = testkit::Sandbox::new();
    let line = "cudaup install 12.4.1 --source wheels --dry-run --platform windows-x86_64";
    sandbox.run(line).fails("wheels does not have nvcc");
    sandbox.ok(&format!("{line} --profile runtime")).prints("cublas");
}
