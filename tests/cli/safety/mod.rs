//! cudaup runs nothing from a folder, loses nothing of the user's, and never runs away.

mod addons;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod format_1;
mod later_releases;
mod limits;
mod ownership;
mod project_files;
#[cfg(unix)]
mod recursion;
#[cfg(unix)]
mod trust;
