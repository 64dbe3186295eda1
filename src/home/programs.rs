//! cudaup's own programs: where they lie, and how a shim is told from another program of its name.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::env::{Env, variables};
use crate::files;
use crate::model::{Hint, Platform};

pub const CUDAUP: &str = "cudaup";
pub const CUDA_ENV: &str = "cuda-env";
pub const SHIM: &str = "cudaup-shim";

/// Another of cudaup's programs, of the same build as the running one.
pub fn beside_running(env: &Env, name: &str) -> Result<PathBuf> {
    let running = dunce::canonicalize(env.program()).unwrap_or_else(|_| env.program().to_owned());
    let path = running.with_file_name(Platform::host().program(name));
    if !path.is_file() {
        return Err(anyhow!("{} is missing", path.display())
            .hint("cudaup, cuda-env and cudaup-shim belong in one folder; install cudaup again"));
    }
    Ok(path)
}

/// Whether `program` is a shim of any home, or a link to one.
pub fn is_shim(program: &Path) -> bool {
    if program.parent().is_some_and(super::cache::is_guards_folder) {
        return true;
    }
    let Ok(program) = dunce::canonicalize(program) else { return false };
    let size = |path: &Path| path.metadata().map(|metadata| metadata.len()).ok();
    // Cargo's bin folder has this file too, and may also have a real nvcc.
    let shim = program.with_file_name(Platform::host().program(SHIM));
    size(&shim) == size(&program) || (shim.exists() && is_cudaups(&program))
}

/// Whether a file is one of cudaup's programs, of any release: machine code with this name in it.
pub fn is_cudaups(program: &Path) -> bool {
    let bytes = files::read_bytes(program).ok().flatten().unwrap_or_default();
    (bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"MZ"))
        && memchr::memmem::find(&bytes, variables::HOOK_STATE.as_bytes()).is_some()
}
