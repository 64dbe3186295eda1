//! cudaup's own programs: where they lie, and how a shim is told from another program of its name.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::{Home, Receipt, variables};
use crate::files;
use crate::model::{Hint, Platform};

pub const CUDAUP: &str = "cudaup";
pub const CUDA_ENV: &str = "cuda-env";
pub const SHIM: &str = "cudaup-shim";

/// The running program. Once an update has replaced it, only the folder of this path still exists.
pub fn running() -> Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(dunce::canonicalize(&path).unwrap_or(path))
}

/// Another of cudaup's programs, of the same build as the running one.
pub fn beside_running(name: &str) -> Result<PathBuf> {
    let path = running()?.with_file_name(Platform::host().program(name));
    if !path.is_file() {
        return Err(anyhow!("{} is missing", path.display())
            .hint("cudaup, cuda-env and cudaup-shim belong in one folder; install cudaup again"));
    }
    Ok(path)
}

/// Whether `program` is a shim of any home, or a link to one.
pub fn is_shim(program: &Path) -> bool {
    let Ok(program) = dunce::canonicalize(program) else { return false };
    let size = |path: &Path| path.metadata().map(|metadata| metadata.len()).ok();
    // Cargo's bin folder has this file too, and may also have a real nvcc.
    let shim = program.with_file_name(Platform::host().program(SHIM));
    size(&shim) == size(&program)
        || (shim.exists() && is_in_home(&program, 2) && is_cudaups(&program))
}

/// Whether a file is one of cudaup's programs, of any release: machine code with this name in it.
pub fn is_cudaups(program: &Path) -> bool {
    let bytes = files::read_bytes(program).ok().flatten().unwrap_or_default();
    (bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"MZ"))
        && memchr::memmem::find(&bytes, variables::HOOK_STATE.as_bytes()).is_some()
}

/// Whether `program` is in the `bin` of a toolkit that a home holds.
pub fn is_of_installed_toolkit(program: &Path) -> bool {
    dunce::canonicalize(program)
        .is_ok_and(|program| is_in_prefix(&program) && is_in_home(&program, 4))
}

/// The nvcc that a shell runs instead of the shim, unless it is in one of cudaup's prefixes.
/// Windows puts the system's PATH, where NVIDIA's installer writes, before the user's.
pub fn nvcc_hiding_shim() -> Option<PathBuf> {
    on_path("nvcc").next().filter(|first| !is_shim(first) && !is_in_prefix(first))
}

/// Every program called `name` on PATH, in its order.
pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    which::which_all_global(Platform::host().program(name)).into_iter().flatten()
}

fn is_in_prefix(program: &Path) -> bool {
    program.ancestors().nth(2).is_some_and(|prefix| Receipt::path(prefix).exists())
}

fn is_in_home(program: &Path, depth: usize) -> bool {
    program.ancestors().nth(depth).is_some_and(|root| Home::at(root).is_ok_and(|it| it.exists()))
}
