//! A second path for a toolkit whose own nvcc cannot work from.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::env::Env;
use crate::files;
use crate::model::Hint;

/// `prefix`, or another name for it. On Linux nvcc puts its own paths between double quotes and
/// escapes nothing. On Windows it mangles many characters outside ASCII.
pub(super) fn safe_path(env: &Env, prefix: &Path) -> Result<PathBuf> {
    if is_safe(prefix) {
        return Ok(prefix.to_owned());
    }
    if cfg!(windows) {
        return Some(shortened(prefix))
            .filter(|it| is_safe(it))
            .or_else(|| junction_to(env, prefix))
            .ok_or_else(|| {
                anyhow!(
                    "nvcc cannot work from {}, which has characters outside ASCII",
                    prefix.display()
                )
                .hint(
                    r"set CUDAUP_HOME to a folder such as C:\cudaup, and install the toolkit there",
                )
            });
    }
    link_to(prefix).ok_or_else(|| {
        anyhow!("nvcc cannot work from {}, which has one of $ ` \" \\ in it", prefix.display())
            .hint("set CUDAUP_HOME to a folder without these, or XDG_CACHE_HOME to one that you can write to")
    })
}

/// Where the links are kept, if the user has a cache folder.
pub fn lasting_folder() -> Option<PathBuf> {
    Some(directories::BaseDirs::new()?.cache_dir().join("cudaup-links"))
}

/// In a folder that only this user can change, since what the link leads to gets run.
#[cfg(unix)]
fn link_to(prefix: &Path) -> Option<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let user = crate::files::owner::user();
    let temporary = std::env::temp_dir().join(format!("cudaup-links-{user}"));
    let folders = lasting_folder().into_iter().chain([temporary]);
    let link_in = |folder: PathBuf| {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        let is_private =
            |it: &std::fs::Metadata| it.is_dir() && it.uid() == user && it.mode() & 0o022 == 0;
        folder.symlink_metadata().ok().filter(is_private)?;
        let link = folder.join(crate::home::cache::key(prefix.as_os_str().as_encoded_bytes()));
        let _ = std::os::unix::fs::symlink(prefix, &link);
        (link.read_link().ok()? == prefix).then_some(link)
    };
    folders.filter(|folder| is_safe(folder)).find_map(link_in)
}

#[cfg(not(unix))]
fn link_to(_: &Path) -> Option<PathBuf> {
    None
}

/// With the 8.3 name of each folder whose own is not ASCII, where the volume has such names.
fn shortened(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |before, name| {
        let long = before.join(name);
        let short = (!name.as_os_str().is_ascii()).then(|| short_path(&long)).flatten();
        short.and_then(|it| Some(before.join(it.file_name()?))).unwrap_or(long)
    })
}

#[cfg(windows)]
fn short_path(path: &Path) -> Option<PathBuf> {
    use std::os::windows::ffi::{OsStrExt, OsStringExt};

    let (long, mut short): (Vec<u16>, _) =
        (path.as_os_str().encode_wide().chain([0]).collect(), [0; 1024]);
    // SAFETY: the first text ends in a zero, and the second has the length that is given.
    let length = unsafe {
        windows_sys::Win32::Storage::FileSystem::GetShortPathNameW(
            long.as_ptr(),
            short.as_mut_ptr(),
            1024,
        )
    };
    Some(std::ffi::OsString::from_wide(short.get(..length as usize)?).into())
}

#[cfg(not(windows))]
fn short_path(_: &Path) -> Option<PathBuf> {
    None
}

/// Where it leads is checked at each call, since others can create names in that folder too.
fn junction_to(env: &Env, prefix: &Path) -> Option<PathBuf> {
    let name = format!("cudaup-{}", crate::home::cache::key(prefix.as_os_str().as_encoded_bytes()));
    let place = Some(env.path("ProgramData")?.join(name)).filter(|it| is_safe(it))?;
    if place.symlink_metadata().is_err() {
        files::link_folder(prefix, &place).ok()?;
    }
    files::is_same(&place, prefix).then_some(place)
}

fn is_safe(path: &Path) -> bool {
    if cfg!(windows) {
        path.as_os_str().is_ascii()
    } else {
        !path.to_string_lossy().contains(['$', '`', '"', '\\'])
    }
}
