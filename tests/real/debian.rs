//! Packages and trees of other Debian releases, fetched without touching the system's apt state.

use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::Ran;

/// A system root with the headers of a suite's glibc.
pub fn c_headers(suite: &str) -> PathBuf {
    unpacked(suite, "main", &["libc6-dev", "linux-libc-dev"])
}

/// A cached folder in which `packages` of `suite` are unpacked, without their dependencies.
pub fn unpacked(suite: &str, component: &str, packages: &[&str]) -> PathBuf {
    cached(&format!("{suite}-{}", packages.join("+")), |folder| {
        let mut fetch = Command::new(testkit::manual::repository(".ci/debian-packages"));
        Ran::of(fetch.arg(folder).args([suite, component]).args(packages)).ok();
    })
}

/// A cached system of `suite` with `packages`, to change root into.
pub fn bootstrapped(suite: &str, packages: &str) -> PathBuf {
    cached(&format!("{suite}-system-{packages}"), |folder| {
        let sources = std::fs::read_to_string("/etc/apt/sources.list.d/debian.sources").unwrap();
        let address = sources.lines().find_map(|line| line.strip_prefix("URIs:")).unwrap().trim();
        let options = ["--variant=minbase", &format!("--include={packages}"), suite];
        Ran::of(Command::new("debootstrap").args(options).arg(folder).arg(address)).ok();
    })
}

fn cached(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let root = testkit::cache().join("debian").join(name.replace(',', "+"));
    std::fs::create_dir_all(root.parent().unwrap()).unwrap();
    let lock = std::fs::File::create(root.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    if root.exists() {
        return root;
    }
    let scratch = tempfile::tempdir_in(testkit::cache()).unwrap();
    let unfinished = scratch.path().join("root");
    make(&unfinished);
    std::fs::rename(unfinished, &root).unwrap();
    root
}
