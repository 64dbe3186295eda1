//! A second path for a toolkit whose own would not survive nvcc's shell commands.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::model::Hint;

/// `prefix`, or a link to it. nvcc puts its own paths between double quotes and escapes nothing.
pub(super) fn safe_path(prefix: &Path) -> Result<PathBuf> {
    if is_safe(prefix) {
        return Ok(prefix.to_owned());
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

fn is_safe(path: &Path) -> bool {
    !path.to_string_lossy().contains(['$', '`', '"', '\\'])
}
