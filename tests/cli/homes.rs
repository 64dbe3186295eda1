//! Homes that are shared, moved, restored, newer, or used by many processes at once.

use std::collections::BTreeSet;
use std::path::Path;

use testkit::{Ran, Sandbox, exe, files_below};

use crate::{text_of, with_installed};

fn snapshot(folder: &Path) -> Vec<(String, Vec<u8>)> {
    files_below(folder)
        .into_iter()
        .map(|file| (file.clone(), std::fs::read(folder.join(file)).unwrap_or_default()))
        .collect()
}

#[test]
fn a_shared_home_is_used_and_never_written() {
    let shared = Sandbox::new();
    shared.publish("12.4.1");
    shared.ok("cudaup install 12.4 --profile minimal");
    let before = snapshot(&shared.home);

    let mut user = Sandbox::new();
    user.set("CUDAUP_SHARED", &shared.home);
    user.set("CUDAUP_MIRROR", shared.server.url());
    user.ok("cuda-env nvcc --version").prints("12.4.1");
    user.ok("cudaup list").prints("shared");
    assert!(!user.home.exists());
    user.run("cudaup uninstall 12.4").fails("read-only");

    shared.server.take_requests();
    user.ok("cudaup component add cublas");
    assert!(shared.server.take_requests().iter().all(|request| request.path.contains("cublas")));
    assert!(
        user.prefix("12.4").starts_with(&user.home)
            && user.prefix("12.4").join("include/cublas.h").exists()
    );
    user.ok("cudaup verify");
    assert!(snapshot(&shared.home) == before);
}

#[test]
fn a_home_works_after_being_restored_elsewhere() {
    let mut sandbox = with_installed(&["12.4.1"]);
    // As from a CI cache: new times, and no hard links.
    let restored = sandbox.root().join("restored home");
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.append_dir_all(".", &sandbox.home).unwrap();
    tar::Archive::new(&archive.into_inner().unwrap()[..]).unpack(&restored).unwrap();
    std::fs::remove_dir_all(&sandbox.home).unwrap();
    sandbox.server.take_requests();

    sandbox.set("CUDAUP_HOME", &restored);
    sandbox.ok("cudaup verify");
    sandbox.ok("cudaup component remove cusolver");
    assert!(sandbox.server.take_requests().is_empty());
    sandbox.variables.remove("CUDAUP_HOME");
    Ran::of(sandbox.command(restored.join("bin").join(exe("nvcc"))).arg("--version"))
        .ok()
        .prints("12.4.1");
}

#[test]
fn a_newer_home_is_refused_untouched() {
    let sandbox = with_installed(&["12.4.1"]);
    testkit::write(&sandbox.home.join("format"), "2\n");
    let before = snapshot(&sandbox.home);
    for line in ["cudaup install 12.4", "cudaup uninstall 12.4", "cudaup prune", "nvcc --version"] {
        sandbox.run(line).fails("has format `2`");
    }
    assert!(snapshot(&sandbox.home) == before);
}

#[test]
fn a_toolkits_own_folder_does_not_become_a_home() {
    let mut sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    let precious = sandbox.write(&format!("bin/{}", testkit::exe("nvcc")), "mine");
    sandbox.set("CUDAUP_HOME", sandbox.work.clone());
    sandbox.run("cudaup config set auto-install true").fails("is not a cudaup home");
    sandbox.ok("cudaup prune");
    assert_eq!(text_of(precious), "mine");
}

#[test]
fn into_writes_a_toolkit_that_needs_no_home() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.write("full/mine", "");
    sandbox.run("cudaup install 12.4 --into full").fails("is not empty");
    sandbox.ok("cudaup install 12.4 --into cuda");
    assert!(sandbox.installed().is_empty());
    std::fs::remove_dir_all(&sandbox.home).unwrap();
    Ran::of(sandbox.command(sandbox.work.join("cuda/bin").join(exe("nvcc"))).arg("--version"))
        .ok()
        .prints("12.4.1");
}

#[test]
fn sixteen_processes_share_one_home() {
    let sandbox = with_installed(&["11.8.0", "12.0.1", "12.1.1"]);
    sandbox.publish("12.4.1");
    sandbox.publish_cudnn();
    sandbox.write("pinned/.cuda-version", "12.4\ncudnn = 9\n");
    sandbox.server.take_requests();
    let installs = [
        ("", "cudaup install 12.4"),
        ("pinned", "cudaup install"),
        ("", "cudaup install 12.4 -c cudnn"),
    ];
    let others =
        [("", "cudaup uninstall 12.0"), ("", "cudaup uninstall 12.1"), ("", "cudaup prune")];
    std::thread::scope(|scope| {
        let sandbox = &sandbox;
        for (folder, line) in installs.repeat(3).into_iter().chain(others) {
            scope.spawn(move || sandbox.run_in(folder, line).ok());
        }
        for _ in 0..4 {
            scope.spawn(|| {
                (0..10).for_each(|_| drop(sandbox.ok("nvcc +11.8 -c kernel.cu").prints("11.8.0")));
            });
        }
    });
    assert_eq!(sandbox.installed(), ["11.8.0", "12.4.1", "12.4.1-cudnn9"]);
    sandbox.ok("cudaup verify");
    let requests = sandbox.server.take_requests();
    assert_eq!(
        requests.len(),
        requests.iter().map(|request| &request.path).collect::<BTreeSet<_>>().len(),
        "each artifact is fetched once"
    );
}
