//! Whose a file is.

use std::path::Path;

/// The other user who left `file` in a folder that all can write, such as `/tmp`. As in Linux's
/// own rule for links there, root and the folder's owner do not count.
#[cfg(unix)]
pub fn planted_by(file: &Path) -> Option<u32> {
    use std::os::unix::fs::MetadataExt;
    let owner = file.symlink_metadata().ok()?.uid();
    if owner == user() || owner == 0 {
        return None;
    }
    let folder = file.parent()?.metadata().ok()?;
    (folder.mode() & 0o002 != 0 && folder.uid() != owner).then_some(owner)
}

/// The owner of `path`, if that is not this user.
#[cfg(unix)]
pub fn other_owner(path: &Path) -> Option<u32> {
    let owner = std::os::unix::fs::MetadataExt::uid(&path.metadata().ok()?);
    (owner != user()).then_some(owner)
}

/// Whether a folder is another user's, and this one cannot write to it.
pub fn is_others_to_write(folder: &Path) -> bool {
    #[cfg(unix)]
    return other_owner(folder).is_some()
        && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_err();
    #[cfg(not(unix))]
    return other_owner(folder).is_some();
}

pub fn is_public(folder: &Path) -> bool {
    #[cfg(unix)]
    return folder
        .metadata()
        .is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o1002 == 0o1002);
    #[cfg(not(unix))]
    return folder == std::env::temp_dir();
}

pub fn is_root() -> bool {
    #[cfg(unix)]
    return user() == 0;
    #[cfg(not(unix))]
    return false;
}

#[cfg(unix)]
pub fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[cfg(not(unix))]
pub fn planted_by(_: &Path) -> Option<u32> {
    None
}

#[cfg(not(unix))]
pub fn other_owner(_: &Path) -> Option<u32> {
    None
}
