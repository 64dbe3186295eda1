//! The real programs, in throwaway homes, against a loopback server with generated archives.

mod archives;
mod catalog;
mod commands;
mod components;
mod crashes;
mod decisions;
mod diagnose;
mod downloads;
mod environment;
mod homes;
mod install;
mod installers;
mod launcher;
mod listings;
mod locks;
mod manual;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod messages;
mod properties;
mod repair;
mod safety;
mod selection;
mod self_update;
mod sources;
mod upkeep;
mod wheels;
mod windows;

use std::path::Path;

use testkit::Sandbox;

/// A sandbox in which `releases` are on offer and installed. The first is the default.
fn with_installed(releases: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for release in releases {
        sandbox.publish(release);
        sandbox.ok(&format!("cudaup install {release}"));
    }
    sandbox
}

#[track_caller]
fn text_of(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// Where a prefix has the run-time file of one of the test kit's libraries.
fn runtime_file(library: &str, version: &str) -> String {
    if cfg!(windows) {
        format!("bin/{library}64_12.dll")
    } else {
        format!("lib64/lib{library}.so.{version}")
    }
}
