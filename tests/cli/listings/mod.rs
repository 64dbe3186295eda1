//! File names from NVIDIA's real installers. The first line of each listing credits its source.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::BTreeSet;

use cudaup::model::{Component, Family, Platform};
use fast_glob::glob_match;
use testkit::release::Artifact;
use testkit::{Files, Sandbox, files_below, installer};

/// Samples, manuals, IDEs, kernel modules and the uninstaller. The EULA stands for the further licences,
/// and no profile has `opencl`.
const LEFT_OUT: &[&str] = &[
    "{bin,cuda_demo_suite,cuda_documentation,cuda_nsight,cuda_nvvp,nsight_*,nvidia_fs}/**",
    "integration/nsight*/**",
    "**/{samples,libnvvm-samples,doc,docs,example}/**",
    "libcufile/gds*/**",
    "cuda_gdb/extras/*.src.tar.gz",
    "{version.json,libcublas/cublas_version.txt,*/LICENSE}",
    "cuda_opencl/**",
];

fn listing(name: &str) -> Vec<String> {
    let path = testkit::manual::repository("tests/cli/listings").join(name);
    let file = std::fs::File::open(&path).unwrap();
    let text = if glob_match("*.gz", name) {
        std::io::read_to_string(flate2::read::GzDecoder::new(file))
    } else {
        std::io::read_to_string(file)
    };
    text.unwrap().lines().skip(1).map(Into::into).collect()
}

fn family_of(path: &str) -> Option<String> {
    Component::owning(path).map(|it| it.family().into())
}

/// 12.4.1's runfile has the layout that came with 11.0.
#[test]
fn every_file_of_a_runfile_by_component_is_placed_or_left_out_on_purpose() {
    let (mut files, mut kept) = (Files::new(), Vec::new());
    for line in listing("12.4.1-linux-x86_64-runfile-builds.txt.gz") {
        let [kind, _, _, path] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        match (kind, path.split_once(" -> ")) {
            ("l", Some((path, target))) => files = files.link(path, target),
            ("f", _) => {
                files = files.file(path, format!("{path}\n"));
                let inside = path.strip_prefix("builds/").unwrap().to_owned();
                kept.extend(
                    Some(inside).filter(|it| !LEFT_OUT.iter().any(|glob| glob_match(glob, it))),
                );
            }
            _ => {}
        }
    }
    let sandbox = Sandbox::new();
    let holds = Family::in_installer(&"11.4.1".parse().unwrap(), &Platform::host());
    let holds = holds.iter().map(Component::to_string).collect::<Vec<_>>().join(" ");
    sandbox.publish_artifacts(
        "11.4.1",
        &[Artifact::new(&holds, "nvidia", "a.run", installer::old_runfile(&files))],
    );
    sandbox.ok("cudaup install 11.4.1 --profile complete");

    let prefix = sandbox.prefix("11.4.1");
    let first_line = |path: &String| {
        Some(std::fs::read_to_string(prefix.join(path)).ok()?.lines().next()?.to_owned())
    };
    let placed: BTreeSet<String> = files_below(&prefix).iter().filter_map(first_line).collect();
    assert!(kept.len() > 1500);
    let mut faults = Vec::new();
    for path in &kept {
        let Some((folder, inside)) = path.split_once('/') else { continue };
        let usual = inside
            .replace("targets/x86_64-linux/lib", "lib64")
            .replace("targets/x86_64-linux/", "");
        let is_fixed = glob_match("{bin,include,lib64,nvvm}/**", &usual);
        if !(if is_fixed {
            prefix.join(&usual).is_file()
        } else {
            placed.contains(&format!("builds/{path}")) || glob_match("**/*.pc", path)
        }) {
            faults.push(format!("{path} is not placed"));
        }
        let library =
            Component::spelled(folder).ok().filter(|_| folder.starts_with("lib") && is_fixed);
        if library.is_some_and(|it| family_of(&usual).as_deref() != Some(it.family())) {
            faults.push(format!("{path} belongs to {:?}", family_of(&usual)));
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// The start of a library's file names, and its family.
const LIBRARIES: &[(&str, &str)] = &[
    ("cublas", "cublas"),
    ("nvblas", "cublas"),
    ("cufft", "cufft"),
    ("cudalibxt", "cufft"),
    ("curand", "curand"),
    ("cusolver", "cusolver"),
    ("lapack", "cusolver"),
    ("metis", "cusolver"),
    ("cusparse", "cusparse"),
    ("npp", "npp"),
    ("nvgraph", "nvgraph"),
    ("nvjpeg", "nvjpeg"),
    ("nvrtc", "nvrtc"),
    ("cupti", "cupti"),
    ("nvToolsExt", "nvtx"),
    ("nvml", "nvml"),
    ("nvidia-ml", "nvml"),
    ("cudart", "cudart"),
];

#[test]
fn each_name_of_the_older_listings_belongs_to_its_component() {
    let (mut faults, mut count) = (Vec::new(), 0);
    let is_older = |name: &String| glob_match("*.txt", name);
    for name in
        files_below(&testkit::manual::repository("tests/cli/listings")).into_iter().filter(is_older)
    {
        for line in listing(&name) {
            let path = line
                .split(" -> ")
                .next()
                .unwrap()
                .replace("%{_includedir}/%{name}", "include")
                .replace("%{_libdir}", "lib64")
                .replace("%{_bindir}", "bin")
                .replace("%{__isa_bits}", "64")
                .replace(".*", ".1")
                .replace('*', ".h");
            let path = if path.contains('/') { path } else { format!("lib64/{path}") };
            if !glob_match("{include,lib64,bin,lib/x64}/*.*", &path) || path.contains('%') {
                continue;
            }
            let file = path.rsplit('/').next().unwrap().trim_start_matches("lib");
            let expected = LIBRARIES
                .iter()
                .find(|(start, _)| file.starts_with(start))
                .map(|(_, family)| *family);
            let found = family_of(&path);
            // What no library claims must not go with one, or a smaller profile would lose it.
            let is_librarys = LIBRARIES
                .iter()
                .any(|(_, it)| found.as_deref() == Some(it) && !["cudart", "cupti"].contains(it));
            count += 1;
            if expected.map_or(is_librarys, |it| found.as_deref() != Some(it)) {
                faults.push(format!("{name}: {path} belongs to {found:?}"));
            }
        }
    }
    assert!(count > 700, "{count}");
    assert_eq!(faults, [""; 0]);
}
