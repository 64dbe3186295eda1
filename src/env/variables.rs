//! Every environment variable that configures cudaup.

/// The home folder.
pub const HOME: &str = "CUDAUP_HOME";
/// A second home, which is only read.
pub const SHARED: &str = "CUDAUP_SHARED";
/// A request that overrides pins and the default.
pub const TOOLKIT: &str = "CUDAUP_TOOLKIT";
/// The address or folder of cudaup's own releases.
pub const RELEASES: &str = "CUDAUP_RELEASES";

/// How much the programs say on stderr, such as `debug`.
pub const LOG: &str = "CUDAUP_LOG";

/// Makes the launcher run NVIDIA's nvcc with nothing added or checked.
pub const BYPASS: &str = "CUDAUP_BYPASS";

/// Set for a compiler while cudaup asks it what it is.
pub const PROBING: &str = "CUDAUP_PROBING";
/// Set by the launcher: how many calls of nvcc this process runs inside.
pub const DEPTH: &str = "CUDAUP_DEPTH";
/// Set by a shell's completion code when it wants candidates.
pub const COMPLETE: &str = "CUDAUP_COMPLETE";
/// Set by `cuda-env`: the project in which it started a command. That pin holds for all that the
/// command builds, dependencies with pins of their own included.
pub const PROJECT: &str = "CUDAUP_PROJECT";
/// Set by shims: the programs that they have handed over to on the way to this call.
pub const HANDED_TO: &str = "CUDAUP_HANDED_TO";
/// Set for the toolchain file on Windows: the selected prefix, if it has a compiler.
pub const CMAKE_CUDA: &str = "CUDAUP_CMAKE_CUDA";
/// Likewise: the MSVC to take in each Visual Studio, as in `15:v141,version=14.11 17:v140`.
pub const CMAKE_MSVC: &str = "CUDAUP_CMAKE_MSVC";
/// Set by cudaup: its choices for variables that users also set, such as CC, and what they replaced.
pub const CHOSEN: &str = "CUDAUP_CHOSEN";
/// Set by `cuda-env --arch`: the only GPU architectures to build for.
pub const ARCH: &str = "CUDAUP_ARCH";
/// What has given this process a toolkit's environment: `cuda-env`, `hook` or `python`.
pub const ENTERED: &str = "CUDAUP_ENTERED";
/// The Python environment, or the `uv.lock`, whose PyTorch a build is for.
pub const FRAMEWORK: &str = "CUDAUP_FRAMEWORK";
/// Set by the shell hook: what it has to restore on leaving a project.
pub const HOOK_STATE: &str = "CUDAUP_HOOK_STATE";

/// The variable that overrides a setting: `CUDAUP_AUTO_INSTALL` for `auto-install`.
pub fn for_setting(key: &str) -> String {
    format!("CUDAUP_{}", key.to_ascii_uppercase().replace('-', "_"))
}
/// `explain` or `--fix` runs this command, and gives the advice itself.
pub const FIXING: &str = "CUDAUP_FIXING";
