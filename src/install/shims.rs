//! The programs in `<home>/bin`: links to one copy of `cudaup-shim`, beside a copy of `cuda-env`
//! and, after the install script, of `cudaup`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use log::warn;

use crate::env::Env;
use crate::files;
use crate::home::Home;
use crate::home::programs::{self, CUDA_ENV, CUDAUP, SHIM, beside_running};
use crate::launch::SHIMMED;
use crate::model::{Hint, Platform};

/// They work only from one folder. `cudaup` is replaced last, so an update that was cut short is
/// still seen to be due.
pub const PROGRAMS: [&str; 3] = [SHIM, CUDA_ENV, CUDAUP];

/// PyTorch and others take the folder above `bin/nvcc` for the toolkit. Without these headers there,
/// the host compiler would go on to a distribution's.
const STOP: &str = "#error This build takes the home of cudaup for a CUDA toolkit. Run it under cuda-env, which sets CUDA_HOME.\n";

fn stop_headers(home: &Home) -> impl Iterator<Item = PathBuf> {
    ["cuda.h", "cuda_runtime.h", "cuda_runtime_api.h"]
        .into_iter()
        .map(|name| home.root().join("include").join(name))
}

/// The bytes of the program that each prefix gets as its `bin/nvcc`.
pub fn launcher(env: &Env) -> Result<Vec<u8>> {
    Ok(files::read_existing(&beside_running(env, SHIM)?)?)
}

/// Puts the shims in place, or renews them if cudaup has changed since.
pub fn refresh(env: &Env, home: &Home) -> Result<()> {
    for header in
        stop_headers(home).filter(|it| home.is_only_cudaups() && it.symlink_metadata().is_err())
    {
        let _ = home.remember(&header, STOP.as_bytes());
    }
    let mut copies = Vec::new();
    if !has_own_cudaup(home) {
        for program in [SHIM, CUDA_ENV] {
            copies.push((beside_running(env, program)?, in_bin(home, program)));
        }
    }
    copies.extend(SHIMMED.iter().map(|tool| (in_bin(home, SHIM), in_bin(home, tool))));
    copies.retain(|(original, copy)| {
        let is_ours = is_current(original, copy) || !is_another_program(copy);
        // A home such as `~/.local` may well have an `ncu` of its own.
        if !is_ours && ["nvcc", CUDA_ENV].iter().any(|name| *copy == in_bin(home, name)) && !programs::is_cudaups(copy) {
            warn!("{} is not cudaup's, so it stays, and runs in place of cudaup's; move it away, and run `cudaup self refresh`", copy.display());
        }
        is_ours
    });
    if copies.iter().all(|(original, copy)| is_current(original, copy)) {
        return Ok(());
    }
    refuse_another_program(&in_bin(home, SHIM))?;
    let _staging = prepare(home)?;
    let staged = files::temporary_name(&home.staging())?;
    for (original, copy) in copies.iter().filter(|(original, copy)| !is_current(original, copy)) {
        files::remove_file(&staged)?;
        // The original may be overwritten in place by an upgrade, so only the home's own copy is linked to.
        if !original.starts_with(home.bin()) || std::fs::hard_link(original, &staged).is_err() {
            copy_program(original, &staged, original.metadata()?.modified()?)?;
        }
        files::rename_over_program(&staged, copy, &home.staging())?;
    }
    Ok(())
}

/// Whether the home has shims, which [`refresh`] would renew from the running cudaup.
pub fn are_of_another_build(env: &Env, home: &Home) -> bool {
    let shim = in_bin(home, SHIM);
    shim.exists()
        && !has_own_cudaup(home)
        && beside_running(env, SHIM).is_ok_and(|original| !is_current(&original, &shim))
}

/// Copies the running cudaup's programs into the home. None is replaced until all are written.
pub fn adopt_programs(env: &Env, home: &Home) -> Result<()> {
    let originals =
        PROGRAMS.iter().map(|name| beside_running(env, name)).collect::<Result<Vec<_>>>()?;
    PROGRAMS.iter().try_for_each(|name| refuse_another_program(&in_bin(home, name)))?;
    let _staging = prepare(home)?;
    let mut staged = Vec::new();
    for original in originals {
        staged.push(files::temporary_name(&home.staging())?);
        // Not the original's time, which is the same in every release archive.
        copy_program(&original, &staged[staged.len() - 1], SystemTime::now())?.sync_all()?;
    }
    for (name, staged) in PROGRAMS.iter().zip(staged) {
        files::rename_over_program(&staged, &in_bin(home, name), &home.staging())?;
    }
    Ok(())
}

/// The shims, and the copies that [`refresh`] made. Another program of a tool's name is not among them.
pub fn written_by_refresh(home: &Home) -> Vec<PathBuf> {
    let copies: &[&str] = if has_own_cudaup(home) { &[] } else { &[CUDA_ENV, SHIM] };
    let paths = SHIMMED.iter().chain(copies).map(|name| in_bin(home, name));
    let headers = stop_headers(home)
        .filter(|it| files::read_small_text(it).is_ok_and(|text| text.as_deref() == Some(STOP)));
    paths.filter(|path| !is_another_program(path)).chain(headers).collect()
}

pub fn in_bin(home: &Home, program: &str) -> PathBuf {
    home.bin().join(Platform::host().program(program))
}

/// Then the three programs there are of one build, and another cudaup must not break up the set.
fn has_own_cudaup(home: &Home) -> bool {
    PROGRAMS
        .iter()
        .all(|name| in_bin(home, name).symlink_metadata().is_ok_and(|found| found.is_file()))
}

/// Whether something is at `path` that cudaup did not put there.
pub fn is_another_program(path: &Path) -> bool {
    path.is_symlink()
        || (path.exists() && !files::is_empty_file(path) && !programs::is_cudaups(path))
}

fn refuse_another_program(path: &Path) -> Result<()> {
    if is_another_program(path) && !programs::is_cudaups(path) {
        return Err(anyhow!("{} is not cudaup's, and is in its way", path.display())
            .hint("move it away, and run the command again"));
    }
    Ok(())
}

fn prepare(home: &Home) -> Result<crate::home::lock::Lock> {
    home.create()?;
    fs_err::create_dir_all(home.bin())?;
    home.lock_staged_files()
}

fn copy_program(original: &Path, copy: &Path, modified: SystemTime) -> Result<fs_err::File> {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    let mut file = options.write(true).create_new(true).open(copy)?;
    std::io::copy(fs_err::File::open(original)?.file_mut(), file.file_mut())?;
    file.file().set_modified(modified)?;
    Ok(file)
}

fn is_current(original: &Path, copy: &Path) -> bool {
    let identity = |path: &Path| {
        path.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok()
    };
    identity(copy).is_some() && identity(original) == identity(copy)
}
