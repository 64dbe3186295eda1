//! Makes /usr/local/cuda the selected toolkit, for this process and its children alone.

use std::path::Path;

use anyhow::{Context, Result};

use crate::files;
use crate::model::Hint;
use crate::toolkit::Toolkit;

pub const USUAL_PLACE: &str = "/usr/local/cuda";

const OTHER_WAYS: &str = "user namespaces are switched off here, as by Docker's default profile or Ubuntu's AppArmor. \
    Give the build the folder, as in `make CUDA_HOME=\"$(cudaup prefix)\"`; or have root link /usr/local/cuda to that folder; \
    or mount it there in a container";

pub fn enter(toolkit: &Toolkit) -> Result<()> {
    let (prefix, series) = (dunce::canonicalize(&toolkit.prefix)?, toolkit.release().series());
    let names = ["cuda".into(), format!("cuda-{series}"), format!("cuda-{}", series.major())];
    if names
        .iter()
        .all(|name| files::is_same(&Path::new(USUAL_PLACE).with_file_name(name), &prefix))
    {
        return Ok(());
    }
    log::debug!("linking {USUAL_PLACE} to {}, in a mount namespace", prefix.display());
    cover(&prefix, &names)
        .with_context(|| format!("cannot give this command its own {USUAL_PLACE}"))
        .hint(OTHER_WAYS)
}

/// Covers /usr/local with a copy of its top level, in which `names` lead to `prefix`.
#[cfg(target_os = "linux")]
fn cover(prefix: &Path, names: &[String]) -> std::io::Result<()> {
    use std::os::fd::AsRawFd;

    use rustix::mount::{self, MountFlags, MountPropagationFlags};
    use rustix::thread::{UnshareFlags, unshare_unsafe};

    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    // SAFETY: only the table of open files is unsafe to unshare. Root needs no user namespace.
    if unsafe { unshare_unsafe(UnshareFlags::NEWNS) }.is_err() {
        // SAFETY: as above.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        fs_err::write("/proc/self/setgroups", "deny")?;
        fs_err::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs_err::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    let top = &dunce::canonicalize("/usr/local")?;
    let covered = fs_err::File::open(top)?;
    let entries = files::entries(Path::new(&format!("/proc/self/fd/{}", covered.as_raw_fd())))?;
    mount::mount("tmpfs", top, "tmpfs", MountFlags::empty(), c"mode=755")?;
    for (name, old) in entries {
        let place = top.join(old.file_name().unwrap_or_default());
        if names.contains(&name) && !prefix.starts_with(&place) {
            continue;
        }
        if let Ok(target) = old.read_link() {
            fs_err::os::unix::fs::symlink(target, place)?;
            continue;
        }
        if old.is_dir() { fs_err::create_dir(&place) } else { fs_err::write(&place, "") }?;
        mount::mount_bind_recursive(old, place)?;
    }
    for place in names.iter().map(|name| top.join(name)).filter(|it| !it.exists()) {
        fs_err::os::unix::fs::symlink(prefix, place)?;
    }
    // A new entry here would be lost when the command ends.
    Ok(mount::mount_remount(top, MountFlags::BIND | MountFlags::RDONLY, c"")?)
}

#[cfg(not(target_os = "linux"))]
fn cover(_: &Path, _: &[String]) -> std::io::Result<()> {
    Err(std::io::Error::other("only Linux has that path"))
}
