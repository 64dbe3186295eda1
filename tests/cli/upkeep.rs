//! The daily work around toolkits: patches, sizes, the default's link, modules and editors.

use testkit::Sandbox;

use crate::{runtime_file, text_of, with_installed};

#[test]
fn install_takes_several_requests_and_a_new_patch_starts_from_the_last() {
    let sandbox = Sandbox::new();
    for release in ["12.4.0", "12.4.1", "12.9.2"] {
        sandbox.publish(release);
    }
    sandbox.ok("cudaup install 12.4.0 12.9 --profile minimal -c cusparse").says("on disk");
    assert_eq!(sandbox.installed(), ["12.4.0", "12.9.2"]);
    sandbox.ok("cudaup install 12.4").says("starting from the components of CUDA 12.4.0");
    let has = |library| sandbox.prefix("12.4.1").join(runtime_file(library, "12.4.1")).exists();
    assert!(has("cusparse") && !has("cublas"));
    sandbox.ok("cudaup +12.9 show").prints("12.9.2");
}

#[test]
fn lists_give_sizes_versions_and_what_each_release_needs() {
    let sandbox = with_installed(&["12.4.1"]);
    assert!(sandbox.ok("cudaup list --json").json()[0]["size"].as_u64() > Some(100_000));
    let releases = sandbox.ok("cudaup list --available").stdout;
    let row = releases.lines().find(|it| it.starts_with("12.4.1")).unwrap();
    assert!(row.contains("driver 52") && row.contains("sm_50 to sm_90"), "{row}");
    sandbox.ok("cudaup component list").prints("installed (12.4.1)");
}

#[test]
fn prune_knows_a_pin_that_only_a_build_has_used() {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    sandbox.write("clone/.cuda-version", "12.4");
    let wanted_by = || sandbox.ok("cudaup prune --dry-run --json").json()["toolkits"].to_string();
    assert!(!wanted_by().contains("clone"));
    sandbox.run_in("clone", "nvcc -c k.cu").ok();
    assert!(wanted_by().contains("clone"));
}

#[test]
fn a_batch_job_names_its_project() {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    sandbox.write("project/.cuda-version", "12.4");
    sandbox.ok("cuda-env --project project nvcc --version").prints("12.4.1");
    sandbox.run("cuda-env --project absent nvcc").fails("not a folder");
    if cfg!(unix) {
        sandbox.ok("cudaup ide project");
        assert!(text_of(sandbox.work.join("project/.clangd")).contains("12.4.1"));
    }
}

#[test]
fn modules_follow_the_home_and_leave_others_alone() {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    let theirs = sandbox.write("modules/cuda/12.4.1", "#%Module\n");
    sandbox.run("cudaup modulefiles modules").fails("is not cudaup's");
    std::fs::rename(&theirs, theirs.with_file_name("11.8")).unwrap();
    sandbox.ok("cudaup modulefiles modules");
    sandbox.ok("cudaup uninstall 12.4");
    sandbox.ok("cudaup modulefiles modules");
    assert_eq!(testkit::files_below(theirs.parent().unwrap()), [".version", "11.8", "12.9.2"]);
    assert!(text_of(theirs.with_file_name(".version")).contains("12.9.2"));
    sandbox.ok("cudaup uninstall 12.9");
    sandbox.run("cudaup modulefiles modules").fails("no toolkit is installed");
    assert!(theirs.with_file_name("12.9.2").exists());
}

#[cfg(unix)]
#[test]
fn the_default_has_a_stable_path() {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    let version = sandbox.home.join("default/version.txt");
    assert!(text_of(&version).contains("12.9.2"));
    sandbox.ok("cudaup default 12.4");
    assert!(text_of(&version).contains("12.4.1"));
    sandbox.ok("cudaup default none");
    assert!(!version.exists());

    for (folder, release) in [("old", "11.8"), ("new", "12.2")] {
        let site = crate::environment::classic_toolkit(&sandbox, folder, release);
        sandbox.ok(&format!("cudaup link site {}", site.display()));
        sandbox.ok("cudaup default site");
        assert!(text_of(&version).contains(release));
    }
    sandbox.ok("cudaup uninstall site");
    std::os::unix::fs::symlink(sandbox.root().join("old"), sandbox.home.join("default")).unwrap();
    sandbox.ok("cudaup default 12.4");
    assert!(text_of(&version).contains("11.8"), "a link of the user's stays");
}

#[cfg(unix)]
#[test]
fn an_install_names_an_inherited_compiler_that_does_not_fit() {
    let mut sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.add_compiler("-15", "15.1.0");
    sandbox.set("CUDAHOSTCXX", "g++-15");
    sandbox.ok("cudaup install 12.4").says("CUDAHOSTCXX");
}

#[cfg(unix)]
#[test]
fn ide_keeps_what_the_files_have() {
    let sandbox = with_installed(&["12.9.2", "12.4.1"]);
    let clangd = sandbox.write(".clangd", "Diagnostics:\n  UnusedIncludes: None\n");
    let presets = sandbox.write(
        "CMakeUserPresets.json",
        r#"{ "version": 4, "configurePresets": [{ "name": "mine" }] }"#,
    );
    sandbox.ok("cudaup ide");
    sandbox.ok("cudaup +12.4 ide");
    for (file, users) in [(clangd, "UnusedIncludes"), (presets, "mine")] {
        let text = text_of(file);
        assert!(
            text.contains(users) && text.contains("12.4.1") && !text.contains("12.9.2"),
            "{text}"
        );
    }
}

#[test]
fn a_folder_of_its_own_keeps_its_patch() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.0");
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4.0 --profile minimal --into image");
    sandbox.ok("cudaup install 12.4 -c cusparse --into image");
    assert!(sandbox.work.join("image").join(runtime_file("cusparse", "12.4.0")).exists());
    sandbox.run("cudaup install 12.4.1 --into image").fails("holds CUDA 12.4.0");
}

#[test]
fn an_installed_patch_that_cannot_be_added_to_brings_no_earlier_one() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.0");
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile minimal --into image");
    sandbox.ok("cudaup install 12.4 --profile minimal");
    for file in testkit::files_below(&sandbox.mirror) {
        if file.contains("cusparse") && file.contains("12.4.1") {
            std::fs::remove_file(sandbox.mirror.join(file)).unwrap();
        }
    }
    sandbox.run("cudaup install 12.4 -c cusparse --into image").fails("404");
    sandbox.run("cudaup install 12.4 -c cusparse").fails("404");
    assert_eq!(sandbox.installed(), ["12.4.1"]);
}

#[test]
fn a_version_stands_once_in_a_pin() {
    let sandbox = Sandbox::new();
    let pin = sandbox.write(".cuda-version", "12.4\ncomponents = cudnn@8.9\n");
    for component in ["cudnn@9", "cusparse", "cudnn@8"] {
        sandbox.ok(&format!("cudaup pin 12.4 -c {component}"));
    }
    assert_eq!(text_of(pin), "12.4\n\ncudnn = 8\ncomponents = cusparse\n");
}
