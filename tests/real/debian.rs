//! Packages and trees of other Debian releases, fetched without touching the system's apt state.

use std::path::PathBuf;
use std::process::Command;

use testkit::Ran;

use crate::support::cached;

/// A system root with the headers of a suite's glibc.
pub fn c_headers(suite: &str) -> PathBuf {
    unpacked(suite, "main", &["libc6-dev", "linux-libc-dev"])
}

/// A cached folder in which `packages` of `suite` are unpacked, without their dependencies.
pub fn unpacked(suite: &str, component: &str, packages: &[&str]) -> PathBuf {
    cached(&format!("debian/{suite}-{}", packages.join("+")), |folder| {
        let mut fetch = Command::new(testkit::manual::repository(".ci/debian-packages"));
        Ran::of(fetch.arg(folder).args([suite, component]).args(packages)).ok();
        // No test links these, and they take gigabytes.
        Ran::of(Command::new("find").arg(folder).args([
            "-name",
            "*_static*.a",
            "-size",
            "+5M",
            "-delete",
        ]))
        .ok();
    })
}

/// A cached system of `suite` with `packages`, to change root into.
pub fn bootstrapped(suite: &str, packages: &str) -> PathBuf {
    cached(&format!("debian/{suite}-system-{}", packages.replace(',', "+")), |folder| {
        let sources = std::fs::read_to_string("/etc/apt/sources.list.d/debian.sources").unwrap();
        let address = sources.lines().find_map(|line| line.strip_prefix("URIs:")).unwrap().trim();
        let options = ["--variant=minbase", &format!("--include={packages}"), suite];
        Ran::of(Command::new("debootstrap").args(options).arg(folder).arg(address)).ok();
    })
}
